package value

import "strings"

// Type is what a declaration says of a value.
type Type uint8

// The types. Any constrains nothing.
const (
	TypeAny Type = iota
	TypeBool
	TypeInt
	TypeNumber
	TypeMoney
	TypeString
	TypeSymbol
	TypeList
)

var typeNames = [...]string{"Any", "Bool", "Int", "Number", "Money", "String", "Symbol", "List"}

func (t Type) String() string { return typeNames[t] }

// TypeNamed reads a type name in any letter case. A name that is not built in means TypeAny.
func TypeNamed(name string) Type {
	switch {
	case strings.EqualFold(name, "Float"):
		return TypeNumber
	case strings.EqualFold(name, "Boolean"):
		return TypeBool
	}
	for t, known := range typeNames {
		if strings.EqualFold(name, known) {
			return Type(t)
		}
	}
	return TypeAny
}

// Domain bounds the values of a field. The zero Domain is open.
type Domain struct {
	Members []Value // the enumeration, or the two ends of the range with the lower first
	IsRange bool
}

// Open reports whether d admits every value.
func (d Domain) Open() bool { return len(d.Members) == 0 }

// Level is a rank on the scale that RISK and ordered comparisons share.
type Level int8

// The levels. MODERATE ranks with MEDIUM.
const (
	LevelNone Level = iota
	LevelInfo
	LevelLow
	LevelMedium
	LevelHigh
	LevelSevere
	LevelCritical
	LevelUnset
)

var levelNames = [...]string{"NONE", "INFO", "LOW", "MEDIUM", "HIGH", "SEVERE", "CRITICAL", "UNSET"}

func (l Level) String() string { return levelNames[l] }

// Risky reports whether a tool of this level needs the checks for dangerous actions.
func (l Level) Risky() bool { return l >= LevelHigh && l <= LevelCritical }

// LevelNamed ranks a word in any letter case.
func LevelNamed(word string) (Level, bool) {
	if len(word) < len("LOW") || len(word) > len("CRITICAL") {
		return 0, false
	}
	if strings.EqualFold(word, "MODERATE") {
		return LevelMedium, true
	}
	for l, name := range levelNames {
		if len(word) == len(name) && strings.EqualFold(word, name) {
			return Level(l), true
		}
	}
	return 0, false
}
