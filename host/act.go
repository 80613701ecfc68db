package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/host/wallet"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/runtime/engine"
)

func (r *liveRun) act(action *engine.Action, open *journal.Decided) (engine.Result, error) {
	switch {
	case open == nil:
	case open.Verdict == journal.Permitted:
		return r.retry(action, open, 0)
	case open.Request != "":
		if err := r.awaitRecorded(open.Request); err != nil {
			return engine.Result{}, err
		}
	}
	if r.paysOtherwiseToday(action) {
		return engine.Result{}, fmt.Errorf("%w: what `%s` pays, or by which way, has changed since", errOutdated, action.Name)
	}
	if r.age != fresh && !r.rechecked {
		return r.recheck(), nil
	}
	r.rechecked = false
	r.age.noteReading()

	admission, err := r.admit(action, false)
	if err != nil {
		return engine.Result{}, err
	}
	if result, ends := endsAtGate(admission.Decided); ends {
		return result, nil
	}
	switch {
	case admission.Verdict == journal.Held:
		return r.hold(admission)
	case r.started.DryRun:
		return r.pretend(action, admission.Decided)
	}
	report := r.carry(action, admission.Permit)
	outcome, switchErr := outcomeOf(report.Ending), r.agent.Err()
	switch {
	case report.Ending == gate.Unknown && r.hasEffects(action):
		r.conclude(action, admission.Decided, journal.CallInDoubt, report)
		return r.retry(action, admission.Decided, firstRetryWait)
	case outcome == journal.CallFailed && switchErr != nil && !kill.Final(switchErr):
		outcome = journal.CallUndone // the host cut the call off, and the program must not take that for the tool's answer
	}
	result := r.conclude(action, admission.Decided, outcome, report)
	if outcome == journal.CallDone || outcome == journal.CallRefused {
		return result, nil
	}
	return result, switchErr
}

// paysOtherwiseToday says that today's binding would move money which the gate, going by the run's own source, would not see as it is.
func (r *liveRun) paysOtherwiseToday(action *engine.Action) bool {
	if r.edition == r.today {
		return false
	}
	_, bound := r.agent.bindings.Tool(action.Name)
	wouldFallToWallet := pays(action.Tool) && !bound && r.edition.project.Host.Tools[action.Name] != nil
	today := r.today.declaration(action)
	return wouldFallToWallet || today != nil && termsOf(today) != termsOf(action.Tool)
}

// termsOf names the inputs that make a tool's payment, and the strategy that bears it.
func termsOf(tool *ast.Tool) (terms [4]string) {
	if pays(tool) {
		terms = [4]string{tool.Pays.Amount.Text, tool.Pays.Payee.Text, tool.Pays.Reference.Text, tool.Strategy.Text}
	}
	return terms
}

// recheck has the engine read the sensors behind the action again, because time has passed.
func (r *liveRun) recheck() engine.Result {
	r.rechecked = true
	rechecked := &journal.Rechecked{Action: r.actions, All: r.edition != r.today}
	r.record(rechecked)
	return engine.Result{Outcome: engine.Rejudge, AllSensors: rechecked.All}
}

func (r *liveRun) admit(action *engine.Action, retry bool) (gate.Admission, error) {
	r.breakSilence()
	tool, bound := r.agent.bindings.Tool(action.Name)
	review, err := r.examine(tool.Builtin, action, retry)
	if err != nil {
		return gate.Admission{}, err
	}
	var now time.Time
	if r.edition != r.today {
		now = r.agent.store.Now().UTC().Truncate(time.Microsecond)
		r.tellTime(action, now)
	}
	admission, err := r.agent.gate.Admit(context.WithoutCancel(r.ctx), &gate.Attempt{
		Action: action, Rules: r.today.rulesOf(action.Root), Lessons: r.today.lessons, Review: review,
		Run: &r.row, Log: r.log, Number: r.actions, Key: r.started.Key, Now: now,
		ReadsTreasury: r.edition.readsTreasury, Bound: bound, Patient: r.onRecord(), DryRun: r.started.DryRun, Retry: retry,
	})
	if err == nil {
		r.unsaved = false
		r.account.Note(admission.Decided)
	}
	return admission, err
}

// onRecord says that the run is on an input record, which no passing obstacle may cost.
func (r *liveRun) onRecord() bool { return r.started.Input.Value().Defined() }

func (r *liveRun) hold(admission gate.Admission) (engine.Result, error) {
	if admission.Request == nil {
		return engine.Result{}, &parked{runs.ForRoom, admission.Why}
	}
	if err := r.await(admission.Request, admission.Asked); err != nil {
		return engine.Result{}, err
	}
	return r.recheck(), nil
}

