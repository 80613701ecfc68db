package syntax

import (
	"math"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
)

var (
	caseList = list{what: "a clause of a scenario", words: []string{"GIVEN", "WITHIN", "EXPECT"}}
	factList = list{what: "a path and its value", open: true}
)

type (
	setup struct {
		Within  quantity `parser:"  'WITHIN' Sep? @@"`
		Event   *path    `parser:"| 'GIVEN' ( 'EVENT' @@"`
		Message *path    `parser:"          | 'MESSAGE' @@"`
		From    name     `parser:"            'FROM' @@ )?"`
		Facts   block    `parser:"  @@"`
	}
	// assertion is the one production whose words may be in any letter case.
	assertion struct {
		Claim  name          `parser:"'EXPECT' ( 'NO' 'ERROR' | 'CLAIM' @@"`
		Target *path         `parser:"         | ('NEVER' 'CALL' | 'CALL' | 'BLOCKED' | 'ASKED' | 'EVENT') @@"`
		By     stageOrQuorum `parser:"           ('BY' @@)?"`
		Other  noExpect      `parser:"         | @@ )"`
	}
	fact struct {
		Path      *path      `parser:"@@ Sep?"`
		Values    []ast.Expr `parser:"@@ ('THEN' @@)*"`
		Internal  bool       `parser:"@'INTERNAL'?"`
		Untrusted untrusted  `parser:"@@"`
	}
)

type noExpect struct{}

func (*noExpect) Parse(*lexer.PeekingLexer) error {
	return expected("`{`, `CALL`, `NEVER CALL`, `BLOCKED`, `ASKED`, `EVENT`, `CLAIM` or `NO ERROR`")
}

// untrusted is the optional suffix, which is told from a path of that spelling by what follows it.
type untrusted struct{ source.Span }

func (u *untrusted) Parse(lex *lexer.PeekingLexer) error {
	if next := second(lex); lex.Peek().Value == "UNTRUSTED" && next.Value != "(" && next.Value != "." && !is(next, Separator) {
		u.Span = spanOf(lex.Next())
	}
	return nil
}

func (p *parser) scenario(first *lexer.Token, s *namedSection, ofGuard bool) *ast.Scenario {
	scenario := &ast.Scenario{Span: p.span(first), Name: ast.Name(s.Name), Within: ast.Quantity{Value: 1}}
	seen, faults := firsts{}, len(p.faults)
	items, example := &caseList, "`EXPECT { condition }`, or an assertion such as `EXPECT CALL tool`"
	if ofGuard {
		items, example = &guardCaseList, "a call, as in `CALL tool(input: value) EXPECT DONE`"
	}
	p.each(s.Body, items, func(first *lexer.Token) {
		switch {
		case p.refuseClause(first, ofGuard):
			p.giveUpLine(first)
		case first.Value == "CALL":
			p.posedCall(scenario, first)
		case startsEarlierCall(p.lex):
			scenario.Earlier = p.earlierCall(scenario.Earlier, first)
		case first.Value != "EXPECT":
			p.setup(scenario, seen, first)
		case is(second(p.lex), Open):
			if expect := parse[plainSection](p); expect != nil {
				scenario.Expect = append(scenario.Expect, p.exprs(expect.Body)...)
			}
		default:
			p.assertion(scenario, first)
		}
	})
	expects := len(scenario.Calls) > 0 || !ofGuard && len(scenario.Expect)+len(scenario.Assertions) > 0
	if !expects && len(p.faults) == faults && len(p.misspelt) == 0 {
		p.fault(spanOf(first).To(s.Name.Span), "scenario %s expects nothing, so it could never fail", quote(s.Name.Text)).
			help("add " + example)
	}
	return scenario
}

