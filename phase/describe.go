package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/fleet"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/internal/redact"
	"github.com/nodectl/nodectl/internal/remote"
)

// Describe finds all the hosts and settings of a running cluster, starting from a file that has only one controller with `ssh`.
// It changes nothing. The caller closes the dialer.
func Describe(ctx context.Context, start *config.Cluster, dialer *remote.Dialer, reporter Reporter) (*config.Description, error) {
	s := &survey{Connection: NewConnection(start, Options{}, dialer, reporter), dialer: dialer, login: *start.Hosts[0].SSH}
	start.Hosts[0].Transport = dialer.TransportLike(s.login, s.login.Address)
	if err := s.findCluster(ctx); err != nil {
		return nil, err
	}
	if err := s.findHosts(ctx); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return s.describe(ctx)
}

// survey is a search for a cluster's hosts. Its connection is to the first controller, and leads to the API.
type survey struct {
	*Connection
	dialer *remote.Dialer
	login  config.SSH

	distro string
	index  plan.Index
	// hosts probes the machines as a file for that distribution would.
	hosts *fleet.Fleet
	// machines starts with the first controller.
	machines []*machine
}

// findCluster asks the first controller what it runs, and lists the Nodes.
func (s *survey) findCluster(ctx context.Context) error {
	given := s.cluster.Hosts[0]
	snapshot, err := s.Observe(ctx)
	switch facts := snapshot.Hosts[given]; {
	case err != nil:
		return err
	case !facts.Known():
		return facts.Failure
	case facts.Distro == "":
		return fmt.Errorf("%s runs neither kubeadm nor k0s under systemd: for the labels of any other cluster, run nodectl import", given.Name)
	case !facts.Controller:
		return fmt.Errorf("%s is a worker: name a controller", given.Name)
	case snapshot.NodesErr != nil:
		return snapshot.NodesErr
	default:
		s.distro, s.index = facts.Distro, plan.NewIndex(snapshot.Nodes)
	}
	// The Nodes that are most likely to answer come first, so that a way isn't given up for those that are off.
	all := &config.Cluster{Options: s.cluster.Options}
	for _, node := range slices.SortedFunc(slices.Values(snapshot.Nodes), readyFirst) {
		m := machineOf(node)
		s.machines, all.Hosts = append(s.machines, m), append(all.Hosts, &m.entry.Host)
	}
	version, err := s.Client.Version(ctx)
	s.hosts = fleet.New(all, s.dialer, "")
	s.hosts.Choose(s.distro, version)
	return err
}

func readyFirst(a, b *corev1.Node) int {
	rank := map[bool]int{false: 1}
	return cmp.Or(rank[plan.Ready(a)]-rank[plan.Ready(b)], cmp.Compare(a.Name, b.Name))
}

// findHosts logs in to every machine that it can.
func (s *survey) findHosts(ctx context.Context) error {
	given := s.cluster.Hosts[0]
	first := &machine{entry: &config.HostDescription{Host: *given}}
	if first.facts = s.hosts.Observe(ctx, &first.entry.Host, nil); !first.facts.Known() {
		return first.facts.Failure
	}
	controllers, err := s.hosts.NodelessControllers(ctx, s.Client, &first.entry.Host)
	if err != nil {
		return fmt.Errorf("listing the controllers: %w", err)
	}
	first.name = strings.ToLower(first.facts.NodeName)
	if i := slices.IndexFunc(s.machines, func(m *machine) bool { return s.index.IsNode(first.facts, m.node) }); i >= 0 {
		m := s.machines[i]
		first.node, first.name, first.internal, first.external = m.node, m.name, m.internal, m.external
		first.entry.Name, first.entry.Hostname, first.entry.Values = m.name, m.name, m.entry.Values
		s.machines = slices.Delete(s.machines, i, i+1)
	} else if slices.Contains(first.facts.Addresses, s.login.Address) {
		first.internal = s.login.Address
	}
	s.machines = slices.Insert(s.machines, 0, first)

	ways, observe := waysLike(s.dialer, s.login, first), func(m *machine) (*plan.Facts, error) { return s.observe(ctx, m) }
	if s.givenByEndpoint(first) {
		first.facts = nil
		logIn(ctx, s.batch("log in"), s.machines[:1], append(slices.Clip(ways[:3]), func(*machine) config.Transport { return given.Transport }), observe)
		if first.facts == nil {
			return errors.Join(first.failures...)
		}
	}
	logIn(ctx, s.batch("log in"), s.machines, ways, observe)
	nodeless := s.withoutMachine(controllers)
	logIn(ctx, s.batch("log in"), nodeless, ways, observe)
	for _, m := range nodeless {
		if m.facts == nil {
			// With no transport, an upgrade would pass this controller by, and take the workers ahead of it.
			m.entry.Transport = s.dialer.TransportLike(s.login, m.entry.Name)
		}
	}
	s.machines = append(s.machines, nodeless...)
	return nil
}

