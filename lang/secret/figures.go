package secret

// The other side may write the secret 61234.5 as 61,234.50 or as 61.234,5. No escape is involved, so the search cannot
// take that out of a text. The set holds each of these spellings instead.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// figure is a number without its sign. Its fraction has no zeros at the end.
type figure struct{ whole, fraction string }

// numeral matches a number as JSON or an English spreadsheet writes it.
var numeral = text.LazyRegexp(`^-?[$€£]?(\d{1,20}|\d{1,3}(?:,\d{3}){1,6})(?:\.(\d+))?$`)

func figureOf(written string) (_ figure, isFigure bool) {
	parts := numeral().FindStringSubmatch(strings.TrimSpace(written))
	if parts == nil {
		return figure{}, false
	}
	return figure{whole: strings.ReplaceAll(parts[1], ",", ""), fraction: strings.TrimRight(parts[2], "0")}, true
}

// fractions spells the fraction with up to two zeros, as in 7, 7.0 and 7.00. The last has at least two digits.
func (f figure) fractions() []string {
	all := []string{f.fraction}
	for padded := f.fraction; len(padded) < len("00"); {
		padded += "0"
		all = append(all, padded)
	}
	return all
}

// spellings lists the figure with a decimal mark, and with a separator between its thousands.
func (f figure) spellings(separator, mark string) (all []string) {
	grouped := f.whole
	for at := len(grouped) - len("000"); at > 0; at -= len("000") {
		grouped = grouped[:at] + separator + grouped[at:]
	}
	for _, fraction := range f.fractions() {
		all = append(all, strings.TrimSuffix(grouped+mark+fraction, mark))
	}
	return all
}

// inProse lists the ways in which people write the figure.
func (f figure) inProse() (all []string) {
	if !isShort(f.whole) {
		return nil // so many digits are found whatever stands between them
	}
	for _, separator := range []string{"", ",", ".", "'", "\u2019", " ", "\u00a0", "\u202f"} {
		for _, mark := range []string{".", ","} {
			if mark != separator {
				all = append(all, f.spellings(separator, mark)...)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// addFigure adds the other spellings of a value that is a figure.
func (s *Set) addFigure(f figure, v value.Value, origin Origin) {
	// Only what a machine writes is also looked for in base64 and hex. It pads no text, such as an account's number, with zeros.
	plain := f.spellings("", ".")
	if v.IsText() {
		plain = plain[:1]
	}
	if v.Kind() == value.KindMoney {
		fractions := f.fractions()
		inCents := strings.TrimLeft(f.whole+fractions[len(fractions)-1], "0")
		plain = append(plain, v.Text(), inCents)
	}
	for _, spelling := range plain {
		s.Add(spelling, origin)
	}
	for _, spelling := range f.inProse() {
		s.add(spelling, origin, (*index).addSpelling)
	}
}
