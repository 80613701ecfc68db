package tally

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
)

// index is what a process knows of an agent's calls. They are in three places: the trees in the store, the recent entries of
// each counter, and the reader's pending calls. The last two are small, and are read from the chain again when they are lost.
type index struct {
	secret   Secret
	counters []counter
	reader   reader
	nodes    nodes
	// saved is the place up to which the trees are complete.
	saved int64
	// caughtUp says that this process has read to the end before. Whatever adds a carried call drops the index.
	caughtUp bool
}

// progress is the row of tally_progress.
type progress struct {
	Shapes  []shape
	Place   int64
	Clock   history.Clock
	Pending []pendingAt
}

// pendingAt finds a call that had not ended. Its time may be later than that of its record (see history.Clock).
type pendingAt struct {
	Began    int64
	Time     time.Time
	Repeated time.Duration `json:",omitempty"`
	Resent   time.Time     `json:",omitzero"`
}

// The recent entries go to the trees when the chain has grown by so many records, or when there are so many of them.
// A longer wait saves writes, and costs each process that follows another more reading.
const (
	recordsBetweenSaves = 64
	entriesBetweenSaves = 1 << 16
)

var indexes = store.Hot[index]{Load: loadIndex}

func loadProgress(tx *store.Tx) (p progress, err error) {
	row, found, err := store.Find[[]byte](tx, `SELECT progress FROM tally_progress WHERE agent = $1`, tx.Agent())
	if found {
		err = json.Unmarshal(row, &p)
	}
	return p, err
}

func loadIndex(tx *store.Tx) (index, error) {
	secret, err := SecretOf(tx)
	if err != nil {
		return index{}, err
	}
	p, err := loadProgress(tx)
	if err != nil {
		return index{}, err
	}
	x := index{secret: secret, reader: reader{place: p.Place, clock: p.Clock}, nodes: nodes{}, saved: p.Place}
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
func openIndex(tx *store.Tx, shapes []shape) (*index, error) {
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
	for i := range shapes {
		if x.counterOf(&shapes[i]) == nil {
			x.counters = append(x.counters, newCounter(shapes[i]))
		}
	}
	hasNewShapes := len(x.counters) > known
	if hasNewShapes {
		x.reader, x.caughtUp = reader{}, false
		if err := x.catchUp(tx, x.counters[known:]); err != nil {
			return nil, err
		}
	}
	if !tx.Writable() {
		return &x, nil
	}
	if hasNewShapes || x.reader.place-x.saved >= placeOf(recordsBetweenSaves) {
		if err := x.save(tx); err != nil {
			return nil, err
		}
	}
	indexes.Set(tx, x)
	return &x, nil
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
	err := x.reader.readOn(tx, !x.caughtUp, func(call *Call) error {
		entries := 0
		for i := range counters {
			counters[i].note(x.secret, call)
			entries += len(counters[i].recent)
		}
		if entries < entriesBetweenSaves || !tx.Writable() {
			return nil
		}
		spilled = true
		return x.storeRecent(tx)
	})
	x.caughtUp = true
	if err != nil || !spilled {
		return err
	}
	return x.save(tx)
}

func (x *index) storeRecent(tx *store.Tx) error {
	b := batch{tx: tx, stored: x.nodes, changed: map[nodeName]*node{}}
	for i := range x.counters {
		c := &x.counters[i]
		for j := range c.recent {
			if err := b.store(&c.shape, &c.recent[j]); err != nil {
				return err
			}
		}
		c.recent = nil
	}
	x.nodes = b.write()
	return nil
}

func (x *index) save(tx *store.Tx) error {
	if err := x.storeRecent(tx); err != nil {
		return err
	}
	p := progress{Place: x.reader.place, Clock: x.reader.clock}
	for _, c := range x.counters {
		p.Shapes = append(p.Shapes, c.shape)
	}
	for _, call := range x.reader.pending {
		p.Pending = append(p.Pending, pendingAt{Began: call.Began, Time: call.Time, Repeated: call.Repeated, Resent: call.Resent})
	}
	x.saved = p.Place
	return p.save(tx)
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
