package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/inbox"
	"github.com/agentl-dev/agentl/host/journal"
	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Gate admits the actions of one agent.
type Gate struct {
	Store   *store.Store
	Watcher *kill.Watcher
}

// Attempt is an action of a run, as it comes to the gate.
type Attempt struct {
	*engine.Action
	Rules  Rules
	Run    *runs.Run
	Log    *journal.Log
	Number int       // of the action in its run
	Key    string    // of the run's record, for a request to show
	Now    time.Time // as Action.TellTime was given it

	Lessons string // `lineage.lessons`
	// Review is the further stage that a builtin passes. It refuses or asks for the owner.
	Review func(tx *store.Tx, run string) (Decision, error)

	// ReadsTreasury says that a guard may read the treasury's figures.
	ReadsTreasury bool
	// Bound says that a binding, and not the wallet, would move the money.
	Bound bool
	// Patient holds the action at an obstacle that would otherwise refuse it.
	Patient bool
	// DryRun records the decision and nothing else, and yields no permit.
	DryRun bool
	// Retry says that the action was permitted before and has no known result.
	Retry bool
}

// Admission is what came of an attempt. All of it is on disk.
type Admission struct {
	*journal.Decided
	// Permit works only if the verdict is Permitted and the action has an effect to carry out.
	Permit Permit
	// Request is the request that holds the action, and Asked says that it is new.
	Request *inbox.Request
	Asked   bool
}

// Admit passes an action through the gate. The decision, the use of an approval, the reservation and the audit record
// are one transaction, and the permit is made only once that is synced. On an error there is no permit.
func (g *Gate) Admit(ctx context.Context, at *Attempt) (Admission, error) {
	p := &passage{Attempt: at, run: *at.Run}
	p.record = &journal.Decided{
		Action: at.Number, Agent: at.Agent, Tool: at.Name, Args: at.Log.SealArgs(at.Args), Retry: at.Retry, Now: at.Now, Delegation: runsAgent(at.Action),
	}
	if payment, _ := treasury.PaymentOf(&at.Call); payment != nil { // Decide refuses a breach
		payment.Bound, p.payment = at.Bound, payment
	}
	err := g.Store.Update(ctx, at.Run.Agent, func(tx *store.Tx) error {
		if err := g.Watcher.Check(tx); err != nil {
			return err
		}
		if err := at.Log.Flush(tx); err != nil {
			return err
		}
		if err := p.pass(tx); err != nil {
			return err
		}
		if err := p.run.Save(tx); err != nil {
			return err
		}
		p.record.Why = at.Log.Text(p.record.Why)
		return at.Log.WriteNow(tx, p.record)
	})
	if err != nil {
		return Admission{}, err
	}
	*at.Run, p.out.Decided = p.run, p.record
	if p.record.Verdict == journal.Permitted && p.takesEffect() {
		p.out.Permit = p.permit()
	}
	return p.out, nil
}

// passage is one attempt on its way through the gate's transaction.
type passage struct {
	*Attempt
	out     Admission
	record  *journal.Decided
	payment *treasury.Payment
	run     runs.Run
}

func (p *passage) pass(tx *store.Tx) error {
	snapshot, err := p.snapshot(tx)
	if err != nil {
		return err
	}
	d := Decide(p.Action, p.Rules, snapshot)
	if p.Retry {
		return p.passAgain(tx, d)
	}
	if p.Review != nil && d.Verdict != policy.Denied {
		reviewed, err := p.Review(tx, p.Run.ID)
		if err != nil {
			return err
		}
		if reviewed.Verdict != policy.Denied {
			reviewed.Reasons = append(reviewed.Reasons, d.Reasons...)
		}
		d, p.record.Reviewed = reviewed, true
	}
	switch d.Verdict {
	case policy.Denied:
		return p.refuse(tx, d)
	case policy.NeedsApproval:
		if approved, err := p.seekApproval(tx, d.Reasons); !approved {
			return err
		}
	case policy.Allowed:
		p.record.Why = p.Explain(&snapshot.Figures).String()
	}
	if p.Tripped {
		p.rule(journal.Refused, engine.StageTool, BreakerOpen)
		return nil
	}
	return p.reserve(tx)
}

func (p *passage) rule(verdict journal.Verdict, by engine.Stage, why string) {
	p.record.Verdict, p.record.By, p.record.Why = verdict, by, why
}

func (p *passage) snapshot(tx *store.Tx) (*treasury.Snapshot, error) {
	if p.payment == nil && !p.ReadsTreasury && len(p.Rules.Constitution.Rules) == 0 {
		return &treasury.Snapshot{}, nil
	}
	load := treasury.Load
	if p.Retry && p.payment != nil {
		load = treasury.LoadForRetry
	}
	snapshot, err := load(tx, p.payment)
	if err != nil {
		return nil, err
	}
	snapshot.Lessons, snapshot.Caps = p.Lessons, snapshot.Caps.Lowest(p.Rules.Constitution.Caps)
	if p.payment != nil && p.isSecret(p.Tool.Pays.Amount) {
		for _, amount := range []value.Money{p.payment.Amount, snapshot.RecentMax, snapshot.PayeeToday} {
			if amount > 0 {
				p.Log.Hide(value.Amount(amount)) // a reason may name it
			}
		}
	}
	p.record.Treasury, err = journal.SealTotals(&p.Log.Redactor, &snapshot)
	return &snapshot, err
}

