package solver

import "math/big"

// Model is a value for every variable. A choice that the query did not need is false, and a number
// that it did not need is 0, whatever their constraints say.
type Model struct {
	// Unchecked says that the solver ran out of lemmas on products, so that the model may multiply wrongly.
	Unchecked bool

	b       *Builder
	chosen  []Formula        // the choices that are true
	truths  map[Formula]bool // of what has been evaluated
	numbers map[*variable]*big.Rat
}

// Holds evaluates f.
func (m *Model) Holds(f Formula) bool {
	if m.truths == nil {
		m.truths = make(map[Formula]bool, len(m.chosen))
		for _, choice := range m.chosen {
			m.truths[choice] = true
		}
	}
	holds, ok := m.truths[f.positive()]
	if !ok {
		switch n := m.b.node(f); n.kind {
		case nodeAnd:
			holds = m.Holds(n.x) && m.Holds(n.y)
		case nodeBound:
			b := m.b.boundOf(f)
			order := compareNumbers(m.sum(b.row.parts, zero), b.limit)
			holds = order < 0 || order == 0 && !b.strict
		case nodeConst, nodeChoice: // a choice that the query did not reach is false
		}
		m.truths[f.positive()] = holds
	}
	return holds != f.negated()
}

// Value evaluates t. The caller must not change the result.
func (m *Model) Value(t *Term) *big.Rat { return m.sum(t.parts, t.constant) }

func (m *Model) sum(parts []part, total *big.Rat) *big.Rat {
	for _, p := range parts {
		if x, ok := m.numbers[p.variable]; ok {
			total = sum(total, product(p.factor, x))
		}
	}
	return total
}
