package verify_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// adversary is a world that answers at random, behind the real gate.
type adversary struct {
	*rand.Rand
	rules    gate.Rules
	treasury *gate.Posed
	// hostile worlds pause runs and send payloads with any keys. T1 promises nothing of those.
	hostile bool
	agent   *program.Agent
	// columns says that the paths under `s` are the cells of one input record, and so the same for the whole run.
	columns  bool
	steady   map[string]value.Value // most sensors change seldom
	steps    int
	waited   bool
	approved bool
	// unpaused holds the sensors that have been read since the last pause.
	unpaused map[string]bool

	blocked, passed []decidedCall
	// doomed holds the calls that were refused for their written arguments alone, and so would be in every run.
	doomed []decidedCall
	paid   value.Money // without a human
}

// decidedCall is a call and the rule that blocked it, if one did.
type decidedCall struct {
	name string
	span source.Span
	rule *ast.Rule
}

var errLongRun = errors.New("the run is long enough")

func (w *adversary) Step() error {
	w.steps++
	if w.steps > 1500 {
		return errLongRun
	}
	return nil
}

func (w *adversary) Tick(string, int) error           { return nil }
func (w *adversary) Notify(string) error              { return nil }
func (w *adversary) Now() (time.Time, error)          { return time.Unix(w.Int64N(1<<31), 0).UTC(), nil }
func (w *adversary) Figures() (policy.Figures, error) { return w.treasury.Snapshot(nil).Figures, nil }

func (w *adversary) pick(from ...value.Value) value.Value { return from[w.IntN(len(from))] }

func (w *adversary) anything() value.Value {
	return w.pick(value.Value{}, value.Value{}, value.Real(1.5), value.Real(1e-7), value.Int(-1), value.String("2"), value.Bool(true),
		value.Bool(false),
		value.Amount(2*value.Dollar), value.Symbol("yes"), value.String("red"), value.Symbol("none"), value.List(value.Int(1)))
}

func (w *adversary) valueFor(path string) value.Value {
	number := value.Int(w.Int64N(5))
	switch {
	case w.IntN(5) == 0:
		return w.anything()
	case strings.HasSuffix(path, "flag"), path == "urgent", path == "answer", path == "spare":
		return w.pick(value.Symbol("yes"), value.Symbol("no"))
	case strings.HasSuffix(path, "mode"), path == "kind":
		return w.pick(value.Symbol("red"), value.Symbol("blue"), value.String("green"),
			w.pick(value.String(" Red"), value.String("RED"), value.String("a@Red.test"), value.String("https://blue.test/")))
	case path == "s.items":
		return value.List(slices.Repeat([]value.Value{number, value.Record(value.Field{Name: "n", Value: number}), value.String("1")},
			2)[:w.IntN(6)]...)
	case path == "order":
		return value.Record(value.Field{Name: "total", Value: number}, value.Field{Name: "lines", Value: w.lines()})
	}
	return number
}

// lines is a short list of records, a few of which lack their field.
func (w *adversary) lines() value.Value {
	lines := make([]value.Value, w.IntN(3))
	for i := range lines {
		lines[i] = value.Record()
		if n := w.valueFor("n"); n.Defined() {
			lines[i] = value.Record(value.Field{Name: "n", Value: n})
		}
	}
	return value.List(lines...)
}

func (w *adversary) Sense(path string) (engine.Reading, error) {
	isColumn := w.columns && value.Under(path, "s")
	if _, ok := w.steady[path]; !ok || w.IntN(3) == 0 && !isColumn {
		w.steady[path] = w.valueFor(path)
	}
	afterPause := !w.unpaused[path]
	w.unpaused[path] = true
	return engine.Reading{Value: w.steady[path], AfterPause: afterPause}, nil
}

// recheck ends a pause. A hostile world also resumes runs of the first release.
func (w *adversary) recheck() engine.Result {
	clear(w.unpaused)
	current := !w.hostile || w.IntN(4) > 0
	return engine.Result{Outcome: engine.Recheck, Conditions: current, Survey: current}
}

func (w *adversary) record() value.Value {
	keys := []string{"n"}
	if w.hostile {
		keys = append(keys, "spare", "green", "blue", "yes", "s.level", "item", "kind", "look.n", "mode", "size", "order", "payload.n")
	}
	var fields []value.Field
	for _, key := range keys {
		if v := w.valueFor(key); v.Defined() && w.IntN(3) == 0 {
			fields = append(fields, value.Field{Name: key, Value: v})
		}
	}
	return value.Record(fields...)
}

