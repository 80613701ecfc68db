package gate

import (
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Rules are what an action is held to besides its own policy.
type Rules struct {
	Constitution *constitution.Constitution
	// Signed says that the agent is signed, or must be.
	Signed bool
	// Tools are today's declarations, which a run that began under another source must answer to as well.
	Tools map[string]*ast.Tool
}

// judge holds a call to the constitution, as its own source declares the tool and as today's does.
func (r Rules) judge(call *policy.Call, figures *policy.Figures) constitution.Decision {
	then, today := r.Constitution.Decide(call, figures, r.Signed), r.Tools[call.Name]
	if call.Tool == nil || today == nil || today == call.Tool {
		return then
	}
	redeclared := *call
	redeclared.Tool, redeclared.Risk = today, today.Risk.Text
	// It is no fault of a run that it began before its tools had to name a category.
	if now := r.Constitution.Decide(&redeclared, figures, r.Signed); now.Verdict < then.Verdict || call.Tool.Category.Text == "" {
		return now
	}
	return then
}

// Decision is the gate's answer before any human is asked. The zero Decision refuses.
type Decision struct {
	Verdict policy.Verdict
	// Reasons holds the one reason for a refusal, or every reason for asking a human.
	Reasons []Reason
	// Policy is what the agent's own policy answered, if the action came that far.
	Policy policy.Decision
	// Violation says that the refusal counts against the agent.
	Violation bool
	// Obstacle says that the refusal may pass with time or with the owner's help.
	Obstacle bool
}

// Reason is what one stage has against an action.
type Reason struct {
	Stage engine.Stage
	Why   string
	// Rule tells the reasons of one stage apart. Unlike Why it holds no figure, so it stays the same while a human thinks.
	Rule string
}

// BreakerOpen is why an action that is Tripped is refused, after any approval.
const BreakerOpen = "the tool has failed too often in a row, and its breaker is open"

// Decide is the whole decision on an action, as a pure function: contract, constitution, policy, treasury.
// The snapshot is taken for the action's payment, if treasury.PaymentOf finds one.
func Decide(action *engine.Action, rules Rules, snapshot *treasury.Snapshot) Decision {
	d := decide(action, rules, snapshot)
	if d.Verdict == policy.Denied && snapshot.Listed {
		d.Violation, d.Obstacle = true, false
	}
	return d
}

func decide(action *engine.Action, rules Rules, snapshot *treasury.Snapshot) (d Decision) {
	if action.Breach != "" {
		return d.refuse(engine.StageContract, action.Breach)
	}
	payment, err := treasury.PaymentOf(&action.Call)
	if err != nil {
		return d.refuse(engine.StageContract, err.Error())
	}

	law := rules.judge(&action.Call, &snapshot.Figures)
	if law.Verdict == policy.Denied {
		d.Violation = true
		return d.refuse(engine.StageConstitution, law.Why)
	}

	d.Policy = action.Judge(&snapshot.Figures)
	if d.Policy.Verdict == policy.Denied {
		return d.refuse(engine.StagePolicy, action.Explain(&snapshot.Figures).String())
	}

	if payment != nil {
		ruling := snapshot.Decide(payment)
		if ruling.Verdict == policy.Denied {
			d.Violation, d.Obstacle = ruling.Violation, ruling.Obstacle
			return d.refuse(ruling.Reasons[0].Stage, ruling.Reasons[0].Why)
		}
		for _, reason := range ruling.Reasons {
			d.Reasons = append(d.Reasons, Reason{Stage: reason.Stage, Why: reason.Why})
		}
	}

	if law.Verdict == policy.NeedsApproval {
		d.Reasons = append(d.Reasons, Reason{engine.StageApproval, law.Why, "the constitution: " + law.Rule})
	}
	if d.Policy.Verdict == policy.NeedsApproval {
		d.Reasons = append(d.Reasons, Reason{engine.StageApproval, action.Explain(&snapshot.Figures).String(), d.Policy.Text()})
	}
	d.Verdict = policy.Allowed
	if len(d.Reasons) > 0 {
		d.Verdict = policy.NeedsApproval
	}
	return d
}

func (d Decision) refuse(stage engine.Stage, why string) Decision {
	d.Verdict, d.Reasons = policy.Denied, []Reason{{Stage: stage, Why: why}}
	return d
}
