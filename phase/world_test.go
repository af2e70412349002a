package phase_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/internal/plan"
	"github.com/nodectl/nodectl/phase"
)

const (
	oldVersion = "v1.33.4"
	newVersion = "v1.34.3"
)

var errInjected = errors.New("injected fault")

// world simulates hosts, etcd and the API. A machine's name is also its address, its machine ID and its Node's name.
type world struct {
	mu       sync.Mutex
	machines map[string]*machine
	nodes    map[string]*corev1.Node
	members  []plan.EtcdMember
	// tokens counts the join tokens that are not revoked.
	tokens int
	// checksUpgrades gives the distribution checks of its own for an upgrade.
	checksUpgrades bool

	history

	// events lists each change as "verb subject".
	events []string
	// fault is asked before each change. It may make the change fail, or end the run.
	fault func(event string) error
	// check is called after each change.
	check func(event string)
}

// machine is one simulated host.
type machine struct {
	state      plan.State
	controller bool
	version    string
	flags      map[config.Key]string
	// drifted is set where its settings differ from the file.
	drifted    bool
	restarting bool
	// down is set where its services don't run, and silent where only SSH doesn't answer.
	down, silent bool
	// neverReady is set where its kubelet starts, but its Node doesn't become Ready.
	neverReady bool
	// lockedByOther is set where another run holds its lock.
	lockedByOther bool
	restore       restoreState
	boot          bootState
}

func newWorld() *world {
	return &world{
		machines: map[string]*machine{}, nodes: map[string]*corev1.Node{},
		fault: func(string) error { return nil }, check: func(string) {},
	}
}

// add puts a machine into the cluster.
func (w *world) add(name string, controller bool, version string) *machine {
	m := &machine{state: plan.Member, controller: controller, version: version}
	w.machines[name] = m
	w.register(name)
	if controller {
		w.addMember(name)
	}
	return m
}

func (w *world) addMember(name string) {
	w.members = append(w.members, plan.EtcdMember{ID: fmt.Sprint(name, len(w.events)), Name: name, Address: name})
}

// register does what a kubelet does when it starts.
func (w *world) register(name string) {
	m := w.machines[name]
	if w.nodes[name] == nil {
		node := &corev1.Node{}
		if node.Name = name; m.controller {
			node.Labels = map[string]string{plan.RolePrefix + "control-plane": ""}
		}
		for key, value := range m.flags {
			node = plan.With(node, plan.Change{Key: key, Op: plan.Add, New: value})
		}
		w.nodes[name] = node
	}
	w.nodes[name].Status.NodeInfo = corev1.NodeSystemInfo{KubeletVersion: m.version, MachineID: name, BootID: w.bootID(name)}
}

// node returns a copy of a Node, which is Ready while its machine works.
func (w *world) node(name string) *corev1.Node {
	node, status := w.nodes[name].DeepCopy(), corev1.ConditionFalse
	if m := w.machines[name]; m.state == plan.Member && !m.down && !m.neverReady {
		status = corev1.ConditionTrue
	}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	return node
}

func (w *world) allNodes() []*corev1.Node {
	nodes := []*corev1.Node{}
	for _, name := range slices.Sorted(maps.Keys(w.nodes)) {
		nodes = append(nodes, w.node(name))
	}
	return nodes
}

func (w *world) healthy(member plan.EtcdMember) bool {
	m := w.machines[member.Address]
	return m.controller && m.state != plan.Empty && !m.down
}

func (w *world) hasQuorum() bool {
	sick := slices.DeleteFunc(slices.Clone(w.members), w.healthy)
	return 2*len(sick) < len(w.members)
}

func (w *world) isMember(name string) bool {
	return slices.ContainsFunc(w.members, func(m plan.EtcdMember) bool { return m.Address == name })
}

// change makes one change, unless the run has ended or a fault is injected. After a fault, broken makes what is left of the change.
func (w *world) change(ctx context.Context, event string, do, broken func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := w.fault(event)
	if err != nil {
		do = broken
	}
	if do != nil {
		do()
		w.events = append(w.events, event)
		w.check(event)
	}
	return err
}

// observe stands in for the real probe and list.
func (w *world) observe(cluster *config.Cluster, options plan.Options) plan.Snapshot {
	if options.WorksOnData() {
		return w.observeData(cluster)
	}
	snapshot := plan.Snapshot{Hosts: map[*config.Host]*plan.Facts{}, ClusterID: "ours", Version: cluster.Version(), NodesErr: errors.New("no API")}
	for _, host := range cluster.Hosts {
		m := w.machines[host.Name]
		if host.Role.IsController() && m.controller && m.state == plan.Member && !m.silent && w.hasQuorum() {
			snapshot.Nodes, snapshot.NodesErr = w.allNodes(), nil
		}
		if host.Role.IsController() || options.Limit.Takes(cluster, host, nil) {
			snapshot.Hosts[host] = w.facts(host)
		}
	}
	if options.Reboot != nil {
		snapshot.Health = w.health(snapshot.Hosts)
	}
	if plan.NeedsEtcd(cluster, snapshot, options) {
		for _, host := range cluster.Hosts {
			snapshot.Hosts[host] = w.facts(host)
		}
		snapshot.Etcd = w.Etcd(context.Background(), snapshot.ControlPlane(cluster))
	}
	return snapshot
}

func (w *world) facts(host *config.Host) *plan.Facts {
	name, m := host.Name, w.machines[host.Name]
	if m.silent {
		return &plan.Facts{Failure: &plan.Failure{Subject: "host " + name, Phase: "connect", Err: errors.New("no answer")}}
	}
	facts := &plan.Facts{
		NodeName: name, MachineID: name, Addresses: []string{name}, State: m.state, Controller: m.controller, Flags: maps.Clone(m.flags),
		WipesFirst: m.state == plan.HalfInitialised || m.state == plan.HalfJoined, Down: m.down || m.restarting,
	}
	facts.Data, facts.Preparation.Runtime = w.dataFacts(name), true
	facts.ChecksUpgrades = w.checksUpgrades
	if m.state == plan.Member {
		if facts.ClusterID = "ours"; m.controller != host.Role.IsController() {
			facts.Block(plan.BlocksApply, errors.New("wrong role"))
		}
		if m.drifted || m.restarting {
			facts.Settings = []plan.Setting{{Name: "--max-pods"}}
		}
	}
	return facts
}

func (w *world) Host(host *config.Host) phase.Host { return simHost{world: w, entry: host} }
func (w *world) API() phase.API                    { return simAPI{w} }
func (w *world) AddController(*config.Host) error  { return nil }
func (w *world) DropController(*config.Host)       {}

func (w *world) Etcd(_ context.Context, through []*config.Host) (etcd plan.Etcd) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.ContainsFunc(through, func(h *config.Host) bool { return w.isMember(h.Name) && !w.machines[h.Name].down }) {
		return plan.Etcd{Err: errors.New("no controller could list etcd's members")}
	}
	if !w.hasQuorum() {
		etcd.Err = errors.New("etcd has no quorum")
	}
	for _, member := range w.members {
		member.Healthy = w.healthy(member) && etcd.Err == nil
		etcd.Members = append(etcd.Members, member)
	}
	return etcd
}
