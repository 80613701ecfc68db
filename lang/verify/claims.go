package verify

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

const claimsID = "T10"

// claimsHold is T10.
func (v *verifier) claimsHold(t *Theorem) {
	// A hard claim must not use up the work that the easy ones after it need.
	tally, evident := map[Verdict]int{}, map[*ast.Claim]bool{}
	for _, claim := range v.Agent.Claims {
		evident[claim] = v.evident(claim)
	}
	for _, claim := range v.Agent.Claims {
		earlier := len(t.Findings)
		verdict := v.examineClaim(t, claim, evident[claim])
		for _, f := range t.Findings[earlier:] {
			f.Claim = claim.Name.Text
		}
		tally[verdict]++
		t.Claims = append(t.Claims, Claim{
			Name: claim.Name.Text, Text: expr.Excerpt(t.source, claim.Span), Line: t.source.LineOf(claim.Start), Verdict: verdict,
		})
	}
	applicable := len(t.Claims) - tally[NotApplicable]
	t.Summary = fmt.Sprintf("%d of %s proved", tally[Proved], diag.Plural(applicable, "claim"))
	if v.Agent.IsGuard {
		t.Summary += ", for any calls in any order and number"
	} else if ticks := v.MaxTicks(); ticks > 0 {
		t.Summary += ", for every run of up to " + diag.Plural(ticks, "tick")
	}
	if !v.Agent.IsGuard && slices.ContainsFunc(v.proved, func(claim *ast.Claim) bool { return ast.HasTally(claim.Cond) }) {
		t.Summary += ", and for any number of runs and workers"
	}
	if applicable == 0 {
		t.notApplicable("no claim is about a call that the agent makes")
	}
}

// examineClaim returns the verdict on one claim, and adds the findings that go with it.
func (v *verifier) examineClaim(t *Theorem, claim *ast.Claim, evident bool) Verdict {
	name, verdict, doubt := claim.Name.Text, Proved, ""
	var counterexample *Counterexample
	if !evident {
		verdict, counterexample, doubt = v.decide(claim)
	}
	// An ALWAYS with a slip in it also fails where its path is undefined, and the slip is what to mend first.
	if verdict == Refuted && claim.Kind == ast.Always && v.examineSubstance(t, claim) != Proved {
		return Undecided
	}
	if verdict == Refuted {
		t.find("V201", diag.Error, Refuted, claim, "the claim `%s` is false: this scenario breaks it", name).Counterexample = counterexample
		return Refuted
	}
	if empty := v.examineSubstance(t, claim); empty != Proved {
		return empty
	}
	if verdict != Proved {
		f := t.find("V202", diag.Error, Undecided, claim, "the claim `%s` is undecided: %s", name, doubt)
		settling := v.whatWouldSettle(claim)
		switch {
		case claim.Kind != ast.NeverCall && settling != "":
			f.help("%s", settling)
		case settling != "":
			f.help("%s; a rule of the POLICY can demand that, or have this very guard", settling)
		case claim.Kind == ast.NeverCall:
			f.help("a rule of the POLICY with this guard would enforce the claim, and give its proof")
		}
		return Undecided
	}
	if v.aboutNoCall(claim) {
		t.find("V203", diag.Warning, Proved, claim, "the claim `%s` says nothing, since the agent makes no such call", name)
		return NotApplicable
	}
	v.proved = append(v.proved, claim)
	v.noteVacuous(t, claim)
	return Proved
}

// How far the search for a counterexample goes before a proof by invariants is tried, and at the most.
const (
	shallowTicks = 3
	deepTicks    = 128
	// searchNodes is the size past which runs are unrolled no further.
	searchNodes = 200_000
	// unrolledProof is the most ticks of a run that is proved by spelling it out.
	unrolledProof = 16
)

// evident tries the cheap proofs: the limits of the loops, one tick from any state, and the simplest invariants.
func (v *verifier) evident(claim *ast.Claim) bool {
	run := v.proofRun()
	if run.Beyond != "" {
		return false
	}
	if claim.Kind == ast.AtMost && run.MostCalls(claim) <= min(int64(claim.Count), model.Countless-1) {
		return true
	}
	run.Dismiss(claim)
	return v.ask(run.Broken(claim)) == solver.Impossible || run.Prove(claim, model.Itself, model.Flags) == solver.Impossible
}