func (w *adversary) Events(string) (events []engine.Event, _ error) {
	for range w.IntN(4) {
		events = append(events, engine.Event{Source: []string{"ping", "pong"}[w.IntN(2)], Payload: w.record()})
	}
	return events, nil
}

func (w *adversary) Consult(request *engine.Request) (reply engine.Reply, _ error) {
	for _, field := range request.Fields {
		answer := engine.Answer{
			Field: field.Name, Value: w.valueFor(field.Name), P: []*float64{nil, new(0.3), new(0.9), new(0.95), new(1.0)}[w.IntN(5)],
		}
		if request.ChoosesPlan {
			answer.Value = w.pick(field.Domain.Members...)
		}
		reply.Answers = append(reply.Answers, answer)
	}
	return reply, nil
}

func (w *adversary) Ask(engine.Question) (engine.Reading, error) {
	w.waited = true
	return engine.Reading{Value: w.valueFor("answer")}, nil
}

func (w *adversary) Act(action *engine.Action) (engine.Result, error) {
	if w.waited || w.hostile && w.IntN(5) == 0 {
		w.waited = false
		return w.recheck(), nil
	}
	payment, _ := gate.PaymentOf(&action.Call)
	snapshot := w.treasury.Snapshot(payment)
	facts, approved := gate.Facts{Treasury: &snapshot}, w.approved
	if approved {
		facts.Answer = gate.Approved
	}
	w.approved = false
	decision := gate.Decide(&action.Attempt, w.rules, facts)
	if decision.AwaitsOwner() {
		w.approved = w.IntN(4) > 0
		if w.approved {
			return w.recheck(), nil
		}
		facts.Answer = gate.Rejected
		decision = gate.Decide(&action.Attempt, w.rules, facts)
	}
	call := decidedCall{action.Name, action.Span, decision.Rule}
	if decision.Verdict != gate.Permitted {
		if decision.By == policy.StagePolicy && !approved {
			w.blocked = append(w.blocked, call)
		}
		if refusedAsWritten(action, decision, w.agent.Source) {
			w.doomed = append(w.doomed, call)
		}
		return engine.Result{By: decision.By}, nil
	}
	w.passed = append(w.passed, call)
	result := engine.Result{Outcome: engine.Done, Approved: approved, Outputs: w.record(), Figures: &snapshot.Figures}
	if action.Name == "look" {
		result.Outputs = value.Record(value.Field{Name: "n", Value: w.valueFor("n")},
			value.Field{Name: "extra", Value: w.pick(value.Value{}, value.Null(), value.Int(0), value.Int(3))})
	}
	if action.Delegation == nil || action.Delegation.Agent.Text == "" {
		result.Outcome = []engine.Outcome{engine.Refused, engine.Failed, engine.InDoubt, engine.Done}[min(w.IntN(12), 3)]
	}
	if result.Outcome == engine.InDoubt && action.Delegation == nil && w.IntN(4) > 0 {
		result.Outcome, result.Unheard, result.Outputs = engine.Done, true, w.resolve(action.Declared)
	}
	if result.Outcome == engine.Refused {
		result.By = policy.StageTool
	} else if payment != nil && result.Outcome == engine.Done {
		w.treasury.Settle(payment)
		if !approved {
			w.paid += payment.Amount
		}
	}
	return result, nil
}

// outputsRead is a variable so that a test can let `resolve` ask for nothing, and see that this is noticed.
var outputsRead = (*program.Agent).OutputsRead

// resolve is an owner who says that a call in doubt was done, and gives no more outputs than they must.
func (w *adversary) resolve(tool *ast.Tool) value.Value {
	var fields []value.Field
	for _, output := range outputsRead(w.agent, tool, nil) {
		if output.Optional && w.IntN(2) == 0 {
			continue
		}
		fields = append(fields, value.Field{Name: output.Name.Text, Value: value.Int(w.Int64N(5))})
	}
	if fields == nil {
		return value.Value{}
	}
	return value.Record(fields...)
}

var constantCall = regexp.MustCompile(`^(finish\(\d\)|pay\("ann", \$900, "story"\))$`)

// refusedAsWritten knows a story's call with constant arguments, which a cap refused or an ALLOW that reads only those.
func refusedAsWritten(action *engine.Action, decision gate.Decision, file *source.File) bool {
	if action.Name != "finish" && action.Name != "pay" || !constantCall.MatchString(file.Slice(action.Span)) {
		return false
	}
	if action.Name == "pay" {
		return decision.By == policy.StageCaps
	}
	unpermitted := decision.By == policy.StagePolicy && decision.Rule != nil && decision.Rule.Kind == ast.Allow
	return unpermitted && !strings.Contains(file.Text, "ALLOW *")
}

