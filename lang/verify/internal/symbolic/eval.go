package symbolic

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// Found is how the lookup of a path ended.
type Found struct {
	Value
	Taint Taint
	Bound Formula // there is a value or a blank
	// Blank says that a blank lies on top. The Value is then what the later spaces answer, and OverBelief whether a belief did.
	Blank, OverBelief Formula
	Outside           Formula // an outside name answered
	Word              bool    // as in program.Protection
	// Contradicted says that the agent's own value is present, and is blank only because a field of an argument differs from it.
	Contradicted Formula
}

// Scope is the state that an expression reads.
type Scope interface {
	Lookup(path string) Found
	// Variable reports whether the program binds a bare name somewhere.
	Variable(name string) bool
	// Confidence returns that of the belief at a path, or undefined.
	Confidence(path string) Value
	// Attested says that the named tool, or any if the name is empty, has succeeded with the argument v.
	Attested(v Value, tool string) Formula
	// Action returns the provenance of the call that is being decided, if there is one.
	Action() (Taint, bool)
}

// Mode is the place of an expression. The modes are those of package expr, which this file follows step by step.
type Mode uint8

// The modes.
const (
	AsValue Mode = iota
	AsArgument
	Ordinary
	Strict
	ThreeValued
)

// Result is what an expression comes to. Its Value means nothing where it has a Fault.
type Result struct {
	Value
	Taint  Taint
	Fault  Formula
	silent Formula // the fault is only a blank in an ordinary condition
}

// Truth is what a condition comes to: true, false, or else unknown. One that is unevaluable is neither.
type Truth struct {
	True, False Formula
	Taint       Taint
	// Unknown says that a condition is evaluable, and neither true nor false. Only Test gives it.
	Unknown Formula
	// Reported says that a run reports the condition as one that cannot be evaluated. Only Test gives it.
	Reported Formula

	fault, silent Formula
}

// Evaluate evaluates e as a value or as an argument.
func (a *Algebra) Evaluate(s Scope, mode Mode, e ast.Expr) Result {
	var taint Taint
	result := evaluator{a, s, mode, &taint, new(0), new(False)}.value(e)
	if ast.Computes(e) {
		result.Fault = a.Or(result.Fault, a.overflows(result.Value))
	}
	result.Taint = taint
	return result
}

// Test evaluates e as a condition. A nil condition is true.
func (a *Algebra) Test(s Scope, mode Mode, e ast.Expr) Truth {
	if e == nil {
		return Truth{True: True}
	}
	var taint Taint
	var undecided Formula
	t := evaluator{a, s, mode, &taint, new(0), &undecided}.truth(e)
	return Truth{
		True: a.And(t.True, t.fault.Not()), False: a.And(t.False, t.fault.Not()), Unknown: a.unknown(t),
		Reported: a.All(t.fault, t.silent.Not(), undecided.Not()), Taint: taint,
	}
}

func (a *Algebra) unknown(t Truth) Formula { return a.Any(t.True, t.False, t.fault).Not() }

type evaluator struct {
	*Algebra
	scope      Scope
	mode       Mode
	mentioned  *Taint
	operations *int // how many have been done on unknowns
	// undecided says that some IN is unknown. A run may then take the whole condition for unknown, and report no fault in it.
	undecided *Formula
}

