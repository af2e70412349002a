package yamlfile

import (
	"fmt"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
)

const (
	// MaxDepth limits the levels of nesting, with aliases followed.
	MaxDepth = 100
	// MaxAliased limits the keys and values that aliases add to documents that are used in expanded form.
	MaxAliased = 1_000_000
	// bytesPerValue is how many bytes of text count as one more value against MaxAliased.
	bytesPerValue = 64
)

var (
	errTooDeep    = fmt.Errorf("values are nested more than %d levels deep", MaxDepth)
	errTooAliased = fmt.Errorf("aliases add more than %d keys and values to the documents; use fewer aliases", MaxAliased)
)

// TreeChecker checks parsed documents against the limits on nesting and aliases.
// One checker serves all documents of an input, because an alias can refer to an earlier one.
// Its errors are of type [config.Problem].
type TreeChecker struct {
	// depths holds the number of levels below each anchor.
	depths map[*yaml.Node]int
	// expanded holds the anchors that CheckAliases has counted once.
	expanded map[*yaml.Node]bool
	aliased  int
}

// NewTreeChecker returns a checker that has seen no document.
func NewTreeChecker() *TreeChecker {
	return &TreeChecker{depths: map[*yaml.Node]int{}, expanded: map[*yaml.Node]bool{}}
}

// CheckNesting refuses a document that is too deep, or endless, once its aliases are followed.
// It must pass before anything else follows an alias.
func (c *TreeChecker) CheckNesting(file string, root *yaml.Node) error {
	_, err := c.depth(file, root, 0)
	return err
}

// depth returns the number of levels below a node. level is the number above it.
func (c *TreeChecker) depth(file string, n *yaml.Node, level int) (int, error) {
	below := 0
	if n.Kind == yaml.AliasNode {
		var finished bool
		if below, finished = c.depths[n.Alias]; !finished {
			return 0, problemAt(file, n, "this alias is inside the value that it refers to; move the anchor")
		}
	}
	if level+below > MaxDepth {
		return 0, problemAt(file, n, errTooDeep.Error())
	}
	for _, child := range n.Content {
		depth, err := c.depth(file, child, level+1)
		if err != nil {
			return 0, err
		}
		below = max(below, depth+1)
	}
	if n.Anchor != "" {
		c.depths[n] = below
	}
	return below, nil
}

// CheckAliases counts what aliases add when a value is expanded, and refuses a total above the limit.
func (c *TreeChecker) CheckAliases(file string, n *yaml.Node) error {
	if !c.countRepeats(n, false) {
		return problemAt(file, n, errTooAliased.Error())
	}
	return nil
}

// countRepeats counts the nodes that were expanded before, and reports whether the total is within the limit.
func (c *TreeChecker) countRepeats(n *yaml.Node, repeated bool) bool {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Anchor != "" {
		repeated = repeated || c.expanded[n]
		c.expanded[n] = true
	}
	if repeated {
		c.aliased += 1 + len(n.Value)/bytesPerValue
	}
	for _, child := range n.Content {
		if !c.countRepeats(child, repeated) {
			return false
		}
	}
	return c.aliased <= MaxAliased
}

func problemAt(file string, n *yaml.Node, message string) config.Problem {
	return config.Problem{Pos: config.Position{File: file, Line: n.Line, Column: n.Column}, Message: message}
}
