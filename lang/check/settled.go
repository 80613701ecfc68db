package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// subject is a path in a comparison, with all that it can hold there.
type subject struct {
	*ast.Path
	sets []*values
	// declared says that the program's own types and domains give the sets, and not what the runtime is known to publish.
	declared bool
}

// settler finds the comparisons that come out the same for every value.
type settler struct {
	*pass
	cache map[string]*values
	calc  value.Calculator
}

// settledComparisons reports E103 and W201.
func settledComparisons(p *pass) {
	s := settler{pass: p, cache: map[string]*values{}, calc: value.Calculator{Zone: p.imports.Zone()}}
	for _, use := range p.Uses {
		if use.Role == program.Expected || use.Role == program.Supposed {
			continue
		}
		for e := range binaries(use.Expr) {
			if list, ok := e.Y.(*ast.List); ok && e.Op == ast.In {
				s.membership(use, e.X, list)
			} else if e.Op == ast.Eq || e.Op.Compares() && use.Role != program.Claimed { // a claim may well restate a domain
				s.comparison(use, e, e.X, e.Op, e.Y)
				s.comparison(use, e, e.Y, mirrored[e.Op], e.X)
			}
		}
	}
}

var mirrored = [...]ast.Op{ast.Eq: ast.Eq, ast.Ne: ast.Ne, ast.Lt: ast.Gt, ast.Le: ast.Ge, ast.Gt: ast.Lt, ast.Ge: ast.Le}

// subjectOf returns what a side of a comparison can hold, and false if that is open.
func (s *settler) subjectOf(use program.Use, e ast.Expr) (subject, bool) {
	path, ok := e.(*ast.Path)
	if !ok {
		return subject{}, false
	}
	found := subject{Path: path, declared: true}
	parameter, qualified := strings.CutPrefix(path.Name, "action.args.")
	types, always := s.parameterTypes(use, parameter)
	if types != 0 {
		found.sets = append(found.sets, valuesOfTypes(types))
	}
	if always || qualified || types != 0 && s.Paths.Written(path.Name) == 0 {
		return found, types != 0 && !types.Has(value.TypeAny)
	}
	stored, declared := s.stored(path.Name)
	found.sets, found.declared = append(found.sets, stored), declared
	return found, stored != nil && !types.Has(value.TypeAny)
}

// parameterTypes returns the types of the arguments that a name may stand for, and whether it always stands for one.
func (p *pass) parameterTypes(use program.Use, name string) (types program.Types, always bool) {
	var tools []ast.Name
	switch owner := use.Owner.(type) {
	case *ast.Rule:
		tools = owner.Targets
	case *ast.Claim:
		tools = owner.Tools
	case *ast.Tool:
		if use.Role == program.Operand {
			tools = []ast.Name{owner.Name}
		}
	}
	if p.Parameters[name] == 0 || len(tools) == 0 {
		return 0, false
	}
	always = true
	for _, target := range tools {
		tool := p.ToolNamed[target.Text]
		if tool == nil || p.DelegateNamed[target.Text] != nil {
			return p.Parameters[name], false
		}
		if input := program.InputNamed(tool, name); input != nil {
			types |= program.TypesOf(input.Type)
		} else {
			always = false
		}
	}
	return types, always
}

func valuesOfTypes(types program.Types) *values {
	v := &values{}
	for t := value.TypeAny; t <= value.TypeList; t++ {
		if types.Has(t) {
			v.addType(t, value.Domain{})
		}
	}
	return v
}

func (s *settler) stored(name string) (v *values, declared bool) {
	path := s.Paths.Find(name)
	v, known := s.cache[name]
	if !known {
		_, published := s.Published(name)
		v = valuesOf(s.Agent, path)
		if v == nil && (path.Written == program.Weighed || path.Written == 0 && published && !s.roots[rootOf(name)]) {
			v = &values{}
			v.addType(path.Type, path.Domain)
			if v.types.Has(value.TypeAny) {
				v = nil
			}
		}
		s.cache[name] = v
	}
	return v, path.Written != 0
}

