package action

import (
	"context"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Recorder writes one run's records under that run's lease. It gathers them in memory, and they go with the run's next
// transaction. What a crash loses that way are answers that nothing has acted on.
type Recorder struct {
	Store   *store.Store
	Row     runs.Run
	Log     *journal.Log
	Account journal.Account
	// Preface, if set, is recorded before the next record. A resumed run that has nothing new to say thus leaves none.
	Preface journal.Body

	// unsaved says that something which has happened outside is still only in the log.
	unsaved bool
}

// Record puts a record into the run's next transaction.
func (r *Recorder) Record(body journal.Body) {
	r.RecordPreface()
	r.Log.Add(body)
	r.Account.Note(body)
}

// RecordPreface is for a caller that is about to append a record inside a transaction.
func (r *Recorder) RecordPreface() {
	if preface := r.Preface; preface != nil {
		r.Preface = nil
		r.Record(preface)
	}
}

// Book puts a write that follows from something which has happened into the run's next transaction.
func (r *Recorder) Book(write func(*store.Tx) error) {
	r.Log.Later(write)
	r.unsaved = true
}

// Commit writes what has gathered, and whatever also writes. It is not cancelled: what has happened must be recorded.
func (r *Recorder) Commit(ctx context.Context, also func(*store.Tx) error) error {
	return r.commit(ctx, r.Store.Update, also)
}

// CommitUnsynced is Commit for what a power cut may lose. See store.UpdateUnsynced.
func (r *Recorder) CommitUnsynced(ctx context.Context, also func(*store.Tx) error) error {
	return r.commit(ctx, r.Store.UpdateUnsynced, also)
}

type updateFunc func(ctx context.Context, agent string, fn func(*store.Tx) error) error

func (r *Recorder) commit(ctx context.Context, update updateFunc, also func(*store.Tx) error) error {
	row := r.Row // a copy, in case the transaction fails
	err := update(context.WithoutCancel(ctx), row.Agent, func(tx *store.Tx) error { return r.write(tx, &row, also) })
	if err == nil {
		r.Row, r.unsaved = row, false
	}
	return err
}

// CommitSoon is the last Commit of a run whose end nobody has to wait for. See store.UpdateSoon.
func (r *Recorder) CommitSoon(also func(*store.Tx) error, done func(error)) {
	row := r.Row
	r.Store.UpdateSoon(row.Agent, func(tx *store.Tx) error { return r.write(tx, &row, also) }, done)
}

func (r *Recorder) write(tx *store.Tx, row *runs.Run, also func(*store.Tx) error) error {
	if err := row.Save(tx); err != nil {
		return err
	}
	if err := r.Log.Flush(tx); err != nil {
		return err
	}
	if also == nil {
		return nil
	}
	return also(tx)
}

// SaveResult commits the last action's result, if that is not on disk yet. Call it before waiting for anything outside.
func (r *Recorder) SaveResult(ctx context.Context) error {
	if !r.unsaved {
		return nil
	}
	return r.Commit(ctx, nil)
}

func (r *Recorder) recordResult(a *Action, outcome journal.Outcome, result gate.Result) *journal.Concluded {
	path := bind.OutputsPath(a.Name)
	reply := r.Log.Show(path, result.Outputs)
	if outcome == journal.CallInDoubt && len(reply.Fields()) > 0 {
		// The owner must tell from this reply what has happened, so it stands whole where no export reaches it.
		const longest = 300
		result.Detail += "; the reply is " + secret.Withheld
		result.Said = source.Shorten(r.Log.Text(string(value.AppendJSON(nil, reply))), longest)
	}
	if a.KeptOutputs != nil {
		result.Outputs = a.KeptOutputs(result.Outputs)
	}
	concluded := &journal.Concluded{
		Action:     a.Number,
		Outcome:    outcome,
		Outputs:    r.Log.Seal(path, result.Outputs),
		Detail:     r.Log.Text(result.Detail),
		Said:       r.Log.SealSaid(result.Said),
		Unanswered: outcome == journal.CallFailed && result.Ending == gate.Unknown,
	}
	r.Record(concluded)
	r.unsaved = true
	return concluded
}

// Withdraw takes back a permitted call that has changed nothing outside, so that it can come to the gate afresh.
// Its money is free again, and its approval can be used again.
func (r *Recorder) Withdraw(permitted *journal.Decided, cause gate.Result) *journal.Concluded {
	concluded := &journal.Concluded{
		Action: permitted.Action, Outcome: journal.CallUndone, Outage: true,
		Detail: r.Log.Text(cause.Detail), Said: r.Log.SealSaid(cause.Said),
	}
	r.Record(concluded)
	r.Row.InFlight = false
	r.tookNoEffect(permitted.Action, false)
	r.Book(func(tx *store.Tx) error {
		if permitted.Request != "" {
			inbox.GiveBack(tx, permitted.Request)
		}
		if key := permitted.PaymentKey(); key != "" {
			return treasury.Release(tx, key)
		}
		return nil
	})
	return concluded
}

// tookNoEffect says that the latest attempt at an action does not count as acting. With onlyRead, it may have been carried out.
func (r *Recorder) tookNoEffect(action int, onlyRead bool) {
	r.Row.Effects--
	r.Book(func(tx *store.Tx) error { return r.Row.NoteNoEffect(tx, action, onlyRead) })
}

// GiveUpOn ends a permitted call with no effect whose answer was lost. It may have been carried out, and so counts for the limits.
func (r *Recorder) GiveUpOn(permitted *journal.Decided) *journal.Concluded {
	concluded := &journal.Concluded{Action: permitted.Action, Outcome: journal.CallFailed, Unanswered: true, Detail: "its answer was lost"}
	r.Record(concluded)
	r.Row.InFlight = false
	r.Book(func(tx *store.Tx) error { return tally.NoteResult(tx, r.Row.ID, concluded) })
	return concluded
}
