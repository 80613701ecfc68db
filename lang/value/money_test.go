package value

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestParseMoney(t *testing.T) {
	for text, want := range map[string]Money{
		"12.50": 12_500_000, "$1,200.00": 1200 * Dollar, " 7 ": 7 * Dollar, ".5": 50 * Cent, "5.": 5 * Dollar,
		"-$3": -3 * Dollar, "$-3": -3 * Dollar, "(4.00)": -4 * Dollar, "$(4.00)": -4 * Dollar, "+1": Dollar, "\u22121": -Dollar,
		"1 200.50 USD": 1_200_500_000, "usd 3": 3 * Dollar, "US$3": 3 * Dollar, "$12 USD": 12 * Dollar, "1'200": 1200 * Dollar,
		"1,200": 1200 * Dollar, "0.000001": 1, "1.00000000": Dollar, "9223372036854.775807": MaxMoney,
	} {
		if got, err := ParseMoney(text); got != want || err != nil {
			t.Errorf("ParseMoney(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for cause, texts := range map[error][]string{
		ErrNotMoney: {
			"", "$", ".", "NaN", "Inf", "1e3", "0x10", "1_000", "--1", "-(1)", "$$1", "1,2,3", "1 2", "12 50", "1,200 000", "٣",
		},
		ErrMoneyTooFine:   {"0.0000001"},
		ErrMoneyTooLarge:  {"9223372036854.775808", "-9223372036854.775808", "99999999999999999999999"},
		ErrMoneyCurrency:  {"€12", "12,50 €", "EUR 12", "£3", "CA$5", "$5 CAD"},
		ErrMoneyAmbiguous: {"12,50", "0,500", "1.200,00", "1234,567"},
	} {
		for _, text := range texts {
			if got, err := ParseMoney(text); got != 0 || !errors.Is(err, cause) {
				t.Errorf("ParseMoney(%q) = %v, %v; want an error that %v", text, got, err, cause)
			}
		}
	}
}

func TestParseMoneyDecimalComma(t *testing.T) {
	for text, want := range map[string]Money{
		"12,50": 12_500_000, "12.50": 12_500_000, "1.200,00 $": 1200 * Dollar, "$1,200.00": 1200 * Dollar, "0,500": 50 * Cent,
		"1\u00a0200,5": 1_200_500_000, "1.200.000": 1_200_000 * Dollar, "1200": 1200 * Dollar,
	} {
		if got, err := ParseMoneyDecimalComma(text); got != want || err != nil {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
	for text, cause := range map[string]error{"1,200": ErrMoneyAmbiguous, "1.200": ErrMoneyAmbiguous, "0,0000001": ErrMoneyTooFine,
		"3 €": ErrMoneyCurrency} {
		if _, err := ParseMoneyDecimalComma(text); !errors.Is(err, cause) {
			t.Errorf("%q: %v; want an error that %v", text, err, cause)
		}
	}
}

func TestMoneyOfNeverRounds(t *testing.T) {
	if got, err := MoneyOf(Real(19.99)); got != 1999*Cent || err != nil {
		t.Errorf("19.99 = %v, %v", got, err)
	}
	for _, v := range []Value{Real(math.NaN()), Real(math.Inf(1)), Real(1e-7), Real(1e300), Int(math.MaxInt64), Bool(true), {}} {
		if got, err := MoneyOf(v); err == nil {
			t.Errorf("MoneyOf(%v) = %v", v, got)
		}
	}
}

func TestMoneyScalesWithHalvesToEven(t *testing.T) {
	for _, c := range []struct {
		amount Money
		factor float64
		want   Money
	}{{1, 0.5, 0}, {3, 0.5, 2}, {-1, 0.5, 0}, {-3, 0.5, -2}, {5, 0.1, 0}, {15, 0.1, 2}, {25, 0.1, 2}, {26, -0.1, -3}} {
		if got, ok := c.amount.Scale(Real(c.factor)); got != c.want || !ok {
			t.Errorf("%d × %v = %d, want %d", c.amount, c.factor, got, c.want)
		}
		if got, ok := c.amount.Divide(Int(int64(1 / c.factor))); got != c.want || !ok {
			t.Errorf("%d ÷ %v = %d, want %d", c.amount, 1/c.factor, got, c.want)
		}
	}
	for _, factor := range []Value{Real(math.NaN()), Real(math.Inf(-1)), Real(1e300), String("2")} {
		if got, ok := Dollar.Scale(factor); ok {
			t.Errorf("$1 × %v = %v", factor, got)
		}
	}
	if got, ok := Dollar.Divide(Int(0)); ok {
		t.Errorf("$1 ÷ 0 = %v", got)
	}
}

func TestMoneyArithmeticIsExactOrOverflows(t *testing.T) {
	amounts := rapid.Int64Range(-math.MaxInt64, math.MaxInt64)
	rapid.Check(t, func(t *rapid.T) {
		a, b := amounts.Draw(t, "a"), amounts.Draw(t, "b")
		agrees := func(exact func(z, x, y *big.Int) *big.Int) func(Money, bool) {
			want := exact(new(big.Int), big.NewInt(a), big.NewInt(b))
			return func(got Money, ok bool) {
				if ok != (want.BitLen() < 64) || ok && int64(got) != want.Int64() {
					t.Fatalf("got %d, %v; want %v", got, ok, want)
				}
			}
		}
		agrees((*big.Int).Add)(Money(a).Add(Money(b)))
		agrees((*big.Int).Sub)(Money(a).Sub(Money(b)))
		agrees((*big.Int).Mul)(Money(a).Times(b))
	})
}

func FuzzParseMoney(f *testing.F) {
	for _, seed := range []string{"12.50", "-$1,200.00", "(1 200,5 USD)", "€3", "9223372036854.775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		amount, err := ParseMoney(text)
		if other, otherErr := ParseMoneyDecimalComma(text); err == nil && otherErr == nil && other != amount {
			t.Fatalf("%q is both %v and %v", text, amount, other)
		}
		var back Money
		encoded, _ := json.Marshal(amount)
		if err := json.Unmarshal(encoded, &back); err != nil || back != amount {
			t.Fatalf("%s came back as %v, %v", encoded, back, err)
		}
	})
}
