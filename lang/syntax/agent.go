package syntax

import (
	"cmp"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

var (
	fileList = list{what: "`AGENT`, `GUARD` or `CONSTITUTION`", words: []string{"AGENT", "GUARD", "CONSTITUTION"}, noCommas: true}

	sectionList = list{what: "a section of an agent", noCommas: true, words: []string{
		"VERSION", "DESCRIPTION", "CONSTITUTION", "GOAL", "BELIEF", "OBSERVE", "MEMORY", "TOOL", "STRATEGY", "POLICY", "PLAN",
		"EVENT", "ON", "DECIDE", "LOOP", "HYPOTHESIS", "PLANNER", "UTILITY", "GIVEN", "SCENARIO", "PROVE",
	}}
	goalList   = list{what: "a condition, `TARGET` or `WEIGHT`", open: true, words: []string{"MAINTAIN", "ACHIEVE", "TARGET", "WEIGHT"}}
	beliefList = list{what: "a path and its value", open: true}
	sensorList = list{what: "a path to observe", open: true}
	memoryList = list{
		what: "a compartment, a path or `WRITE`", open: true, words: []string{"SHORT_TERM", "LONG_TERM", "KNOWLEDGE", "SHARED", "WRITE"},
	}
	writeList = list{what: "a clause of `WRITE`", words: []string{"WHEN", "STORE", "INTO"}}
)

type declaration struct {
	Name name `parser:"('AGENT' | 'GUARD' | 'CONSTITUTION') @@"`
	braced
}

func (p *parser) document() *ast.File {
	file := &ast.File{Source: p.file, Comments: p.comments}
	p.enter(0, len(p.tokens), func() {
		p.items(&fileList, "", func(first *lexer.Token) {
			d := parse[declaration](p)
			switch {
			case d == nil:
			case file.Constitution != nil || first.Value == "CONSTITUTION" && len(file.Agents) > 0:
				p.fault(spanOf(first), "a constitution stands alone in its file").
					help("move it to a file of its own, and name that in the agent: `CONSTITUTION \"studio.constitution\"`")
			case len(file.Agents) > 0 && (first.Value == "GUARD" || file.Agents[0].IsGuard):
				p.fault(spanOf(first), "a guard stands alone in its file").help("move this to a file of its own")
			case first.Value == "GUARD":
				file.Agents = append(file.Agents, p.guard(first, d))
			case first.Value == "AGENT":
				file.Agents = append(file.Agents, p.agent(first, d))
			default:
				file.Constitution = p.constitution(first, d)
			}
		})
	})
	if len(p.faults) == 0 && len(file.Agents) == 0 && file.Constitution == nil {
		p.fault(span(0, 0), "the file holds no agent").help("a program is one or more `AGENT name { … }`")
	}
	p.settleSilences()
	return file
}

// setting is a section that holds one value.
type setting struct {
	Text    text    `parser:"  ('DESCRIPTION' | 'CONSTITUTION') Sep? @@"`
	Version version `parser:"| 'VERSION' Sep? @@"`
}

// Productions that many sections share. Their keyword has already been looked at.
type (
	plainSection struct {
		Keyword name `parser:"@@"`
		braced
	}
	namedSection struct {
		Keyword name `parser:"@@"`
		Name    name `parser:"@@"`
		braced
	}
)

func (p *parser) agent(first *lexer.Token, d *declaration) *ast.Agent {
	a := &ast.Agent{Span: p.span(first), Name: ast.Name(d.Name), Version: "0.1", IsGuard: first.Value == "GUARD"}
	a.Policy.Default.Text = "ALLOW"
	sections, seen := &sectionList, firsts{}
	if a.IsGuard {
		sections = &guardSectionList
	}
	p.each(d.Body, sections, func(first *lexer.Token) {
		if p.refuseSection(first, a.IsGuard) {
			p.section(&ast.Agent{}, firsts{}, first) // it is read to get past it
		} else {
			p.section(a, seen, first)
		}
	})
	return a
}

func (p *parser) section(a *ast.Agent, seen firsts, first *lexer.Token) {
	if startsEarlierCall(p.lex) {
		a.Earlier = p.earlierCall(a.Earlier, first)
		return
	}
	switch first.Value {
	case "GOAL":
		p.goal(a, first)
	case "OBSERVE":
		p.observe(a)
	case "TOOL":
		p.tools(a, first)
	case "PLAN":
		p.plan(a, first)
	case "EVENT", "ON":
		p.handler(a, seen, first)
	case "LOOP":
		if loop := p.loop(first); loop != nil && p.clause(seen, first) {
			a.Loop = loop
		}
	case "STRATEGY", "HYPOTHESIS", "SCENARIO", "PROVE":
		if s := parse[namedSection](p); s != nil {
			p.namedSection(a, first, s)
		}
	case "BELIEF", "POLICY", "GIVEN", "MEMORY", "DECIDE", "PLANNER", "UTILITY":
		if s := parse[plainSection](p); s != nil {
			p.plainSection(a, seen, first, s.Body)
		}
	default:
		if s := parse[setting](p); s != nil && p.clause(seen, first) {
			s.apply(a, first.Value)
		}
	}
}

func (s *setting) apply(a *ast.Agent, keyword string) {
	switch keyword {
	case "VERSION":
		a.Version = s.Version.Text
	case "DESCRIPTION":
		a.Description = s.Text.Text
	case "CONSTITUTION":
		a.Constitution = ast.Name(s.Text)
	}
}

func (p *parser) namedSection(a *ast.Agent, first *lexer.Token, s *namedSection) {
	switch first.Value {
	case "STRATEGY":
		a.Strategies = append(a.Strategies, p.strategy(first, s))
	case "HYPOTHESIS":
		a.Hypotheses = append(a.Hypotheses, p.hypothesis(first, s))
	case "SCENARIO":
		a.Scenarios = append(a.Scenarios, p.scenario(first, s, a.IsGuard))
	case "PROVE":
		a.Claims = append(a.Claims, p.claims(s)...)
	}
}

func (p *parser) plainSection(a *ast.Agent, seen firsts, first *lexer.Token, body block) {
	switch first.Value {
	case "BELIEF":
		p.beliefs(a, body)
		return
	case "POLICY":
		p.policy(&a.Policy, seen, body)
		return
	case "GIVEN":
		a.Given = append(a.Given, p.facts(body, true)...)
		return
	case "MEMORY":
		p.memory(&a.Memory, body)
	case "DECIDE":
		p.decide(&a.Decide, body)
	case "PLANNER":
		a.Planner = p.planner(first, body)
	case "UTILITY":
		p.utility(a, body)
	}
	p.clause(seen, first)
}

type goalSection struct {
	Name ident `parser:"'GOAL' @@?"`
	braced
}

type goalItem struct {
	Weight  number   `parser:"  'WEIGHT' Sep? @@"`
	Targets block    `parser:"| 'TARGET' Sep? ( @@"`
	Target  ast.Expr `parser:"                | @@ )"`
	Cond    ast.Expr `parser:"| (('MAINTAIN' | 'ACHIEVE') Sep?)? @@"`
}

func (p *parser) goal(a *ast.Agent, first *lexer.Token) {
	s := parse[goalSection](p)
	if s == nil {
		return
	}
	g := &ast.Goal{Span: p.span(first), Name: ast.Name(s.Name), Weight: 1}
	g.Name.Text = cmp.Or(g.Name.Text, "main")
	seen := firsts{}
	for first, item := range clauses[goalItem](p, s.Body, &goalList) {
		switch {
		case item.Weight.Written:
			p.clause(seen, first)
			g.Weight = item.Weight.Value
		case item.Target != nil:
			g.Targets = append(g.Targets, item.Target)
		case item.Cond == nil:
			g.Targets = append(g.Targets, p.exprs(item.Targets)...)
		case g.Cond == nil:
			g.Cond, g.Achieve = item.Cond, first.Value == "ACHIEVE"
		case !p.unsure && !p.misspelt[p.file.LineOf(item.Cond.Where().Start)]:
			p.secondCondition(g, first)
		}
	}
	a.Goals = append(a.Goals, g)
}

func (p *parser) secondCondition(g *ast.Goal, first *lexer.Token) {
	p.noteSuspect(first)
	if !p.blameSuspect(first) {
		p.report(CodeRepeat, p.span(first), "a goal has one condition, so this would replace the first").
			note(g.Cond.Where(), "the first is here").help("join the two with `AND`, or write two goals")
	}
}

type belief struct {
	Path  *path    `parser:"@@ Sep?"`
	Value ast.Expr `parser:"@@"`
	Notes []struct {
		Tokens     []lexer.Token
		Confidence quantity `parser:"  'CONFIDENCE' Sep? @@"`
		Source     name     `parser:"| 'SOURCE' Sep? @@"`
		Updated    anyToken `parser:"| 'UPDATED' Sep? @@"`
	} `parser:"@@*"`
}

func (p *parser) beliefs(a *ast.Agent, body block) {
	for first, item := range clauses[belief](p, body, &beliefList) {
		b := &ast.Belief{Span: p.span(first), Path: item.Path.node(), Value: item.Value, Source: "declared"}
		b.Confidence.Value = 1
		p.mark(b.Path.Span, EndsTarget)
		seen := firsts{}
		for _, note := range item.Notes {
			p.clause(seen, &note.Tokens[0])
			switch note.Tokens[0].Value {
			case "CONFIDENCE":
				b.Confidence = ast.Quantity(note.Confidence)
			case "SOURCE":
				b.Source = note.Source.Text
			}
		}
		a.Beliefs = append(a.Beliefs, b)
	}
}

type sensor struct {
	Path    *path `parser:"@@"`
	Clauses []struct {
		Tokens   []lexer.Token
		When     ast.Expr `parser:"  'WHEN' Sep? @@"`
		Escalate bool     `parser:"| 'ON' Sep? 'UNKNOWN' Sep? ( @'ESCALATE'"`
		Degrade  ast.Expr `parser:"                           | 'DEGRADE' Sep? @@"`
		Missing  noRemedy `parser:"                           | @@ )"`
	} `parser:"@@*"`
}

type noRemedy struct{}

func (*noRemedy) Parse(*lexer.PeekingLexer) error { return expected("`ESCALATE` or `DEGRADE`") }

func (p *parser) observe(a *ast.Agent) {
	p.lex.Next()
	var body block
	first := p.lex.Peek()
	if body.Parse(p.lex) == nil {
		p.each(body, &sensorList, func(first *lexer.Token) { p.sensor(a, first) })
	} else {
		p.sensor(a, first)
	}
}

func (p *parser) sensor(a *ast.Agent, first *lexer.Token) {
	item := parse[sensor](p)
	if item == nil {
		return
	}
	s, seen := &ast.Sensor{Span: p.span(first), Path: item.Path.node()}, firsts{}
	for _, c := range item.Clauses {
		if c.When != nil {
			p.clause(seen, &c.Tokens[0])
			s.When = c.When
		} else {
			p.once(seen, "ON UNKNOWN", spanOf(&c.Tokens[0]))
			s.Escalate, s.Degrade = c.Escalate, c.Degrade
		}
	}
	a.Sensors = append(a.Sensors, s)
}

type memoryItem struct {
	Write block `parser:"  'WRITE' @@"`
	Keys  paths `parser:"| ('SHORT_TERM' | 'LONG_TERM' | 'KNOWLEDGE' | 'SHARED') @@"`
	Key   *path `parser:"| @@"`
}

func (p *parser) memory(m *ast.Memory, body block) {
	seen := firsts{}
	for first, item := range clauses[memoryItem](p, body, &memoryList) {
		switch {
		case item.Write.written():
			m.Writes = append(m.Writes, p.write(first, item.Write))
		case item.Key != nil:
			m.Keys = append(m.Keys, ast.Store{Span: item.Key.Span, Compartment: ast.LongTerm, Key: item.Key.Name})
		default:
			p.clause(seen, first)
			for _, key := range p.paths(item.Keys) {
				m.Keys = append(m.Keys, ast.Store{Span: key.Span, Compartment: ast.Compartment(first.Value), Key: key.Name})
			}
		}
	}
}

type writeItem struct {
	When  ast.Expr `parser:"  'WHEN' Sep? @@"`
	Store paths    `parser:"| 'STORE' Sep? @@"`
	Into  dotted   `parser:"| 'INTO' Sep? @@"`
}

const defaultKey = "records"

func (p *parser) write(first *lexer.Token, body block) *ast.Write {
	w := &ast.Write{Span: p.span(first), Into: ast.Store{Compartment: ast.LongTerm, Key: defaultKey}}
	seen := firsts{}
	for first, item := range clauses[writeItem](p, body, &writeList) {
		p.clause(seen, first)
		switch first.Value {
		case "WHEN":
			w.When = item.When
		case "STORE":
			w.Store = p.paths(item.Store)
		case "INTO":
			w.Into = item.Into.store()
		}
	}
	return w
}

func (n dotted) store() ast.Store {
	compartment, key, _ := strings.Cut(n.Text, ".")
	return ast.Store{Span: n.Span, Compartment: ast.Compartment(strings.ToUpper(compartment)), Key: cmp.Or(key, defaultKey)}
}
