package distro

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/memo"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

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

// Machine is a host that has answered. Its Distro is what it runs or is to run, and nil for any other kind.
type Machine struct {
	*config.Host
	Distro
	Facts *plan.Facts

	fleet  *Fleet
	shell  Shell
	report report
	// nodeIP is the address that a member's kubelet was given, if any.
	nodeIP string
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

// Refresh observes the host again.
func (m *Machine) Refresh(ctx context.Context) error {
	if err := m.probe(ctx); err != nil {
		return err
	}
	return m.inspectForProvisioning(ctx)
}

func (m *Machine) probe(ctx context.Context) error {
	cluster, boundary := m.fleet.cluster, rand.Text()
	var wants []string
	for want, wanted := range map[string]bool{
		"settle": m.fleet.settle, "admin": m.Role.IsController(), "provision": cluster.Provisions(), "runtime": cluster.Kubeadm != nil,
	} {
		if wanted {
			wants = append(wants, want)
		}
	}
	args := []string{boundary, strings.Join(wants, " "), cmp.Or(m.DataDir, k0sDataDir)}
	for _, file := range m.Files {
		args = append(args, file.Dst, originNote(file))
	}
	reply, err := m.shell.Run(ctx, remote.Command{Script: script("probe"), Args: args})
	if err != nil {
		return err
	}
	if m.report, err = parseReport(string(reply), boundary); err != nil {
		return err
	}
	r := m.report
	if cluster.Provisions() && !r.has("systemd") {
		return errors.New("the host doesn't run systemd, which provisioning needs")
	}
	m.Facts = &plan.Facts{MachineID: r["machine-id"], NodeName: r["hostname"]}
	m.Distro = m.recognise()
	if m.Distro == nil {
		m.inspectOther()
	} else if m.inspect(); m.Facts.Stage != plan.Member {
		m.Facts.FlagsErr = errors.New("an install on the host didn't finish")
	}
	return nil
}

func (m *Machine) inspectForProvisioning(ctx context.Context) (err error) {
	cluster := m.fleet.cluster
	if !cluster.Provisions() {
		return nil
	}
	// The program that is running, which after an interrupted upgrade is not the one on disk.
	if fingerprint, found := m.report["k0s-fingerprint"]; found && m.Facts.Distro == k0sName && m.Facts.Stage == plan.Member {
		m.Facts.Version, err = m.fleet.versions.FirstSuccess(fingerprint, func() (string, error) {
			out, err := m.shell.Run(ctx, remote.Command{Script: `exec "$1" version`, Args: []string{m.report["k0s-program"]}})
			return strings.TrimSpace(string(out)), err
		})
		if err != nil {
			return err
		}
	}
	if wanted := Name(cluster); m.Facts.Distro != wanted {
		m.Facts.Foreign = fmt.Errorf("it belongs to a cluster that runs %s, and the file is for %s", cmp.Or(m.Facts.Distro, "something else"), wanted)
	}
	return m.inspectSystem()
}

// Name is the distribution that a file installs, if any.
func Name(cluster *config.Cluster) string {
	switch {
	case cluster.Kubeadm != nil:
		return kubeadmName
	case cluster.K0s != nil:
		return k0sName
	}
	return ""
}

// recognise goes by what is on the host, and for an empty one by the file.
func (m *Machine) recognise() Distro {
	r, cluster := m.report, m.fleet.cluster
	kubelet := r.unit(kubeletUnit)
	service := r.unit(k0sControllerUnit)
	if worker := r.unit(k0sWorkerUnit); !service.exists || worker.running && !service.running {
		service = worker
	}
	switch {
	case !r.has("systemd"):
		return nil
	case service.running:
		return &k0s{m, service}
	case r.has("kubeadm") || r.has("kubeadm-unfinished"):
		return &kubeadm{m, kubelet}
	case kubelet.running && r.has("cluster"):
		return nil
	case service.exists || r.has("k0s") || r.has("k0s-unfinished"):
		return &k0s{m, service}
	case r.has("cluster") || r.has("apiserver"):
		return nil
	case cluster.Kubeadm != nil:
		return &kubeadm{m, kubelet}
	case cluster.K0s != nil:
		return &k0s{m, service}
	}
	return nil
}

// inspectOther finds the Node's name on a host whose flags nodectl can't manage.
func (m *Machine) inspectOther() {
	r, facts := m.report, m.Facts
	facts.Stage = plan.Member
	kubelet := argv.Parse(r.unit(kubeletUnit).Command())
	facts.NodeName, facts.Flags = cmp.Or(kubelet.Value(hostnameOverride), facts.NodeName), registration(kubelet.Values(nodeLabels), nil)
	facts.FlagsErr = errors.New("the host runs neither kubeadm nor k0s under systemd")
}

// stage reads the note that an install keeps on the host until it is done.
func stage(unfinished string, member bool) plan.Stage {
	switch {
	case unfinished == string(plan.Init):
		return plan.HalfInitialised
	case unfinished != "":
		return plan.HalfJoined
	case member:
		return plan.Member
	}
	return plan.Empty
}

// inspectService notes what keeps a member's service from running as the file says, other than its flags.
func (m *Machine) inspectService(service unit) {
	facts := m.Facts
	facts.Drift = append(facts.Drift, m.environmentDrift(service)...)
	facts.Down = !service.running || m.report.has("restarting")
	switch {
	case m.report.has("restarting"):
		facts.Drift = append(facts.Drift, "an earlier restart didn't finish")
	case !service.running:
		facts.Notices = append(facts.Notices, service.name+" is not running")
	}
	if facts.Controller != m.Role.IsController() {
		facts.Unfit = m.roleError()
	}
}

func (m *Machine) roleError() error {
	return fmt.Errorf("it was installed in another role than %s: mend role, or reset the host first", m.Role)
}

// Lock keeps other runs off the host until release is called or this process dies.
// It fails if one has changed the host since it was observed.
func (m *Machine) Lock(ctx context.Context, holder string) (release func(), err error) {
	return m.shell.Hold(ctx, remote.Command{Script: script("lock"), Args: []string{holder, m.report["generation"]}})
}

// Hook runs the user's commands in turn.
func (m *Machine) Hook(ctx context.Context, point string, commands []string) error {
	for i, command := range commands {
		if _, err := m.shell.Run(ctx, remote.Command{Script: script("hook"), Args: []string{command}, Env: m.Environment, AsUser: true}); err != nil {
			return fmt.Errorf("hook %s, command %d: %w", point, i+1, err)
		}
	}
	return nil
}

// Log returns the end of the log that tells why a Node doesn't come up.
func (m *Machine) Log(ctx context.Context) string {
	out, _ := m.shell.Run(ctx, remote.Command{Script: `journalctl -u "$1" -n 15 --no-pager -o cat | cut -c 1-400`, Args: []string{m.unit()}})
	return "the log of " + m.unit() + " ends:\n" + strings.TrimSpace(string(out))
}

func (m *Machine) skew() (time.Duration, error) {
	seconds, err := strconv.ParseInt(strings.TrimSpace(m.report["clock"]), 10, 64)
	return time.Until(time.Unix(seconds, 0)), err
}
