package tally

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// index is what a process knows of an agent's calls. A call is first pending in the reader, then among the recent entries of the
// counters, then in unsaved nodes of the trees, and at last in the store. What is lost before that is read from the chain again.
type index struct {
	secret   Secret
	counters []counter
	reader   reader
	nodes    nodes
	// merged is the place up to which the trees are complete, and saved the place up to which their rows are.
	merged, saved int64
	// head is the record at which this process last caught up, or 0. Whatever adds a carried call drops the index.
	head int64
	// filling is how far Fill has come with shapes that have no counter yet, or nil.
	filling *progress
}

// progress is the row of tally_progress.
type progress struct {
	Shapes  []shape
	Place   int64
	Clock   history.Clock
	Pending []pendingAt
	Filling *progress `json:",omitempty"`
}

// pendingAt finds a call that had not ended. Its time may be later than that of its record (see history.Clock).
type pendingAt struct {
	Began    int64
	Time     time.Time
	Repeated time.Duration `json:",omitempty"`
	Resent   time.Time     `json:",omitzero"`
}

// pace says after how many records the index moves its calls on.
type pace struct {
	// merge is short, since each question looks through all the recent entries.
	merge int64
	// save is long, so that a node which changes often is written once.
	save int64
	// saveAfterLoad is short, since processes that take turns would each read all that is unsaved, at every turn.
	saveAfterLoad int64
	// yield is how many Fill reads before it lets others have the lock.
	yield int64
}

// recordsUntil is a variable for the sake of tests, whose histories are short.
var recordsUntil = pace{merge: 64, save: 512, saveAfterLoad: 24, yield: 1024}

// entriesBetweenSaves bounds the memory that a long reading takes.
const entriesBetweenSaves = 1 << 16

var indexes = store.Hot[index]{Load: loadIndex}

func loadProgress(tx *store.Tx) (p progress, err error) {
	row, found, err := store.Find[[]byte](tx, `SELECT progress FROM tally_progress WHERE agent = $1`, tx.Agent())
	if found {
		err = json.Unmarshal(row, &p)
	}
	return p, err
}

func loadIndex(tx *store.Tx) (index, error) {
	p, err := loadProgress(tx)
	if err != nil {
		return index{}, err
	}
	return indexAt(tx, p)
}

func indexAt(tx *store.Tx, p progress) (index, error) {
	secret, err := SecretOf(tx)
	if err != nil {
		return index{}, err
	}
	x := index{secret: secret, reader: reader{place: p.Place, clock: p.Clock}, nodes: newNodes(), merged: p.Place, saved: p.Place}
	x.filling = p.Filling
	for _, s := range p.Shapes {
		x.counters = append(x.counters, newCounter(s))
	}
	for _, call := range p.Pending {
		if err := x.reader.reopen(tx, call); err != nil {
			return index{}, err
		}
	}
	return x, nil
}

// reopen reads a pending call again. One that has been erased since is among the carried, at the same place.
func (r *reader) reopen(tx *store.Tx, call pendingAt) error {
	began := call.Began
	carried, err := readCarried(tx, began-1, 1)
	if err != nil {
		return err
	}
	if len(carried) > 0 && carried[0].Began == began {
		carried[0].Resent = call.Resent
		r.pending = append(r.pending, carried[0])
		return nil
	}
	number := began >> placeBits
	if placeOf(number) != began {
		return nil // it was adopted, and has ended and been erased since
	}
	records, err := audit.After(tx, number-1, 1)
	if err != nil {
		return err
	}
	if len(records) == 0 {
		return fmt.Errorf("the chain of `%s` lacks record %d, which began a call", tx.Agent(), number)
	}
	var alone reader
	if err := alone.takeRecord(tx, records[0], func(*Call) error { return nil }); err != nil {
		return err
	}
	for _, pending := range alone.pending {
		pending.Time, pending.Repeated, pending.Resent = call.Time, call.Repeated, call.Resent
		r.pending = append(r.pending, pending)
	}
	return nil
}

// openIndex returns the index with all the agent's calls in it, and with a counter for each of the shapes.
func openIndex(tx *store.Tx, shapes []*shape) (*index, error) {
	x, err := indexes.Get(tx)
	if err != nil {
		return nil, err
	}
	x.counters = slices.Clone(x.counters) // the transaction may yet fail
	known := len(x.counters)
	if known > 0 {
		if err := x.catchUp(tx, x.counters); err != nil {
			return nil, err
		}
	}
	hasNewShapes := slices.ContainsFunc(shapes, func(s *shape) bool { return x.counterOf(s) == nil })
	if hasNewShapes && x.filling != nil {
		if err := x.finishFilling(tx); err != nil {
			return nil, err
		}
		known = len(x.counters)
	}
	for _, s := range shapes {
		if x.counterOf(s) == nil {
			x.counters = append(x.counters, newCounter(*s))
		}
	}
	if len(x.counters) > known {
		x.reader, x.head = reader{}, 0
		if err := x.catchUp(tx, x.counters[known:]); err != nil {
			return nil, err
		}
	}
	if !tx.Writable() {
		return &x, nil
	}
	if hasNewShapes || x.isDueForSaving() {
		err = x.save(tx)
	} else if x.reader.place-x.merged >= placeOf(recordsUntil.merge) {
		err = x.merge(tx)
	}
	if err != nil {
		return nil, err
	}
	if x.head, err = audit.KeepTail(tx); err != nil {
		return nil, err
	}
	indexes.Set(tx, x)
	return &x, nil
}

