package closed

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

const (
	maxNumerals    = 60
	longestNumeral = 32
	surroundings   = 60 // bytes on either side that describe a numeral
)

var errNoNumerals = errors.New("the context holds no number that it could be")

var (
	// A whole run of digits and separators is taken, so that "12,50" is refused and not read as 12 and 50.
	numeralRun = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\B-)?(\p{Sc} ?)?(\B-)?((?:\B\.)?\d(?:[\d,.]*\d)?)([kK]\b)?(%| ?[€£¥])?`)
	})
	wellFormed = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?$`)
	})
)

// numeral is a number that the context spells. The model picks one, and code does the reading.
type numeral struct {
	written, around string
	amount          *big.Rat
	notDollars      bool // a percentage, or another currency
}

type numeralFinder struct {
	found []numeral
	seen  map[string]bool
}

func numeralsIn(data []engine.Datum) []numeral {
	finder := numeralFinder{seen: map[string]bool{}}
	for _, datum := range data {
		if !oracle.Bookkeeping(datum) {
			finder.walk(datum.Path, datum.Value)
		}
	}
	return finder.found
}

func (f *numeralFinder) walk(name string, v value.Value) {
	for _, item := range v.Items() {
		f.walk(name, item)
	}
	for _, field := range v.Fields() {
		f.walk(field.Name, field.Value)
	}
	if _, isNumber := oracle.Number(v); isNumber || v.Kind() == value.KindString || v.Kind() == value.KindSymbol {
		f.scan(name, v.Text())
	}
}

func (f *numeralFinder) scan(name, text string) {
	const mostRuns = 100 * maxNumerals
	for _, at := range numeralRun().FindAllStringSubmatchIndex(text, mostRuns) {
		part := func(group int) string { return text[max(0, at[2*group]):max(0, at[2*group+1])] }
		written, currency, digits := part(0), strings.TrimSpace(part(2)), part(4)
		if len(f.found) == maxNumerals {
			return
		}
		if f.seen[written] || len(written) > longestNumeral || !wellFormed().MatchString(digits) {
			continue
		}
		f.seen[written] = true
		amount, _ := new(big.Rat).SetString(strings.ReplaceAll(digits, ",", ""))
		if part(5) != "" {
			amount.Mul(amount, big.NewRat(1000, 1))
		}
		if part(1)+part(3) != "" {
			amount.Neg(amount)
		}
		around := strings.ToValidUTF8(text[max(0, at[0]-surroundings):min(len(text), at[1]+surroundings)], "")
		notDollars := part(6) != "" || currency != "" && currency != "$"
		f.found = append(f.found, numeral{written: written, around: name + ": " + around, amount: amount, notDollars: notDollars})
	}
}

// numeralOptions offers the numerals that the type can hold, and `none`. It returns nil if there is none.
func numeralOptions(numerals []numeral, t value.Type) []Option {
	var options []Option
	for _, n := range numerals {
		if v, fits := n.as(t); fits {
			options = append(options, Option{Key: n.written, Description: n.around, Quoted: true, value: v})
		}
	}
	if options == nil {
		return nil
	}
	return append(options, Option{Key: "none", Description: "none of these numbers"})
}

func (n numeral) as(t value.Type) (value.Value, bool) {
	switch t {
	case value.TypeInt:
		return value.Int(n.amount.Num().Int64()), isInt64(n.amount)
	case value.TypeMoney:
		millionths := new(big.Rat).Mul(n.amount, big.NewRat(int64(value.Dollar), 1))
		return value.Amount(value.Money(millionths.Num().Int64())), isInt64(millionths) && !n.notDollars
	}
	x, _ := n.amount.Float64()
	return value.Real(x), true
}

func isInt64(r *big.Rat) bool { return r.IsInt() && r.Num().IsInt64() }