func (p *parser) setup(s *ast.Scenario, seen firsts, first *lexer.Token) {
	item := parse[setup](p)
	switch {
	case item == nil:
	case item.Within.Written:
		p.clause(seen, first)
		s.Within = ast.Quantity(item.Within)
		s.Within.Value = math.Trunc(min(s.Within.Value, math.MaxInt32))
	case item.Event != nil:
		s.Stimuli = append(s.Stimuli, &ast.Stimulus{Span: p.span(first), Name: item.Event.name(), Payload: p.facts(item.Facts, false)})
	case item.Message != nil:
		s.Stimuli = append(s.Stimuli, &ast.Stimulus{
			Span: p.span(first), Message: true, Name: item.Message.name(), From: ast.Name(item.From), Payload: p.facts(item.Facts, false),
		})
	default:
		s.Given = append(s.Given, p.facts(item.Facts, true)...)
	}
}

func (p *parser) assertion(s *ast.Scenario, first *lexer.Token) {
	word := second(p.lex)
	item := parse[assertion](p)
	if item == nil {
		return
	}
	a := &ast.Assertion{Span: p.span(first), Target: ast.Name(item.Claim), By: ast.Name(item.By.stage), Asks: item.By.asks.node()}
	if item.Target != nil {
		a.Target = item.Target.name()
	}
	switch strings.ToUpper(word.Value) {
	case "NEVER":
		a.Kind = ast.ExpectNeverCall
	case "BLOCKED":
		a.Kind = ast.ExpectBlocked
	case "ASKED":
		a.Kind = ast.ExpectAsked
	case "EVENT":
		a.Kind = ast.ExpectEvent
	case "CLAIM":
		a.Kind = ast.ExpectClaim
	case "NO":
		a.Kind = ast.ExpectNoError
	}
	if a.By.End > 0 && a.Kind != ast.ExpectBlocked {
		fault := p.fault(a.By.Span, "only `EXPECT BLOCKED` can name a stage with `BY`")
		if a.Kind == ast.ExpectAsked {
			fault.help("for a group of approvers, give the count too, as in `BY 1 OF leads`")
		}
	}
	if a.Asks != nil && a.Kind != ast.ExpectAsked {
		p.fault(a.Asks.Span, "only `EXPECT ASKED` can name who approves")
	}
	s.Assertions = append(s.Assertions, a)
}

// facts reads a list of paths with their values. Only a plain GIVEN poses them, which allows more.
func (p *parser) facts(body block, posed bool) (facts []*ast.Fact) {
	for first, item := range clauses[fact](p, body, &factList) {
		f := &ast.Fact{
			Span: p.span(first), Path: item.Path.node(), Value: item.Values[0],
			Internal: item.Internal, Untrusted: item.Untrusted.End > 0,
		}
		p.mark(f.Path.Span, EndsTarget)
		switch {
		case posed:
			p.pose(f, item.Values)
		case f.Untrusted:
			p.fault(item.Untrusted.Span, "`UNTRUSTED` may follow a value only in a plain `GIVEN`").replace("")
		case len(item.Values) > 1:
			p.fault(item.Values[1].Where(), "a value may be a sequence only in a plain `GIVEN`")
		}
		facts = append(facts, f)
	}
	return facts
}

const silent = "SILENT"

func (p *parser) pose(f *ast.Fact, values []ast.Expr) {
	for i, v := range values {
		if word, ok := v.(*ast.Path); ok && word.Name == silent {
			p.silentWords++
			values[i] = nil
		}
	}
	if len(values) > 1 {
		f.Value, f.Then = values[0], values[1:]
	} else if values[0] == nil {
		p.silences = append(p.silences, f)
	}
}

// settleSilences decides what `x = SILENT` means. The word is contextual: in a program that also
// uses it outside GIVEN, it is that program's own symbol.
func (p *parser) settleSilences() {
	if len(p.silences) == 0 {
		return
	}
	uses := 0
	for _, t := range p.tokens {
		if t.Kind == Ident && p.file.Slice(t.Span) == silent {
			uses++
		}
	}
	if uses == p.silentWords {
		for _, f := range p.silences {
			f.Value = nil
		}
	}
}
