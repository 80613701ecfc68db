package tally

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
)

// A series is a B-tree of weights, ordered by a time or a place. Each slot of an inner node holds the sum of all below it.
// So adding a weight anywhere, and summing any stretch, take one node on each level, and a short series is a single row.

// weight is what calls add to one end of a figure.
type weight struct {
	history.Sum
	Secret bool
	// Shared counts the distinct values that a call had in common with another, which ended while it ran.
	Shared int64
}

func (w weight) plus(v weight) weight {
	return weight{Sum: w.Plus(v.Sum), Secret: w.Secret || v.Secret, Shared: w.Shared + v.Shared}
}

// slot is a weight at one point or, with a child, the sum of those from that point up to the next slot.
type slot struct {
	at int64
	weight
	child int64
}

type node struct {
	slots []slot
	// made counts the nodes of the tree besides the root, which alone keeps it.
	made int64
}

const maxSlots = 48

type nodeName struct {
	series seriesName
	number int64
}

// nodes gives the nodes of all trees. What it returns must not be changed.
type nodes struct {
	// unsaved are newer than their rows. A change makes a new map, since a transaction that fails goes back to the old.
	unsaved map[nodeName]*node
	// stored remembers rows of tally_nodes.
	stored map[nodeName]*node
}

func newNodes() nodes { return nodes{stored: map[nodeName]*node{}} }

func (ns nodes) get(tx *store.Tx, name nodeName) (*node, error) {
	if n, known := ns.unsaved[name]; known {
		return n, nil
	}
	if n, known := ns.stored[name]; known {
		return n, nil
	}
	if tx == nil { // a supposed history is all in memory
		return &node{}, nil
	}
	row, _, err := store.Find[[]byte](tx, `SELECT slots FROM tally_nodes WHERE agent = $1 AND series = $2 AND node = $3`,
		tx.Agent(), name.series[:], name.number)
	if err != nil {
		return nil, err
	}
	n, err := decodeNode(row)
	if err != nil {
		return nil, &store.Error{Store: tx.Store().String(), Kind: store.ErrDamaged, Cause: err}
	}
	ns.remember(name, n)
	return n, nil
}

func (ns nodes) remember(name nodeName, n *node) {
	const mostRemembered = 1 << 14
	if len(ns.stored) >= mostRemembered {
		clear(ns.stored)
	}
	ns.stored[name] = n
}

// save writes each unsaved node, and returns the nodes as they then stand.
func (ns nodes) save(tx *store.Tx) nodes {
	inRowOrder := func(a, b nodeName) int {
		return cmp.Or(bytes.Compare(a.series[:], b.series[:]), cmp.Compare(a.number, b.number))
	}
	for _, name := range slices.SortedFunc(maps.Keys(ns.unsaved), inRowOrder) {
		tx.Queue(`INSERT INTO tally_nodes (agent, series, node, slots) VALUES ($1, $2, $3, $4)
			ON CONFLICT (agent, series, node) DO UPDATE SET slots = excluded.slots`,
			tx.Agent(), name.series[:], name.number, ns.unsaved[name].encode())
	}
	saved := newNodes()
	maps.Copy(saved.stored, ns.unsaved)
	return saved
}

// sum adds up the weights from first to last, both included.
func (ns nodes) sum(tx *store.Tx, name nodeName, first, last int64) (total weight, err error) {
	n, err := ns.get(tx, name)
	if err != nil {
		return total, err
	}
	for i, s := range n.slots {
		end := s.at
		if s.child != 0 {
			end = never
		}
		if s.child != 0 && i+1 < len(n.slots) {
			end = n.slots[i+1].at - 1
		}
		switch {
		case end < first || s.at > last:
		case first <= s.at && end <= last:
			total = total.plus(s.weight)
		default:
			part, err := ns.sum(tx, nodeName{name.series, s.child}, first, last)
			if err != nil {
				return total, err
			}
			total = total.plus(part)
		}
	}
	return total, nil
}

// batch changes copies of nodes.
type batch struct {
	tx      *store.Tx
	before  nodes
	changed map[nodeName]*node
}

func (ns nodes) change(tx *store.Tx) *batch {
	return &batch{tx: tx, before: ns, changed: map[nodeName]*node{}}
}

// done returns the nodes with the changes, which are not saved yet.
func (b *batch) done() nodes {
	unsaved := make(map[nodeName]*node, len(b.before.unsaved)+len(b.changed))
	maps.Copy(unsaved, b.before.unsaved)
	maps.Copy(unsaved, b.changed)
	return nodes{unsaved: unsaved, stored: b.before.stored}
}

