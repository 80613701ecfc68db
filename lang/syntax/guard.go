package syntax

// A guard is lowered to an agent with an entry for each tool. None of these words is reserved.
//
//	Guard     = GUARD Name "{" Section… "}"
//	OnCall    = ON CALL Tool "{" Statement… "}"
//	PosedCall = CALL Tool ("(" Name ":" Expr … ")")? (number TIMES)? (AFTER duration)? (WITH "{" Fact… "}")? EXPECT Ending
//	Ending    = DONE | FAILED | (BLOCKED | HELD) (BY Stage)? | HELD BY number OF Group

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

// mostRepeats bounds the TIMES of a posed call, each of which is decided on all the calls before it.
const mostRepeats = 1000

var (
	guardSectionList = list{what: "a section of a guard", noCommas: true, words: []string{
		"VERSION", "DESCRIPTION", "CONSTITUTION", "BELIEF", "OBSERVE", "TOOL", "STRATEGY", "POLICY", "ON", "GIVEN", "SCENARIO", "PROVE",
	}}
	guardCaseList = list{what: "a clause of a scenario", words: []string{"GIVEN", "CALL", "EXPECT"}}

	endings = map[string]ast.Ending{"BLOCKED": ast.EndsBlocked, "HELD": ast.EndsHeld, "DONE": ast.EndsDone, "FAILED": ast.EndsFailed}
)

func (p *parser) guard(first *lexer.Token, d *declaration) *ast.Agent {
	a := p.agent(first, d)
	a.Entries = entries(a)
	return a
}

// entries gives each tool its entry. Of several tools or ON CALLs under one name, which the checker refuses, the first counts.
func entries(a *ast.Agent) []*ast.Handler {
	onCall := map[string]*ast.Handler{}
	for _, handler := range slices.Backward(a.OnCalls) {
		onCall[handler.Name.Text] = handler
	}
	var all []*ast.Handler
	entered := map[string]bool{}
	for _, tool := range a.Tools {
		if entered[tool.Name.Text] {
			continue
		}
		entered[tool.Name.Text] = true

		entry := ast.Handler{Span: tool.Name.Span, Name: tool.Name}
		if written := onCall[tool.Name.Text]; written != nil {
			entry = *written
		}
		entry.Body = append(slices.Clip(entry.Body), forward(tool))
		all = append(all, &entry)
	}
	return all
}

// forward builds the call that passes the incoming arguments on to a tool.
func forward(tool *ast.Tool) *ast.Call {
	call := &ast.Call{Span: tool.Name.Span, Tool: tool.Name, Forwards: true}
	for _, input := range tool.Inputs {
		argument := &ast.Path{Span: input.Name.Span, Name: ast.ArgumentPath(input.Name.Text)}
		call.Args = append(call.Args, ast.Arg{Label: input.Name, Value: argument})
	}
	return call
}

type (
	posedCall struct {
		Tool   toolName      `parser:"'CALL' @@"`
		Args   callValues    `parser:"@@"`
		Times  times         `parser:"@@"`
		After  duration      `parser:"('AFTER' @@)?"`
		With   block         `parser:"('WITH' @@)?"`
		Ending ending        `parser:"@@"`
		By     stageOrQuorum `parser:"('BY' @@)?"`
	}
	// ending is EXPECT and the word after it.
	ending struct{ kind ast.Ending }
)

func (e *ending) Parse(lex *lexer.PeekingLexer) error {
	if !accept(lex, "EXPECT") {
		return expected("`EXPECT` and what must become of the call")
	}
	kind, known := endings[lex.Peek().Value]
	if !known {
		return expected("`DONE`, `BLOCKED`, `HELD` or `FAILED`")
	}
	lex.Next()
	e.kind = kind
	return nil
}

func (p *parser) posedCall(s *ast.Scenario, first *lexer.Token) {
	item := parse[posedCall](p)
	if item == nil {
		return
	}
	call := &ast.PosedCall{
		Span: p.span(first), Tool: ast.Name(item.Tool), Args: item.Args.labelled, Times: ast.Quantity(item.Times),
		After: ast.Quantity(item.After), With: p.facts(item.With, true), Expect: item.Ending.kind,
		By: ast.Name(item.By.stage), Asks: item.By.asks.node(),
	}
	for i, arg := range call.Args {
		// A client sends JSON, in which null is no word. The contract converts `yes` and `no` by itself.
		if word, isPath := arg.Value.(*ast.Path); isPath && word.Name == "null" {
			call.Args[i].Value = asInJSON(word)
		}
		if arg.Label.Text == "" {
			p.fault(arg.Value.Where(), "an argument of a call to a guard needs a label").
				help("name the input, as in `CALL refund(amount: $40)`")
			break
		}
	}
	if call.Times.Value > mostRepeats {
		p.fault(call.Times.Span, "a scenario repeats a call at most %d times", mostRepeats).
			help("pose the calls before it as history: `GIVEN CALL tool 5000 TIMES`")
	}
	if call.After.Value > longestWindow {
		p.fault(call.After.Span, "a call can come at most 100 years after the one before")
	}
	if call.By.End > 0 && call.Expect != ast.EndsBlocked && call.Expect != ast.EndsHeld {
		p.fault(call.By.Span, "only `EXPECT BLOCKED` and `EXPECT HELD` can name a stage with `BY`")
	}
	if call.Asks != nil && call.Expect != ast.EndsHeld {
		p.fault(call.Asks.Span, "only `EXPECT HELD` can name who approves")
	}
	s.Calls = append(s.Calls, call)
}