func (s *settler) comparison(use program.Use, whole *ast.Binary, side ast.Expr, op ast.Op, other ast.Expr) {
	subject, ok := s.subjectOf(use, side)
	if !ok {
		return
	}
	constant, ok := s.constant(other)
	if !ok {
		return
	}
	result := subject.outcomes(s.calc, op, constant)
	if !result.settled() {
		return
	}
	if s.Paths.Written(subject.Name) == program.Weighed && constant.IsNumber() && isProbability(constant.Float()) {
		return // `p >= 0` asks whether there is a probability at all
	}
	certain := subject.declared && !s.maybeSupplied(other, op, subject)
	name, written := subject.Name, s.text(other)
	switch {
	case result == only(value.Unknown):
		s.settled(use, whole, subject, certain, other, value.Unknown, fmt.Sprintf("`%s` cannot be ordered against `%s`", name, written))
	case op.Orders():
		truth := value.TruthOf(result == only(value.True))
		s.settled(use, whole, subject, certain, other, truth, fmt.Sprintf("`%s` is always %s", s.text(whole), truth))
	case (op == ast.Eq) == (result == only(value.False)):
		s.settled(use, whole, subject, certain, other, value.TruthOf(op == ast.Ne), fmt.Sprintf("`%s` can never be `%s`", name, written)).
			suggest(constant.Text(), subject.options)
	default:
		s.settled(use, whole, subject, certain, other, value.TruthOf(op == ast.Eq), fmt.Sprintf("`%s` can only be `%s`", name, written))
	}
}

// maybeSupplied reports whether a bare word is as likely a variable that a payload or a delegating agent supplies.
func (s *settler) maybeSupplied(e ast.Expr, op ast.Op, against subject) bool {
	word, ok := bareName(e)
	if !ok {
		return false
	}
	_, isLevel := value.LevelNamed(word.Name)
	return !isLevel && !isTruthWord(word.Name) && (op.Orders() || s.anyNameMayHold() && len(against.options()) == 0)
}

// membership is an error only when no element can match. Otherwise each stray element is a warning.
func (s *settler) membership(use program.Use, side ast.Expr, list *ast.List) {
	subject, ok := s.subjectOf(use, side)
	if !ok {
		return
	}
	strays := slices.DeleteFunc(slices.Clone(list.Items), func(item ast.Expr) bool {
		constant, ok := s.constant(item)
		return !ok || subject.outcomes(s.calc, ast.Eq, constant) != only(value.False)
	})
	for _, stray := range strays {
		certain := subject.declared && len(strays) == len(list.Items)
		message := fmt.Sprintf("`%s` can never be `%s`", subject.Name, s.text(stray))
		s.settled(use, nil, subject, certain, stray, value.False, message).
			suggest(strings.Trim(s.text(stray), `"`), subject.options)
	}
}

func (s *settler) settled(
	use program.Use, whole ast.Expr, subject subject, certain bool, at ast.Expr, truth value.Truth, message string,
) finding {
	code := diag.Code("W201")
	if rule, ok := use.Owner.(*ast.Rule); ok {
		if certain {
			code = "E103"
		}
		if applies := truth == value.True || truth == value.Unknown && rule.Kind != ast.Allow; whole == use.Expr && applies {
			message += ", so this rule always applies"
		} else if whole == use.Expr {
			message += ", so this rule never applies"
		}
	}
	f := s.report(code, at, "%s", message).within(use.Owner)
	set := subject.sets[len(subject.sets)-1]
	note := diag.Note{Message: set.describe(subject.Name)}
	if set.declared != nil {
		note.File, note.Span = s.Source, set.declared.Span
		field := set.declared.Field
		if field != nil && field.Question != nil && field.Question.Kind == ast.Choice && truth != value.Unknown {
			f.label("not an option of this question")
			note.Message = "the options are " + diag.Enumerate(subject.options())
		}
	}
	f.Notes = append(f.Notes, note)
	return f
}

func (s subject) options() []string { return s.sets[len(s.sets)-1].texts }

func (v *values) describe(name string) string {
	var parts []string
	for t := value.TypeAny; t <= value.TypeList; t++ {
		if v.types.Has(t) {
			parts = append(parts, "any "+t.String())
		}
	}
	for _, r := range v.ranges[:min(3, len(v.ranges))] {
		parts = append(parts, fmt.Sprintf("%s to %s", r.Members[0], r.Members[1]))
	}
	if len(v.members) > 0 {
		parts = append(parts, diag.Enumerate(v.texts))
	}
	return fmt.Sprintf("the values of `%s` are %s", name, strings.Join(parts, ", or "))
}

// outcomes returns what `subject op constant` can come to while the subject has a value.
func (s subject) outcomes(calc value.Calculator, op ast.Op, constant value.Value) outcomes {
	var result outcomes
	for _, set := range s.sets {
		result |= set.outcomes(calc, op, constant)
	}
	return result
}
