package value

// Truth is a value of Kleene's three-valued logic. The zero Truth is Unknown, so that doubt is the default.
type Truth int8

// The truth values, ordered so that AND is the minimum and OR the maximum.
const (
	False   Truth = -1
	Unknown Truth = 0
	True    Truth = 1
)

// TruthOf returns True or False.
func TruthOf(b bool) Truth {
	if b {
		return True
	}
	return False
}

// Not negates t; Unknown stays Unknown.
func (t Truth) Not() Truth { return -t }

// And is false if either side is, and otherwise unknown if either side is.
func (t Truth) And(u Truth) Truth { return min(t, u) }

// Or is true if either side is, and otherwise unknown if either side is.
func (t Truth) Or(u Truth) Truth { return max(t, u) }

func (t Truth) String() string { return [...]string{"false", "unknown", "true"}[t+1] }
