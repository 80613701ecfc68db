package verify_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// fixedWorld gives the same answer to the same question in the same tick, so that two programs can be run in one world.
type fixedWorld struct {
	seed        uint64
	host        *project.Project
	rules       gate.Rules
	treasury    *gate.Posed
	tick, steps int
	calls       []ruledCall
	past        past
}

// ruledCall is a call, and how far the gate let it go.
type ruledCall struct {
	tool, args string
	leeway     int
}

const (
	refused = iota
	deferred
	withHuman
	alone
)

// asked returns an adversary whose chances depend on nothing but the question.
func (w *fixedWorld) asked(question string) *adversary {
	h := fnv.New64a()
	fmt.Fprint(h, question, w.tick)
	return &adversary{Rand: rand.New(rand.NewPCG(w.seed, h.Sum64())), hostile: w.seed%2 == 1}
}

func (w *fixedWorld) Step() error {
	w.steps++
	if w.steps > 1500 {
		return errLongRun
	}
	return nil
}

func (w *fixedWorld) Tick(_ string, tick int) error {
	w.tick = tick
	return nil
}

func (w *fixedWorld) Notify(string) error              { return nil }
func (w *fixedWorld) Now() (time.Time, error)          { return w.asked("clock").Now() }
func (w *fixedWorld) Figures() (policy.Figures, error) { return w.treasury.Snapshot(nil).Figures, nil }

func (w *fixedWorld) Events(agent string) ([]engine.Event, error) {
	return w.asked("events").Events(agent)
}

func (w *fixedWorld) Consult(request *engine.Request) (engine.Reply, error) {
	return w.asked("oracle").Consult(request)
}

func (w *fixedWorld) Ask(question engine.Question) (engine.Reading, error) {
	return w.asked("operator").Ask(question)
}

func (w *fixedWorld) Sense(path string) (engine.Reading, error) {
	for _, fact := range w.host.Host.Facts {
		if fact.Path == path {
			return engine.Reading{Value: fact.Value}, nil
		}
	}
	if path == "s.depth" && w.seed%2 == 0 {
		return engine.Reading{}, nil // the other sensors are seldom silent
	}
	return engine.Reading{Value: w.asked(path).valueFor(path), External: !w.host.Host.Trusted(path)}, nil
}

func (w *fixedWorld) Act(action *engine.Action) (engine.Result, error) {
	payment, _ := gate.PaymentOf(&action.Call)
	snapshot := w.treasury.Snapshot(payment)
	facts := gate.Facts{Treasury: &snapshot, History: w.past.answer(gate.Questions(&action.Attempt, w.rules, &snapshot))}
	call := ruledCall{tool: action.Name, leeway: alone}
	for _, arg := range action.Args {
		call.args += " " + arg.Value.String()
	}
	decision := gate.Decide(&action.Attempt, w.rules, facts)
	if decision.AwaitsOwner() {
		call.leeway, facts.Answer = withHuman, gate.Approved
		decision = gate.Decide(&action.Attempt, w.rules, facts)
	}
	if decision.Verdict != gate.Permitted {
		call.leeway = refused
	}
	if decision.Verdict != gate.Permitted && decision.Rule != nil && decision.Rule.Kind == ast.Defer {
		call.leeway = deferred
	}
	w.calls = append(w.calls, call)
	outputs := value.Record(value.Field{Name: "n", Value: w.asked(call.tool + call.args).valueFor("n")})
	w.past.add(action, call.leeway, outputs)
	if call.leeway < withHuman {
		return engine.Result{By: decision.By}, nil
	}
	if payment != nil {
		w.treasury.Settle(payment)
	}
	return engine.Result{Outcome: engine.Done, Approved: call.leeway == withHuman, Outputs: outputs, Figures: &snapshot.Figures}, nil
}

// fixedRun is what a program did in one world.
type fixedRun struct {
	calls       []ruledCall
	breaksClaim bool
	cutShort    bool
}

// runIn runs a program in one world. In every fifth, earlier runs have used up the budget of `work`.
func runIn(p *project.Project, compiled *engine.Program, seed uint64) fixedRun {
	return runAfter(past{}, p, compiled, seed)
}

func runAfter(earlier past, p *project.Project, compiled *engine.Program, seed uint64) fixedRun {
	agent := p.Program.Agents[0]
	w := &fixedWorld{seed: seed, host: p, rules: p.Setting(agent).Rules, past: earlier}
	figures := policy.Figures{Balance: 100 * value.Dollar}
	for _, strategy := range agent.Strategies {
		left := strategy.Budget.Value
		if strategy.Name.Text == "work" && seed%5 == 0 {
			left = 0
		}
		figures.Strategies = append(figures.Strategies, policy.StrategyFigures{Name: strategy.Name.Text, Left: left})
	}
	w.treasury = gate.Pose(figures, w.rules.Constitution.Caps, nil)
	ran, err := compiled.Run(w, engine.Options{})
	return fixedRun{calls: w.calls, breaksClaim: len(ran.Broken) > 0, cutShort: err != nil}
}

