package host

import (
	"context"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
)

type (
	// Batch says what Agent.Run runs. The zero Batch runs the host file's input, or one run if it has none.
	Batch = run.Batch
	// Options are the settings that the runs of a batch or a session share.
	Options = run.Options
	// Record is one record of an input.
	Record = run.Record
	// Session runs records one at a time, as its caller hands them in.
	Session = run.Session

	// Result is what became of one record.
	Result = run.Result
	// Account tells what a run did and why. It holds no secret.
	Account = journal.Account
	// Status is how a run stands.
	Status = journal.Status
	// Summary adds up a batch.
	Summary = run.Summary
	// OracleUse adds up a batch's exchanges with one oracle.
	OracleUse = run.OracleUse
)

// The statuses. A run that is running or waiting is unfinished, and every other status is final.
const (
	Running   = journal.Running
	Waiting   = journal.Waiting
	Done      = journal.Done
	Failed    = journal.Failed
	Killed    = journal.Killed
	Cancelled = journal.Cancelled
	Replaced  = journal.Replaced
)

// Outcome is something that became of a run. Account.Has tests for one, and Options.Again and admin.RunFilter take them.
type Outcome = journal.Ending

// The outcomes.
const (
	OutcomeFailed    = journal.EndedFailed
	OutcomeRefused   = journal.EndedRefused
	OutcomeAbstained = journal.EndedAbstained
	OutcomeUnmet     = journal.EndedUnmet
	OutcomeWaiting   = journal.EndedWaiting
	OutcomeHeld      = journal.EndedHeld
	OutcomeLapsed    = journal.EndedLapsed
)

// ParseOutcome returns the outcome of this name.
func ParseOutcome(name string) (Outcome, error) { return journal.ParseEnding(name) }

// DefaultJobs is how many runs go at once unless Batch.Jobs says otherwise.
const DefaultJobs = run.DefaultJobs

// ErrDiverged says that a program, given its recorded answers, did something else than its records say.
var ErrDiverged = run.ErrDiverged

// ErrErased says that a run cannot be replayed, because its text, or memory that it read, has been erased.
var ErrErased = run.ErrErased

// Replay derives a run anew from its records, with no sensor, model or tool: each call, each decision of the gate and the end.
// Any difference is an error that wraps ErrDiverged. Trace, which may be nil, is given each line of the run's trace.
func Replay(ctx context.Context, s *Store, id string, trace func(line string)) (Account, error) {
	return run.Replay(ctx, s, id, trace)
}

type (
	// Call is one attempt at an action, as an Account tells it.
	Call = journal.Call
	// Judgments are the oracle's answers in an Account.
	Judgments = journal.Judgments
)

// How a Call stands.
const (
	CallDone    = journal.CallDone
	CallRefused = journal.CallRefused
	CallWaiting = journal.CallWaiting
	CallFailed  = journal.CallFailed
	CallInDoubt = journal.CallInDoubt
)

// ForHuman is the Result.WaitsFor of a run that is parked until a human answers.
const ForHuman = runs.ForHuman
