package k0s

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/remote"
)

//go:embed scripts
var scripts embed.FS

var releaseName = regexp.MustCompile(`^(v\d+\.\d+\.\d+[\w.+-]*)\s*$`)

// Distribution is k0s.
type Distribution struct {
	// versions holds each program's version by its fingerprint, so that one host answers for all.
	versions memo.Map[string]
}

// Name implements [distro.Distribution].
func (*Distribution) Name() string { return "k0s" }

// Probe implements [distro.Distribution].
func (*Distribution) Probe(h *host.Host) remote.Command {
	vars := host.Vars{"k0s_data": cmp.Or(h.DataDir, k0sDataDir), "k0s_config": declaredConfigPath(h)}
	vars["k0s_certificates"] = host.CertificatePaths(certificateFiles())
	return remote.Command{Script: host.Script(scripts, "probe"), Vars: vars}
}

// Detect implements [distro.Distribution].
func (*Distribution) Detect(report host.Report) distro.Presence {
	switch service := serviceOf(report); {
	case service.Running:
		return distro.Running
	case service.Exists || hasData(report) || report.Has("k0s-unfinished"):
		return distro.Stopped
	}
	return distro.Absent
}

// Inspect implements [distro.Distribution].
func (d *Distribution) Inspect(base distro.Base) distro.Host {
	k := &k0s{Base: base, service: serviceOf(base.Report), versions: &d.versions}
	k.inspect()
	k.inspectCertificates()
	return k
}

// DefaultVersion returns the newest release, or nothing if every new host brings its own program.
func (*Distribution) DefaultVersion(ctx context.Context, cluster *config.Cluster, newHosts []*config.Host) (string, error) {
	if !slices.ContainsFunc(newHosts, func(h *config.Host) bool { return !h.UseExistingK0s && h.K0sBinaryPath == "" }) {
		return "", nil
	}
	newest, err := host.ReadURL(ctx, k0sChannels+cluster.K0s.VersionChannel+".txt")
	if version := host.Capture(releaseName, newest); version != "" {
		return version, nil
	}
	return "", fmt.Errorf("finding the newest k0s, because spec.k0s.version is not set: %w", cmp.Or(err, errors.New("the answer is not a version")))
}

// hasData reports whether the data directory belongs to a cluster.
func hasData(report host.Report) bool { return report.Has("k0s") || hasControllerData(report) }

func hasControllerData(report host.Report) bool {
	return report.Has("k0s-keys") || report.Has("k0s-etcd")
}

// serviceOf returns the host's k0s service. If it has both, a running one wins.
func serviceOf(report host.Report) host.Unit {
	controller, worker := report.Unit(k0sControllerUnit), report.Unit(k0sWorkerUnit)
	if !controller.Exists || worker.Running && !controller.Running {
		return worker
	}
	return controller
}
