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

// KeyOf spells a number the same whether it is an Int, a Number, Money or a plain numeral in a text. It spells a time the same
// in any layout and at any offset, and a record the same in any order of its fields.
func KeyOf(v value.Value) Key {
	return outlineOf(v).key()
}

// outline is a value with its times set apart, since each of them has two loose spellings.
type outline struct {
	exact string
	// frame is the loose spelling of all but the times. It is empty for a time itself.
	frame string
	// times are the first few that the value holds, in an order that does not depend on how it is written.
	times []value.Value
}

func (o outline) key() Key {
	loose := o.frame
	for _, moment := range o.times {
		loose = withTime(loose, spelling(moment))
	}
	return Key{Exact: o.exact, Loose: loose, Form: formOf(o.times)}
}

func outlineOf(v value.Value) outline {
	if v.Kind() == value.KindRecord || v.Kind() == value.KindList {
		return outlineOfParts(v)
	}
	exact := spelling(v)
	meant := meaning(text.Fold(exact))
	if meant.IsTime() {
		return outline{exact: exact, times: []value.Value{meant}}
	}
	return outline{exact: exact, frame: spelling(meant)}
}

func outlineOfParts(v value.Value) outline {
	type part struct {
		exact, frame string
		times        []value.Value
	}
	partOf := func(name string, v value.Value) part {
		inner := outlineOf(v)
		return part{
			exact: strconv.Quote(name) + strconv.Quote(inner.exact),
			frame: strconv.Quote(text.Fold(name)) + strconv.Quote(inner.frame) + strconv.Itoa(len(inner.times)),
			times: inner.times,
		}
	}
	var parts []part
	var empty []string // a field that is null may as well be left out, so only the exact spelling has it
	for _, field := range v.Fields() {
		if field.Value.Present() {
			parts = append(parts, partOf(field.Name, field.Value))
		} else {
			empty = append(empty, strconv.Quote(field.Name))
		}
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Or(cmp.Compare(a.frame, b.frame), cmp.Compare(a.exact, b.exact)) })
	for _, item := range v.Items() {
		parts = append(parts, partOf("", item))
	}
	exact := slices.Sorted(slices.Values(empty))
	var frames []string
	var times []value.Value
	for _, part := range parts {
		exact = append(exact, part.exact)
		frames = append(frames, part.frame)
		times = append(times, part.times...)
	}
	// Quotes within quotes would double at each depth, so the parts go by their hash.
	return outline{exact: hashOf(v.Kind(), exact), frame: hashOf(v.Kind(), frames), times: times[:min(len(times), mostTimes)]}
}

// Wanted is the value of a label, as it is looked for among earlier calls.
type Wanted struct {
	Key
	// Twins are the other loose keys of the same value, in which some of its times have gained or lost their zone.
	// A key outlasts any change of the agent's zone, so it cannot join them itself.
	Twins []string
}

// Want returns what to look for. A time that names no zone is in the asker's.
func (a Asker) Want(labels []value.Value) []Wanted {
	wanted := make([]Wanted, len(labels))
	for i, label := range labels {
		outline := outlineOf(label)
		wanted[i] = Wanted{Key: outline.key(), Twins: outline.twins(cmp.Or(a.Zone, time.UTC))}
	}
	return wanted
}

// MayMatch reports whether an earlier call that holds a value may fit the label.
func (w Wanted) MayMatch(held Key) bool {
	return held.Loose == w.Loose || slices.Contains(w.Twins, held.Loose)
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

// unfoldedTime gives back the capitals of an ISO time, and what parted its date from its hour. It reads a last `UTC` as `Z`.
func unfoldedTime(folded string) value.Value {
	const dateEnd = len(time.DateOnly)
	if len(folded) <= dateEnd || folded[len("2006")] != '-' {
		return value.String(folded)
	}
	clock := strings.ToUpper(strings.TrimPrefix(folded[dateEnd:], "t"))
	if bare, found := strings.CutSuffix(clock, "UTC"); found {
		clock = bare + "Z"
	}
	return value.String(folded[:dateEnd] + "T" + clock)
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
