package check

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// Whether arithmetic can be done depends on the kinds of its operands, and on a divisor not being 0. So a few samples of
// each kind stand for all the values that an operand may have.
var (
	numberSamples = []value.Value{value.Int(1), value.Int(0), value.Real(0.5)}
	moneySamples  = []value.Value{value.Amount(value.Dollar), value.Amount(0)}
	boolSamples   = []value.Value{value.Bool(true)}
	dateSamples   = []value.Value{value.String("2000-01-01")}
	anySamples    = slices.Concat(numberSamples, moneySamples, dateSamples)
)

var errBoolean = errors.New("a boolean is not a number")

// unevaluable reports E022.
func unevaluable(p *pass) {
	for _, use := range p.Uses {
		(&sampler{p, use}).examine(use.Expr)
	}
}

type sampler struct {
	*pass
	use program.Use
}

// examine is samples where nothing is computed from e. A literal or a path always has some value, so it needs no look.
func (s *sampler) examine(e ast.Expr) {
	_, isLiteral := e.(*ast.Literal)
	_, isPath := e.(*ast.Path)
	if !isLiteral && !isPath {
		s.samples(e)
	}
}

// samples returns values of every kind that e may have. It reports the innermost parts that can have none.
func (s *sampler) samples(e ast.Expr) []value.Value {
	switch e := e.(type) {
	case *ast.Literal:
		return []value.Value{e.Value}
	case *ast.Path:
		return s.ofPath(e)
	case *ast.List:
		for _, item := range e.Items {
			s.examine(item)
		}
		return []value.Value{value.List()}
	case *ast.Unary:
		operands := s.samples(e.X)
		if e.Op == ast.Neg {
			return s.results(e, operands, operands[:1], func(x, _ value.Value) (value.Value, error) { return value.Neg(x) })
		}
		return s.booleans()
	case *ast.Binary:
		if holder, rewrites := builtin.Rewritten(e.Y); e.Op == ast.In && rewrites != nil && s.mayBeList(holder) {
			s.samples(e.X)
			s.samples(holder)
			return s.booleans()
		}
		if operation := operations[e.Op]; operation != nil {
			return s.results(e, s.samples(e.X), s.samples(e.Y), operation)
		}
		s.examine(e.X)
		s.examine(e.Y)
		return s.booleans()
	case *ast.Apply:
		return s.ofApply(e)
	case *ast.Tally:
		return s.ofTally(e)
	}
	return anySamples
}

func (s *sampler) ofTally(e *ast.Tally) []value.Value {
	for _, pattern := range e.Patterns() {
		for _, label := range pattern.Labels {
			s.samples(label.Value)
		}
	}
	switch {
	case s.AddsMoney(e):
		return moneySamples
	case e.Kind == ast.Total:
		return slices.Concat(numberSamples, moneySamples)
	}
	return numberSamples
}

type operation func(x, y value.Value) (value.Value, error)

var operations = map[ast.Op]operation{ast.Add: value.Add, ast.Sub: value.Sub, ast.Mul: value.Mul, ast.Div: value.Div}

// booleans returns the samples of a boolean, which the first release counted as a number.
func (s *sampler) booleans() []value.Value {
	if s.Language < program.Language2 {
		return anySamples
	}
	return boolSamples
}

// isFlag reports whether only a model writes a path, and always with a boolean.
func (s *sampler) isFlag(name string) bool {
	known := s.Paths.Find(name)
	if known == nil || known.Written != program.Answered || s.Parameters[name] != 0 {
		return false
	}
	return !slices.ContainsFunc(known.Writers, func(w program.Writer) bool { return w.Field == nil || w.Field.Type != value.TypeBool })
}

func (s *sampler) ofPath(path *ast.Path) []value.Value {
	types, always := s.parameterTypes(s.use, path.Name)
	if always && types == program.TypesOf(value.TypeMoney) {
		return moneySamples
	}
	if always && types == program.TypesOf(value.TypeBool) || s.isFlag(path.Name) {
		return s.booleans()
	}
	if fact, _ := s.Published(path.Name); fact.Moment && s.IsRuntimeFact(path.Name) {
		return dateSamples
	}
	return anySamples
}

func (s *sampler) ofApply(e *ast.Apply) []value.Value {
	var args [][]value.Value
	for _, arg := range e.Args {
		args = append(args, s.samples(arg.Value))
	}
	f := builtin.Named(e.Func.Text)
	switch {
	case e.IsRecord():
		return []value.Value{value.Record()}
	case f == nil || !f.Takes(len(args)):
	case e.IsText():
		return ofText(e)
	case f.Param(0).Type == builtin.String || f.Param(0).Type == builtin.Texts:
		return s.ofTextFunction(e, f, args)
	case f.ID == builtin.Sum:
		return s.ofSum(e, args[0])
	case f.Result == builtin.Numeric:
		return s.results(e, args[0], args[0][:1], func(x, _ value.Value) (value.Value, error) { return value.Abs(x) })
	case f.Result == builtin.Ordered && len(args) > 1:
		return s.results(e, args[0], args[1], func(x, y value.Value) (value.Value, error) { return value.Min(x, y) })
	}
	return anySamples
}

