// Package outline reads the structure of YAML text without building a tree.
//
// yaml.v3 says nothing about a document until it has built all of it, in twenty
// times the memory of its text. This reader follows the same grammar and keeps only
// the anchors, so that a text can be measured first. It decodes no value and names no
// mistake: where the text isn't YAML, it stops or reads on, and leaves that to yaml.v3.
package outline

import "hash/maphash"

// Place is where a node starts.
type Place struct {
	Offset int
	// Depth is how many lists and maps are around the node. For the first key
	// of a map without braces it is one short, since only the colon reveals the map.
	Depth int
	// Anchored is set wherever an alias could reach the node.
	Anchored bool
}

// A Folder works out a value for each node from the values of the nodes in it.
type Folder[V any] interface {
	// Scalar gets the text as it is written, less its quotes or block header.
	Scalar(at Place, text string) V
	// Alias gets the anchored node's value, or the zero V where none is known.
	Alias(at Place, anchored V) V
	// Open returns the value of a list or map that has nothing in it yet.
	Open(at Place, isList bool) V
	Item(list, item V) V
	Pair(mapping, key, value V) V
	Document(root V)
	// Property tells of an anchor or a tag, before the node that has it.
	// A Reader remembers every anchor, so it is for the Folder to stop at too many.
	Property(isAnchor bool)
}

// MaxDepth is the nesting at which a Reader stops.
const MaxDepth = 1000

// A Reader takes a Folder through one text.
type Reader[V any] struct {
	cursor
	folder Folder[V]
	// Names would point into the text, and fetching them from there would make an alias several times as slow.
	anchors map[uint64]anchor[V]
	seed    maphash.Seed
	// depth and inProperties count the collections, and the nodes with an anchor or a tag, that are open.
	depth, inProperties int
}

type anchor[V any] struct {
	value  V
	offset int
}

// NewReader takes UTF-8 with no byte-order mark.
func NewReader[V any](text string, folder Folder[V]) *Reader[V] {
	return &Reader[V]{cursor: newCursor(text), folder: folder, anchors: map[uint64]anchor[V]{}, seed: maphash.MakeSeed()}
}

// Fold reads each document of the text.
func (r *Reader[V]) Fold() {
	for r.skipBlanks(); !r.atEnd(); r.skipBlanks() {
		switch {
		case r.atMarker():
			r.pos += len("---")
		case r.atDirective():
			r.skipLine()
		default:
			r.folder.Document(r.blockNode(-1, false))
			if r.skipBlanks(); !r.atDocumentEnd() {
				r.Stop()
			}
		}
	}
}

// Stop skips the rest of the text, so that Fold only closes what is open. The Folder may call it.
func (r *Reader[V]) Stop() { r.pos = len(r.text) }

func (r *Reader[V]) place() Place { return Place{r.pos, r.depth, r.inProperties > 0} }

func (r *Reader[V]) key(name string) uint64 { return maphash.String(r.seed, name) }

func (r *Reader[V]) empty() V { return r.folder.Scalar(r.place(), "") }

// open starts a list or map. The caller lowers depth when that ends.
func (r *Reader[V]) open(at Place, isList bool) V {
	if r.depth++; r.depth > MaxDepth {
		r.Stop()
	}
	return r.folder.Open(at, isList)
}

// withProperties takes an anchor or a tag, and reads the node that has it.
func (r *Reader[V]) withProperties(read func() V) V {
	offset := r.pos
	name := r.properties()
	r.folder.Property(name != "")
	// Each level can have two lines of them, so more is no YAML and would only use up the stack.
	if r.inProperties++; r.inProperties > 2*MaxDepth {
		r.Stop()
	}
	value := read()
	// A node inside this one may have taken the same name, and the later anchor counts.
	if r.inProperties--; name != "" && r.anchors[r.key(name)].offset <= offset {
		r.anchors[r.key(name)] = anchor[V]{value, offset}
	}
	return value
}
