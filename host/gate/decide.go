// Package gate decides what may happen. It is the one door between a program and the world.
//
// [Decide] is the whole decision, as a pure function of a call, the rules and the facts of the moment. It knows no engine,
// no store and no network, so a live run, a scenario and a replay all call it and cannot disagree. A call meets, in order:
//
//	lapse ▸ contract ▸ constitution ▸ policy ▸ treasury ▸ review ▸ approval ▸ breaker
//
// The first stage that refuses is the answer. A stage that wants a human does not end the walk, since a later one may
// still refuse, and the human must be shown every reason at once. Anything that the gate does not understand refuses.
//
// A binding or a wallet acts only on a [Permit], and only a [Decision] that permits can make one.
package gate

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
)

// Call is what the gate decides on: a tool, its arguments, and the policies that have a say in it.
type Call = policy.Attempt

// Rules are what a call is held to besides its policies.
type Rules struct {
	Constitution *constitution.Constitution
	// Signed says that the agent is signed, or must be.
	Signed bool
	// Tools are the current declarations, which a run that began under an older program must answer to as well.
	Tools map[string]*ast.Tool
}

// Facts are how the world stands for one call.
type Facts struct {
	// Treasury is taken for the call's payment, if [PaymentOf] finds one.
	Treasury *Snapshot
	// History answers the call's [Questions].
	History history.Answers
	// Review is a further opinion, such as the validator's on an amendment. Most calls have none.
	Review *Review
	// Answer is what was said to exactly this call, for the reasons that the gate gives. Approved means that each one's quorum is met.
	Answer Answer
	// KeyTaken says that the reservation failed, because a relative paid the same reference after Treasury was taken.
	KeyTaken bool
	// CanWait holds the call at an obstacle that may pass, such as a full day's cap. Otherwise the obstacle refuses it.
	CanWait bool
	// Resend says that the call was permitted before and has no known result. Its approval and its reservation stand.
	Resend bool
}

// Figures are all that a guard may read of the facts.
func (f *Facts) Figures() *policy.Figures {
	if len(f.History) == 0 {
		return &f.Treasury.Figures
	}
	figures := f.Treasury.Figures
	figures.History = f.History
	return &figures
}

// Review can only tighten a verdict: it may refuse a call or send it to the owner. The zero Review refuses.
type Review struct {
	Verdict policy.Verdict
	Reason  Reason
	// Violation says that a refusal counts against the agent.
	Violation bool
}

// Answer is the reply to a request for approval.
type Answer uint8

// The answers.
const (
	Unanswered Answer = iota
	Approved
	Rejected
)

// Verdict is what the gate does with a call. Only Permitted lets it through, so the zero Verdict does not.
type Verdict string

// The verdicts.
const (
	Permitted Verdict = "permitted"
	Refused   Verdict = "refused"
	// Held waits for the owner, or for an obstacle to pass.
	Held Verdict = "held"
)

// Decision is the gate's answer.
type Decision struct {
	Verdict Verdict
	// By is the stage that refused or holds the call.
	By policy.Stage
	// Why gives the rule or the figure that decided. It is empty for a call that nothing stood against.
	Why string
	// Reasons are why the call needs approval, whether or not it has that yet.
	Reasons []Reason
	// Rule is the policy's rule that decided, if the call came that far and one did.
	Rule *ast.Rule
	// Law is the constitution's rule, as written, if one has had a say against the call.
	Law string
	// Violation says that the refusal counts against the agent.
	Violation bool
	// Obstacle says that what stops the call may pass with time or with the owner's help.
	Obstacle bool

	// source is where Rule stands, and lawPlace is the file and line of Law.
	source   *source.File
	lawPlace string

	payment *Payment
	// order is the call as Decide let it through, until its permit is made. Copies of a Decision share it.
	order *atomic.Pointer[Order]
}

// Reason is what one stage has against a call.
type Reason struct {
	Stage policy.Stage
	Why   string
	// Rule tells the reasons of one stage apart. Unlike Why it holds no figure, so it stays the same while a human thinks.
	Rule string
	// Quorum says who must approve for this reason.
	Quorum policy.Quorum
}

