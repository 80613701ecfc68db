package check

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// tallies reports E140 to E143, and E103 for a comparison that no earlier call could change.
func tallies(p *pass) {
	for _, use := range p.Uses {
		if use.Role != program.Guard && use.Role != program.Claimed {
			for tally := range ast.Tallies(use.Expr) {
				p.report("E140", tally, "`%s` can stand only in a rule or a claim", tally.Kind).
					help("only the gate reads earlier calls; write a rule, and test `tools.NAME.ok` after the call")
			}
			continue
		}
		for _, test := range p.tallyComparisons(use.Expr) {
			before := len(p.found)
			for tally := range ast.Tallies(test) {
				p.checkTally(tally, use)
			}
			p.undefinedWords(test, use)
			if len(p.found) == before && use.Role == program.Guard {
				p.settledTally(test, use.Owner)
			}
		}
	}
}

// tallyComparisons returns the comparisons of a condition that hold a tally, and reports each tally that stands anywhere else.
func (r *reporter) tallyComparisons(condition ast.Expr) []*ast.Binary {
	if not, ok := condition.(*ast.Unary); ok && not.Op == ast.Not {
		return r.tallyComparisons(not.X)
	}
	test, isBinary := condition.(*ast.Binary)
	if isBinary && (test.Op == ast.And || test.Op == ast.Or) {
		return append(r.tallyComparisons(test.X), r.tallyComparisons(test.Y)...)
	}
	all := slices.Collect(ast.Tallies(condition))
	var operands []ast.Expr
	if len(all) > 0 && isBinary && test.Op.Compares() && test.Op != ast.In {
		operands = append(termsOf(test.X), termsOf(test.Y)...)
	}
	for _, tally := range all {
		if !slices.Contains(operands, ast.Expr(tally)) {
			r.report("E140", tally, "`%s` gives a range, which can stand only in a comparison, or in its arithmetic", tally.Kind).
				help("write a comparison such as `%s > 0`, and join comparisons with AND, OR and NOT", ast.Format(tally))
			return nil
		}
	}
	if len(all) == 0 {
		return nil
	}
	return []*ast.Binary{test}
}

// termsOf lists the operands of a piece of arithmetic.
func termsOf(e ast.Expr) []ast.Expr {
	if minus, ok := e.(*ast.Unary); ok && minus.Op == ast.Neg {
		return termsOf(minus.X)
	}
	if operation, ok := e.(*ast.Binary); ok && operation.Op >= ast.Add {
		return append(termsOf(operation.X), termsOf(operation.Y)...)
	}
	return []ast.Expr{e}
}

// settledTally reports a comparison that comes out the same whatever was called before.
func (r *reporter) settledTally(test *ast.Binary, rule ast.Node) {
	written := expr.Excerpt(r.file, test.Span)
	for _, side := range [...]ast.Expr{test.X, test.Y} {
		if isNoQuantity(side) {
			r.report("E103", side, "a figure is a number, so `%s` is always unknown", written).within(rule)
			return
		}
	}
	truth := expr.ForAnyHistory(test)
	if !test.Op.Orders() && (countsToFraction(test.X, test.Y) || countsToFraction(test.Y, test.X)) {
		truth = value.TruthOf(test.Op == ast.Ne)
	}
	if truth != value.Unknown {
		r.report("E103", test, "`%s` is always %s", written, truth).within(rule).
			help("a figure starts at 0, is never negative, and leaves out the call that is being decided")
	}
}

func isNoQuantity(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.Literal:
		_, ordered := value.Compare(e.Value, value.Int(0))
		return !ordered
	case *ast.Path:
		return expr.IsPlainWord(e.Name)
	case *ast.List:
		return true
	case *ast.Apply, *ast.Binary, *ast.Tally, *ast.Unary:
	}
	return false
}

func countsToFraction(count, other ast.Expr) bool {
	tally, isTally := count.(*ast.Tally)
	if !isTally || tally.Kind == ast.Total || !isNumeral(other) {
		return false
	}
	number, _ := expr.Constant(other, nil)
	_, isWhole := value.TypeInt.Accept(number)
	return !isWhole
}

// undefinedWords reports the bare names in a comparison with a tally that would be taken for words.
func (p *pass) undefinedWords(test *ast.Binary, use program.Use) {
	inLabel := map[*ast.Path]bool{}
	for tally := range ast.Tallies(test) {
		for path := range ast.Reads(tally) {
			inLabel[path] = true
		}
	}
	for path := range ast.Reads(test) {
		// A limit that a payload fails to supply is unknown, and so closes.
		if !bare(path.Name) || p.namesValue(path.Name, use) || !inLabel[path] && (p.anyNameMayHold() || !isTermOf(test, path)) {
			continue
		}
		f := p.report("E143", path, "`%s` is no input of the call being decided, and nothing else defines it", path.Name).within(use.Owner)
		if inLabel[path] {
			f.help("write `\"%s\"` for the word itself, or `payload.%[1]s` for a key of a payload", path.Name)
		}
		f.suggest(path.Name, func() []string {
			return slices.DeleteFunc(append(sortedKeys(p.Parameters), p.definableNames()...), func(name string) bool {
				return !p.namesValue(name, use)
			})
		})
	}
}

func isTermOf(test *ast.Binary, e ast.Expr) bool {
	return slices.Contains(termsOf(test.X), e) || slices.Contains(termsOf(test.Y), e)
}

func (p *pass) namesValue(name string, use program.Use) bool {
	types, _ := p.parameterTypes(use, name)
	claim, isClaim := use.Owner.(*ast.Claim)
	// An ALWAYS has no call at hand, and may speak of the input of any.
	ofAnyCall := isClaim && claim.Kind == ast.Always && p.Parameters[name] != 0
	return types != 0 || ofAnyCall || holdsValue(p.Agent, name) || p.declaredInState(name) || expr.IsPlainWord(name)
}
