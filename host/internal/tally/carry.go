package tally

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
)

// This file keeps the calls that the chain does not hold.

// Each gives visit all the agent's calls in digested form, the carried ones included. They are keyed with [SecretOf].
func Each(tx *store.Tx, visit func(Call) error) error {
	d, err := NewDigester(tx)
	if err != nil {
		return err
	}
	return readAll(tx, func(call *Call) error { return visit(d.Digest(call)) })
}

// Digester takes the outside text out of an agent's calls.
type Digester struct {
	Secret   Secret
	totalled []string
}

// NewDigester returns that of the transaction's agent.
func NewDigester(tx *store.Tx) (Digester, error) {
	x, err := indexes.Get(tx) // which is in memory, so that the note of a call costs no query
	return Digester{Secret: x.secret, totalled: x.totalledPaths()}, err
}

// Digest returns the call in digested form.
func (d Digester) Digest(call *Call) Call { return call.digested(d.Secret, d.totalled) }

// OfRun returns the calls of one run as they stand. Those that the chain holds are not digested.
func OfRun(tx *store.Tx, run string) (calls []*Call, err error) {
	records, err := audit.OfRun(tx, run)
	if err != nil {
		return nil, err
	}
	carried := carriedAfter{spent: true}
	if carried.page, err = queryCarried(tx, `run = $2`, run); err != nil {
		return nil, err
	}
	slices.SortFunc(carried.page, func(a, b *Call) int { return cmp.Compare(a.place(), b.place()) })
	visit := func(call *Call) error {
		calls = append(calls, call)
		return nil
	}
	var r reader
	if err := r.takeAll(tx, records, &carried, visit); err != nil {
		return nil, err
	}
	err = r.takeCarried(tx, &carried, never, visit)
	return append(calls, r.pending...), err
}

// Carry keeps the calls of runs in digested form. Call it just before their records are erased, in the same transaction.
func Carry(tx *store.Tx, runs []string) error {
	d, err := NewDigester(tx)
	if err != nil {
		return err
	}
	var calls []Call
	for _, run := range runs {
		ofRun, err := OfRun(tx, run)
		if err != nil {
			return err
		}
		for _, call := range ofRun {
			calls = append(calls, d.Digest(call))
		}
		tx.Queue(`DELETE FROM tally_carried WHERE agent = $1 AND run = $2`, tx.Agent(), run)
	}
	if err := redate(tx, calls); err != nil {
		return err
	}
	for _, call := range calls {
		if err := keep(tx, call); err != nil {
			return err
		}
	}
	indexes.Forget(tx) // it may hold inputs of these runs, and would not look for carried calls again
	return nil
}

// redate gives calls the times that a reader of the whole chain would, which are later if the clock had been set back.
func redate(tx *store.Tx, calls []Call) error {
	byPlace := map[int64]*Call{}
	var last int64
	for i := range calls {
		byPlace[calls[i].Began], last = &calls[i], max(last, calls[i].Began)
	}
	var r reader
	return audit.EachTime(tx, decisionKind, resultKind, last>>placeBits, func(number int64, at time.Time) {
		r.advance(placeOf(number), at)
		if call, began := byPlace[r.place]; began {
			r.clock.Date(&call.Call)
		}
	})
}

// Adopt adds digested calls that the chain lacks: a predecessor's, or those that a restore has lost. They keep their times, and
// their order by Began and Ended, and come after all that the chain holds now. Each takes the place of a carried or a pending call
// of the same run and action, so adopting it again changes nothing but its order. The secret is that of their digests.
func Adopt(tx *store.Tx, secret Secret, calls []Call) error {
	if len(calls) == 0 {
		return nil
	}
	last, err := store.One[int64](tx, `SELECT MAX(place) FROM tally_carried WHERE agent = $1`, tx.Agent())
	if err != nil {
		return err
	}
	own, err := SecretOf(tx)
	if err != nil {
		return err
	}
	if own != secret && last != 0 {
		return fmt.Errorf("`%s` cannot take over earlier calls: their digests have another key than those that it holds", tx.Agent())
	}
	secret.save(tx)
	head, err := audit.Last(tx)
	if err != nil {
		return err
	}

	var places []int64
	for _, call := range calls {
		places = append(places, call.Began, call.place())
	}
	slices.Sort(places)
	first := max(last, placeOf(head.Number)) + 1
	moved := func(place int64) int64 {
		rank, _ := slices.BinarySearch(places, place)
		return first + int64(rank)
	}
	for _, call := range calls {
		call.Began, call.Ended = moved(call.Began), moved(call.place())
		if call.State == history.Pending {
			call.Ended = 0
		}
		if err := keep(tx, call); err != nil {
			return err
		}
	}
	return dropIndex(tx)
}

func forget(tx *store.Tx, run string, action int) {
	tx.Queue(`DELETE FROM tally_carried WHERE agent = $1 AND run = $2 AND action = $3`, tx.Agent(), run, action)
}

func keep(tx *store.Tx, call Call) error {
	text, err := json.Marshal(call)
	if err != nil {
		return err
	}
	forget(tx, call.Run, call.Action)
	tx.Insert(`tally_carried (agent, place, run, action, digested)`, tx.Agent(), call.place(), call.Run, call.Action, text)
	return nil
}

// carriedAfter reads the carried calls after a place, a page at a time.
type carriedAfter struct {
	place int64
	page  []*Call
	spent bool
}

// upTo gives visit the next calls, as far as a place.
func (c *carriedAfter) upTo(tx *store.Tx, place int64, visit func(*Call) error) (err error) {
	for {
		if len(c.page) == 0 && !c.spent {
			if c.page, err = readCarried(tx, c.place, pageSize); err != nil {
				return err
			}
			c.spent = len(c.page) < pageSize
		}
		if len(c.page) == 0 || c.page[0].place() > place {
			return nil
		}
		call := c.page[0]
		c.place, c.page = call.place(), c.page[1:]
		if err := visit(call); err != nil {
			return err
		}
	}
}

func readCarried(tx *store.Tx, after int64, limit int) ([]*Call, error) {
	return queryCarried(tx, `place > $2 ORDER BY place LIMIT $3`, after, limit)
}

func queryCarried(tx *store.Tx, condition string, args ...any) (calls []*Call, err error) {
	err = store.Each(tx, func(text []byte) error {
		call := new(Call)
		calls = append(calls, call)
		return json.Unmarshal(text, call)
	}, `SELECT digested FROM tally_carried WHERE agent = $1 AND `+condition, append([]any{tx.Agent()}, args...)...)
	return calls, err
}
