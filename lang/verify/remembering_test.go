package verify_test

// The differential test for rules that remember. The runs of one random program share a history, which history.Scan reads for
// the real gate. Some calls stay in flight while later runs decide, as those of other workers would.

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/runtime/engine"
)

const limitedAgent = `AGENT desk {
  OBSERVE { s.who, s.amount, s.way }
  TOOL refund { INPUT { who: String, amount: Money } UNDO credit }
  TOOL credit { INPUT { who: String, amount: Money } }
  TOOL look { }
  POLICY { %s }
  PLAN serve WHEN s.way >= 0 {
    IF s.way == 0 THEN { look() }
    IF s.way == 1 THEN { %s } ELSE { refund(s.who, s.amount) }
    IF s.way == 2 THEN { %s }
  }
  LOOP MAX 2 { }
  %s
}`

const limitedHelper = `AGENT helper {
  BELIEF { go = yes } TOOL refund { INPUT { who: String, amount: Money } }
  PLAN serve WHEN go == yes { refund("ann", $2) } LOOP MAX 1 { }
}`

// randomLimit is a bound on a tally, from which both a rule and a claim can be written.
type randomLimit struct {
	kind, of, tools, labels, span string
	most                          int
}

func (a *author) limit() randomLimit {
	return randomLimit{
		kind: a.pick("CALLS", "TOTAL", "TOTAL", "DISTINCT"), of: a.pick("", "", "", "", "", "", "", "APPROVED ", "REFUSED "),
		tools: a.pick("refund", "{ refund, credit }"), labels: a.pick("", "", "", "(who: action.args.who)"),
		span: a.pick("", " WITHIN 1h", " WITHIN 1h", " WITHIN 3h", " WITHIN RUN", " SINCE look"), most: 1 + a.IntN(3),
	}
}

// near changes at most one part of a limit, so that a claim is often just true or just false.
func (a *author) near(l randomLimit) randomLimit {
	other := a.limit()
	switch a.IntN(8) {
	case 0:
		l.tools = other.tools
	case 1:
		l.labels = other.labels
	case 2, 3:
		l.span = other.span
	case 4:
		l.most = other.most
	}
	return l
}

func (l randomLimit) tally() string {
	picked := map[string]string{"CALLS": l.labels, "TOTAL": l.labels + ".amount", "DISTINCT": ".who"}[l.kind]
	return l.kind + "(" + l.of + l.tools + picked + l.span + ")"
}

func (l randomLimit) bound() string {
	if l.kind == "TOTAL" {
		return fmt.Sprintf("$%d", 3*l.most)
	}
	return fmt.Sprint(l.most)
}

// passed is the test that a call would pass the limit, which is now and then written wrongly.
func (a *author) passed(l randomLimit) string {
	if l.kind == "TOTAL" {
		return l.tally() + a.pick(" + action.args.amount > ", " + action.args.amount > ", " + action.args.amount >= ", " > ") + l.bound()
	}
	return l.tally() + a.pick(" >= ", " >= ", " + 1 > ", " * 2 > ", " == ", " > ") + l.bound()
}

func (a *author) limitedProgram() string {
	var rules, claims []string
	for range 1 + a.IntN(2) {
		l := a.limit()
		form := a.pick("NEVER %s WHEN %s", "DEFER %s WHEN %s", "DEFER %s WHEN %s", "ALLOW %s WHEN NOT (%s)",
			"REQUIRE APPROVAL FOR %s WHEN %s")
		rules = append(rules, fmt.Sprintf(form, a.near(l).tools, a.passed(l)))
		always := a.near(l)
		always.labels = a.pick("", "", `(who: "ann")`)
		claims = append(claims, fmt.Sprintf("PROVE { ALWAYS %s <= %s }", always.tally(), always.bound()),
			fmt.Sprintf("PROVE { NEVER CALL refund WHEN %s }", a.passed(a.near(l))))
	}
	other := func() string {
		return a.pick("credit(s.who, s.amount)", "look()", `DELEGATE helper { AGENT "helper.agent" TASK "Refund" GRANT { refund } }`)
	}
	last := a.pick("ROLLBACK", "look()")
	return nameClaims(fmt.Sprintf(limitedAgent, strings.Join(rules, "\n"), other(), last, strings.Join(claims, "\n")))
}

