//go:build linux

package supply

import (
	"context"
	_ "embed" // for kube-proxy.sh
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

//go:embed kube-proxy.sh
var kubeProxyScript string

// PauseImage is in the registry of every version, whichever pause image its kubeadm asks for.
const PauseImage = "registry.k8s.io/pause:3.10.1"

// Images returns a directory that, served over HTTP, is a read-only OCI registry with every image that
// kubeadm of version pulls. CoreDNS is pause under that name.
func Images(ctx context.Context, version string) (string, error) {
	kubernetes, err := Kubernetes(ctx, version)
	if err != nil {
		return "", err
	}
	pause, err := pause(ctx)
	if err != nil {
		return "", err
	}
	debian, err := Debian12(ctx)
	if err != nil {
		return "", err
	}
	layersOf := func(command, tag string) (layers [][]byte, err error) {
		programs := map[string]string{binDir + command: pause}
		switch {
		case command == kubeProxy:
			return kubeProxyLayers(filepath.Join(kubernetes, command), debian)
		case command == "etcd":
			if programs, err = etcdImagePrograms(ctx, tag); err != nil {
				return nil, err
			}
		case slices.Contains(ControlPlanePrograms(), command):
			programs[binDir+command] = filepath.Join(kubernetes, command)
		}
		layer, err := packPrograms(programs)
		return [][]byte{layer}, err
	}
	contents := etcdVersion + oldEtcdVersion + pauseSource + PauseImage + kubeProxyScript + debianScript
	return cache.Dir(ctx, cache.Keyed("images-"+version, contents), func(dir string) error {
		list, err := proc.Run(ctx, filepath.Join(kubernetes, "kubeadm"), "config", "images", "list", "--kubernetes-version", version)
		if err != nil {
			return err
		}
		for _, image := range append(strings.Fields(list), PauseImage) {
			name, tag, _ := strings.Cut(strings.TrimPrefix(image, "registry.k8s.io/"), ":")
			layers, err := layersOf(filepath.Base(name), tag)
			if err == nil {
				err = writeImage(dir, name, tag, layers...)
			}
			if err != nil {
				return fmt.Errorf("pack %s: %w", image, err)
			}
		}
		return nil
	})
}

// kubeProxyLayers has Debian's files above the program, because Debian's libraries need Debian's ELF loader.
func kubeProxyLayers(program string, debian Debian) ([][]byte, error) {
	proxy, proxyErr := packPrograms(map[string]string{"usr/local/libexec/" + kubeProxy: program})
	tools, toolsErr := os.ReadFile(debian.netfilter)
	script, scriptErr := packFiles(map[string][]byte{binDir + kubeProxy: []byte(kubeProxyScript)})
	return [][]byte{proxy, tools, script}, errors.Join(proxyErr, toolsErr, scriptErr)
}

// GoImage builds the Go program in the directory source, and lays it out under dir as the image name:tag.
func GoImage(ctx context.Context, dir, source, name, tag string) error {
	program := filepath.Join(dir, name)
	if err := goCommand(ctx, source, "build", "-ldflags=-s", "-o", program); err != nil {
		return err
	}
	layer, err := packPrograms(map[string]string{binDir + name: program})
	if err != nil {
		return err
	}
	return errors.Join(writeImage(dir, name, tag, layer), os.Remove(program))
}