func (ev evaluator) truth(e ast.Expr) Truth {
	switch e := e.(type) {
	case *ast.Unary:
		if e.Op == ast.Not {
			return ev.truth(e.X).not()
		}
	case *ast.Binary:
		switch {
		case e.Op == ast.And:
			return ev.both(ev.truth(e.X), ev.truth(e.Y))
		case e.Op == ast.Or:
			return ev.both(ev.truth(e.X).not(), ev.truth(e.Y).not()).not()
		case e.Op == ast.In:
			return ev.membership(e)
		case e.Op.Compares() && ast.HasTally(e):
			return ev.tallyComparison(e)
		case e.Op.Compares() && ev.Sketchy:
			return ev.anyOutcome(ev.beside(e.X, e.Y), ev.beside(e.Y, e.X))
		case e.Op.Compares():
			return ev.compare(e.Op, ev.beside(e.X, e.Y), ev.beside(e.Y, e.X))
		}
	case *ast.Apply, *ast.List, *ast.Literal, *ast.Path, *ast.Tally: // a value, which is true or false by what it holds
	}
	x := ev.side(e)
	known := ev.single(x.Value).Defined
	if x.name != "" && value.TruthWord(x.name) != value.True && !value.FalseWord(x.name) {
		known = ev.And(known, x.word.Not())
	}
	truthy := ev.Truthy(x.Value)
	return ev.settle(ev.And(known, truthy), ev.And(known, truthy.Not()), x.Result, Result{})
}

// anyOutcome is a test of two operands that may hold, fail or be unknown.
func (ev evaluator) anyOutcome(x, y operand) Truth {
	holds := ev.Choice()
	return ev.settle(holds, ev.And(holds.Not(), ev.Choice()), x.Result, y.Result)
}

// Is returns the condition under which t is known to be true, or known to be false.
func (t Truth) Is(wanted bool) Formula {
	if wanted {
		return t.True
	}
	return t.False
}

func (t Truth) not() Truth {
	t.True, t.False = t.False, t.True
	return t
}

func (ev evaluator) both(x, y Truth) Truth {
	goesOn := ev.And(x.fault.Not(), x.False.Not())
	return Truth{
		True: ev.And(x.True, y.True), False: ev.Or(x.False, y.False),
		fault: ev.Or(x.fault, ev.And(goesOn, y.fault)), silent: ev.Or(x.silent, ev.All(goesOn, x.True, y.silent)),
	}
}

// settle makes a Truth from where a test of two operands is known to hold and known to fail.
func (ev evaluator) settle(holds, fails Formula, x, y Result) Truth {
	fault, silent := ev.faults(x, y)
	switch ev.mode {
	case ThreeValued:
		return Truth{True: ev.And(holds, fault.Not()), False: ev.And(fails, fault.Not())}
	case Ordinary:
		fails = holds.Not()
	case AsValue, AsArgument, Strict:
	}
	return Truth{True: holds, False: fails, fault: fault, silent: silent}
}

func (ev evaluator) faults(first, second Result) (fault, silent Formula) {
	return ev.Or(first.Fault, second.Fault), ev.Or(first.silent, ev.And(first.Fault.Not(), second.silent))
}

// operand is one side of a test.
type operand struct {
	Result
	name    string  // of a bare name
	word    Formula // the bare name is unbound
	spoofed Formula // an outside name has taken over what would be its own symbol
	isWord  bool    // a guard seems to mean the name as a symbol
}

func (ev evaluator) lookup(path string) Found {
	found := ev.scope.Lookup(path)
	var unbound Taint
	if strings.Contains(path, ".") {
		unbound = Tainted(Untrusted)
	}
	found.Taint = ev.ChooseTaint(found.Bound, found.Taint, unbound)
	return found
}

func (ev evaluator) mention(path string) Found {
	found := ev.lookup(path)
	*ev.mentioned = ev.Join(*ev.mentioned, found.Taint)
	return found
}

// see settles what shows through a blank.
func (ev evaluator) see(found Found) Result {
	hidden := ev.And(found.Blank, found.OverBelief.Not())
	switch ev.mode {
	case AsValue:
		return Result{Value: found.Value}
	case Ordinary:
		return Result{Value: found.Value, Fault: hidden, silent: hidden}
	case ThreeValued:
		hidden = found.Blank
	case AsArgument, Strict:
	}
	return Result{Value: ev.Only(hidden.Not(), found.Value)}
}