// Quorums returns all who must approve the call.
func (d *Decision) Quorums() policy.Quorums {
	var all policy.Quorums
	for _, reason := range d.Reasons {
		all = all.With(reason.Quorum)
	}
	return all
}

// AwaitsOwner reports whether the answer of the owner, or of the approvers whom the owner named, is all that the decision lacks.
func (d *Decision) AwaitsOwner() bool { return d.Verdict == Held && len(d.Reasons) > 0 }

// Questions lists what must be known of earlier calls to decide on a call. Their order depends only on the rules.
func Questions(call *Call, rules Rules, treasury *Snapshot) []history.Question {
	if call.Lapsed != "" || call.Breach != "" {
		return nil
	}
	figures := &treasury.Figures
	return append(rules.Constitution.Questions(&call.Call, figures), call.Policies.Questions(figures)...)
}

// Decide is the whole decision on a call.
func Decide(call *Call, rules Rules, facts Facts) Decision {
	var d Decision
	switch {
	case !d.passesRules(call, rules, facts):
		d.weighRefusal(facts)
	case facts.Resend:
		d.Reasons = nil
		d.Why = "its binding is idempotent"
		d.permit(call)
	case !d.passesReview(facts.Review):
	case !d.passesApproval(facts.Answer):
	case call.Tripped:
		d.refuse(policy.StageTool, "the tool has failed too often in a row, and its breaker is open")
	case facts.KeyTaken:
		d.refuse(policy.StageDuplicate, "a relative of this agent has just paid the same reference")
	default:
		d.permit(call)
	}
	return d
}

// passesRules takes a call through its contract, the constitution, the policy and the treasury.
// It gathers their reasons for asking the owner on the way.
func (d *Decision) passesRules(call *Call, rules Rules, facts Facts) bool {
	if call.Lapsed != "" {
		return d.refuse(policy.StageLapsed, call.Lapsed)
	}
	if call.Breach != "" {
		return d.refuse(policy.StageContract, call.Breach)
	}
	payment, err := PaymentOf(&call.Call)
	if err != nil {
		return d.refuse(policy.StageContract, err.Error())
	}
	d.payment = payment

	figures := facts.Figures()
	law := rules.constitutionOn(&call.Call, figures)
	d.Law, d.lawPlace = law.Rule, law.Place
	if refuses(law.Verdict) && law.Verdict != policy.Deferred {
		d.Violation = true
		return d.refuse(policy.StageConstitution, law.Why)
	}

	own := call.Policies.Decide(figures)
	d.Rule, d.source = own.Rule, own.Source
	if refuses(own.Verdict) {
		d.Obstacle = own.Verdict == policy.Deferred
		return d.refuse(policy.StagePolicy, call.Policies.Explain(figures).String())
	}
	if law.Verdict == policy.Deferred {
		d.Obstacle = true
		return d.refuse(policy.StageConstitution, law.Why)
	}

	if payment != nil {
		money := facts.Treasury.Decide(payment)
		if money.Verdict != Permitted && !money.AwaitsOwner() {
			d.Violation, d.Obstacle = money.Violation, money.Obstacle
			return d.refuse(money.By, money.Why)
		}
		for _, reason := range money.Reasons {
			reason.Quorum = rules.Constitution.EscalateTo
			d.Reasons = append(d.Reasons, reason)
		}
	}
	d.askFor(law.Approvals, "the constitution: ")
	if own.Verdict == policy.NeedsApproval {
		d.askFor(call.Policies.Approvals(figures), "")
	}
	return true
}

// askFor adds a reason for each REQUIRE APPROVAL that applies. The prefix tells where the rules stand.
func (d *Decision) askFor(approvals []policy.Explanation, prefix string) {
	for _, rule := range approvals {
		reason := Reason{Stage: policy.StageApproval, Why: rule.String(), Rule: prefix + rule.Text(), Quorum: rule.Quorum()}
		d.Reasons = append(d.Reasons, reason)
	}
}

