package search

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// class is the runs that have the same traits.
type class struct {
	traits
	runs     int
	spelling string // of the traits, as it is stored
}

// classes holds each under its number, from 1.
type classes map[int64]*class

func readClasses(tx *store.Tx) (classes, error) {
	all := classes{}
	err := store.Each(tx, func(row struct {
		Number int64
		Runs   int
		Traits []byte
	}) error {
		c := &class{runs: row.Runs, spelling: string(row.Traits)}
		if json.Unmarshal(row.Traits, &c.traits) != nil {
			return errBadIndex
		}
		all[row.Number] = c
		return nil
	}, `SELECT number, runs, traits FROM search_classes WHERE agent = $1`, tx.Agent())
	return all, err
}

// change puts runs into the index. It is worked out in one transaction, which need not hold a lock, and may be written in another.
type change struct {
	// anew says that it replaces all that the index holds.
	anew bool

	classes    classes
	numbers    map[string]int64 // of the classes, by their spelling
	lastNumber int64
	recounted  map[int64]bool

	entries []entry
	bytes   int // of their texts

	rewrites []rewrite // in the order of their blocks
}

// rewrite replaces one block with one or more.
type rewrite struct {
	start  string
	before census
	growth census
	parts  []packedBlock
}

func (r *rewrite) write(tx *store.Tx) {
	for class := range r.before {
		tx.Queue(`DELETE FROM search_postings WHERE agent = $1 AND class = $2 AND start = $3`, tx.Agent(), class, r.start)
	}
	for class, by := range r.growth {
		if by != 0 {
			tx.Queue(`UPDATE search_postings SET total = total + $4 WHERE agent = $1 AND class = $2 AND start > $3`,
				tx.Agent(), class, r.start, by)
		}
	}
	for i := range r.parts {
		r.parts[i].write(tx)
	}
}

func newChange(tx *store.Tx, anew bool) (c *change, err error) {
	c = &change{anew: anew, classes: classes{}, numbers: map[string]int64{}, recounted: map[int64]bool{}}
	if !anew {
		c.classes, err = readClasses(tx)
	}
	for number, known := range c.classes {
		c.numbers[known.spelling], c.lastNumber = number, max(c.lastNumber, number)
	}
	return c, err
}

// add reads a run as it stands. An id that names none is passed over, since the chain keeps its topics in the same column.
func (c *change) add(tx *store.Tx, id string) error {
	run, found, err := runs.Get(tx, id)
	if err != nil || !found {
		return err
	}
	told, err := Tell(tx, run)
	if err != nil {
		return err
	}
	e := told.entry()
	if e.class, err = c.classOf(told.traits()); err != nil {
		return err
	}
	c.entries = append(c.entries, e)
	c.bytes += len(e.text)
	return nil
}

func (c *change) classOf(t traits) (int64, error) {
	spelled, err := json.Marshal(t)
	if err != nil {
		return 0, err
	}
	spelling := string(spelled)
	if c.numbers[spelling] == 0 {
		c.lastNumber++
		c.numbers[spelling], c.classes[c.lastNumber] = c.lastNumber, &class{traits: t, spelling: spelling}
	}
	return c.numbers[spelling], nil
}

// pack works out the blocks that hold the runs that were added.
func (c *change) pack(tx *store.Tx) (err error) {
	byStart := map[string][]entry{}
	for _, e := range c.entries {
		start := ""
		if !c.anew {
			if start, err = startOf(tx, e.id); err != nil {
				return err
			}
		}
		byStart[start] = append(byStart[start], e)
	}
	for _, start := range slices.Sorted(maps.Keys(byStart)) {
		if err := c.packBlock(tx, start, byStart[start]); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) packBlock(tx *store.Tx, start string, entries []entry) (err error) {
	var b block
	if !c.anew {
		if b, err = readWhole(tx, start); err != nil {
			return err
		}
	}
	r := rewrite{start: start, before: b.census(), growth: census{}}
	for _, e := range entries {
		if replaced := b.put(e); replaced != 0 {
			r.growth[replaced]--
		}
		r.growth[e.class]++
	}
	for class, by := range r.growth {
		c.recount(class, by)
	}
	for _, part := range b.split() {
		packed, err := part.pack(c.classes)
		if err != nil {
			return err
		}
		r.parts = append(r.parts, packed)
	}
	c.rewrites = append(c.rewrites, r)
	return nil
}

func (c *change) recount(number int64, by int) {
	if known := c.classes[number]; known != nil {
		known.runs += by
		c.recounted[number] = true
	}
}

func (c *change) write(tx *store.Tx) {
	if c.anew {
		empty(tx)
	}
	for i := range c.rewrites {
		c.rewrites[i].write(tx)
	}
	for number := range c.recounted {
		tx.Queue(`DELETE FROM search_classes WHERE agent = $1 AND number = $2`, tx.Agent(), number)
		if known := c.classes[number]; known.runs > 0 {
			tx.Insert(`search_classes (agent, number, runs, traits)`, tx.Agent(), number, known.runs, []byte(known.spelling))
		}
	}
}

func empty(tx *store.Tx) {
	for _, table := range []string{"search_classes", "search_blocks", "search_postings"} {
		tx.Queue(`DELETE FROM `+table+` WHERE agent = $1`, tx.Agent())
	}
}
