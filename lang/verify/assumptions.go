package verify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Assumption is something that proofs rest on, and that the verifier cannot check.
type Assumption struct {
	Text string `json:"text"`
	// Theorems holds the IDs of those that use it.
	Theorems []string `json:"theorems"`
}

func (r *Report) assume(text string, theorems ...string) {
	i := slices.IndexFunc(r.Assumptions, func(a Assumption) bool { return a.Text == text })
	if i < 0 {
		i, r.Assumptions = len(r.Assumptions), append(r.Assumptions, Assumption{Text: text})
	}
	users := slices.Concat(r.Assumptions[i].Theorems, theorems)
	slices.SortFunc(users, func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) })
	r.Assumptions[i].Theorems = slices.Compact(users)
}

// noteAssumptions adds to the report what the proofs among an agent's theorems have used.
func (v *verifier) noteAssumptions(theorems []*Theorem) {
	proved := map[string]bool{claimsID: len(v.proved) > 0}
	for _, t := range theorems {
		proved[t.ID] = proved[t.ID] || t.Verdict == Proved
	}
	assume := func(applies bool, ids, text string) {
		users := slices.DeleteFunc(strings.Fields(ids), func(id string) bool { return !proved[id] })
		if applies && len(users) > 0 {
			v.report.assume(text, users...)
		}
	}
	const onValues = "T1 T3 T7 T10 T11 T12 T13"
	counts := slices.ContainsFunc(v.proved, func(claim *ast.Claim) bool { return claim.Kind == ast.AtMost })
	senses := len(v.Agent.Sensors) > 0
	_, readsClock := v.Agent.Paths.Lookup("clock")

	assume(true, "T4 T6 T9 T10 T11", "each tool does only what its declaration says")
	assume(counts, claimsID, "AT MOST counts the calls of one run, and each input record has a run of its own")
	assume(counts, claimsID, "resends under one idempotency key count as one call, and a call resolved as not done counts as none")
	const onEarlierCalls = "the calls that were made under other rules, or before these were written, are within each bound on a tally"
	const onClock = "the clock is not set back, which would bring old calls into a window again"
	limits := slices.ContainsFunc(v.proved, isLimit)
	totals := slices.ContainsFunc(theorems, func(t *Theorem) bool { return slices.ContainsFunc(t.Bounds, Bound.overRuns) })
	assume(limits, claimsID, onEarlierCalls)
	assume(totals, "T11", onEarlierCalls)
	assume(limits, claimsID, onClock)
	assume(slices.ContainsFunc(v.proved, v.addsUpReals), claimsID, "a Number that a TOTAL adds up has at most six decimals")
	assume(true, "T11", "a payment that is resent under one idempotency key is made once")
	assume(senses && v.Options.Trusted != nil, "T4 T6 T11", "the sensors that the host file trusts are beyond a stranger's reach")
	assume(senses && v.Options.Trusted == nil, "T4 T6 T11", "there is no host file, so every sensor is taken as trusted")
	assume(v.Agent.IsGuard, "T10 T11 T12 T13",
		"the caller reaches these tools only through the guard, and cannot approve its own calls")
	asking := v.askingTools()
	onAnswers := "no answer changes what a call does, though no rule sees those that `may_ask` lets " + asking + " get"
	assume(asking != "", "T9 T10 T11 T12", onAnswers)
	assume(proved["T13"], "T10 T13", "the members of a group are different people, each of whom alone holds their key")
	assume(v.usesInside(), claimsID, "no link leads into or out of a folder that `inside` tests")
	assume(!v.Agent.IsGuard, "T1 T3 T7", "the run is not paused, and no payload has a key named like one of the program's symbols")
	assume(true, "T2 T5", "a route is taken in a favourable world, where approvals are granted and calls succeed")
	assume(v.hasInternalEffect(), "T9", "an effect marked INTERNAL changes nothing in the world")
	assume(senses && v.handlesMoney(), onValues, "an amount that comes as text has at most 15 digits")
	assume(readsClock, onValues, "the clock shows a year from 1970 to 2999")
}

// askingTools names the tools that may ask a guard's client for more after the gate has decided.
func (v *verifier) askingTools() string {
	var names []string
	for _, tool := range v.Agent.Tools {
		if v.MayAsk != nil && len(v.MayAsk(tool.Name.Text)) > 0 {
			names = append(names, "`"+tool.Name.Text+"`")
		}
	}
	return strings.Join(names, ", ")
}

// usesInside reports whether a proved claim speaks of a folder.
func (v *verifier) usesInside() bool {
	for _, claim := range v.proved {
		for part := range ast.Subexpressions(claim.Cond) {
			if f, _ := builtin.Called(part); f != nil && f.ID == builtin.Inside {
				return true
			}
		}
	}
	return false
}

func (v *verifier) hasInternalEffect() bool {
	for _, tool := range v.Agent.Tools {
		for fact := range program.Effects(tool) {
			if fact.Internal {
				return true
			}
		}
	}
	return false
}

func (v *verifier) handlesMoney() bool {
	for _, types := range v.Agent.Parameters {
		if types.Has(value.TypeMoney) {
			return true
		}
	}
	return slices.ContainsFunc(v.Agent.Paths.Paths, func(path program.Path) bool { return path.Type == value.TypeMoney })
}
