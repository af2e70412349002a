// Package view shows plans, results and progress to people and to programs.
package view

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Style is how a stream can show text.
type Style struct {
	Color bool
	// Width is where to wrap lists and messages. Zero doesn't wrap.
	Width int
}

type color string

const (
	plain  color = ""
	bold   color = "1"
	dim    color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

func (s Style) paint(c color, text string) string {
	if !s.Color || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Clean escapes every character that a terminal might act on. All text from hosts, Nodes and files goes through it.
func Clean(text string) string {
	if utf8.ValidString(text) && strings.IndexFunc(text, unprintable) < 0 {
		return text
	}
	var cleaned strings.Builder
	for _, r := range text {
		if unprintable(r) {
			cleaned.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			cleaned.WriteRune(r)
		}
	}
	return cleaned.String()
}

func unprintable(r rune) bool { return !unicode.IsGraphic(r) }

// page collects output, so that a long plan is one write.
type page struct {
	Style
	strings.Builder
}

func (p *page) linef(c color, format string, args ...any) {
	p.WriteString(p.paint(c, Clean(fmt.Sprintf(format, args...))) + "\n")
}

// paragraph writes text after a prefix, wrapped and with its later lines indented.
func (p *page) paragraph(c color, lead, text string) {
	const indent = "    "
	p.WriteString(p.paint(c, lead))
	column := utf8.RuneCountInString(lead)
	for i, line := range strings.Split(strings.TrimRight(text, "\n"), "\n") {
		if i > 0 {
			p.WriteString("\n" + indent)
			column = len(indent)
		}
		for j, word := range strings.Split(Clean(strings.ReplaceAll(strings.TrimRight(line, "\r"), "\t", "  ")), " ") {
			length := utf8.RuneCountInString(word)
			switch {
			case j == 0:
			case p.Width > 0 && column+1+length > p.Width:
				p.WriteString("\n" + indent)
				column = len(indent)
			default:
				p.WriteByte(' ')
				column++
			}
			p.WriteString(word)
			column += length
		}
	}
	p.WriteByte('\n')
}

// gap separates blocks by one empty line.
func (p *page) gap() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

func (p *page) flush(to io.Writer) error {
	_, err := io.WriteString(to, p.String())
	return err
}

// shownNames is how many names a list shows. JSON has them all.
const shownNames = 12

// fold is a text and the names of everything that it applies to.
type fold struct {
	text  string
	names []string
}

// foldBy groups items by their text, in the order in which the texts first appear. An empty text leaves an item out.
func foldBy[T any](items []T, describe func(T) (name, text string)) []*fold {
	var folds []*fold
	byText := map[string]*fold{}
	for _, item := range items {
		name, text := describe(item)
		if text == "" {
			continue
		}
		if byText[text] == nil {
			byText[text] = &fold{text: text}
			folds = append(folds, byText[text])
		}
		byText[text].names = append(byText[text].names, name)
	}
	return folds
}
