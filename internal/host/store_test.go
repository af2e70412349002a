package host

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDamagedDownloadInTheCacheIsReplaced(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "program") }))
	defer server.Close()
	want := Digest("program")
	path, err := NewStore(0).cache(t.Context(), server.URL, want)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte("prog"), 0o600))

	s := NewStore(0)
	_, err = s.cache(t.Context(), server.URL, want)
	require.NoError(t, err)
	got, err := s.digest(path)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestStalledDownloadEnds(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/midway" {
			_, _ = io.WriteString(w, "half")
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}))
	defer server.Close()
	for _, path := range []string{"/at-once", "/midway"} {
		err := withURL(t.Context(), server.URL+path, 200*time.Millisecond, func(body io.Reader) error {
			_, err := io.Copy(io.Discard, body)
			return err
		})
		require.ErrorContains(t, err, "the server sent nothing for 200ms", path)
	}
}
