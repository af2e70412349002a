package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/xrash/smetrics"
	"gopkg.in/yaml.v3"
)

// decoder is the state of one Load. It walks yaml.Node trees by itself, since
// yaml.v3's own decoding loses positions, a scalar's spelling and sharing.
type decoder struct {
	environ map[string]string
	source  Source
	// verbatim is set in manifest files, where $ is no variable.
	verbatim bool
	distro   distro

	problems map[Problem]bool
	warnings map[Problem]bool
	// halted is set once a limit is passed. No more work is done after that.
	halted bool

	anchors map[*yaml.Node]extent
	// shared holds the nodes that an alias can reach.
	shared map[*yaml.Node]bool
	memo   map[any]any
	// These two are asked for each entry, which is too often for memo.
	keyFaults   map[keyUse]string
	sharedPairs map[sectionPair][]Entry

	// What has been used of the limits.
	copies, aliased, substituted int
}

func newDecoder(environ []string) *decoder {
	d := &decoder{
		environ:     map[string]string{},
		problems:    map[Problem]bool{},
		warnings:    map[Problem]bool{},
		anchors:     map[*yaml.Node]extent{},
		shared:      map[*yaml.Node]bool{},
		memo:        map[any]any{},
		keyFaults:   map[keyUse]string{},
		sharedPairs: map[sectionPair][]Entry{},
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		d.environ[name] = value
	}
	return d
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
	d.warnings[Problem{pos, printable(fmt.Sprintf(format, args...))}] = true
}

func listed(set map[Problem]bool) Problems { return Problems(slices.Collect(maps.Keys(set))).sorted() }

// printable keeps a message on one line and the terminal out of the file's reach.
func printable(message string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, message)
}

// once computes a value for the first use of a key and shares it with the rest.
func once[V any](d *decoder, key any, compute func() V) V {
	if value, ok := d.memo[key]; ok {
		return value.(V)
	}
	value := compute()
	d.memo[key] = value
	return value
}

// pair is one entry of a mapping, with aliases followed.
type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's entries with its merge keys carried out: its own keys
// win, and then those of the earlier alias.
func (d *decoder) pairs(n *yaml.Node) []pair {
	if d.shared[n] {
		return once(d, n, func() []pair { return d.mergePairs(n) })
	}
	return d.mergePairs(n)
}

func (d *decoder) mergePairs(n *yaml.Node) []pair {
	pairs := make([]pair, 0, len(n.Content)/2)
	seen := make(map[string]*yaml.Node, len(n.Content)/2)
	var merged []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := follow(n.Content[i]), follow(n.Content[i+1])
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.errorf(d.pos(key), "a key must be text; if this is a template's {{ }}, render it first")
		case first != nil && isMerge(key):
			d.errorf(d.pos(key), "<< is given twice; write <<: [*first, *second]")
		case first != nil:
			d.errorf(d.pos(key), "%s is given twice; the first is on line %d", quoteKey(key.Value), first.Line)
		case !isMerge(key):
			pairs = append(pairs, pair{key, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*yaml.Node{value}
		}
		seen[key.Value] = key
	}
	for i, source := range merged {
		if source = follow(source); !d.is(source, yaml.MappingNode, "a map after <<") {
			continue
		}
		inherited := d.pairs(source)
		pairs = slices.Grow(pairs, len(inherited))
		for _, p := range inherited {
			if seen[p.key.Value] != nil {
				continue
			}
			pairs = append(pairs, p)
			if i < len(merged)-1 {
				seen[p.key.Value] = p.key
			}
		}
	}
	return pairs
}

// lookup returns the value under a key, or nil.
func (d *decoder) lookup(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for _, p := range d.pairs(n) {
		if p.key.Value == key {
			return p.value
		}
	}
	return nil
}

// is reports whether a node has the wanted kind. An empty one doesn't, and is no error.
func (d *decoder) is(n *yaml.Node, kind yaml.Kind, want string) bool {
	if isNull(n) {
		return false
	}
	if n.Kind != kind && wideSpace.MatchString(n.Value) {
		d.errorf(d.pos(n), "there is a no-break or wide space after the colon; use a plain one")
	} else if n.Kind != kind {
		found := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a map"}
		d.errorf(d.pos(n), "expected %s, found %s", want, found[n.Kind])
	}
	return n.Kind == kind
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool  { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
func isMerge(n *yaml.Node) bool { return follow(n).Tag == "!!merge" }
func isEmpty(n *yaml.Node) bool {
	return isNull(n) || n.Kind != yaml.ScalarNode && len(n.Content) == 0
}

// quoteKey quotes a key for a message. A slip of punctuation turns a whole
// NAME=secret into a key, so what follows the name is left out.
func quoteKey(key string) string {
	if i := strings.IndexAny(key, "=: "); i >= 0 {
		key = key[:i+1] + "..."
	}
	return quote(key)
}

func quote(text string) string {
	const longest = 320
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	return strconv.Quote(text)
}

// suggest names the choice that a word most likely stands for, or else the first few.
func suggest(word string, choices []string) string {
	if choice := closest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	const most = 12
	if len(choices) > most {
		choices = append(choices[:most:most], "...")
	}
	return "use one of " + strings.Join(choices, ", ")
}

func closest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	best, least := "", min(len(word)/2, 2)+1
	for _, choice := range choices {
		if distance := smetrics.WagnerFischer(word, strings.ToLower(choice), 1, 1, 1); distance < least {
			best, least = choice, distance
		}
	}
	return best
}
