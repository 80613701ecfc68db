package syntax

// CALLS, TOTAL and DISTINCT are no reserved words. They begin a tally only before a `(`, where a program could
// otherwise only have named a function.
//
//	Tally   = (CALLS | TOTAL | DISTINCT) "(" Pattern ("." Path)? (WITHIN (duration | RUN) | SINCE Pattern)? ")"
//	Pattern = (REFUSED | APPROVED)? (Tool | "*" | "{" Tool… "}") ("(" Name ":" Expr … ")")?

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
)

const (
	errNoTools  = expected("a tool's name, `*` or tools in braces")
	errTwoSpans = refusal("a tally takes one of `WITHIN` and `SINCE`")
	// longestWindow, in seconds, keeps a window within what a time.Duration holds.
	longestWindow = 100 * 365 * 24 * 60 * 60
)

var tallyKinds = map[string]ast.TallyKind{"CALLS": ast.Calls, "TOTAL": ast.Total, "DISTINCT": ast.Distinct}

// NamesTally reports whether a word begins a tally when a `(` follows it in an expression.
func NamesTally(word string) bool {
	_, isKind := tallyKinds[word]
	return isKind
}

// MayHoldTally is false for a file that surely has none. It is far quicker than a process's first parse, which builds the grammar.
func MayHoldTally(content []byte) bool {
	file, err := source.New("", content)
	if err != nil {
		return true
	}
	for word := range tallyKinds {
		if strings.Contains(file.Text, word) {
			return true
		}
	}
	return false
}

// startsTally leaves `TOTAL(n: 1)` alone, which can only be meant as the call of a tool with that name.
func startsTally(lex *lexer.PeekingLexer) bool {
	if !NamesTally(lex.Peek().Value) || second(lex).Value != "(" {
		return false
	}
	ahead := *lex
	ahead.Next()
	ahead.Next()
	return !is(second(&ahead), Separator)
}

func (p *exprParser) tally() (ast.Expr, error) {
	first := p.lex.Next()
	tally := &ast.Tally{Kind: tallyKinds[first.Value]}
	err := p.nested(func() (err error) {
		if tally.Pattern, err = p.pattern(); err != nil {
			return err
		}
		if err := p.tallyField(tally); err != nil {
			return err
		}
		if err := p.tallySpan(tally); err != nil {
			return err
		}
		if next := p.lex.Peek().Value; next == "WITHIN" || next == "SINCE" {
			return errTwoSpans
		}
		if !accept(p.lex, ")") {
			return expected("`WITHIN`, `SINCE` or `)`")
		}
		return nil
	})
	tally.Span = since(p.lex, first)
	return tally, err
}

func (p *exprParser) tallyField(tally *ast.Tally) error {
	hasDot := p.lex.Peek().Value == "."
	switch {
	case tally.Kind == ast.Calls && hasDot:
		return refusal("`CALLS` counts calls and takes no field; `TOTAL` adds one up")
	case tally.Kind == ast.Calls:
		return nil
	case !accept(p.lex, "."):
		return expected(fmt.Sprintf("`.` and an input or output, as in `%s(refund.amount)`", tally.Kind))
	}
	return (*dotted)(&tally.Field).Parse(p.lex)
}

func (p *exprParser) tallySpan(tally *ast.Tally) (err error) {
	switch {
	case accept(p.lex, "SINCE"):
		tally.Since, err = p.pattern()
	case !accept(p.lex, "WITHIN"):
	case accept(p.lex, "RUN"):
		tally.InRun = true
	default:
		tally.Window, err = p.window()
	}
	return err
}

func (p *exprParser) window() (*ast.Literal, error) {
	t := p.lex.Peek()
	if !is(t, Duration) {
		return nil, expected("a duration such as `24h` or `30d`, or `RUN`")
	}
	if seconds := magnitude(t.Value); seconds < 0.001 || seconds > longestWindow {
		return nil, refusal("a window is from 1ms to 100 years; leave `WITHIN` out for the agent's whole life")
	}
	length, err := literal(p.lex)
	return &ast.Literal{Span: spanOf(t), Value: length, Text: t.Value}, err
}

func (p *exprParser) pattern() (*ast.Pattern, error) {
	first := p.lex.Peek()
	pattern := &ast.Pattern{Of: p.selection()}
	var err error
	if pattern.Tools, err = p.patternTools(); err != nil {
		return nil, err
	}
	if p.lex.Peek().Value == "(" {
		if pattern.Labels, err = p.arguments(); err != nil {
			return nil, err
		}
	}
	for _, label := range pattern.Labels {
		if label.Label.Text == "" {
			const help = "name the earlier call's input or output, as in `refund(order: order)`"
			return nil, &textFault{at: label.Value.Where(), message: "a value in a pattern needs a label", help: help}
		}
	}
	pattern.Span = since(p.lex, first)
	return pattern, nil
}

// selection takes REFUSED or APPROVED for the name of a tool, unless a tool follows.
func (p *exprParser) selection() ast.Selection {
	next := second(p.lex)
	toolFollows := canName(next) && next.Value != "SINCE" || is(next, Open) || next.Value == ast.EveryTool
	switch {
	case toolFollows && accept(p.lex, "REFUSED"):
		return ast.RefusedCalls
	case toolFollows && accept(p.lex, "APPROVED"):
		return ast.ApprovedCalls
	}
	return ast.CarriedOut
}

func (p *exprParser) patternTools() ([]ast.Name, error) {
	if !is(p.lex.Peek(), Open) {
		tool, err := patternTool(p.lex)
		return []ast.Name{tool}, err
	}
	lex, ok := inBraces(p.lex.Peek())
	if !ok || lex.Peek().EOF() {
		return nil, errNoTools
	}
	var tools []ast.Name
	for !lex.Peek().EOF() {
		at := spanOf(lex.Peek())
		tool, err := patternTool(lex)
		if err != nil {
			return nil, &textFault{at: at, message: err.Error()}
		}
		if slices.ContainsFunc(tools, func(earlier ast.Name) bool { return earlier.Text == tool.Text }) {
			return nil, &textFault{at: at, message: "the tool " + quote(tool.Text) + " is named twice"}
		}
		tools = append(tools, tool)
		accept(lex, ",")
	}
	p.lex.Next()
	return tools, nil
}

func patternTool(lex *lexer.PeekingLexer) (ast.Name, error) {
	t := lex.Peek()
	if !canName(t) && t.Value != ast.EveryTool {
		return ast.Name{}, errNoTools
	}
	var tool anyToken
	err := tool.Parse(lex)
	return ast.Name(tool), err
}
