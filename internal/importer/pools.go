package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// The labels that name a Node's group.
const (
	eksLabel    = "eks.amazonaws.com/nodegroup"
	eksctlLabel = "alpha.eksctl.io/nodegroup-name"
	kopsLabel   = "kops.k8s.io/instancegroup"
)

// pool is a node group of any provider.
type pool struct {
	name, cluster string
	// label is the key of the label that says which pool a Node is in.
	label      string
	mayBeEmpty bool
	// unlabelled is true if its Nodes may have neither that label nor a name that tells the pool.
	unlabelled bool
	values     values
}

// labelValue is the value of that label on the pool's Nodes. It is the pool's name, unless the pool declares another.
func (p pool) labelValue() string {
	if declared, found := p.values[labelKey(p.label)]; found {
		return declared
	}
	return p.name
}

func labelKey(name string) config.Key { return config.Key{Kind: config.Label, Name: name} }

func (p pool) addLabels(labels map[string]string) {
	for name, value := range labels {
		p.values[labelKey(name)] = value
	}
}

func isZero(size *int) bool { return size != nil && *size == 0 }

// addPools writes a group for each pool.
func (f *file) addPools(pools []pool) error {
	slices.SortStableFunc(pools, func(a, b pool) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.label, b.label)) })
	clusters := map[string]bool{}
	byName, unlabelled := false, []string{}
	for i, p := range pools {
		if p.cluster != "" {
			clusters[p.cluster] = true
		}
		if i > 0 && p.name == pools[i-1].name && p.label == pools[i-1].label {
			if !maps.Equal(p.values, pools[i-1].values) {
				return fmt.Errorf("group %q is described twice, with other labels or taints; import one cluster at a time", p.name)
			}
			continue
		}
		if p.name == "" || cmp.Or(config.CheckEntry(labelKey(p.label), p.name), config.CheckEntry(labelKey(p.label), p.labelValue())) != nil {
			f.warnf("left out group %q, because its name is not a valid value of the label %s", p.name, p.label)
			continue
		}
		g := group{Name: f.groupName(p.name), Selector: f.selector(p, pools), AllowEmpty: p.mayBeEmpty, Keys: f.sections(p.name, p.values)}
		if p.label == kopsLabel {
			g.Nodes, byName = namePatterns(p, pools), true
		}
		if p.unlabelled {
			unlabelled = append(unlabelled, p.name)
		}
		f.Groups = append(f.Groups, g)
	}
	if len(unlabelled) > 0 {
		f.warnf("the groups %q don't list %s in nodeLabels. On AWS their Nodes have neither that label nor the group's name, so these groups match no Node there. "+
			"Give each a `selector` or `nodes` that fits its Nodes", unlabelled, kopsLabel)
	}
	if byName {
		f.warnf("each kops group also matches the Nodes whose names start with the group's name. If the cluster has groups that aren't in this input, check `nodes` before you apply")
	}
	if len(clusters) > 1 {
		f.warnf("the groups belong to several clusters, %q; keep those of one", slices.Sorted(maps.Keys(clusters)))
	}
	return nil
}

// selector selects a pool's Nodes. If other pools have the same label value, it adds the labels in which they differ.
// If no label tells two different pools apart, there is no safe selector.
func (f *file) selector(p pool, pools []pool) text {
	requirements := []string{p.label + "=" + p.labelValue()}
	for _, other := range pools {
		if other.label != p.label || other.labelValue() != p.labelValue() || maps.Equal(other.values, p.values) {
			continue
		}
		requirement := p.distinguishFrom(other)
		if requirement == "" {
			f.warnf("%q gets no selector, because its Nodes have the same labels as those of %q. List its Nodes under `nodes`", p.name, other.name)
			return ""
		}
		if !slices.Contains(requirements, requirement) {
			requirements = append(requirements, requirement)
		}
	}
	return text(strings.Join(requirements, ","))
}

// distinguishFrom returns a selector requirement that p's Nodes meet and other's don't, or nothing if their labels are the same.
func (p pool) distinguishFrom(other pool) string {
	if key, found := labelNotIn(p.values, other.values); found {
		return key.With(p.values[key])
	}
	if key, found := labelNotIn(other.values, p.values); found {
		return "!" + key.Name
	}
	return ""
}

// labelNotIn returns the first valid label of a that b lacks or has with another value.
func labelNotIn(a, b values) (config.Key, bool) {
	for _, key := range slices.SortedFunc(maps.Keys(a), config.Key.Compare) {
		if value, found := b[key]; key.Kind == config.Label && (!found || value != a[key]) && config.CheckEntry(key, a[key]) == nil {
			return key, true
		}
	}
	return config.Key{}, false
}

// namePatterns matches the Nodes that are named after a group, and not those of a group with a longer name.
func namePatterns(p pool, pools []pool) []text {
	prefix := strings.ToLower(p.name) + "-"
	patterns := []text{text(prefix + "*")}
	for _, other := range pools {
		if name := strings.ToLower(other.name); strings.HasPrefix(name, prefix) && config.CheckEntry(labelKey(kopsLabel), name) == nil {
			patterns = append(patterns, text("!"+name+"-*"))
		}
	}
	return slices.Compact(patterns)
}
