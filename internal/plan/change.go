package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodectl/nodectl/config"
)

// Op is what happens to a key.
type Op string

// The operations.
const (
	Add    Op = "add"
	Update Op = "update"
	Delete Op = "delete"
)

// Reason says why a key changes although no line of the file asks for it.
type Reason string

// The reasons.
const (
	Pruned    Reason = "pruned"
	LeftGroup Reason = "left the group"
	// Registering finishes a Node's registration.
	Registering Reason = "registering"
	// TakenOver deletes another name's record, whose keys go into this file's record.
	TakenOver Reason = "taken over"
	// WouldRevert corrects a flag that the kubelet would write back at its next start.
	WouldRevert Reason = "would revert the Node"
)

// Change is one key's difference.
type Change struct {
	config.Key
	Op       Op
	Old, New string
	Reason   Reason
	// Owner names another file that wrote the old value.
	Owner string
	// LastWorker marks a NoSchedule taint after which no running worker accepts pods.
	LastWorker bool
}

// Gate is the taint that keeps pods off a new Node until it has its keys.
func Gate() config.Key {
	return config.Key{Kind: config.Taint, Name: config.OwnPrefix + "joining", Effect: string(corev1.TaintEffectNoSchedule)}
}

// Gated reports whether the Node has the gate taint.
func Gated(node *corev1.Node) bool { return taintIndex(node.Spec.Taints, Gate()) >= 0 }

// set returns the change, if any, that gives a key its wanted value.
func set(key config.Key, want, have string, present bool) (Change, bool) {
	if !present {
		return Change{Key: key, Op: Add, New: want}, true
	}
	return Change{Key: key, Op: Update, Old: have, New: want}, have != want
}

// Keys names the changes' keys for a message.
func Keys(changes []Change) string {
	keys := make([]string, len(changes))
	for i, change := range changes {
		keys[i] = change.Kind.String() + " " + change.String()
	}
	return strings.Join(keys, ", ")
}

func sortChanges(changes []Change) {
	slices.SortFunc(changes, func(a, b Change) int { return a.Compare(b.Key) })
}

// Value returns a key's value on a Node.
func Value(node *corev1.Node, key config.Key) (value string, present bool) {
	switch key.Kind {
	case config.Label:
		value, present = node.Labels[key.Name]
	case config.Annotation:
		value, present = node.Annotations[key.Name]
	case config.Taint:
		if i := taintIndex(node.Spec.Taints, key); i >= 0 {
			return node.Spec.Taints[i].Value, true
		}
	}
	return value, present
}

// Values returns every label, taint and annotation of a Node.
func Values(node *corev1.Node) map[config.Key]string {
	values := make(map[config.Key]string, len(node.Labels)+len(node.Annotations)+len(node.Spec.Taints))
	for name, value := range node.Labels {
		values[config.Key{Kind: config.Label, Name: name}] = value
	}
	for name, value := range node.Annotations {
		values[config.Key{Kind: config.Annotation, Name: name}] = value
	}
	for _, taint := range node.Spec.Taints {
		values[taintKey(taint)] = taint.Value
	}
	return values
}

// With returns a copy of the Node with the changes made.
func With(node *corev1.Node, changes ...Change) *corev1.Node {
	after := *node
	after.Labels, after.Annotations = cloneMap(node.Labels), cloneMap(node.Annotations)
	after.Spec.Taints = slices.Clone(node.Spec.Taints)
	for _, change := range changes {
		switch change.Kind {
		case config.Label:
			edit(after.Labels, change.Name, change)
		case config.Annotation:
			edit(after.Annotations, change.Name, change)
		case config.Taint:
			after.Spec.Taints = editTaints(after.Spec.Taints, change)
		}
	}
	return &after
}

// Edited returns a copy of the values with the changes made.
func Edited(values map[config.Key]string, changes []Change) map[config.Key]string {
	edited := cloneMap(values)
	for _, change := range changes {
		edit(edited, change.Key, change)
	}
	return edited
}

func edit[K comparable](values map[K]string, key K, change Change) {
	if change.Op == Delete {
		delete(values, key)
	} else {
		values[key] = change.New
	}
}

func editTaints(taints []corev1.Taint, change Change) []corev1.Taint {
	i := taintIndex(taints, change.Key)
	switch {
	case i < 0 && change.Op != Delete:
		return append(taints, corev1.Taint{Key: change.Name, Value: change.New, Effect: corev1.TaintEffect(change.Effect)})
	case i >= 0 && change.Op == Delete:
		return slices.Delete(taints, i, i+1)
	case i >= 0:
		taints[i].Value = change.New
	}
	return taints
}

func taintKey(taint corev1.Taint) config.Key {
	return config.Key{Kind: config.Taint, Name: taint.Key, Effect: string(taint.Effect)}
}

func taintIndex(taints []corev1.Taint, key config.Key) int {
	return slices.IndexFunc(taints, func(t corev1.Taint) bool { return taintKey(t) == key })
}

// cloneMap copies a map. Unlike maps.Clone, it never returns nil.
func cloneMap[K comparable](m map[K]string) map[K]string {
	clone := make(map[K]string, len(m)+2)
	maps.Copy(clone, m)
	return clone
}

// names reports whether one of the entries is for the key.
func names(entries []config.Entry, key config.Key) bool { return config.Find(entries, key) != nil }

// deletes reports whether the rules ask to delete a key. Apply wins over a broader delete.
func deletes(rules config.Rules, key config.Key) bool {
	return config.Covering(rules.Delete, key) != nil && !names(rules.Apply, key)
}
