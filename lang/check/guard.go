package check

// A guard's run is one call long, so much that serves an agent would be idle in it. This file refuses the statements and
// clauses that have no place there, and the other guard files what a guard cannot read.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
)

var guardChecks = []func(*pass){onCalls, guardTools, oneRunForms, oneRunCharter, callFacts, wordsTakenByInputs, otherCallsValues}

// guardForms runs the checks that only a guard has, after all others.
func guardForms(p *pass) {
	if !p.IsGuard {
		return
	}
	for _, check := range guardChecks {
		check(p)
	}
	p.dropEchoes()
}

// dropEchoes removes what the other checks have said of a place for which those of a guard have the better words.
func (p *pass) dropEchoes() {
	isOwn := func(d diag.Diagnostic) bool { return d.Code >= "E150" && d.Code <= "E154" }
	blamed := map[int32]bool{}
	for _, d := range p.found {
		blamed[d.Span.Start] = blamed[d.Span.Start] || isOwn(d)
	}
	p.found = slices.DeleteFunc(p.found, func(d diag.Diagnostic) bool { return d.File == p.Source && blamed[d.Span.Start] && !isOwn(d) })
}

// onCalls reports E004 and E150, and E151 for an ON CALL.
func onCalls(p *pass) {
	first := map[string]*ast.Handler{}
	for _, handler := range p.OnCalls {
		name := handler.Name.Text
		switch {
		case p.ToolNamed[name] == nil:
			p.report("E151", handler.Name, "there is no tool `%s`, so this ON CALL never runs", name).suggest(name, p.toolNames)
		case first[name] != nil:
			p.report("E004", handler.Name, "`%s` already has an ON CALL", name).
				note(first[name].Name, "the first one is here").help("put the statements of both into one")
		default:
			first[name] = handler
		}
		for stmt := range ast.Statements(handler.Body) {
			p.onCallStatement(stmt, name)
		}
	}
}

func (p *pass) onCallStatement(stmt ast.Stmt, tool string) {
	refuse := func(what string) finding { return p.report("E150", p.keyword(stmt), "ON CALL cannot %s", what) }
	switch s := stmt.(type) {
	case *ast.Assign, *ast.If, *ast.Then, *ast.Loop, *ast.Foreach, *ast.Escalate:
	case *ast.Reason:
		if len(s.Using) == 0 {
			p.report("E150", p.keyword(s), "without USING, this %s is shown nothing of the call", p.text(p.keyword(s))).
				help("list the arguments that it needs, or all of them with `USING { action.args }`")
		}
	case *ast.Call:
		p.report("E150", s.Tool, "ON CALL cannot call a tool").
			help("the guard makes the incoming call itself, once the gate allows it; to look something up, OBSERVE it")
	case *ast.Delegate:
		refuse("delegate").help("it only prepares values for the rules, with SET, JUDGE and REASON")
	case *ast.Ask:
		refuse("ask a human").help("write `REQUIRE APPROVAL FOR %s WHEN …`, which holds the call for one", ast.FormatName(tool))
	case *ast.Verify:
		refuse("VERIFY").help("it runs before the call; to refuse that, write a rule, or a REQUIRES in the tool")
	case *ast.Message:
		refuse("send a message").help("a guard stands alone; ESCALATE leaves the owner a notice")
	case *ast.Queue:
		p.report("E150", s, "ON CALL cannot start a plan").label("a name by itself queues a plan").
			help("a guard has none; to give a name a value, write `SET name = …`")
	case *ast.Retry, *ast.Rollback, *ast.Phase:
		refuse("run " + p.text(p.keyword(s))).help("it runs once, before the call, and only prepares values for the rules")
	}
}

// guardTools reports E150 for the clauses of a tool, and for a name that no rule could spell.
func guardTools(p *pass) {
	const (
		noPlanner = "only a planner reads it, and a guard has none"
		notKept   = "the run ends with its call, so no rule would see it; " +
			"a rule reads earlier calls with a tally, and SIDE_EFFECT says that a tool changes something"
	)
	refuse := func(at ast.Node, clause, help string) {
		p.report("E150", at, "a tool of a guard has no %s", clause).help("%s", help)
	}
	for _, tool := range p.Tools {
		if name := tool.Name.Text; name == ast.EveryTool || strings.TrimSpace(name) == "" {
			p.report("E150", tool.Name, "no rule could name a tool that is called %s", ast.Quote(name)).
				help("give it another name, and the tool's own in the host file")
		}
		if len(tool.Effect) > 0 {
			refuse(tool.Effect[0], "EFFECT", notKept)
		}
		if len(tool.Outcomes) > 0 {
			refuse(p.keyword(tool.Outcomes[0]), "OUTCOME", notKept)
		}
		if tool.Undo.Text != "" {
			refuse(tool.Undo, "UNDO", "only a ROLLBACK uses it, and a guard makes no call of its own")
		}
		if tool.Cost.Written {
			refuse(tool.Cost, "COST", noPlanner)
		}
		if tool.Duration.Written {
			refuse(tool.Duration, "DURATION", noPlanner)
		}
		for _, input := range tool.Inputs {
			if input.Bind != nil {
				refuse(input.Bind, "BIND", "whoever calls the guard gives every argument")
			}
			if input.Attests.Text != "" {
				refuse(input.Attests, "ATTESTS", "the caller would give the proof as well; "+insteadOfAttested)
			}
			if input.Name.Text == "" {
				p.report("E150", input.Name, "an input of a guard's tool needs a name")
			}
		}
	}
}
