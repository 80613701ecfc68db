package syntax

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

var (
	toolList = list{what: "a clause of a tool", words: []string{
		"DESCRIPTION", "INPUT", "OUTPUT", "SIDE_EFFECT", "RISK", "REQUIRES", "EFFECT", "OUTCOME", "COST", "DURATION",
		"UNDO", "PAYS", "EARNS", "CATEGORY", "STRATEGY",
	}}
	briefList    = list{what: "a tool's name", open: true}
	fieldList    = list{what: "a field such as `amount: Money`", open: true}
	riskList     = list{what: "a risk such as `people = HIGH`", open: true}
	strategyList = list{what: "`BUDGET`", words: []string{"BUDGET"}}
)

type field struct {
	Name     name `parser:"@@"`
	Type     name `parser:"(':' @@"`
	Optional bool `parser:"@'?'?)?"`
}

func (p *parser) field(f field, seen firsts) (ast.Field, bool) {
	node := ast.Field{Span: f.Name.Span, Name: ast.Name(f.Name), TypeName: ast.Name{Text: "Any"}}
	if f.Type.End > 0 {
		node.End, node.TypeName, node.Type = f.Type.End, ast.Name(f.Type), value.TypeNamed(f.Type.Text)
		p.mark(f.Name.Span, EndsLabel)
	}
	if f.Optional {
		node.Optional, node.End = true, p.tokens[TokenAt(p.tokens, f.Type.End)].End
	}
	return node, p.once(seen, f.Name.Text, f.Name.Span)
}

// brief is a tool that has only inputs.
type brief struct {
	Name   name    `parser:"@@"`
	Inputs []field `parser:"('(' (@@ ','?)* ')')?"`
}

type toolItem struct {
	Body      block    `parser:"  ('INPUT' | 'OUTPUT' | 'EFFECT' Sep?) @@"`
	Risks     block    `parser:"| 'RISK' Sep? ( @@"`
	Risk      name     `parser:"              | @@ )"`
	Text      text     `parser:"| 'DESCRIPTION' Sep? @@"`
	Touches   paths    `parser:"| 'SIDE_EFFECT' @@"`
	Braced    block    `parser:"| 'REQUIRES' Sep? ( @@"`
	Requires  ast.Expr `parser:"                  | @@ )"`
	Outcome   *outcome `parser:"| 'OUTCOME' @@"`
	Cost      number   `parser:"| 'COST' Sep? @@"`
	Duration  duration `parser:"| 'DURATION' Sep? @@"`
	Reference dotted   `parser:"| ('UNDO' | 'EARNS' | 'CATEGORY' | 'STRATEGY') Sep? @@"`
	Pays      *pays    `parser:"| 'PAYS' Sep? @@"`
}

type outcome struct {
	Name   name     `parser:"@@"`
	Weight quantity `parser:"('WITH' Sep? @@)?"`
	Facts  block    `parser:"@@"`
}

type pays struct {
	Amount    name `parser:"@@"`
	Payee     name `parser:"'TO' Sep? @@"`
	Reference name `parser:"('FOR' Sep? @@)?"`
}

func (p *parser) newTool(first *lexer.Token, n name) *ast.Tool {
	return &ast.Tool{Span: p.span(first), Name: ast.Name(n), Risk: ast.Name{Text: "LOW"}, Level: value.LevelLow}
}

func (p *parser) tools(a *ast.Agent, first *lexer.Token) {
	if body := second(p.lex); is(body, Open) && !p.holdsClauses(indexOf(body)) {
		if s := parse[plainSection](p); s != nil {
			p.briefs(a, s.Body)
		}
		return
	}
	s := parse[namedSection](p)
	if s == nil {
		return
	}
	tool, seen := p.newTool(first, s.Name), firsts{}
	for first, item := range clauses[toolItem](p, s.Body, &toolList) {
		if item.Outcome == nil {
			p.clause(seen, first)
		}
		p.toolClause(tool, first, item)
	}
	if len(tool.Outcomes) > 0 {
		tool.Effect = nil
	}
	a.Tools = append(a.Tools, tool)
}

// holdsClauses tells the body of a tool that lacks its name from a list of briefs, in which no block can stand.
func (p *parser) holdsClauses(open int) bool {
	inside := p.tokens[open+1 : p.tokens[open].Partner]
	return slices.ContainsFunc(inside, func(t Token) bool { return t.Kind == Open }) &&
		slices.Contains(toolList.words, p.file.Slice(inside[0].Span))
}

