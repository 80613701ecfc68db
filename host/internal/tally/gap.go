package tally

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
)

// This file brings back the calls of a gap from the notes (notes.go). What those leave open becomes a pending call, which may count
// and so closes a limit and a prerequisite alike. It has no run that could be resolved, so the owner settles it with SettleLost.

// Recover carries the calls that the chain has lost. Call it after audit.Reopen, before the gap is recorded or its runs are held.
func Recover(tx *store.Tx) error {
	lost, err := readLost(tx)
	if err != nil {
		return err
	}
	secret, err := SecretOf(tx)
	if err != nil {
		return err
	}
	holds, err := holdsDigests(tx)
	if err != nil {
		return err
	}
	if !holds {
		secret = cmp.Or(lost.lastSecret, secret)
	}

	var calls []Call
	refusalsAreNoted := lost.anyInFull
	for _, noted := range lost.calls {
		carried, err := queryCarried(tx, `run = $2 AND action = $3`, noted.Call.Run, noted.Call.Action)
		if err != nil {
			return err
		}
		if len(carried) > 0 && !carried[0].onlyDatesResend() {
			continue // by an earlier recovery
		}
		if noted.Secret != secret {
			noted.Call.blur()
			refusalsAreNoted = false
		}
		if !noted.takenBack {
			noted.Call.Lost = noted.Call.State == history.Pending
			calls = append(calls, noted.Call)
		}
	}

	unnoted, err := unnotedCalls(tx, refusalsAreNoted)
	if err != nil {
		return err
	}
	if unnoted.Gap != history.NoGap {
		unnoted.Began = lost.line + 1
		calls = append(calls, unnoted)
	}
	if err := Adopt(tx, secret, calls); err != nil {
		return err
	}
	return dateResends(tx, lost.resent)
}

// dateResends is for the calls that the chain holds in doubt, and that were sent again in the gap. Each is carried at the place
// of its own decision, to which it lends the time of its last attempt.
func dateResends(tx *store.Tx, resent map[actionID]time.Time) error {
	if len(resent) == 0 {
		return nil
	}
	d, err := NewDigester(tx)
	if err != nil {
		return err
	}
	for id, at := range resent {
		calls, err := OfRun(tx, id.run)
		if err != nil {
			return err
		}
		for _, call := range calls {
			if call.Action != id.number || call.State != history.Pending || !at.After(call.LastSent()) {
				continue
			}
			call.Resent = at
			if err := keep(tx, d.Digest(call)); err != nil {
				return err
			}
		}
	}
	return dropIndex(tx)
}

// onlyDatesResend reports whether a carried call is one that dateResends has left. An adopted one lies between two records.
func (c *Call) onlyDatesResend() bool {
	return c.State == history.Pending && c.Began == placeOf(c.Began>>placeBits)
}

// unnotedCalls returns a call that stands for whatever may have happened in the gap without leaving a note.
func unnotedCalls(tx *store.Tx, refusalsAreNoted bool) (Call, error) {
	head, err := audit.Last(tx)
	call := Call{Action: int(head.Number)}
	call.Run, call.Lost = "gap of "+tx.Agent(), true
	_, kept, unreadable := audit.Kept(tx.Store(), tx.Agent())
	switch {
	case unreadable != nil: // the notes may have gone with the checkpoint
		call.Gap, call.Time = history.AnyCalls, tx.Now()
	case kept.Head == head.Hash: // only the key was lost
	case head.Format == 1 || kept.Format <= 1: // the first release noted no action
		call.Gap, call.Time = history.AnyCalls, kept.Time
	case !refusalsAreNoted:
		call.Gap, call.Time = history.AnyRefusals, kept.Time
	}
	return call, err
}

// blur leaves of a call only its tool and its time.
func (c *Call) blur() {
	c.State, c.Ended, c.Approved, c.Digested, c.Lost = history.Pending, 0, true, nil, true
}

type actionID struct {
	run    string
	number int
}

// lostCall has no Secret if only the note of its action tells of it.
type lostCall struct {
	callNote
	decision  int64
	takenBack bool
}

// lostCalls gathers, from the notes, the latest attempt at each action whose decision the chain lacks.
type lostCalls struct {
	tx    *store.Tx
	calls map[actionID]*lostCall
	// resent has the last lost attempt at each action whose first attempt the chain does hold.
	resent map[actionID]time.Time
	// line counts the notes, and gives the calls their order.
	line       int64
	anyInFull  bool
	lastSecret Secret
}

