package verify

// An undecided claim is tried again under one further fact at a time, so that the finding can say what the proof lacks.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// How many of a claim's paths are looked at, and how much work one fact may take.
const (
	maxSupposedPaths = 4
	suppositionWork  = 20_000
)

// supposition is a fact about the state at the moment when a claim is tested.
type supposition struct {
	text  string
	holds func(symbolic.Scope) formula
}

// whatWouldSettle words a bound or a fact that would give a claim its proof.
func (v *verifier) whatWouldSettle(claim *ast.Claim) string {
	run := v.proofRun()
	if run.Beyond != "" {
		return ""
	}
	if isLimit(claim) {
		return v.whatWouldKeep(claim)
	}
	if claim.Kind == ast.AtMost {
		const orCount = "or count the calls with SET and test that count in a rule"
		if most := run.MostCalls(claim); most < model.Countless {
			return fmt.Sprintf("the loops' own limits prove `AT MOST %d`; lower a MAX, %s", most, orCount)
		}
		return "give each loop around the call a MAX, " + orCount
	}
	for _, s := range v.suppositions(claim) {
		var settles bool
		v.Allow(suppositionWork, func() {
			// A fact that no call can meet would settle any claim.
			broken, reached := run.BrokenGiven(claim, s.holds)
			settles = v.ask(broken) == solver.Impossible && v.ask(reached) == solver.Possible
		})
		if settles {
			return "it would be proved if " + s.text
		}
	}
	if claim.Kind == ast.Always {
		return "put each SET of what it reads under an IF that tests the new value against the claim"
	}
	return ""
}

// suppositions lists the facts to try, the weakest first.
func (v *verifier) suppositions(claim *ast.Claim) []supposition {
	var paths []string
	for path := range ast.Reads(claim.Cond) {
		if !v.IsSymbol(path.Name) && !slices.Contains(paths, path.Name) && !value.Under(path.Name, "clock") {
			paths = append(paths, path.Name)
		}
	}
	var defined, typed, bounded []supposition
	for _, path := range paths[:min(len(paths), maxSupposedPaths)] {
		defined = append(defined, supposition{"`" + path + "` were known to be defined", func(s symbolic.Scope) formula {
			return s.Lookup(path).Defined
		}})
		typed = append(typed, supposition{"`" + path + "` were known to be Money", func(s symbolic.Scope) formula {
			return v.Is(s.Lookup(path).Value, symbolic.KindsOf(value.KindMoney))
		}})
		bounded = append(bounded, v.bounding(path, ast.Ge, value.Int(0)))
		for part := range ast.Subexpressions(claim.Cond) {
			limit, ok := part.(*ast.Literal)
			if ok && (limit.Value.IsNumber() || limit.Value.Kind() == value.KindMoney) && len(bounded) < 4*maxSupposedPaths {
				bounded = append(bounded, v.bounding(path, ast.Le, limit.Value), v.bounding(path, ast.Ge, limit.Value))
			}
		}
	}
	return slices.Concat(defined, typed, v.together(defined), v.together(typed), bounded)
}

func (v *verifier) bounding(path string, op ast.Op, limit value.Value) supposition {
	return supposition{fmt.Sprintf("`%s %s %s` were known to hold", path, op, limit), func(s symbolic.Scope) formula {
		holds, _ := v.Order(op, s.Lookup(path).Value, v.Constant(limit))
		return holds
	}}
}

// together returns the one supposition that all of several hold.
func (v *verifier) together(several []supposition) []supposition {
	if len(several) < 2 {
		return nil
	}
	all := supposition{text: several[0].text, holds: func(s symbolic.Scope) formula {
		holds := always
		for _, each := range several {
			holds = v.And(holds, each.holds(s))
		}
		return holds
	}}
	for _, each := range several[1:] {
		all.text += ", and " + each.text
	}
	return []supposition{all}
}