// isSecret reports whether the record withholds the argument of an input.
func (p *passage) isSecret(input ast.Name) bool {
	return slices.ContainsFunc(p.record.Args, func(arg journal.Arg) bool { return arg.Name == input.Text && arg.Withheld != "" })
}

func (p *passage) notePayment(key string) {
	p.record.Payment = journal.Plain(value.String(key))
	if pays := p.Tool.Pays; p.isSecret(pays.Payee) || p.isSecret(pays.Reference) {
		p.record.Payment = p.Log.SealSecret(value.String(key))
	}
}

func (p *passage) refuse(tx *store.Tx, d Decision) error {
	verdict := journal.Refused
	if d.Obstacle && p.Patient {
		verdict = journal.Held
	}
	p.rule(verdict, d.Reasons[0].Stage, d.Reasons[0].Why)
	if p.record.Violation = d.Violation && !p.DryRun; p.record.Violation {
		return treasury.CountViolation(tx)
	}
	return nil
}

// passAgain lets an action in doubt be sent again under its old key, unless today's rules refuse it.
// Its approval and its reservation stand.
func (p *passage) passAgain(tx *store.Tx, d Decision) error {
	if d.Verdict == policy.Denied {
		p.rule(journal.Held, d.Reasons[0].Stage, d.Reasons[0].Why)
		return nil
	}
	p.rule(journal.Permitted, "", "its binding is idempotent")
	if p.payment == nil {
		return nil
	}
	key, err := treasury.KeyOf(tx, p.payment)
	p.notePayment(key)
	return err
}

func (p *passage) seekApproval(tx *store.Tx, reasons []Reason) (approved bool, err error) {
	whys := make([]string, len(reasons))
	for i, reason := range reasons {
		whys[i] = reason.Why
	}
	p.rule(journal.Held, reasons[0].Stage, strings.Join(whys, "; "))
	if p.DryRun {
		return false, nil
	}
	request, asked, err := inbox.Seek(tx, p.Run.ID, p.matter(reasons))
	if err != nil {
		return false, err
	}
	p.record.Request = request.ID
	switch request.State {
	case inbox.Used:
		p.record.Why = "the owner approved: " + p.record.Why
		return true, nil
	case inbox.Rejected:
		p.rule(journal.Refused, engine.StageApproval, "the owner said no: "+p.record.Why)
	default:
		p.out.Request, p.out.Asked = request, asked
	}
	return false, nil
}

// matter is the action as a human is shown it.
func (p *passage) matter(reasons []Reason) inbox.Details {
	matter := inbox.Details{Key: p.Key, Tool: p.Name, Judgments: p.Log.ShowJudgments(p.Judgments)}
	for _, arg := range p.record.Args {
		matter.Args = append(matter.Args, inbox.Arg{Name: arg.Name, Value: value.Exact{Value: arg.Value()}, Shown: arg.Shown, From: arg.From, Sources: arg.Sources})
	}
	for _, reason := range reasons {
		matter.Reasons = append(matter.Reasons, inbox.Reason{Stage: reason.Stage, Why: p.Log.Text(reason.Why), Rule: reason.Rule})
	}
	return matter
}

func (p *passage) reserve(tx *store.Tx) error {
	if p.payment != nil && !p.DryRun {
		key, err := treasury.Reserve(tx, p.payment)
		if errors.Is(err, treasury.ErrDuplicate) {
			p.rule(journal.Refused, engine.StageDuplicate, "a relative of this agent has just paid the same reference")
			return nil
		}
		if err != nil {
			return err
		}
		p.notePayment(key)
	}
	p.rule(journal.Permitted, "", p.record.Why)
	if p.takesEffect() {
		p.run.InFlight = true
		p.run.Effects++
	}
	return nil
}

// takesEffect is false for a delegation to an agent, whose own actions come to the gate one by one.
func (p *passage) takesEffect() bool { return !p.DryRun && !p.record.Delegation }

// runsAgent reports whether an action only asks leave to run a delegate.
func runsAgent(action *engine.Action) bool {
	return action.Delegation != nil && action.Delegation.Agent.Text != ""
}

// ArgsOf returns an action's arguments as a record.
func ArgsOf(action *engine.Action) value.Value {
	fields := make([]value.Field, len(action.Args))
	for i, arg := range action.Args {
		fields[i] = value.Field{Name: arg.Name, Value: arg.Value}
	}
	return value.Record(fields...)
}

func (p *passage) permit() Permit {
	order := &Order{Agent: p.Run.Agent, Tool: p.Name, Args: ArgsOf(p.Action), Key: p.record.PaymentKey(), Retry: p.Retry}
	if p.payment != nil {
		order.Amount, order.Payee = p.payment.Amount, p.payment.Payee
	} else {
		sum := sha256.Sum256(fmt.Appendf(nil, "agentl action\x00%s\x00%s\x00%d", p.Run.Agent, p.Run.ID, p.Number))
		order.Key = hex.EncodeToString(sum[:16])
	}
	permit := Permit{new(atomic.Pointer[Order])}
	permit.order.Store(order)
	return permit
}
