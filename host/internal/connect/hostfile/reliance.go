package hostfile

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
)

// Reliance says what a program stands to lose if a list lacks a value, or is silent.
type Reliance struct {
	// Bars says that a value which is missing from the list may let a call through, as with a blocklist.
	Bars bool
	// Tested says that the list is read outside a guard, by a condition or a statement that leads to calls.
	Tested bool
}

func (r Reliance) with(other Reliance) Reliance {
	return Reliance{Bars: r.Bars || other.Bars, Tested: r.Tested || other.Tested}
}

// listTest is one `x IN y`.
type listTest struct {
	*ast.Binary
	file     *source.File
	reliance Reliance
}

// listTestsOf finds every IN that takes part in a run of the agent, those of its constitution included.
func listTestsOf(agent *program.Agent) (tests []listTest) {
	for _, use := range agent.Uses {
		if use.Role != program.Expected {
			tests = append(tests, listTestsIn(agent, use, agent.Source)...)
		}
	}
	if agent.Charter == nil || agent.Charter.Constitution == nil {
		return tests
	}
	constitution := agent.Charter.Constitution
	for _, rule := range constitution.Policy.Rules {
		if rule.Guard != nil {
			guard := program.Use{Role: program.Guard, Expr: rule.Guard, Owner: rule}
			tests = append(tests, listTestsIn(agent, guard, agent.Charter.Source)...)
		}
	}
	return tests
}

func listTestsIn(agent *program.Agent, use program.Use, file *source.File) (tests []listTest) {
	// In these roles a silent list shows as a refusal or a failure, or decides on no call.
	closing := []program.Role{program.Guard, program.Verified, program.Claimed, program.Evidence, program.Aim}
	tested := !slices.Contains(closing, use.Role)
	permitting := permittingTests(use)
	if len(permitting) > 0 && agent.SetsFlag(use.Owner) {
		permitting = nil // the flag may hold a call back
	}
	for part := range ast.Subexpressions(use.Expr) {
		if test, ok := part.(*ast.Binary); ok && test.Op == ast.In {
			reliance := Reliance{Bars: !slices.Contains(permitting, test), Tested: tested}
			tests = append(tests, listTest{Binary: test, file: file, reliance: reliance})
		}
	}
	return tests
}

// permittingTests lists the INs of a condition that can only lead to more calls by being true. In doubt, it leaves one out.
func permittingTests(use program.Use) []*ast.Binary {
	switch owner := use.Owner.(type) {
	case *ast.Rule:
		return testsFavouring(use.Expr, owner.Kind == ast.Allow)
	case *ast.If:
		if program.OnlyActs(owner) {
			return testsFavouring(use.Expr, true)
		}
	default:
		if use.Role == program.Trigger || use.Role == program.Condition {
			return testsFavouring(use.Expr, true)
		}
	}
	return nil
}

// testsFavouring lists the INs whose truth works towards a condition having the outcome.
func testsFavouring(condition ast.Expr, outcome bool) []*ast.Binary {
	if negation, ok := condition.(*ast.Unary); ok && negation.Op == ast.Not {
		return testsFavouring(negation.X, !outcome)
	}
	test, ok := condition.(*ast.Binary)
	switch {
	case ok && (test.Op == ast.And || test.Op == ast.Or):
		return append(testsFavouring(test.X, outcome), testsFavouring(test.Y, outcome)...)
	case ok && test.Op == ast.In && outcome:
		return []*ast.Binary{test}
	}
	return nil
}
