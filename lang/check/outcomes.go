package check

import (
	"math"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// outcomes is a set of truth values.
type outcomes uint8

const anyOutcome outcomes = 0b111

func only(t value.Truth) outcomes { return 1 << (t + 1) }

func (o outcomes) settled() bool { return o&(o-1) == 0 }

// maxTried bounds the values that one comparison is tried on. A larger set is only looked up in.
const maxTried = 256

func (v *values) outcomes(calc value.Calculator, op ast.Op, constant value.Value) outcomes {
	if len(v.members)+len(v.ranges) > maxTried {
		if op.Orders() || v.types != 0 || v.hasText[constant.Text()] || !isPlainWord(constant) {
			return anyOutcome
		}
		return only(value.TruthOf(op == ast.Ne))
	}
	var result outcomes
	for t := value.TypeAny; t <= value.TypeList; t++ {
		if v.types.Has(t) {
			result |= outcomesOfType(calc, t, op, constant)
		}
	}
	for _, r := range v.ranges {
		result |= outcomeOf(calc, r.Members[0], op, constant) | outcomeOf(calc, r.Members[1], op, constant)
		if r.Admits(constant) {
			result |= outcomeOf(calc, constant, op, constant)
		}
	}
	for _, member := range v.members {
		result |= outcomeOf(calc, member, op, constant)
	}
	return result
}

// isPlainWord reports whether v equals nothing but its own text.
func isPlainWord(v value.Value) bool {
	return v.Kind() == value.KindSymbol && value.TruthWord(v.Str()) == value.Unknown
}

func outcomeOf(calc value.Calculator, v value.Value, op ast.Op, constant value.Value) outcomes {
	if !op.Orders() {
		return only(value.TruthOf(calc.Equal(v, constant) == (op == ast.Eq)))
	}
	order, ordered := calc.Compare(v, constant)
	if !ordered {
		return only(value.Unknown)
	}
	return only(value.TruthOf(order < 0 && op <= ast.Le || order > 0 && op >= ast.Gt || order == 0 && (op == ast.Le || op == ast.Ge)))
}

// outcomesOfType tries the value of the type that is most like the constant. If even that one is unequal
// or unordered, so is every other.
func outcomesOfType(calc value.Calculator, t value.Type, op ast.Op, constant value.Value) outcomes {
	like := value.List()
	switch number, isNumber := value.ParseNumber(strings.TrimPrefix(strings.Replace(constant.Text(), "-$", "-", 1), "$")); {
	case t == value.TypeString:
		like = value.String(constant.Text())
		if isNumber {
			return anyOutcome
		}
	case t == value.TypeSymbol:
		like = value.Symbol(constant.Text())
	case t == value.TypeList:
		if constant.Kind() == value.KindList {
			like = constant
		}
	case t == value.TypeMoney:
		amount, _ := constant.AsMoney()
		like = value.Amount(amount)
	case constant.Kind() == value.KindBool:
		return anyOutcome
	case t == value.TypeInt && isNumber:
		like = value.Real(math.Trunc(number.Float()))
		if number.Kind() == value.KindInt {
			like = number
		}
	case isNumber:
		like = number
	default:
		like = value.Int(0)
	}
	result := outcomeOf(calc, like, op, constant)
	if result == only(value.Unknown) || !op.Orders() && !calc.Equal(like, constant) {
		return result
	}
	return anyOutcome
}