// edits are small changes, each made at one of the places where its pattern is found.
var edits = []struct{ pattern, to string }{
	{`\b[0-2]\b`, "3"}, {`\b[1-4]\b`, "0"}, {`\byes\b`, "no"}, {`\bno\b`, "yes"}, {`\bred\b`, "blue"}, {` > `, " >= "}, {` == `, " != "},
	{`ABSTAIN BELOW 0.9`, ""}, {`DEFAULT (no|green|1)`, ""}, {`REQUIRES \{[^}]*\}`, ""}, {`GRANT \{ act \}`, ""}, {`UNDO mark`, ""},
	{`ON UNKNOWN DEGRADE 0`, ""}, {`BUDGET \$100`, "BUDGET $$1"}, {`(?m)^  (POLICY|PLAN|EVENT|LOOP|DECIDE|ON|HYPOTHESIS) .*$`, ""},
	{`SET \w+ = \w+`, "ESCALATE"}, {`(mark\(\)|look\(s.level\))`, "ESCALATE"}, {`(SET \w+ = \w+), (\w+\([\w.]*\))`, "$2, $1"},
	{`TOOL ship`, "POLICY { NEVER mark } TOOL ship"}, {`TOOL ship`, "POLICY { NEVER look WHEN x > 1 } TOOL ship"},
	{`TOOL ship`, "POLICY { REQUIRE APPROVAL FOR act WHEN s.other > 1 } TOOL ship"},
	{`TOOL ship`, "PLAN extra WHEN s.other > 1 { SET unread = 1 } TOOL ship"}, {`SET `, "SET unread = s.level, SET "},
	{`SET `, "VERIFY { s.level > 0 OR done == no }, SET "}, {`\{ SET`, "{ // a remark\n SET"}, {`MAX 2`, "MAX 3"}, {`MAX [34]`, "MAX 1"},
}

// edited returns the files with one edit, in the program, the delegate or the host file.
func edited(r *rand.Rand, files map[string][]byte) map[string][]byte {
	name := "random.agent"
	if r.IntN(6) == 0 {
		names := slices.Sorted(maps.Keys(files))
		name = names[r.IntN(len(names))]
	}
	for {
		edit, text := edits[r.IntN(len(edits))], files[name]
		pattern := regexp.MustCompile(edit.pattern)
		places := pattern.FindAllSubmatchIndex(text, -1)
		if len(places) == 0 {
			continue
		}
		at, changed := places[r.IntN(len(places))], maps.Clone(files)
		changed[name] = slices.Concat(text[:at[0]], pattern.Expand(nil, []byte(edit.to), text, at), text[at[1]:])
		return changed
	}
}

// pairOf returns a random program and an edit of it, either way round, which both pass the checker.
func pairOf(r *rand.Rand) (old, now *project.Project) {
	for {
		files := checkedProgram(r).Files
		files["random.host.toml"] = []byte(fmt.Sprintf("[facts]\n\"s.other\" = %d\n", r.IntN(5)))
		old, _ = project.FromFiles("random.agent", files)
		now, _ = project.FromFiles("random.agent", edited(r, files))
		if old.Err() != nil || now.Err() != nil {
			continue
		}
		if r.IntN(3) == 0 {
			return now, old
		}
		return old, now
	}
}

// belies returns how two runs in one world contradict what `diff` said of their programs.
func belies(d *verify.Difference, before, after []ruledCall) error {
	said := map[verify.Change]bool{}
	for _, t := range d.Tools {
		said[t.Change] = true
	}
	if said[verify.Tighter] && d.AsTight() {
		if !partsByRefusal(before, after) {
			return errors.New("it is tighter, and the runs part elsewhere than at a call that it holds back")
		}
	}
	ruled := func(t verify.ToolDiff) bool {
		return t.Change != verify.Same && !strings.HasPrefix(t.Reason, "its calls may differ")
	}
	if slices.ContainsFunc(d.Tools, ruled) {
		return nil
	}
	for _, t := range d.Tools {
		// Another agent of the file may have a tool of the same name.
		differs := func(other verify.ToolDiff) bool { return other.Tool == t.Tool && other.Change != verify.Same }
		if !slices.ContainsFunc(d.Tools, differs) && !slices.Equal(passedOf(before, t.Tool), passedOf(after, t.Tool)) {
			return errors.New("`" + t.Tool + "` is the same, and its calls are not")
		}
	}
	return nil
}

// partsByRefusal reports whether two runs agree until the second holds a call back, if it ever does.
func partsByRefusal(before, after []ruledCall) bool {
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	if same < min(len(before), len(after)) && before[same].tool == after[same].tool && before[same].args == after[same].args {
		return after[same].leeway < before[same].leeway
	}
	// A tool that is shut, or no longer called, may come up anywhere or nowhere.
	neverPasses := func(calls []ruledCall) bool { return same < len(calls) && len(passedOf(after, calls[same].tool)) == 0 }
	return slices.Equal(before, after) || neverPasses(before) || neverPasses(after)
}

func passedOf(calls []ruledCall, tool string) []ruledCall {
	return slices.DeleteFunc(slices.Clone(calls), func(c ruledCall) bool { return c.tool != tool || c.leeway < withHuman })
}

func TestNoPairOfRunsContradictsADiff(t *testing.T) {
	t.Parallel()
	const worlds = 12
	pairs, counts := 150+2*randomPrograms, tally{}
	for seed := range uint64(pairs) {
		old, now := pairOf(rand.New(rand.NewPCG(seed, 19)))
		d, err := old.Diff(now)
		if err != nil {
			t.Fatal(err)
		}
		counts[fmt.Sprint("as tight: ", d.AsTight())]++
		first, second := engine.Compile(old.Program, engine.Config{}), engine.Compile(now.Program, engine.Config{})
		for world := range uint64(worlds) {
			before, after := runIn(old, first, seed*worlds+world), runIn(now, second, seed*worlds+world)
			if err := belies(d, before.calls, after.calls); err != nil && !before.cutShort && !after.cutShort {
				t.Fatalf("seed %d, world %d: %v\n%v\n%v\n%v\n%s\n%s",
					seed, world, err, d.Tools, before, after, old.Source.Text, now.Source.Text)
			}
			if !slices.Equal(before.calls, after.calls) {
				counts["runs that differ"]++
			}
		}
	}
	t.Log(counts)
	if counts["as tight: true"] < pairs/10 || counts["runs that differ"] < pairs {
		t.Errorf("the sample is one-sided: %v", counts)
	}
}