func (ev evaluator) side(e ast.Expr) operand {
	path, ok := e.(*ast.Path)
	if !ok {
		return operand{Result: ev.value(e)}
	}
	found := ev.mention(path.Name)
	x := operand{Result: ev.see(found)}
	if path.Cell && ev.mode == Ordinary {
		x.Value = ev.Choose(found.Bound, x.Value, ev.Constant(value.String("")))
		return x
	}
	if strings.Contains(path.Name, ".") {
		return x
	}
	_, inCall := ev.scope.Action()
	x.name, x.word, x.isWord = path.Name, found.Bound.Not(), inCall && found.Word
	staysUndefined := path.Optional || (ev.mode == AsArgument || ev.mode == ThreeValued) && ev.scope.Variable(path.Name)
	if !staysUndefined {
		x.Value, x.spoofed = ev.Choose(x.word, ev.Constant(value.Symbol(path.Name)), x.Value), found.Outside
		if found.Blank == False {
			x.Defined = True
		}
	}
	return x
}

func (ev evaluator) beside(e, other ast.Expr) operand {
	path, _ := e.(*ast.Path)
	origins := [...]expr.Origin{expr.OriginPlan, expr.OriginLLM, expr.OriginEvent, expr.OriginDelegate}
	subject, ok := other.(*ast.Path)
	if ok && path != nil && subject.Name == "action.origin" && slices.Contains(origins[:], expr.Origin(path.Name)) {
		return operand{Result: Result{Value: ev.Constant(value.Symbol(path.Name))}}
	}
	return ev.side(e)
}

func (ev evaluator) compare(op ast.Op, x, y operand) Truth {
	x.Value, y.Value = ev.comparable(x.Value, y.Value), ev.comparable(y.Value, x.Value)
	known := ev.And(x.Defined, y.Defined)
	xNaN, xOdd := ev.odd(x.Value)
	yNaN, yOdd := ev.odd(y.Value)
	clear := True
	if ev.mode == ThreeValued {
		clear = ev.And(x.word, y.word).Not()
	}
	if op.Orders() {
		if ev.mode == ThreeValued {
			clear = ev.All(clear, xOdd.Not(), yOdd.Not())
		}
		holds, fails := ev.Order(op, x.Value, y.Value)
		return ev.settle(ev.And(clear, holds), ev.And(clear, fails), x.Result, y.Result)
	}
	equal := ev.Equals(x.Value, y.Value)
	differ := ev.And(known, equal.Not())
	switch ev.mode {
	case Ordinary:
		differ = ev.And(ev.Or(x.Defined, y.Defined), equal.Not())
	case ThreeValued:
		differ = ev.And(differ, ev.Any(xNaN, yNaN, ev.spoofs(x, y), ev.spoofs(y, x)).Not())
		if y.isWord {
			equal = ev.And(equal, y.spoofed.Not())
		}
	case AsValue, AsArgument, Strict:
	}
	if op == ast.Ne {
		equal, differ = differ, equal
	}
	return ev.settle(ev.And(clear, equal), ev.And(clear, differ), x.Result, y.Result)
}

func (ev evaluator) spoofs(x, other operand) Formula {
	if x.spoofed == False {
		return False
	}
	return ev.And(x.spoofed, ev.Equals(other.Value, ev.Constant(value.Symbol(x.name))))
}

func (ev evaluator) membership(e *ast.Binary) Truth {
	x := ev.side(e.X)
	x.Value = ev.single(x.Value)
	list, written := e.Y.(*ast.List)
	if !written {
		return ev.lookIn(x, e)
	}
	found := ev.settle(False, x.Defined, x.Result, Result{})
	for _, item := range list.Items {
		equal := ev.compare(ast.Eq, x, ev.beside(item, e.X))
		found.True, found.False = ev.Or(found.True, equal.True), ev.And(found.False, equal.False)
		found.fault, found.silent = ev.faults(Result{Fault: found.fault, silent: found.silent},
			Result{Fault: equal.fault, silent: equal.silent})
	}
	return found
}

