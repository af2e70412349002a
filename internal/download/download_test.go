package download

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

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
		err := readWithin(t.Context(), server.URL+path, 200*time.Millisecond, func(body io.Reader) error {
			_, err := io.Copy(io.Discard, body)
			return err
		})
		require.ErrorContains(t, err, "the server sent nothing for 200ms", path)
	}
}

func TestErrorsLeaveOutTheURL(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	_, err := Prefix(t.Context(), server.URL+"?token=hush", 1)
	require.EqualError(t, err, "the server answered 404 Not Found")

	server.Close()
	_, err = Prefix(t.Context(), server.URL+"?token=hush", 1)
	require.ErrorContains(t, err, "refused")
	require.NotContains(t, err.Error(), "hush")
}
