// Package expr compiles expressions to closures that read a State by slot.
//
// A condition is compiled for one of three logics. They differ only in what ignorance comes to: an undefined
// operand is unequal to everything in the ordinary logic, and unknown in the strict and three-valued ones.
// What is compiled holds no state, so any number of runs may share it.
package expr

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Env is what an expression reads. Call is needed by guards and effects alone. Figures may be nil.
type Env struct {
	State   *State
	Call    *Call
	Figures *Figures
}

// calculator is that of the run. A constitution has no State of the run's, and so takes it from the call.
func (env Env) calculator() value.Calculator {
	if env.State.Calculator == (value.Calculator{}) && env.Call != nil {
		return env.Call.Calculator
	}
	return env.State.Calculator
}

// Scope is what the compiler must know of the program around an expression. The zero Scope binds nothing.
type Scope struct {
	// Variable reports whether a bare name is bound somewhere, so that it never stands for itself in a guard.
	Variable func(name string) bool
	// Parameters holds the name of every argument that a call may have when a guard sees it.
	Parameters map[string]bool
	// Treasury says that `treasury`, `strategy` and `lineage` are read from the Figures.
	Treasury bool
	Secrets  Secrets
	// Protections says what may not answer for the paths that rules and claims read.
	Protections map[string]program.Protection
	// IsField and IsObserved are the agent's methods of those names. Without them, only `action.args` goes through lists.
	IsField, IsObserved func(path string) bool
}

// Compiler gives a slot to each path that it meets. It is not safe for concurrent use.
type Compiler struct {
	*layout
	scope Scope
	refs  [2]map[string]*Ref // outside a call, and inside one
}

// layout is what the compilers of one State have in common.
type layout struct {
	paths        program.Table
	read         []*Ref
	readsFigures bool
	attests      bool
}

// NewCompiler returns a compiler with no slots yet.
func NewCompiler(scope Scope) *Compiler { return (&Compiler{layout: &layout{}}).With(scope) }

// With returns a compiler for another scope whose expressions read the same State.
func (c *Compiler) With(scope Scope) *Compiler {
	return &Compiler{layout: c.layout, scope: scope, refs: [2]map[string]*Ref{{}, {}}}
}

// Scope returns the scope that c compiles in.
func (c *Compiler) Scope() Scope { return c.scope }

// Slot returns the slot at which a path is written.
func (c *Compiler) Slot(path string) program.Slot { return c.paths.Intern(path) }

// Lookup returns the slot of a path that was compiled. It is safe for concurrent use once compiling is over.
func (c *Compiler) Lookup(path string) (program.Slot, bool) { return c.paths.Lookup(path) }

// Name returns the path of a slot.
func (c *Compiler) Name(slot program.Slot) string { return c.paths.Paths[slot].Name }

// Refs lists every path that is read, some more than once.
func (c *Compiler) Refs() []*Ref { return c.read }

// ReadSlots reports, by slot, whether a write there could ever be read.
func (c *Compiler) ReadSlots() []bool {
	read := make([]bool, len(c.paths.Paths))
	for _, r := range c.read {
		read[r.Slot] = true
		for _, up := range r.above {
			read[up.slot] = true
		}
	}
	return read
}

// Resolved returns what Ref gave for a path, or nil. It is safe for concurrent use once compiling is over.
func (c *Compiler) Resolved(path string) *Ref { return c.refs[0][path] }

// ReadsFigures reports whether anything reads the treasury.
func (c *Compiler) ReadsFigures() bool { return c.readsFigures }

// ReadsAttestations reports whether anything calls ATTESTED.
func (c *Compiler) ReadsAttestations() bool { return c.attests }

// Ref resolves a path for reading outside a call.
func (c *Compiler) Ref(path string) *Ref { return c.ref(path, false) }

