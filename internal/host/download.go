package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/internal/remote"
)

var sha256Hex = regexp.MustCompile(`^([0-9a-fA-F]{64})$`)

// Download is a URL or a local file.
type Download struct {
	From string
	// SHA256 is the expected digest, if the cluster file gives one.
	SHA256 string
	// ChecksumField names the field that can give the digest, if there is one.
	ChecksumField string
}

// Program is an executable to stage on a host.
type Program struct {
	Download
	Path string
	// VersionArgs make it print its version.
	VersionArgs string
}

// Placement says where on the host a file goes.
type Placement struct {
	Path string
	Mode fs.FileMode
	// keepsMode keeps an existing file's mode. An empty user or group is kept too.
	keepsMode   bool
	user, group string
	dirMode     fs.FileMode
	// note is the path of a file that records where the download came from.
	note string
	// restarts makes the change part of the restart that follows.
	restarts bool
	// unit is a systemd unit that must restart to read the file.
	unit  string
	guard Guard
}

// Staged returns the place beside a program where its next version waits.
func Staged(program string) Placement { return Placement{Path: program + ".staged", Mode: 0o755} }

func isURL(source string) bool {
	return strings.HasPrefix(source, "https://") || strings.HasPrefix(source, "http://")
}

// redacted returns a source without the parts of a URL that may be secret.
func redacted(source string) string {
	parsed, err := url.Parse(source)
	switch {
	case !isURL(source):
		return source
	case err != nil:
		return "a malformed URL"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}

// Expand replaces tokens such as %v and %p in a source.
// In a URL the version's + is escaped, because some servers take it for a space.
func (s *Snapshot) Expand(source, version string) string {
	if isURL(source) {
		version = strings.ReplaceAll(version, "+", "%2B")
	}
	return s.expandTokens(source, version)
}

func (s *Snapshot) expandTokens(source, version string) string {
	return strings.NewReplacer("%%", "%", "%v", version, "%p", s.arch(), "%x", "").Replace(source)
}

// StagePrograms stages each program that isn't at the version. After a failure none is left staged.
func (s *Snapshot) StagePrograms(ctx context.Context, version string, programs ...Program) error {
	needed, err := s.missingPrograms(ctx, version, programs)
	if err != nil || len(needed) == 0 {
		return err
	}
	unstage := remote.Command{Script: script("unstage")}
	for _, program := range needed {
		unstage.Args = append(unstage.Args, program.Path)
	}
	fail := func(cause error) error {
		_, err := s.Change(ctx, unstage)
		return errors.Join(cause, err)
	}
	for _, program := range needed {
		if err := s.Fetch(ctx, program.Download, Staged(program.Path)); err != nil {
			return fail(err)
		}
	}
	wrong, err := s.missingPrograms(ctx, version, needed)
	if err == nil && len(wrong) > 0 {
		return fail(fmt.Errorf("%s is not version %s, or doesn't run on this host", redacted(wrong[0].From), version))
	}
	return err
}

func (s *Snapshot) missingPrograms(ctx context.Context, version string, programs []Program) ([]Program, error) {
	check := remote.Command{Script: script("programs"), Vars: Vars{"version": version}}
	for _, program := range programs {
		check.Args = append(check.Args, program.Path, program.VersionArgs)
	}
	out, err := s.Change(ctx, check)
	missing := strings.Split(out, "\n")
	return slices.DeleteFunc(slices.Clone(programs), func(p Program) bool { return !slices.Contains(missing, p.Path) }), err
}

// Fetch puts a download on the host, and checks its SHA-256.
func (s *Snapshot) Fetch(ctx context.Context, d Download, to Placement) error {
	var err error
	if d.SHA256 == "" {
		d.SHA256, err = s.store.checksums.FirstSuccess(d.From, func() (string, error) { return s.checksum(ctx, d) })
	}
	switch {
	case err != nil:
	case isURL(d.From) && !s.UploadBinary:
		err = s.receive(ctx, to, d, nil)
	case isURL(d.From):
		var local string
		if local, err = s.store.cache(ctx, d.From, d.SHA256); err == nil {
			err = s.upload(ctx, to, Download{From: local, SHA256: d.SHA256})
		}
	default:
		err = s.upload(ctx, to, d)
	}
	if err != nil {
		return fmt.Errorf("fetching %s: %w", redacted(d.From), err)
	}
	return nil
}

// checksum finds a source's digest in the files that releases put beside it. A local file needs none.
func (s *Snapshot) checksum(ctx context.Context, d Download) (string, error) {
	source := d.From
	if !isURL(source) {
		text, err := os.ReadFile(source + ".sha256")
		if errors.Is(err, fs.ErrNotExist) {
			return s.store.digest(source)
		}
		if sum := digestIn(string(text), ""); sum != "" || err != nil {
			return sum, err
		}
		return "", fmt.Errorf("%s.sha256 holds no SHA-256", source)
	}
	address, err := url.Parse(source)
	if err != nil {
		return "", errors.New("the URL is malformed")
	}
	own, list := *address, address.JoinPath("..", "sha256sums.txt")
	own.Path, own.RawPath = address.Path+".sha256", address.EscapedPath()+".sha256"
	text, ownErr := s.readURL(ctx, own.String())
	if sum := digestIn(text, ""); sum != "" {
		return sum, nil
	}
	text, _ = s.readURL(ctx, list.String())
	if sum := digestIn(text, path.Base(address.Path)); sum != "" {
		return sum, nil
	}
	remedy := "a mirror must publish one"
	if d.ChecksumField != "" {
		remedy += ", or the host needs " + d.ChecksumField
	}
	return "", fmt.Errorf("check the version and the URL: there is no checksum in %s.sha256 (%w) or in a sha256sums.txt beside it; %s",
		path.Base(address.Path), cmp.Or(ownErr, errors.New("it holds no SHA-256")), remedy)
}

// digestIn returns the digest for a name in sha256sum's output. With no name it returns the first.
func digestIn(text, name string) string {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) > 0 && (name == "" || len(fields) > 1 && strings.TrimPrefix(fields[1], "*") == name) {
			return strings.ToLower(Capture(sha256Hex, fields[0]))
		}
	}
	return ""
}

