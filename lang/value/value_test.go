package value

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b Value
		want bool
	}{
		{Symbol("red"), String("red"), true},
		{Symbol("red"), Symbol("Red"), false},
		{Symbol("yes"), Symbol("true"), true},
		{String("No"), Bool(false), true},
		{Symbol("none"), Bool(false), false},
		{Symbol("none"), Symbol("no"), false},
		{Int(2), Real(2), true},
		{Bool(true), Int(1), true},
		{String(" 2.0"), Int(2), true},
		{String("2.0"), String("2"), false},
		{Symbol("2"), Int(2), true},
		{Symbol("2.0"), Int(2), false},
		{Symbol("high"), Symbol("HIGH"), false},
		{Int(1<<53 + 1), Real(1 << 53), false},
		{Int(math.MaxInt64), Real(1 << 63), false},
		{Real(math.NaN()), Real(math.NaN()), false},
		{Amount(12*Dollar + 50*Cent), String("$12.50"), true},
		{Amount(Dollar), Bool(true), false},
		{String("2031-04-09T10:00"), String("2031-04-09T10:00:00Z"), true},
		{List(Symbol("a"), Int(1)), List(String("a"), Real(1)), true},
		{Record(Field{"a", Int(1)}, Field{"b", Value{}}), Record(Field{"b", Value{}}, Field{"a", Int(1)}), true},
		{List(), Record(), false},
		{List(Int(1)), Int(1), false},
		{Null(), Null(), true},
		{Null(), Int(0), false},
		{Value{}, Value{}, false},
	} {
		if Equal(c.a, c.b) != c.want || Equal(c.b, c.a) != c.want {
			t.Errorf("%v == %v should be %t", c.a, c.b, c.want)
		}
	}
}

func TestCompare(t *testing.T) {
	const unordered = 2
	for _, c := range []struct {
		a, b Value
		want int
	}{
		{Symbol("high"), String("HIGH"), 0},
		{Symbol("moderate"), Symbol("MEDIUM"), 0},
		{Symbol("SEVERE"), Symbol("CRITICAL"), -1},
		{Symbol("LOW"), Int(2), unordered},
		{String("10"), String("9"), 1},
		{Symbol("10"), Int(9), unordered},
		{String("nan"), Int(9), unordered},
		{Bool(true), Real(0.5), 1},
		{Int(1<<53 + 1), Real(1 << 53), 1},
		{Amount(5 * Dollar), Real(5.000001), -1},
		{Amount(5 * Dollar), Real(5.0000001), unordered},
		{String("2031-04-09"), Symbol("2031-04-09 00:01"), -1},
		{String("2031-04-10"), String("2031-04-09T23:30:00-05:00"), 1},
		{String("2031-04-10T00:00Z"), String("2031-04-09T23:30:00-05:00"), -1},
		{String("2031-04-09T10:00:00.5+0100"), String("2031-04-09 11:00+02"), 1},
		{String("2031-04-09 is the day"), String("2031-04-09"), unordered},
		{String("2031-02-30"), String("2031-04-09"), unordered},
	} {
		got, ok := Compare(c.a, c.b)
		if !ok {
			got = unordered
		}
		if got != c.want {
			t.Errorf("Compare(%v, %v) = %d, want %d", c.a, c.b, got, c.want)
		}
	}
}