func (b *batch) edit(name nodeName) (*node, error) {
	if n, known := b.changed[name]; known {
		return n, nil
	}
	before, err := b.before.get(b.tx, name)
	if err != nil {
		return nil, err
	}
	const usualGrowth = 2 // room for these spares the copy a second one
	slots := append(make([]slot, 0, len(before.slots)+usualGrowth), before.slots...)
	b.changed[name] = &node{slots: slots, made: before.made}
	return b.changed[name], nil
}

func (b *batch) add(series seriesName, at int64, w weight) error {
	root, err := b.edit(nodeName{series: series})
	if err != nil {
		return err
	}
	t := tree{batch: b, series: series, root: root}
	if err := t.add(root, at, w); err != nil {
		return err
	}
	if len(root.slots) > maxSlots {
		root.slots = t.split(t.newNode(root.slots))
	}
	return nil
}

// tree is one series in a batch.
type tree struct {
	*batch
	series seriesName
	root   *node
}

// add may leave n with a slot too many.
func (t tree) add(n *node, at int64, w weight) error {
	i, found := slices.BinarySearchFunc(n.slots, at, func(s slot, at int64) int { return cmp.Compare(s.at, at) })
	isLeaf := len(n.slots) == 0 || n.slots[0].child == 0
	if !found && isLeaf {
		n.slots = slices.Insert(n.slots, i, slot{at: at})
	} else if !found {
		i = max(i-1, 0)
	}
	s := &n.slots[i]
	s.at, s.weight = min(s.at, at), s.plus(w)
	if isLeaf {
		return nil
	}
	child, err := t.edit(nodeName{t.series, s.child})
	if err != nil {
		return err
	}
	if err := t.add(child, at, w); err != nil {
		return err
	}
	if len(child.slots) > maxSlots {
		n.slots = slices.Replace(n.slots, i, i+1, t.split(s.child)...)
	}
	return nil
}

func (t tree) newNode(slots []slot) (number int64) {
	t.root.made++
	t.changed[nodeName{t.series, t.root.made}] = &node{slots: slices.Clone(slots)}
	return t.root.made
}

// split moves the later slots of a node to a new one, and returns a slot for each of the two.
// It leaves the first nearly full, since a series grows at its end.
func (t tree) split(number int64) []slot {
	const kept = maxSlots * 7 / 8
	n := t.changed[nodeName{t.series, number}]
	later := t.newNode(n.slots[kept:])
	n.slots = n.slots[:kept]
	return []slot{t.slotFor(number), t.slotFor(later)}
}

func (t tree) slotFor(number int64) slot {
	below := t.changed[nodeName{t.series, number}].slots
	s := slot{at: below[0].at, child: number}
	for _, part := range below {
		s.weight = s.plus(part.weight)
	}
	return s
}

// A row is a list of varints: made, and then the numbers of each slot. A slot's point is counted from that of the one before.

const numbersInSlot = 6

// The marks of a weight.
const (
	moneyMark = 1 << iota
	unboundedMark
	secretMark
)

func markIf(set bool, mark int64) int64 {
	if set {
		return mark
	}
	return 0
}

func (n *node) encode() []byte {
	const usualSlotSize = 12
	row := binary.AppendVarint(make([]byte, 0, usualSlotSize*(len(n.slots)+1)), n.made)
	var before int64
	for _, s := range n.slots {
		marks := markIf(s.Money, moneyMark) | markIf(s.Unbounded, unboundedMark) | markIf(s.Secret, secretMark)
		for _, number := range [numbersInSlot]int64{s.at - before, s.Whole, s.Millionths, s.Shared, marks, s.child} {
			row = binary.AppendVarint(row, number)
		}
		before = s.at
	}
	return row
}

var errBadNode = errors.New("a row of the index of earlier calls cannot be read")

// decodeNode takes no row for an empty node.
func decodeNode(row []byte) (*node, error) {
	if len(row) == 0 {
		return &node{}, nil
	}
	numbers := make([]int64, 0, len(row))
	for len(row) > 0 {
		number, size := binary.Varint(row)
		if size <= 0 {
			return nil, errBadNode
		}
		numbers, row = append(numbers, number), row[size:]
	}
	if len(numbers)%numbersInSlot != 1 {
		return nil, errBadNode
	}
	n := &node{made: numbers[0], slots: make([]slot, 0, len(numbers)/numbersInSlot)}
	var at int64
	for part := range slices.Chunk(numbers[1:], numbersInSlot) {
		step, whole, millionths, shared, marks, child := part[0], part[1], part[2], part[3], part[4], part[5]
		at += step
		sum := history.Sum{Whole: whole, Millionths: millionths, Money: marks&moneyMark != 0, Unbounded: marks&unboundedMark != 0}
		n.slots = append(n.slots, slot{at: at, weight: weight{Sum: sum, Secret: marks&secretMark != 0, Shared: shared}, child: child})
	}
	return n, nil
}
