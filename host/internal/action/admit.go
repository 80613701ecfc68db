package action

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file is the transaction around gate.Decide. It gathers the facts that the gate needs, and books what the gate
// decides; it decides nothing itself. A fact that costs a write (a proposal, a spent approval, a reservation) is fetched
// only once the gate has come as far as needing it, and the gate is then asked again with it.

// ErrDryBuiltin says that a dry run cannot decide on a builtin, whose review would leave a proposal for the owner.
var ErrDryBuiltin = errors.New("a builtin cannot be tried in a dry run")

// admit passes an action through the gate. The permit works only if the verdict is Permitted, and that is on disk.
func (e *Executor) admit(ctx context.Context, run *Recorder, a *Action, resend bool) (Receipt, gate.Permit, error) {
	interruptible, ctx := ctx, context.WithoutCancel(ctx)
	run.RecordPreface()
	tool, bound := e.Bindings.Tool(a.Name)
	ad := &admission{Action: a, log: run.Log, row: run.Row, facts: gate.Facts{CanWait: a.CanWait, Resend: resend}}
	ad.runHasAsked = run.Account.HasAsked
	args := run.Log.SealArgs(a.Args)
	ad.facts.Review = disclosure(tool, args)
	if tool.Builtin != "" && !resend && a.Breach == "" && a.Lapsed == "" && ad.facts.Review == nil {
		if a.DryRun {
			return Receipt{}, gate.Permit{}, ErrDryBuiltin
		}
		// Validating an amendment is slow, and must not happen under the agent's lock.
		if err := run.SaveResult(ctx); err != nil {
			return Receipt{}, gate.Permit{}, err
		}
		review, err := lineage.Examine(ctx, e.Store, run.Row.Agent, a.Name, tool.Builtin, gate.ArgsOf(a.Call))
		if err != nil {
			return Receipt{}, gate.Permit{}, err
		}
		ad.review = review
	}
	ad.payment, _ = gate.PaymentOf(&a.Call.Call) // the gate refuses a call that makes none
	if ad.payment != nil {
		ad.payment.Bound = bound
	}
	ad.receipt.Decided = &journal.Decided{
		Action: a.Number, Agent: a.Caller, Tool: a.Name, Args: args,
		Retry: resend, Now: a.Now, Delegation: a.RunsAgent,
	}

	decide := func(tx *store.Tx) error {
		ad.row = run.Row // a wait may have saved the run since the last try
		if err := e.Watcher.Admit(tx); err != nil {
			return err
		}
		if err := run.Log.Flush(tx); err != nil {
			return err
		}
		if err := ad.decide(tx); err != nil {
			return err
		}
		return ad.record(tx)
	}
	err := e.updateUncrowded(interruptible, run, &ad.wait, decide)
	if errors.Is(err, errIndexBehind) {
		if err := e.fillIndex(interruptible, run, ad); err != nil {
			return Receipt{}, gate.Permit{}, err
		}
		err = e.updateUncrowded(interruptible, run, &ad.wait, decide)
	}
	if errors.Is(err, errRepeated) {
		ad.receipt.Repeated = true
		return ad.receipt, gate.Permit{}, e.Store.Update(ctx, run.Row.Agent, ad.catchUpIndex)
	}
	if err != nil {
		return Receipt{}, gate.Permit{}, err
	}

	run.Row, run.unsaved = ad.row, false
	run.Account.Note(ad.receipt.Decided)
	if a.OnDecision != nil {
		a.OnDecision(&ad.decision)
	}
	if !ad.takesEffect() {
		return ad.receipt, gate.Permit{}, nil
	}
	return ad.receipt, ad.decision.Permit(run.Row.Agent, ad.receipt.Decided.IdempotencyKey(ad.row.Agent, ad.row.ID), resend), nil
}

