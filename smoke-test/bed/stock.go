//go:build linux

package bed

import (
	"context"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/supply"
	"github.com/nodectl/nodectl/smoke-test/bed/mirror"
)

// debian13Site is the path on the mirror under which Debian 13 hosts have their apt repository.
const debian13Site = "/debian13"

// Programs returns a directory with kubectl, kubeadm, kubelet and the control plane of a Kubernetes version.
func Programs(ctx context.Context, version string) (string, error) {
	return supply.Kubernetes(ctx, version)
}

// Prepare fills the cache for every tier that the machine can run. The tiers do that when they start, too.
func Prepare(ctx context.Context) error {
	if HostsUnavailable() != nil {
		_, _, err := controlPlanePrograms(ctx, DefaultVersion)
		return err
	}
	b := Bed{Mirror: &mirror.Mirror{}, Version: DefaultVersion}
	return b.stock(ctx)
}

// stock fills the cache and publishes it on the mirror.
func (b *Bed) stock(ctx context.Context) error {
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		if b.debian, err = supply.Debian12(ctx); err != nil {
			return err
		}
		return b.Mirror.LinkTree("", b.debian.Site)
	})
	g.Go(func() (err error) {
		if b.debian13, err = supply.Debian13(ctx); err != nil {
			return err
		}
		return b.Mirror.LinkTree(debian13Site, b.debian13.Site)
	})
	g.Go(func() error {
		_, err := supply.Etcd(ctx) // the slowest part, so it doesn't wait for the downloads
		return err
	})
	g.Go(func() error {
		for _, version := range []string{PreviousVersion, DefaultVersion, b.Version} {
			if err := b.publishRelease(ctx, version); err != nil {
				return err
			}
		}
		return nil
	})
	return g.Wait()
}

func (b *Bed) publishRelease(ctx context.Context, version string) error {
	programs, err := supply.Kubernetes(ctx, version)
	if err != nil {
		return err
	}
	for _, program := range supply.NodePrograms() {
		for _, name := range []string{program, program + ".sha256"} {
			b.Mirror.Link(supply.ReleasePath(version, name), filepath.Join(programs, name))
		}
	}
	images, err := supply.Images(ctx, version)
	if err != nil {
		return err
	}
	return b.Mirror.LinkTree("", images)
}

// PublishImage builds the Go program in the directory source, and serves it as the image registry.k8s.io/NAME:TAG.
func (b *Bed) PublishImage(ctx context.Context, source, name, tag string) error {
	dir := filepath.Join(b.dir, "images", name)
	if err := supply.GoImage(ctx, dir, source, name, tag); err != nil {
		return err
	}
	return b.Mirror.LinkTree("", dir)
}

// controlPlanePrograms returns the directory of Kubernetes' programs and the path of etcd.
func controlPlanePrograms(ctx context.Context, version string) (dir, etcd string, err error) {
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) { dir, err = supply.Kubernetes(ctx, version); return err })
	g.Go(func() (err error) { etcd, err = supply.Etcd(ctx); return err })
	err = g.Wait()
	return dir, etcd, err
}

// Etcd returns the path of the etcd program.
func Etcd(ctx context.Context) (string, error) {
	_, etcd, err := controlPlanePrograms(ctx, DefaultVersion)
	return etcd, err
}