// lookIn is membership of anything but a written list.
func (ev evaluator) lookIn(x operand, e *ast.Binary) Truth {
	right, isCell, isElement := ast.Holder(e)
	y := ev.side(right)
	holder, _ := builtin.Rewritten(right)
	if _, isPath := holder.(*ast.Path); isPath { // a blank is one more way to have no list
		y.Result = Result{Value: ev.Only(y.silent.Not(), y.Value), Fault: ev.And(y.Fault, y.silent.Not())}
	}
	if isElement {
		text, _ := ev.Accept(value.TypeString, y.Value)
		y.Value = ev.Choose(ev.And(ev.Is(y.Value, KindsOf(value.KindSymbol)), y.word.Not()), text, y.Value)
	}
	inside, outside := ev.in(x.Value, y.Value)
	truth := ev.settle(inside, outside, x.Result, y.Result)
	isText := ev.Is(x.Value, KindsOf(value.KindString, value.KindSymbol))
	cannotLook := ev.All(ev.Is(y.Value, KindsOf(value.KindString)), x.Defined, isText.Not())
	if !isCell {
		cannotLook = ev.Or(cannotLook, ev.Is(y.Value, KindsOf(value.KindString, value.KindList, value.KindRecord)).Not())
	}
	truth.False = ev.And(truth.False, cannotLook.Not())
	*ev.undecided = ev.Or(*ev.undecided, ev.unknown(truth))
	return truth
}

func (ev evaluator) value(e ast.Expr) Result {
	switch e := e.(type) {
	case *ast.Literal:
		return Result{Value: ev.Constant(e.Value)}
	case *ast.Path:
		return ev.side(e).Result
	case *ast.List:
		return ev.applyTo(func(items []Value) outcome { return outcome{ev.List(items...), ev.unstorable(e.Items, items)} }, e.Items...)
	case *ast.Apply:
		return ev.function(e)
	case *ast.Tally:
		return Result{Fault: True} // a range is no value
	case *ast.Unary:
		if e.Op == ast.Neg {
			return ev.applyTo(func(x []Value) outcome { return ev.negative(x[0]) }, e.X)
		}
	case *ast.Binary:
		if e.Op >= ast.Add {
			return ev.applyTo(func(x []Value) outcome { return ev.arithmetic(e.Op, x[0], x[1]) }, e.X, e.Y)
		}
	default:
		return Result{Fault: True}
	}
	return ev.truthAsValue(e)
}

// unstorable says that one of the parts of a list or a record is too large to be stored in it.
func (a *Algebra) unstorable(parts []ast.Expr, values []Value) (some Formula) {
	for i, v := range values {
		if _, stored := parts[i].(*ast.Path); !stored {
			some = a.Or(some, a.overflows(v))
		}
	}
	return some
}

func (ev evaluator) applyTo(op func([]Value) outcome, operands ...ast.Expr) Result {
	var all Result
	values := make([]Value, len(operands))
	for i, operand := range operands {
		x := ev.value(operand)
		values[i] = x.Value
		all.Fault, all.silent = ev.faults(all, x)
	}
	// Each operation multiplies the cases of its result, so past some number of them nothing more is known.
	const maxOperations = 24
	if slices.ContainsFunc(values, func(v Value) bool { _, known := v.known(); return !known }) {
		*ev.operations++
		if *ev.operations > maxOperations {
			op = func([]Value) outcome { return outcome{ev.Wild(AnyKind), ev.Choice()} }
		}
	}
	result := op(values)
	all.Value, all.Fault = result.Value, ev.Or(all.Fault, result.fault)
	return all
}

func (ev evaluator) truthAsValue(e ast.Expr) Result {
	whole := ev.mode < Ordinary
	ev.mode = max(ev.mode, Ordinary)
	t := ev.truth(e)
	if ev.mode == Ordinary {
		t.fault = ev.Or(t.fault, ev.unknown(t))
	}
	if whole {
		return Result{Value: ev.Boolean(ev.And(t.True, t.fault.Not())), Fault: ev.And(t.fault, t.silent.Not())}
	}
	return Result{Value: ev.Only(ev.Or(t.True, t.False), ev.Boolean(t.True)), Fault: t.fault, silent: t.silent}
}