// weighRefusal says what a refusal by the rules costs the agent, and whether the call may wait and try again.
func (d *Decision) weighRefusal(facts Facts) {
	if facts.Treasury.Listed && d.By != policy.StageLapsed {
		// To try to pay a listed payee is a violation, whichever stage happened to stop it.
		d.Violation, d.Obstacle = true, false
	}
	switch {
	case facts.Resend:
		// The first attempt may have taken effect, so the call can be neither refused nor counted again.
		d.Verdict, d.Violation = Held, false
	case d.Obstacle && facts.Answer == Rejected:
		// No room that opens later would let the call through.
		d.refuse(policy.StageApproval, "the owner said no")
		d.Obstacle = false
	case d.Obstacle && facts.CanWait:
		d.Verdict = Held
	}
}

func (d *Decision) passesReview(review *Review) bool {
	if review == nil {
		return true
	}
	if refuses(review.Verdict) {
		d.Violation = review.Violation
		return d.refuse(review.Reason.Stage, review.Reason.Why)
	}
	if review.Verdict == policy.NeedsApproval {
		d.Reasons = slices.Insert(d.Reasons, 0, review.Reason)
	}
	return true
}

// These open the reason for which an approved call was permitted.
const (
	OwnerApproved   = "the owner approved: "
	ApproversAgreed = "the approvers agreed: "
)

// ApproverSaidNo opens the reason for which a call that asked a group was refused.
const ApproverSaidNo = "an approver said no"

func (d *Decision) passesApproval(answer Answer) bool {
	if len(d.Reasons) == 0 {
		return true
	}
	why := joinReasons(d.Reasons)
	saidYes, saidNo := OwnerApproved, "the owner said no: "
	if d.Quorums().NamesGroup() {
		saidYes, saidNo = ApproversAgreed, ApproverSaidNo+": "
	}
	switch answer {
	case Approved:
		d.Why = saidYes + why
		return true
	case Unanswered:
		d.Verdict, d.By, d.Why = Held, d.Reasons[0].Stage, why
		return false
	case Rejected:
	}
	return d.refuse(policy.StageApproval, saidNo+why)
}

// refuse returns false, so that a stage can end with it.
func (d *Decision) refuse(stage policy.Stage, why string) bool {
	d.Verdict, d.By, d.Why = Refused, stage, why
	return false
}

// refuses names the two verdicts that go on, so that any other refuses, also one that is added later.
func refuses(verdict policy.Verdict) bool {
	return verdict != policy.Allowed && verdict != policy.NeedsApproval
}

func joinReasons(reasons []Reason) string {
	whys := make([]string, len(reasons))
	for i, reason := range reasons {
		whys[i] = reason.Why
	}
	return strings.Join(whys, "; ")
}

// constitutionOn holds a call to the constitution, as its own program declares the tool and as the current one does.
func (r Rules) constitutionOn(call *policy.Call, figures *policy.Figures) constitution.Decision {
	asDeclared := r.Constitution.Decide(call, figures, r.Signed)
	current := r.Tools[call.Name]
	if call.Tool == nil || current == nil || current == call.Tool {
		return asDeclared
	}
	redeclared := *call
	redeclared.Tool, redeclared.Risk = current, current.Risk.Text
	asRedeclared := r.Constitution.Decide(&redeclared, figures, r.Signed)
	// It is no fault of a run that it began before its tools had to name a category.
	if asRedeclared.Verdict < asDeclared.Verdict || call.Tool.Category.Text == "" {
		return asRedeclared
	}
	if asDeclared.Verdict == policy.NeedsApproval {
		// The two declarations may meet rules that name different approvers, and the call needs them all.
		for _, rule := range asRedeclared.Approvals {
			if !slices.ContainsFunc(asDeclared.Approvals, func(other policy.Explanation) bool { return other.Quorum() == rule.Quorum() }) {
				asDeclared.Approvals = append(asDeclared.Approvals, rule)
			}
		}
	}
	return asDeclared
}
