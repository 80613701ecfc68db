// Package planner searches for a sequence of tool calls that reaches an agent's goals.
//
// A node of the search is a set of possible worlds with their probabilities. A world is the present state with
// predicted values laid on top. Each world is examined once, however many nodes hold it, so the search
// takes time in proportion to the nodes that it generates.
package planner

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
)

// Planner is a compiled PLANNER. It is safe for concurrent use.
type Planner struct {
	settings  *ast.Planner
	goals     []*expr.Cond
	utility   []term
	operators []*operator
}

type term struct {
	cond  *expr.Cond
	worth float64
}

type operator struct {
	tool     *ast.Tool
	inputs   []*expr.Ref
	requires *expr.Cond
	outcomes []outcome
	cost     float64 // with the price of its time, and without that of an approval
}

type outcome struct {
	chance float64
	facts  []fact
}

type fact struct {
	target *expr.Ref
	value  *expr.Expr
}

// Compile prepares the planner of an agent that has one, for the given goals.
func Compile(c *expr.Compiler, agent *ast.Agent, goals []ast.Expr) *Planner {
	p := &Planner{settings: agent.Planner}
	for _, goal := range goals {
		p.goals = append(p.goals, c.Ordinary(goal))
	}
	for _, written := range agent.Utility {
		p.utility = append(p.utility, term{c.Ordinary(written.Cond), written.Value})
	}
	for _, tool := range agent.Tools {
		op := &operator{tool: tool, outcomes: outcomesOf(c, tool)}
		if len(op.outcomes) == 0 {
			continue
		}
		op.requires, op.cost = c.Ordinary(tool.Requires), baseCost(tool)+agent.Planner.TimeWeight.Value*tool.Duration.Value
		for _, input := range tool.Inputs {
			op.inputs = append(op.inputs, c.Ref(input.Source().Name))
		}
		p.operators = append(p.operators, op)
	}
	return p
}

// Operators lists the tools that a plan may call.
func (p *Planner) Operators() []*ast.Tool {
	tools := make([]*ast.Tool, len(p.operators))
	for i, op := range p.operators {
		tools[i] = op.tool
	}
	return tools
}

func outcomesOf(c *expr.Compiler, tool *ast.Tool) []outcome {
	compile := func(written []*ast.Fact) []fact {
		facts := make([]fact, len(written))
		for i, f := range written {
			facts[i] = fact{c.Ref(f.Path.Name), c.Value(f.Value)}
		}
		return facts
	}
	if len(tool.Effect) > 0 {
		return []outcome{{1, compile(tool.Effect)}}
	}
	total := 0.0
	for _, written := range tool.Outcomes {
		total += written.Weight.Value
	}
	var outcomes []outcome
	for _, written := range tool.Outcomes {
		if written.Weight.Value > 0 {
			outcomes = append(outcomes, outcome{written.Weight.Value / total, compile(written.Facts)})
		}
	}
	return outcomes
}

func baseCost(tool *ast.Tool) float64 {
	if tool.Cost.Written {
		return tool.Cost.Value
	}
	switch tool.Risk.Text {
	case "LOW":
		return 1
	case "MEDIUM":
		return 3
	case "HIGH":
		return 8
	case "SEVERE":
		return 15
	case "CRITICAL":
		return 25
	}
	return 5
}

// Decider asks the policy about a call, in the world that the state shows at that moment. It must not change args.
type Decider func(tool *ast.Tool, args []policy.Arg) policy.Decision

// Result is what a search came to.
type Result struct {
	// Steps is the plan. It is empty when there is none, or when the goals hold already.
	Steps   []Step
	Reached bool // the goals hold already
	// Sufficient says that Chance, the probability of the goals, reaches TARGET_CONFIDENCE.
	Sufficient          bool
	Chance, Cost, Score float64

	Nodes     int
	Truncated bool
	// Late lists the operators that the DEADLINE ruled out at some node.
	Late []*ast.Tool
}

// Step is one call of a plan.
type Step struct {
	Tool *ast.Tool
	Args []policy.Arg
	Cost float64
}
