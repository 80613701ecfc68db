package flow

import (
	"iter"
	"strings"
)

// Node holds whatever the nodes that feed it hold. Its Label is nil where it only joins others.
type Node[L any] struct {
	Label *L
	from  []*Node[L]
}

// Feed makes n depend on other nodes.
func (n *Node[L]) Feed(from ...*Node[L]) { n.from = append(n.from, from...) }

// From returns the nodes that feed n. The caller must not change the list.
func (n *Node[L]) From() []*Node[L] { return n.from }

// Join returns a new node that depends on the given ones.
func Join[L any](from ...*Node[L]) *Node[L] { return &Node[L]{from: from} }

// Upstream yields the labels of n and of all that it depends on, nearest first. It passes over the nodes in seen and adds
// those that it visits, so that several searches with one set cost no more than one.
func (n *Node[L]) Upstream(seen map[*Node[L]]bool) iter.Seq[*L] { return n.UpstreamBeyond(nil, seen) }

// UpstreamBeyond is Upstream that also passes over the nodes in closed, a set that it leaves as it is.
func (n *Node[L]) UpstreamBeyond(closed, seen map[*Node[L]]bool) iter.Seq[*L] {
	return func(yield func(*L) bool) {
		for queue := []*Node[L]{n}; len(queue) > 0; queue = queue[1:] {
			node := queue[0]
			if seen[node] || closed[node] {
				continue
			}
			seen[node] = true
			if node.Label != nil && !yield(node.Label) {
				return
			}
			queue = append(queue, node.from...)
		}
	}
}

// State connects the writes of paths with their reads. The zero State is empty and ready.
//
// A read of `a.b` depends on the writes to `a.b`, to its fields such as `a.b.c`, and to the record `a` above it,
// but not on those to `a.c`. Reads and writes may be entered in any order.
type State[L any] struct {
	exact map[string]*Node[L] // what is written to just this path
	whole map[string]*Node[L] // that, and all that is written below it
}

// At returns the node that a write to the path must feed.
func (s *State[L]) At(path string) *Node[L] {
	node, isNew := intern(&s.exact, path)
	if isNew {
		s.wholeOf(path).Feed(node)
	}
	return node
}

// Read returns a node for what reading the path may give.
func (s *State[L]) Read(path string) *Node[L] {
	read := Join(s.wholeOf(path))
	for dot := strings.LastIndexByte(path, '.'); dot >= 0; dot = strings.LastIndexByte(path[:dot], '.') {
		read.Feed(s.At(path[:dot]))
	}
	return read
}

func (s *State[L]) wholeOf(path string) *Node[L] {
	node, isNew := intern(&s.whole, path)
	if dot := strings.LastIndexByte(path, '.'); isNew && dot >= 0 {
		s.wholeOf(path[:dot]).Feed(node)
	}
	return node
}

// intern returns the node of a key, which it makes if there is none yet.
func intern[K comparable, L any](nodes *map[K]*Node[L], key K) (node *Node[L], isNew bool) {
	if node := (*nodes)[key]; node != nil {
		return node, false
	}
	if *nodes == nil {
		*nodes = map[K]*Node[L]{}
	}
	node = &Node[L]{}
	(*nodes)[key] = node
	return node, true
}
