package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// This file hands the engine's calls to action.Execute. What it adds is what only a run knows: whether time has passed
// since the program looked at the world, and whether the program has been replaced since the run began.

// act is given the last decision on the call, if the run's records end with it held, or permitted with no result.
func (r *liveRun) act(call *engine.Action, open *journal.Decided) (engine.Result, error) {
	inFlight := open != nil && open.Verdict == gate.Permitted
	if r.incoming != nil && inFlight && !r.hasEffect(call) {
		return r.resultOf(open, r.GiveUpOn(open)), nil
	}
	if r.incoming != nil && r.incoming.Unattended {
		return engine.Result{}, leaveAsItIs(call, inFlight)
	}
	if inFlight && r.hasEffect(call) {
		if err := r.postpone(theTool(call.Name), runs.ForResolve); err != nil {
			return engine.Result{}, err
		}
		return r.execute(call, open)
	}
	if inFlight {
		r.Withdraw(open, gate.Result{Detail: "its answer was lost, and it has no effect"})
		open = nil
	}
	if err := r.postpone(theTool(call.Name), runs.ForRoom); err != nil {
		return engine.Result{}, err
	}
	if open != nil && open.Request != "" {
		if err := r.awaitRecorded(open.Request); err != nil {
			return engine.Result{}, err
		}
	}
	if open != nil && open.Defers() {
		r.noteParkedOn(open)
	}
	if r.paysOtherwiseNow(call) {
		return engine.Result{}, fmt.Errorf("%w: what `%s` pays, or by which way, has changed since", errOutdated, call.Name)
	}
	if r.age != fresh && !r.rechecked {
		return r.recheck(), nil
	}
	r.rechecked = false
	r.age.noteReading()
	return r.execute(call, nil)
}

// execute turns what came of an action into the engine's answer, or into the reason for which the run stops.
func (r *liveRun) execute(call *engine.Action, inFlight *journal.Decided) (engine.Result, error) {
	var sent *serviceCall // all attempts count as one call
	described := r.describe(call, inFlight)
	described.OnSend = func() {
		if sent == nil {
			sent = new(r.beginCall(theTool(call.Name)))
		}
	}
	if r.incoming != nil {
		r.describeIncoming(call, described)
	}
	receipt, err := r.executeObserved(described)
	r.receipt = receipt
	if errors.Is(err, action.ErrDryBuiltin) {
		return engine.Result{}, fmt.Errorf("%w, because `%s` would go to the owner", errDryRunEnds, call.Name)
	}
	if err != nil {
		return engine.Result{}, r.haltAt(err, sent)
	}
	if result, ends := endsAtGate(receipt.Decided); ends {
		return result, nil
	}
	if receipt.Concluded == nil {
		return r.hold(receipt)
	}

	result := r.resultOf(receipt.Decided, receipt.Concluded)
	tool, _ := r.agent.executor.Bindings.Tool(call.Name)
	switch {
	case r.started.DryRun && (call.Delegation != nil || len(call.Tool.Outputs) > 0):
		return result, fmt.Errorf("%w, because the program would go on with what `%s` returns", errDryRunEnds, call.Name)
	case tool.Builtin != "":
		return result, r.takeUpNewLayers()
	}
	return result, nil
}

// haltAt parks a run at an action that is in doubt or has met an outage, and counts that against the tool if the call was sent.
func (r *liveRun) haltAt(err error, sent *serviceCall) error {
	if outage, ok := errors.AsType[*action.OutageError](err); ok {
		sent.fail(outage.Cause)
		return &parked{waitsFor: runs.ForRoom, why: outage.Error()}
	}
	if doubt, ok := errors.AsType[*action.DoubtError](err); ok {
		if sent != nil {
			sent.fail(doubt.Cause)
		}
		return &parked{waitsFor: runs.ForResolve, why: doubt.Error()}
	}
	if errors.Is(err, context.Cause(r.ctx)) {
		return r.orInterrupted(err)
	}
	return err
}

func (r *liveRun) describe(call *engine.Action, inFlight *journal.Decided) *action.Action {
	var now time.Time
	if r.version != r.current {
		now = r.agent.now()
		r.setTime(call, now)
	}
	return &action.Action{
		Call:          &call.Attempt,
		Rules:         r.current.rulesOf(call.Root),
		Number:        r.actions,
		Caller:        call.Agent,
		Senses:        r.senses,
		RecordKey:     r.shownKey(),
		Judgments:     func() []journal.Judgment { return r.log.ShowJudgments(call.Judgments) },
		Lessons:       r.current.lessons,
		ReadsTreasury: r.version.readsTreasury,
		HasTallies:    r.version.hasTallies,
		Zone:          r.version.project.Host.Timezone,
		Now:           now,
		HasEffect:     r.hasEffect(call),
		SeesDoubt:     r.seesDoubt(call),
		Idempotent:    r.idempotent(call),
		CanWait:       r.canWait(),
		RunsAgent:     call.RunsAgent(),
		DryRun:        r.started.DryRun,
		InFlight:      inFlight,
		SentAt:        r.sentAt,
		Filled:        r.filled,
		FailedBefore:  r.outage.service == theTool(call.Name),
		ParkedOn:      r.unchangedHold(),
		OutputBreach:  call.OutputBreach,
		KeptOutputs:   call.KeptOutputs,
	}
}

