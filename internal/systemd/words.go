// Package systemd reads and edits unit files and environment files by systemd's own rules. An edit replaces one
// setting and keeps every other byte. A parser that rewrites the whole file can't guarantee that.
package systemd

import (
	"strconv"
	"strings"
)

const spaces = " \t\n\r"

// split splits text into words at spaces outside quotes. In a unit file, a backslash starts a C escape. In a
// variable's value, it only escapes the next byte.
func split(text string, cEscapes bool) []string {
	var words []string
	var word strings.Builder
	var quote byte
	inWord := false
	for len(text) > 0 {
		c, rest := text[0], text[1:]
		switch {
		case c == '\\' && rest != "":
			rest = unescape(&word, rest, cEscapes)
		case c == quote && quote != 0:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.IndexByte(spaces, c) >= 0:
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord, text = false, rest
			continue
		default:
			word.WriteByte(c)
		}
		inWord, text = true, rest
	}
	if inWord {
		words = append(words, word.String())
	}
	return words
}

// unescape decodes one escape sequence into word, and returns the remaining text. text starts after the backslash.
func unescape(word *strings.Builder, text string, cEscapes bool) string {
	switch c := text[0]; {
	case !cEscapes || c == '"' || c == '\'':
		word.WriteByte(c)
		return text[1:]
	case c == 's':
		word.WriteByte(' ')
		return text[1:]
	}
	r, multibyte, rest, err := strconv.UnquoteChar(`\`+text[:min(len(text), 9)], 0)
	switch {
	case err != nil:
		word.WriteByte('\\')
		return text
	case multibyte:
		word.WriteRune(r)
	default:
		word.WriteByte(byte(r))
	}
	return text[min(len(text), 9)-len(rest):]
}

// SplitVariable splits a value into words, as $NAME does on a command line.
func SplitVariable(value string) []string { return split(value, false) }

// JoinVariable is the reverse of SplitVariable.
func JoinVariable(words []string) string {
	return join(words, strings.NewReplacer(`\`, `\\`, `"`, `\"`))
}

func joinCommand(words []string) string {
	return join(words, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`))
}

func join(words []string, escape *strings.Replacer) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || word == ";" || strings.ContainsAny(word, spaces+`"'\`) {
			quoted[i] = `"` + escape.Replace(word) + `"`
		}
	}
	return strings.Join(quoted, " ")
}

// Literal escapes an argument so that systemd sees no variable or specifier in it.
func Literal(argument string) string {
	return strings.NewReplacer("%", "%%", "$", "$$").Replace(argument)
}
