package secret

// The other side may write the secret 61234.5 as 61,234.50 or as 61.234,5. So the search reads each number in a text
// in every way that it can be meant, and looks that up.

import (
	"iter"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// figure is a number without its sign. Its fraction has no zeros at the end.
type figure struct{ whole, fraction string }

func (f figure) String() string { return strings.TrimSuffix(f.whole+"."+f.fraction, ".") }

// numeral matches a number as JSON or an English spreadsheet writes it.
var numeral = text.LazyRegexp(`^-?[$€£]?(\d+|\d{1,3}(?:,\d{3})+)(?:\.(\d+))?$`)

// longestFigure bounds the digits before the point. Longer numbers are found as texts, whatever stands between their digits.
const longestFigure = 20

func figureOf(written string) (_ figure, isFigure bool) {
	parts := numeral().FindStringSubmatch(strings.TrimSpace(written))
	if parts == nil {
		return figure{}, false
	}
	return figure{whole: strings.ReplaceAll(parts[1], ",", ""), fraction: strings.TrimRight(parts[2], "0")}, true
}

// addFigure adds a value that is a figure, with the texts that a machine may write for it and then encode.
func (s *Set) addFigure(f figure, v value.Value, origin Origin) {
	s.Add(f.String(), origin)
	s.mutex.Lock()
	s.index.figures.put(f.String(), &origin)
	s.mutex.Unlock()
	if v.IsText() {
		return
	}
	fraction := f.fraction
	for len(fraction) < len("00") {
		fraction += "0"
		s.Add(f.whole+"."+fraction, origin)
	}
	if v.Kind() == value.KindMoney {
		// An amount also comes with its sign, and in cents.
		s.Add(v.Text(), origin)
		s.Add(strings.TrimLeft(f.whole+fraction, "0"), origin)
	}
}

// searchFigures appends the figures that it finds. A short one must be a whole word, as any short secret must.
func (x *index) searchFigures(written string, found []match) []match {
	for start := 0; x.figures != nil && start < len(written); start++ {
		beginsNumber := isDigit(written[start]) && (start == 0 || !isDigit(written[start-1]))
		if !beginsNumber {
			continue
		}
		for f, size := range readingsOf(written[start:]) {
			origin, end := x.figures[f.String()], start+size
			if origin != nil && (!isShort(written[start:end]) || !insideWord(written, start) && !insideWord(written, end)) {
				found = append(found, match{start: start, end: end, origin: origin})
			}
		}
	}
	return found
}

// readingsOf yields each figure that a text may begin with, and its size there. "1,500" begins with 1, 1.5 and 1500.
func readingsOf(written string) iter.Seq2[figure, int] {
	return func(yield func(figure, int) bool) {
		whole := leadingDigits(written)
		size := len(whole)
		mayBeGrouped := size <= len("000")
		for len(whole) <= longestFigure && yield(figure{whole: whole}, size) {
			rest := written[size:]
			mark, fraction := digitsAfter(rest, ".", ",")
			if fraction != "" && !yield(figure{whole: whole, fraction: strings.TrimRight(fraction, "0")}, size+len(mark)+len(fraction)) {
				return
			}
			separator, group := digitsAfter(rest, ",", ".", "'", "\u2019", " ", "\u00a0", "\u202f")
			if !mayBeGrouped || len(group) != len("000") {
				return
			}
			whole, size = whole+group, size+len(separator)+len(group)
		}
	}
}

// digitsAfter returns the one of the marks that a text begins with, and the digits that follow it.
func digitsAfter(written string, marks ...string) (mark, digits string) {
	for _, mark := range marks {
		if rest, begins := strings.CutPrefix(written, mark); begins {
			return mark, leadingDigits(rest)
		}
	}
	return "", ""
}

func leadingDigits(written string) string {
	end := 0
	for end < len(written) && isDigit(written[end]) {
		end++
	}
	return written[:end]
}
