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

// fact is a key with its value.
type fact struct {
	key   config.Key
	value string
}

func (a fact) compare(b fact) int { return cmp.Or(a.key.Compare(b.key), cmp.Compare(a.value, b.value)) }

// cohort is some Nodes, by index, with the facts that they and no others have.
type cohort struct {
	members []int
	own     values
	// first is the first of own, and pool a provider's label for just these Nodes.
	first, pool *fact
}

// isPoolLabel reports whether a provider marks the Nodes of one pool with the key.
// Such a label makes a selector that stays right as Nodes come and go.
func isPoolLabel(key config.Key) bool {
	return key.Kind == config.Label && slices.Contains([]string{
		eksLabel, kopsLabel, "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool", "karpenter.sh/nodepool",
	}, key.Name)
}

// FromNodes writes a file that describes the Nodes as they are, without system
// keys. What several have in common becomes a group. Groups pick their Nodes
// themselves, since listing one on a host would add the group's label.
func FromNodes(nodes []Node) Result {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	var f file
	single := make([]values, len(nodes))
	grouped := make([]bool, len(nodes))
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
			f.Hosts = append(f.Hosts, host{text(node.Name), f.sections(node.Name, single[i])})
		}
	}
	if len(nodes) == 0 {
		f.warnf("the cluster has no Nodes")
	}
	return f.result()
}

// findCohorts puts together the facts that the same Nodes have, the largest cohort first.
func findCohorts(nodes []Node) []*cohort {
	holders := map[fact][]int{}
	system := map[config.Key]bool{}
	for i, node := range nodes {
		for key, value := range node.Values {
			if _, known := system[key]; !known {
				system[key] = config.SystemKey(key)
			}
			if !system[key] || isPoolLabel(key) {
				holders[fact{key, value}] = append(holders[fact{key, value}], i)
			}
		}
	}

	var cohorts []*cohort
	byMembers := map[string]*cohort{}
	for _, f := range slices.SortedFunc(maps.Keys(holders), fact.compare) {
		id := fmt.Sprint(holders[f])
		if byMembers[id] == nil {
			byMembers[id] = &cohort{members: holders[f], own: values{}}
			cohorts = append(cohorts, byMembers[id])
		}
		if c := byMembers[id]; system[f.key] {
			c.pool = cmp.Or(c.pool, &f)
		} else {
			c.own[f.key], c.first = f.value, cmp.Or(c.first, &f)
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
