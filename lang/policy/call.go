// Package policy decides whether a call may go ahead. A decision is a pure function of the call and the state.
package policy

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Origin is what led to a call, as `action.origin` shows it.
type Origin string

// The origins.
const (
	OriginPlan     Origin = "plan"
	OriginLLM      Origin = "llm"
	OriginEvent    Origin = "event"
	OriginDelegate Origin = "delegate"
)

// Call is an attempt to use a tool or to delegate: all that a guard sees under `action`.
type Call struct {
	Name       string
	Tool       *ast.Tool // the root agent's declaration; nil for a delegation that has none
	Risk       string
	Origin     Origin
	Args       []Arg // converted to the inputs' types, in declared order
	Control    value.Sources
	Confidence value.Labelled
}

// Arg is one argument of a call.
type Arg struct {
	Name string
	value.Labelled
	From string // the expression that gave it, as written
}

// Arg returns the named argument, or an undefined one.
func (c *Call) Arg(name string) Arg {
	for _, arg := range c.Args {
		if arg.Name == name {
			return arg
		}
	}
	return Arg{}
}

// Figures are the treasury's facts, which a program reads and never writes.
type Figures struct {
	Balance, SpentToday, SpentTotal, RecentMax, NetWorth, Surplus value.Money

	Strategies []StrategyFigures

	Fitness                float64
	Violations, Generation int
	Lessons                string

	// These describe the payee of the call being judged.
	PayeeToday value.Money
	PayeeIsNew bool
}

// StrategyFigures are `strategy.NAME.spent` and `strategy.NAME.left`.
type StrategyFigures struct {
	Name        string
	Spent, Left value.Money
}

// Verdict is a policy's answer. The zero Verdict denies.
type Verdict uint8

// The verdicts, from the strictest.
const (
	Denied Verdict = iota
	NeedsApproval
	Allowed
)

// Decision is a verdict with its cause.
type Decision struct {
	Verdict Verdict
	Rule    *ast.Rule    // the rule that decided, or the first ALLOW when none held; nil when the default did
	Source  *source.File // where Rule stands
	Guard   value.Truth  // what Rule's guard came to
}
