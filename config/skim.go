package config

import (
	"cmp"

	"github.com/nodectl/nodectl/internal/outline"
)

// CheckLimits holds other tools' files to the limits on size, nesting and aliases, without
// parsing them. Every alias in them counts as written out. The error is a [Problem].
func CheckLimits(sources []Source) error { return (&skimmer{onlyObjects: true}).skim(sources) }

// skimmer measures the outline of a text, and stops at the first limit that is passed.
type skimmer struct {
	// onlyObjects is set where no document is the cluster's.
	onlyObjects  bool
	foundCluster bool

	values, anchors, copies, aliased int
	// inConfig is how many values aliases add to a distribution's config in this document.
	inConfig int32

	name, text string
	reader     *outline.Reader[extent]
	// Of the nodes' places and texts, only the latest is kept.
	last     int
	lastText string

	fault error
	// tooAliased is a fault only once it is plain that it isn't about the cluster's
	// document, whose aliases are shared and never written out.
	tooAliased error
}

func (s *skimmer) skim(sources []Source) error {
	size := 0
	for _, source := range sources {
		s.name, s.text = source.Name, source.text()
		if size += max(len(source.Data), len(s.text)); size > MaxSize {
			return Problem{Position{s.name, 1, 1}, errTooLarge.Error()}
		}
		s.reader = outline.NewReader(s.text, s)
		if s.reader.Fold(); s.fault != nil {
			return s.fault
		}
	}
	return nil
}

func (s *skimmer) problem(fault error) error {
	return Problem{positionAt(s.name, s.text, s.last), fault.Error()}
}

func (s *skimmer) check(within bool, fault error) {
	if !within && s.fault == nil {
		s.refuse(s.problem(fault))
	}
}

// refuse keeps the first problem.
func (s *skimmer) refuse(problem error) {
	s.fault = cmp.Or(s.fault, problem)
	s.reader.Stop()
}

func (s *skimmer) reach(at outline.Place, text string, depth int) {
	s.last, s.lastText = at.Offset, text
	s.values++
	s.check(s.values <= maxValues, errTooMany)
	s.check(at.Depth+depth <= maxDepth, errTooDeep)
}

func (s *skimmer) spend(copies int) {
	s.copies += copies
	s.check(s.copies <= maxCopies, errTooCopied)
}

func (s *skimmer) addAliased(values int32) {
	if s.aliased += int(values); s.aliased <= maxAliased {
		return
	}
	if s.tooAliased == nil {
		s.tooAliased = s.problem(errTooAliased)
	}
	if s.onlyObjects || s.foundCluster {
		s.refuse(s.tooAliased)
	}
}

func (s *skimmer) Scalar(at outline.Place, text string) extent {
	s.reach(at, text, 0)
	return scalarExtent(text, at.Anchored)
}

func (s *skimmer) Alias(at outline.Place, anchored extent) extent {
	s.values += aliasCost
	s.reach(at, "", anchored.depth())
	if s.onlyObjects {
		s.addAliased(anchored.values)
	}
	return anchored.byAlias()
}

func (s *skimmer) Open(at outline.Place, list bool) extent {
	s.reach(at, "", 0)
	return emptyExtent(list)
}

func (s *skimmer) Property(isAnchor bool) {
	if s.values += propertyCost; isAnchor {
		s.anchors++
		s.check(s.anchors <= maxAnchors, errTooAnchored)
	}
}

func (s *skimmer) Item(list, item extent) extent {
	list, copies := list.withItem(item)
	s.spend(copies)
	return list
}

func (s *skimmer) Pair(mapping, key, value extent) extent {
	mapping, copies := mapping.withPair(key, value)
	s.spend(copies)
	switch {
	case key.is(configKey):
		s.inConfig = max(s.inConfig, value.aliased)
		s.check(value.aliased <= maxAliased, errTooAliased)
	case key.is(apiVersionKey) && (s.lastText == APIVersion || s.lastText == k0sctlAPIVersion):
		return mapping.marked(plainlyCluster)
	case key.is(apiVersionKey | mergeKey):
		return mapping.marked(mayBeObject)
	}
	return mapping
}

// Document counts the aliases that will be written out, which only now can be told from the cluster's own.
func (s *skimmer) Document(root extent) {
	switch s.values++; {
	case s.onlyObjects || root.depth() == 0:
	case root.is(mayBeObject) && !root.is(plainlyCluster):
		s.addAliased(root.aliased)
	default:
		s.foundCluster = true
		s.addAliased(s.inConfig)
	}
	s.inConfig = 0
}