// decide tries the cheaper ways first: a short counterexample, invariants, a long counterexample, and the whole run spelt out.
func (v *verifier) decide(claim *ast.Claim) (_ Verdict, _ *Counterexample, doubt string) {
	run := v.proofRun()
	search := &search{verifier: v, claim: claim}
	if found := search.upTo(shallowTicks); found != nil {
		return Refuted, found, ""
	}
	if isLimit(claim) && v.followsFromSmallerLimits(claim) {
		return Proved, nil, ""
	}
	answer := v.prove(claim)
	if answer == solver.Impossible || v.holdsWithPatience(claim) {
		return Proved, nil, ""
	}
	if found := search.upTo(deepTicks); found != nil {
		return Refuted, found, ""
	}
	if ticks := v.MaxTicks(); ticks > 1 && ticks <= unrolledProof && !search.unconfirmed {
		whole := model.Encode(v.Algebra, v.Subject, model.Options{Purpose: model.Proof, Ticks: ticks, Exact: true})
		if whole.Beyond == "" && v.ask(whole.Broken(claim)) == solver.Impossible {
			return Proved, nil, ""
		}
	}
	last := search.inLongLoops
	if ast.HasTally(claim.Cond) {
		last = search.inOwnHistory
	}
	if found := last(); found != nil {
		return Refuted, found, ""
	}
	switch {
	case run.Beyond != "":
		return Undecided, nil, "the agent is past the verifier's limits, as " + run.Beyond
	case search.unconfirmed:
		return Undecided, nil, "no proof was found, and what looked like a counterexample did not break the claim when it was run"
	case answer == solver.Unknown, search.ticks == 0:
		return Undecided, nil, solverGaveUp
	case ast.HasTally(claim.Cond):
		return Undecided, nil, "it does not follow from the rules, and no history that was tried leads to a scenario that breaks it"
	case v.Agent.IsGuard:
		return Undecided, nil, "no proof was found, and no call that was tried breaks it; it may fail in a long loop, by rounding, " +
			"or when a call is held and its sensors are read again"
	}
	return Undecided, nil, fmt.Sprintf("no proof was found, and no scenario of up to %s breaks it; it may fail in a longer run or loop, "+
		"by rounding, or when a run is paused and its sensors are read again", diag.Plural(search.ticks, "tick"))
}

// patience is how many times the usual work a query may take, where nothing else stands between a claim and "undecided".
const patience = 8

// holdsWithPatience asks again whether one tick from any state can break a claim, if the solver gave up on that.
func (v *verifier) holdsWithPatience(claim *ast.Claim) bool {
	run := v.proofRun()
	if run.Beyond != "" || v.ask(run.Broken(claim)) != solver.Unknown {
		return false
	}
	usual := v.QueryLimit
	v.QueryLimit *= patience
	answer := answerOf(run, run.Broken(claim))
	v.QueryLimit = usual
	return answer == solver.Impossible
}

// prove looks for invariants that give the claim.
func (v *verifier) prove(claim *ast.Claim) solver.Answer {
	if v.proofRun().Beyond != "" {
		return solver.Unknown
	}
	if v.proof.Blurred && v.exact == nil {
		v.exact = model.Encode(v.Algebra, v.Subject, model.Options{Purpose: model.Proof, Exact: true})
	}
	if v.exact != nil && v.exact.Beyond == "" {
		if answer := v.exact.Prove(claim, model.Itself, model.Pairs); answer != solver.Unknown {
			return answer
		}
	}
	return v.proof.Prove(claim, model.Counters, model.Pairs)
}

// search is a search for a scenario that breaks a claim, in ever longer runs.
type search struct {
	*verifier
	claim *ast.Claim
	ticks int // how far it has come
	// unconfirmed says that some example did not break the claim on the real engine.
	unconfirmed bool
}

func (s *search) upTo(most int) *Counterexample {
	for most = min(most, s.scenarioTicks()); s.ticks < most; {
		ticks := min(most, max(s.ticks+1, s.ticks*3/2))
		if s.scenarios[ticks] == nil && s.ticks > 0 && s.hopeful.Size() > searchNodes {
			return nil
		}
		run := s.scenarioRun(ticks)
		if run.Beyond != "" {
			return nil
		}
		example, answer := run.Example(run.Broken(s.claim))
		if answer == solver.Unknown {
			return nil
		}
		s.ticks = ticks
		if example == nil {
			continue
		}
		if found := s.breaking(example); found != nil {
			return found
		}
		if s.unconfirmed && ticks > shallowTicks {
			return nil
		}
		s.unconfirmed = true
	}
	return nil
}

