package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/host/wallet"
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
	if r.stale && !r.rechecked {
		return r.recheck(), nil
	}
	r.rechecked = false

	admission, err := r.admit(action, false)
	if err != nil {
		return engine.Result{}, err
	}
	if result, ends := r.endsAtGate(action, admission.Decided); ends {
		return result, nil
	}
	switch {
	case admission.Verdict == journal.Held:
		return r.hold(admission)
	case r.started.DryRun:
		return r.pretend(action, admission.Decided)
	}
	report := r.carry(action, admission.Permit)
	if report.Fate == gate.Unknown && hasEffects(action) {
		r.conclude(action, admission.Decided, journal.CallInDoubt, report)
		return r.retry(action, admission.Decided, firstRetryWait)
	}
	return r.conclude(action, admission.Decided, outcomeOf(report.Fate), report), nil
}

// recheck has the engine read the sensors behind the action again, because time has passed.
func (r *liveRun) recheck() engine.Result {
	r.rechecked = true
	r.record(&journal.Rechecked{Action: r.actions})
	return engine.Result{Outcome: engine.Rejudge}
}

func (r *liveRun) admit(action *engine.Action, retry bool) (gate.Admission, error) {
	r.breakSilence()
	tool, bound := r.agent.bindings.Tool(action.Name)
	review, err := r.examine(tool.Builtin, action, retry)
	if err != nil {
		return gate.Admission{}, err
	}
	admission, err := r.agent.gate.Admit(context.WithoutCancel(r.ctx), &gate.Attempt{
		Action: action, Rules: r.today.rulesOf(action.Agent), Lessons: r.today.lessons, Review: review,
		Run: &r.row, Log: r.log, Number: r.actions, Key: r.started.Key,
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
	result := r.conclude(action, permitted, journal.CallDone, gate.Report{Detail: "not carried out, in a dry run"})
	if action.Delegation != nil || len(action.Tool.Outputs) > 0 {
		return result, fmt.Errorf("%w, because the program would go on with what `%s` returns", errDryRunEnds, action.Name)
	}
	return result, nil
}

// carry takes a permit to the binding or the wallet.
func (r *liveRun) carry(action *engine.Action, permit gate.Permit) gate.Report {
	a := r.agent
	ctx := a.gate.Watcher.Context()
	viaBinding := func(ctx context.Context, permit gate.Permit) gate.Report {
		return a.bindings.Carry(ctx, permit, r.senses)
	}
	switch tool, bound := a.bindings.Tool(action.Name); {
	case tool.Builtin != "":
		return r.carryBuiltin(ctx, tool.Builtin, permit)
	case !pays(action):
		return viaBinding(ctx, permit)
	case bound:
		return wallet.Guard(ctx, a.store, permit, viaBinding)
	}
	return a.wallet.Pay(ctx, permit)
}

func pays(action *engine.Action) bool { return action.Tool != nil && action.Tool.Pays != nil }

// hasEffects says whether it matters that a call with no answer may have been carried out. A function with no TOOL might do anything.
func hasEffects(action *engine.Action) bool {
	return action.Tool == nil || pays(action) || len(action.Tool.SideEffects) > 0
}

func outcomeOf(fate gate.Fate) journal.Outcome {
	switch fate {
	case gate.Succeeded:
		return journal.CallDone
	case gate.Declined:
		return journal.CallRefused
	}
	return journal.CallFailed
}

// conclude records an attempt's result, and settles or releases its money in the same transaction.
func (r *liveRun) conclude(action *engine.Action, permitted *journal.Decided, outcome journal.Outcome, report gate.Report) engine.Result {
	concluded := &journal.Concluded{Action: permitted.Action, Outcome: outcome, Outputs: r.log.Seal(outputsPath(action.Name), report.Outputs)}
	concluded.Detail, concluded.Unanswered = r.log.Text(report.Detail), outcome == journal.CallFailed && report.Fate == gate.Unknown
	r.record(concluded)
	if outcome != journal.CallInDoubt && !r.started.DryRun {
		r.row.InFlight = false
		if report.Fate == gate.Declined || report.Fate == gate.NeverLeft {
			r.row.Effects--
		}
		r.book(action, permitted.Payment, concluded)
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
	if !done || action.Tool == nil || action.Tool.Earns.Text == "" {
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

// An action in doubt is sent again after each of these waits, doubling from the first to the last.
const (
	firstRetryWait = 100 * time.Millisecond
	lastRetryWait  = 400 * time.Millisecond
)

// retry sends an action with no known result again under its key, if that is safe, and otherwise parks the run until the owner resolves it.
func (r *liveRun) retry(action *engine.Action, permitted *journal.Decided, wait time.Duration) (engine.Result, error) {
	doubt := &parked{runs.ForResolve, fmt.Sprintf("`%s` may or may not have happened", action.Name)}
	for ; r.idempotent(action) && wait <= lastRetryWait; wait = max(2*wait, firstRetryWait) {
		if !sleep(r.ctx, wait) {
			break
		}
		admission, err := r.admit(action, true)
		if err != nil {
			return engine.Result{}, err
		}
		if admission.Verdict != journal.Permitted {
			doubt.why += ", and may not be sent again: " + admission.Why
			break
		}
		report := r.carry(action, admission.Permit)
		if report.Fate == gate.Succeeded {
			return r.conclude(action, permitted, journal.CallDone, report), nil
		}
		r.conclude(action, permitted, journal.CallInDoubt, report)
	}
	return engine.Result{}, doubt
}

// idempotent says whether sending the action again is safe, both by the binding that it first went to and by today's.
func (r *liveRun) idempotent(action *engine.Action) bool {
	tool, bound := r.agent.bindings.Tool(action.Name)
	if then, now := r.edition.project.Host.Tools[action.Name], r.today.project.Host.Tools[action.Name]; !sameDestination(then, now) {
		return false
	}
	return tool.Idempotent || tool.Builtin != "" || !bound && pays(action)
}

// sameDestination says that a key which one binding has seen means the same to the other. A nil binding is a function or the wallet.
func sameDestination(a, b *hostfile.Binding) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Kind != b.Kind || a.Idempotent != b.Idempotent || a.Path != b.Path:
		return false
	case a.Endpoint != nil:
		return a.Endpoint.URL.Written == b.Endpoint.URL.Written
	case a.Process != nil:
		return slices.Equal(a.Process.Command, b.Process.Command)
	}
	return a.Remote == nil || *a.Remote == *b.Remote
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
