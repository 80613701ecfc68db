package symbolic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// expressionRounds is raised by the integration tag.
var expressionRounds = 800

var samples = []value.Value{
	{}, value.Null(), value.Bool(true), value.Bool(false),
	value.Int(0), value.Int(1), value.Int(2), value.Int(-3), value.Int(math.MaxInt64), value.Int(1 << 53),
	value.Int(math.MinInt64), value.Amount(-value.MaxMoney), value.Amount(-2), value.Amount(5),
	value.Real(0.30000000000000004), value.Real(3.5),
	value.String("2030-03-30"), value.String("2030-03-31T02:30"), value.String("2030-10-26T02:30"),
	value.String("2030-01-01T00:00:00.000000001Z"),
	value.Real(0), value.Real(2), value.Real(0.1), value.Real(2.5), value.Real(1e-7), value.Real(-1e308), value.Real(3e9),
	value.Amount(0), value.Amount(2 * value.Dollar), value.Amount(100_000), value.Amount(value.MaxMoney),
	value.String(""), value.String("2"), value.String("2.0"), value.String("0.1"), value.String("$2"), value.String("yes"),
	value.String("red"),
	value.String("HIGH"), value.String("2030-01-01"), value.String("2030-01-01T00:00"), value.String("2031-05-05"),
	value.String("2030-01-01T09:00:00.5+14:00"), value.String("2029-12-31T23:00-11:00"), value.String("9999-12-31"),
	value.Symbol("red"), value.Symbol("TRUE"), value.Symbol("no"), value.Symbol("none"), value.Symbol("low"), value.Symbol("null"),
	value.Symbol("On"),
	value.List(), value.List(value.Int(2), value.Symbol("red")), value.Record(value.Field{Name: "red", Value: value.Int(1)}),
}

// wildSamples are the values that only a program can make.
var wildSamples = []value.Value{
	value.Real(math.Inf(1)), value.Real(math.NaN()), value.Symbol("2"), value.Symbol("$2"), value.List(value.Value{}, value.Int(1)),
	value.Gather(), value.Gather(value.Int(2)), value.Gather(value.Int(2), value.Value{}),
}

func randomExpr(r *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	if depth == 0 {
		if r.IntN(5) < 3 {
			return pick("s.a", "s.b", "s.c", "v")
		}
		return pick("0", "1", "2", "2.0", "0.1", "$2", "$0.10", `"2"`, `"red"`, "red", "yes", "no", "high", "null", "2030-01-01", "3d",
			"[2, red]", "[s.b, 1]", "50%", "25%", "9223372036854775807", "$9223372036854")
	}
	part := func() string { return randomExpr(r, r.IntN(depth)) }
	switch r.IntN(8) {
	case 0, 1, 2:
		return fmt.Sprintf("(%s %s %s)", part(), pick("==", "!=", "<", "<=", ">", ">=", "IN"), part())
	case 3, 4:
		return fmt.Sprintf("(%s %s %s)", part(), pick("+", "-", "*", "/"), part())
	case 5:
		return fmt.Sprintf("(%s %s %s)", part(), pick("AND", "OR"), part())
	case 6:
		return fmt.Sprintf("(%s(%s))", pick("NOT ", "-", "len", "abs", "round", "min"), part())
	}
	return fmt.Sprintf("%s(%s, %s)", pick("min", "max", "round"), part(), part())
}

type plainScope map[string]Found

func (s plainScope) Lookup(path string) Found     { return s[path] }
func (plainScope) Variable(name string) bool      { return name == "v" }
func (plainScope) Confidence(string) Value        { return Value{} }
func (plainScope) Attested(Value, string) Formula { return False }
func (plainScope) Action() (Taint, bool)          { return Taint{}, false }

// is returns the condition under which a symbolic value has all the traits of a concrete one.
func (a *Algebra) is(v Value, concrete value.Value) Formula {
	if !concrete.Defined() {
		return v.Defined.Not()
	}
	want := a.constantTraits(concrete)
	return a.where(v, func(x *Atom) Formula {
		if x.constant.Defined() {
			return solver.Const(value.Identical(x.constant, concrete) || x.constant.IsNaN() && concrete.IsNaN() ||
				x.constant.IsNumber() && x.constant.Kind() == concrete.Kind() && value.Equal(x.constant, concrete))
		}
		t := a.traitsOf(x)
		same := a.All(a.Is(only(x), KindsOf(concrete.Kind())), a.Iff(t.nan, want.nan), a.Iff(t.infinite, want.infinite))
		same = a.And(same, a.Iff(t.gathered, want.gathered))
		if concrete.IsText() {
			same = a.All(same, a.Iff(t.numeral, want.numeral), a.Iff(t.priced, want.priced), a.Iff(t.level, want.level),
				a.Iff(t.moment, want.moment), a.Iff(t.falsy, want.falsy), a.Equal(t.word, want.word))
		}
		if concrete.IsTime() {
			same = a.And(same, a.Equal(a.instant(x), a.instantOf(concrete)))
		}
		if concrete.IsNumber() {
			same = a.And(same, a.Iff(a.monetary(t), a.monetary(want)))
		}
		if a.Any(a.numeric(want), want.money, want.numeral, want.priced, want.level) == True {
			same = a.And(same, a.Equal(t.size, want.size))
		}
		if a.Any(want.str, want.list, want.record) == True {
			same = a.And(same, a.Equal(a.lengthOf(x), want.length))
		}
		return same
	})
}