func (c *Compiler) ref(path string, inCall bool) *Ref {
	known := c.refs[0]
	if inCall {
		known = c.refs[1]
	}
	if r, ok := known[path]; ok {
		return r
	}
	r := &Ref{Name: path, Slot: c.Slot(path), confidence: strings.HasSuffix(path, ".confidence")}
	r.argument = inCall && c.scope.Parameters[path]
	r.field = c.scope.IsField != nil && c.scope.IsField(path)
	for up := c.paths.Paths[r.Slot].Parent; up != program.NoSlot; up = c.paths.Paths[up].Parent {
		above := ancestor{slot: up, rest: path[len(c.Name(up))+1:]}
		if !r.field || c.scope.IsObserved(c.Name(up)) {
			above.barred = Beliefs.bit()
		}
		r.above = append(r.above, above)
		r.argument = r.argument || inCall && c.scope.Parameters[c.Name(up)]
	}
	r.protect(c.scope.Protections[path])
	r.bare = r.above == nil
	r.variable = r.bare && c.scope.Variable != nil && c.scope.Variable(path)
	if c.scope.Secrets.Touches(path) || r.field && c.scope.Secrets.gatheredBy(path) {
		r.secret = value.FromSecret
	}
	if inCall {
		r.fact = actionFact(path)
	}
	if r.fact == nil && c.scope.Treasury {
		r.fact = treasuryFact(path)
		c.readsFigures = c.readsFigures || r.fact != nil
	}
	known[path], c.read = r, append(c.read, r)
	return r
}

// Fault says which part of an expression is unevaluable, and why. It holds no value.
type Fault struct {
	Span  source.Span
	Cause error
}

// Describe words the fault with the text at fault.
func (f *Fault) Describe(file *source.File) string {
	return "cannot evaluate `" + Excerpt(file, f.Span) + "`: " + f.Cause.Error()
}

