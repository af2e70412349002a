package loader

import (
	"errors"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

const (
	// maxCopies limits the entries that aliases and inheritance copy. An entry takes about
	// bytesPerCopy bytes. What hosts share without a change is not copied.
	maxCopies    = 6_000_000
	bytesPerCopy = 100
	// levelCost is the memory of one host, group or bastion, counted in entries.
	levelCost = 10
	// splitCost is the memory of one item that is split from a text, counted in entries.
	splitCost = 3
	// maxProblems limits the problems, and the warnings, that one load reports.
	maxProblems = 1000
	// maxMessage limits the bytes of one problem, which may repeat text from the file.
	maxMessage = 2000
)

// countCopies adds to the number of copied entries, and reports whether loading can go on.
func (d *decoder) countCopies(pos config.Position, copies int) bool {
	if d.copies += copies; d.copies > maxCopies {
		d.haltf(pos, "aliases and inheritance copy more than %d entries; put shared labels in defaults or a group, where they aren't copied", maxCopies)
	}
	return !d.halted
}

// withinLimit reports whether a check of a limit passed, and stops loading if it did not.
func (d *decoder) withinLimit(err error) bool {
	if problem, failed := errors.AsType[config.Problem](err); failed {
		d.haltf(problem.Pos, "%s", problem.Message)
	}
	return !d.halted
}

// parse returns the documents of the current source that aren't empty, and whether it is valid YAML.
func (d *decoder) parse() ([]*yaml.Node, bool) {
	roots, err := yamlfile.Parse(d.source)
	if problem, failed := errors.AsType[config.Problem](err); failed {
		d.errorf(problem.Pos, "%s", problem.Message)
		return nil, false
	}
	var documents []*yaml.Node
	for _, root := range roots {
		if !d.withinLimit(d.trees.CheckNesting(d.source.Name, root)) {
			return nil, false
		}
		d.markShared(root, false)
		if root = follow(root); !isNull(root) {
			documents = append(documents, root)
		}
	}
	return documents, true
}

// markShared notes the nodes that an alias can reach, and refuses custom tags.
func (d *decoder) markShared(n *yaml.Node, anchored bool) {
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		d.errorf(d.pos(n), "YAML reads a word that starts with ! as a tag; put the value in quotes")
	}
	if anchored = anchored || n.Anchor != ""; anchored {
		d.shared[n] = true
	}
	for _, child := range n.Content {
		d.markShared(child, anchored)
	}
}