// TestAllowsWhatARunComputes evaluates random expressions twice: with package expr on concrete values,
// and here on unknowns that are then pinned to those values. The concrete result must be possible.
func TestAllowsWhatARunComputes(t *testing.T) {
	agreeOn(t, 75, samples, func(r *rand.Rand) string { return randomExpr(r, 1+r.IntN(3)) })
}

// Few random expressions reckon with values of fitting kinds, so these two draw nothing else.
func TestAllowsWhatArithmeticComputes(t *testing.T) {
	numbers := slices.DeleteFunc(slices.Clone(samples), func(v value.Value) bool { return !v.IsNumber() && v.Kind() != value.KindMoney })
	agreeOn(t, 40, numbers, func(r *rand.Rand) string {
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		operand := func() string {
			return pick("s.a", "s.b", "s.c", "s.a", "2", "3", "50%", "25%", "$2", "9223372036854775807")
		}
		step := func(x string) string { return "(" + x + pick(" + ", " - ", " * ", " * ", " / ") + operand() + ")" }
		form := pick("%s", "%s", "abs(%s)", "round(%s)", "round(%s, 2)", "round(%s, 5)", "round(%s, 0 - 1)", "[%s]")
		x := fmt.Sprintf(form, step(operand()))
		limited := "s.a <= " + pick("2", "0.1", "$2", "0") + " OR s.b >= " + pick("1", "2.5", "0.1") + " OR " + x + " > 1"
		return pick(x, step(x), limited, x+pick(" < ", " <= ", " == ")+step(operand()))
	})
}

func TestAllowsWhatTimesCompute(t *testing.T) {
	times := slices.DeleteFunc(slices.Clone(samples), func(v value.Value) bool { return !v.IsTime() })
	agreeOn(t, 40, times, func(r *rand.Rand) string {
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		moved := func() string {
			return pick("s.a", "s.b", "2030-03-30") + pick("", " + 1d", " + 3d", " - 90min", " + 0.1", " - 365d")
		}
		compared := pick(" < ", " <= ", " == ")
		return pick(moved(), moved()+compared+moved(), moved()+" - s.c"+compared+pick("0", "1d", "3d"))
	})
}

func TestAllowsWhatTextsCompute(t *testing.T) {
	texts := []value.Value{
		{}, value.Null(), value.Int(2), value.Bool(true), value.Amount(5), value.List(value.Int(2), value.Null()), value.List(),
		value.Symbol("red"), value.Symbol("TRUE"), value.Symbol("yes"),
	}
	spellings := []string{"", "red", "RED", " red", "Yes", "true", "2", "a@b.org", "A@B.org", "a@b.org.c", "b.org", "2030-01-01t00:00",
		"2030-01-01T00:00", "2030-01-01", "rered", "@b.org", "https://a@b.org"}
	for _, spelling := range spellings {
		texts = append(texts, value.String(spelling))
	}
	agreeOn(t, 10, texts, func(r *rand.Rand) string {
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		constant := func() string { return `"` + pick(spellings...) + `"` }
		var text func(depth int) string
		text = func(depth int) string {
			if depth == 0 {
				return pick("s.a", "s.a", "s.a", "s.b", "v", "red", constant())
			}
			x := text(r.IntN(depth))
			return pick("lower("+x+")", "upper("+x+")", "trim("+x+")", "domain("+x+")", `"${`+x+`}"`, `"re${`+x+`}"`, `"${`+x+`}@b.org"`,
				`"${`+x+`}${s.b}"`)
		}
		test := func() string {
			x := text(r.IntN(3))
			other := pick(constant(), constant(), text(r.IntN(2)))
			return pick(x+" == "+other, x+" != "+other, x+" IN ["+other+`, "b.org"]`, other+" IN "+x, "starts_with("+x+", "+other+")",
				"ends_with("+x+", "+other+")", "matches("+x+", "+pick(`"r.*"`, `"(?i)yes"`, `"R.*D"`, `".*@b.org"`, `"("`)+")")
		}
		return pick(text(2), test(), test()+" AND "+test(), test()+" OR NOT "+test(), "("+test()+") == ("+test()+")")
	})
}