// Excerpt returns the text of a span on one line, cut short if it is long.
func Excerpt(file *source.File, span source.Span) string {
	const longest = 400
	if file == nil || int(span.End) > len(file.Text) {
		return ""
	}
	text := source.Shorten(file.Slice(span), longest)
	if strings.Contains(text, "\n") {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

// silently ends an evaluation without an error: at a blank in an ordinary condition, and at any fault in a guard.
var silently = &Fault{}

// undecided ends an ordinary condition that needs the value of an unknown IN, as `(to IN barred) != yes` does.
var undecided = &Fault{Cause: ErrUnknownMembership}

type (
	valueFunc func(Env) (value.Value, *Fault)
	truthFunc func(Env) (value.Truth, *Fault)
)

// mode is the place of an expression, which settles what an unbound name, a blank and a fault come to.
type mode uint8

const (
	asValue mode = iota
	asArgument
	ordinary
	strict
	threeValued
)

// builder compiles one expression.
type builder struct {
	*Compiler
	mode     mode
	inCall   bool
	inLabel  bool // of a tally's pattern
	mentions *Mentions
}

func (b builder) as(m mode) builder {
	b.mode = m
	return b
}

// Mentions is all that an expression mentions.
type Mentions struct {
	refs      []*Ref
	inspected []*Ref // by the provenance functions, which pass none of it on
	constant  value.Sources
	questions []*question
}

// Sources is the union of the provenance of all that is mentioned, whether or not it is evaluated.
func (m *Mentions) Sources(env Env) value.Sources {
	sources := m.constant
	for _, r := range m.refs {
		sources |= r.sources(env)
	}
	return sources
}

// Witness is a path and its value at some moment, with secrets withheld.
type Witness struct {
	Path  string
	Value value.Value
}

func (w Witness) String() string {
	const longest = 120
	if !w.Value.Defined() {
		return w.Path + " is undefined"
	}
	text := w.Value.String()
	if w.Value.Str() == Withheld {
		text = Withheld
	}
	return w.Path + " = " + source.Shorten(text, longest)
}

// Witnesses lists the figures and the paths that the expression reads, once each. A name that stands for its own symbol is left out.
func (m *Mentions) Witnesses(env Env) []Witness {
	witnesses := m.figureWitnesses(env)
	seen := map[*Ref]bool{}
	for _, refs := range [...][]*Ref{m.refs, m.inspected} {
		for _, r := range refs {
			if _, how := r.lookup(env); !seen[r] && (how != unbound || !r.bare || r.variable) {
				witnesses = append(witnesses, Witness{r.Name, env.State.Known.Redact(Shown(r.Read(env)))})
			}
			seen[r] = true
		}
	}
	return witnesses
}

// Expr is a compiled expression that gives a value.
type Expr struct {
	Mentions
	eval valueFunc
}

// Eval returns the value with its provenance.
func (e *Expr) Eval(env Env) (value.Labelled, *Fault) {
	v, fault := e.eval(env)
	if fault != nil {
		return value.Labelled{}, fault
	}
	return value.Labelled{Value: v, Sources: e.Sources(env)}, nil
}

// Value compiles an expression that is used as a value. It returns nil for nil.
func (c *Compiler) Value(e ast.Expr) *Expr { return c.expr(e, asValue, false) }

// Argument compiles an argument, in which a variable that is not bound yet is undefined and never its own name.
func (c *Compiler) Argument(e ast.Expr) *Expr { return c.expr(e, asArgument, false) }

// Effect compiles the value of an EFFECT, which sees the call as a guard does.
func (c *Compiler) Effect(e ast.Expr) *Expr { return c.expr(e, asValue, true) }

func (c *Compiler) expr(e ast.Expr, m mode, inCall bool) *Expr {
	if e == nil {
		return nil
	}
	compiled := &Expr{}
	compiled.eval = builder{Compiler: c, mode: m, inCall: inCall, mentions: &compiled.Mentions}.stored(e)
	return compiled
}

// Cond is a compiled condition.
type Cond struct {
	test truthFunc
	Mentions
}

// Holds reports whether the condition is true. One that is unevaluable is false, and comes with its fault.
func (c *Cond) Holds(env Env) (bool, *Fault) {
	truth, fault := c.Decide(env)
	return truth == value.True, fault
}

// Decide is Holds for a statement that also acts on false. An ordinary condition is unknown only if it rests on an unknown IN.
func (c *Cond) Decide(env Env) (value.Truth, *Fault) {
	truth, fault := c.test(env)
	switch fault {
	case nil:
		return truth, nil
	case undecided:
		return value.Unknown, nil
	case silently:
		return value.False, nil
	}
	return value.False, fault
}

// Truth evaluates a three-valued condition, which never has a fault.
func (c *Cond) Truth(env Env) value.Truth {
	truth, _ := c.test(env)
	return truth
}

// Ordinary compiles the condition of a WHEN, an IF, an UNTIL, a goal or a REQUIRES. A nil condition is true, here and below.
func (c *Compiler) Ordinary(e ast.Expr) *Cond { return c.cond(e, ordinary, false) }

// Strict compiles the condition of a VERIFY, which ignorance cannot satisfy.
func (c *Compiler) Strict(e ast.Expr) *Cond { return c.cond(e, strict, false) }

// ThreeValued compiles a clue or an expectation.
func (c *Compiler) ThreeValued(e ast.Expr) *Cond { return c.cond(e, threeValued, false) }

// Guard compiles a policy guard: three-valued, with the call on top of the state.
func (c *Compiler) Guard(e ast.Expr) *Cond { return c.cond(e, threeValued, true) }

func (c *Compiler) cond(e ast.Expr, m mode, inCall bool) *Cond {
	compiled := &Cond{test: func(Env) (value.Truth, *Fault) { return value.True, nil }}
	if e != nil {
		compiled.test = builder{Compiler: c, mode: m, inCall: inCall, mentions: &compiled.Mentions}.truth(e)
	}
	return compiled
}
