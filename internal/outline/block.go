package outline

// blockNode reads what follows a dash, a key or the start of a document. indent is
// the column of the list or map that it is in, and -1 for none.
func (r *Reader[V]) blockNode(indent int, inMapping bool) V {
	if !r.continues(indent, inMapping) {
		return r.empty()
	}
	// Properties that end their line belong to what the next lines hold, and not to their first key.
	if r.atProperty() && r.propertiesEndLine() {
		return r.withProperties(func() V { return r.blockNode(indent, inMapping) })
	}
	return r.blockContent(indent)
}

// continues moves to the next token, and reports whether that is still inside the parent.
func (r *Reader[V]) continues(indent int, inMapping bool) bool {
	if r.skipBlanks(); r.atDocumentEnd() {
		return false
	}
	if column := r.column(); column != indent {
		return column > indent
	}
	return inMapping && r.atIndicator('-') || r.atBlockScalar()
}

func (r *Reader[V]) blockContent(indent int) V {
	at, column := r.place(), r.column()
	switch {
	case r.atIndicator('-'):
		return r.blockList(column)
	case r.atIndicator('?'):
		return r.blockPairs(r.open(at, false), column)
	}
	line := r.lineStart
	node := r.inline(indent)
	if r.lineStart != line || !r.takeColon() {
		return node
	}
	mapping := r.open(at, false)
	return r.blockPairs(r.folder.Pair(mapping, node, r.blockNode(column, true)), column)
}

// inline reads a node that can stand before a colon, or a block scalar, with its properties.
func (r *Reader[V]) inline(indent int) V {
	switch at := r.place(); {
	case r.atProperty():
		return r.withProperties(func() V { return r.inline(indent) })
	case r.atBlockScalar():
		return r.folder.Scalar(at, r.blockScalar(indent))
	}
	return r.flowContent(indent)
}

func (r *Reader[V]) blockList(column int) V {
	list := r.open(r.place(), true)
	for r.nextAt(column) && r.atIndicator('-') {
		r.pos++
		list = r.folder.Item(list, r.blockNode(column, false))
	}
	r.depth--
	return list
}

// blockPairs reads the rest of a map that is open.
func (r *Reader[V]) blockPairs(mapping V, column int) V {
	for r.nextAt(column) {
		var key V
		if r.atIndicator('?') {
			r.pos++
			if key = r.blockNode(column, true); !r.nextAt(column) || !r.takeColon() {
				mapping = r.folder.Pair(mapping, key, r.empty())
				continue
			}
		} else if key = r.inline(column); !r.takeColon() {
			r.Stop()
		}
		mapping = r.folder.Pair(mapping, key, r.blockNode(column, true))
	}
	r.depth--
	return mapping
}

// nextAt moves to the next token, and reports whether it is in the column.
func (r *Reader[V]) nextAt(column int) bool {
	r.skipBlanks()
	return r.column() == column && !r.atDocumentEnd()
}
