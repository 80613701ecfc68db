package expr

import (
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// A path is looked up among the call's arguments, then the facts of the call and the treasury, and then the spaces of the State
// in their order. Within a space, a value at the path itself comes before a field of a record above it. A local that is bound to
// nothing is a blank: it records that an answer is missing, and each logic settles what may show through it.

// Ref is a path, resolved for reading.
type Ref struct {
	Name string
	Slot program.Slot

	above      []ancestor // the longest first
	fact       fact
	argument   bool // some call has an argument at or above this path
	confidence bool // the last segment is `confidence`
	field      bool // as program.Agent.IsField says
	bare       bool
	variable   bool
	secret     value.Sources

	protection program.Protection
	// barred holds the spaces that never answer for the path, and barredAbove those in which no record above it does.
	barred, barredAbove spaceSet
}

func (r *Ref) protect(p program.Protection) {
	r.protection = p
	if p.NoArgument {
		r.argument = false
	}
	if p.NoOutsideName {
		r.barred |= Outside.bit()
	}
	if p.NoStandIn {
		r.barred |= Memory.bit()
		r.barredAbove |= World.bit()
	}
	r.barredAbove |= r.barred
}

// ancestor is a prefix of a path, and the fields that lead from it to the path.
type ancestor struct {
	slot   program.Slot
	rest   string
	barred spaceSet // in which it holds no fields
}

// holders returns the spaces in which a record or a list stands at the ancestor.
func (up *ancestor) holders(s *State) spaceSet { return s.at(up.slot).holders &^ up.barred }

// partOf follows a path into a value, and through its lists if the path is only a field.
func partOf(c value.Calculator, holder value.Value, rest string, isField bool) value.Value {
	if isField {
		return c.Reach(holder, rest)
	}
	return holder.At(rest)
}

// binding is how a lookup ended.
type binding uint8

const (
	unbound binding = iota
	bound
	// The next two are blanks. The value beside them is what the later spaces answer.
	blankOverBelief
	blank
)

// plain is the short way to a value that stands at exactly this path, with nothing that could hide it or show through it.
// When it returns nil, lookup has the answer.
func (r *Ref) plain(env Env) *value.Labelled {
	if r.argument {
		for i := range env.Call.Args {
			if arg := &env.Call.Args[i]; arg.Name == r.Name && arg.Value.Defined() {
				return &arg.Labelled
			}
		}
		return nil
	}
	s := env.State
	c := s.at(r.Slot)
	if c.defined == 0 || c.bound != c.defined || s.hidden != 0 || c.defined&r.barred != 0 || r.fact != nil || r.confidence {
		return nil
	}
	space := c.defined.first()
	for _, up := range r.above {
		if up.holders(s)&(space.bit()-1) != 0 {
			return nil
		}
	}
	return &c.in[space]
}

func (r *Ref) lookup(env Env) (value.Labelled, binding) {
	if !r.argument {
		return r.beneathArguments(env)
	}
	arg, ok := env.Call.find(r.Name, r.field)
	if !ok {
		return r.beneathArguments(env)
	}
	if r.protection.NoField && env.Call.Arg(r.Name).Name == "" {
		// Whoever wrote the record chose its fields, so this one counts only if the agent's own value bears it out.
		own, how := r.beneathArguments(env)
		if how != bound || !value.Equal(own.Value, arg.Value) {
			arg.Value = value.Value{}
		}
	}
	return arg, boundOrBlank(arg.Value)
}

// present reports whether a path has a value that a condition in the given mode can see.
func (r *Ref) present(env Env, m mode) bool {
	found, how := r.lookup(env)
	if r.argument && r.protection.NoField && env.Call.Arg(r.Name).Name == "" {
		// A field that contradicts the agent's own value makes that value unknown. It must not make it absent.
		if _, absent := env.Call.absent(r.Name); !absent {
			found, how = r.beneathArguments(env)
		}
	}
	v, _ := max(m, strict).see(found.Value, how)
	return v.Present()
}

func (r *Ref) beneathArguments(env Env) (value.Labelled, binding) {
	if r.fact != nil {
		found := r.fact(env)
		return found, boundOrBlank(found.Value)
	}
	s := env.State
	c := s.at(r.Slot)
	found, space := s.find(r, c)
	switch blanks := c.bound &^ c.defined &^ s.hidden; {
	case blanks&Supposed.bit() != 0:
		return c.in[Supposed], blank
	case blanks&Locals.bit() != 0 && space != Supposed:
		found.Sources |= c.in[Locals].Sources
		if space == Beliefs {
			return found, blankOverBelief
		}
		return found, blank
	case space == spaces:
		return found, unbound
	}
	return found, bound
}

func boundOrBlank(v value.Value) binding {
	if v.Defined() {
		return bound
	}
	return blank
}

// find returns the first defined answer and its space, or `spaces` when there is none.
func (s *State) find(r *Ref, c *cell) (value.Labelled, Space) {
	defined := c.defined &^ r.barred
	candidates := defined
	for _, up := range r.above {
		candidates |= up.holders(s) &^ c.bound &^ r.barredAbove
	}
	if r.confidence {
		candidates |= Outside.bit()
	}
	for candidates &^= s.hidden; candidates != 0; candidates &= candidates - 1 {
		space := candidates.first()
		if space == Outside && r.confidence {
			if belief, ok := s.Belief(r.above[0].slot); ok {
				return value.Labelled{Value: value.Real(belief.Confidence), Sources: belief.Sources}, Memory
			}
		}
		if defined&space.bit() != 0 {
			return c.in[space], space
		}
		if r.barredAbove&space.bit() != 0 {
			continue
		}
		for _, up := range r.above {
			if up.barred&space.bit() != 0 {
				continue
			}
			holder := &s.at(up.slot).in[space]
			if field := partOf(s.Calculator, holder.Value, up.rest, r.field); field.Defined() {
				return value.Labelled{Value: field, Sources: holder.Sources}, space
			}
		}
	}
	return value.Labelled{}, spaces
}

// Stored returns what is at the path with the sources that it was stored with. An unbound name is undefined, never a symbol.
func (r *Ref) Stored(env Env) value.Labelled {
	found, how := r.lookup(env)
	if how == blank {
		found.Value = value.Value{}
	}
	return found
}

// Read is Stored with the sources that reading adds: SECRET under NEVER SEND, and UNKNOWN where there is no label.
func (r *Ref) Read(env Env) value.Labelled {
	found := r.Stored(env)
	if found.Sources == 0 {
		found.Sources = value.FromUnknown
	}
	found.Sources |= r.secrecy(env, found.Value)
	return found
}

// sources is the provenance of the path where an expression mentions it.
func (r *Ref) sources(env Env) value.Sources {
	if found := r.plain(env); found != nil && found.Sources != 0 {
		return found.Sources | r.secrecy(env, found.Value)
	}
	switch found, how := r.lookup(env); {
	case how == unbound && r.bare:
		return value.FromDeclared
	case found.Sources == 0:
		return value.FromUnknown | r.secrecy(env, found.Value)
	default:
		return found.Sources | r.secrecy(env, found.Value)
	}
}

// secrecy is SECRET for a path under or above NEVER SEND, unless an argument of that very name answers: its own sources tell.
// So is a field that repeats a secret, and with it all that is computed from it.
func (r *Ref) secrecy(env Env, found value.Value) value.Sources {
	if known := env.State.Known; known.HasEchoes() && known.IsEcho(found) {
		return value.FromSecret
	}
	if r.secret != 0 && r.argument && env.Call.Arg(r.Name).Name != "" {
		return 0
	}
	return r.secret
}
