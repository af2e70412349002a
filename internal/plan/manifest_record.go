package plan

import (
	"maps"
	"slices"

	"github.com/nodectl/nodectl/config"
)

// ManifestRecord lists the objects that one file has applied, in the order in which it applied them. The cluster stores it.
type ManifestRecord struct {
	// Owner is the file's [RecordKey].
	Owner   string      `json:"owner"`
	Objects []ObjectRef `json:"objects"`
	// TakenOver lists the owners whose records were moved into this one.
	TakenOver []string `json:"takenOver,omitempty"`
	// Err is why the record is unreadable.
	Err error `json:"-"`
}

// ManifestRecordName returns the name of the ConfigMap that holds an owner's record.
func ManifestRecordName(owner string) string { return "nodectl-manifests-" + digest(owner) }

// RecordEdit is a change to one record.
type RecordEdit struct {
	Owner     string
	Add       []ObjectRef
	Remove    []ObjectRef
	TakenOver []string
	// Clear removes the whole record.
	Clear bool
}

// With returns the record after an edit. Added objects move to the end.
func (r ManifestRecord) With(edit RecordEdit) ManifestRecord {
	edited := ManifestRecord{Owner: edit.Owner, Err: r.Err}
	if edit.Clear {
		return edited
	}
	edited.TakenOver = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.TakenOver, edit.TakenOver))))
	placed := map[ObjectRef]bool{}
	for _, ref := range edit.Remove {
		placed[ref.key()] = true
	}
	for _, object := range slices.Backward(slices.Concat(r.Objects, edit.Add)) {
		if key := object.key(); !placed[key] {
			placed[key] = true
			edited.Objects = append(edited.Objects, object)
		}
	}
	slices.Reverse(edited.Objects)
	return edited
}

// ManifestRecords are the records of all files, as a run found them.
type ManifestRecords struct {
	// ByName holds each record under its [ManifestRecordName].
	ByName map[string]ManifestRecord
	// Err is why they couldn't be listed, and Forbidden says that the reason is missing rights.
	Err       error
	Forbidden bool
}

// split returns the file's record with the one that it takes over moved into it, that other one, and the rest.
func (r ManifestRecords) split(cluster *config.Cluster, options Options) (own, old ManifestRecord, others []ManifestRecord) {
	owner, rest := RecordKey(cluster.Name), maps.Clone(r.ByName)
	own = rest[ManifestRecordName(owner)]
	delete(rest, ManifestRecordName(owner))
	if name := ManifestRecordName(NewPlanner(cluster, options).takeOverKey()); options.TakeOver != "" && rest[name].Err == nil {
		old = rest[name]
		delete(rest, name)
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		others = append(others, rest[name])
	}
	return own.With(RecordEdit{Owner: owner, Add: old.Objects}), old, others
}

// Dropped returns the objects that are in the file's record and no longer in the file. A run must look each of them up.
func (r ManifestRecords) Dropped(cluster *config.Cluster, options Options) []Manifest {
	own, _, _ := r.split(cluster, options)
	var listed RecordEdit
	for _, manifest := range cluster.Manifests {
		listed.Remove = append(listed.Remove, NewManifest(manifest).Ref)
	}
	var dropped []Manifest
	for _, object := range own.With(listed).Objects {
		dropped = append(dropped, Manifest{Ref: object})
	}
	return dropped
}

// hasOrHad reports whether there is a record of the old owner, or the new owner has taken it over.
func (r ManifestRecords) hasOrHad(old, owner string) bool {
	_, found := r.ByName[ManifestRecordName(old)]
	return found || slices.Contains(r.ByName[ManifestRecordName(owner)].TakenOver, old)
}

// index returns the keys of the record's objects.
func (r ManifestRecord) index() map[ObjectRef]bool {
	index := make(map[ObjectRef]bool, len(r.Objects))
	for _, object := range r.Objects {
		index[object.key()] = true
	}
	return index
}
