package config

import (
	"strings"

	"github.com/nodectl/nodectl/internal/outline"
)

// CheckLimits holds other tools' files to the limits on size, nesting and aliases, without
// parsing them. Every alias in them counts as written out. The error is a [Problem].
func CheckLimits(sources []Source) error { return (&skimmer{everyAlias: true}).skim(sources) }

// skimmer measures the outline of a text, and stops at the first limit that is passed.
// Where the outline leaves doubt it counts low, and the decoder has the last word.
type skimmer struct {
	everyAlias              bool
	reader                  *outline.Reader[extent]
	values, copies, aliased int
	// inConfig is how many values aliases add to a distribution's config in this document.
	inConfig int32
	// Of the nodes' places and texts, only the latest is kept.
	last     int
	lastText string

	fault   error
	faultAt int
}

func (s *skimmer) skim(sources []Source) error {
	size := 0
	for _, source := range sources {
		text := source.text()
		if size += max(len(source.Data), len(text)); size > MaxSize {
			return Problem{Position{source.Name, 1, 1}, errTooLarge.Error()}
		}
		s.reader = outline.NewReader(text, s)
		if s.reader.Fold(); s.fault != nil {
			return Problem{positionAt(source.Name, text, s.faultAt), s.fault.Error()}
		}
	}
	return nil
}

func (s *skimmer) check(within bool, fault error) {
	if !within && s.fault == nil {
		s.fault, s.faultAt = fault, s.last
		s.reader.Stop()
	}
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
	s.aliased += int(values)
	s.check(s.aliased <= maxAliased, errTooAliased)
}

func (s *skimmer) Scalar(at outline.Place, text string) extent {
	s.reach(at, text, 0)
	return scalarExtent(text, at.Anchored)
}

func (s *skimmer) Alias(at outline.Place, anchored extent) extent {
	s.reach(at, "", anchored.depth())
	if s.everyAlias {
		s.addAliased(anchored.values)
	}
	return anchored.byAlias()
}

func (s *skimmer) Open(at outline.Place, list bool) extent {
	s.reach(at, "", 0)
	return emptyExtent(list)
}

// Property counts as two values, since it takes about as long to skim.
func (s *skimmer) Property() { s.values += 2 }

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
	case key.is(apiVersionKey) && otherAPIVersion(s.lastText):
		return mapping.marked(otherObject)
	}
	return mapping
}

// Document counts the aliases that will be written out, which only now can be told from the cluster's own.
func (s *skimmer) Document(root extent) {
	switch s.values++; {
	case s.everyAlias:
	case root.is(otherObject):
		s.addAliased(root.aliased)
	default:
		s.addAliased(s.inConfig)
	}
	s.inConfig = 0
}

// otherAPIVersion reports whether a value can't turn out to be the cluster's, whether by
// a variable, an escape or being null. Every version has a v.
func otherAPIVersion(text string) bool {
	return strings.Contains(text, "v") && !strings.ContainsAny(text, "$\\ \t\r\n") && !ownAPIVersion.MatchString(text)
}
