package solver

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// SMTLIB spells the query whether fs can all hold as an SMT-LIB script that leaves the solver as it found it.
func (b *Builder) SMTLIB(fs ...Formula) string {
	var script strings.Builder
	script.WriteString("(push)\n")
	cone, facts := b.Support(fs...), slices.Clone(fs)
	for _, v := range slices.SortedFunc(maps.Keys(cone.variables), func(x, y *variable) int { return x.id - y.id }) {
		facts = append(facts, v.constraint)
		if v.grain == nil {
			fmt.Fprintf(&script, "(declare-const x%d Real)\n", v.id)
		} else {
			fmt.Fprintf(&script, "(declare-const n%d Int)\n", v.id)
		}
	}
	var lets strings.Builder
	depth := 0
	for _, f := range slices.Sorted(maps.Keys(cone.nodes)) {
		switch n := b.node(f); n.kind {
		case nodeChoice:
			facts = append(facts, n.x)
			fmt.Fprintf(&script, "(declare-const %s Bool)\n", smtFormula(f))
			continue
		case nodeAnd:
			fmt.Fprintf(&lets, "(let ((%s (and %s %s)))\n", smtFormula(f), smtFormula(n.x), smtFormula(n.y))
		case nodeBound:
			fmt.Fprintf(&lets, "(let ((%s %s))\n", smtFormula(f), smtBound(b.boundOf(f)))
		case nodeConst: // it is spelled where it is used
		}
		depth++
	}
	script.WriteString("(assert " + lets.String() + "(and true")
	for _, f := range facts {
		if f != True {
			script.WriteString(" " + smtFormula(f))
		}
	}
	script.WriteString(strings.Repeat(")", depth+2) + "\n(check-sat)\n(pop)\n")
	return script.String()
}

func smtFormula(f Formula) string {
	switch {
	case f == False:
		return "false"
	case f.negated():
		return "(not " + smtFormula(f.Not()) + ")"
	}
	return fmt.Sprintf("p%d", f>>1)
}

func smtBound(b *bound) string {
	text := "(<= (+ 0.0"
	if b.strict {
		text = "(< (+ 0.0"
	}
	for _, p := range b.row.parts {
		if p.variable.grain == nil {
			text += fmt.Sprintf(" (* %s x%d)", smtNumber(p.factor), p.variable.id)
		} else {
			text += fmt.Sprintf(" (* %s (to_real n%d))", smtNumber(product(p.factor, p.variable.grain)), p.variable.id)
		}
	}
	return text + ") " + smtNumber(b.limit) + ")"
}

func smtNumber(x *big.Rat) string {
	switch {
	case x.Sign() < 0:
		return "(- " + smtNumber(negative(x)) + ")"
	case x.IsInt():
		return x.Num().String() + ".0"
	}
	return "(/ " + x.Num().String() + ".0 " + x.Denom().String() + ".0)"
}
