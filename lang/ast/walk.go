package ast

import "iter"

// Subexpressions yields e and everything inside it, parents first. A nil e yields nothing.
func Subexpressions(e Expr) iter.Seq[Expr] {
	return func(yield func(Expr) bool) { walkExpr(e, yield) }
}

func walkExpr(e Expr, yield func(Expr) bool) bool {
	if e == nil {
		return true
	}
	if !yield(e) {
		return false
	}
	switch e := e.(type) {
	case *Literal, *Path:
	case *Unary:
		return walkExpr(e.X, yield)
	case *Binary:
		return walkExpr(e.X, yield) && walkExpr(e.Y, yield)
	case *List:
		for _, item := range e.Items {
			if !walkExpr(item, yield) {
				return false
			}
		}
	case *Apply:
		return walkArgs(e.Args, yield)
	case *Tally:
		return walkArgs(e.Pattern.Labels, yield) && (e.Since == nil || walkArgs(e.Since.Labels, yield))
	}
	return true
}

func walkArgs(args []Arg, yield func(Expr) bool) bool {
	for _, arg := range args {
		if !walkExpr(arg.Value, yield) {
			return false
		}
	}
	return true
}

// Reads yields every path in e, bare words included, in written order.
func Reads(e Expr) iter.Seq[*Path] {
	return func(yield func(*Path) bool) {
		walkExpr(e, func(part Expr) bool {
			path, ok := part.(*Path)
			return !ok || yield(path)
		})
	}
}

// Statements yields every statement of body at any depth, ON FAIL included, in written order.
func Statements(body []Stmt) iter.Seq[Stmt] {
	return func(yield func(Stmt) bool) { walkBody(body, yield) }
}

func walkBody(body []Stmt, yield func(Stmt) bool) bool {
	for _, s := range body {
		var first, second []Stmt
		switch s := s.(type) {
		case *Then:
			first = s.Body
		case *If:
			first, second = s.Then, s.Else
		case *Loop:
			first = s.Body
		case *Foreach:
			first = s.Body
		case *Verify:
			first = s.OnFail
		case *Call, *Assign, *Queue, *Ask, *Delegate, *Message, *Retry, *Rollback, *Escalate, *Phase, *Reason:
			// These hold no statements.
		}
		if !yield(s) || !walkBody(first, yield) || !walkBody(second, yield) {
			return false
		}
	}
	return true
}

// Body returns the statements of all the plan's steps, in order.
func (p *Plan) Body() []Stmt {
	if len(p.Steps) == 1 {
		return p.Steps[0].Body
	}
	var body []Stmt
	for _, step := range p.Steps {
		body = append(body, step.Body...)
	}
	return body
}
