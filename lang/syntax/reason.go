package syntax

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

var (
	reasonList = list{what: "a clause of `REASON`", words: []string{"TASK", "USING", "PRODUCE"}}
	judgeList  = list{what: "a question, `TASK` or `USING`", open: true, words: []string{"TASK", "USING"}}
	optionList = list{what: "an option such as `late: \"it arrived late\"`", open: true}
)

type (
	reasonStatement struct {
		Task text `parser:"('REASON' | 'JUDGE') @@?"`
		braced
	}
	reasonItem struct {
		Task    text  `parser:"  'TASK' Sep? @@"`
		Using   paths `parser:"| 'USING' Sep? @@"`
		Produce block `parser:"| 'PRODUCE' Sep? @@"`
	}
	produced struct {
		field
		Clauses []struct {
			Tokens  []lexer.Token
			Members []member `parser:"  'IN' '[' (@@ ','?)* ']'"`
			Default fallback `parser:"| 'DEFAULT' Sep? @@"`
		} `parser:"@@*"`
	}
	question struct {
		Name    name       `parser:"@@ Sep?"`
		Noul    *text      `parser:"( 'NOUL' @@"`
		Choice  *text      `parser:"| 'CHOICE' @@"`
		Options block      `parser:"  @@"`
		Score   *text      `parser:"| 'SCORE' @@"`
		Levels  []text     `parser:"  '[' (@@ ','?)* ']'"`
		Other   noQuestion `parser:"| @@ )"`
		Clauses []struct {
			Tokens  []lexer.Token
			Below   quantity `parser:"  'ABSTAIN' 'BELOW' Sep? @@"`
			Default ast.Expr `parser:"| 'DEFAULT' Sep? @@"`
		} `parser:"@@*"`
	}
	option struct {
		Name        name `parser:"@@ Sep?"`
		Description text `parser:"@@"`
	}
)

type noQuestion struct{}

func (*noQuestion) Parse(*lexer.PeekingLexer) error { return expected("`NOUL`, `CHOICE` or `SCORE`") }

// reason reads a REASON, or a JUDGE as the REASON that it stands for.
const handOver = "show the value to the model with `USING`"

func (p *parser) reason(first *lexer.Token) *ast.Reason {
	s := parse[reasonStatement](p)
	if s == nil {
		return nil
	}
	r := &ast.Reason{Span: p.span(first), Task: s.Task.Text, Judge: first.Value == "JUDGE"}
	p.ownWords(s.Task, "a task", handOver)
	seen, asked, l := firsts{}, firsts{}, &reasonList
	if r.Judge {
		l = &judgeList
	}
	p.each(s.Body, l, func(first *lexer.Token) {
		if r.Judge && is(second(p.lex), Open) {
			p.promote(first)
		}
		if r.Judge && first.Value != "TASK" && first.Value != "USING" {
			p.question(r, asked, first)
		} else if item := parse[reasonItem](p); item != nil {
			p.clause(seen, first)
			p.reasonClause(r, first.Value, item)
		}
	})
	return r
}

func (p *parser) reasonClause(r *ast.Reason, keyword string, item *reasonItem) {
	switch keyword {
	case "TASK":
		p.ownWords(item.Task, "a task", handOver)
		r.Task = item.Task.Text
	case "USING":
		r.Using = append(r.Using, p.paths(item.Using)...)
	case "PRODUCE":
		seen := firsts{}
		for first, entry := range clauses[produced](p, item.Produce, &fieldList) {
			if entry.Optional {
				p.fault(entry.Type.Span, "only a tool's inputs and outputs can be optional").
					help("remove the `?`; a DEFAULT stands in for an answer that is missing")
			}
			if node, fresh := p.field(entry.field, seen); fresh {
				node.Span = p.span(first)
				r.Fields = append(r.Fields, p.produced(node, entry))
			}
		}
	}
}

