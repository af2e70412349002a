package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// takenOverKey is the annotation that lists a Node's finished take-overs as OLD=NEW, separated by spaces.
// The old record is gone by then, so only this tells a repeated --take-over from a mistyped one.
const takenOverKey = config.OwnPrefix + "taken-over"

// takeOverKey returns the annotation of the record to take over. The record of a file with no name goes by its annotation.
func (p Planner) takeOverKey() string {
	if p.TakeOver == unnamedRecord {
		return unnamedRecord
	}
	return RecordKey(p.TakeOver)
}

func (p Planner) takenOverEntry() string {
	return recordName(p.takeOverKey()) + "=" + recordName(RecordKey(p.Cluster.Name))
}

// checkTakeOver refuses a --take-over that can't be meant.
func (b *builder) checkTakeOver() {
	planner := NewPlanner(b.cluster, b.Options)
	hasOrHadRecord := func(node *corev1.Node) bool {
		_, found := node.Annotations[planner.takeOverKey()]
		return found || slices.Contains(strings.Fields(node.Annotations[takenOverKey]), planner.takenOverEntry())
	}
	switch {
	case b.TakeOver == "":
	case b.cluster.Name == "":
		b.Refuse("", errors.New("--take-over needs metadata.name in the file, because the keys are recorded under that name"))
	case planner.takeOverKey() == RecordKey(b.cluster.Name):
		b.Refuse("", fmt.Errorf("--take-over %s is this file's own name: give the name that the file had before", b.TakeOver))
	case b.all.Any(func(h *Host) bool { return h.notesName(planner.takeOverKey()) }):
	case b.snapshot.Records.hasOrHad(planner.takeOverKey(), RecordKey(b.cluster.Name)):
	case !slices.ContainsFunc(b.snapshot.Nodes, hasOrHadRecord):
		b.Refuse("", fmt.Errorf("--take-over: no Node has a record of %s; nodectl plan lists the names that do have records", b.TakeOver))
	}
}

// takeOver moves the keys of the old record into the file's own, and returns the change that deletes the old record.
func (n *Node) takeOver(records map[string]Record, damaged map[string]error, own string) ([]Change, error) {
	old := n.planner.takeOverKey()
	text, found := n.Annotations[old]
	if n.planner.TakeOver == "" || old == own || !found {
		return nil, nil
	}
	for _, annotation := range []string{old, own} {
		if err := damaged[annotation]; err != nil {
			return nil, fmt.Errorf("can't take over, because the record in annotation %s is unreadable (%w): correct or delete that annotation", annotation, err)
		}
	}
	merged := records[own].current(n.Node)
	maps.Copy(merged, records[old].current(n.Node))
	records[own] = merged
	delete(records, old)
	return []Change{{Kind: config.Annotation, Name: old, Op: Delete, Old: text, Reason: TakenOver}}, nil
}

// noteTakeOver adds this take-over to the list on After.
func (n *Node) noteTakeOver() {
	entries := append(strings.Fields(n.Annotations[takenOverKey]), n.planner.takenOverEntry())
	slices.Sort(entries)
	n.After.Annotations[takenOverKey] = strings.Join(slices.Compact(entries), " ")
}

// noticeOtherRecords gives one notice for all keys that are recorded under other names. After a rename they would otherwise be hidden.
func (b *builder) noticeOtherRecords() {
	own, counts := RecordKey(b.cluster.Name), map[string]int{}
	for _, n := range b.Nodes {
		node := n.result()
		// Most Nodes have only the file's own record, which needn't be parsed again.
		for annotation, text := range node.Annotations {
			if !isRecord(annotation) || annotation == own {
				continue
			}
			if record, err := parseRecord(text); err != nil || len(record.current(node)) > 0 {
				counts[annotation]++
			}
		}
	}
	var names []string
	for _, annotation := range slices.Sorted(maps.Keys(counts)) {
		names = append(names, fmt.Sprintf("%s (%s)", recordName(annotation), Count(counts[annotation], "Node")))
	}
	if len(names) > 0 {
		b.notice("", "keys are also recorded under other names, and this file doesn't prune them: %s. If one was this file's earlier metadata.name, run apply --take-over NAME",
			strings.Join(names, ", "))
	}
}