func readLost(tx *store.Tx) (*lostCalls, error) {
	lost := &lostCalls{tx: tx, calls: map[actionID]*lostCall{}, resent: map[actionID]time.Time{}}
	var failure error
	err := tx.Notes(runs.ActionNotes).Each(func(line string) {
		if failure == nil {
			failure = lost.take(line)
		}
	})
	return lost, cmp.Or(err, failure)
}

func (l *lostCalls) take(line string) error {
	l.line++
	if action, ok := runs.ParseActionNote(line); ok {
		call := Call{Action: action.Action}
		call.Tool, call.Run, call.Time = action.Tool, action.Run, action.Time
		return l.begin(action.Decision, callNote{Call: call})
	}
	if retraction, ok := runs.ParseRetraction(line); ok {
		l.retract(retraction)
		return nil
	}

	var decision int64
	var id actionID
	var sealed string
	if _, err := fmt.Sscanf(line, resultFormat, &id.run, &id.number, &sealed); err == nil {
		return l.end(id, sealed)
	}
	if _, err := fmt.Sscanf(line, decisionFormat, &decision, &id.run, &sealed); err == nil {
		return l.beginInFull(decision, sealed)
	}
	var micro int64
	if _, err := fmt.Sscanf(line, resendFormat, &decision, &id.run, &id.number, &micro); err == nil {
		return l.resend(decision, id, time.UnixMicro(micro).UTC())
	}
	return nil // it was cut short
}

func (l *lostCalls) resend(decision int64, id actionID, at time.Time) error {
	if begun := l.calls[id]; begun != nil {
		if at.After(begun.Call.Resent) {
			begun.Call.Resent = at
		}
		return nil
	}
	lost, err := runs.DecisionIsLost(l.tx, id.run, decision)
	if lost && at.After(l.resent[id]) {
		l.resent[id] = at
	}
	return err
}

func (l *lostCalls) beginInFull(decision int64, sealed string) error {
	noted, err := openNote(l.tx, sealed)
	if noted == nil || err != nil {
		return err
	}
	l.anyInFull, l.lastSecret = true, noted.Secret
	return l.begin(decision, *noted)
}

func (l *lostCalls) begin(decision int64, noted callNote) error {
	id := actionID{run: noted.Call.Run, number: noted.Call.Action}
	delete(l.calls, id)
	delete(l.resent, id)
	lost, err := runs.DecisionIsLost(l.tx, id.run, decision)
	if !lost {
		return err
	}
	noted.Call.Began = l.line
	if noted.Call.State != history.Pending {
		noted.Call.Ended = l.line
	}
	l.calls[id] = &lostCall{callNote: noted, decision: decision}
	return nil
}

func (l *lostCalls) end(id actionID, sealed string) error {
	begun := l.calls[id]
	if begun == nil {
		return nil
	}
	result, err := openNote(l.tx, sealed)
	if result == nil || err != nil || result.Secret != begun.Secret {
		return err
	}
	fields := map[string]history.Field{}
	maps.Copy(fields, result.Call.Digested)
	maps.Copy(fields, begun.Call.Digested) // an input comes before an output of the same name
	begun.Call.State, begun.Call.Ended, begun.Call.Digested = result.Call.State, l.line, fields
	return nil
}

// retract takes back a call that never left, or that was declined and has no note of that.
func (l *lostCalls) retract(r runs.Retraction) {
	begun := l.calls[actionID{run: r.Run, number: r.Action}]
	if begun != nil && begun.decision <= r.Records && begun.Call.State == history.Pending && !r.OnlyRead {
		begun.takenBack = true
	}
}

// Lost returns the calls that only the owner can settle.
func Lost(tx *store.Tx) (lost []*Call, err error) {
	var carried carriedAfter
	err = carried.upTo(tx, math.MaxInt64, func(call *Call) error {
		if call.Lost {
			lost = append(lost, call)
		}
		return nil
	})
	return lost, err
}

// SettleLost takes the owner's word that the lost calls were all carried out, or that none was. They then count with the labels
// and amounts that are known of them. A call that only stands for a gap goes either way.
func SettleLost(tx *store.Tx, lost []*Call, done bool) error {
	for _, call := range lost {
		if !done || call.Gap != history.NoGap {
			forget(tx, call.Run, call.Action)
			continue
		}
		settled := *call
		settled.State, settled.Ended, settled.Lost = history.Succeeded, call.Began, false
		settled.Approved = call.Approved && len(call.Digested) > 0 // blur says so of every call
		if err := keep(tx, settled); err != nil {
			return err
		}
	}
	return dropIndex(tx)
}