// givenByEndpoint reports whether the first controller was given by the API's shared address, which may lead to another tomorrow.
func (s *survey) givenByEndpoint(first *machine) bool {
	api, _ := s.hosts.Host(&first.entry.Host).API()
	endpoint, err := url.Parse(api.Public)
	return err == nil && first.node != nil && strings.EqualFold(endpoint.Hostname(), s.login.Address) &&
		!slices.Contains([]string{first.name, first.internal, first.external}, s.login.Address)
}

// withoutMachine returns a new machine for each of the controllers that is none of those that are known.
func (s *survey) withoutMachine(controllers []plan.EtcdMember) (machines []*machine) {
	for _, c := range controllers {
		known := slices.ContainsFunc(s.machines, func(m *machine) bool {
			return strings.EqualFold(m.name, c.Name) || c.Address != "" && (c.Address == m.internal || m.facts != nil && slices.Contains(m.facts.Addresses, c.Address))
		})
		if !known {
			entry := config.Host{Name: cmp.Or(c.Address, c.Name), Role: config.Controller}
			machines = append(machines, &machine{name: c.Name, internal: c.Address, entry: &config.HostDescription{Host: entry}})
		}
	}
	return machines
}

// observe probes the host that a machine's transport leads to. A private address may lead to some other machine, so it checks which.
func (s *survey) observe(ctx context.Context, m *machine) (facts *plan.Facts, err error) {
	if m.node != nil && m.node.Status.NodeInfo.OperatingSystem == "windows" {
		return nil, errors.New("it runs Windows")
	}
	entry := &m.entry.Host
	if facts = s.hosts.Observe(ctx, entry, nil); facts.Controller && !entry.Role.IsController() {
		entry.Role = config.ControllerWorker // Only a controller's probe reads the control plane.
		facts = s.hosts.Observe(ctx, entry, nil)
	}
	switch {
	case !facts.Known():
		err = facts.Failure.Err
	case facts.Distro != s.distro || facts.State != plan.Member:
		err = fmt.Errorf("that host doesn't run %s", s.distro)
	case facts.ClusterID != "" && facts.ClusterID != s.Client.ClusterID:
		err = errors.New("that host is in another cluster")
	case m.node != nil && !s.index.IsNode(facts, m.node),
		m.node == nil && (!facts.Controller || !strings.EqualFold(facts.NodeName, m.name) && !slices.Contains(facts.Addresses, m.internal)):
		err = fmt.Errorf("that is another machine, named %s", facts.NodeName)
	}
	if err != nil {
		s.hosts.Forget(entry)
	}
	return facts, err
}

func (s *survey) describe(ctx context.Context) (*config.Description, error) {
	d, redactor := &config.Description{}, redact.New(s.cluster)
	var answered plan.Hosts
	for _, m := range s.machines {
		d.Hosts = append(d.Hosts, m.entry)
		m.explain(redactor)
		if m.facts != nil {
			answered = append(answered, &plan.Host{Host: &m.entry.Host, Facts: m.facts, Node: m.node})
		}
	}
	version, behind := plan.NewestVersion(answered)
	if len(behind) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("the hosts run several versions. The newest is %s, and these are behind it: %s", version, plan.Some(behind, 5)))
	}
	return d, s.hosts.Describe(ctx, s.Client, d, version, len(behind) > 0)
}

// explain notes why a machine wasn't reached, and takes the annotations that may be secret out of its entry.
func (m *machine) explain(redactor redact.Redactor) {
	note := func(format string, args ...any) {
		m.entry.Notes = append(m.entry.Notes, redactor.Text(fmt.Sprintf(format, args...)))
	}
	tries := make([]string, len(m.failures))
	for i, failure := range m.failures {
		tries[i] = failure.Error()
	}
	switch {
	case m.facts != nil:
	case m.node != nil:
		note("no login worked, so only its Node is managed until you add ssh. Tried %s", strings.Join(tries, "; "))
	default:
		note("no login to this controller worked, and it has no Node: correct its ssh. Tried %s", strings.Join(tries, "; "))
	}
	for _, key := range slices.SortedFunc(maps.Keys(m.entry.Values), config.Key.Compare) {
		if key.Kind == config.Annotation && !config.SystemKey(key) && redactor.IsSecret(key.Name, m.entry.Values[key]) {
			delete(m.entry.Values, key)
			note("left out the annotation %s, which may hold a secret", key)
		}
	}
}
