// Package action takes one call from the gate to its effect. It needs no engine: whatever can keep a [Recorder] may call it.
//
// [Executor.Execute] is the whole path, in three steps.
//
//  1. Admit (admit.go). One transaction checks the kill switch and the run's lease, reads the treasury and the tallies,
//     asks gate.Decide, spends the owner's approval if one is needed, reserves the money and appends the decision to the
//     audit chain. Only when that is on disk is a permit made. So a crash before the sync leaves nothing done, and a crash
//     after it leaves a record that says the call may have left.
//  2. Carry out. The permit goes to the tool's binding, to the wallet or to a builtin, and is used up there.
//     Ctrl-C does not cut this step, because its result must become known. Only the kill switch does.
//  3. Conclude, by how the call ended.
//     Done or declined: the result is recorded, and the reservation is spent or released in the same transaction.
//     Unavailable: the call is withdrawn, which gives back its money and its approval. After a short wait it starts again
//     at step 1 under the same key, and in the end the run parks. A call that cannot wait fails instead.
//     Unknown: without an effect, that is as good as unavailable. With one, nothing changes: the money stays reserved and
//     the call stays in flight. If the other side still knows the key and acts once for it, the call is sent again
//     (doubt.go); otherwise only the owner can say what happened.
//
// A result is not synced by itself, so that it can share the sync of the next action's admission. The [Recorder]
// remembers that it is unsaved, and it is saved before anything else waits on the network.
package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/lang/value"
)

// Executor carries out the actions of one agent. It is safe for concurrent use, with one Recorder for each run.
type Executor struct {
	Store    *store.Store
	Watcher  *kill.Watcher
	Bindings *bind.Set
	Wallet   wallet.Wallet
	Fence    *Fence
	// Warn is told of what goes wrong without stopping anything.
	Warn func(string)

	filling sync.Mutex
}

// Action is a call, with what must be known to admit it, carry it out and record it.
type Action struct {
	*gate.Call
	Rules gate.Rules
	// Number counts a run's actions from 1. It stays the same on every attempt, and so does the idempotency key made from it.
	Number int
	// Caller is the agent or the delegate that makes the call.
	Caller string
	// Senses fills the placeholders of a binding that are no argument. It may be nil.
	Senses *bind.Senses

	// RecordKey and Judgments are shown to the owner with a request for approval.
	RecordKey string
	Judgments func() []journal.Judgment
	// Lessons is `lineage.lessons`, and ReadsTreasury says that a guard may read that or any other figure of the treasury.
	Lessons       string
	ReadsTreasury bool
	// HasTallies says that some rule of the agent has a tally, though perhaps none on this call.
	HasTallies bool
	// Zone is that of the times which name none.
	Zone *time.Location
	// Now is the time that the current policy was given, in a run under an older program.
	Now time.Time

	// HasEffect says that it matters whether a call with no answer was carried out.
	HasEffect bool
	// SeesDoubt gives the caller an unknown ending as a failure, where the action would otherwise be left in doubt.
	SeesDoubt bool
	// Idempotent says that the other side acts once for each key, so that the call may be sent again.
	Idempotent bool
	// OutputBreach says how a reply differs from the declared outputs, if it does. It may be nil.
	OutputBreach func(outputs value.Value) string
	// KeptOutputs drops from a reply what the tool does not declare. It may be nil.
	KeptOutputs func(outputs value.Value) value.Value
	// CanWait holds the action at an obstacle that would otherwise refuse it, and at an outage that would otherwise fail it.
	CanWait bool
	// RunsAgent says that the action only asks leave to run a delegate, whose own actions come here one by one.
	RunsAgent bool
	// DryRun records the decision, and does nothing else.
	DryRun bool

	// InFlight is the decision that permitted this action earlier, if its result is not known.
	InFlight *journal.Decided
	// SentAt is the time of that decision.
	SentAt time.Time
	// Filled is the digest of the readings in the request that may have left, if it holds any.
	Filled string
	// FailedBefore says that the run was parked on this call. It is then retried only as the other side asks,
	// since each attempt adds to the chain and an outage may last for days.
	FailedBefore bool
	// ParkedOn is the decision that held this action when its run was parked, if the run has recorded nothing since.
	ParkedOn *journal.Decided
	// OnSend is called just before each attempt is carried out. It may be nil.
	OnSend func()
	// OnDecision is told of each decision once that is recorded. It may be nil.
	OnDecision func(*gate.Decision)
	// Incoming is set for a call that came to a guard.
	Incoming *Incoming

	// lacksTurn is set while the action is at the gate without a turn at its server. See turn.go.
	lacksTurn bool
}

