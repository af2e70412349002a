package outline

// inFlow stands in for the indent between brackets, where columns mean nothing.
const inFlow = -2

// flowContent reads an alias, a scalar or something in brackets. Anything else is an empty value.
func (r *Reader[V]) flowContent(indent int) V {
	at := r.place()
	switch r.peek() {
	case '[':
		return r.flowCollection(']')
	case '{':
		return r.flowCollection('}')
	case '*':
		return r.folder.Alias(at, r.anchors[r.key(r.name())].value)
	case '"', '\'':
		return r.folder.Scalar(at, r.quoted())
	case ':':
		if indent == inFlow {
			return r.empty()
		}
	}
	return r.folder.Scalar(at, r.plain(indent))
}

func (r *Reader[V]) flowNode() V {
	if r.skipBlanks(); !r.atProperty() {
		return r.flowContent(inFlow)
	}
	return r.withProperties(r.flowNode)
}

func (r *Reader[V]) flowCollection(closer byte) V {
	at := r.place()
	r.pos++
	collection := r.open(at, closer == ']')
	for !r.atEnd() && !r.takeNext(closer) {
		if closer == ']' {
			collection = r.folder.Item(collection, r.flowItem())
		} else {
			r.take('?')
			collection = r.flowPair(collection, r.flowNode())
		}
		if !r.takeNext(',') && r.peek() != closer {
			r.Stop()
		}
	}
	r.depth--
	return collection
}

// flowItem reads an item of a list, where key: value is a map of one pair.
func (r *Reader[V]) flowItem() V {
	at, isPair := r.place(), r.take('?')
	node := r.flowNode()
	if r.skipBlanks(); !isPair && r.peek() != ':' {
		return node
	}
	mapping := r.flowPair(r.open(at, false), node)
	r.depth--
	return mapping
}

func (r *Reader[V]) flowPair(mapping, key V) V {
	if r.takeNext(':') {
		return r.folder.Pair(mapping, key, r.flowNode())
	}
	return r.folder.Pair(mapping, key, r.empty())
}
