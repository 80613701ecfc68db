package lsp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// space is a set of names that do not clash with those of another.
type space uint8

const (
	// values holds paths, inputs, outputs, oracle fields, options and hypotheses, which an expression tells apart by spelling alone.
	values space = iota
	tools        // and delegates
	plans
	strategies
	goals
	claims
	events
	scenarios
	outside // agents and categories, which other agents and files refer to
)

// symbol is something that has a name. That of a value is the whole path up to and including it.
type symbol struct {
	space space
	name  string
}

// mention is a place at which a symbol is named. A path mentions one in each segment.
type mention struct {
	source.Span
	symbol
	declares bool
	path     string   // as written, up to this segment; empty outside a path
	owner    ast.Node // the tool of an input or label, the field of an option
}

// index holds the mentions in one agent, in written order.
type index struct {
	*program.Agent
	tokens   []syntax.Token
	mentions []mention
	special  map[*ast.Path]space // bare words that name a tool or a plan
}

func newIndex(agent *program.Agent, tokens []syntax.Token) *index {
	x := &index{Agent: agent, tokens: tokens, special: map[*ast.Path]space{}}
	x.declarations()
	x.rulesAndTests()
	for _, stmt := range agent.Statements() {
		x.statement(stmt)
	}
	for reason := range agent.Reasons() {
		for _, field := range reason.Fields {
			x.field(field)
		}
		for _, path := range reason.Listed {
			x.expr(path)
		}
	}
	for _, use := range agent.Uses {
		_, ofRequest := use.Owner.(*ast.Reason)
		if ofRequest && use.Role == program.Listed {
			continue // the file may not spell these paths out
		}
		if call, ok := use.Owner.(*ast.Call); ok && call.Forwards {
			continue // nor does it spell this call
		}
		x.expr(use.Expr)
	}
	slices.SortStableFunc(x.mentions, func(a, b mention) int { return cmp.Compare(a.Start, b.Start) })
	x.mentions = slices.CompactFunc(x.mentions, func(a, b mention) bool { return a.Span == b.Span })
	return x
}

func (x *index) of(s symbol) []mention {
	return slices.DeleteFunc(slices.Clone(x.mentions), func(m mention) bool { return m.symbol != s })
}

// declaredAbove returns the nearest value that is declared at or above a path.
func (x *index) declaredAbove(path string) symbol {
	for dot := len(path); dot > 0; dot = strings.LastIndexByte(path[:dot], '.') {
		if known := x.Paths.Find(path[:dot]); known != nil && len(known.Writers) > 0 {
			if field := known.Writers[0].Field; field != nil {
				return symbol{values, field.Name.Text}
			}
			return symbol{values, known.Name}
		}
	}
	return symbol{}
}

func (x *index) add(s space, name ast.Name, declares bool, owner ast.Node) {
	if name.End > 0 {
		x.mentions = append(x.mentions, mention{Span: name.Span, symbol: symbol{s, name.Text}, declares: declares, owner: owner})
	}
}

func (x *index) declare(s space, name ast.Name) { x.add(s, name, true, nil) }

func (x *index) refer(s space, names ...ast.Name) {
	for _, name := range names {
		if name.Text != ast.EveryTool {
			x.add(s, name, false, nil)
		}
	}
}

func nameOf(path *ast.Path) ast.Name { return ast.Name{Span: path.Span, Text: path.Name} }

func (x *index) declarations() {
	x.refer(outside, x.Name)
	for _, sensor := range x.Sensors {
		x.addPath(sensor.Path, true)
	}
	for _, belief := range x.Beliefs {
		x.addPath(belief.Path, true)
	}
	for _, key := range x.Memory.Keys {
		x.addPath(&ast.Path{Span: key.Span, Name: key.Key}, true)
	}
	for _, write := range x.Memory.Writes {
		x.store(&write.Into)
	}
	for _, h := range x.Hypotheses {
		x.declare(values, h.Name)
		x.addPath(h.Explains, true)
		x.store(h.PriorFrom)
	}
	for _, tool := range x.Tools {
		x.tool(tool)
	}
	for _, plan := range x.Plans {
		x.declare(plans, plan.Name)
	}
	for _, strategy := range x.Strategies {
		x.declare(strategies, strategy.Name)
	}
	for _, goal := range x.Goals {
		x.declare(goals, goal.Name)
	}
	for _, handler := range x.Events {
		x.declare(events, handler.Name)
	}
	for _, handler := range x.OnCalls {
		x.refer(tools, handler.Name)
	}
}

func (x *index) store(s *ast.Store) {
	if s != nil {
		x.addPath(&ast.Path{Span: s.Span, Name: string(s.Compartment) + "." + s.Key}, false)
	}
}

func (x *index) tool(tool *ast.Tool) {
	x.declare(tools, tool.Name)
	x.refer(tools, tool.Undo)
	x.refer(outside, tool.Category)
	x.refer(strategies, tool.Strategy)
	x.add(values, tool.Earns, false, tool)
	if pays := tool.Pays; pays != nil {
		for _, name := range []ast.Name{pays.Amount, pays.Payee, pays.Reference} {
			x.add(values, name, false, tool)
		}
	}
	for _, input := range tool.Inputs {
		x.add(values, input.Name, true, tool)
		x.add(values, input.Attests, false, tool)
	}
	for _, output := range tool.Outputs {
		x.add(values, output.Name, true, tool)
	}
	for _, outcome := range tool.Outcomes {
		x.declare(values, outcome.Name)
		x.facts(outcome.Facts, true)
	}
	x.facts(tool.Effect, true)
	for _, path := range tool.SideEffects {
		x.addPath(path, false)
	}
}

