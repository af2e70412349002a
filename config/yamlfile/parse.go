package yamlfile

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

	"github.com/nodectl/nodectl/config"
)

// Parse returns the root node of each document in a source. The error is a [config.Problem].
func Parse(source config.Source) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(source.Data)); ; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, syntaxProblem(source, err)
		}
		roots = append(roots, document.Content[0])
	}
}

var (
	lineOfError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`(?m)^[ -]*\t`)
	// WideSpace matches a no-break or wide space where YAML needs a plain one.
	WideSpace = regexp.MustCompile(`(?m)^[ -]*(?:\w+:)?[\x{a0}\x{2000}-\x{200b}\x{3000}]`)
)

// syntaxProblem explains an error of the YAML parser, which gives no fix and often no position.
func syntaxProblem(source config.Source, err error) config.Problem {
	pos, message := config.Position{File: source.Name, Line: 1, Column: 1}, err.Error()
	if m := lineOfError.FindStringSubmatch(message); m != nil {
		line, _ := strconv.Atoi(m[1])
		pos.Line, message = max(line, 1), m[2]
	}
	text := decodeText(source.Data)
	at := func(offset int) config.Position { return positionAt(pos.File, text, max(offset, 0)) }
	// The line number from yaml.v3 can be a little wrong.
	near := func(re *regexp.Regexp) (config.Position, bool) {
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

	if strings.Contains(message, "exceeded max depth") {
		message = errTooDeep.Error()
	} else if strings.Contains(message, "UTF-") || strings.Contains(message, "control characters") || strings.Contains(message, "Unicode character") {
		pos, message = at(strings.IndexFunc(text, isUnreadable)), "this is not UTF-8 text, or it has a control character; save the file as UTF-8"
	} else if m := unknownAnchor.FindStringSubmatch(message); m != nil {
		pos, message = at(strings.Index(text, "*"+m[1])), "this alias has no anchor before it; define one, or put a value that starts with * in quotes"
	} else if found, ok := near(tabIndent); ok {
		pos, message = found, "YAML can't be indented with tabs; use spaces"
	} else if found, ok := near(WideSpace); ok {
		pos, message = found, "this is a no-break or wide space; use a plain one"
	} else if fence := strings.Index("\n"+text, "\n```"); fence >= 0 {
		pos, message = at(fence), "this is a Markdown fence; remove the lines that start with ```"
	} else {
		message = "invalid YAML at or near this line: " + message + "; check the indentation, and put values with special characters in straight quotes"
	}
	return config.Problem{Pos: pos, Message: message}
}

func isUnreadable(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
}

func positionAt(file, text string, offset int) config.Position {
	before := text[:offset]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return config.Position{File: file, Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(before[lineStart:]) + 1}
}