func (r *liveRun) pretend(action *engine.Action, permitted *journal.Decided) (engine.Result, error) {
	result := r.conclude(action, permitted, journal.CallDone, gate.Result{Detail: "not carried out, in a dry run"})
	if action.Delegation != nil || len(action.Tool.Outputs) > 0 {
		return result, fmt.Errorf("%w, because the program would go on with what `%s` returns", errDryRunEnds, action.Name)
	}
	return result, nil
}

// carry takes a permit to the binding or the wallet.
func (r *liveRun) carry(action *engine.Action, permit gate.Permit) gate.Result {
	a := r.agent
	ctx := a.gate.Watcher.Context()
	viaBinding := func(ctx context.Context, permit gate.Permit) gate.Result {
		return a.bindings.Carry(ctx, permit, r.senses)
	}
	switch tool, bound := a.bindings.Tool(action.Name); {
	case tool.Builtin != "":
		return r.carryBuiltin(ctx, permit)
	case !pays(action.Tool):
		return viaBinding(ctx, permit)
	case bound:
		return wallet.Guard(ctx, a.store, permit, viaBinding)
	}
	return a.wallet.Pay(ctx, permit)
}

func pays(tool *ast.Tool) bool { return tool != nil && tool.Pays != nil }

// hasEffects says whether it matters that a call with no answer may have been carried out. A function with no TOOL might do anything.
func (r *liveRun) hasEffects(action *engine.Action) bool {
	today := r.today.declaration(action)
	return action.Tool == nil || pays(action.Tool) || len(action.Tool.SideEffects) > 0 || today != nil && len(today.SideEffects) > 0
}

func outcomeOf(ending gate.Ending) journal.Outcome {
	switch ending {
	case gate.Done:
		return journal.CallDone
	case gate.Declined:
		return journal.CallRefused
	}
	return journal.CallFailed
}

// conclude records an attempt's result, and settles or releases its money in the same transaction.
func (r *liveRun) conclude(action *engine.Action, permitted *journal.Decided, outcome journal.Outcome, report gate.Result) engine.Result {
	concluded := &journal.Concluded{Action: permitted.Action, Outcome: outcome, Outputs: r.log.Seal(outputsPath(action.Name), report.Outputs)}
	concluded.Detail, concluded.Unanswered = r.log.Text(report.Detail), outcome == journal.CallFailed && report.Ending == gate.Unknown
	r.record(concluded)
	if outcome != journal.CallInDoubt && !r.started.DryRun {
		r.row.InFlight = false
		if report.Ending == gate.Declined || report.Ending == gate.Unavailable || outcome == journal.CallUndone {
			r.row.Effects--
		}
		r.book(action, permitted.PaymentKey(), concluded)
	}
	r.unsaved = true
	return r.resultOf(permitted, concluded)
}

func (r *liveRun) book(action *engine.Action, payment string, concluded *journal.Concluded) {
	done := concluded.Outcome == journal.CallDone
	switch {
	case payment != "" && done:
		r.log.Later(func(tx *store.Tx) error { return treasury.Settle(tx, payment) })
	case payment != "":
		r.log.Later(func(tx *store.Tx) error { return treasury.Release(tx, payment) })
	}
	if done {
		r.credit(action, concluded)
	}
}

// resolved does for the owner's word what `resolve` could not do without the program.
func (r *liveRun) resolved(action *engine.Action, concluded *journal.Concluded) {
	r.credit(action, concluded)
}

// credit counts the receipt of an EARNS tool for its strategy. Doing so again changes nothing.
func (r *liveRun) credit(action *engine.Action, concluded *journal.Concluded) {
	if action.Tool == nil || action.Tool.Earns.Text == "" {
		return
	}
	if err := r.agent.wallet.Sync(r.ctx); err != nil {
		r.agent.config.Warn("the wallet's income could not be read, so a receipt is credited later: " + err.Error())
	}
	tool, receipt := action.Tool, concluded.Outputs.Value().Field(action.Tool.Earns.Text)
	r.log.Later(func(tx *store.Tx) error {
		if !receipt.Defined() {
			return nil
		}
		_, err := treasury.Credit(tx, receipt.Text(), tool.Strategy.Text, tool.Name.Text)
		if errors.Is(err, treasury.ErrReceiptTaken) || errors.Is(err, treasury.ErrNoReceipt) {
			return nil
		}
		return err
	})
}
