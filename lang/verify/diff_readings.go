package verify

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// rewritten marks the key of a path that the new version has a value of its own for.
const rewritten = " as now written"

// reading is a state as one version of an agent reads it. Two versions see the same value at a path,
// except where the change between them is what decides that value.
type reading struct {
	*freeScope
	own, other version
	isNew      bool
}

func (r reading) Lookup(path string) symbolic.Found {
	mine, fixed := r.own.setting(path)
	if theirs, _ := r.other.setting(path); fixed && !value.Identical(mine, theirs) {
		return known(r.Constant(mine))
	}
	fallback := r.own.fallback(path)
	substitute, constant := expr.ConstantIn(r.own.zone, fallback, r.own.variable)
	changed := ast.Format(fallback) != ast.Format(r.other.fallback(path)) && fallback != nil
	if r.isNew && (changed && !constant || r.own.ownWrites(path)&^r.other.ownWrites(path) != 0) {
		return r.remember(path+rewritten, func() symbolic.Found { return r.perhaps(r.anyValue(path)) })
	}
	found := r.freeScope.Lookup(path)
	if changed && constant {
		found.Value, found.Bound = r.Choose(found.Defined, found.Value, r.Constant(substitute)), always
	}
	return found
}

// ownWrites returns the ways in which the program itself, or its model, writes a path or a record above it.
func (v version) ownWrites(path string) (kinds program.WriterKind) {
	for prefix := range expr.Prefixes(path) {
		kinds |= v.agent.Paths.Written(prefix)
	}
	return kinds & (program.Believed | program.Assigned | program.Effected | program.Explained | program.Answered | program.Iterated)
}

// setting returns the value of a BELIEF that nothing can overwrite or hide, which makes it a constant of the policy.
func (v version) setting(path string) (value.Value, bool) {
	if v.agent.IsField(path) {
		return v.fieldOfSetting(path)
	}
	p := v.agent.Paths.Find(path)
	root, _, _ := strings.Cut(path, ".")
	_, published := v.agent.Published(path)
	if p == nil || p.Written != program.Believed || len(p.Writers) != 1 || published ||
		v.agent.DelegateNamed[root] != nil || slices.Contains([]string{"payload", "result", "event"}, root) {
		return value.Value{}, false
	}
	for prefix := range expr.Prefixes(path) {
		if prefix != path && v.agent.Paths.Written(prefix) != 0 || slices.Contains(v.handed, prefix) {
			return value.Value{}, false
		}
	}
	return v.startingValue(p.Writers[0])
}

// fieldOfSetting is setting for a field of a BELIEF that is a record or a list.
func (v version) fieldOfSetting(path string) (value.Value, bool) {
	for prefix := range expr.Prefixes(path) {
		if slices.Contains(v.handed, prefix) {
			break
		}
		if v.agent.Paths.Written(prefix) != 0 {
			whole, _ := v.setting(prefix)
			field := value.Calculator{}.Reach(whole, path[len(prefix)+1:])
			return field, field.Defined()
		}
	}
	return value.Value{}, false
}

// startingValue works out a BELIEF from constants and from the settings that stand before it.
func (v version) startingValue(belief program.Writer) (value.Value, bool) {
	var fill func(e ast.Expr) ast.Expr
	fill = func(e ast.Expr) ast.Expr {
		switch e := e.(type) {
		case *ast.Binary:
			return &ast.Binary{Span: e.Span, Op: e.Op, X: fill(e.X), Y: fill(e.Y)}
		case *ast.Path:
			earlier := v.agent.Paths.Find(e.Name)
			if earlier == nil || len(earlier.Writers) != 1 || earlier.Writers[0].Start >= belief.Start {
				return e
			}
			if known, fixed := v.setting(e.Name); fixed {
				return &ast.Literal{Span: e.Span, Value: known}
			}
		case *ast.Literal, *ast.List, *ast.Unary, *ast.Apply, *ast.Tally:
		}
		return e
	}
	start, known := v.startingValues[belief.Value]
	if !known {
		start, _ = expr.ConstantIn(v.zone, fill(belief.Value), v.variable)
		v.startingValues[belief.Value] = start
	}
	return start, start.Defined()
}

// fallback returns what stands in for a silent sensor, or nil.
func (v version) fallback(path string) ast.Expr {
	if sensor := v.sensors[path]; sensor != nil {
		return sensor.Degrade
	}
	return nil
}

// retyped reports whether the versions declare an input of a tool with different types.
func (r reading) retyped(tool, input string) bool {
	theirs := r.other.agent.ToolNamed[tool]
	if theirs == nil || program.InputNamed(theirs, input) == nil {
		return false
	}
	return program.InputNamed(theirs, input).TypeText() != program.InputNamed(r.own.agent.ToolNamed[tool], input).TypeText()
}
