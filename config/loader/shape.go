package loader

import (
	"gopkg.in/yaml.v3"

	"github.com/nodectl/nodectl/config"
)

// shape is one kind of value in the file. It both decodes that value and describes it, so the loader and the JSON
// Schema always agree.
type shape[V any] struct {
	schema *schema
	decode func(d *decoder, n *yaml.Node) V
}

// read decodes a node. A node that several aliases refer to is decoded only once.
func (s shape[V]) read(d *decoder, n *yaml.Node) (value V) {
	type use struct {
		node *yaml.Node
		as   *schema
	}
	switch n = follow(n); {
	case d.halted:
		return value
	case d.shared[n]:
		return d.once(use{n, s.schema}, func() V { return s.decode(d, n) })
	}
	return s.decode(d, n)
}

// convert returns a shape that passes the result of another shape through a function.
func convert[V, W any](s shape[V], to func(d *decoder, pos config.Position, value V) W) shape[W] {
	own := *s.schema
	return shape[W]{&own, func(d *decoder, n *yaml.Node) W { return to(d, d.pos(n), s.decode(d, n)) }}
}

// placed is a value with its position in the file.
type placed[V any] struct {
	pos   config.Position
	value V
}

func place[V any](s shape[V]) shape[placed[V]] {
	return convert(s, func(_ *decoder, pos config.Position, value V) placed[V] { return placed[V]{pos, value} })
}

// optional returns the shape of a value that is nil unless the file gives it.
func optional[V any](s shape[V]) shape[*V] {
	return convert(s, func(_ *decoder, _ config.Position, value V) *V { return &value })
}

// list returns the shape of a list. Null items are left out.
func list[V any](item shape[V]) shape[[]V] {
	return shape[[]V]{&schema{Type: orNull("array"), Items: item.schema}, func(d *decoder, n *yaml.Node) []V {
		if !d.is(n, yaml.SequenceNode, "a list, such as [a, b] or lines that start with a dash") {
			return nil
		}
		items := make([]V, 0, len(n.Content))
		for _, child := range n.Content {
			if !isNull(follow(child)) {
				items = append(items, item.read(d, child))
			}
		}
		return items
	}}
}
