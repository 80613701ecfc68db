package syntax

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

var (
	askList      = list{what: "a clause of `ASK`", words: []string{"QUESTION", "REASON", "TIMEOUT", "DEFAULT"}}
	delegateList = list{
		what: "a clause of `DELEGATE`", words: []string{"TASK", "AGENT", "INPUT", "EXPECT", "GRANT", "MAX_TICKS", "MAX_DEPTH"},
	}
	messageList = list{what: "a clause of `MESSAGE`", words: []string{"TO", "BROADCAST", "PAYLOAD"}}
	payloadList = list{what: "a name and its value", open: true}
)

type (
	askItem struct {
		Question text     `parser:"  'QUESTION' Sep? @@"`
		Reason   anyToken `parser:"| 'REASON' Sep? @@"`
		Timeout  quantity `parser:"| 'TIMEOUT' Sep? @@"`
		Default  ast.Expr `parser:"| 'DEFAULT' Sep? @@"`
	}
	delegateItem struct {
		Text  text   `parser:"  ('TASK' | 'AGENT') Sep? @@"`
		Paths paths  `parser:"| ('INPUT' | 'EXPECT' | 'GRANT') Sep? @@"`
		Count number `parser:"| ('MAX_TICKS' | 'MAX_DEPTH') Sep? @@"`
	}
	messageItem struct {
		To      name  `parser:"  'BROADCAST' | 'TO' Sep? @@"`
		Payload block `parser:"| 'PAYLOAD' Sep? @@"`
	}
	payloadEntry struct {
		Key   name     `parser:"@@ Sep?"`
		Value ast.Expr `parser:"@@"`
	}
)

// exchange reads a statement that addresses a person or another agent.
func (p *parser) exchange(first *lexer.Token) ast.Stmt {
	switch s := parse[namedSection](p); {
	case s == nil:
		return nil
	case first.Value == "ASK":
		return p.ask(first, s)
	case first.Value == "DELEGATE":
		return p.delegate(first, s)
	default:
		return p.message(first, s)
	}
}

const askAdvice = "to show the operator a value, pass it to a tool under `REQUIRE APPROVAL`"

func (p *parser) ask(first *lexer.Token, s *namedSection) *ast.Ask {
	ask, seen := &ast.Ask{Span: p.span(first), Who: ast.Name(s.Name)}, firsts{}
	for first, item := range clauses[askItem](p, s.Body, &askList) {
		p.clause(seen, first)
		switch first.Value {
		case "QUESTION":
			p.ownWords(item.Question, "a question", askAdvice)
			ask.Question = item.Question.Text
		case "REASON":
			p.ownWords(text(item.Reason), "the reason of a question", askAdvice)
			ask.Reason = item.Reason.Text
		case "TIMEOUT":
			ask.Timeout = item.Timeout.Value
		case "DEFAULT":
			ask.Default = item.Default
		}
	}
	return ask
}

func (p *parser) delegate(first *lexer.Token, s *namedSection) *ast.Delegate {
	d, seen := &ast.Delegate{Span: p.span(first), Name: ast.Name(s.Name), MaxDepth: 1}, firsts{}
	for first, item := range clauses[delegateItem](p, s.Body, &delegateList) {
		p.clause(seen, first)
		switch first.Value {
		case "TASK":
			p.ownWords(item.Text, "a task", "hand the value over with `INPUT`")
			d.Task = item.Text.Text
		case "AGENT":
			d.Agent = ast.Name(item.Text)
		case "INPUT":
			d.Input = p.paths(item.Paths)
		case "EXPECT":
			d.Expect = p.paths(item.Paths)
		case "GRANT":
			d.Grant = p.paths(item.Paths)
		case "MAX_TICKS":
			d.MaxTicks = item.Count.count()
		case "MAX_DEPTH":
			d.MaxDepth = item.Count.count()
		}
	}
	return d
}

func (p *parser) message(first *lexer.Token, s *namedSection) *ast.Message {
	m, seen, keys := &ast.Message{Span: p.span(first), Name: ast.Name(s.Name)}, firsts{}, firsts{}
	for first, item := range clauses[messageItem](p, s.Body, &messageList) {
		switch first.Value {
		case "TO":
			p.clause(seen, first)
			m.To = ast.Name(item.To)
		case "BROADCAST":
			m.Broadcast = true
		}
		for _, entry := range clauses[payloadEntry](p, item.Payload, &payloadList) {
			p.mark(entry.Key.Span, EndsTarget)
			if p.once(keys, entry.Key.Text, entry.Key.Span) {
				m.Payload = append(m.Payload, ast.Arg{Label: ast.Name(entry.Key), Value: entry.Value})
			}
		}
	}
	return m
}