func TestAllowsWhatRewrittenListsCompute(t *testing.T) {
	spellings := []string{"red", "RED", " Red", "Yes", "true", "2", ""}
	lists := []value.Value{{}, value.Null(), value.Int(2), value.Symbol("Red"), value.List(), value.Record()}
	for i, spelling := range spellings {
		one, next := value.String(spelling), value.String(spellings[(i+1)%len(spellings)])
		lists = append(lists, one, value.List(one, next), value.List(one, value.Int(2), value.Null()), value.List(value.List(one)),
			value.List(value.Record(value.Field{Name: "x", Value: one}), value.Record()))
	}
	agreeOn(t, 10, lists, func(r *rand.Rand) string {
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		test := func() string {
			list := pick("s.a", "s.a", "s.a.x", "v", "[s.a, s.b]", `["Red", 2]`, "trim(s.a)", "upper(s.a)")
			return pick("s.b", "lower(s.b)", `"red"`, "2", "yes") + " IN " + pick("lower", "upper", "trim") + "(" + list + ")"
		}
		return pick(test(), "NOT "+test(), test()+" AND NOT "+test(), test()+` OR lower(s.a) == "red"`, `"red" IN s.a AND `+test())
	})
}

func TestAllowsWhatFoldersCompute(t *testing.T) {
	folders := []string{"docs", "./docs/", "docs/a", "Docs", "docs/A", "src", ".", "..", "../docs", "/", "/docs", "d[o]cs", "", "*"}
	spellings := append([]string{"docs/a/b", "docs/../src", "docs/b", "do*", "docs/*", "/docs/a", "yes"}, folders...)
	paths := []value.Value{{}, value.Null(), value.Int(2), value.Symbol("docs"), value.List(), value.List(value.Int(2))}
	for i, spelling := range spellings {
		one, next := value.String(spelling), value.String(spellings[(i+1)%len(spellings)])
		paths = append(paths, one, one, value.List(one, next), value.List(one, one, next), value.List(one, one, one))
	}
	agreeOn(t, 10, paths, func(r *rand.Rand) string {
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		folder := func() string { return `"` + pick(folders...) + `"` }
		test := func() string {
			subject := pick("s.a", "s.a", "s.a", "s.a", "s.a", "v", "lower(s.a)", "[s.a, s.b]", `"docs/${s.a}"`, `"`+pick(spellings...)+`"`)
			return "inside(" + subject + ", " + pick(folder(), folder(), folder(), folder(), "s.b") + ")"
		}
		return pick(test(), test()+" OR "+test()+" OR "+test(), "NOT "+test()+" OR NOT "+test(), test()+" AND "+test(),
			test()+" OR NOT "+test(), "s.a == "+folder()+" AND "+test())
	})
}

func TestAllowsWhatDomainsOfListsCompute(t *testing.T) {
	spellings := []string{"ann@a.org", "bob@A.org", "eve@b.org", "https://b.org/x", "nobody", "x@yes", "x@true"}
	addresses := []value.Value{{}, value.Null(), value.Int(2), value.List(), value.List(value.Int(2))}
	for i, spelling := range spellings {
		one, next := value.String(spelling), value.String(spellings[(i+1)%len(spellings)])
		addresses = append(addresses, one, value.List(one), value.List(one, next), value.List(one, one, next), value.List(one, one, one),
			value.List(value.List(one)), value.List(one, value.Null()))
	}
	agreeOn(t, 10, addresses, func(r *rand.Rand) string {
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		domain := func() string {
			return "domain(" + pick("s.a", "s.a", "s.a", "s.b", "v", "[s.a, s.b]", `["ann@a.org", s.a]`, `["ann@a.org", "bob@a.org"]`) + ")"
		}
		test := func() string {
			return pick(domain()+` == "a.org"`, domain()+` != "b.org"`, domain()+" == "+domain(), "ends_with("+domain()+`, ".org")`)
		}
		return pick(domain(), test(), test()+" OR "+test(), test()+" AND NOT "+test(), `"eve@b.org" IN s.a AND `+test())
	})
}

