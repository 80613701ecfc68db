package ast

import "github.com/agentl-dev/agentl/lang/source"

// Hypothesis is a HYPOTHESIS.
type Hypothesis struct {
	source.Span
	Name                          Name
	Description                   string
	Prior, Threshold, MaxEvidence Quantity
	PriorFrom                     *Store
	PriorWhere                    Expr
	Clues                         []*Clue
	Explains                      *Path
	ExplainsValue                 Expr // nil stands for the hypothesis's name
}

// Clue is a test of EVIDENCE or a PREDICT.
type Clue struct {
	source.Span
	Test                 Expr
	Group                string // empty when ungrouped
	Likelihood, GivenNot Quantity
}

// Planner is the PLANNER section.
type Planner struct {
	source.Span
	Achieve                                              []Expr
	MaxDepth, MaxNodes                                   int
	ApprovalCost, TargetConfidence, TimeWeight, Deadline Quantity
}

// UtilityTerm is what a state is worth when Cond holds in it.
type UtilityTerm struct {
	source.Span
	Cond  Expr
	Value float64
}