func (s *sampler) ofSum(e *ast.Apply, operand []value.Value) []value.Value {
	if _, isLiteral := e.Args[0].Value.(*ast.Literal); isLiteral || len(operand) == 1 && operand[0].Kind() == value.KindRecord {
		s.report("E022", e, "`%s` can never be evaluated: the operand is not a list", s.text(e)).within(s.use.Owner)
	}
	return slices.Concat(numberSamples, moneySamples)
}

// ofText returns samples of a text with values, which may spell a number, an amount or a time unless it has words of its own.
func ofText(e *ast.Apply) []value.Value {
	for _, part := range e.Args {
		if own := literalText(part.Value); strings.ContainsAny(own, "abcdfghijklmnopqrstuvwxyz") {
			return []value.Value{value.String(own)}
		}
	}
	return anySamples
}

func (s *sampler) ofTextFunction(e *ast.Apply, f *builtin.Function, args [][]value.Value) []value.Value {
	for i, samples := range args {
		if f.Param(i).Type == builtin.String && s.isListInput(e.Args[i].Value) {
			s.report("E022", e, "`%s` can never be evaluated: `%s` is a list", s.text(e), s.text(e.Args[i].Value)).within(s.use.Owner).
				help("`domain`, `inside` and `IN` take a list, as in `x IN lower(list)`; " +
					"for another test of each element, SET a flag in a FOREACH")
			break
		}
		if f.Param(i).Type == builtin.String && !slices.ContainsFunc(samples, value.Value.IsText) {
			s.report("E022", e, "`%s` can never be evaluated: %v", s.text(e), expr.ErrNotText).within(s.use.Owner).
				help("to make a text of a value, write `\"${%s}\"`", s.text(e.Args[i].Value))
			break
		}
	}
	if written := literalText(e.Args[0].Value); f.ID == builtin.Domain && written != "" {
		if _, err := text.Domain(written); err != nil {
			s.report("E022", e, "`%s` can never be evaluated: %v", s.text(e), err).within(s.use.Owner)
		}
	}
	if f.ID == builtin.Inside {
		s.checkFolder(e)
	}
	if f.Result == builtin.Bool {
		return s.booleans()
	}
	return anySamples
}

func (s *sampler) mayBeList(e ast.Expr) bool {
	_, isWritten := e.(*ast.List)
	return isWritten || s.isListInput(e)
}

// isListInput reports whether e is an argument that is a List in each tool that the rule or claim covers.
func (s *sampler) isListInput(e ast.Expr) bool {
	path, isPath := e.(*ast.Path)
	if !isPath {
		return false
	}
	types, always := s.parameterTypes(s.use, strings.TrimPrefix(path.Name, ast.Arguments+"."))
	return always && types == program.TypesOf(value.TypeList)
}

// results returns samples of the kinds that an operation gives, and reports e if it gives none.
func (s *sampler) results(e ast.Expr, left, right []value.Value, apply operation) []value.Value {
	var number, money, date bool
	var fault error
	for _, x := range left {
		for _, y := range right {
			result, err := apply(x, y)
			switch {
			case x.Kind() == value.KindBool || y.Kind() == value.KindBool:
				fault = errBoolean
			case err != nil:
				fault = cmp.Or(fault, err)
			case result.IsNumber():
				number = true
			case result.Kind() == value.KindMoney:
				money = true
			default:
				date = true
			}
		}
	}
	switch {
	case !number && !money && !date:
		s.reportUnevaluable(e, fault, slices.Concat(left, right))
	case !money && !date:
		return numberSamples
	case !number && !date:
		return moneySamples
	case !number && !money:
		return dateSamples
	}
	return anySamples
}

func (s *sampler) reportUnevaluable(e ast.Expr, fault error, operands []value.Value) {
	if _, fits := s.constant(s.use.Expr); fits { // a part may be larger than any value, as long as the whole is not
		return
	}
	if last := len(s.found) - 1; last >= 0 && s.found[last].Code == "E022" && s.found[last].Span.Start == e.Where().Start {
		return // the rest of a chain such as `"a" + b + "c"` is the same mistake
	}
	f := s.report("E022", e, "`%s` can never be evaluated: %v", s.text(e), fault).within(s.use.Owner)
	isText := func(v value.Value) bool { return v.Kind() == value.KindString && !v.IsTime() }
	if sum, ok := e.(*ast.Binary); ok && sum.Op == ast.Add && slices.ContainsFunc(operands, isText) {
		f.help("`+` does not join texts; write `%s`", ast.Format(ast.NewText(sum.Span, textParts(s.wholeSum(sum)))))
	}
}

// wholeSum returns the longest chain of `+` that begins with sum.
func (s *sampler) wholeSum(sum *ast.Binary) *ast.Binary {
	for outer := range binaries(s.use.Expr) {
		if outer.Op == ast.Add && outer.Start == sum.Start {
			return outer
		}
	}
	return sum
}

// textParts returns the parts of the text with values that a chain of `+` was meant to be.
func textParts(e ast.Expr) []ast.Expr {
	characters := func(text string) ast.Expr { return &ast.Literal{Value: value.String(text)} }
	sum, isSum := e.(*ast.Binary)
	switch {
	case literalText(e) != "":
		return []ast.Expr{e}
	case !isSum || sum.Op != ast.Add:
		return []ast.Expr{characters(""), e, characters("")}
	}
	left, right := textParts(sum.X), textParts(sum.Y)
	last := len(left) - 1
	left[last] = characters(literalText(left[last]) + literalText(right[0]))
	return append(left, right[1:]...)
}