// admission is one attempt on its way through the transaction. It works on a copy of the run's row, in case that fails.
type admission struct {
	*Action
	log     *journal.Log
	row     runs.Run
	payment *gate.Payment
	review  lineage.Review
	wait    HoldWait
	// waitsSince is when it began to wait for calls in flight.
	waitsSince time.Time
	questions  []history.Question
	// filledIndex says that it has waited for the tallies to read the past.
	filledIndex bool
	// runHasAsked spares the many runs that never ask a human a search for a rejection.
	runHasAsked bool

	facts    gate.Facts
	decision gate.Decision
	receipt  Receipt
	// remarks says who answered the request, and why.
	remarks string
}

func (ad *admission) decide(tx *store.Tx) error {
	if err := ad.loadTreasury(tx); err != nil {
		return err
	}
	if err := ad.loadHistory(tx); err != nil {
		return err
	}
	if err := ad.loadBreaker(tx); err != nil {
		return err
	}
	if err := ad.checkCrowding(tx); err != nil {
		return err
	}
	ad.askGate()
	if err := ad.awaitCallsInFlight(tx); err != nil {
		return err
	}
	if err := ad.sealTreasury(tx); err != nil {
		return err
	}

	passedRules := ad.decision.Verdict == gate.Permitted || ad.decision.AwaitsOwner() || ad.decision.By == policy.StageTool
	if ad.review != nil && passedRules {
		review, err := ad.review(tx, ad.row.ID)
		if err != nil {
			return err
		}
		ad.facts.Review = &review
		ad.askGate()
	}
	if ad.DryRun {
		return nil
	}
	if err := ad.upholdRejection(tx); err != nil {
		return err
	}
	if isOpen, err := ad.upholdOpenRequest(tx); isOpen || err != nil {
		return err
	}
	if err := ad.requireTurn(tx); err != nil {
		return err
	}

	switch {
	case ad.decision.By == policy.StageLapsed:
		return inbox.Withdraw(tx, ad.row.ID, ad.details())
	case ad.decision.Verdict == gate.Held && ad.decision.Obstacle && !ad.facts.Resend:
		return ad.heedRejection(tx)
	case ad.decision.AwaitsOwner():
		if err := ad.seekApproval(tx); err != nil {
			return err
		}
	case ad.runHasAsked && ad.Incoming == nil && ad.decision.Verdict == gate.Refused: // new rules may refuse what was asked
		if err := inbox.WithdrawUnanswered(tx, ad.row.ID, ad.details()); err != nil {
			return err
		}
	}
	if ad.decision.Verdict == gate.Permitted && ad.lacksTurn {
		return errNeedsTurn
	}
	if ad.decision.Verdict == gate.Permitted && ad.payment != nil {
		return ad.reserve(tx)
	}
	return nil
}

func (ad *admission) askGate() { ad.decision = gate.Decide(ad.Call, ad.Rules, ad.facts) }

// record appends the decision to the chain, and marks the run as having a call in flight.
func (ad *admission) record(tx *store.Tx) (err error) {
	decided := ad.receipt.Decided
	if decided.RoomAt, err = ad.findRoom(tx); err != nil {
		return err
	}
	advice, err := ad.adviseOnLostCalls(tx)
	if err != nil {
		return err
	}
	decided.Verdict, decided.By, decided.Why = ad.decision.Verdict, ad.decision.By, ad.explain()+advice
	decided.Quorums = quorumsToRecord(&ad.decision)
	if repeats(decided, ad.ParkedOn, tx.Now()) {
		return errRepeated
	}
	decided.Tallies, decided.History = ad.log.SealTallies(ad.questions, ad.facts.History), ad.facts.History
	decided.Reviewed = ad.facts.Review != nil
	decided.Tripped = ad.Incoming != nil && ad.Tripped
	ad.receipt.Rule, ad.receipt.Obstacle = ad.citeRule(), ad.decision.Obstacle
	decided.Violation = ad.decision.Violation && !ad.DryRun
	if decided.Violation {
		if err := treasury.CountViolation(tx); err != nil {
			return err
		}
	}
	if ad.takesEffect() && !ad.facts.Resend {
		ad.row.InFlight = true
		ad.row.Effects++
	}
	if err := ad.row.Save(tx); err != nil {
		return err
	}
	if err := ad.log.WriteNow(tx, decided); err != nil || ad.DryRun {
		return err
	}
	return ad.note(tx)
}

