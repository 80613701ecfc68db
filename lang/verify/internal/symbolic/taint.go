package symbolic

// Taint is what is tracked of a value's provenance.
type Taint [5]Formula

// The parts of a Taint. The first two are as a run has them. The rest follow the data alone, and not the decisions that led to it.
const (
	Untrusted = iota
	LLMDerived
	FromModel
	FromPayload
	FromTool
)

// Tainted returns the Taint that holds the given parts.
func Tainted(parts ...int) Taint {
	var t Taint
	for _, part := range parts {
		t[part] = True
	}
	return t
}

// Control returns the part of t that a decision passes on to what it controls.
func (t Taint) Control() Taint { return Taint{Untrusted: t[Untrusted], LLMDerived: t[LLMDerived]} }

// Join returns the union of two taints.
func (a *Algebra) Join(s, t Taint) Taint {
	for i := range s {
		s[i] = a.Or(s[i], t[i])
	}
	return s
}

// ChooseTaint returns then where cond holds, and otherwise elsewhere.
func (a *Algebra) ChooseTaint(cond Formula, then, otherwise Taint) Taint {
	for i := range then {
		then[i] = a.If(cond, then[i], otherwise[i])
	}
	return then
}
