//go:build linux

package supply

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// binDir is where an image has its command.
const binDir = "usr/local/bin/"

// writeImage lays an image out under dir as a registry serves it. Its command has the last part of its name.
func writeImage(dir, name, tag string, layers ...[]byte) error {
	files := map[string][]byte{}
	blob := func(mediaType string, content []byte) oci.Descriptor {
		sum := digest.FromBytes(content)
		files["blobs/"+sum.String()] = content
		return oci.Descriptor{MediaType: mediaType, Digest: sum, Size: int64(len(content))}
	}
	manifest := oci.Manifest{SchemaVersion: 2, MediaType: oci.MediaTypeImageManifest}
	config := oci.Image{
		Architecture: runtime.GOARCH, OS: "linux",
		Config: oci.ImageConfig{Env: []string{"PATH=/" + binDir + ":/usr/sbin:/usr/bin"}, Entrypoint: []string{filepath.Base(name)}},
		RootFS: oci.RootFS{Type: "layers"},
	}
	for _, content := range layers {
		layer := blob(oci.MediaTypeImageLayer, content)
		manifest.Layers, config.RootFS.DiffIDs = append(manifest.Layers, layer), append(config.RootFS.DiffIDs, layer.Digest)
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	manifest.Config = blob(oci.MediaTypeImageConfig, text)
	if text, err = json.Marshal(manifest); err != nil {
		return err
	}
	files["manifests/"+tag], files["manifests/"+digest.FromBytes(text).String()] = text, text

	for path, content := range files {
		file := filepath.Join(dir, "v2", name, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// packPrograms returns a layer that has, at each path, the program of the machine that the map names.
// conda-forge's programs link no library but do name an ELF loader, so the machine's goes in too.
func packPrograms(programs map[string]string) ([]byte, error) {
	sources := maps.Clone(programs)
	for _, program := range programs {
		loader, err := elfLoader(program)
		if err != nil {
			return nil, err
		}
		if loader != "" {
			sources[strings.TrimPrefix(loader, "/")] = loader
		}
	}
	files := map[string][]byte{}
	for path, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		files[path] = content
	}
	return packFiles(files)
}

// packFiles returns a layer of executable files.
func packFiles(files map[string][]byte) ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(files[path]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[path]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return layer.Bytes(), err
}

func elfLoader(program string) (string, error) {
	f, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}
