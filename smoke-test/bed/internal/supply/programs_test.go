//go:build linux

package supply

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodectl/nodectl/smoke-test/bed/mirror"
)

func TestFromRelease(t *testing.T) {
	const sumOfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	var site mirror.Mirror
	for program, content := range map[string]string{"kubectl": "abc", "kubelet": "damaged"} {
		site.Publish(ReleasePath("v1.2.3", program), []byte(content))
		site.Publish(ReleasePath("v1.2.3", program+".sha256"), []byte(sumOfABC+"\n"))
	}
	server := httptest.NewServer(&site)
	defer server.Close()
	dir := t.TempDir()
	download := func(program string) error {
		return fromRelease(t.Context(), server.URL, dir, "v1.2.3", []string{program})
	}

	require.NoError(t, download("kubectl"))
	content, err := os.ReadFile(filepath.Join(dir, "kubectl"))
	require.NoError(t, err)
	require.Equal(t, "abc", string(content))
	require.ErrorContains(t, download("kubelet"), "but "+sumOfABC+" is published")
	require.ErrorContains(t, download("kubeadm"), "404")
}
