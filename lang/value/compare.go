package value

import (
	"cmp"
	"slices"
	"strings"
)

// Truthy reports whether v holds as a condition.
func (v Value) Truthy() bool {
	switch v.kind {
	case KindBool, KindInt, KindMoney:
		return v.bits != 0
	case KindReal:
		return v.Real() != 0
	case KindString, KindSymbol:
		return v.text != "" && !FalseWord(v.text)
	case KindList, KindRecord:
		return v.Len() > 0
	case kindWide:
		return true
	}
	return false
}

// FalseWord reports whether word is `no`, `false`, `none`, `null` or `unknown`, in any letter case.
func FalseWord(word string) bool { return oneOf(word, "no", "false", "none", "null", "unknown") }

// TruthWord reads `yes`, `true`, `no` and `false` in any letter case. Any other word is Unknown.
func TruthWord(word string) Truth {
	switch {
	case len(word) > len("false"):
		return Unknown
	case oneOf(word, "yes", "true"):
		return True
	case oneOf(word, "no", "false"):
		return False
	}
	return Unknown
}

// Approves reports whether v is a reply that grants an approval.
func (v Value) Approves() bool {
	if v.kind == KindBool {
		return v.Bool()
	}
	reply := strings.TrimSpace(v.text)
	return v.IsText() && oneOf(reply, "yes", "y", "true", "ok", "approve", "approved", "oui", "accord", "accepte", "accepté")
}

func oneOf(word string, words ...string) bool {
	for _, known := range words {
		if len(word) == len(known) && strings.EqualFold(word, known) {
			return true
		}
	}
	return false
}

// Equal is `==` where no agent's zone is at hand. A time without a zone takes that of the other side.
func Equal(a, b Value) bool { return Calculator{Narrow: true}.Equal(a, b) }

// Equal is `==`. An undefined value equals nothing, except another in the same place of a list or record.
func (c Calculator) Equal(a, b Value) bool {
	if a.kind > b.kind {
		a, b = b, a
	}
	if b.kind == kindWide {
		return equalWide(a, b)
	}
	switch a.kind {
	case KindUndefined:
		return false
	case KindString, KindSymbol:
		if b.IsText() {
			return a.text == b.text && a.isFar() == b.isFar() || sameTruthWord(a.text, b.text) || c.sameMoment(a, b)
		}
		return a.kind == KindSymbol && a.text == b.Text()
	case KindList:
		return b.kind == KindList && slices.EqualFunc(a.Items(), b.Items(), c.equalPart)
	case KindRecord:
		return c.equalRecords(a.Fields(), b.Fields())
	}
	return equalScalar(a, b)
}

func sameTruthWord(a, b string) bool {
	truth := TruthWord(a)
	return truth != Unknown && truth == TruthWord(b)
}

// equalScalar compares a null, boolean, number or amount with a value of the same or a later kind.
func equalScalar(a, b Value) bool {
	switch {
	case a.kind == KindBool && b.IsText():
		return TruthWord(b.text) == TruthOf(a.Bool())
	case a.kind == KindMoney || b.kind == KindMoney:
		x, y, ok := bothMoney(a, b)
		return ok && x == y
	case b.kind == KindSymbol:
		return b.text == a.Text()
	case a.kind == KindNull:
		return b.kind == KindNull
	}
	order, ok := compareAsNumbers(a, b)
	return ok && order == 0
}

func (c Calculator) equalPart(a, b Value) bool { return !a.Defined() && !b.Defined() || c.Equal(a, b) }

func (c Calculator) equalRecords(a, b []Field) bool {
	if len(a) != len(b) {
		return false
	}
	if !slices.EqualFunc(a, b, func(x, y Field) bool { return x.Name == y.Name }) {
		a, b = sortedFields(a), sortedFields(b)
	}
	return slices.EqualFunc(a, b, func(x, y Field) bool { return x.Name == y.Name && c.equalPart(x.Value, y.Value) })
}

func sortedFields(fields []Field) []Field {
	return slices.SortedFunc(slices.Values(fields), func(x, y Field) int { return cmp.Compare(x.Name, y.Name) })
}

// Identical reports whether a and b have the same kinds and contents, with nothing converted.
func Identical(a, b Value) bool {
	if a.kind != b.kind || a.bits != b.bits || a.text != b.text {
		return false
	}
	return a.parts == b.parts || slices.EqualFunc(a.Items(), b.Items(), Identical) &&
		slices.EqualFunc(a.Fields(), b.Fields(), func(x, y Field) bool { return x.Name == y.Name && Identical(x.Value, y.Value) })
}

// Compare orders two values as Equal compares them, and an amount only with what converts to one.
func Compare(a, b Value) (order int, ordered bool) { return Calculator{Narrow: true}.Compare(a, b) }

// Compare orders two levels, two dates or times, or two numbers or amounts. It fails on any other pair, and on NaN.
func (c Calculator) Compare(a, b Value) (order int, ordered bool) {
	if a.IsNumber() && b.IsNumber() {
		return compareNumbers(a, b)
	}
	if a.kind == kindWide || b.kind == kindWide {
		return compareExactly(a, b)
	}
	if a.kind == KindMoney || b.kind == KindMoney {
		x, y, ok := bothMoney(a, b)
		if !ok && !c.Narrow {
			return compareExactly(a, b)
		}
		return cmp.Compare(x, y), ok
	}
	if a.IsText() && b.IsText() {
		if x, ok := LevelNamed(a.text); ok {
			y, ok := LevelNamed(b.text)
			return cmp.Compare(x, y), ok
		}
		if x, y, ok := c.instants(a, b); ok {
			return x.Compare(y), true
		}
	}
	return compareAsNumbers(a, b)
}

func compareAsNumbers(a, b Value) (int, bool) {
	x, ok := a.Number()
	if !ok {
		return 0, false
	}
	y, ok := b.Number()
	if !ok {
		return 0, false
	}
	return compareNumbers(x, y)
}

func bothMoney(a, b Value) (x, y Money, ok bool) {
	x, ok = a.AsMoney()
	if ok {
		y, ok = b.AsMoney()
	}
	return x, y, ok
}

// In is `x IN y` in three-valued logic. An undefined or NaN side, a bad membership, and a list
// without a match that holds an undefined, NaN or gathered element, are Unknown.
func (c Calculator) In(x, y Value) Truth {
	if !x.Defined() || x.IsNaN() {
		return Unknown
	}
	switch y.kind {
	case KindList:
		found := False
		for _, item := range y.Items() {
			if c.Equal(x, item) {
				return True
			}
			if !item.Single().Defined() || item.IsNaN() {
				found = Unknown
			}
		}
		return found
	case KindRecord:
		return TruthOf(x.IsText() && slices.ContainsFunc(y.Fields(), func(f Field) bool { return f.Name == x.text }))
	case KindString:
		if x.kind == KindString || x.kind == KindSymbol && !c.Narrow {
			return TruthOf(strings.Contains(y.text, x.text))
		}
	}
	return Unknown
}