// readURL fetches a short text from the side that downloads: the host, or this machine with uploadBinary.
func (s *Snapshot) readURL(ctx context.Context, address string) (string, error) {
	if s.UploadBinary {
		return ReadURL(ctx, address)
	}
	return s.Exec(ctx, remote.Command{Script: script("lib") + `download "$url" -m 60`, Vars: Vars{"url": curlQuoted(address)}})
}

// curlQuoted escapes a URL for curl's config, which keeps it out of argv.
func curlQuoted(address string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, " ", "%20").Replace(address)
}

func (s *Snapshot) upload(ctx context.Context, to Placement, d Download) error {
	if got, err := s.store.digest(d.From); err != nil || got != d.SHA256 {
		return cmp.Or(err, wrongChecksum(d.SHA256, got))
	}
	if err := s.store.uploads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.store.uploads.Release(1)
	file, err := os.Open(d.From)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It is only read.
	return s.receive(ctx, to, d, file)
}

// receive writes the content to the host. If content is nil, the host downloads it.
func (s *Snapshot) receive(ctx context.Context, to Placement, d Download, content io.Reader) error {
	address := ""
	if content == nil {
		address = curlQuoted(d.From)
	}
	_, err := s.Change(ctx, remote.Command{Script: script("receive"), Stdin: content, Vars: Vars{
		"path": to.Path, "url": address, "want": d.SHA256, "note": to.note, "origin": Digest(d.From), "restarts": Bool(to.restarts),
		"unit": to.unit, "containerd": to.guard.Containerd, "expected": strings.Join(to.guard.Expected, "\n"), "backs_up": Bool(to.guard.BackUp),
		"mode": octal(to.Mode), "keeps_mode": Bool(to.keepsMode), "dir_mode": octal(cmp.Or(to.dirMode, 0o755)), "user": to.user, "group": to.group,
	}})
	return err
}

func octal(mode fs.FileMode) string { return fmt.Sprintf("%o", uint32(mode)) }
