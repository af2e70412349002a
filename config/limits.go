package config

import "fmt"

// MaxSize bounds the bytes of all sources together, and of all manifests together.
const MaxSize = 64 << 20

const (
	// maxValues bounds the time of a skim, and the memory of a parse, where a value takes
	// about 170 bytes however short its text is.
	maxValues = 10_000_000
	maxDepth  = 100
	// maxCopies bounds the entries that aliases and inheritance copy. What
	// is only shared costs nothing.
	maxCopies = 10_000_000
	// maxAliased bounds the values that aliases add to documents, which are
	// handed on expanded.
	maxAliased = 500_000
	// maxProblems is where a file stops being worth a full report.
	maxProblems = 1000
)

var (
	errTooLarge   = fmt.Errorf("the input is larger than %d MiB", MaxSize>>20)
	errTooMany    = fmt.Errorf("the input has more than %d keys and values", maxValues)
	errTooDeep    = fmt.Errorf("values are nested more than %d levels deep", maxDepth)
	errTooCopied  = fmt.Errorf("aliases and inheritance copy more than %d entries; put shared labels in defaults or a group, where they aren't copied", maxCopies)
	errTooAliased = fmt.Errorf("aliases add more than %d values to the documents; write them with fewer", maxAliased)
)

func (d *decoder) spend(pos Position, copies int) {
	if d.copies += copies; d.copies > maxCopies {
		d.haltf(pos, "%v", errTooCopied)
	}
}
