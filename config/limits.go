package config

import (
	"fmt"

	"gopkg.in/yaml.v3"
)

// MaxSize bounds the bytes of all sources together, and of all manifests together.
const MaxSize = 64 << 20

const (
	// maxValues bounds the time of a skim, and the memory of a parse, where a value takes
	// about 170 bytes however short its text is.
	maxValues = 10_000_000
	// An anchor or a tag, and an alias, add this many values, which take about as long to skim.
	// Among many anchors, looking one up misses the processor's caches.
	propertyCost, aliasCost = 2, 9
	// maxAnchors bounds the memory of a skim.
	maxAnchors = 200_000
	maxDepth   = 100
	// maxCopies bounds the entries that aliases and inheritance copy. What
	// is only shared costs nothing.
	maxCopies = 10_000_000
	// maxAliased bounds the values that aliases add to documents, which are
	// handed on expanded.
	maxAliased = 500_000
	// textPerValue is how many bytes of a text count as one more value there.
	textPerValue = 128
	// maxProblems is where a file stops being worth a full report.
	maxProblems = 1000
)

var (
	errTooLarge    = fmt.Errorf("the input is larger than %d MiB", MaxSize>>20)
	errTooMany     = fmt.Errorf("the input has more than %d keys and values, where an alias counts as %d", maxValues, 1+aliasCost)
	errTooAnchored = fmt.Errorf("the input has more than %d anchors; keep those that an alias refers to", maxAnchors)
	errTooDeep     = fmt.Errorf("values are nested more than %d levels deep", maxDepth)
	errTooCopied   = fmt.Errorf("aliases and inheritance copy more than %d entries; put shared labels in defaults or a group, where they aren't copied", maxCopies)
	errTooAliased  = fmt.Errorf("aliases add more than %d values to the documents; write them with fewer", maxAliased)
)

func (d *decoder) spend(pos Position, copies int) {
	if d.copies += copies; d.copies > maxCopies {
		d.haltf(pos, "%v", errTooCopied)
	}
}

// countRepeat counts a node that an alias writes out again, in case the skim missed it.
func (d *decoder) countRepeat(n *yaml.Node, values int) {
	switch {
	case d.written[n]:
		if d.aliased += values + len(n.Value)/textPerValue; d.aliased > maxAliased {
			d.haltf(d.pos(n), "%v", errTooAliased)
		}
	case d.shared[n]:
		d.written[n] = true
	}
}
