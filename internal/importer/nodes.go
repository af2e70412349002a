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
	// install is set for a key in a kubelet's flags, and mark for a system key that names a set of Nodes.
	install, mark bool
}

// cohort is a set of Nodes, by index, with the entries that exactly those Nodes have.
type cohort struct {
	members      []int
	own, install values
	// first is the first entry of own and install, if there is one.
	first *entry
	marks []entry
}

// name returns a name for the cohort's group, in a cluster of that many Nodes.
func (c *cohort) name(nodes int) string {
	if len(c.members) == nodes {
		return "all"
	}
	return path.Base(c.first.key.Name) + "-" + c.first.value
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
	for _, c := range findCohorts(holdersOf(nodes, isPoolLabel)) {
		if c.first == nil {
			continue
		}
		if len(c.members) == 1 && len(c.marks) == 0 {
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

// holdersOf returns, for each entry, the Nodes that have it. Of the system's keys it takes only the marks.
func holdersOf(nodes []Node, isMark func(config.Key) bool) map[entry][]int {
	holders := map[entry][]int{}
	system := map[config.Key]bool{}
	for i, node := range nodes {
		for key, value := range node.Values {
			if _, known := system[key]; !known {
				system[key] = config.SystemKey(key) || startUpTaint(key)
			}
			if e := (entry{key: key, value: value, mark: system[key]}); !e.mark || isMark(key) {
				holders[e] = append(holders[e], i)
			}
		}
	}
	return holders
}

// findCohorts groups the entries that the same Nodes have. The largest cohort comes first.
func findCohorts(holders map[entry][]int) []*cohort {
	var cohorts []*cohort
	byMembers := map[string]*cohort{}
	// A key may be both applied and installed, on different Nodes.
	inOrder := func(a, b entry) int {
		return cmp.Or(a.key.Compare(b.key), cmp.Compare(a.value, b.value), slices.Compare(holders[a], holders[b]))
	}
	for _, e := range slices.SortedFunc(maps.Keys(holders), inOrder) {
		id := fmt.Sprint(holders[e])
		if byMembers[id] == nil {
			byMembers[id] = &cohort{members: holders[e], own: values{}, install: values{}}
			cohorts = append(cohorts, byMembers[id])
		}
		switch c := byMembers[id]; {
		case e.mark:
			c.marks = append(c.marks, e)
		case e.install:
			c.install[e.key], c.first = e.value, cmp.Or(c.first, &e)
		default:
			c.own[e.key], c.first = e.value, cmp.Or(c.first, &e)
		}
	}
	slices.SortStableFunc(cohorts, func(a, b *cohort) int { return len(b.members) - len(a.members) })
	return cohorts
}

func (f *file) addCohort(c *cohort, nodes []Node) {
	var g group
	switch {
	case len(c.marks) > 0:
		pool := c.marks[0]
		g.Name, g.Selector = f.groupName(pool.value), text(pool.key.With(pool.value))
	case len(c.members) == len(nodes):
		g.Name, g.Nodes = f.groupName(c.name(len(nodes))), []text{"*"}
	default:
		g.Name = f.groupName(c.name(len(nodes)))
		for _, i := range c.members {
			g.Nodes = append(g.Nodes, text(nodes[i].Name))
		}
	}
	g.Keys = f.sections(string(g.Name), c.own)
	f.Groups = append(f.Groups, g)
}