// tally counts what the programs came to, so that a test can see that it tried enough of each.
type tally map[string]int

// checkedProgram writes programs until one passes the checker, which a few do not.
func checkedProgram(r *rand.Rand) *project.Project {
	for {
		a := &author{Rand: r, records: r.IntN(3) == 0}
		text := a.program()
		if !a.chance(3) {
			text = a.withStory(text)
		}
		files := map[string][]byte{"random.agent": []byte(nameClaims(text)), "helper.agent": []byte(helperAgent)}
		if a.records {
			files["random.host.toml"] = []byte("[input]\ntrusted = true\n")
		}
		if p, err := project.FromFiles("random.agent", files); err == nil && p.Err() == nil {
			return p
		}
	}
}

// trial verifies one random program, runs it in random worlds, and returns the first thing that contradicts the verdicts.
func trial(seed uint64, counts tally) error {
	r := rand.New(rand.NewPCG(seed, 6))
	return trialOf(checkedProgram(r), r, seed, counts)
}

func trialOf(p *project.Project, r *rand.Rand, seed uint64, counts tally) error {
	const worlds = 30
	text := p.Source.Text
	report, agent := p.Verify(verify.Options{}), p.Program.Agents[0]
	compiled := engine.Compile(p.Program, engine.Config{Claims: true})
	var memory []engine.Remembered // of the run before, in two worlds of three
	for i := range worlds {
		w := &adversary{Rand: r, rules: p.Setting(agent).Rules, hostile: i%2 == 1, steady: map[string]value.Value{}}
		w.unpaused, w.agent, w.columns = map[string]bool{}, agent, p.HasHost && i%4 < 2
		figures := policy.Figures{
			Balance: 100 * value.Dollar, Strategies: []policy.StrategyFigures{{Name: "work", Left: 100 * value.Dollar}},
		}
		w.treasury = gate.Pose(figures, w.rules.Constitution.Caps, nil)
		ran, _ := compiled.Run(w, engine.Options{Memory: memory})
		memory = nil
		if i%3 < 2 {
			memory = ran.Memory
		}
		for _, theorem := range report.Theorems {
			if err := contradiction(theorem, w, ran, agent.Source); err != nil && theorem.Agent == agent.Name.Text {
				return fmt.Errorf("seed %d, world %d: %s: %w\n%s", seed, i, theorem.ID, err, text)
			}
		}
	}
	for _, theorem := range report.Theorems {
		for _, claim := range theorem.Claims {
			counts[string(claim.Verdict)]++
		}
		for _, finding := range theorem.Findings {
			counts[string(finding.Code)]++
			if err := reproduces(finding, p.Files); err != nil {
				return fmt.Errorf("seed %d: %w\n%s\n%s", seed, err, finding.Counterexample.Scenario, text)
			}
		}
	}
	return nil
}

func contradiction(theorem *verify.Theorem, w *adversary, ran engine.Report, file *source.File) error {
	for _, broken := range ran.Broken {
		if slices.ContainsFunc(theorem.Claims,
			func(c verify.Claim) bool { return c.Name == broken.Claim.Name.Text && holds(c.Verdict) }) {
			return fmt.Errorf("the claim %s is proved, and broke at tick %d with %v", broken.Claim.Name.Text, broken.Tick, broken.Values)
		}
	}
	if theorem.Money != nil && w.paid > theorem.Money.WithoutHuman.Run {
		return fmt.Errorf("%s left without a human, and the bound is %s", w.paid, theorem.Money.WithoutHuman.Run)
	}
	if w.hostile || slices.ContainsFunc(theorem.Findings, func(f *verify.Finding) bool { return f.Code == "V114" }) {
		return nil
	}
	if theorem.ID == "T1" && holds(theorem.Verdict) && len(w.doomed) > 0 {
		return fmt.Errorf("T1 is %s, and `%s` is refused in every run", theorem.Verdict, file.Slice(w.doomed[0].span))
	}
	for _, call := range w.blocked {
		found := slices.ContainsFunc(theorem.Findings, func(f *verify.Finding) bool {
			return f.Span == call.span && call.rule != nil && len(f.Notes) > 0 && f.Notes[0].Span == call.rule.Span
		})
		isOwn := call.rule != nil && int(call.rule.End) < len(file.Text) && call.rule.Start > int32(len(helperAgent))
		if theorem.ID == "T1" && isOwn && call.rule.Kind != ast.Allow && !found && isWritten(call, file) && !isHandled(call, file) {
			return fmt.Errorf("the call of %s at line %d is cleared, and was blocked by %s",
				call.name, file.LineOf(call.span.Start), file.Slice(call.rule.Span))
		}
	}
	for _, call := range w.passed {
		for _, f := range theorem.Findings {
			// A call with several ways in is doomed by one of them alone, and a note says which.
			oneWay := slices.ContainsFunc(f.Notes, func(n diag.Note) bool { return strings.Contains(n.Message, "by this way") })
			doomed := f.Code == "V101" && f.Span == call.span && !oneWay
			if doomed || theorem.ID == "T3" && f.Code != "V114" && strings.HasPrefix(f.Message, "`"+call.name+"`") {
				return fmt.Errorf("%s, and yet it went through", f)
			}
		}
	}
	return nil
}

