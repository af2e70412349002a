package plan

import (
	"cmp"
	"errors"

	"github.com/nodectl/nodectl/config"
)

// Owned records keys as this file's although they had their values already, so that --prune can remove them later.
const Owned Reason = "owned from now on"

// checkOwn refuses an --own after which nothing could be pruned.
func (b *builder) checkOwn() {
	if b.Own && b.cluster.Name == "" {
		b.Refuse("", errors.New("--own needs metadata.name in the file, because the keys are recorded under that name"))
	}
}

// own adds to the file's record the applied keys that are right already, and returns the change to that record.
// The change's new value lists only the added keys.
func (n *Node) own(records map[string]Record, annotation string) []Change {
	if !n.planner.Own || n.RecordErr != nil {
		return nil
	}
	mine, added := cloneMap(records[annotation]), Record{}
	for _, entry := range n.Rules.Apply {
		if value, present := Value(n.Node, entry.Key); present && value == entry.Value && !Record(mine).Holds(entry.Key, value) {
			added[entry.Key] = recordedValue(entry.Key, value)
			mine[entry.Key] = added[entry.Key]
		}
	}
	if len(added) == 0 {
		return nil
	}
	records[annotation] = mine
	return []Change{{Kind: config.Annotation, Name: annotation, Op: Update, New: string(added.text()), Reason: Owned}}
}

// ownFlags returns the changes that note as this file's the install keys that a host's flags have already.
func (n *Node) ownFlags(flags map[config.Key]string, noted Record) []Change {
	var changes []Change
	for _, entry := range n.Rules.Install {
		if value, present := flags[entry.Key]; n.planner.Own && present && value == entry.Value && !noted.Holds(entry.Key, value) {
			changes = append(changes, Change{Key: entry.Key, Op: Update, Old: value, New: value, Reason: Owned})
		}
	}
	return changes
}

// RecordedKeys names the keys that a TakenOver or Owned change makes this file's.
func (c Change) RecordedKeys() string {
	if c.Kind != config.Annotation {
		return Keys([]Change{c})
	}
	record, _ := parseRecord(cmp.Or(c.Old, c.New)) // Only a readable record gets such a change.
	var changes []Change
	for key := range record {
		changes = append(changes, Change{Key: key})
	}
	sortChanges(changes)
	return cmp.Or(Keys(changes), "no keys")
}
