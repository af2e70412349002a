package distro

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/argv"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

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
	if cluster.Provisions() {
		if err := m.readClock(); err != nil {
			return err
		}
	}
	m.Distro = m.recognise()
	if m.Distro == nil {
		m.inspectOther()
	} else if m.inspect(); m.Facts.State != plan.Member {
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
	if fingerprint, found := m.report["k0s-fingerprint"]; found && m.Facts.Distro == k0sName && m.Facts.State == plan.Member {
		m.Facts.Version, err = m.fleet.versions.FirstSuccess(fingerprint, func() (string, error) {
			out, err := m.shell.Run(ctx, remote.Command{Script: `exec "$1" version`, Args: []string{m.report["k0s-program"]}})
			return strings.TrimSpace(string(out)), err
		})
		if err != nil {
			return err
		}
	}
	if wanted := installedBy(cluster); m.Facts.Distro != wanted {
		m.Facts.Block(plan.BlocksAll, fmt.Errorf("it belongs to a cluster that runs %s, and the file is for %s", cmp.Or(m.Facts.Distro, "something else"), wanted))
	}
	return m.inspectSystem()
}

// installedBy names the distribution that a file installs, if any.
func installedBy(cluster *config.Cluster) string {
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
	facts.State = plan.Member
	kubelet := argv.Parse(r.unit(kubeletUnit).Command())
	facts.NodeName, facts.Flags = cmp.Or(kubelet.Value(hostnameOverride), facts.NodeName), registration(kubelet.Values(nodeLabels), nil)
	facts.FlagsErr = errors.New("the host runs neither kubeadm nor k0s under systemd")
}

// installState reads the note that an install keeps on the host until it is done.
func installState(unfinished string, member bool) plan.State {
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
		facts.Block(plan.BlocksApply, m.roleError())
	}
}

func (m *Machine) roleError() error {
	return fmt.Errorf("it was installed in another role than %s: mend role, or reset the host first", m.Role)
}
