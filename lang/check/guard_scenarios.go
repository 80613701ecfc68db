package check

// The calls in a guard's scenario are held to their tools, so that a slip of the pen cannot pass for a test of the policy.

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// posedCalls reports E013, E014 and W117 for the calls in the scenario of a guard.
func (p *pass) posedCalls(scenario *ast.Scenario) {
	for _, call := range scenario.Calls {
		p.checkStage(call.By)
		p.checkCount(call.Asks)
		p.checkGiven([]*program.Agent{p.Agent}, call.With)
		for _, fact := range call.With {
			p.checkWith(fact)
		}
		if call.By.Text != "contract" {
			before := len(p.found)
			p.checkPosedCall(call)
			for i := before; i < len(p.found); i++ {
				finding{&p.found[i], &p.reporter}.note(call, "to show that such a call is refused, write `EXPECT BLOCKED BY contract`")
			}
		}
	}
}

func (p *pass) checkPosedCall(call *ast.PosedCall) {
	name := call.Tool.Text
	tool := p.ToolNamed[name]
	if tool == nil {
		p.report("E014", call.Tool, "there is no tool `%s`", name).suggest(name, p.toolNames)
		return
	}
	if !p.fits(&ast.Call{Span: call.Tool.Span, Tool: call.Tool, Args: call.Args}, tool) {
		return
	}
	for _, arg := range call.Args {
		p.checkEarlierType(arg, &program.InputNamed(tool, arg.Label.Text).Field, tool)
	}
}

// checkWith refuses an entry that cannot differ for one call, since the scenario carries it from each call to the next.
func (p *pass) checkWith(fact *ast.Fact) {
	name := fact.Path.Name
	_, isPublished := p.Published(name)
	switch root := rootOf(name); {
	case name == "clock.now" && !p.OwnsClock():
		p.report("E014", fact.Path, "WITH cannot set the clock for one call").
			help("pose `clock.now` in GIVEN, and let time pass with `AFTER 2h`")
	case name == "scenario.sanctioned", isPublished && (root == "treasury" || root == "strategy" || root == "lineage"):
		p.report("E014", fact.Path, "WITH cannot change the treasury for one call").help("pose `%s` in GIVEN", name)
	}
}
