package expr

import (
	"math"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// class is a family of values among which a comparison with a constant needs no conversion.
type class uint8

const (
	noClass class = iota
	numbers
	amounts
	truths // booleans, and the words that equal them
	texts
)

// exactlyReal is the size up to which every integer is a real too.
const exactlyReal = 1 << 53

// classify returns the class of v, and its place on a line if the class is not texts.
func classify(v *value.Value) (class, float64) {
	switch kind := v.Kind(); {
	case kind == value.KindInt && uint64(v.Int()+exactlyReal) <= 2*exactlyReal:
		return numbers, float64(v.Int())
	case kind == value.KindMoney && uint64(v.Int()+exactlyReal) <= 2*exactlyReal:
		return amounts, float64(v.Int())
	case kind == value.KindReal && math.Abs(v.Real()) <= math.MaxFloat64:
		return numbers, v.Real()
	case kind == value.KindBool:
		return truths, float64(v.Int())
	case kind != value.KindString && kind != value.KindSymbol:
		return noClass, 0
	}
	if truth := value.TruthWord(v.Str()); truth != value.Unknown {
		return truths, float64(max(truth, 0))
	}
	return texts, 0
}

// atom is a part of a guard that compares one path with constants of one class.
type atom struct {
	ref     *Ref
	class   class
	op      ast.Op // with the path on the left; Eq for texts
	point   float64
	texts   []string // the path is one of these
	negated bool
}

// split files the parts of a conjunction that are atoms, and reports whether they all are.
func (b builder) split(e ast.Expr, atoms *[]atom) bool {
	if and, ok := e.(*ast.Binary); ok && and.Op == ast.And {
		left := b.split(and.X, atoms)
		return b.split(and.Y, atoms) && left
	}
	a, ok := b.atom(e)
	if ok {
		*atoms = append(*atoms, a)
	}
	return ok
}

func (b builder) atom(e ast.Expr) (atom, bool) {
	switch e := e.(type) {
	case *ast.Path:
		return atom{ref: b.ref(e.Name, true), class: truths, op: ast.Eq, point: 1}, true
	case *ast.Unary:
		a, ok := b.atom(e.X)
		a.negated = !a.negated
		return a, ok && e.Op == ast.Not
	case *ast.Binary:
		subject, isPath := e.X.(*ast.Path)
		list, isList := e.Y.(*ast.List)
		switch {
		case isPath && e.Op == ast.In && isList:
			return b.textAtom(subject, list.Items, false)
		case !isPath || !e.Op.Compares():
			return atom{}, false
		}
		constant := b.constant(e.Y)
		class, point := classify(&constant)
		switch {
		case e.Op.Orders() && class != numbers && class != amounts:
			return atom{}, false
		case class == texts:
			return b.textAtom(subject, []ast.Expr{e.Y}, e.Op == ast.Ne)
		}
		return atom{ref: b.ref(subject.Name, true), class: class, op: e.Op, point: point}, class != noClass
	}
	return atom{}, false
}

func (b builder) textAtom(subject *ast.Path, constants []ast.Expr, negated bool) (atom, bool) {
	a := atom{ref: b.ref(subject.Name, true), class: texts, negated: negated}
	for _, e := range constants {
		constant := b.constant(e)
		if class, _ := classify(&constant); class != texts || constant.IsTime() {
			return a, false
		}
		a.texts = append(a.texts, constant.Str())
	}
	return a, true
}

// constant returns a literal, or the symbol of a name that is one for as long as nothing binds it. Otherwise it is undefined.
func (b builder) constant(e ast.Expr) value.Value {
	switch e := e.(type) {
	case *ast.Literal:
		return e.Value
	case *ast.Path:
		if r := b.ref(e.Name, true); r.bare && !r.variable && !r.argument && r.fact == nil {
			b.words = append(b.words, r.Slot)
			return value.Symbol(e.Name)
		}
	}
	return value.Value{}
}