func (x *index) rulesAndTests() {
	for _, rule := range x.Policy.Rules {
		x.refer(tools, rule.Targets...)
	}
	for _, path := range x.Policy.NeverSend {
		x.addPath(path, false)
	}
	for _, claim := range x.Claims {
		x.declare(claims, claim.Name)
		x.refer(tools, claim.Tools...)
	}
	x.facts(x.Given, false)
	x.earlierCalls(x.Earlier)
	for _, scenario := range x.Scenarios {
		x.declare(scenarios, scenario.Name)
		x.facts(scenario.Given, false)
		x.earlierCalls(scenario.Earlier)
		for _, call := range scenario.Calls {
			x.call(call.Tool, call.Args)
			x.facts(call.With, false)
		}
		for _, stimulus := range scenario.Stimuli {
			if !stimulus.Message {
				x.refer(events, stimulus.Name)
			}
		}
		for _, a := range scenario.Assertions {
			x.refer(cmp.Or(map[ast.AssertionKind]space{ast.ExpectEvent: events, ast.ExpectClaim: claims}[a.Kind], tools), a.Target)
		}
	}
}

func (x *index) earlierCalls(calls []*ast.EarlierCall) {
	for _, call := range calls {
		x.call(call.Tool, call.Values)
	}
}

func (x *index) call(tool ast.Name, args []ast.Arg) {
	x.refer(tools, tool)
	for _, arg := range args {
		x.add(values, arg.Label, false, x.ToolNamed[tool.Text])
	}
}

func (x *index) facts(facts []*ast.Fact, declares bool) {
	for _, fact := range facts {
		x.addPath(fact.Path, declares)
		for _, posed := range append([]ast.Expr{fact.Value}, fact.Then...) {
			x.compared(fact.Path, posed)
		}
	}
}

func (x *index) statement(stmt ast.Stmt) {
	switch s := stmt.(type) {
	case *ast.Call:
		if !s.Forwards {
			x.call(s.Tool, s.Args)
		}
	case *ast.Assign:
		x.addPath(s.Target, true)
	case *ast.Queue:
		x.refer(plans, s.Plan)
	case *ast.Foreach:
		x.declare(values, s.Var)
	case *ast.Delegate:
		x.add(tools, s.Name, x.ToolNamed[s.Name.Text] == nil, nil)
		for _, path := range s.Grant {
			x.refer(tools, nameOf(path))
		}
		for _, path := range s.Expect {
			x.addPath(path, true)
		}
	case *ast.Then, *ast.If, *ast.Loop, *ast.Verify, *ast.Ask, *ast.Reason, *ast.Message,
		*ast.Retry, *ast.Rollback, *ast.Escalate, *ast.Phase:
		// These name nothing outside their expressions and fields, which are indexed apart.
	}
}

func (x *index) field(field *ast.Produced) {
	x.declare(values, field.Name)
	if field.Question != nil {
		for _, option := range field.Question.Options {
			x.add(values, option.Name, true, field)
		}
		return
	}
	for _, t := range x.tokensOf(field.Span)[1:] {
		inDefault := field.Default != nil && covers(field.Default.Where(), t.Start)
		word := x.Source.Slice(t.Span)
		if !inDefault && t.Span != field.TypeName.Span && slices.Contains(field.Domain.Members, value.Symbol(word)) {
			x.add(values, ast.Name{Span: t.Span, Text: word}, true, field)
		}
	}
}

func (x *index) tokensOf(span source.Span) []syntax.Token {
	return x.tokens[syntax.TokenAt(x.tokens, span.Start):syntax.TokenAt(x.tokens, span.End)]
}

func (x *index) expr(e ast.Expr) {
	for part := range ast.Subexpressions(e) {
		switch part := part.(type) {
		case *ast.Binary:
			x.compared(part.X, part.Y)
			x.compared(part.Y, part.X)
		case *ast.Apply:
			f, args := builtin.Called(part)
			for i, arg := range args {
				if f.Param(i).Type == builtin.Tool {
					x.wordsName(tools, arg)
				}
			}
		case *ast.Path:
			if s, ok := x.special[part]; ok {
				x.refer(s, nameOf(part))
			} else {
				x.addPath(part, false)
			}
		case *ast.Tally:
			x.tally(part)
		case *ast.Literal, *ast.List, *ast.Unary:
		}
	}
}

// compared notes the words that name tools or plans because of the path that they are set against.
func (x *index) compared(subject, other ast.Expr) {
	if path, ok := subject.(*ast.Path); ok && path.Name == "action.tool" {
		x.wordsName(tools, other)
	} else if ok && path.Name == "llm.plan" {
		x.wordsName(plans, other)
	}
}

func (x *index) wordsName(s space, e ast.Expr) {
	for word := range ast.Reads(e) {
		x.special[word] = s
	}
}
