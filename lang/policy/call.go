package policy

import "github.com/agentl-dev/agentl/lang/expr"

// What a policy decides on. Guards read these, so they are defined beside the expressions.
type (
	// Call is an attempt to use a tool or to delegate.
	Call = expr.Call
	// Arg is one argument of a call.
	Arg = expr.Arg
	// Origin is what led to a call.
	Origin = expr.Origin
	// Figures are the treasury's facts.
	Figures = expr.Figures
	// StrategyFigures are one strategy's facts.
	StrategyFigures = expr.StrategyFigures
)

// The origins.
const (
	OriginPlan     = expr.OriginPlan
	OriginLLM      = expr.OriginLLM
	OriginEvent    = expr.OriginEvent
	OriginDelegate = expr.OriginDelegate
)