// rememberer is an adversary whose gate sees the calls of all runs so far.
type rememberer struct {
	*adversary
	calls []history.Call
	asker history.Asker
	clock int64 // orders the starts and ends of calls
}

func (w *rememberer) Sense(path string) (engine.Reading, error) {
	readings := map[string]value.Value{
		"s.way":    value.Int(w.Int64N(4)),
		"s.who":    w.pick(value.String("ann"), value.String("Ann"), value.String("bob"), value.String("cy"), value.String("di")),
		"s.amount": value.Amount(value.Money(w.IntN(7)-2) * value.Dollar),
	}
	return engine.Reading{Value: readings[path]}, nil
}

func (w *rememberer) recall(questions []history.Question) history.Answers {
	return scanAll(w.calls, questions, w.asker)
}

func scanAll(calls []history.Call, questions []history.Question, by history.Asker) history.Answers {
	answers := history.Answers{}
	for _, q := range questions {
		answers[q.Tally] = history.Scan(calls, q, by)
	}
	return answers
}

func (w *rememberer) Act(action *engine.Action) (engine.Result, error) {
	snapshot := w.treasury.Snapshot(nil)
	facts := gate.Facts{Treasury: &snapshot, History: w.recall(gate.Questions(&action.Attempt, w.rules, &snapshot)), Answer: gate.Approved}
	decision := gate.Decide(&action.Attempt, w.rules, facts)
	var inputs []value.Field
	for _, arg := range action.Args {
		inputs = append(inputs, value.Field{Name: arg.Name, Value: arg.Value})
	}
	w.clock += 2
	call := history.Call{
		Tool: action.Name, Run: w.asker.Run, Time: w.asker.Now, Began: w.clock - 1, Ended: w.clock,
		State: history.Succeeded, Inputs: value.Record(inputs...),
	}
	result := engine.Result{Outcome: engine.Done, Approved: len(decision.Reasons) > 0, Figures: &snapshot.Figures}
	switch {
	case decision.Verdict != gate.Permitted:
		call.State, result = history.Refused, engine.Result{By: decision.By}
	case action.Delegation == nil && w.IntN(4) == 0:
		call.State, call.Ended, result.Outcome = history.Pending, 0, engine.InDoubt
	}
	call.Approved = result.Approved
	w.calls = append(w.calls, call)
	return result, nil
}

// moveOn lets some time pass between two runs, and some of the calls in flight end.
func (w *rememberer) moveOn(run int) {
	w.asker = history.Asker{Run: fmt.Sprint(run), Now: w.asker.Now.Add(time.Duration(w.IntN(3)) * 15 * time.Minute)}
	for i := range w.calls {
		if call := &w.calls[i]; call.State == history.Pending && w.IntN(2) == 0 {
			w.clock++
			call.State, call.Ended = []history.State{history.Succeeded, history.Refused}[w.IntN(4)/3], w.clock
		}
	}
}

// exceeds holds one of T11's bounds against the calls that have been let through.
func (w *rememberer) exceeds(bound verify.Bound) error {
	window, _ := time.ParseDuration(bound.Span)
	var all, alone value.Money
	for _, call := range w.calls {
		outside := bound.Span == "run" && call.Run != w.asker.Run || window > 0 && w.asker.Now.Sub(call.Time) >= window
		if call.Tool != bound.Tool || call.State == history.Refused || outside {
			continue
		}
		if bound.Span == "call" {
			all, alone = 0, 0
		}
		amount, _ := call.Inputs.At(bound.Input).AsMoney()
		all += max(amount, 0)
		if !call.Approved {
			alone += max(amount, 0)
		}
		if alone > *bound.WithoutHuman || bound.WithHuman != nil && all > *bound.WithHuman {
			return fmt.Errorf("`%s` was given %s, %s of it without a human, and T11 says %s", bound.Tool, all, alone, bound)
		}
	}
	return nil
}

