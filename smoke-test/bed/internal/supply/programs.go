//go:build linux

// Package supply downloads and builds the parts of the test bed, each once, into the cache.
package supply

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
)

const (
	releaseSite = "https://dl.k8s.io"
	kubeProxy   = "kube-proxy"
)

// NodePrograms are the Kubernetes programs that a host installs.
func NodePrograms() []string { return []string{"kubeadm", "kubelet", "kubectl"} }

// ControlPlanePrograms are the Kubernetes programs that kubeadm runs from images.
func ControlPlanePrograms() []string {
	return []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
}

// ReleasePath is where the official release site keeps a program.
func ReleasePath(version, program string) string {
	return fmt.Sprintf("/release/%s/bin/linux/%s/%s", version, runtime.GOARCH, program)
}

// Kubernetes returns a directory with the node and control-plane programs of version and its kube-proxy, each
// beside its .sha256 file.
func Kubernetes(ctx context.Context, version string) (string, error) {
	if !regexp.MustCompile(`^v\d+\.\d+\.\d+$`).MatchString(version) {
		return "", fmt.Errorf("version %q of Kubernetes must look like v1.34.3", version)
	}
	programs := slices.Concat(NodePrograms(), ControlPlanePrograms(), []string{kubeProxy})
	return cache.Dir(ctx, cache.Keyed("kubernetes-"+version, strings.Join(programs, " ")), func(dir string) error {
		if _, err := exec.LookPath("micromamba"); err == nil {
			return fromConda(ctx, dir, version, programs)
		}
		return fromRelease(ctx, releaseSite, dir, version, programs)
	})
}

func fromConda(ctx context.Context, dir, version string, programs []string) error {
	env, pin := filepath.Join(dir, "env"), "="+strings.TrimPrefix(version, "v")
	_, err := proc.Run(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", env,
		"--override-channels", "--channel", "conda-forge",
		"kubernetes-server"+pin, "kubernetes-node"+pin, "kubernetes-client"+pin)
	if err != nil {
		return err
	}
	for _, program := range programs {
		f, err := os.Open(filepath.Join(env, "bin", program))
		if err != nil {
			return err
		}
		_, err = saveProgram(filepath.Join(dir, program), f)
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return os.RemoveAll(env)
}

func fromRelease(ctx context.Context, site, dir, version string, programs []string) error {
	for _, program := range programs {
		url := site + ReleasePath(version, program)
		var want, got string
		if err := get(ctx, url+".sha256", func(body io.Reader) error {
			_, err := fmt.Fscan(body, &want)
			return err
		}); err != nil {
			return err
		}
		if err := get(ctx, url, func(body io.Reader) (err error) {
			got, err = saveProgram(filepath.Join(dir, program), body)
			return err
		}); err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("%s has checksum %s, but %s is published", url, got, want)
		}
	}
	return nil
}

func get(ctx context.Context, url string, read func(io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, resp.Status)
	}
	if err := read(resp.Body); err != nil {
		return fmt.Errorf("get %s: %w", url, err)
	}
	return nil
}

// saveProgram writes an executable and its .sha256 file, and returns the checksum.
func saveProgram(path string, content io.Reader) (string, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(f, hash), content)
	sum := fmt.Sprintf("%x", hash.Sum(nil))
	return sum, errors.Join(err, f.Close(), os.WriteFile(path+".sha256", []byte(sum), 0o644))
}
