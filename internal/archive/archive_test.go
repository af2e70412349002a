package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/archive"
)

// fixture has format 1. Its keys were made for it, and belong to no cluster. Never write it again: every release must read it.
const fixture = "testdata/format-1.tar.gz"

type entry struct {
	tar.Header
	content string
}

func readFixture(t testing.TB) []byte {
	content, err := os.ReadFile(fixture)
	require.NoError(t, err)
	return content
}

func unpack(t testing.TB, packed []byte) (entries []entry) {
	stream, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	for r := tar.NewReader(stream); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		require.NoError(t, err)
		content, err := io.ReadAll(r)
		require.NoError(t, err)
		entries = append(entries, entry{*header, string(content)})
	}
}

func tarOf(t testing.TB, entries []entry) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		e.Size, e.Format = int64(len(e.content)), tar.FormatUnknown
		require.NoError(t, w.WriteHeader(&e.Header))
		_, err := io.WriteString(w, e.content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func gzipOf(content []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func file(name, content string) entry {
	return entry{tar.Header{Name: name, Typeflag: tar.TypeReg}, content}
}

func without(entries []entry, names ...string) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return slices.Contains(names, e.Name) })
}

func edited(entries []entry, name, old, replacement string) []entry {
	entries = slices.Clone(entries)
	e := &entries[slices.IndexFunc(entries, func(e entry) bool { return e.Name == name })]
	e.content = strings.Replace(e.content, old, replacement, 1)
	return entries
}

func TestTheFirstFormatIsRead(t *testing.T) {
	f, err := archive.Open(fixture, nil)
	require.NoError(t, err)
	require.Equal(t, 1, f.Format)
	summary := f.Summary(f.Created.Add(time.Hour))
	require.Equal(t, []string{"kubeadm", "v1.34.3"}, []string{summary.Distro, summary.Version})
	require.Equal(t, time.Hour, summary.Age)
	require.True(t, summary.HasEtcd && summary.HasCAKey)
	require.Contains(t, f.APIFiles["encryption-provider-config"], "EncryptionConfiguration")
}

func TestADamagedArchiveIsRefused(t *testing.T) {
	good := unpack(t, readFixture(t))
	last := len(good) - 1
	with := func(extra ...entry) []entry { return slices.Concat(good[:last], extra, good[last:]) }
	link := func(kind byte) entry {
		return entry{Name: "pki/x", Typeflag: kind, Linkname: "/etc/passwd"}
	}
	for name, c := range map[string]struct {
		entries []entry
		want    string
	}{
		"no checksums":      {good[:last], "cut short"},
		"no index":          {good[1:], "no index"},
		"a missing file":    {without(good, "pki/sa.key"), "altered"},
		"an extra file":     {with(file("pki/extra", "")), "altered"},
		"a file at the end": {append(slices.Clone(good), file("extra", "")), "after the checksums"},
		"a changed key":     {edited(good, "pki/ca.key", "A", "B"), "altered"},
		"a changed index":   {edited(good, archive.IndexName, "v1.34", "v1.33"), "altered"},
		"changed data":      {edited(good, archive.SnapshotName, "meta", "mete"), "its own checksum"},
		"a later format":    {edited(good, archive.IndexName, `"format": 1`, `"format": 2, "created": 5`), "use a newer nodectl"},
		"a second key":      {with(file("pki/ca.key", "other")), "two different entries"},
		"a parent path":     {with(file("pki/../../x", "")), "unsafe name"},
		"an absolute path":  {with(file("/etc/x", "")), "unsafe name"},
		"a newline":         {with(file("a\nb", "")), "unsafe name"},
		"an option":         {with(file("--to-command=x", "")), "unsafe name"},
		"a symbolic link":   {with(link(tar.TypeSymlink)), "neither a file nor a directory"},
		"a hard link":       {with(link(tar.TypeLink)), "neither a file nor a directory"},
		"a file in a file":  {with(file("pki/ca.key/x", "")), "no directory"},
	} {
		_, err := archive.Check(bytes.NewReader(gzipOf(tarOf(t, c.entries))))
		require.ErrorContains(t, err, c.want, name)
	}
	_, err := archive.Check(bytes.NewReader(gzipOf(tarOf(t, good))))
	require.NoError(t, err)
}

func TestEveryCutIsRefused(t *testing.T) {
	whole := readFixture(t)
	for size := len(whole) - 1; size >= 0; size -= 1 + (len(whole)-size)/20 {
		_, err := archive.Check(bytes.NewReader(whole[:size]))
		require.Error(t, err, "cut to %d of %d bytes", size, len(whole))
	}
}

func TestAnArchiveOfK0sNeedsNoIndex(t *testing.T) {
	twice := file("pki/repositories.yaml", "a")
	entries := append(without(unpack(t, readFixture(t)), archive.IndexName, archive.SumsName), file("k0s.yaml", "{}"), twice, twice)
	path := filepath.Join(t.TempDir(), "k0s.tar.gz")
	require.NoError(t, os.WriteFile(path, gzipOf(tarOf(t, entries)), 0o600))
	f, err := archive.Open(path, nil)
	require.NoError(t, err)
	ours, err := archive.Open(fixture, nil)
	require.NoError(t, err)
	require.Equal(t, archive.Index{Created: f.Created, ClusterID: ours.ClusterID, Distribution: "k0s"}, f.Index)
	require.WithinDuration(t, ours.Created, f.Created, time.Second)

	var repacked bytes.Buffer
	require.NoError(t, f.Repack(&repacked, time.Now()))
	_, err = archive.Check(&repacked)
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(path, gzipOf(tarOf(t, edited(entries, "k0s.yaml", "{}", "a: b"))), 0o600))
	require.ErrorContains(t, f.Repack(io.Discard, time.Now()), "changed after the plan was made")
}