func quorumsToRecord(decision *gate.Decision) policy.Quorums {
	if all := decision.Quorums(); all.NamesGroup() {
		return all
	}
	return nil
}

// note keeps outside the database what a recovery must know of the decision.
func (ad *admission) note(tx *store.Tx) error {
	if ad.facts.Resend && ad.takesEffect() {
		return tally.NoteResend(tx, ad.row.ID, ad.Number)
	}
	if ad.facts.Resend {
		return nil
	}
	if ad.takesEffect() {
		if err := ad.row.NoteAction(tx, ad.Number, ad.Name); err != nil {
			return err
		}
	}
	// A delegation has no other note, from which a later tally could allow for it.
	if !ad.HasTallies && !ad.RunsAgent {
		return nil
	}
	return tally.NoteDecision(tx, ad.row.ID, ad.receipt.Decided)
}

func (ad *admission) explain() string {
	why := ad.decision.Why
	if why == "" {
		why = ad.Policies.Explain(ad.facts.Figures()).String()
	}
	if ad.remarks != "" {
		why += "; " + ad.remarks
	}
	why = ad.log.Text(why)
	if room := ad.receipt.Decided.RoomAt; !room.IsZero() {
		why += "; room returns at " + room.Format(time.RFC3339)
	}
	return why
}

func (ad *admission) takesEffect() bool {
	return ad.decision.Verdict == gate.Permitted && !ad.DryRun && !ad.RunsAgent
}

// needsTreasury spares the many calls that have nothing to do with money a read of the books.
func (ad *admission) needsTreasury() bool {
	return ad.payment != nil || ad.ReadsTreasury || len(ad.Rules.Constitution.Rules) > 0
}

func (ad *admission) loadTreasury(tx *store.Tx) error {
	if !ad.needsTreasury() {
		ad.facts.Treasury = &gate.Snapshot{}
		return nil
	}
	load := treasury.Load
	if ad.facts.Resend && ad.payment != nil {
		load = treasury.LoadForRetry
	}
	snapshot, err := load(tx, ad.payment)
	if err != nil {
		return err
	}
	snapshot.Lessons = ad.Lessons
	snapshot.Caps = snapshot.Caps.Lowest(ad.Rules.Constitution.Caps)
	ad.facts.Treasury = &snapshot
	return nil
}

func (ad *admission) sealTreasury(tx *store.Tx) (err error) {
	if !ad.needsTreasury() {
		return nil
	}
	if err := ad.hideAmounts(tx, ad.facts.Treasury); err != nil {
		return err
	}
	ad.receipt.Decided.Treasury, err = journal.SealTotals(&ad.log.Redactor, ad.facts.Treasury)
	return err
}

// seekApproval spends the approval of exactly this action, or finds the rejection, or asks. It gives the gate the answer.
func (ad *admission) seekApproval(tx *store.Tx) error {
	if full, err := ad.refuseIfInboxFull(tx); full || err != nil {
		ad.askGate()
		return err
	}
	request, isNew, err := inbox.Seek(tx, ad.row.ID, ad.details())
	if err != nil {
		return err
	}
	ad.receipt.Decided.Request = request.ID
	switch request.State { //nolint:exhaustive // in any other state nobody has answered
	case inbox.Used:
		ad.facts.Answer, ad.remarks = gate.Approved, request.Remarks()
	case inbox.Rejected:
		ad.refuseAsRejected(request)
		return nil
	default:
		ad.receipt.Request, ad.receipt.NewRequest = request, isNew
	}
	ad.askGate()
	return nil
}

