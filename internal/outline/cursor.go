package outline

import (
	"strings"
	"unicode/utf8"
)

// cursor steps through the text. Past its end, peek gives 0, which YAML doesn't allow in it.
type cursor struct {
	text string
	mark
	// special marks the bytes that may end plain text: blanks, punctuation and the first of a wide line break.
	special [256]bool
}

func newCursor(text string) cursor {
	c := cursor{text: text}
	for b := range c.special {
		c.special[b] = b <= ' ' || strings.IndexByte(":,?[]{}", byte(b)) >= 0 || b == 0xC2 || b == 0xE2
	}
	return c
}

type mark struct{ pos, lineStart int }

func (c *cursor) atEnd() bool { return c.pos >= len(c.text) }

// column counts bytes, which is enough, since only ASCII can come before a list or map on its line.
func (c *cursor) column() int { return c.pos - c.lineStart }

func (c *cursor) peek() byte { return c.byteAt(c.pos) }

func (c *cursor) byteAt(i int) byte {
	if uint(i) < uint(len(c.text)) {
		return c.text[i]
	}
	return 0
}

func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.pos++
	return true
}

// takeNext takes the byte if the next token starts with it.
func (c *cursor) takeNext(b byte) bool {
	c.skipBlanks()
	return c.take(b)
}

// takeColon takes the colon that makes a key of what came before it on the line.
func (c *cursor) takeColon() bool {
	c.skipSpaces()
	return c.atIndicator(':') && c.take(':')
}

func (c *cursor) atIndicator(b byte) bool { return c.peek() == b && c.blankAt(c.pos+1) }

func (c *cursor) atBlockScalar() bool { return c.peek() == '|' || c.peek() == '>' }

func (c *cursor) atProperty() bool { return c.peek() == '&' || c.peek() == '!' }

func (c *cursor) atDirective() bool { return c.column() == 0 && c.peek() == '%' }

func (c *cursor) atMarker() bool {
	b := c.peek()
	return c.column() == 0 && (b == '-' || b == '.') && c.byteAt(c.pos+1) == b && c.byteAt(c.pos+2) == b && c.blankAt(c.pos+3)
}

func (c *cursor) atDocumentEnd() bool { return c.atEnd() || c.atDirective() || c.atMarker() }

// blankAt reports whether a space, a line break or the end is at an offset.
func (c *cursor) blankAt(i int) bool {
	b := c.byteAt(i)
	return b <= ' ' || b >= utf8.RuneSelf && c.breakAt(i) > 0
}

// breakAt returns the length of the line break at an offset, or 0. YAML 1.1 knows three beyond ASCII.
func (c *cursor) breakAt(i int) int {
	switch c.byteAt(i) {
	case '\n', '\r':
		return 1
	case 0xC2, 0xE2:
		for _, wide := range [...]string{"\u0085", "\u2028", "\u2029"} {
			if strings.HasPrefix(c.text[i:], wide) {
				return len(wide)
			}
		}
	}
	return 0
}

// takeBreak takes a line break. CRLF passes for two, which changes no structure.
func (c *cursor) takeBreak() bool {
	length := c.breakAt(c.pos)
	if length > 0 {
		c.pos += length
		c.lineStart = c.pos
	}
	return length > 0
}

func (c *cursor) skipSpaces() {
	i := c.pos
	for b := c.byteAt(i); b == ' ' || b == '\t'; b = c.byteAt(i) {
		i++
	}
	c.pos = i
}

func (c *cursor) skipLine() {
	i := c.pos
	for i < len(c.text) && (' ' <= c.text[i] && c.text[i] < utf8.RuneSelf || c.breakAt(i) == 0) {
		i++
	}
	c.pos = i
}

// skipBlanks moves past spaces, line breaks and comments.
func (c *cursor) skipBlanks() {
	for b := c.peek(); b <= '#' || b >= utf8.RuneSelf; b = c.peek() {
		switch {
		case b == ' ' || b == '\t':
			c.skipSpaces()
		case b == '#':
			c.skipLine()
		case !c.takeBreak():
			return
		}
	}
}
