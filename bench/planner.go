package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/runtime/planner"
)

func init() { suites["planner"] = plannerSuite }

// valveSearch prepares a search, among more states than it may visit, for a way to open 20 valves of which some stick.
func valveSearch(nodes int) (func() error, error) {
	var text strings.Builder
	for i := range 20 {
		does := fmt.Sprintf("EFFECT { valve%d.state = open }", i)
		if i%5 == 0 {
			does = fmt.Sprintf("OUTCOME opens WITH 0.8 { valve%d.state = open } OUTCOME sticks WITH 0.2 { valve%[1]d.state = stuck }", i)
		}
		fmt.Fprintf(&text, "TOOL turn%d { COST %d REQUIRES valve%[1]d.state != open %[3]s } GOAL g%[1]d { valve%[1]d.state == open }\n",
			i, 1+i%3, does)
	}
	file, err := source.New("valves.agent",
		fmt.Appendf(nil, "AGENT a { %s PLANNER { MAX_DEPTH 20 MAX_NODES %d } POLICY { NEVER * WHEN action.risk >= HIGH } }", &text, nodes))
	if err != nil {
		return nil, err
	}
	tree, faults := syntax.Parse(file)
	if len(faults) > 0 {
		return nil, fmt.Errorf("the problem does not parse: %s", faults[0].Message)
	}
	agent, c := tree.Agents[0], expr.NewCompiler(expr.Scope{})
	var goals []ast.Expr
	for _, goal := range agent.Goals {
		goals = append(goals, goal.Cond)
	}
	search, rules := planner.Compile(c, agent, goals), policy.Compile(c, file, &agent.Policy)
	env := expr.Env{State: c.NewState(), Call: &policy.Call{}}
	return func() error {
		result := search.Search(env, func(tool *ast.Tool, _ []policy.Arg) policy.Decision {
			env.Call.Name, env.Call.Risk = tool.Name.Text, tool.Risk.Text
			return rules.Decide(env)
		}, nil)
		if result.Nodes != nodes {
			return fmt.Errorf("the search generated %d nodes, not %d", result.Nodes, nodes)
		}
		return nil
	}, nil
}

func plannerSuite(s *session) error {
	sizes := []int{2_000, 20_000, 200_000}
	jobs := make([]func() error, len(sizes))
	for i, nodes := range sizes {
		var err error
		if jobs[i], err = valveSearch(nodes); err != nil {
			return err
		}
	}
	times, err := sideBySide(jobs...)
	if err != nil {
		return err
	}
	for i := 1; i < len(sizes); i++ {
		s.within(fmt.Sprintf("one node, in a search of %d", sizes[i]), times[i]/time.Duration(sizes[i]), "in a search of 2000",
			times[0]/time.Duration(sizes[0]), 2)
	}
	return nil
}