func TestAllowsWhatRecordsAndSumsCompute(t *testing.T) {
	values := []value.Value{
		{}, value.Null(), value.Int(2), value.Int(math.MaxInt64), value.Real(0.1), value.Amount(5), value.String("$2"), value.Symbol("red"),
		value.List(), value.List(value.Int(2), value.Real(0.1)), value.List(value.Amount(5), value.String("2")), value.List(value.Null()),
	}
	agreeOn(t, 30, values, func(r *rand.Rand) string {
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		one := func() string { return pick("s.a", "s.b", "v", "2", "$2", "red") }
		whole := func() string {
			return pick(one(), "{ n: "+one()+" }", "{ n: "+one()+", m: "+one()+" }", "["+one()+", "+one()+"]", "sum(s.a)",
				"sum(["+one()+", "+one()+"])", "present("+pick("s.a", "v")+")")
		}
		return pick(whole(), whole()+pick(" == ", " != ", " > ", " IN ")+whole(), "len("+whole()+")")
	})
}

// agreeOn also demands that the formulas leave only one result in leastSettled percent of the rounds.
func agreeOn(t *testing.T, leastSettled int, samples []value.Value, draw func(*rand.Rand) string) {
	t.Helper()
	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(3, 3))
	settled := 0
	for round := range expressionRounds {
		text := draw(r)
		file, _ := source.New("expression", []byte(text))
		e, faults := syntax.ParseExpr(file)
		if faults.HasErrors() {
			t.Fatalf("%s: %v", text, faults)
		}
		a, scope, pinned := New(), plainScope{}, True
		if round%4 == 0 {
			a.InZone(paris)
		}
		compiler, given := expr.NewCompiler(expr.Scope{Variable: scope.Variable}), map[string]value.Value{}
		for _, path := range []string{"s.a", "s.b", "s.c", "v"} {
			unknown, concrete := a.Unknown(AnyKind), samples[r.IntN(len(samples))]
			if r.IntN(8) == 0 {
				unknown, concrete = a.Wild(AnyKind), wildSamples[r.IntN(len(wildSamples))]
			}
			found := Found{Value: a.Only(a.Choice(), unknown)}
			found.Bound = found.Defined
			if !concrete.Defined() && r.IntN(2) == 0 {
				found.Bound, found.Blank = True, found.Defined.Not()
			}
			compiler.Slot(path)
			if concrete.Defined() || found.Blank != False {
				given[path] = concrete
			}
			scope[path], pinned = found, a.And(pinned, a.is(found.Value, concrete))
		}
		agrees := a.agreement(scope, compiler, given, e)
		if answer, _ := a.Check(pinned, agrees); answer == solver.Impossible {
			t.Errorf("%s with %v: the formulas rule out what a run computes", text, given)
		}
		if answer, _ := a.Check(pinned, agrees.Not()); answer == solver.Impossible {
			settled++
		}
	}
	if settled < expressionRounds*leastSettled/100 {
		t.Errorf("only %d of %d results were the one possible", settled, expressionRounds)
	}
}

// agreement returns the condition under which e comes to what package expr makes of it, in every mode and under every contract.
func (a *Algebra) agreement(scope Scope, compiler *expr.Compiler, given map[string]value.Value, e ast.Expr) Formula {
	ordinary, strict, guard := compiler.Ordinary(e), compiler.Strict(e), compiler.ThreeValued(e)
	values := map[Mode]*expr.Expr{AsValue: compiler.Value(e), AsArgument: compiler.Argument(e)}
	env := expr.Env{State: compiler.NewState()}
	env.State.Calculator = a.calculator
	for path, v := range given {
		env.State.Set(expr.Locals, compiler.Slot(path), v, value.FromDeclared)
	}
	holds, reported := ordinary.Holds(env)
	verified, _ := strict.Holds(env)
	truth := a.Test(scope, ThreeValued, e)
	agrees := a.All(a.Iff(a.Test(scope, Ordinary, e).True, solver.Const(holds)),
		a.Implies(a.Test(scope, Ordinary, e).Reported, solver.Const(reported != nil)),
		a.Iff(a.Test(scope, Strict, e).True, solver.Const(verified)),
		a.Iff(truth.True, solver.Const(guard.Truth(env) == value.True)), a.Iff(truth.False, solver.Const(guard.Truth(env) == value.False)))
	for _, mode := range []Mode{AsValue, AsArgument} {
		want, fault := values[mode].Eval(env)
		got := a.Evaluate(scope, mode, e)
		agrees = a.And(agrees, a.Iff(got.Fault, solver.Const(fault != nil)))
		if fault != nil {
			continue
		}
		agrees = a.And(agrees, a.is(got.Value, want.Value))
		for typ := value.TypeBool; typ <= value.TypeList; typ++ {
			converted, ok := typ.Accept(want.Value)
			symbolic, accepted := a.Accept(typ, got.Value)
			possible := a.And(a.Iff(accepted, solver.Const(ok)), a.Or(solver.Const(!ok), a.is(symbolic, converted)))
			if typ != value.TypeBool && typ != value.TypeInt || ok {
				agrees = a.And(agrees, possible)
			}
		}
	}
	return agrees
}