func writing(content []byte, err error) func(io.Writer) error {
	return func(to io.Writer) error {
		_, writeErr := to.Write(content)
		return errors.Join(writeErr, err)
	}
}

func TestEncryption(t *testing.T) {
	key, err := age.GenerateHybridIdentity()
	require.NoError(t, err)
	other, err := age.GenerateHybridIdentity()
	require.NoError(t, err)
	_, _, err = archive.Recipients([]string{key.String()})
	require.ErrorContains(t, err, "public key")
	require.NotContains(t, err.Error(), key.String())
	_, postQuantum, err := archive.Recipients([]string{"age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"})
	require.NoError(t, err)
	require.False(t, postQuantum)
	recipients, postQuantum, err := archive.Recipients([]string{key.Recipient().String()})
	require.NoError(t, err)
	require.True(t, postQuantum)

	var sealed bytes.Buffer
	_, err = archive.Save(&sealed, recipients, writing(readFixture(t), nil))
	require.NoError(t, err)
	path, keyPath := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "key")
	require.NoError(t, errors.Join(os.WriteFile(path, sealed.Bytes(), 0o600), os.WriteFile(keyPath, []byte("# a comment\n"+key.String()+"\n"), 0o600)))
	identities, err := archive.Identities([]string{keyPath})
	require.NoError(t, err)
	_, err = archive.Open(path, identities)
	require.NoError(t, err)
	_, err = archive.Open(path, nil)
	require.ErrorContains(t, err, "--identity")
	_, err = archive.Open(path, []age.Identity{other})
	require.ErrorContains(t, err, "did not match")
	require.NoError(t, os.Truncate(path, int64(sealed.Len()-1)))
	_, err = archive.Open(path, identities)
	require.Error(t, err)
}

func TestSaveChecksWhatItWrites(t *testing.T) {
	whole, lost := readFixture(t), errors.New("connection lost")
	_, err := archive.Save(io.Discard, nil, writing(whole[:len(whole)/2], nil))
	require.ErrorContains(t, err, "checking the new backup")
	_, err = archive.Save(io.Discard, nil, writing(whole, lost))
	require.ErrorIs(t, err, lost)
	_, closed := io.Pipe()
	require.NoError(t, closed.Close())
	_, err = archive.Save(closed, nil, writing(whole, nil))
	require.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestADraftOverwritesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "backup")
	first, err := archive.NewDraft(path)
	require.NoError(t, err)
	second, err := archive.NewDraft(path)
	require.NoError(t, err)
	require.NoFileExists(t, path)
	_, err = first.WriteString("first")
	require.NoError(t, errors.Join(err, first.Commit()))
	require.ErrorContains(t, second.Commit(), "never overwrites")
	_, err = archive.NewDraft(path)
	require.ErrorContains(t, err, "never overwrites")
	first.Discard()
	second.Discard()

	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
	info, err := left[0].Info()
	require.NoError(t, err)
	require.EqualValues(t, len("first"), info.Size())
	if runtime.GOOS != "windows" {
		require.Equal(t, fs.FileMode(0o600), info.Mode())
	}
}

func TestEtcdsErrorIsNoSnapshot(t *testing.T) {
	const start = `{"result":{"remaining_bytes":"3","blob":"YWJj"}}` + "\n"
	for reply, want := range map[string]string{
		"":                                 "no snapshot",
		start:                              "missed writing 35 bytes",
		start + `{"result":{"blob":"YW`:    "unexpected EOF",
		start + `{"error":"server ended"}`: "server ended",
	} {
		w, err := archive.NewWriter(io.Discard, archive.Index{})
		require.NoError(t, err)
		require.ErrorContains(t, w.AddSnapshot(strings.NewReader(reply)), want)
	}
}

// FuzzCheck changes the tar stream, since nearly any change to the compressed bytes would fail only gzip's own checksum.
func FuzzCheck(f *testing.F) {
	good := unpack(f, readFixture(f))
	f.Add(tarOf(f, good))
	f.Add(tarOf(f, append(without(good, archive.IndexName, archive.SumsName, archive.SnapshotName), file("k0s.yaml", "{}"))))
	f.Fuzz(func(t *testing.T, stream []byte) {
		_, _ = archive.Check(bytes.NewReader(stream))
		contents, err := archive.Check(bytes.NewReader(gzipOf(stream)))
		if err != nil {
			return
		}
		require.Len(t, contents.ClusterID, 64)
		for _, e := range unpack(t, gzipOf(stream)) {
			require.True(t, filepath.IsLocal(e.Name), e.Name)
			require.Contains(t, []byte{tar.TypeReg, tar.TypeDir}, e.Typeflag)
		}
	})
}
