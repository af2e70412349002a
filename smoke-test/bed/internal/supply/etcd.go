//go:build linux

package supply

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/nodectl/nodectl/smoke-test/bed/internal/cache"
)

// etcd is built from its modules, since conda-forge's is too old.
const (
	etcdVersion = "v3.6.17"
	// oldEtcdVersion is the one that kubeadm 1.33.4 installs, so that an upgrade takes real data to 3.6.
	oldEtcdVersion = "v3.5.21"
)

// Etcd returns the path of etcd.
func Etcd(ctx context.Context) (string, error) { return etcdProgram(ctx, "etcd", etcdVersion) }

// Etcdutl returns the path of etcdutl, which restores etcd's snapshots.
func Etcdutl(ctx context.Context) (string, error) { return etcdProgram(ctx, "etcdutl", etcdVersion) }

// etcdImagePrograms returns the programs for the image with a tag, by their paths in it. The images of 3.5 restore with etcdctl.
func etcdImagePrograms(ctx context.Context, tag string) (map[string]string, error) {
	version, restorer := etcdVersion, "etcdutl"
	if strings.HasPrefix(tag, "3.5.") {
		version, restorer = oldEtcdVersion, "etcdctl"
	}
	programs := map[string]string{}
	for _, name := range []string{"etcd", restorer} {
		path, err := etcdProgram(ctx, name, version)
		if err != nil {
			return nil, err
		}
		programs[binDir+name] = path
	}
	return programs, nil
}

func etcdProgram(ctx context.Context, name, version string) (string, error) {
	module := "go.etcd.io/etcd/" + name + "/v3"
	if name == "etcd" {
		module = "go.etcd.io/etcd/server/v3"
	}
	dir, err := cache.Dir(ctx, name+"-"+version, func(dir string) error {
		return runGo(ctx, dir,
			"mod init scratch",
			"get -tool "+module+"@"+version,
			"build -ldflags=-s -o "+name+" "+module)
	})
	return filepath.Join(dir, name), err
}
