package loader

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
	"github.com/nodectl/nodectl/config/yamlfile"
)

// decoder holds the state of one Load. It walks the yaml.Node trees itself, because yaml.v3's decoding loses
// positions, the spelling of scalars, and which values are shared.
type decoder struct {
	environ config.Environ
	// values are those that variables have put into the file.
	values map[string]bool
	source config.Source
	// verbatim is set while reading manifest files, where $ does not start a variable.
	verbatim bool
	distro   distro

	problems map[config.Problem]bool
	warnings map[config.Problem]bool
	// halted is set when a limit is exceeded. No more work is done after that.
	halted bool

	trees *yamlfile.TreeChecker
	// shared holds the nodes that an alias can reach.
	shared map[*yaml.Node]bool
	memo   map[any]any
	// These two caches are used for every entry, and memo would be too slow for that.
	keyErrors   map[keyUse]error
	sharedPairs map[sectionPair][]config.Entry

	// copies and substituted count against the limits.
	copies, substituted int
}

func newDecoder(environ config.Environ) *decoder {
	return &decoder{
		environ:     environ,
		values:      map[string]bool{},
		problems:    map[config.Problem]bool{},
		warnings:    map[config.Problem]bool{},
		trees:       yamlfile.NewTreeChecker(),
		shared:      map[*yaml.Node]bool{},
		memo:        map[any]any{},
		keyErrors:   map[keyUse]error{},
		sharedPairs: map[sectionPair][]config.Entry{},
	}
}

func (d *decoder) pos(n *yaml.Node) config.Position {
	return config.Position{File: d.source.Name, Line: n.Line, Column: n.Column}
}

func (d *decoder) errorf(pos config.Position, format string, args ...any) {
	if d.halted {
		return
	}
	message := fmt.Sprintf(format, args...)
	if len(d.problems) >= maxProblems {
		message, d.halted = fmt.Sprintf("stopped after %d problems; there may be more", maxProblems), true
	}
	d.problems[config.Problem{Pos: pos, Message: printable(message)}] = true
}

func (d *decoder) haltf(pos config.Position, format string, args ...any) {
	d.errorf(pos, format, args...)
	d.halted = true
}

func (d *decoder) warnf(pos config.Position, format string, args ...any) {
	if len(d.warnings) < maxProblems {
		d.warnings[config.Problem{Pos: pos, Message: printable(fmt.Sprintf(format, args...))}] = true
	}
}

func listed(set map[config.Problem]bool) config.Problems {
	return config.Problems(slices.Collect(maps.Keys(set))).Sorted()
}

// once computes a value the first time that a key is used, and returns the same value after that.
func (d *decoder) once[V any](key any, compute func() V) V {
	if value, ok := d.memo[key]; ok {
		return value.(V)
	}
	value := compute()
	d.memo[key] = value
	return value
}

// printable limits a message's length and replaces its control characters, so that text from the file can't break
// the line or control the terminal.
func printable(message string) string {
	if len(message) > maxMessage {
		message = message[:maxMessage] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, message)
}