// hold waits for the owner's answer, or parks the run.
func (r *liveRun) hold(receipt action.Receipt) (engine.Result, error) {
	if receipt.Request == nil {
		return engine.Result{}, r.parkForRoom(receipt)
	}
	if err := r.await(receipt.Request, receipt.NewRequest); err != nil {
		return engine.Result{}, err
	}
	return r.recheck(), nil
}

// recheck has the engine read the sensors behind the call again, because time has passed.
func (r *liveRun) recheck() engine.Result {
	r.rechecked = true
	rechecked := &journal.Rechecked{Action: r.actions, All: r.version != r.current, Conditions: true, Survey: r.surveyed < r.pauses}
	r.surveyed = r.pauses
	r.Record(rechecked)
	return recheckOf(rechecked)
}

// takeUpNewLayers comes after a builtin, which may have put an amendment in force.
func (r *liveRun) takeUpNewLayers() error {
	if err := r.SaveResult(r.ctx); err != nil {
		return err
	}
	if err := r.agent.refresh(r.ctx, 0); err != nil && r.agent.Err() == nil {
		r.agent.config.Warn("the new layers are not in force until the agent is started again: " + err.Error())
	}
	return nil
}

// resolved does for the owner's word what `resolve` could not do without the program.
func (r *liveRun) resolved(call *engine.Action, concluded *journal.Concluded) error {
	return r.agent.executor.Credit(r.ctx, r.Recorder, &call.Attempt, concluded)
}

// hasEffect says whether it matters that a call with no answer may have been carried out.
func (r *liveRun) hasEffect(call *engine.Action) bool {
	if r.incoming != nil {
		return r.byAnyDeclaration(call, guardedToolActs)
	}
	return r.byAnyDeclaration(call, (*ast.Tool).HasEffect)
}

// seesDoubt lets a run with no record, such as an on-call agent's, go on after a probe that gets no answer.
func (r *liveRun) seesDoubt(call *engine.Action) bool {
	return !r.onRecord() && !r.byAnyDeclaration(call, (*ast.Tool).DeclaresEffect)
}

// byAnyDeclaration asks each declaration that has a say whether the tool acts. A function with no TOOL might do anything,
// and what the host does itself is an effect whatever is declared.
func (r *liveRun) byAnyDeclaration(call *engine.Action, acts func(*ast.Tool) bool) bool {
	if tool, _ := r.agent.executor.Bindings.Tool(call.Name); call.Tool == nil || tool.Local {
		return true
	}
	declarations := [...]*ast.Tool{call.Tool, call.Declared, r.current.declaration(call)}
	return slices.ContainsFunc(declarations[:], func(tool *ast.Tool) bool { return tool != nil && acts(tool) })
}

// idempotent says whether sending the call again is safe, both by the binding that it first went to and by the current one.
func (r *liveRun) idempotent(call *engine.Action) bool {
	first, current := r.version.project.Host.Tools[call.Name], r.current.project.Host.Tools[call.Name]
	if !sameDestination(first, current) || r.paysOtherwiseNow(call) {
		return false
	}
	tool, bound := r.agent.executor.Bindings.Tool(call.Name)
	paidByWallet := !bound && call.Pays()
	return tool.Idempotent || tool.Builtin != "" || paidByWallet
}

// sameDestination says that a key which one binding has seen means the same to the other. A nil binding is a function or the wallet.
func sameDestination(a, b *hostfile.Binding) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Kind != b.Kind || a.Idempotent != b.Idempotent || a.Path != b.Path || !a.AsksLike(b):
		return false
	case a.Endpoint != nil:
		return a.Endpoint.URL.Written == b.Endpoint.URL.Written && a.Endpoint.Method == b.Endpoint.Method
	case a.Process != nil:
		return slices.Equal(a.Process.Command, b.Process.Command)
	}
	return a.Remote == nil || a.Remote.Server == b.Remote.Server && a.Remote.Tool == b.Remote.Tool && a.Remote.Schema == b.Remote.Schema
}

// paysOtherwiseNow says that the current binding would move money which the gate, going by the run's own program, would not see as it is.
func (r *liveRun) paysOtherwiseNow(call *engine.Action) bool {
	if r.version == r.current {
		return false
	}
	_, bound := r.agent.executor.Bindings.Tool(call.Name)
	wasBound := r.version.project.Host.Tools[call.Name] != nil
	if call.Pays() && wasBound && !bound {
		return true // the payment would fall to the wallet
	}
	current := r.current.declaration(call)
	return current != nil && termsOf(current) != termsOf(call.Tool)
}

// paymentTerms name the inputs that make a tool's payment, and the strategy that bears it.
type paymentTerms struct{ amount, payee, reference, strategy string }

func termsOf(tool *ast.Tool) paymentTerms {
	if tool == nil || tool.Pays == nil {
		return paymentTerms{}
	}
	pays := tool.Pays
	return paymentTerms{amount: pays.Amount.Text, payee: pays.Payee.Text, reference: pays.Reference.Text, strategy: tool.Strategy.Text}
}
