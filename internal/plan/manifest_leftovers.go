package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// recordPlanner decides what the file's record gains and loses, and what happens to the objects that have left the file.
type recordPlanner struct {
	*builder
	// own includes old, which is the record that is taken over.
	own, old map[ObjectRef]bool
	oldOwner string
	// shared holds another file that has the object in its record. An object that two files list is pruned by neither.
	shared map[ObjectRef]string
	// unnamed is the record of a file with no name. A file that gets a name keeps the objects that it still lists.
	unnamed       map[ObjectRef]bool
	edit, release RecordEdit
}

// planRecords puts the declared objects that change into the plan, and then the leftovers.
// compared is false if any declared object is unknown. It may be a leftover under another name, so nothing is pruned.
func (b *builder) planRecords(declared []Manifest, compared bool) {
	own, old, others := b.snapshot.Records.split(b.cluster, b.Options)
	r := recordPlanner{
		builder: b, own: own.index(), old: old.index(), oldOwner: old.Owner, shared: map[ObjectRef]string{},
		edit: RecordEdit{Owner: own.Owner, Add: old.Objects}, release: RecordEdit{Owner: unnamedRecord},
	}
	readable := b.checkRecords(own, others)
	for _, other := range others {
		if other.Owner == unnamedRecord {
			r.unnamed = other.index()
			continue
		}
		for key := range other.index() {
			r.shared[key] = other.Owner
		}
	}
	listed := map[string]bool{}
	for _, m := range declared {
		listed[m.Live.UID] = true
		r.add(r.keep(m))
	}
	// Objects go in the reverse of the order in which they came, so that an operator outlives its custom resources.
	for _, m := range slices.Backward(b.snapshot.Dropped) {
		r.add(r.drop(m, listed[m.Live.UID], b.Prune && compared && readable))
	}
	b.noticeOtherManifests(others)
	// A run that has nothing else to do writes no record.
	if own.Err != nil || len(b.Manifests) == 0 {
		return
	}
	if b.takenOverObjects = len(old.Objects); old.Owner != "" {
		r.edit.TakenOver = []string{old.Owner}
		b.RecordEdits = append(b.RecordEdits, RecordEdit{Owner: old.Owner, Clear: true})
	}
	if len(r.release.Remove) > 0 {
		b.RecordEdits = append(b.RecordEdits, r.release)
	}
	b.RecordEdits = slices.Insert(b.RecordEdits, 0, r.edit)
}

// checkRecords reports the records that are unknown, and returns whether there are none.
func (b *builder) checkRecords(own ManifestRecord, others []ManifestRecord) bool {
	records := b.snapshot.Records
	err := errors.Join(records.Err, own.Err)
	for _, other := range others {
		err = errors.Join(err, other.Err)
	}
	if err == nil {
		return true
	}
	err = fmt.Errorf("objects that have left the file may be missed, and none is pruned: %w", err)
	// A file without manifests must keep working with rights to Nodes alone.
	nodesOnly := records.Forbidden && len(b.cluster.Manifests) == 0
	switch {
	case b.Prune && !nodesOnly, records.Err != nil && !records.Forbidden:
		b.fail("", err)
	case b.Prune || !nodesOnly:
		b.notice("", "%v", err)
	}
	return false
}

// add puts an object into the plan, if it or its record changes.
func (r *recordPlanner) add(m Manifest) {
	if r.old[m.Ref.key()] {
		m = m.recording("taken over from " + RecordOwner(r.oldOwner))
	}
	if m.Op != "" {
		r.Manifests = append(r.Manifests, m)
	}
}

// recording makes a change to the records a pending change, even where the object itself stays as it is.
func (m Manifest) recording(note string) Manifest {
	if m.Note = note; m.Op == "" {
		m.Op, m.RecordOnly = Update, true
	}
	return m
}

// keep records an object that the file lists, unless only others have applied it.
func (r *recordPlanner) keep(m Manifest) Manifest {
	key := m.Ref.key()
	recorded, other := r.own[key], r.shared[key]
	if !recorded && other == "" && m.Op == "" && !m.Live.ByNodectl {
		return m
	}
	r.edit.Add = append(r.edit.Add, m.Ref)
	if r.unnamed[key] {
		r.release.Remove = append(r.release.Remove, m.Ref)
	}
	if !recorded && other != "" {
		return m.recording("recorded for this file too, so that " + RecordOwner(other) + " doesn't prune it")
	}
	return m
}

// drop plans an object that has left the file. listed says that the file still has it under another name, as after a change of its API group.
func (r *recordPlanner) drop(m Manifest, listed, prune bool) Manifest {
	key := m.Ref.key()
	switch {
	case m.Err != nil:
		r.failComparison(m)
	case !m.Live.ByNodectl || listed: // It is gone, or someone has replaced it.
		r.edit.Remove = append(r.edit.Remove, m.Ref)
	case r.shared[key] != "" || r.unnamed[key]:
		r.edit.Remove = append(r.edit.Remove, m.Ref)
		return m.recording("left to " + RecordOwner(cmp.Or(r.shared[key], unnamedRecord)))
	case m.Ref.is("Namespace", crdKind, "PersistentVolumeClaim", "PersistentVolume", "Node"):
		m.Note = "never pruned, because data would go with it: delete it by hand"
		r.LeftoverManifests = append(r.LeftoverManifests, m)
	case m.Live.Foreign:
		m.Note = "never pruned, because something else made it"
		r.LeftoverManifests = append(r.LeftoverManifests, m)
	case prune:
		m.Op = Delete
	default:
		r.LeftoverManifests = append(r.LeftoverManifests, m)
	}
	return m
}

// noticeOtherManifests gives one notice for all objects that are recorded under other names. After a rename they would otherwise be hidden.
func (b *builder) noticeOtherManifests(others []ManifestRecord) {
	var names []string
	for _, other := range others {
		if len(other.Objects) > 0 {
			names = append(names, fmt.Sprintf("%s (%s)", recordName(other.Owner), Count(len(other.Objects), "object")))
		}
	}
	if slices.Sort(names); len(names) > 0 {
		b.notice("", "objects are also recorded under other names, and this file doesn't prune them: %s. If one was this file's earlier metadata.name, run apply --take-over NAME",
			strings.Join(names, ", "))
	}
}

// ForgetPruned returns the edit that takes the deleted objects out of the file's record.
func (p *Plan) ForgetPruned() RecordEdit {
	edit := RecordEdit{Owner: RecordKey(p.cluster.Name)}
	for _, m := range p.Pruned() {
		edit.Remove = append(edit.Remove, m.Ref)
	}
	return edit
}
