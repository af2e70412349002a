package config

import (
	"cmp"
	"strings"
)

// Kind says which part of a Node a key belongs to.
type Kind uint8

// The kinds, in the order in which they are shown.
const (
	Label Kind = iota
	Taint
	Annotation
)

func (k Kind) String() string { return [...]string{"label", "taint", "annotation"}[k] }

// Verb is a section of labels, taints or annotations.
type Verb uint8

// The verbs, in the order of the fields of [Rules].
const (
	InstallVerb Verb = iota
	ApplyVerb
	DeleteVerb
)

func (v Verb) String() string { return [...]string{"install", "apply", "delete"}[v] }

// The prefixes of nodectl's own keys. A file can't name such a key.
const (
	// GroupLabelPrefix, plus a group's name, labels the hosts in that group.
	GroupLabelPrefix = "group.nodectl/"
	// RecordPrefix, plus a file's name, is the annotation that lists what that file wrote.
	RecordPrefix = "record.nodectl/"
	// OwnPrefix starts nodectl's other keys.
	OwnPrefix = "nodectl/"
)

// Key identifies a label, a taint or an annotation.
type Key struct {
	Kind Kind
	Name string
	// Effect is part of a taint's identity. Under delete, empty means every effect.
	Effect string
}

// Compare orders keys by kind, name and effect.
func (k Key) Compare(other Key) int {
	switch { // cmp.Or would compare all three, and large plans spend much of their time here.
	case k.Kind != other.Kind:
		return cmp.Compare(k.Kind, other.Kind)
	case k.Name != other.Name:
		return strings.Compare(k.Name, other.Name)
	}
	return strings.Compare(k.Effect, other.Effect)
}

// Covers reports whether deleting k deletes other.
func (k Key) Covers(other Key) bool {
	return k.Kind == other.Kind && k.Name == other.Name && (k.Effect == "" || k.Effect == other.Effect)
}

// String returns name or name:Effect.
func (k Key) String() string {
	if k.Effect == "" {
		return k.Name
	}
	return k.Name + ":" + k.Effect
}

// With formats the key with a value as Kubernetes does: name=value, or name[=value]:Effect.
func (k Key) With(value string) string {
	switch {
	case k.Kind != Taint:
		return k.Name + "=" + value
	case value == "":
		return k.String()
	}
	return k.Name + "=" + value + ":" + k.Effect
}

// Entry is one key as the file declares it.
type Entry struct {
	Key
	Value string
	Pos   Position
	// From is "defaults" or "group NAME", and empty for a host's own entry.
	From string
}

// Rules holds the labels, taints and annotations that the file declares for a Node. Each list is sorted by key and
// has each key once. Hosts may share a list, so it must not be changed.
type Rules struct {
	Install []Entry
	Apply   []Entry
	Delete  []Entry
}

// Empty reports whether the rules name no key.
func (r Rules) Empty() bool { return len(r.Install)+len(r.Apply)+len(r.Delete) == 0 }

// OwnRules holds the rules in a host's own entry, in parts that don't contradict each other. The parts are kept
// separate so that a list which many hosts share isn't copied for each of them.
type OwnRules []Rules

// Empty reports whether the host names no key.
func (o OwnRules) Empty() bool { return len(o) == 0 }

// Joined returns all parts as one set of rules.
func (o OwnRules) Joined() (joined Rules) {
	for _, r := range o {
		joined = joined.overriddenBy(r)
	}
	return joined
}
