//go:build linux

package smoke

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/internal/archive"
	"github.com/nodectl/nodectl/smoke-test/bed"
)

const firstFormat = "../internal/archive/testdata/format-1.tar.gz"

// etcd is a real etcd on loopback.
type etcd struct {
	t   *testing.T
	url string
}

// restoreEtcd starts an etcd from an archive, as a controller gets it.
func restoreEtcd(t *testing.T, path string) etcd {
	backup, err := archive.Open(path, nil)
	require.NoError(t, err)
	var repacked bytes.Buffer
	require.NoError(t, backup.Repack(&repacked, time.Now()))
	dir := t.TempDir()
	unpack := exec.CommandContext(t.Context(), "sh", "-c", "tar -xzf - && sha256sum --check --strict SHA256SUMS")
	unpack.Dir, unpack.Stdin = dir, &repacked
	out, err := unpack.CombinedOutput()
	require.NoError(t, err, "%s", out)

	url, stop, err := bed.StartEtcd(t.Context(), dir, filepath.Join(dir, archive.SnapshotName))
	require.NoError(t, err)
	t.Cleanup(stop)
	e := etcd{t, url}
	eventually(t, "etcd answers", func() bool {
		_, err := e.try("maintenance/status", "{}")
		return err == nil
	})
	return e
}

func (e etcd) try(call, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(e.t.Context(), http.MethodPost, e.url+"/v3/"+call, strings.NewReader(body))
	require.NoError(e.t, err)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close() //nolint:errcheck // It is only read.
	return io.ReadAll(reply.Body)
}

func (e etcd) call(call, format string, args ...any) string {
	reply, err := e.try(call, fmt.Sprintf(format, args...))
	require.NoError(e.t, err)
	return string(reply)
}

func (e etcd) revision() int64 {
	var status struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		}
	}
	require.NoError(e.t, json.Unmarshal([]byte(e.call("maintenance/status", "{}")), &status))
	return status.Header.Revision
}

func TestARestoreNeverTakesTheRevisionBack(t *testing.T) {
	takeTurn(t)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	first := restoreEtcd(t, firstFormat)
	require.Contains(t, first.call("kv/range", `{"key":%q}`, encode("/greeting")), encode("hello"))
	large := encode(strings.Repeat(rand.Text(), 20000)) // The snapshot then takes many messages.
	first.call("kv/put", `{"key":%q,"value":%q}`, encode("/large"), large)

	fixture, err := archive.Open(firstFormat, nil)
	require.NoError(t, err)
	keys, err := exec.CommandContext(t.Context(), "sh", "-c", `tar -xzf "$1" -C "$2" && tar -c -C "$2" pki`, "sh", firstFormat, t.TempDir()).Output()
	require.NoError(t, err)
	var saved bytes.Buffer
	w, err := archive.NewWriter(&saved, fixture.Index)
	require.NoError(t, err)
	require.NoError(t, w.AddTar(bytes.NewReader(keys)))
	require.NoError(t, w.AddSnapshot(strings.NewReader(first.call("maintenance/snapshot", "{}"))))
	require.NoError(t, w.Close())
	newer := filepath.Join(t.TempDir(), "newer.tar.gz")
	require.NoError(t, os.WriteFile(newer, saved.Bytes(), 0o600))

	last := first
	for _, path := range []string{newer, firstFormat, firstFormat} {
		last.call("kv/put", `{"key":%q}`, encode("/later"))
		seen := last.revision()
		last = restoreEtcd(t, path)
		require.Greater(t, last.revision(), seen)
		require.Contains(t, last.call("kv/range", `{"key":%q,"revision":%d}`, encode("/greeting"), seen), "has been compacted")
		require.Equal(t, path == newer, strings.Contains(last.call("kv/range", `{"key":%q}`, encode("/large")), large))
	}
}
