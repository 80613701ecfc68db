package policy

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
)

// Attempt is a call on its way to the gate, with what its maker knows against it. It is plain data:
// an engine makes one for each action, and so can anything else that has a policy.
type Attempt struct {
	Call
	// Breach says how the arguments broke the tool's contract, if they did.
	Breach string
	// Lapsed names a condition that led to the call, and that the world has overturned during a pause.
	Lapsed string
	// Tripped says that the tool has failed so often that its breaker is open.
	Tripped bool
	// Policies are all that have a say in the call.
	Policies Chain
}

// Link is one policy, with the state that its guards read and the call as that policy sees it.
type Link struct {
	Policy *Policy
	State  *expr.State
	Call   *Call
}

// Env is what the link's guards are evaluated in. Figures may be nil for an agent that has no treasury.
func (l Link) Env(figures *Figures) expr.Env {
	return expr.Env{State: l.State, Call: l.Call, Figures: figures}
}

// Chain holds the policies that one call must satisfy: the caller's own, and that of every agent which delegated to it.
// The empty Chain denies.
type Chain []Link

// Decide returns the strictest of the policies' decisions.
func (c Chain) Decide(figures *Figures) Decision {
	decision, _ := c.strictest(figures, (*Policy).Decide)
	return decision
}

// Foresee returns the strictest of what the policies foresee.
func (c Chain) Foresee(figures *Figures) Decision {
	decision, _ := c.strictest(figures, (*Policy).Foresee)
	return decision
}

// ExplainForeseen is to Foresee what Explain is to Decide.
func (c Chain) ExplainForeseen(figures *Figures) Explanation {
	return c.explain(figures, (*Policy).Foresee)
}

// Explain is Decide with the values that decided, secrets withheld.
func (c Chain) Explain(figures *Figures) Explanation { return c.explain(figures, (*Policy).Decide) }

type decider func(*Policy, expr.Env) Decision

func (c Chain) explain(figures *Figures, decide decider) Explanation {
	if len(c) == 0 {
		return Explanation{}
	}
	decision, by := c.strictest(figures, decide)
	return by.Policy.Explain(decision, by.Env(figures))
}

func (c Chain) strictest(figures *Figures, decide decider) (strictest Decision, by Link) {
	for i, link := range c {
		decision := decide(link.Policy, link.Env(figures))
		if i == 0 || decision.stricterThan(strictest) {
			strictest, by = decision, link
		}
	}
	return strictest, by
}

// stricterThan ranks a NEVER above any other refusal, since it is the one that a reader must be shown.
func (d Decision) stricterThan(other Decision) bool {
	if d.Verdict != other.Verdict {
		return d.Verdict < other.Verdict
	}
	return d.Forbids() && !other.Forbids()
}

// Forbids reports whether a NEVER decided.
func (d Decision) Forbids() bool { return d.Rule != nil && d.Rule.Kind == ast.Never }

// Stage names the part of the gate that refused or holds a call. A program reads it as `tools.NAME.refused_by`.
type Stage string

// The stages, in the order in which a call meets them.
const (
	StageLapsed       Stage = "lapsed"
	StageContract     Stage = "contract"
	StageConstitution Stage = "constitution"
	StagePolicy       Stage = "policy"
	StageDuplicate    Stage = "duplicate"
	StageSanctions    Stage = "sanctions"
	StageCaps         Stage = "caps"
	StageBalance      Stage = "balance"
	StageBudget       Stage = "budget"
	StageEscalation   Stage = "escalation"
	StageAnomaly      Stage = "anomaly"
	StageApproval     Stage = "approval"
	StageTool         Stage = "tool"
)
