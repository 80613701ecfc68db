// Package action takes one call from the gate to its effect. It needs no engine: whatever can keep a [Recorder] may call it.
//
// [Executor.Execute] is the whole path, in three steps.
//
//  1. Admit (admit.go). One transaction checks the kill switch and the run's lease, reads the treasury, asks gate.Decide,
//     spends the owner's approval if one is needed, reserves the money and appends the decision to the audit chain.
//     Only when that is on disk is a permit made. So a crash before the sync leaves nothing done, and a crash after it
//     leaves a record that says the call may have left.
//  2. Carry out. The permit goes to the tool's binding, to the wallet or to a builtin, and is used up there.
//     Ctrl-C does not cut this step, because its result must become known. Only the kill switch does.
//  3. Settle, or leave in doubt. A known result is recorded, and the reservation is spent or released in the same
//     transaction. An unknown one changes nothing: the money stays reserved and the call stays in flight. If the other
//     side acts once for each key, the call is sent again under its key; otherwise only the owner can say what happened.
//
// A result is not synced by itself, so that it can share the sync of the next action's admission. The [Recorder]
// remembers that it is unsaved, and it is saved before anything else waits on the network.
package action

import (
	"context"
	"errors"
	"fmt"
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
	// Now is the time that the current policy was given, in a run under an older program.
	Now time.Time

	// HasEffect says that it matters whether a call with no answer was carried out.
	HasEffect bool
	// Idempotent says that the other side acts once for each key, so that the call may be sent again.
	Idempotent bool
	// CanWait holds the action at an obstacle that would otherwise refuse it.
	CanWait bool
	// RunsAgent says that the action only asks leave to run a delegate, whose own actions come here one by one.
	RunsAgent bool
	// DryRun records the decision, and does nothing else.
	DryRun bool

	// InFlight is the decision that permitted this action earlier, if its result is not known.
	InFlight *journal.Decided
}

// Receipt is what came of an action: the records that it left.
type Receipt struct {
	Decided *journal.Decided
	// Concluded is nil unless the action was permitted and had something to carry out.
	Concluded *journal.Concluded
	// Request holds the action until the owner answers it, and NewRequest says that the owner has not been told of it yet.
	Request    *inbox.Request
	NewRequest bool
}

// DoubtError says that an action may or may not have happened. The run must not go on past it.
type DoubtError struct{ why string }

func (e *DoubtError) Error() string { return e.why }

// Execute takes an action as far as it can go. After an error the run must stop: the action is in doubt,
// the kill switch is on, or the store has failed. Cancelling ctx only ends a wait: between two attempts,
// or for room in the books (crowding.go), which then fails with the cause of the cancelling.
func (e *Executor) Execute(ctx context.Context, run *Recorder, a *Action) (Receipt, error) {
	defer e.Fence.Enter(run.Row)()
	if a.InFlight != nil {
		return e.resend(ctx, run, a, a.InFlight, 0)
	}

	receipt, permit, err := e.admit(ctx, run, a, false)
	if err != nil || receipt.Decided.Verdict != gate.Permitted || a.RunsAgent {
		return receipt, err
	}
	if a.DryRun {
		receipt.Concluded = run.recordResult(a, journal.CallDone, gate.Result{Detail: "not carried out, in a dry run"})
		return receipt, nil
	}

	result := e.carryOut(run, a, permit)
	if result.Ending == gate.Unknown && a.HasEffect {
		run.recordResult(a, journal.CallInDoubt, result)
		return e.resend(ctx, run, a, receipt.Decided, firstResendWait)
	}
	return e.settle(ctx, run, a, receipt.Decided, result)
}

// carryOut takes a permit to whatever does the work.
func (e *Executor) carryOut(run *Recorder, a *Action, permit gate.Permit) gate.Result {
	ctx := e.Fence.Guard(e.Watcher.Context(), run.Row)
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
	outcome := outcomeOf(result.Ending)
	if outcome == journal.CallFailed && stopped != nil && !kill.Final(stopped) {
		// The host cut the call off, and the program must not take that for the tool's answer.
		outcome = journal.CallUndone
	}
	receipt := Receipt{Decided: permitted, Concluded: run.recordResult(a, outcome, result)}

	run.Row.InFlight = false
	if result.Ending == gate.Declined || result.Ending == gate.Unavailable || outcome == journal.CallUndone {
		run.Row.Effects--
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

func outcomeOf(ending gate.Ending) journal.Outcome {
	switch ending {
	case gate.Done:
		return journal.CallDone
	case gate.Declined:
		return journal.CallRefused
	case gate.Unavailable, gate.Unknown:
	}
	return journal.CallFailed
}

// An action in doubt is sent again after each of these waits, doubling from the first to the last.
const (
	firstResendWait = 100 * time.Millisecond
	lastResendWait  = 400 * time.Millisecond
)

// resend sends an action with no known result again under its key, if that is safe. Only a success ends the doubt,
// since the refusal of a later attempt says nothing of the first.
func (e *Executor) resend(ctx context.Context, run *Recorder, a *Action, permitted *journal.Decided, wait time.Duration) (Receipt, error) {
	doubt := &DoubtError{why: fmt.Sprintf("`%s` may or may not have happened", a.Name)}
	for ; a.Idempotent && wait <= lastResendWait; wait = max(2*wait, firstResendWait) {
		if !Sleep(ctx, wait) {
			break
		}
		again, permit, err := e.admit(ctx, run, a, true)
		if err != nil {
			return Receipt{}, err
		}
		if again.Decided.Verdict != gate.Permitted {
			doubt.why += ", and may not be sent again: " + again.Decided.Why
			break
		}
		result := e.carryOut(run, a, permit)
		if result.Ending == gate.Done {
			return e.settle(ctx, run, a, permitted, result)
		}
		run.recordResult(a, journal.CallInDoubt, result)
	}
	return Receipt{}, doubt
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
