package outline

import "unicode/utf8"

// properties takes the anchor and the tag that stand next on the line, and returns the anchor's name.
func (c *cursor) properties() (anchor string) {
	for ; c.atProperty(); c.skipSpaces() {
		if c.peek() == '&' {
			anchor = c.name()
			continue
		}
		for !c.blankAt(c.pos) {
			c.pos++
		}
	}
	return anchor
}

func (c *cursor) propertiesEndLine() bool {
	start := c.mark
	c.properties()
	ends := c.peek() == '#' || c.blankAt(c.pos)
	c.mark = start
	return ends
}

// name takes an anchor or an alias.
func (c *cursor) name() string {
	start, end := c.pos+1, c.pos+1
	for inName(c.byteAt(end)) {
		end++
	}
	c.pos = end
	return c.text[start:end]
}

func inName(b byte) bool {
	return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || 'A' <= b && b <= 'Z' || b == '_' || b == '-'
}

func (c *cursor) quoted() string {
	quote := c.peek()
	c.pos++
	for start := c.pos; !c.atEnd(); {
		switch b := c.peek(); {
		case b == quote && (b == '"' || c.byteAt(c.pos+1) != b):
			c.pos++
			return c.text[start : c.pos-1]
		case b == quote || b == '\\' && quote == '"':
			c.pos++
		}
		if !c.takeBreak() && !c.atEnd() {
			c.pos++
		}
	}
	return ""
}

// plain takes a scalar without quotes, which goes on over the lines that are indented further than indent.
func (c *cursor) plain(indent int) string {
	start, end := c.pos, c.mark
	for c.phrase(indent == inFlow) {
		if end = c.mark; !c.blankAt(c.pos) {
			break
		}
		for c.skipSpaces(); c.takeBreak(); {
			c.skipSpaces()
		}
		if c.peek() == '#' || c.column() <= indent || c.atMarker() {
			break
		}
	}
	c.mark = end
	return c.text[start:end.pos]
}

// phrase takes plain text up to punctuation or to a blank that may end it, and reports whether there was any.
func (c *cursor) phrase(inBrackets bool) bool {
	start, i := c.pos, c.pos
	for ; ; i++ {
		b := c.byteAt(i)
		if !c.special[b] || b == ' ' && !c.special[c.byteAt(i+1)] && c.byteAt(i+1) != '#' {
			continue
		}
		if b == ':' && c.blankAt(i+1) || inBrackets && b != ':' && b < utf8.RuneSelf || c.blankAt(i) {
			c.pos = i
			return i > start
		}
	}
}

// blockScalar takes a | or > and the lines under it.
func (c *cursor) blockScalar(indent int) string {
	width := 0 // of the lines' indentation, once it is known
	for c.pos++; !c.blankAt(c.pos) && c.peek() != '#'; c.pos++ {
		if b := c.peek(); '1' <= b && b <= '9' {
			width = max(indent, 0) + int(b-'0')
		}
	}
	c.skipLine()
	start, least := c.pos, max(indent+1, 1)
	for c.takeBreak() {
		for c.peek() == ' ' {
			c.pos++
		}
		if c.breakAt(c.pos) > 0 {
			least = max(least, c.column())
			continue
		}
		if width == 0 {
			width = max(least, c.column())
		}
		if c.column() < width {
			break
		}
		c.skipLine()
	}
	return c.text[start:c.pos]
}
