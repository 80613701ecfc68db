package verify_test

// The differential test for guards. Random calls go through the real engine and the real gate, and share one history.

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// How far a call got.
const (
	gotNowhere = iota
	gotThroughWithHuman
	gotThroughAlone
)

// caller is the world of a guard, in which a human approves whatever they are asked.
type caller struct {
	*rememberer
	// pauses says that a call may wait, and have its sensors read again. Otherwise each answer is the same for the whole call.
	pauses  bool
	answers map[string]value.Value
	sure    *float64
	got     int
}

func newCaller(p *project.Project, r *rand.Rand) *caller {
	w := &caller{rememberer: &rememberer{adversary: &adversary{Rand: r, rules: p.Setting(p.Program.Agents[0]).Rules, hostile: true}}}
	w.unpaused = map[string]bool{}
	figures := policy.Figures{Balance: 100 * value.Dollar, Strategies: []policy.StrategyFigures{{Name: "work", Left: 100 * value.Dollar}}}
	w.treasury = gate.Pose(figures, w.rules.Constitution.Caps, nil)
	return w
}

// change gives the sensors and the judge new answers.
func (w *caller) change() {
	w.sure = []*float64{nil, new(0.3), new(0.85), new(1.0)}[w.IntN(4)]
	w.answers = map[string]value.Value{
		"s.level": w.valueFor("s.level"), "s.flag": w.valueFor("s.flag"), "risky": w.valueFor("flag"),
		"s.friends": w.pick(value.Value{}, value.List(), value.List(value.String("ann")),
			value.List(value.String("a@red.test"), value.Int(1))),
	}
}

func (w *caller) Sense(path string) (engine.Reading, error) {
	return engine.Reading{Value: w.answers[path]}, nil
}

func (w *caller) Consult(request *engine.Request) (reply engine.Reply, _ error) {
	for _, field := range request.Fields {
		reply.Answers = append(reply.Answers, engine.Answer{Field: field.Name, Value: w.answers[field.Name], P: w.sure})
	}
	return reply, nil
}

func (w *caller) Act(action *engine.Action) (engine.Result, error) {
	if w.pauses && w.IntN(4) == 0 {
		w.change()
		return w.recheck(), nil
	}
	result, err := w.rememberer.Act(action)
	switch {
	case result.Outcome == engine.Refused:
	case result.Approved:
		w.got = gotThroughWithHuman
	default:
		w.got = gotThroughAlone
	}
	return result, err
}

func (w *caller) call(compiled *engine.Program, call *engine.Incoming) engine.Report {
	w.steps, w.got = 0, gotNowhere
	ran, _ := compiled.Run(w, engine.Options{Call: call, Recall: w.recall})
	return ran
}

// trialOfGuard verifies a random guard, makes random calls of it, and returns the first thing that contradicts the verdicts.
func trialOfGuard(seed uint64, counts tally) error {
	r := rand.New(rand.NewPCG(seed, 22))
	_, p := (&author{Rand: r}).checkedGuard()
	report, compiled := p.Verify(verify.Options{}), engine.Compile(p.Program, engine.Config{Claims: true})
	const lives, calls = 10, 60
	for range lives {
		w := newCaller(p, r)
		w.pauses = true
		for run := range calls {
			w.moveOn(run)
			w.change()
			call := w.incoming()
			if err := w.contradicts(report.Theorems, call, w.call(compiled, call), p); err != nil {
				return fmt.Errorf("seed %d: %s%v: %w\n%s", seed, call.Tool, call.Args, err, p.Source.Text)
			}
		}
	}
	for _, theorem := range report.Theorems {
		for _, claim := range theorem.Claims {
			counts[string(claim.Verdict)]++
		}
		for _, access := range theorem.Tools {
			counts["runs "+string(access.Runs)]++
		}
		for _, finding := range theorem.Findings {
			counts[string(finding.Code)]++
			if err := reproduces(finding, p.Files); err != nil {
				return fmt.Errorf("seed %d: %w\n%v\n%s", seed, err, finding.Counterexample, p.Source.Text)
			}
		}
	}
	return nil
}

func (w *caller) contradicts(theorems []*verify.Theorem, call *engine.Incoming, ran engine.Report, p *project.Project) error {
	most := map[verify.Runs]int{
		verify.NeverRuns: gotNowhere, verify.OnlyWithHuman: gotThroughWithHuman,
		verify.WithoutHuman: gotThroughAlone, verify.RunsUndecided: gotThroughAlone,
	}
	for _, theorem := range theorems {
		if err := contradiction(theorem, w.adversary, ran, p.Source); err != nil {
			return err
		}
		for _, bound := range theorem.Bounds {
			if err := w.exceeds(bound); err != nil {
				return err
			}
		}
		for _, access := range theorem.Tools {
			if access.Tool == call.Tool && w.got > most[access.Runs] {
				return fmt.Errorf("it is said to run %s", access.Runs.Words())
			}
		}
	}
	return nil
}

