package check

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// values is all that declarations let a path hold: any value of some types, some ranges, and some single values.
type values struct {
	types   program.Types // TypeAny among them opens the set
	ranges  []value.Domain
	members []value.Value
	texts   []string // of the members
	hasText map[string]bool
	// declared is the first writer with a type or a domain. Without one the set is open, whatever it holds.
	declared *program.Writer
}

func (v *values) add(members ...value.Value) {
	if v.hasText == nil {
		v.hasText = map[string]bool{}
	}
	for _, member := range members {
		if text := member.Text(); !v.hasText[text] {
			v.hasText[text] = true
			v.members, v.texts = append(v.members, member), append(v.texts, text)
		}
	}
}

func (v *values) addType(t value.Type, domain value.Domain) {
	switch {
	case domain.IsRange:
		v.ranges = append(v.ranges, domain)
	case !domain.Open():
		for _, member := range domain.Members {
			v.addAs(t, member)
		}
	case t == value.TypeBool:
		v.add(value.Bool(true), value.Bool(false))
	default:
		v.types |= program.TypesOf(t)
	}
}

// addAs adds a member as a field of the given type holds it, or as it is if it does not convert.
func (v *values) addAs(t value.Type, member value.Value) {
	if converted, ok := t.Read(member); ok {
		member = converted
	}
	v.add(member)
}

func (v *values) addConstant(a *program.Agent, t value.Type, e ast.Expr) {
	constant, ok := expr.Constant(e, func(name string) bool { return holdsValue(a, name) || a.Parameters[name] != 0 })
	if !ok {
		v.types |= program.TypesOf(value.TypeAny)
		return
	}
	v.addAs(t, constant)
}

// valuesOf gathers what the writers of a path can give it. It is nil when the set is open.
func valuesOf(a *program.Agent, path *program.Path) *values {
	const declaring = program.Answered | program.Returned
	if path == nil || path.Written&declaring == 0 {
		return nil
	}
	for above := path.Parent; above != program.NoSlot; above = a.Paths.Paths[above].Parent {
		if a.Paths.Paths[above].Written&^program.Answered != 0 {
			return nil // the path may be a field of a record
		}
	}
	v := &values{}
	for i := range path.Writers {
		switch writer := &path.Writers[i]; {
		case writer.Kind == program.Answered:
			v.addType(writer.Type, writer.Field.Domain)
			if writer.Field.Default != nil {
				v.addConstant(a, writer.Type, writer.Field.Default)
			}
		case writer.Value != nil:
			v.addConstant(a, value.TypeAny, writer.Value)
		default:
			v.addType(writer.Type, value.Domain{})
		}
		if v.declared == nil && path.Writers[i].Kind&declaring != 0 {
			v.declared = &path.Writers[i]
		}
	}
	if v.types.Has(value.TypeAny) {
		return nil
	}
	return v
}

// domain returns the smallest Domain that holds the set, which is open if no Domain does.
func (v *values) domain() value.Domain {
	if v == nil || v.types != 0 {
		return value.Domain{}
	}
	if len(v.ranges) == 0 {
		return value.Domain{Members: v.members}
	}
	ends := append([]value.Value(nil), v.members...)
	for _, r := range v.ranges {
		ends = append(ends, r.Members...)
	}
	low, lowErr := value.Min(ends...)
	high, highErr := value.Max(ends...)
	if lowErr != nil || highErr != nil {
		return value.Domain{}
	}
	return value.Domain{Members: []value.Value{low, high}, IsRange: true}
}
