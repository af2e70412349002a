package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// admit reports whether the sources are within the limits that show before parsing.
func (d *decoder) admit(sources []Source) bool {
	skimmer := skimmer{onlyObjects: d.verbatim}
	if problem, found := errors.AsType[Problem](skimmer.skim(sources)); found {
		d.haltf(problem.Pos, "%s", problem.Message)
	}
	return !d.halted
}

// parse returns the documents of the current source that aren't empty, and
// whether all of it could be read.
func (d *decoder) parse() ([]*yaml.Node, bool) {
	var documents []*yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(d.source.Data)); ; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return documents, true
		} else if err != nil {
			d.syntaxError(err)
			return nil, false
		}
		root := document.Content[0]
		if d.survey(root, 0, false); d.halted {
			return nil, false
		}
		if root = follow(root); !isNull(root) {
			documents = append(documents, root)
		}
	}
}

var (
	lineOfError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`(?m)^[ -]*\t`)
	wideSpace     = regexp.MustCompile(`(?m)^[ -]*(?:\w+:)?[\x{a0}\x{2000}-\x{200b}\x{3000}]`)
)

// syntaxError adds what yaml.v3 leaves out: often the place, and always the fix.
func (d *decoder) syntaxError(err error) {
	pos, message := Position{d.source.Name, 1, 1}, err.Error()
	if m := lineOfError.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1])
		pos.Line, message = max(line, 1), m[2]
	}
	text := d.source.text()
	at := func(offset int) Position { return positionAt(pos.File, text, max(offset, 0)) }
	// The line that yaml.v3 names can be a little off.
	near := func(re *regexp.Regexp) (Position, bool) {
		start := 0
		for range pos.Line - 2 {
			start += strings.IndexByte(text[start:], '\n') + 1
		}
		m := re.FindStringIndex(text[start:])
		if m == nil {
			return pos, false
		}
		_, width := utf8.DecodeLastRuneInString(text[:start+m[1]])
		found := at(start + m[1] - width)
		return found, found.Line <= pos.Line+2
	}

	if strings.Contains(message, "UTF-") || strings.Contains(message, "control characters") || strings.Contains(message, "Unicode character") {
		d.errorf(at(strings.IndexFunc(text, isUnreadable)), "this is not UTF-8 text, or it holds a control character; save the file as UTF-8")
	} else if m := unknownAnchor.FindStringSubmatch(message); m != nil {
		d.errorf(at(strings.Index(text, "*"+m[1])), "this alias has no anchor before it; define one, or put a value that starts with * in quotes")
	} else if found, ok := near(tabIndent); ok {
		d.errorf(found, "YAML can't be indented with tabs; use spaces")
	} else if found, ok := near(wideSpace); ok {
		d.errorf(found, "this is a no-break or wide space; use a plain one")
	} else if fence := strings.Index("\n"+text, "\n```"); fence >= 0 {
		d.errorf(at(fence), "this is a Markdown fence; remove the lines that start with ```")
	} else {
		d.errorf(pos, "invalid YAML at or near this line: %s; check the indentation, and put values with special characters in straight quotes", message)
	}
}

func isUnreadable(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
}