func TestNoCallContradictsTheVerdictsOnAGuard(t *testing.T) {
	counts, guards := tally{}, max(12, randomPrograms/10)
	for seed := range uint64(guards) {
		if err := trialOfGuard(seed, counts); err != nil {
			t.Fatal(err)
		}
	}
	t.Log(counts)
	fewest := min(counts["proved"], counts["refuted"],
		4*counts["runs without_human"], 4*counts["runs never"], 12*counts["runs only_with_human"])
	if fewest < guards || counts["V202"] > counts["proved"]/3 {
		t.Errorf("the sample is one-sided: %v", counts)
	}
}

// TestABrokenEncodingOfAGuardIsNoticed takes every restriction to apply, whatever its guard.
func TestABrokenEncodingOfAGuardIsNoticed(t *testing.T) {
	sound := model.GuardApplies
	defer func() { model.GuardApplies = sound }()
	model.GuardApplies = func(symbolic.Truth) solver.Formula { return solver.True }
	for seed := range uint64(20) {
		if trialOfGuard(seed, tally{}) != nil {
			return
		}
	}
	t.Error("no call contradicted the verdicts of a broken encoding")
}

// edited returns a guard that has one part of another in place of its own, or lacks one.
func (a *author) edited(parts guardParts) *project.Project {
	names := slices.Sorted(maps.Keys(parts))
	for {
		changed, name := maps.Clone(parts), a.pick(names...)
		changed[name] = a.pick(a.guardParts()[name], a.guardParts()[name], "")
		if p, err := changed.load(); err == nil && changed[name] != parts[name] {
			return p
		}
	}
}

func TestNoCallContradictsTheDiffOfTwoGuards(t *testing.T) {
	counts, pairs := tally{}, max(40, randomPrograms/4)
	for seed := range uint64(pairs) {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 23))}
		parts, old := a.checkedGuard()
		now := a.edited(parts)
		if a.chance(2) {
			old, now = now, old
		}
		difference, err := old.Diff(now)
		if err != nil {
			t.Fatal(err)
		}
		said := map[string]verify.Change{}
		for _, tool := range difference.Tools {
			said[tool.Tool] = tool.Change
			counts[string(tool.Change)]++
		}
		if err := compareCalls(old, now, said, a.Rand); err != nil {
			t.Fatalf("seed %d: %v\n%s\n%s", seed, err, old.Source.Text, now.Source.Text)
		}
	}
	t.Log(counts)
	if counts["same"] < 3*pairs || counts["tighter"] == 0 || counts["looser"] == 0 {
		t.Errorf("the sample is one-sided: %v", counts)
	}
}

// compareCalls makes each call of both versions, after the same earlier calls.
func compareCalls(old, now *project.Project, said map[string]verify.Change, r *rand.Rand) error {
	before, after := engine.Compile(old.Program, engine.Config{}), engine.Compile(now.Program, engine.Config{})
	w := newCaller(old, r)
	for run := range 400 {
		if run%20 == 0 {
			w.calls = nil
		}
		w.moveOn(run)
		w.change()
		call, earlier := w.incoming(), slices.Clone(w.calls)
		w.call(before, call)
		got := w.got
		w.calls = earlier
		w.call(after, call)
		if change := said[call.Tool]; change == verify.Same && w.got != got || change == verify.Tighter && w.got > got {
			return fmt.Errorf("%s is said to be %s, and %v got from %d to %d with %v", call.Tool, change, call.Args, got, w.got, w.answers)
		}
	}
	return nil
}

// TestEachToolOfALargeGuardIsProvedApart has more tools write one variable than an encoding keeps the history of.
func TestEachToolOfALargeGuardIsProvedApart(t *testing.T) {
	parts := guardParts{}
	for i := range 60 {
		parts[fmt.Sprint("tool ", i)] = fmt.Sprintf(`TOOL t%[1]d { INPUT { n: Int } }
			ON CALL t%[1]d { SET ok = action.args.n < %[1]d }
			PROVE { NEVER CALL t%[1]d WHEN n >= %[1]d }`, i)
		parts[fmt.Sprint("rules ", i)] = fmt.Sprintf("ALLOW t%d WHEN ok", i)
	}
	p, err := parts.load()
	if err != nil {
		t.Fatal(err)
	}
	for _, theorem := range p.Verify(verify.Options{}).Theorems {
		if !holds(theorem.Verdict) {
			t.Error(theorem)
		}
	}
}

func TestAnAmendmentCannotChangeAnOnCall(t *testing.T) {
	const tool = "TOOL mail { INPUT { to: String } }"
	old, err := guardParts{"tool": tool, "entry": "ON CALL mail { SET host = domain(action.args.to) }"}.load()
	if err != nil {
		t.Fatal(err)
	}
	proposed, err := guardParts{"tool": tool}.load()
	if err != nil {
		t.Fatal(err)
	}
	if got := impact.GuardChange(old.Program, proposed.Program, impact.Bindings{}, false); got != "it changes the ON CALL of `mail`" {
		t.Errorf("dropping it gives %q", got)
	}
	if got := impact.GuardChange(old.Program, old.Program, impact.Bindings{}, false); got != "" {
		t.Errorf("keeping it gives %q", got)
	}
}
