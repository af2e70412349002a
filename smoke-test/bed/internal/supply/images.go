//go:build linux

package supply

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

// PauseImage is in the registry of every version, whichever pause image its kubeadm asks for.
const PauseImage = "registry.k8s.io/pause:3.10.1"

// Images returns a directory that, served over HTTP, is a read-only OCI registry with every image that
// kubeadm of version pulls. kube-proxy and CoreDNS are pause under their names.
func Images(ctx context.Context, version string) (string, error) {
	kubernetes, err := Kubernetes(ctx, version)
	if err != nil {
		return "", err
	}
	pause, err := pause(ctx)
	if err != nil {
		return "", err
	}
	etcd, err := Etcd(ctx)
	if err != nil {
		return "", err
	}
	etcdutl, err := Etcdutl(ctx)
	if err != nil {
		return "", err
	}
	contents := filepath.Base(etcdutl) + etcdVersion + pauseSource + PauseImage
	return cache.Dir(ctx, cache.Keyed("images-"+version, contents), func(dir string) error {
		list, err := proc.Run(ctx, filepath.Join(kubernetes, "kubeadm"), "config", "images", "list", "--kubernetes-version", version)
		if err != nil {
			return err
		}
		for _, image := range append(strings.Fields(list), PauseImage) {
			name, tag, _ := strings.Cut(strings.TrimPrefix(image, "registry.k8s.io/"), ":")
			program, tools := pause, []string(nil)
			if name == "etcd" {
				program, tools = etcd, []string{etcdutl}
			} else if slices.Contains(ControlPlanePrograms(), name) {
				program = filepath.Join(kubernetes, name)
			}
			if err := writeImage(filepath.Join(dir, "v2", name), tag, program, tools); err != nil {
				return fmt.Errorf("pack %s: %w", image, err)
			}
		}
		return nil
	})
}

func writeImage(repository, tag, program string, tools []string) error {
	command := filepath.Base(repository)
	layer, err := packLayer(program, command, tools)
	if err != nil {
		return err
	}
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux",
"config":{"Env":["PATH=/usr/local/bin"],"Entrypoint":[%q]},
"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, command, digest(layer))
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":%q,"size":%d},
"layers":[{"mediaType":"application/vnd.oci.image.layer.v1.tar","digest":%q,"size":%d}]}`,
		digest(config), len(config), digest(layer), len(layer))

	for name, content := range map[string][]byte{
		"blobs/" + digest(layer):        layer,
		"blobs/" + digest(config):       config,
		"manifests/" + digest(manifest): manifest,
		"manifests/" + tag:              manifest,
	} {
		file := filepath.Join(repository, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// packLayer is a tar archive with program as command, and with tools under their own names.
// conda-forge's programs link no library but do name an ELF loader, so the machine's goes in too.
func packLayer(program, command string, tools []string) ([]byte, error) {
	loader, err := elfLoader(program)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	add := func(name, source string) error {
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = archive.Write(content)
		return err
	}
	err = add("usr/local/bin/"+command, program)
	for _, tool := range tools {
		err = errors.Join(err, add("usr/local/bin/"+filepath.Base(tool), tool))
	}
	if loader != "" {
		err = errors.Join(err, add(strings.TrimPrefix(loader, "/"), loader))
	}
	err = errors.Join(err, archive.Close())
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
