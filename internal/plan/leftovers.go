package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// abandoned finds the keys that the file wrote and no longer names. It returns
// those that go, and notes the rest as leftovers. A damaged record may be
// another claim on any key, so nothing is pruned beside one.
func (n *Node) abandoned(records map[string]Record, own string, damaged bool) []Change {
	candidates := slices.Collect(maps.Keys(records[own]))
	if n.Host != nil {
		candidates = append(candidates, n.ownGroupLabels()...)
	}
	slices.SortFunc(candidates, config.Key.Compare)

	var changes []Change
	for _, key := range slices.Compact(candidates) {
		value, present := Value(n.Node, key)
		if !present || n.named(key) || otherOwner(records, own, key, value) != "" {
			continue
		}
		change := Change{Key: key, Op: Delete, Old: value}
		switch {
		case n.Host != nil && strings.HasPrefix(key.Name, config.GroupLabelPrefix):
			change.Reason = LeftGroup
			changes = append(changes, change)
		case !records[own].Holds(key, value):
		case n.planner.Prune && !damaged:
			change.Reason = Pruned
			changes = append(changes, change)
		default:
			n.Leftovers = append(n.Leftovers, change)
		}
	}
	return changes
}

// ownGroupLabels are the Node's labels for groups of this file, recorded or not.
func (n *Node) ownGroupLabels() []config.Key {
	var keys []config.Key
	for name := range n.Labels {
		group, isGroup := strings.CutPrefix(name, config.GroupLabelPrefix)
		if isGroup && slices.ContainsFunc(n.planner.Cluster.Groups, func(g *config.Group) bool { return g.Name == group }) {
			keys = append(keys, config.Key{Kind: config.Label, Name: name})
		}
	}
	return keys
}

func (n *Node) named(key config.Key) bool {
	return names(n.Rules.Apply, key) || names(n.Rules.Install, key) || deletes(n.Rules, key)
}

// otherOwner returns the annotation of another file's record that holds the value.
func otherOwner(records map[string]Record, own string, key config.Key, value string) string {
	owner := ""
	for annotation, record := range records {
		if annotation != own && record.Holds(key, value) {
			owner = max(owner, annotation)
		}
	}
	return owner
}

// record brings the records on After up to date, and marks the changes that overwrite another file's key.
func (n *Node) record(records map[string]Record, own string) {
	mine := cloneMap(records[own])
	for i, change := range n.Changes {
		// Giving a file a name must not make it a stranger to its own keys.
		if owner := otherOwner(records, own, change.Key, change.Old); change.Op != Add && owner != "" && owner != unnamedRecord {
			n.Changes[i].Owner = RecordOwner(owner)
		}
		if change.Op != Delete && change.Reason == "" {
			mine[change.Key] = mark(change.Key, change.New)
		}
	}
	// A key that two files want is in both records, so that neither prunes it.
	for _, entry := range n.Rules.Apply {
		if otherOwner(records, own, entry.Key, entry.Value) != "" {
			mine[entry.Key] = mark(entry.Key, entry.Value)
			if own != unnamedRecord {
				delete(records[unnamedRecord], entry.Key)
			}
		}
	}
	records[own] = mine
	for annotation, record := range records {
		maps.DeleteFunc(record, func(key config.Key, _ string) bool {
			value, present := Value(n.After, key)
			return !present || !record.Holds(key, value)
		})
		record.store(n.After.Annotations, annotation)
	}
}
