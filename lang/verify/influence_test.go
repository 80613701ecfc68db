package verify_test

// This file holds T4, T6 and T11 against real runs, by non-interference: two runs that differ only in what one outsider
// says must make the same dangerous calls, if the theorem is proved.

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// steadyWorld answers alike in every run, but for the word of the outsiders. Its tools echo, and its owner approves nothing.
type steadyWorld struct {
	*adversary
	word  value.Value
	calls map[string][]string // the first argument of each call that went through, by tool
}

func (w *steadyWorld) Events(string) ([]engine.Event, error) {
	return []engine.Event{{Source: "mail", Payload: value.Record(value.Field{Name: "name", Value: w.word})}}, nil
}

func (w *steadyWorld) Sense(path string) (engine.Reading, error) {
	switch {
	case path == "row.name":
		return engine.Reading{Value: w.word, External: true}, nil
	case path == "s.owner", path == "s.marked" && w.calls["mark"] == nil:
		return engine.Reading{Value: value.String("ann")}, nil
	}
	return engine.Reading{Value: value.String("eve")}, nil
}

func (w *steadyWorld) Consult(request *engine.Request) (reply engine.Reply, _ error) {
	plans := map[string]string{"ann": "idle", "eve": "chosen"}
	for _, field := range request.Fields {
		answer := engine.Answer{Field: field.Name, Value: w.word}
		if request.ChoosesPlan {
			answer.Value = value.Symbol(plans[w.word.Text()])
		}
		reply.Answers = append(reply.Answers, answer)
	}
	return reply, nil
}

func (w *steadyWorld) Act(action *engine.Action) (engine.Result, error) {
	payment, _ := gate.PaymentOf(&action.Call)
	snapshot := w.treasury.Snapshot(payment)
	decision := gate.Decide(&action.Attempt, w.rules, gate.Facts{Treasury: &snapshot})
	if decision.Verdict != gate.Permitted {
		return engine.Result{By: decision.By}, nil
	}
	given := value.String("nothing")
	if len(action.Args) > 0 {
		given = action.Args[0].Value
	}
	w.calls[action.Name] = append(w.calls[action.Name], given.Text())
	output := value.Field{Name: "back", Value: given}
	switch {
	case action.Name == "lookup", action.Name == "consult":
		output = value.Field{Name: "found", Value: w.word}
	case action.Tool != nil && len(action.Tool.Outputs) > 0:
		output.Name = action.Tool.Outputs[0].Name.Text
	}
	return engine.Result{Outcome: engine.Done, Figures: &snapshot.Figures, Outputs: value.Record(output)}, nil
}

// callsOfTwoRuns runs a program twice, the second time with the memory of the first. The first has that of a stranger's run.
func callsOfTwoRuns(p *project.Project, compiled *engine.Program, word string) map[string][]string {
	rules := p.Setting(p.Program.Agents[0]).Rules
	figures := policy.Figures{Balance: 100 * value.Dollar, Strategies: []policy.StrategyFigures{{Name: "work", Left: 100 * value.Dollar}}}
	base := &adversary{Rand: rand.New(rand.NewPCG(1, 1)), rules: rules, treasury: gate.Pose(figures, rules.Constitution.Caps, nil)}
	w := &steadyWorld{adversary: base, word: value.String(word), calls: map[string][]string{}}
	past := engine.Remembered{Agent: "chain", Compartment: ast.LongTerm, Key: "past", Records: []value.Value{w.word}}
	first, _ := compiled.Run(w, engine.Options{Memory: []engine.Remembered{past}})
	_, _ = compiled.Run(w, engine.Options{Memory: first.Memory})
	return w.calls
}

// chooses reports whether the outsider's word gets a tool an argument that it is not usually given.
// To decide only whether the tool is called is no say in its argument.
func chooses(usual, swayed []string) bool {
	return usual != nil && slices.ContainsFunc(swayed, func(argument string) bool { return !slices.Contains(usual, argument) })
}

// tryChain returns the first verdict that the runs of a chain contradict.
func tryChain(c chain, p *project.Project, counts tally) error {
	theorems, compiled := p.Verify(verify.Options{}).Theorems, engine.Compile(p.Program, engine.Config{})
	usual, swayed := callsOfTwoRuns(p, compiled, "ann"), callsOfTwoRuns(p, compiled, "eve")
	isModel := c.outsider == "model" || c.outsider == "chooser"
	for _, test := range []struct {
		id, tool string
		changed  bool
	}{
		{"T4", "fire", isModel && (usual["fire"] == nil) != (swayed["fire"] == nil)},
		{"T6", "hit", chooses(usual["hit"], swayed["hit"])},
		{"T11", "pay", chooses(usual["pay"], swayed["pay"])},
	} {
		verdict, theorem := verdictOf(theorems, test.id)
		// A record that names the payee earns only a warning.
		warned := test.id == "T11" && c.outsider == "record" && len(theorem.Findings) > 0
		if holds(verdict) && test.changed && !warned {
			return fmt.Errorf("%s is %s, and the calls differ: %q, %q", test.id, verdict, usual[test.tool], swayed[test.tool])
		}
		if verdict == verify.Proved && usual[test.tool] != nil {
			counts[test.id+" proved"]++
		}
		if test.changed {
			counts[c.outsider+" speaks"]++
			counts[strings.Join(c.carriers, " and ")]++
		}
	}
	return needlessDoubt(c, theorems)
}

// needlessDoubt returns a verdict that is harsher than the manual promises.
func needlessDoubt(c chain, theorems []*verify.Theorem) error {
	_, vouched := verdictOf(theorems, "T6")
	doubtsHit := func(f *verify.Finding) bool { return strings.Contains(f.Message, "`what`") }
	if slices.ContainsFunc(vouched.Findings, doubtsHit) && strings.Contains(c.text, "REQUIRE APPROVAL FOR hit,") {
		return errors.New("T6 doubts an argument that a human approves")
	}
	bounded, _ := verdictOf(theorems, "T11")
	if c.outsider == "record" && slices.Equal(c.carriers, []string{"copy"}) && bounded != verify.Proved {
		return fmt.Errorf("T11 is %s for a payee that an input record names", bounded)
	}
	return nil
}

func TestNoOutsiderChangesACallThatIsProvedSafe(t *testing.T) {
	t.Parallel()
	counts := tally{}
	for i, c := range drawChains(max(randomPrograms/4, 120)) {
		files := map[string][]byte{"chain.agent": []byte(c.text)}
		for name, text := range chainFiles {
			files[name] = []byte(text)
		}
		p, err := project.FromFiles("chain.agent", files)
		if err == nil {
			err = p.Err()
		}
		if err != nil && (len(c.carriers) > 1 || c.outsider == "earlier run") {
			continue // an agent has only one MEMORY and one PLANNER
		}
		if err == nil {
			err = tryChain(c, p, counts)
		}
		if err != nil {
			t.Fatalf("chain %d: %v\n%s", i, err, c.text)
		}
	}
	wanted := []string{"T4 proved", "T6 proved", "T11 proved"}
	for _, l := range origins {
		wanted = append(wanted, l.name+" speaks")
	}
	for _, l := range carriers {
		wanted = append(wanted, l.name)
	}
	for _, name := range wanted {
		if counts[name] == 0 && name != "overwrite" && name != "nobody speaks" {
			t.Errorf("the sample has no telling case of %q", name)
		}
	}
}
