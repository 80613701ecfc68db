package runs

import (
	"strconv"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file lists runs by what their table says. Package search finds them by what happened in them.

const pageSize = 256

// Range is the ids from From up to, and without, Before. An empty Before is no bound.
type Range struct{ From, Before string }

// End returns an id above all those in the range.
func (r Range) End() string {
	const aboveAll = "zzzzzzzzzzzzzz"
	if r.Before == "" {
		return aboveAll
	}
	return r.Before
}

// Holds reports whether an id is in the range.
func (r Range) Holds(id string) bool { return r.From <= id && id < r.End() }

// Between returns the ids of the runs that began from one time up to another.
func Between(from, before time.Time) Range {
	return Range{From: momentOf(from), Before: momentOf(before)}
}

// An id opens with its time, in microseconds and in base 32. That takes momentLength digits from 2005 to 3111.
const (
	momentBase   = 32
	momentLength = 11
	firstMoment  = 1 << 50
	lastMoment   = 1<<55 - 1
)

func momentOf(t time.Time) string {
	return strconv.FormatInt(min(max(t.UnixMicro(), firstMoment), lastMoment), momentBase)
}

// Began returns the time at which the run with this id began.
func Began(id string) time.Time {
	microseconds, _ := strconv.ParseInt(id[:min(len(id), momentLength)], momentBase, 64) // any id of ours parses
	return time.UnixMicro(microseconds)
}

// Latest returns up to limit of the agent's runs in a range, the newest first.
func Latest(tx *store.Tx, ids Range, limit int) ([]Run, error) { return latest(tx, `TRUE`, ids, limit) }

// LatestUnfinished is Latest for the runs that are parked or running.
func LatestUnfinished(tx *store.Tx, ids Range, limit int) ([]Run, error) {
	return latest(tx, `status IN ('running', 'waiting')`, ids, limit)
}

func latest(tx *store.Tx, condition string, ids Range, limit int) ([]Run, error) {
	return store.All[Run](tx, selectRuns+`WHERE agent = $1 AND id >= $2 AND id < $3 AND `+condition+` ORDER BY id DESC LIMIT $4`,
		tx.Agent(), ids.From, ids.End(), limit)
}

// Get returns the run with this id, if the transaction's agent has it.
func Get(tx *store.Tx, id string) (Run, bool, error) {
	return store.Find[Run](tx, selectRuns+`WHERE agent = $1 AND id = $2`, tx.Agent(), id)
}

// StandingFor returns the run that stands for a key, and a later failure to run its record. The key may be secret or erased.
func StandingFor(tx *store.Tx, key string) (found []Run, err error) {
	run, hasRun, err := OfKey(tx, key)
	if err != nil {
		return nil, err
	}
	failure, failed, err := findByName[Run](tx, selectRuns+`WHERE agent = $1 AND slot = $2 ORDER BY id DESC LIMIT 1`,
		rejectedPrefix+keySlot(key))
	if failed && failure.ID > run.ID {
		found = append(found, failure)
	}
	if hasRun {
		found = append(found, run)
	}
	return found, err
}

// HasRun reports whether the agent has had a run that was not a dry one.
func HasRun(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND slot > '')
		OR EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND content = $2)`, tx.Agent(), callContent)
}

// eachRun visits the agent's runs that meet an SQL condition, the oldest first. Visit may use the transaction.
func eachRun(tx *store.Tx, condition string, visit func(Run) error) error {
	for after := ""; ; {
		page, err := store.All[Run](tx, selectRuns+`WHERE agent = $1 AND id > $2 AND `+condition+` ORDER BY id LIMIT $3`,
			tx.Agent(), after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, run := range page {
			if err := visit(run); err != nil {
				return err
			}
		}
		after = page[len(page)-1].ID
	}
}
