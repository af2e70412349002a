package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodectl/nodectl/config"
)

// dropped finds the keys that the file wrote and no longer names. It returns those to delete,
// and lists the rest as leftovers. Nothing is pruned from a Node with a damaged record,
// because that record may claim any key.
func (n *Node) dropped(records map[string]Record, own string, damaged bool) []Change {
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

// ownGroupLabels returns the Node's labels for this file's groups, whether they are recorded or not.
func (n *Node) ownGroupLabels() []config.Key {
	var keys []config.Key
	for _, group := range n.planner.Cluster.Groups {
		if _, found := n.Labels[config.GroupLabelPrefix+group.Name]; found {
			keys = append(keys, config.Key{Kind: config.Label, Name: config.GroupLabelPrefix + group.Name})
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

// record updates the records on After, and marks the changes that overwrite another file's key.
func (n *Node) record(records map[string]Record, own string) {
	mine := cloneMap(records[own])
	for i, change := range n.Changes {
		// A file that has just been given a name still owns the keys that it wrote without one.
		if owner := otherOwner(records, own, change.Key, change.Old); change.Op != Add && owner != "" && owner != unnamedRecord {
			n.Changes[i].Owner = RecordOwner(owner)
		}
		if change.Op != Delete && change.Reason == "" {
			mine[change.Key] = recordedValue(change.Key, change.New)
		}
	}
	// A key that two files want is in both records, so that neither prunes it.
	for _, entry := range n.Rules.Apply {
		if otherOwner(records, own, entry.Key, entry.Value) != "" {
			mine[entry.Key] = recordedValue(entry.Key, entry.Value)
			if own != unnamedRecord {
				delete(records[unnamedRecord], entry.Key)
			}
		}
	}
	records[own] = mine
	for annotation, record := range records {
		record.current(n.After).store(n.After.Annotations, annotation)
	}
}