// Receipt is what came of an action: the records that it left.
type Receipt struct {
	Decided *journal.Decided
	// Concluded is nil unless the action was permitted and had something to carry out.
	Concluded *journal.Concluded
	// Request holds the action until the owner answers it, and NewRequest says that the owner has not been told of it yet.
	Request    *inbox.Request
	NewRequest bool
	// Repeated says that Decided was not recorded, since it defers the action just as Action.ParkedOn did.
	Repeated bool
	// AwaitsResumption says that the action is deferred for calls in doubt, one of whose runs this pass has yet to take up.
	AwaitsResumption bool
	// Rule is the rule that refused an Incoming call, with none of the values that it read. It is empty if no rule did.
	Rule string
	// Obstacle says that what stopped the action may pass.
	Obstacle bool
	// Result is how the last attempt ended, if this process made one that left no doubt.
	Result *gate.Result
}

// OutageError says that an action is still to be done, and holds neither money nor an approval. The run is to park.
type OutageError struct {
	Tool  string
	Cause string // free of secrets
}

func (e *OutageError) Error() string { return fmt.Sprintf("`%s` is unavailable: %s", e.Tool, e.Cause) }

// Execute takes an action as far as it can go. After an error the run must stop: the action is in doubt or has met an outage,
// the kill switch is on, or the store has failed. Cancelling ctx only ends a wait before an attempt,
// which may then fail with the cause of the cancelling.
func (e *Executor) Execute(ctx context.Context, run *Recorder, a *Action) (Receipt, error) {
	defer e.Fence.Enter(run.Row)()
	if a.InFlight != nil {
		return e.resend(ctx, run, a, doubt{permitted: a.InFlight, since: a.SentAt})
	}

	patience := bind.Patience{OnlyIfAsked: a.FailedBefore}
	for {
		began := e.Store.Now()
		receipt, result, err := e.attempt(ctx, run, a, false)
		if err != nil || result == nil {
			return receipt, err
		}
		if result.Ending == gate.Unknown && a.HasEffect && !a.SeesDoubt && !a.passesOn(*result) {
			return e.resend(ctx, run, a, doubt{permitted: receipt.Decided, since: began, last: result})
		}
		answered := result.Ending == gate.Done || result.Ending == gate.Declined
		if answered || !a.CanWait || e.Watcher.Err() != nil {
			return e.settle(ctx, run, a, receipt.Decided, *result)
		}

		withdrawn := run.Withdraw(receipt.Decided, *result)
		outage := &OutageError{Tool: a.Name, Cause: withdrawn.Detail}
		wait, again := patience.Next(*result)
		if !again || result.Ending == gate.Unknown && !a.Idempotent {
			return Receipt{}, outage
		}
		// Once this is on disk, a crash during the wait leaves nothing in doubt.
		if err := run.SaveResult(ctx); err != nil {
			return Receipt{}, err
		}
		if !Sleep(ctx, wait) {
			return Receipt{}, outage
		}
	}
}

// attempt passes an action through the gate, and carries it out if it may. The result is nil if nothing was sent.
func (e *Executor) attempt(ctx context.Context, run *Recorder, a *Action, resend bool) (Receipt, *gate.Result, error) {
	tool, _ := e.Bindings.Tool(a.Name)
	stopped, err := e.awaitTurn(ctx, run, a, tool.Queue, resend)
	if err != nil {
		return Receipt{}, nil, err
	}
	if stopped != nil {
		return *stopped, nil, nil
	}
	defer tool.Queue.Leave()

	receipt, permit, err := e.admit(ctx, run, a, resend)
	if err != nil || receipt.Decided.Verdict != gate.Permitted || a.RunsAgent {
		return receipt, nil, err
	}
	if a.DryRun {
		receipt.Concluded = run.recordResult(a, journal.CallDone, gate.Result{Detail: "not carried out, in a dry run"})
		return receipt, nil, nil
	}
	if a.OnSend != nil {
		a.OnSend()
	}
	span := tracing.Of(ctx)
	ctx = span.Into(e.Fence.Guard(e.Watcher.Context(), run.Row))
	same, err := e.keepRequest(ctx, run, a, resend)
	if err != nil {
		return Receipt{}, nil, err
	}
	if !same {
		return receipt, &gate.Result{Ending: gate.Unknown, Lasting: true, Detail: requestChanged}, nil
	}
	result := e.byDeclaration(a, e.carryOut(ctx, run, a, permit))
	return receipt, &result, nil
}

// byDeclaration corrects an ending by what a binding cannot know: what the tool declares.
func (e *Executor) byDeclaration(a *Action, result gate.Result) gate.Result {
	if a.passesOn(result) {
		return result
	}
	if result.ToolError && !a.HasEffect {
		return gate.Result{Ending: gate.Declined, Detail: result.Detail, Said: result.Said}
	}
	if result.CutShort && !a.HasEffect {
		return gate.Result{Ending: gate.Unknown, Detail: result.Detail}
	}
	// Many services report a failure inside a 200, so only the declared outputs show that the call has succeeded.
	flaw := e.flawOf(a, result)
	switch {
	case flaw == "":
		return result
	case a.HasEffect:
		detail := "the reply does not show a success: " + flaw
		return gate.Result{Ending: gate.Unknown, Outputs: result.Outputs, Detail: detail, Said: result.Said}
	}
	// The run fails. It has not acted by this call, so its record is tried again.
	detail := "it broke its contract: " + flaw
	return gate.Result{Ending: gate.Declined, Malformed: true, Outputs: result.Outputs, Detail: detail, Said: result.Said}
}