// holds reports whether a verdict tells the reader that no run breaks the statement.
func holds(verdict verify.Verdict) bool {
	return verdict == verify.Proved || verdict == verify.NotApplicable
}

// isWritten tells a statement that names its tool from a step of the planner or of a ROLLBACK.
func isWritten(call decidedCall, file *source.File) bool {
	text := file.Slice(call.span)
	return !strings.HasPrefix(text, "TOOL") && !strings.HasPrefix(text, "ROLLBACK")
}

// isHandled reports whether the rest of a call's line, on which its body ends, asks what came of it. V102 is silent then.
func isHandled(call decidedCall, file *source.File) bool {
	rest, _, _ := strings.Cut(file.Text[call.span.End:], "\n")
	return slices.ContainsFunc([]string{".ok", ".denied", ".refused_by"}, func(fact string) bool {
		return strings.Contains(rest, "tools."+call.name+fact)
	})
}

// reproduces writes a counterexample into its program, and runs it as `agentl test` would.
func reproduces(finding *verify.Finding, files map[string][]byte) error {
	example := finding.Counterexample
	if example == nil {
		if finding.Code == "V201" {
			return errors.New("a claim is refuted without a counterexample")
		}
		return nil
	}
	name, text := example.Source.Name, example.Source.Text
	copied := maps.Clone(files)
	copied[name] = []byte(text[:example.Agent.End-1] + example.Scenario + "}")
	p, err := project.FromFiles(name, copied)
	if err != nil {
		return err
	}
	red := p.Test(project.TestOptions{}).Red()
	if len(red) != 1 || finding.Claim != "" && !strings.Contains(strings.Join(red[0].Reasons, "\n"), finding.Claim) {
		return fmt.Errorf("the counterexample of %s is not red for its claim: %v %v", finding, red, p.Diagnostics.Errors())
	}
	return nil
}

// randomPrograms is raised by the integration tag, and further by the flag.
var randomPrograms = 18

func init() {
	flag.IntVar(&randomPrograms, "programs", randomPrograms, "how many random programs to try")
}

func TestNoRunContradictsAVerdict(t *testing.T) {
	shards := make([]tally, runtime.GOMAXPROCS(0))
	var group errgroup.Group
	for shard := range shards {
		shards[shard] = tally{}
		group.Go(func() (err error) {
			for seed := shard; seed < randomPrograms && err == nil; seed += len(shards) {
				err = trial(uint64(seed), shards[shard])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	counts := tally{}
	for _, shard := range shards {
		for name, n := range shard {
			counts[name] += n
		}
	}
	t.Log(counts)
	if counts["proved"] < randomPrograms || counts["refuted"] < randomPrograms/2 || counts["undecided"] > counts["proved"]/2 {
		t.Errorf("the sample is one-sided: %v", counts)
	}
}

// TestABrokenEncodingIsNoticed takes an unknown guard to be false, as a two-valued verifier would.
func TestABrokenEncodingIsNoticed(t *testing.T) {
	sound := model.GuardApplies
	defer func() { model.GuardApplies = sound }()
	model.GuardApplies = func(guard symbolic.Truth) solver.Formula { return guard.True }
	for seed := range uint64(max(randomPrograms, 100)) { // it stops at the first program that shows the fault
		if trial(seed, tally{}) != nil {
			return
		}
	}
	t.Error("no run contradicted the verdicts of a broken encoding")
}
