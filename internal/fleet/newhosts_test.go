package fleet

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/distro"
	"github.com/nodectl/nodectl/internal/host"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/remote"
)

const hasContainerd = "containerd\ncontainerd github.com/containerd/containerd v2.1.4 abc"

// machine is a host's fields in the file, and its reply to the probe.
type machine struct {
	fields, reply string
	// offers is what its repositories have.
	offers string
	// after is text for the file, after the host's entry.
	after string
}

// bare is a new host with containerd. Each address is "DEVICE PREFIX [FLAG]", and the first one's interface has the default route.
func bare(fields string, addresses ...string) machine {
	var listed string
	for _, address := range addresses {
		device, rest, _ := strings.Cut(address, " ")
		listed += fmt.Sprintf("2: %s    inet %s scope global\\       valid_lft forever\n", device, rest)
	}
	device, _, _ := strings.Cut(addresses[0], " ")
	route := "default via 192.0.2.254 dev " + device + " proto dhcp"
	return machine{fields: fields, reply: replyOf(hasContainerd, "addresses\n"+listed, "routes\n"+route, "routes6\n"+route)}
}

func (m machine) with(sections ...string) machine {
	m.reply = withSections(m.reply, sections...)
	return m
}

// site is a fleet that has been observed and planned for. Its hosts are h1, h2 and so on, and the first is the controller.
type site struct {
	*plan.Plan
	fleet  *Fleet
	shells map[string]*recording
}

func planFor(t *testing.T, spec string, nodes []*corev1.Node, machines ...machine) site {
	t.Helper()
	file, s := "spec:\n  "+spec+"\n  hosts:\n", site{shells: map[string]*recording{}}
	for i, m := range machines {
		name, role := fmt.Sprintf("h%d", i+1), map[bool]string{true: "controller+worker", false: "worker"}[i == 0]
		file += fmt.Sprintf("    - {role: %s, ssh: {address: %s}, %s}%s\n", role, name, m.fields, m.after)
		s.shells[name] = &recording{reply: strings.Replace(m.reply, "hostname\nh\n", "hostname\n"+name+"\n", 1), answer: func(c remote.Command) (string, error) {
			if strings.Contains(c.Script, "repoquery") {
				return m.offers, nil
			}
			return "0", nil
		}}
	}
	cluster, err := loader.Load([]config.Source{{Name: "f", Data: []byte(file)}}, nil)
	require.NoError(t, err)
	s.fleet = New(cluster, nil, "test")
	s.fleet.newLink = func(_ *remote.Dialer, to config.Transport) host.Link { return s.shells[to.Address()] }
	snapshot := plan.Snapshot{Hosts: map[*config.Host]*plan.Facts{}, Nodes: nodes, Version: cluster.Version()}
	if nodes == nil {
		snapshot.NodesErr = errors.New("no API")
	}
	for _, entry := range cluster.Hosts {
		snapshot.Hosts[entry] = s.fleet.Observe(t.Context(), entry, nil)
		require.Nil(t, snapshot.Hosts[entry].Failure)
	}
	s.fleet.InspectNewHosts(t.Context(), nodes)
	s.Plan = plan.Build(cluster, snapshot, plan.Options{})
	return s
}

// nodeIPs returns the --node-ip that each host is to have.
func (s site) nodeIPs() (values []string) {
	for _, h := range s.fleet.answered(s.fleet.cluster.Hosts) {
		values = append(values, h.latest.Load().WantedNodeIP())
	}
	return values
}

// install runs the first host's install, and returns the variables of all its scripts.
func (s site) install(t *testing.T) map[string]string {
	t.Helper()
	_, err := s.fleet.Host(s.Hosts[0].Host).Install(t.Context(), distro.Job{})
	require.NoError(t, err)
	vars := map[string]string{}
	for _, command := range s.shells["h1"].commands {
		maps.Copy(vars, command.Vars)
	}
	return vars
}

// requireRefusal requires a refusal with this text or, if that is empty, no failure.
func (s site) requireRefusal(t *testing.T, text string) {
	t.Helper()
	if text == "" {
		require.Empty(t, s.Failures)
		return
	}
	require.True(t, s.Refused)
	require.Contains(t, fmt.Sprint(s.Failures), text)
}

func kubeadmSpec(version string, documents ...string) string {
	return "kubeadm: {version: " + version + ", config: [" + strings.Join(documents, ",") + "]}"
}

func readyNode(name, address string) *corev1.Node {
	node := &corev1.Node{}
	node.Name, node.Status.Addresses = name, []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
	node.Status.NodeInfo.KubeletVersion = "v1.34.3"
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

// joined makes a host a kubeadm member whose kubelet has these flags.
func (m machine) joined(flags string) machine {
	return m.with("kubeadm\n", "unit kubelet.service\nActiveState=active\nFragmentPath=/unit\nEnvironmentFiles=/own (ignore_errors=yes)",
		"file /unit\n[Service]\nExecStart=/usr/bin/kubelet $KUBELET_EXTRA_ARGS", "file /own\nKUBELET_EXTRA_ARGS="+flags)
}

// installable gives a new host the unit that its preparation would.
func (m machine) installable() machine {
	m = m.joined("")
	m.reply = strings.Replace(m.reply, "BOUNDARY kubeadm\n", "BOUNDARY unused\n", 1)
	return m
}
