package solver

// Support is the set of variables on which some formulas depend, their constraints included.
type Support struct {
	nodes     map[Formula]bool
	variables map[*variable]bool
	choices   []Formula
}

// Support returns the cone of influence of fs.
func (b *Builder) Support(fs ...Formula) Support {
	s := Support{nodes: map[Formula]bool{}, variables: map[*variable]bool{}}
	for pending := append([]Formula(nil), fs...); len(pending) > 0; {
		f := pending[0].positive()
		pending = pending[1:]
		if f == False || s.nodes[f] {
			continue
		}
		s.nodes[f] = true
		n := b.node(f)
		if n.kind == nodeChoice {
			s.choices = append(s.choices, f)
		}
		if n.kind != nodeBound {
			pending = append(pending, n.x, n.y)
			continue
		}
		for _, part := range b.boundOf(f).row.parts {
			s.variables[part.variable] = true
			pending = append(pending, part.variable.constraint)
		}
	}
	return s
}

// Choices lists those of the cone, the nearest first.
func (s Support) Choices() []Formula { return s.choices }

// Has reports whether f is part of the cone.
func (s Support) Has(f Formula) bool { return s.nodes[f.positive()] }

// HasTerm reports whether some variable of t is part of the cone.
func (s Support) HasTerm(t *Term) bool {
	for _, part := range t.parts {
		if s.variables[part.variable] {
			return true
		}
	}
	return false
}

// Explore shows visit each choice in the cone of f, once.
func (b *Builder) Explore(f Formula, visit func(choice Formula)) {
	b.walks++
	pending := b.trail[:0]
	pending = append(pending, f)
	for len(pending) > 0 {
		f, pending = pending[len(pending)-1], pending[:len(pending)-1]
		n := b.node(f)
		if n.walk == b.walks {
			continue
		}
		n.walk = b.walks
		switch n.kind {
		case nodeAnd:
			pending = append(pending, n.x, n.y)
		case nodeChoice:
			visit(f.positive())
			pending = append(pending, n.x)
		case nodeBound:
			for _, part := range b.boundOf(f).row.parts {
				pending = append(pending, part.variable.constraint)
			}
		case nodeConst: // it reaches nothing
		}
	}
	b.trail = pending
}

// ChoicesSince lists the choices that were made since Size returned the given number.
func (b *Builder) ChoicesSince(size int) (choices []Formula) {
	for i := size; i < len(b.nodes); i++ {
		if b.nodes[i].kind == nodeChoice {
			choices = append(choices, Formula(i)<<1)
		}
	}
	return choices
}
