package containerd

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func archiveOf(t *testing.T, name, content string) (Archive, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	require.NoError(t, archive.AddFS(fstest.MapFS{name: {Data: []byte(content)}}))
	require.NoError(t, archive.Close())
	path := filepath.Join(t.TempDir(), "images.tar")
	require.NoError(t, os.WriteFile(path, out.Bytes(), 0o600))
	return ReadArchive(path)
}

func TestArchivesAreComparedByContent(t *testing.T) {
	docker, err := archiveOf(t, "manifest.json", `[{"Config": "c0.json", "RepoTags": ["app:1"]}]`)
	require.NoError(t, err)
	oci, err := archiveOf(t, "index.json", `{"manifests": [{"digest": "sha256:a1", "annotations": {"io.containerd.image.name": "docker.io/library/app:1"}}]}`)
	require.NoError(t, err)
	const name = "docker.io/library/app:1"
	for _, archive := range []Archive{docker, oci} {
		require.Empty(t, Images{name: {"sha256:a1", true}, "sha256:c0": {"sha256:a1", false}}.Missing(archive))
		for _, have := range []Images{nil, {name: {"sha256:b2", true}, "sha256:c0": {"sha256:a1", false}}, {name: {"sha256:a1", false}, "sha256:c0": {"sha256:a1", false}}} {
			require.Equal(t, []string{name}, have.Missing(archive))
		}
	}

	_, err = archiveOf(t, "index.json", `{"manifests": [{"digest": "sha256:a1", "annotations": {"org.opencontainers.image.ref.name": "latest"}}]}`)
	require.ErrorContains(t, err, "no image with a full name")
	_, err = ReadArchive("archive_test.go")
	require.ErrorContains(t, err, "uncompressed tar")
}

func TestNoReplyIsNotAnEmptyList(t *testing.T) {
	_, err := ParseImages("AAAAAAA=\n")
	require.NoError(t, err)
	for _, reply := range []string{"", "AAAAAAkK"} {
		_, err = ParseImages(reply)
		require.Error(t, err)
	}
}