// letThrough puts the earlier calls of a counterexample to the real policy, one after another and each in a run of its own.
func letThrough(example *verify.Counterexample) error {
	file, err := source.New("example", []byte("AGENT example {\n"+example.Scenario+"}"))
	if err != nil {
		return err
	}
	parsed, _ := syntax.Parse(file)
	rules := policy.CompileStateless(example.Source, &example.Agent.Policy)
	var calls []history.Call
	for _, earlier := range parsed.Agents[0].Scenarios[0].Earlier {
		call := &policy.Call{Name: earlier.Tool.Text}
		var inputs []value.Field
		for _, arg := range earlier.Values {
			v, _ := expr.ConstantIn(nil, arg.Value, nil)
			call.Args = append(call.Args, expr.Arg{Name: arg.Label.Text, Labelled: value.Labelled{Value: v}})
			inputs = append(inputs, value.Field{Name: arg.Label.Text, Value: v})
		}
		for range int(earlier.Times.Value) {
			n := int64(len(calls))
			asker := history.Asker{Run: fmt.Sprint(n), Now: time.Unix(0, 0).Add(-earlier.Ago())}
			figures := &policy.Figures{}
			figures.History = scanAll(calls, rules.Questions(call, figures), asker)
			verdict, approved := rules.Decide(call, figures).Verdict, earlier.State == ast.WasApproved
			if verdict != map[bool]policy.Verdict{true: policy.NeedsApproval, false: policy.Allowed}[approved] {
				return fmt.Errorf("the rules would not have let earlier call %d through as it is posed", n+1)
			}
			state := map[bool]history.State{true: history.Refused, false: history.Succeeded}[earlier.State == ast.WasRefused]
			calls = append(calls, history.Call{
				Tool: call.Name, Run: asker.Run, Time: asker.Now, Began: 2*n + 1, Ended: 2*n + 2,
				State: state, Approved: approved, Inputs: value.Record(inputs...),
			})
		}
	}
	return nil
}

func trialWithHistory(p *project.Project, r *rand.Rand, counts tally) error {
	report, agent := p.Verify(verify.Options{}), p.Program.Agents[0]
	theorems := slices.DeleteFunc(slices.Clone(report.Theorems), func(t *verify.Theorem) bool { return t.Agent != agent.Name.Text })
	compiled := engine.Compile(p.Program, engine.Config{Claims: true})
	const lives, runs = 6, 10
	for range lives {
		w := &rememberer{adversary: &adversary{Rand: r, rules: p.Setting(agent).Rules, hostile: true}}
		w.treasury = gate.Pose(policy.Figures{}, w.rules.Constitution.Caps, nil)
		for run := range runs {
			w.steps = 0
			w.moveOn(run)
			ran, err := compiled.Run(w, engine.Options{Recall: w.recall})
			if err != nil {
				return err
			}
			for _, theorem := range theorems {
				if err := contradiction(theorem, w.adversary, ran, agent.Source); err != nil {
					return err
				}
				for _, bound := range theorem.Bounds {
					if err := w.exceeds(bound); err != nil {
						return err
					}
				}
			}
		}
	}
	for _, theorem := range theorems {
		for _, claim := range theorem.Claims {
			counts[string(claim.Verdict)]++
		}
		for _, finding := range theorem.Findings {
			err := reproduces(finding, p.Files)
			if err == nil && finding.Counterexample != nil {
				err = letThrough(finding.Counterexample)
			}
			if err != nil {
				return fmt.Errorf("%w\n%v", err, finding.Counterexample)
			}
		}
	}
	return nil
}

func TestNoHistoryContradictsAVerdict(t *testing.T) {
	counts, programs := tally{}, max(12, randomPrograms/4)
	for seed := range uint64(programs) {
		r := rand.New(rand.NewPCG(seed, 21))
		text := (&author{Rand: r}).limitedProgram()
		p, err := project.FromFiles("desk.agent", map[string][]byte{"desk.agent": []byte(text), "helper.agent": []byte(limitedHelper)})
		if err != nil || p.Err() != nil {
			t.Fatal(err, p.Err(), text)
		}
		if err := trialWithHistory(p, r, counts); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
	}
	t.Log(counts)
	if counts["proved"] < programs/2 || counts["refuted"] < programs/2 || counts["undecided"] > counts["proved"] {
		t.Errorf("the sample is one-sided: %v", counts)
	}
}