// details are the action as the owner is shown it.
func (ad *admission) details() inbox.Details {
	details := inbox.Details{Key: ad.RecordKey, Tool: ad.Name}
	if ad.payment != nil {
		details.Pays = ad.Tool.Pays.Amount.Text
	}
	if ad.Judgments != nil {
		details.Judgments = ad.Judgments()
	}
	for _, arg := range ad.receipt.Decided.Args {
		whole := value.Exact{Value: arg.Value()}
		details.Args = append(details.Args, inbox.Arg{Name: arg.Name, Value: whole, Shown: arg.Shown, From: arg.From, Sources: arg.Sources})
	}
	for _, reason := range ad.decision.Reasons {
		shown := inbox.Reason{Stage: reason.Stage, Why: ad.log.Text(reason.Why), Rule: reason.Rule, Quorum: reason.Quorum}
		details.Reasons = append(details.Reasons, shown)
	}
	return details
}

// reserve sets the money aside under the payment's key. A call that is sent again has done so already.
func (ad *admission) reserve(tx *store.Tx) error {
	reserve := treasury.Reserve
	if ad.facts.Resend {
		reserve = treasury.KeyOf
	}
	key, err := reserve(tx, ad.payment)
	if errors.Is(err, treasury.ErrDuplicate) {
		ad.facts.KeyTaken = true
		ad.askGate()
		return nil
	}
	if err != nil {
		return err
	}
	ad.receipt.Decided.Payment = journal.Plain(value.String(key))
	if pays := ad.Tool.Pays; ad.isSecret(pays.Payee) || ad.isSecret(pays.Reference) {
		ad.receipt.Decided.Payment = ad.log.SealSecret(value.String(key))
	}
	return nil
}

// Rederive decides a recorded action anew, on the facts that its record gives, and reports whether the gate comes to the same.
func Rederive(call *gate.Call, rules gate.Rules, canWait bool, recorded *journal.Decided) bool {
	call.Tripped = call.Tripped || recorded.Tripped
	asked, facts := recorded.Request != "", RecordedFacts(recorded, canWait)
	answers, fits := recorded.Tallies.Answers(gate.Questions(call, rules, facts.Treasury))
	if !fits {
		return false
	}
	facts.History = answers
	decision := gate.Decide(call, rules, facts)
	hadCauseToAsk := len(decision.Reasons) > 0 || decision.By == policy.StageApproval
	asksTheSame := slices.Equal(quorumsToRecord(&decision), recorded.Quorums)
	return decision.Verdict == recorded.Verdict && decision.By == recorded.By && asksTheSame && (!asked || hadCauseToAsk)
}

// RecordedFacts returns the facts on which a decision was made, all but the figures of its tallies.
func RecordedFacts(recorded *journal.Decided, canWait bool) gate.Facts {
	asked, refused := recorded.Request != "", recorded.Verdict == gate.Refused
	facts := gate.Facts{Treasury: recorded.Treasury.Value(), CanWait: canWait, Resend: recorded.Retry}
	facts.KeyTaken = refused && recorded.By == policy.StageDuplicate
	// The validator is not run again. All that a review can do is refuse or ask the owner, so the record may be believed in that.
	if recorded.Reviewed && refused && !asked {
		facts.Review = &gate.Review{Verdict: policy.Denied, Reason: gate.Reason{Stage: recorded.By}}
	} else if recorded.Reviewed {
		facts.Review = &gate.Review{Verdict: policy.NeedsApproval, Reason: gate.Reason{Stage: policy.StageApproval}}
	}
	if asked && refused && recorded.By == policy.StageApproval {
		facts.Answer = gate.Rejected
	} else if asked && recorded.Verdict != gate.Held {
		facts.Answer = gate.Approved
	}
	return facts
}
