package yamlfile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/nodectl/nodectl/config"
)

const (
	// MaxSize limits the bytes of all sources together.
	MaxSize = 64 << 20
	// MaxSyntax limits the syntax characters of all sources together. Each gives at most two
	// nodes, and a parsed node takes about 170 bytes however short its text is.
	MaxSyntax = 2_000_000
)

var (
	// ErrTooLarge is the error for input above MaxSize.
	ErrTooLarge = fmt.Errorf("the input is larger than %d MiB", MaxSize>>20)
	// A %TAG directive makes the parser copy its text for each tag, which no count would show.
	tagDirective = regexp.MustCompile(`%TAG[ \t]+!`)
)

// CheckSize refuses sources that would take too much memory to parse. The error is a [config.Problem].
func CheckSize(sources []config.Source, maxSyntax int) error {
	size, syntax := 0, 0
	for _, source := range sources {
		text := decodeText(source.Data)
		size += max(len(source.Data), len(text))
		syntax += countSyntax(text)
		pos := config.Position{File: source.Name, Line: 1, Column: 1}
		switch directive := tagDirective.FindStringIndex(text); {
		case size > MaxSize:
			return config.Problem{Pos: pos, Message: ErrTooLarge.Error()}
		case syntax > maxSyntax:
			return config.Problem{Pos: pos, Message: fmt.Sprintf("the input has too many keys and values: more than %d of the characters : , ? [ { # and list dashes", maxSyntax)}
		case directive != nil:
			return config.Problem{Pos: positionAt(source.Name, text, directive[0]), Message: "%TAG directives are not supported; remove this one"}
		}
	}
	return nil
}

// countSyntax counts the characters that can start a key, a value, a comment or a document.
// It also counts those inside text, because only a parser could tell them apart.
func countSyntax(text string) int {
	count := 0
	// The line breaks of YAML include U+0085, U+2028 and U+2029, which start with the last two bytes here.
	for _, mark := range []string{":", ",", "?", "[", "{", "#", "- ", "-\t", "-\n", "-\r", "-\xc2", "-\xe2"} {
		count += strings.Count(text, mark)
	}
	return count
}