func (p *parser) produced(node ast.Field, entry *produced) *ast.Produced {
	f, seen := &ast.Produced{Field: node}, firsts{}
	for _, c := range entry.Clauses {
		p.clause(seen, &c.Tokens[0])
		if c.Tokens[0].Value == "DEFAULT" {
			f.Default = c.Default.expr
			continue
		}
		f.Domain = domain(f.Type, c.Members)
		for _, option := range c.Members {
			p.ownWords(text{Span: option.Span}, "an option", handOver)
		}
		for i := range c.Tokens[1:] {
			if minus := &c.Tokens[i]; minus.Value == "-" {
				p.tokens[indexOf(minus)].Role |= StartsTerm
			}
		}
	}
	return f
}

// domain is a range for a numeric type with exactly two numbers, and otherwise an enumeration.
func domain(t value.Type, members []member) (d value.Domain) {
	var sizes []float64
	for _, m := range members {
		d.Members = append(d.Members, m.Value)
		switch kind := m.Value.Kind(); {
		case kind == value.KindInt:
			sizes = append(sizes, float64(m.Value.Int()))
		case kind == value.KindReal:
			sizes = append(sizes, m.Value.Real())
		case kind == value.KindMoney && t == value.TypeMoney:
			sizes = append(sizes, float64(m.Value.Money())/float64(value.Dollar))
		}
	}
	d.IsRange = len(members) == 2 && len(sizes) == 2 && (t == value.TypeInt || t == value.TypeNumber || t == value.TypeMoney)
	if d.IsRange && sizes[0] > sizes[1] {
		d.Members[0], d.Members[1] = d.Members[1], d.Members[0]
	}
	return d
}

func (p *parser) question(r *ast.Reason, asked firsts, first *lexer.Token) {
	item := parse[question](p)
	if item == nil {
		return
	}
	p.mark(item.Name.Span, EndsLabel)
	f := p.derive(item, p.span(first))
	seen := firsts{}
	for _, c := range item.Clauses {
		if c.Default != nil {
			p.clause(seen, &c.Tokens[0])
			f.Default = c.Default
		} else {
			p.once(seen, "ABSTAIN BELOW", spanOf(&c.Tokens[0]).To(spanOf(&c.Tokens[1])))
			f.Question.AbstainBelow = ast.Quantity(c.Below)
		}
	}
	if earlier, repeated := asked[f.Name.Text]; repeated {
		p.fault(f.Name.Span, "two questions are named %s", quote(f.Name.Text)).note(earlier, "the first is here")
		return
	}
	asked[f.Name.Text] = f.Name.Span
	r.Fields = append(r.Fields, f)
}

// derive makes the field that a question fills.
func (p *parser) derive(item *question, at source.Span) *ast.Produced {
	q := &ast.Question{Span: at}
	f := &ast.Produced{Field: ast.Field{Span: at, Name: ast.Name(item.Name)}, Question: q}
	switch {
	case item.Noul != nil:
		q.Kind, q.Text, f.Type = ast.Noul, ast.Name(*item.Noul), value.TypeBool
	case item.Choice != nil:
		q.Kind, q.Text, f.Type = ast.Choice, ast.Name(*item.Choice), value.TypeSymbol
		seen := firsts{}
		for _, o := range clauses[option](p, item.Options, &optionList) {
			p.mark(o.Name.Span, EndsLabel)
			if p.once(seen, o.Name.Text, o.Name.Span) {
				q.Options = append(q.Options, ast.Option{Name: ast.Name(o.Name), Description: ast.Name(o.Description)})
				f.Domain.Members = append(f.Domain.Members, value.Symbol(o.Name.Text))
			}
		}
	default:
		q.Kind, q.Text, f.Type = ast.Score, ast.Name(*item.Score), value.TypeNumber
		for _, level := range item.Levels {
			q.Options = append(q.Options, ast.Option{Description: ast.Name(level)})
		}
		top := int64(max(len(item.Levels)-1, 0))
		f.Domain = value.Domain{IsRange: true, Members: []value.Value{value.Int(0), value.Int(top)}}
	}
	p.ownWords(text(q.Text), "a question", handOver)
	for _, option := range q.Options {
		p.ownWords(text(option.Description), "a question", handOver)
	}
	f.TypeName.Text = f.Type.String()
	return f
}
