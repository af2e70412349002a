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
	eksLabel  = "eks.amazonaws.com/nodegroup"
	kopsLabel = "kops.k8s.io/instancegroup"
)

// pool is a node group of any provider.
type pool struct {
	// label is the key under which its Nodes carry name.
	label, name string
	cluster     string
	mayBeEmpty  bool
	values      values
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
	byName := false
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
		if p.name == "" || config.CheckEntry(labelKey(p.label), p.name) != nil {
			f.warnf("left out group %q, as no Node can have that name in its %s label", p.name, p.label)
			continue
		}
		g := group{Name: f.groupName(p.name), Selector: text(p.label + "=" + p.name), AllowEmpty: p.mayBeEmpty, Keys: f.sections(p.name, p.values)}
		if p.label == kopsLabel {
			g.Nodes, byName = namePatterns(p, pools), true
		}
		f.Groups = append(f.Groups, g)
	}
	if byName {
		f.warnf("kops groups also match the Nodes whose names start with theirs; if the cluster has groups that aren't in this input, check nodes before you apply")
	}
	if len(clusters) > 1 {
		f.warnf("the groups belong to several clusters, %q; keep those of one", slices.Sorted(maps.Keys(clusters)))
	}
	return nil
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
