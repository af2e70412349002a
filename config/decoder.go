package config

import (
	"fmt"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"
)

// decoder is the state of one Load. It walks yaml.Node trees by itself, since
// yaml.v3's own decoding loses positions, a scalar's spelling and sharing.
type decoder struct {
	environ Environ
	source  Source
	// verbatim is set in manifest files, where $ is no variable.
	verbatim bool
	distro   distro

	problems map[Problem]bool
	warnings map[Problem]bool
	// halted is set once a limit is passed. No more work is done after that.
	halted bool

	trees *TreeChecker
	// shared holds the nodes that an alias can reach.
	shared map[*yaml.Node]bool
	memo   map[any]any
	// These two are asked for each entry, which is too often for memo.
	keyFaults   map[keyUse]string
	sharedPairs map[sectionPair][]Entry

	// copies and substituted count against the limits.
	copies, substituted int
}

func newDecoder(environ Environ) *decoder {
	return &decoder{
		environ:     environ,
		problems:    map[Problem]bool{},
		warnings:    map[Problem]bool{},
		trees:       NewTreeChecker(),
		shared:      map[*yaml.Node]bool{},
		memo:        map[any]any{},
		keyFaults:   map[keyUse]string{},
		sharedPairs: map[sectionPair][]Entry{},
	}
}

func (d *decoder) pos(n *yaml.Node) Position {
	return Position{File: d.source.Name, Line: n.Line, Column: n.Column}
}

func (d *decoder) errorf(pos Position, format string, args ...any) {
	if d.halted {
		return
	}
	message := fmt.Sprintf(format, args...)
	if len(d.problems) >= maxProblems {
		message, d.halted = fmt.Sprintf("stopped after %d problems; there may be more", maxProblems), true
	}
	d.problems[Problem{pos, printable(message)}] = true
}

func (d *decoder) haltf(pos Position, format string, args ...any) {
	d.errorf(pos, format, args...)
	d.halted = true
}

func (d *decoder) warnf(pos Position, format string, args ...any) {
	if len(d.warnings) < maxProblems {
		d.warnings[Problem{pos, printable(fmt.Sprintf(format, args...))}] = true
	}
}

func listed(set map[Problem]bool) Problems { return Problems(slices.Collect(maps.Keys(set))).sorted() }

// once computes a value for the first use of a key and shares it with the rest.
func once[V any](d *decoder, key any, compute func() V) V {
	if value, ok := d.memo[key]; ok {
		return value.(V)
	}
	value := compute()
	d.memo[key] = value
	return value
}
