package kill

// A pause is a record in the agent's chain, which anyone may write. It is in force until a later record bears the owner's
// signature on the end of that very pause. It has no flag, so there is no file or row whose change would end it,
// and nothing that a resumption writes could undo a kill.

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// PauseTopic stands where a run's id does in the records of pausing and resuming, so that they are found without reading the chain.
const PauseTopic = "pauses"

const pauseKind = "pause"

// ErrPaused says that an agent may not act until its owner resumes it.
var ErrPaused = errors.New("the agent is paused")

// Pause is a time in which an agent was paused, or still is.
type Pause struct {
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`

	id    pauseID
	until time.Time // zero while it is in force
}

// pauseID names a pause by its record. It is what the owner signs to end it.
type pauseID struct {
	Record int64      `json:"pause"`
	Hash   audit.Hash `json:"hash"`
}

// pauses are an agent's, the oldest first.
type pauses []Pause

// inForce returns the pause that has not ended, or nil.
func (all pauses) inForce() *Pause {
	if len(all) == 0 || !all[len(all)-1].until.IsZero() {
		return nil
	}
	return &all[len(all)-1]
}

// latest returns the number of the latest pause's record, or 0.
func (all pauses) latest() int64 {
	if len(all) == 0 {
		return 0
	}
	return all[len(all)-1].id.Record
}

func readPauses(tx *store.Tx) (pauses, error) {
	records, err := audit.OfRun(tx, PauseTopic)
	if err != nil {
		return nil, err
	}
	var all pauses
	for _, record := range records {
		if record.Kind == pauseKind {
			pause := Pause{id: pauseID{Record: record.Number, Hash: record.Hash}}
			if err := json.Unmarshal(record.Body, &pause); err != nil {
				return nil, fmt.Errorf("record %d of `%s`: %w", record.Number, tx.Agent(), err)
			}
			all = append(all, pause)
		} else if all, err = all.end(tx, record); err != nil {
			return nil, err
		}
	}
	marks, err := audit.MarksOf(tx)
	if marks.LastPause > all.latest() {
		all = append(all, Pause{Since: tx.Now(), Reason: "the record of its pause is gone", id: pauseID{Record: marks.LastPause}})
	}
	return all, err
}

// end applies the record of a resumption. One that the owner has not signed changes nothing.
func (all pauses) end(tx *store.Tx, record audit.Record) (pauses, error) {
	ended, err := owner.VerifyRecord[pauseID](tx, record)
	switch open := all.inForce(); {
	case errors.Is(err, owner.ErrBadSignature) || record.Kind != audit.ResumptionKind:
	case err != nil:
		return nil, err
	case open != nil && open.id == ended:
		open.until = record.Time
	case ended.Record > all.latest(): // the record of that pause is gone
		all = append(all, Pause{Since: record.Time, id: ended, until: record.Time})
	}
	return all, nil
}

// PauseOf returns the pause that is in force for the transaction's agent, or nil. An agent that has ended may have one too.
// A process that runs the agent asks its Watcher, which is cheaper.
func PauseOf(tx *store.Tx) (*Pause, error) {
	all, err := readPauses(tx)
	return all.inForce(), err
}

// ShownState is State, which also tells a paused agent from one that may act.
func ShownState(tx *store.Tx) (registry.State, error) {
	state, err := State(tx)
	if err != nil || state != registry.Alive {
		return state, err
	}
	pause, err := PauseOf(tx)
	if pause != nil {
		return registry.Paused, nil
	}
	return state, err
}

// TimePaused returns for how long the agent has been paused since a moment.
func TimePaused(tx *store.Tx, since time.Time) (time.Duration, error) {
	all, err := readPauses(tx)
	var total time.Duration
	for _, pause := range all {
		from, until := pause.Since, pause.until
		if from.Before(since) {
			from = since
		}
		if until.IsZero() {
			until = tx.Now()
		}
		total += max(until.Sub(from), 0)
	}
	return total, err
}

// RecordPause pauses the transaction's agent as of a time, and reports false if it is paused already.
// No action follows that record in the chain until the owner resumes the agent.
func RecordPause(tx *store.Tx, since time.Time, reason string) (bool, error) {
	inForce, err := PauseOf(tx)
	if err != nil || inForce != nil {
		return false, err
	}
	number, err := audit.AppendJSON(tx, pauseKind, PauseTopic, Pause{Since: since, Reason: reason})
	if err != nil {
		return false, err
	}
	return true, audit.Mark(tx, func(m *audit.Marks) { m.LastPause = number })
}

// Resume ends the pause of the transaction's agent under the owner's signature, and reports false if it was not paused.
// It returns an *Error for an agent that has ended.
func Resume(tx *store.Tx, key *owner.Key) (bool, error) {
	if err := Check(tx); err != nil {
		return false, err
	}
	inForce, err := PauseOf(tx)
	if err != nil || inForce == nil {
		return false, err
	}
	if err := owner.RecordUnder(tx, key, audit.ResumptionKind, PauseTopic, inForce.id); err != nil {
		return false, err
	}
	head, err := audit.Last(tx)
	if err != nil {
		return false, err
	}
	return true, audit.Mark(tx, func(m *audit.Marks) { m.LastResume = head.Number })
}
