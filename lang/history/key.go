package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// Key is how a label's value is compared, in a form that can be hashed and looked up.
// Two values with the same Exact surely match, and two with the same Loose may.
type Key struct {
	Exact, Loose string
	Form         TimeForm `json:",omitempty"`
}

// TimeForm says how a time is written. It is empty for what is no time.
// One instant has a loose key in each form, so only times of the same form surely differ.
type TimeForm string

// The forms of a time.
const (
	WithZone    TimeForm = "with zone"
	WithoutZone TimeForm = "without zone"
)

func formOf(v value.Value) TimeForm {
	switch {
	case !v.IsTime():
		return ""
	case v.NamesZone():
		return WithZone
	}
	return WithoutZone
}

// KeyOf spells a number the same whether it is an Int, a Number, Money or a plain numeral in a text. It spells a time the same
// in any layout and at any offset, and a record the same in any order of its fields.
func KeyOf(v value.Value) Key {
	if v.Kind() == value.KindRecord || v.Kind() == value.KindList {
		return keyOfParts(v)
	}
	exact := spelling(v)
	meant := meaning(text.Fold(exact))
	return Key{Exact: exact, Loose: spelling(meant), Form: formOf(meant)}
}

// Wanted is the value of a label, as it is looked for among earlier calls.
type Wanted struct {
	Key
	// Twin is the loose key of the same time with a zone if it names none, and otherwise without. It is empty for what is no time.
	// A key outlasts any change of the agent's zone, so it cannot join the two itself.
	Twin string
}

// Want returns what to look for. A time that names no zone is in the asker's.
func (a Asker) Want(labels []value.Value) []Wanted {
	wanted := make([]Wanted, len(labels))
	zone := cmp.Or(a.Zone, time.UTC)
	for i, label := range labels {
		wanted[i].Key = KeyOf(label)
		if form := wanted[i].Form; form != "" {
			wanted[i].Twin = spellTime(value.String(wanted[i].Loose), zone, form == WithoutZone)
		}
	}
	return wanted
}

// spellTime spells a time as an instant, or else as a reading of the wall clock in a zone.
func spellTime(v value.Value, zone *time.Location, asInstant bool) string {
	instant, _ := v.Time(zone)
	if asInstant {
		return instant.UTC().Format(time.RFC3339Nano)
	}
	return instant.In(zone).Format("2006-01-02T15:04:05.999999999")
}

// MayMatch reports whether an earlier call that holds a value may fit the label.
func (w Wanted) MayMatch(held Key) bool {
	return held.Loose == w.Loose || w.Twin != "" && held.Loose == w.Twin
}

func keyOfParts(v value.Value) Key {
	var exact, loose []string
	for _, field := range v.Fields() {
		key := KeyOf(field.Value)
		exact = append(exact, strconv.Quote(field.Name)+strconv.Quote(key.Exact))
		loose = append(loose, strconv.Quote(text.Fold(field.Name))+strconv.Quote(key.Loose))
	}
	slices.Sort(exact)
	slices.Sort(loose)
	for _, item := range v.Items() {
		key := KeyOf(item)
		exact, loose = append(exact, strconv.Quote(key.Exact)), append(loose, strconv.Quote(key.Loose))
	}
	// Quotes within quotes would double at each depth, so the parts go by their hash.
	return Key{Exact: hashOf(v.Kind(), exact), Loose: hashOf(v.Kind(), loose)}
}

func hashOf(kind value.Kind, parts []string) string {
	return fmt.Sprintf("%s %x", kind, sha256.Sum256([]byte(strings.Join(parts, ","))))
}

// longestExact bounds the numerals that are read as a Number. A longer one, such as a parcel's, would be rounded to its neighbours.
const longestExact = 15

// meaning returns the number, amount, truth value or time that a folded text may stand for, or else the text.
func meaning(folded string) value.Value {
	written := value.String(withoutIdleZeros(folded))
	if number, ok := written.Number(); ok && (number.Kind() == value.KindInt || len(written.Str()) <= longestExact) {
		return number
	}
	if amount, ok := written.AsMoney(); ok {
		return value.Amount(amount)
	}
	if truth := value.TruthWord(folded); truth != value.Unknown {
		return value.Bool(truth == value.True)
	}
	if moment := unfoldedTime(folded); moment.IsTime() {
		return moment
	}
	return written
}

var plainNumeral = text.LazyRegexp(`^(?:\+|(-))?0*(\d+(?:\.\d*)?)$`)

func withoutIdleZeros(folded string) string {
	if len(folded) <= longestExact || strings.IndexByte("+-0123456789", folded[0]) < 0 {
		return folded
	}
	parts := plainNumeral().FindStringSubmatch(folded)
	if parts == nil {
		return folded
	}
	return parts[1] + trimZeros(parts[2])
}

// unfoldedTime gives back the capitals of an ISO time, and what parted its date from its hour.
func unfoldedTime(folded string) value.Value {
	const dateEnd = len(time.DateOnly)
	if len(folded) <= dateEnd || folded[len("2006")] != '-' {
		return value.String(folded)
	}
	return value.String(folded[:dateEnd] + "T" + strings.ToUpper(strings.TrimPrefix(folded[dateEnd:], "t")))
}

func spelling(v value.Value) string {
	if v.Kind() == value.KindInt {
		return strconv.FormatInt(v.Int(), 10)
	}
	if v.Kind() == value.KindMoney || v.IsNumber() {
		if amount, ok := v.AsMoney(); ok && value.Equal(v, value.Amount(amount)) {
			return trimZeros(amount.Decimal())
		}
		return strings.TrimSuffix(v.Text(), ".0")
	}
	if v.IsTime() {
		return spellTime(v, time.UTC, v.NamesZone())
	}
	// A service's "yes" is the program's yes. In another letter case it only may be, as with any text.
	truth := value.TruthWord(v.Str())
	if truth != value.Unknown && (v.Kind() == value.KindSymbol || v.Str() == strings.ToLower(v.Str())) {
		return value.Bool(truth == value.True).Text()
	}
	return v.Text()
}

func trimZeros(decimal string) string {
	if !strings.Contains(decimal, ".") {
		return decimal
	}
	return strings.TrimSuffix(strings.TrimRight(decimal, "0"), ".")
}