// breaking returns the scenario of an example, if it breaks the claim when it is run.
func (s *search) breaking(example *model.Example) *Counterexample {
	name := s.claim.Name.Text
	example.Ending = endingThatKeeps(s.claim, example)
	return s.confirm(candidate{example, "breaks_" + name, "CLAIM " + model.Spell(value.Symbol(name)), func(trial Trial) bool {
		return slices.Contains(trial.Broken, s.claim)
	}})[0]
}

// inLongLoops looks at one tick whose loops run to their MAX, as they must to break a claim on a count or a sum.
func (s *search) inLongLoops() *Counterexample {
	if !s.scenarioRun(1).Loops {
		return nil
	}
	if found := s.inLikeTurns(); found != nil {
		return found
	}
	if s.ticks == 0 || !s.scenarioRun(1).CutsLoopsShort() {
		return nil
	}
	if s.longLoops == nil {
		s.longLoops = s.oneTick(true, nil)
	}
	return s.within(s.longLoops)
}

// inLikeTurns looks at runs in which each list repeats one element, and every call succeeds. A sum is at its largest when each turn
// adds the most that it can, and the solver then has one turn to choose and not all of them.
func (s *search) inLikeTurns() *Counterexample {
	for ticks := 1; ticks <= min(s.scenarioTicks(), shallowTicks); ticks++ {
		if s.likeTurns[ticks] == nil {
			a := s.newAlgebra(1)
			a.Hopeful, a.Alike = true, true
			a.QueryLimit *= patience
			s.likeTurns[ticks] = model.Encode(a, s.Subject, model.Options{Purpose: model.Scenario, Ticks: ticks, Steady: true})
		}
		run := s.likeTurns[ticks]
		if run.Beyond != "" {
			return nil
		}
		example, answer := run.Example(run.Broken(s.claim))
		if example != nil {
			return s.breaking(example)
		}
		if answer == solver.Unknown || run.Size() > searchNodes {
			return nil
		}
	}
	return nil
}

// inOwnHistory spends all the rows of earlier calls on the tools that bear on the claim, and then goes further back with them.
func (s *search) inOwnHistory() *Counterexample {
	if found := s.within(s.oneTick(false, s.claim)); found != nil {
		return found
	}
	return s.within(s.oneTick(true, s.claim))
}

func (s *search) oneTick(long bool, focus *ast.Claim) *model.Run {
	a := s.newAlgebra(1)
	a.Hopeful = true
	return model.Encode(a, s.Subject, model.Options{Purpose: model.Scenario, Ticks: 1, Long: long, Focus: focus})
}

func (s *search) within(run *model.Run) *Counterexample {
	if run.Beyond != "" {
		return nil
	}
	example, _ := run.Example(run.Broken(s.claim))
	if example == nil {
		return nil
	}
	return s.breaking(example)
}

// aboutNoCall reports whether nothing in the agent calls any tool of a claim. One whose calls the policy blocks does count as called.
func (v *verifier) aboutNoCall(claim *ast.Claim) bool {
	if claim.Kind == ast.Always {
		return false
	}
	for _, tool := range claim.Tools {
		if len(v.calls[tool.Text]) > 0 || len(v.byTool[tool.Text]) > 0 || v.Agent.DelegateNamed[tool.Text] != nil {
			return false
		}
		if tool.Text == ast.EveryTool && len(v.calls)+len(v.Agent.DelegateNamed) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(v.proof.Sites, func(site *model.Site) bool { return model.Names(claim, site.Scope.Name) })
}

// noteVacuous flags a claim about a tool that can never be called.
func (v *verifier) noteVacuous(t *Theorem, claim *ast.Claim) {
	for _, tool := range claim.Tools {
		passes := func(site *model.Site) bool {
			return (site.Scope.Name == tool.Text || tool.Text == ast.EveryTool) && v.ask(site.Passes) != solver.Impossible
		}
		if sites := v.byTool[tool.Text]; len(sites) > 0 && v.passesAtOnce(sites[0]) {
			continue
		}
		if !slices.ContainsFunc(v.byTool[tool.Text], passes) && !slices.ContainsFunc(v.proof.Sites, passes) {
			t.find("V203", diag.Warning, Proved, tool, "the claim `%s` says nothing about `%s`, which can never be called",
				claim.Name.Text, tool.Text)
			return
		}
	}
}
