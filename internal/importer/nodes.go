package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// Node is a live Node's labels, taints and annotations.
type Node struct {
	Name   string
	Values map[config.Key]string
}

// entry is a key with its value.
type entry struct {
	key   config.Key
	value string
}

func (a entry) compare(b entry) int {
	return cmp.Or(a.key.Compare(b.key), cmp.Compare(a.value, b.value))
}

// cohort is a set of Nodes, by index, with the entries that exactly those Nodes have.
type cohort struct {
	members []int
	own     values
	// first is the first entry of own. pool is a provider's label that exactly these Nodes have, if there is one.
	first, pool *entry
}

// isPoolLabel reports whether a provider marks the Nodes of one pool with the key.
// Such a label makes a selector that stays right as Nodes come and go.
func isPoolLabel(key config.Key) bool {
	return key.Kind == config.Label && slices.Contains([]string{
		eksLabel, eksctlLabel, kopsLabel, "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "karpenter.sh/nodepool",
	}, key.Name)
}

// FromNodes writes a file that describes the Nodes as they are, without system
// keys. Keys that several Nodes share become a group. Each group selects its Nodes,
// because listing the group on a host would add the group's label to the Node.
func FromNodes(nodes []Node) Result {
	var f file
	f.addNodes(nodes)
	return f.result()
}

func (f *file) addNodes(nodes []Node) {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	single := make([]values, len(nodes))
	grouped := make([]bool, len(nodes))
	f.warnOfStartUpTaints(nodes)
	for _, c := range findCohorts(nodes) {
		if len(c.members) == 1 && c.pool == nil {
			single[c.members[0]] = c.own
			continue
		}
		f.addCohort(c, nodes)
		for _, i := range c.members {
			grouped[i] = true
		}
	}
	for i, node := range nodes {
		if single[i] != nil || !grouped[i] {
			f.Hosts = append(f.Hosts, host{Hostname: text(node.Name), Keys: f.sections(node.Name, single[i])})
		}
	}
	if len(nodes) == 0 {
		f.warnf("the cluster has no Nodes")
	}
}

// warnOfStartUpTaints names each start-up taint once. Those of Kubernetes itself need no warning.
func (f *file) warnOfStartUpTaints(nodes []Node) {
	found := values{}
	for _, node := range nodes {
		for key := range node.Values {
			if startUpTaint(key) && config.CheckEntry(key, "") == nil {
				found[key] = ""
			}
		}
	}
	f.sections("Nodes", found) // It leaves out each of them, with a warning.
}

// findCohorts groups the entries that the same Nodes have. The largest cohort comes first.
func findCohorts(nodes []Node) []*cohort {
	holders := map[entry][]int{}
	system := map[config.Key]bool{}
	for i, node := range nodes {
		for key, value := range node.Values {
			if _, known := system[key]; !known {
				system[key] = config.SystemKey(key) || startUpTaint(key)
			}
			if !system[key] || isPoolLabel(key) {
				holders[entry{key, value}] = append(holders[entry{key, value}], i)
			}
		}
	}

	var cohorts []*cohort
	byMembers := map[string]*cohort{}
	for _, e := range slices.SortedFunc(maps.Keys(holders), entry.compare) {
		id := fmt.Sprint(holders[e])
		if byMembers[id] == nil {
			byMembers[id] = &cohort{members: holders[e], own: values{}}
			cohorts = append(cohorts, byMembers[id])
		}
		if c := byMembers[id]; system[e.key] {
			c.pool = cmp.Or(c.pool, &e)
		} else {
			c.own[e.key], c.first = e.value, cmp.Or(c.first, &e)
		}
	}
	cohorts = slices.DeleteFunc(cohorts, func(c *cohort) bool { return c.first == nil })
	slices.SortStableFunc(cohorts, func(a, b *cohort) int { return len(b.members) - len(a.members) })
	return cohorts
}

func (f *file) addCohort(c *cohort, nodes []Node) {
	var g group
	switch {
	case c.pool != nil:
		g.Name, g.Selector = f.groupName(c.pool.value), text(c.pool.key.With(c.pool.value))
	case len(c.members) == len(nodes):
		g.Name, g.Nodes = f.groupName("all"), []text{"*"}
	default:
		g.Name = f.groupName(path.Base(c.first.key.Name) + "-" + c.first.value)
		for _, i := range c.members {
			g.Nodes = append(g.Nodes, text(nodes[i].Name))
		}
	}
	g.Keys = f.sections(string(g.Name), c.own)
	f.Groups = append(f.Groups, g)
}
