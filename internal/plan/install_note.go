package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// InstallNotePath is the file in which a host notes the labels and taints that each cluster file wrote into its flags.
const InstallNotePath = "/var/lib/nodectl/install-keys"

// The reasons for changes to what the note says.
const (
	// InFlags marks a leftover that is in the host's flags.
	InFlags Reason = "in the kubelet's flags"
	// Noted leaves a flag as it is, and notes it as this file's.
	Noted Reason = "left the group: noted for --prune"
)

// installNote holds each file's record under its [RecordKey], in the format of the records on Nodes.
// The record of a name that was taken over stays, empty, so that a repeated --take-over is not taken for a mistyped one.
type installNote map[string]Record

func parseInstallNote(text string) (installNote, error) {
	var stored map[string]json.RawMessage
	note, err := installNote{}, error(nil)
	if text != "" {
		err = json.Unmarshal([]byte(text), &stored)
	}
	for owner, record := range stored {
		if err == nil {
			note[owner], err = parseRecord(string(record))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is unreadable (%w), so no install key is noted or pruned; delete that file to start a new one", InstallNotePath, err)
	}
	return note, nil
}

// EditedInstallNote returns the text of a host's note after a file has made these changes to its flags. An unreadable note stays as it is.
func EditedInstallNote(text, file string, changes []Change) string {
	note, err := parseInstallNote(text)
	if err != nil {
		return text
	}
	own := RecordKey(file)
	mine, changed := cloneMap(note[own]), false
	for _, change := range changes {
		if change.Reason == TakenOver {
			maps.Copy(mine, note[change.Name])
			note[change.Name], changed = Record{}, true
		}
	}
	for _, change := range changes {
		if _, noted := mine[change.Key]; noted || change.Op != Delete && change.Reason != WouldRevert {
			edit(mine, change.Key, change)
		}
	}
	if !changed && maps.Equal(mine, note[own]) {
		return text
	}
	note[own] = mine
	stored := map[string]json.RawMessage{}
	for owner, record := range note {
		stored[owner] = record.text()
	}
	edited, _ := json.Marshal(stored) //nolint:errchkjson // The records are valid JSON.
	return string(edited) + "\n"
}

// droppedFlags finds the install keys that the file wrote into a host's flags and no longer names.
// It returns the changes to the flags and the note, and lists the keys that stay as leftovers.
func (n *Node) droppedFlags(facts *Facts) ([]Change, error) {
	note, err := parseInstallNote(facts.InstallNote)
	if err != nil {
		return nil, err
	}
	var changes []Change
	own, old := RecordKey(n.planner.Cluster.Name), n.planner.takeOverKey()
	mine := cloneMap(note[own])
	if n.planner.TakeOver != "" && old != own && len(note[old]) > 0 {
		changes = append(changes, Change{Kind: config.Annotation, Name: old, Op: Delete, Old: string(note[old].text()), Reason: TakenOver})
		maps.Copy(mine, note[old])
		delete(note, old)
	}
	changes = append(changes, n.ownFlags(facts.Flags, mine)...)
	unnoted := n.leftGroupsInstall()
	for _, key := range slices.SortedFunc(maps.Keys(facts.Flags), config.Key.Compare) {
		value := facts.Flags[key]
		noted := Record(mine).Holds(key, value)
		if !noted && !unnoted.Holds(key, value) || names(n.Rules.Install, key) || otherOwner(note, own, key, value) != "" {
			continue
		}
		if n.planner.Prune {
			changes = append(changes, Change{Key: key, Op: Delete, Old: value, Reason: Pruned})
			continue
		}
		if config.Reasserted(key) && deletes(n.Rules, key) {
			continue // It leaves the flags anyway, or the kubelet would put it back.
		}
		n.Leftovers = append(n.Leftovers, Change{Key: key, Op: Delete, Old: value, Reason: InFlags})
		if !noted {
			changes = append(changes, Change{Key: key, Op: Update, Old: value, New: value, Reason: Noted})
		}
	}
	return changes, nil
}

// leftGroupsInstall returns the install keys of the groups that the Node leaves in this plan.
// For a host that was installed before nodectl kept a note, only its group labels tell where its flags came from.
func (n *Node) leftGroupsInstall() Record {
	keys := Record{}
	for _, change := range filter(n.Changes, func(c Change) bool { return c.Reason == LeftGroup }) {
		for _, group := range filter(n.planner.Cluster.Groups, func(g *config.Group) bool { return config.GroupLabelPrefix+g.Name == change.Name }) {
			for _, entry := range group.Rules.Install {
				keys[entry.Key] = entry.Value
			}
		}
	}
	return keys
}

// notesName reports whether the host's note has, or had, keys of that owner.
func (h *Host) notesName(owner string) bool {
	if !h.Facts.Known() {
		return false
	}
	note, _ := parseInstallNote(h.Facts.InstallNote) // The host's plan reports the error.
	_, found := note[owner]
	return found
}
