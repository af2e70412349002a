//go:build linux

package bed

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/proc"
	"github.com/nodectl/nodectl/smoke-test/bed/internal/supply"
)

// StartEtcd starts one etcd on loopback, with its data in dir/data. If snapshot names a file, etcdutl first restores it there.
// It returns the URL for clients, which may not answer yet.
func StartEtcd(ctx context.Context, dir, snapshot string) (url string, stop func(), err error) {
	etcd, etcdErr := supply.Etcd(ctx)
	etcdutl, etcdutlErr := supply.Etcdutl(ctx)
	address, addressErr := freeAddress()
	if err := errors.Join(etcdErr, etcdutlErr, addressErr); err != nil {
		return "", nil, err
	}
	if snapshot != "" {
		if _, err := proc.Run(ctx, etcdutl, "snapshot", "restore", snapshot, "--data-dir", filepath.Join(dir, "data")); err != nil {
			return "", nil, err
		}
	}
	url = "http://" + address
	cmd := exec.Command(etcd, "--data-dir=data", "--listen-client-urls="+url, "--advertise-client-urls="+url, "--listen-peer-urls=unix://peer:0")
	cmd.Dir = dir
	process, err := proc.StartLogged(cmd, filepath.Join(dir, "etcd.log"))
	return url, process.Kill, err
}
