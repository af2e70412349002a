package host

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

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