// flawOf says why a binding's success does not give the outputs that its tool declares, or returns "".
func (e *Executor) flawOf(a *Action, result gate.Result) string {
	tool, bound := e.Bindings.Tool(a.Name)
	if result.Ending != gate.Done || !bound || tool.Local || a.OutputBreach == nil {
		return ""
	}
	breach := a.OutputBreach(result.Outputs)
	if breach == "" && (a.Tool == nil || len(a.Tool.Outputs) == 0) {
		return ""
	}
	// A reply that could not be read has a detail and no outputs, which must not pass for optional ones that are absent.
	return cmp.Or(result.Detail, breach)
}

// carryOut takes a permit to whatever does the work.
func (e *Executor) carryOut(ctx context.Context, run *Recorder, a *Action, permit gate.Permit) gate.Result {
	if a.Senses != nil && a.Senses.Relay != nil {
		a.Senses.Relay.Witness = witness{executor: e, run: run, action: a.Number}
	}
	viaBinding := func(ctx context.Context, permit gate.Permit) gate.Result {
		return e.Bindings.Carry(ctx, permit, a.Senses)
	}
	tool, bound := e.Bindings.Tool(a.Name)
	switch {
	case tool.Builtin != "":
		return lineage.Carry(ctx, e.Store, e.Wallet, permit, run.Row.ID)
	case !a.Pays():
		return viaBinding(ctx, permit)
	case bound:
		return wallet.Guard(ctx, e.Store, permit, viaBinding)
	}
	return e.Wallet.Pay(ctx, permit)
}

// settle records a result that leaves no doubt, and spends or releases the action's money with it.
func (e *Executor) settle(ctx context.Context, run *Recorder, a *Action, permitted *journal.Decided, result gate.Result) (Receipt, error) {
	stopped := e.Watcher.Err()
	outcome := outcomeOf(result)
	if outcome == journal.CallFailed && stopped != nil && !kill.Final(stopped) {
		// The host cut the call off, and the program must not take that for the tool's answer.
		return Receipt{Decided: permitted, Concluded: run.Withdraw(permitted, result)}, stopped
	}
	tool, _ := e.Bindings.Tool(a.Name)
	if tool.Builtin != "" && run.Log.HidesTotals() {
		run.Log.Hide(result.Outputs.Field("endowment")) // it is half the surplus
	}
	receipt := Receipt{Decided: permitted, Concluded: run.recordResult(a, outcome, result), Result: &result}

	run.Row.InFlight = false
	// Any other success counts as acting, since a tool may have an effect that it does not declare.
	onlyRead := tool.Safe && !a.HasEffect
	if result.Ending == gate.Declined || result.Ending == gate.Unavailable || onlyRead {
		run.tookNoEffect(a.Number, onlyRead && (outcome == journal.CallDone || receipt.Concluded.Unanswered))
	}
	if a.HasTallies {
		run.Book(func(tx *store.Tx) error { return tally.NoteResult(tx, run.Row.ID, receipt.Concluded) })
	}
	if key := permitted.PaymentKey(); key != "" && outcome == journal.CallDone {
		run.Book(func(tx *store.Tx) error { return treasury.Settle(tx, key) })
	} else if key != "" {
		run.Book(func(tx *store.Tx) error { return treasury.Release(tx, key) })
	}

	if outcome == journal.CallDone {
		return receipt, e.Credit(ctx, run, a.Call, receipt.Concluded)
	}
	if outcome == journal.CallRefused {
		return receipt, nil
	}
	return receipt, stopped
}

func outcomeOf(result gate.Result) journal.Outcome {
	switch {
	case result.Ending == gate.Done:
		return journal.CallDone
	case result.Ending == gate.Declined && !result.Malformed:
		return journal.CallRefused
	}
	return journal.CallFailed
}

// Credit counts the receipt of an EARNS tool for its strategy. Doing so again changes nothing.
func (e *Executor) Credit(ctx context.Context, run *Recorder, call *gate.Call, concluded *journal.Concluded) error {
	tool := call.Tool
	if tool == nil || tool.Earns.Text == "" {
		return nil
	}
	if receipt := concluded.Outputs.Value().Field(tool.Earns.Text); receipt.Defined() {
		run.Book(func(tx *store.Tx) error {
			_, err := treasury.Credit(tx, receipt.Text(), tool.Strategy.Text, tool.Name.Text)
			if errors.Is(err, treasury.ErrReceiptTaken) || errors.Is(err, treasury.ErrNoReceipt) {
				return nil
			}
			return err
		})
	}
	// The wallet may ask a node for the income behind the receipt, so the result goes to disk first.
	if err := run.SaveResult(ctx); err != nil {
		return err
	}
	if err := e.Wallet.Sync(ctx); err != nil {
		e.Warn("the wallet's income could not be read, so a receipt is credited later: " + err.Error())
	}
	return nil
}

// Sleep reports whether the whole time passed before ctx ended.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
