package value

import "strings"

// AsMoney reads an amount, or a number or text that spells an exact one.
func (v Value) AsMoney() (Money, bool) {
	switch v.kind {
	case KindMoney:
		return v.Money(), true
	case KindInt:
		return Dollar.Times(v.Int())
	case KindString, KindSymbol: // FOREACH turns an element's strings into symbols
		m, err := readMoney(v.text, '.', ',') // as ParseMoney does, which takes far longer to word an error
		return m, err == nil
	}
	m, err := MoneyOf(v)
	return m, err == nil
}

// Accept applies an INPUT or OUTPUT contract, and returns v converted to the type.
func (t Type) Accept(v Value) (Value, bool) {
	switch t {
	case TypeString:
		return String(v.text), v.IsText()
	case TypeSymbol:
		return Symbol(v.text), v.IsText()
	case TypeInt:
		if v.kind == KindReal {
			n, ok := truncate(v.Real())
			return Int(n), ok && float64(n) == v.Real()
		}
		return v, v.kind == KindInt
	case TypeNumber:
		return v, v.IsNumber() && !v.NonFinite()
	case TypeMoney:
		m, ok := v.AsMoney()
		return Amount(m), ok
	case TypeBool:
		if v.kind == KindSymbol {
			on := oneOf(v.text, "yes", "true", "on")
			return Bool(on), on || oneOf(v.text, "no", "false", "off")
		}
		return v, v.kind == KindBool
	case TypeList:
		return v, v.kind == KindList
	}
	return v, true
}

// Read converts an oracle's answer, or a field's DEFAULT, to the type. It fails on what is unreadable.
func (t Type) Read(v Value) (Value, bool) {
	if v.kind <= KindNull || v.NonFinite() {
		return Value{}, false
	}
	switch t {
	case TypeString:
		return String(v.Text()), true
	case TypeSymbol:
		return Symbol(v.Text()), true
	case TypeNumber:
		n, ok := v.Number()
		return Real(n.Float()), ok && v.kind != KindBool
	case TypeInt:
		if v.kind == KindReal {
			n, ok := truncate(v.Real())
			return Int(n), ok
		}
		n, _ := v.Number()
		return n, n.kind == KindInt && v.kind != KindBool
	case TypeBool:
		return readBool(v)
	case TypeMoney:
		return t.Accept(v)
	}
	return v, true
}

func readBool(v Value) (Value, bool) {
	switch v.kind {
	case KindBool, KindInt, KindReal:
		return Bool(v.Truthy()), true
	case KindSymbol:
		truth := TruthWord(v.text)
		return Bool(truth == True), truth != Unknown
	case KindString:
		word := strings.TrimSpace(v.text)
		yes := oneOf(word, "true", "yes", "on", "1", "oui", "vrai")
		return Bool(yes), yes || oneOf(word, "false", "no", "off", "0", "non", "faux", "none", "null", "")
	}
	return Value{}, false
}

// Admits reports whether v lies in the range, or has the text of a member. Numbers, amounts and booleans match by value.
func (d Domain) Admits(v Value) bool {
	if d.IsRange {
		low, ordered := Compare(v, d.Members[0])
		high, _ := Compare(v, d.Members[1])
		return ordered && low >= 0 && high <= 0
	}
	for _, member := range d.Members {
		if v.Text() == member.Text() || !v.IsText() && Equal(v, member) {
			return true
		}
	}
	return d.Open()
}

// Clamp moves a number or an amount that is outside a range to the nearer end. A number becomes a real on the way.
func (d Domain) Clamp(v Value) Value {
	if !d.IsRange || d.Admits(v) {
		return v
	}
	end := d.Members[1]
	if order, _ := Compare(v, d.Members[0]); order < 0 {
		end = d.Members[0]
	}
	if v.kind == KindMoney || end.kind == KindMoney {
		m, _ := end.AsMoney()
		return Amount(m)
	}
	return Real(end.Float())
}
