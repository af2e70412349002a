package plan_test

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/loader"
	"github.com/nodectl/nodectl/internal/plan"
)

func tryLoad(file string) (*config.Cluster, error) {
	return loader.Load([]config.Source{{Name: "cluster.yaml", Data: []byte(strings.ReplaceAll(file, "\t", ""))}}, nil)
}

func load(t require.TestingT, file string) *config.Cluster {
	cluster, err := tryLoad(file)
	require.NoError(t, err)
	return cluster
}

// node makes a Node from its name and key=value labels.
func node(name string, labels ...string) *corev1.Node {
	n := &corev1.Node{}
	n.Name, n.Labels, n.Annotations = name, map[string]string{}, map[string]string{}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		n.Labels[key] = value
	}
	return n
}

func ready(n *corev1.Node, version string) *corev1.Node {
	n.Status.NodeInfo.KubeletVersion = version
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return n
}

func label(name string) config.Key { return config.Key{Kind: config.Label, Name: name} }

func member(name string) *plan.Facts {
	return &plan.Facts{NodeName: name, MachineID: name, State: plan.Member, ClusterID: "ours", Addresses: []string{name}}
}

func controller(name string) *plan.Facts {
	facts := member(name)
	facts.Controller = true
	return facts
}

func empty(name string) *plan.Facts { return &plan.Facts{NodeName: name, MachineID: name} }

func silent() *plan.Facts {
	return &plan.Facts{Failure: &plan.Failure{Phase: "connect", Err: errors.New("no answer")}}
}

// observe gives the file's hosts these facts, in order.
func observe(cluster *config.Cluster, nodes []*corev1.Node, facts ...*plan.Facts) plan.Snapshot {
	observed := plan.Snapshot{Nodes: nodes, ClusterID: "ours", Version: cluster.Version(), Hosts: map[*config.Host]*plan.Facts{}}
	for i, f := range facts {
		observed.Hosts[cluster.Hosts[i]] = f
	}
	if nodes == nil {
		observed.NodesErr = errors.New("no API")
	}
	return observed
}

func actions(p *plan.Plan) []string {
	var all []string
	for _, host := range p.Hosts {
		all = append(all, host.Action())
	}
	return all
}

func taking[T plan.Task](p *plan.Plan) plan.Hosts { return p.Hosts.Where(plan.Has[T]) }

func failures(p *plan.Plan) string { return fmt.Sprint(p.Failures) }

// applied returns the Nodes as the plan would leave them.
func applied(p *plan.Plan) []*corev1.Node {
	var nodes []*corev1.Node
	for _, n := range p.Nodes {
		if n.After != nil {
			nodes = append(nodes, n.After)
		} else {
			nodes = append(nodes, n.Node)
		}
	}
	return nodes
}