func (p *parser) briefs(a *ast.Agent, body block) {
	for first, item := range clauses[brief](p, body, &briefList) {
		tool, seen := p.newTool(first, item.Name), firsts{}
		for _, f := range item.Inputs {
			if node, fresh := p.field(f, seen); fresh {
				tool.Inputs = append(tool.Inputs, &ast.Input{Field: node})
			}
		}
		a.Tools = append(a.Tools, tool)
	}
}

func (p *parser) toolClause(tool *ast.Tool, first *lexer.Token, item *toolItem) {
	switch first.Value {
	case "DESCRIPTION":
		tool.Description = item.Text.Text
	case "INPUT":
		tool.Inputs = append(tool.Inputs, p.inputs(item.Body)...)
	case "OUTPUT":
		tool.Outputs = append(tool.Outputs, p.outputs(item.Body)...)
	case "SIDE_EFFECT":
		tool.SideEffects = slices.DeleteFunc(p.paths(item.Touches), func(effect *ast.Path) bool {
			return effect.Name == "no" || effect.Name == "none"
		})
	case "RISK":
		p.risk(tool, item)
	case "REQUIRES":
		tool.Requires = item.Requires
		p.inside(item.Braced, func() { tool.Requires = p.soleExpr() })
	case "EFFECT":
		tool.Effect = append(tool.Effect, p.facts(item.Body, false)...)
	case "OUTCOME":
		o := item.Outcome
		tool.Outcomes = append(tool.Outcomes, &ast.Outcome{
			Span: p.span(first), Name: ast.Name(o.Name), Weight: o.Weight.or(1), Facts: p.facts(o.Facts, false),
		})
	case "COST":
		tool.Cost = ast.Quantity(item.Cost)
	case "DURATION":
		tool.Duration = ast.Quantity(item.Duration)
	case "UNDO":
		tool.Undo = ast.Name(item.Reference)
	case "EARNS":
		tool.Earns = ast.Name(item.Reference)
	case "CATEGORY":
		tool.Category = ast.Name(item.Reference)
	case "STRATEGY":
		tool.Strategy = ast.Name(item.Reference)
	case "PAYS":
		w := item.Pays
		tool.Pays = &ast.Pays{Span: p.span(first), Amount: ast.Name(w.Amount), Payee: ast.Name(w.Payee), Reference: ast.Name(w.Reference)}
	}
}

// or gives an omitted quantity its default.
func (q quantity) or(omitted float64) ast.Quantity {
	if !q.Written {
		q.Value = omitted
	}
	return ast.Quantity(q)
}

type input struct {
	field
	Bind    *path `parser:"('BIND' Sep? @@)?"`
	Attests name  `parser:"('ATTESTS' Sep? @@)?"`
}

func (p *parser) inputs(body block) (inputs []*ast.Input) {
	seen := firsts{}
	for first, item := range clauses[input](p, body, &fieldList) {
		if node, fresh := p.field(item.field, seen); fresh {
			node.Span = p.span(first)
			inputs = append(inputs, &ast.Input{Field: node, Bind: item.Bind.node(), Attests: ast.Name(item.Attests)})
		}
	}
	return inputs
}

func (p *parser) outputs(body block) (outputs []*ast.Field) {
	seen := firsts{}
	for _, item := range clauses[field](p, body, &fieldList) {
		if node, fresh := p.field(*item, seen); fresh {
			outputs = append(outputs, &node)
		}
	}
	return outputs
}

type riskEntry struct {
	Label name `parser:"@@ Sep?"`
	Level name `parser:"@@"`
}

func (p *parser) risk(tool *ast.Tool, item *toolItem) {
	var words []name
	if !item.Risks.written() {
		words = append(words, item.Risk)
	}
	for _, entry := range clauses[riskEntry](p, item.Risks, &riskList) {
		p.mark(entry.Label.Span, EndsTarget)
		words = append(words, entry.Level)
	}
	for i, word := range words {
		level, ranked := value.LevelNamed(word.Text)
		if !ranked {
			level = value.LevelCritical
		}
		if i == 0 || level > tool.Level || !ranked {
			tool.Risk, tool.Level = ast.Name{Span: word.Span, Text: strings.ToUpper(word.Text)}, level
		}
		if !ranked {
			return
		}
	}
}

type budget struct {
	Amount amount `parser:"'BUDGET' Sep? @@"`
}

func (p *parser) strategy(first *lexer.Token, s *namedSection) *ast.Strategy {
	strategy, seen := &ast.Strategy{Span: p.span(first), Name: ast.Name(s.Name)}, firsts{}
	for first, item := range clauses[budget](p, s.Body, &strategyList) {
		p.clause(seen, first)
		strategy.Budget = ast.Amount(item.Amount)
	}
	return strategy
}