// foretell hands the index the call of a decision that has just been recorded. Its note and its counters then share one reading
// of its fields. The index would come to the same without this.
func foretell(tx *store.Tx, call *Call) error {
	x, err := indexes.Get(tx)
	if err != nil {
		return err
	}
	for i := range x.counters {
		if c := &x.counters[i]; c.admits(call) != value.False {
			c.measured(x.secret, call)
		}
	}
	x.reader.noted = call
	indexes.Set(tx, x)
	return nil
}

func (x *index) isDueForSaving() bool {
	records := recordsUntil.save
	if x.head == 0 {
		records = recordsUntil.saveAfterLoad
	}
	return x.reader.place-x.saved >= placeOf(records)
}

func (x *index) counterOf(s *shape) *counter {
	for i := range x.counters {
		if x.counters[i].equals(s) {
			return &x.counters[i]
		}
	}
	return nil
}

// catchUp reads on, and counts each call that ends.
func (x *index) catchUp(tx *store.Tx, counters []counter) error {
	spilled := false
	err := x.readOn(tx, func(call *Call) error {
		saved, err := x.count(tx, counters, call)
		spilled = spilled || saved
		return err
	})
	if err != nil || !spilled {
		return err
	}
	return x.save(tx)
}

// count gives a call to the counters, and saves the nodes if they then hold too much.
func (x *index) count(tx *store.Tx, counters []counter, call *Call) (saved bool, err error) {
	entries := 0
	for i := range counters {
		counters[i].note(x.secret, call)
		entries += len(counters[i].recent)
	}
	if entries < entriesBetweenSaves || !tx.Writable() {
		return false, nil
	}
	return true, x.saveNodes(tx)
}

// readOn makes no query for the records that this process has written since it last caught up.
func (x *index) readOn(tx *store.Tx, visit func(*Call) error) error {
	if x.head == 0 {
		return x.reader.readOn(tx, true, visit)
	}
	records, whole, err := audit.Tail(tx, x.head)
	if err != nil {
		return err
	}
	if !whole {
		return x.reader.readOn(tx, false, visit)
	}
	return x.reader.takeAll(tx, records, &carriedAfter{spent: true}, visit)
}

// merge moves the recent entries into the trees.
func (x *index) merge(tx *store.Tx) error {
	const usualRecent = 128
	b := x.nodes.change(tx)
	for i := range x.counters {
		c := &x.counters[i]
		for j := range c.recent {
			if err := b.store(&c.shape, &c.recent[j]); err != nil {
				return err
			}
		}
		c.recent = make([]entry, 0, min(len(c.recent), usualRecent))
	}
	x.nodes, x.merged = b.done(), x.reader.place
	return nil
}

func (x *index) saveNodes(tx *store.Tx) error {
	if err := x.merge(tx); err != nil {
		return err
	}
	x.nodes = x.nodes.save(tx)
	return nil
}

func (x *index) save(tx *store.Tx) error {
	if err := x.saveNodes(tx); err != nil {
		return err
	}
	x.saved = x.reader.place
	return x.progress().save(tx)
}

func (x *index) progress() progress {
	p := progress{Place: x.reader.place, Clock: x.reader.clock, Filling: x.filling}
	for _, c := range x.counters {
		p.Shapes = append(p.Shapes, c.shape)
	}
	for _, call := range x.reader.pending {
		p.Pending = append(p.Pending, pendingAt{Began: call.Began, Time: call.Time, Repeated: call.Repeated, Resent: call.Resent})
	}
	return p
}

func (p progress) save(tx *store.Tx) error {
	row, err := json.Marshal(p)
	if err != nil {
		return err
	}
	tx.Queue(`INSERT INTO tally_progress (agent, progress) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET progress = $2`,
		tx.Agent(), row)
	return nil
}

// dropIndex has the index made anew by the next question. Its shapes stay: they tell an erasure which numbers to keep.
func dropIndex(tx *store.Tx) error {
	p, err := loadProgress(tx)
	if err != nil {
		return err
	}
	tx.Queue(`DELETE FROM tally_nodes WHERE agent = $1`, tx.Agent())
	indexes.Forget(tx)
	return progress{Shapes: p.Shapes}.save(tx)
}

// totalledPaths lists the fields that a TOTAL has asked about.
func (x *index) totalledPaths() (paths []string) {
	for _, s := range x.counters {
		if s.Measure == total {
			paths = append(paths, s.Field)
		}
	}
	return paths
}
