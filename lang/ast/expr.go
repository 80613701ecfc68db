package ast

import (
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Expr is one of *Literal, *Path, *List, *Unary, *Binary, *Apply and *Tally. An absent expression is nil.
//
//sumtype:decl
type Expr interface {
	Node
	expr()
}

// Literal is a number, percentage, duration, amount, string or date.
type Literal struct {
	source.Span
	Value value.Value
	Text  string // as written; empty in a node that no file holds
}

// Path is a name or a dotted path. Unbound and without a dot, it stands for the symbol of its spelling.
type Path struct {
	source.Span
	Name string // the segments, unquoted and joined by dots
	// Cell marks a side of an equality, the right of IN or the text that a function takes, where the host file makes it a cell.
	// In an ordinary condition, an empty one equals "" and holds nothing.
	Cell bool
	// Element marks the right of IN where it belongs to the variable of a FOREACH, which binds each text as a symbol.
	Element bool
	// Optional marks the bare name of an optional output. While that is absent, the name is undefined and not its own symbol.
	Optional bool
}

// List is a bracketed list.
type List struct {
	source.Span
	Items []Expr
}

// Op is an operator.
type Op uint8

// The operators. Not and Neg are prefixes.
const (
	Or Op = iota
	And
	Not
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	In
	Add
	Sub
	Mul
	Div
	Neg
)

var operators = [...]struct {
	spelling   string
	precedence int
}{
	{"OR", 1}, {"AND", 2}, {"NOT", 3},
	{"==", 4}, {"!=", 4}, {"<", 4}, {"<=", 4}, {">", 4}, {">=", 4}, {"IN", 4},
	{"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}, {"-", 7},
}

func (o Op) String() string { return operators[o].spelling }

// Precedence is higher for an operator that binds more tightly.
func (o Op) Precedence() int { return operators[o].precedence }

// Compares reports whether o is an equality or an order. IN is neither.
func (o Op) Compares() bool { return o >= Eq && o <= Ge }

// Orders reports whether o is one of < <= > >=.
func (o Op) Orders() bool { return o >= Lt && o <= Ge }

// Unary is NOT x or -x.
type Unary struct {
	source.Span
	Op Op
	X  Expr
}

// Binary is x op y.
type Binary struct {
	source.Span
	Op   Op
	X, Y Expr
}

// Apply is a call inside an expression. In a checked program it names a built-in function, or is a text with values or a record.
type Apply struct {
	source.Span
	Func Name
	Args []Arg
	// OfEach says that the call stands on the right of IN, where `lower`, `upper` and `trim` take a list. Only Holder sets it.
	OfEach bool `json:"-"`
}

// Operand returns the first argument of a call, which stands on the right of IN if the call does.
func (e *Apply) Operand() Expr {
	if e.OfEach {
		return ofEach(e.Args[0].Value)
	}
	return e.Args[0].Value
}

func ofEach(e Expr) Expr {
	call, isCall := e.(*Apply)
	if !isCall {
		return e
	}
	marked := *call
	marked.OfEach = true
	return &marked
}

// Arg is an argument. Its label is empty when it is positional.
type Arg struct {
	Label Name
	Value Expr
}

func (*Literal) expr() {}
func (*Path) expr()    {}
func (*List) expr()    {}
func (*Unary) expr()   {}
func (*Binary) expr()  {}
func (*Apply) expr()   {}

// Computes reports whether an expression works out a new value, and does not only name one or gather some.
func Computes(e Expr) bool {
	switch e.(type) {
	case *Literal, *Path, *List:
		return false
	case *Apply, *Binary, *Unary, *Tally:
	}
	return true
}

// Holder returns the right side of an IN, and apart from it the marks that it has as a path.
func Holder(test *Binary) (holder Expr, isCell, isElement bool) {
	path, ok := test.Y.(*Path)
	if !ok {
		return ofEach(test.Y), false, false
	}
	return &Path{Span: path.Span, Name: path.Name, Optional: path.Optional}, path.Cell, path.Element
}