func TestArithmetic(t *testing.T) {
	spell := func(v Value, err error) string {
		if err != nil {
			return err.Error()
		}
		return v.String()
	}
	for i, c := range [][2]string{
		{spell(Add(Int(2), String("3"))), "5"},
		{spell(Add(Int(2), Real(3))), "5.0"},
		{spell(Div(Int(6), Int(3))), "2.0"},
		{spell(Div(Int(6), Real(0))), "division by zero"},
		{spell(Add(Int(2), Symbol("3"))), "an operand is not a number"},
		{spell(Mul(Value{}, Int(3))), "an operand is undefined"},
		{spell(Neg(Int(math.MinInt64))), "the result is too large"},
		{spell(Add(Amount(Dollar), Real(0.25))), "$1.25"},
		{spell(Mul(Real(0.5), Amount(3))), "$0.000002"},
		{spell(Mul(Amount(Dollar), Amount(Dollar))), "an operand is not a number"},
		{spell(Div(Amount(Dollar), Amount(4*Dollar))), "0.25"},
		{spell(Add(String("2031-12-31"), Real(86400))), `"2032-01-01"`},
		{spell(Sub(String("2031-04-09"), Real(1800))), `"2031-04-08T23:30:00"`},
		{spell(Add(Int(60), String("2031-04-09T10:00:00+02:00"))), `"2031-04-09T10:01:00+02:00"`},
		{spell(Sub(String("9000-01-02"), String("9000-01-01T12:00"))), "43200.0"},
		{spell(Add(String("2031-04-09"), Real(1e300))), "the date is out of range"},
		{spell(Round(Real(2.5))), "2"},
		{spell(Round(Real(math.NaN()))), "the result is too large"},
		{spell(RoundTo(Real(0.125), Int(2))), "0.12"},
		{spell(RoundTo(Int(-250), Int(-2))), "-200"},
		{spell(RoundTo(Amount(1_015_000), Int(2))), "$1.02"},
		{spell(Max(List(Int(1), Real(2.5), Int(2)))), "2.5"},
		{spell(Min(Int(3), Real(3))), "3"},
		{spell(Min(List())), "there is nothing to choose from"},
		{spell(Min(Int(1), String("0"))), "the values are not all numbers, amounts or dates"},
		{spell(Abs(Int(-3))), "3"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d gives %s, want %s", i, c[0], c[1])
		}
	}
}

func TestIntegersAreExactOrOverflow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")
		agrees := func(op func(a, b Value) (Value, error), exact func(z, x, y *big.Int) *big.Int) {
			got, err := op(Int(a), Int(b))
			want := exact(new(big.Int), big.NewInt(a), big.NewInt(b))
			if want.IsInt64() != (err == nil) || err == nil && got != Int(want.Int64()) {
				t.Fatalf("got %v, %v; want %v", got, err, want)
			}
		}
		agrees(Add, (*big.Int).Add)
		agrees(Sub, (*big.Int).Sub)
		agrees(Mul, (*big.Int).Mul)
	})
}

func TestContractsAndAnswers(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct {
		t              Type
		given          Value
		accepted, read string
	}{
		{TypeString, Symbol("a"), `"a"`, `"a"`},
		{TypeString, Int(7), refused, `"7"`},
		{TypeSymbol, String("a"), "a", "a"},
		{TypeInt, Real(4), "4", "4"},
		{TypeInt, Real(-2.7), refused, "-2"},
		{TypeInt, String("12"), refused, "12"},
		{TypeInt, String("1.5"), refused, refused},
		{TypeInt, Real(1e30), refused, refused},
		{TypeNumber, Int(2), "2", "2.0"},
		{TypeNumber, Bool(true), refused, refused},
		{TypeNumber, Symbol("2"), refused, refused},
		{TypeNumber, Real(math.Inf(1)), refused, refused},
		{TypeBool, Symbol("ON"), "true", refused},
		{TypeBool, Symbol("no"), "false", "false"},
		{TypeBool, String(" Oui "), refused, "true"},
		{TypeBool, Int(0), refused, "false"},
		{TypeMoney, Symbol("12.5"), "$12.50", "$12.50"},
		{TypeMoney, Real(0.0000001), refused, refused},
		{TypeAny, Value{}, "undefined", refused},
		{TypeAny, Null(), "null", refused},
	} {
		spell := func(v Value, ok bool) string {
			if !ok {
				return refused
			}
			return v.String()
		}
		if accepted, read := spell(c.t.Accept(c.given)), spell(c.t.Read(c.given)); accepted != c.accepted || read != c.read {
			t.Errorf("%s of %v: accepted %s and read %s, want %s and %s", c.t, c.given, accepted, read, c.accepted, c.read)
		}
	}
}

func TestASharedPartCountsEachTimeTowardTheLimit(t *testing.T) {
	v, doublings := Int(1), 0
	for ; !v.Oversized(); doublings++ {
		v = List(v, v)
	}
	if doublings > 24 {
		t.Errorf("a list was doubled %d times before it was too large", doublings)
	}
}
