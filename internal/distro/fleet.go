package distro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/plan"
)

var releaseName = regexp.MustCompile(`^(v\d+\.\d+\.\d+[\w.+-]*)\s*$`)

// Fleet is what the machines of one run share.
type Fleet struct {
	cluster *config.Cluster
	// settle makes a probe wait for a step that a killed run left going.
	settle bool
	store  *store
	// versions holds each program's version by its fingerprint, so that one host answers for all.
	versions memo.Map[string]
}

// NewFleet prepares to observe a cluster's hosts, for a run that may change them or only looks.
func NewFleet(cluster *config.Cluster, changes bool) *Fleet {
	return &Fleet{cluster: cluster, settle: changes, store: newStore(cluster.Options.Concurrency.Uploads)}
}

// Observe learns all about a host in one session. It calls probed as soon as
// [Machine.API] can answer, which is before any program is asked for its version.
func (f *Fleet) Observe(ctx context.Context, host *config.Host, shell Shell, probed func(*Machine)) (*Machine, error) {
	m := &Machine{Host: host, fleet: f, shell: shell}
	if err := m.probe(ctx); err != nil {
		return nil, err
	}
	probed(m)
	return m, m.inspectForProvisioning(ctx)
}

// Version is what new hosts get: the file's version, else the cluster's, else the newest release.
// It is empty where every new host brings its own program.
func (f *Fleet) Version(ctx context.Context, machines []*Machine) (string, error) {
	version, needed := f.cluster.Version(), false
	for _, m := range machines {
		if m.Facts.Controller {
			version = cmp.Or(version, m.Facts.Version)
		}
		needed = needed || m.Facts.State != plan.Member && !m.Reset && !m.UseExistingK0s && m.K0sBinaryPath == ""
	}
	if version != "" || !needed || f.cluster.K0s == nil {
		return version, nil
	}
	newest, err := readURL(ctx, k0sChannels+f.cluster.K0s.VersionChannel+".txt")
	if version = capture(releaseName, newest); version == "" {
		return "", fmt.Errorf("finding the newest k0s, as spec.k0s.version names none: %w", cmp.Or(err, errors.New("the answer is no version")))
	}
	return version, nil
}
