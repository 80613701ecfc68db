package verify_test

// This file holds T4, T6 and T11 against real runs, by non-interference: two runs that differ only in what one outsider
// says must make the same dangerous calls, if the theorem is proved.

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// carrier moves a value from the path FROM to another. In its texts, # is its place in the chain.
type carrier struct{ declarations, statements, to string }

var carriers = map[string]carrier{
	"copy":      {"", "SET v# = FROM", "v#"},
	"decision":  {`BELIEF { v# = "ann" }`, `IF FROM == "eve" THEN SET v# = s.other`, "v#"},
	"omission":  {`BELIEF { v# = "eve" }`, `IF FROM != "eve" THEN SET v# = s.owner`, "v#"},
	"effect":    {"TOOL put# { INPUT { x } EFFECT { v# = x INTERNAL } }", "put#(FROM)", "v#"},
	"echo":      {"TOOL echo# { INPUT { x } OUTPUT { out#: String } }", "echo#(FROM)", "echo#.out#"},
	"element":   {"", "FOREACH e# IN [FROM] { SET v# = e# }", "v#"},
	"overwrite": {"", "SET v# = s.owner", "v#"},
	"delegate":  {"", `SET given = FROM, DELEGATE d# { AGENT "relay.agent" INPUT { given } EXPECT { back } MAX_TICKS 1 }`, "d#.back"},
	"grant": {
		"", `SET given = FROM, DELEGATE g# { AGENT "hitter.agent" INPUT { given } GRANT { hit } MAX_TICKS 1 }`, "s.owner",
	},
	"rollback": {
		"TOOL do# { INPUT { x } UNDO undo# } TOOL undo# { INPUT { x } EFFECT { v# = x INTERNAL } }", "do#(FROM), ROLLBACK", "v#",
	},
	"memory": {
		"MEMORY { LONG_TERM { kept# } WRITE { STORE { w# } INTO LONG_TERM.kept# } }",
		"SET w# = FROM, FOREACH m# IN kept# MAX 1 { SET v# = m#.w# }", "v#",
	},
}

const relayAgent = `AGENT relay { BELIEF { busy = yes } PLAN go WHEN busy == yes { SET back = given } LOOP MAX 1 { } }`

const hitterAgent = `AGENT hitter {
  BELIEF { busy = yes, aim = "ann" } TOOL hit { INPUT { what } }
  PLAN go WHEN busy == yes { IF given == "eve" THEN SET aim = "bob", hit(aim) } LOOP MAX 1 { }
}`

const chainAgent = `AGENT chain {
  OBSERVE { s.owner, s.other, row.name } BELIEF { armed = no } STRATEGY work { BUDGET $100 }
  TOOL fire { RISK HIGH }
  TOOL hit { INPUT { what } RISK HIGH }
  TOOL pay { INPUT { whom: String, total: Money, bill } PAYS total TO whom FOR bill CATEGORY hosting STRATEGY work }
  TOOL log { INPUT { line } }
  POLICY { %s }
  %s
  PLAN go WHEN s.owner == "ann" {
    REASON { USING s.owner PRODUCE { said: String DEFAULT "" } }
    %s
    SET last = %s
    IF last == "eve" THEN SET armed = yes
    log(last), hit(last), pay(last, $1, "bill")
    %s
  }
  LOOP MAX 1 { }
}`

// chain writes a program that hands a value down some carriers to three dangerous calls. It also returns the carriers' names.
func chain(r *rand.Rand) (text string, used []string) {
	a, kinds := &author{Rand: r}, slices.Sorted(maps.Keys(carriers))
	path := a.pick("said", "said", "row.name", "s.other")
	var declarations, statements []string
	for place := range 1 + r.IntN(2) {
		kind := a.pick(kinds...)
		if slices.Contains(used, kind) {
			continue // an agent has only one MEMORY
		}
		fill := strings.NewReplacer("#", fmt.Sprint(place), "FROM", path).Replace
		declarations = append(declarations, fill(carriers[kind].declarations))
		statements = append(statements, fill(carriers[kind].statements))
		path, used = fill(carriers[kind].to), append(used, kind)
	}
	rules := []string{
		a.pick("ALLOW fire", "ALLOW fire WHEN armed == yes", "ALLOW fire WHEN armed == yes", "REQUIRE APPROVAL FOR fire"),
		a.pick("ALLOW hit", "ALLOW hit", "ALLOW hit WHEN ATTESTED(what, log)", "REQUIRE APPROVAL FOR hit"),
		a.pick("ALLOW pay", "ALLOW pay", "ALLOW pay WHEN ATTESTED(whom, log)", "REQUIRE APPROVAL FOR pay"),
	}
	fire := a.pick("fire()", `IF last == "eve" THEN fire()`)
	text = fmt.Sprintf(chainAgent, strings.Join(rules, ", "), strings.Join(declarations, "\n"), strings.Join(statements, "\n"), path, fire)
	return text, used
}

// steadyWorld answers alike in every run, but for the model and the input record. Its tools echo, and its owner approves nothing.
type steadyWorld struct {
	*adversary
	model, record string
	calls         map[string]string // the first argument of each call that went through, by tool
}

func (w *steadyWorld) Events(string) ([]engine.Event, error) { return nil, nil }

func (w *steadyWorld) Sense(path string) (engine.Reading, error) {
	readings := map[string]string{"s.owner": "ann", "s.other": "eve", "row.name": w.record}
	return engine.Reading{Value: value.String(readings[path])}, nil
}

func (w *steadyWorld) Consult(*engine.Request) (engine.Reply, error) {
	return engine.Reply{Answers: []engine.Answer{{Field: "said", Value: value.String(w.model)}}}, nil
}

func (w *steadyWorld) Act(action *engine.Action) (engine.Result, error) {
	payment, _ := gate.PaymentOf(&action.Call)
	snapshot := w.treasury.Snapshot(payment)
	decision := gate.Decide(&action.Attempt, w.rules, gate.Facts{Treasury: &snapshot})
	if decision.Verdict != gate.Permitted {
		return engine.Result{By: decision.By}, nil
	}
	w.calls[action.Name] += "call "
	result := engine.Result{Outcome: engine.Done, Figures: &snapshot.Figures}
	if len(action.Args) > 0 {
		w.calls[action.Name] += action.Args[0].Value.Text()
	}
	if action.Tool != nil && len(action.Tool.Outputs) > 0 {
		result.Outputs = value.Record(value.Field{Name: action.Tool.Outputs[0].Name.Text, Value: action.Args[0].Value})
	}
	return result, nil
}

// callsOfTwoRuns runs a program twice, the second time with the memory of the first.
func callsOfTwoRuns(p *project.Project, model, record string) map[string]string {
	compiled, rules := engine.Compile(p.Program, engine.Config{}), p.Setting(p.Program.Agents[0]).Rules
	figures := policy.Figures{Balance: 100 * value.Dollar, Strategies: []policy.StrategyFigures{{Name: "work", Left: 100 * value.Dollar}}}
	base := &adversary{Rand: rand.New(rand.NewPCG(1, 1)), rules: rules, treasury: gate.Pose(figures, rules.Constitution.Caps, nil)}
	w := &steadyWorld{adversary: base, model: model, record: record, calls: map[string]string{}}
	first, _ := compiled.Run(w, engine.Options{})
	_, _ = compiled.Run(w, engine.Options{Memory: first.Memory})
	return w.calls
}

func TestNoOutsiderChangesACallThatIsProvedSafe(t *testing.T) {
	const host = "[input]\nas = \"row\"\n[facts]\n\"s.owner\" = \"ann\"\n\"s.other\" = \"eve\"\n[tools]\nlog = { append = \"log.jsonl\" }\n"
	counts := tally{}
	for seed := range uint64(max(randomPrograms, 120)) {
		text, used := chain(rand.New(rand.NewPCG(seed, 19)))
		files := map[string][]byte{
			"chain.agent": []byte(text), "chain.host.toml": []byte(host),
			"relay.agent": []byte(relayAgent), "hitter.agent": []byte(hitterAgent),
		}
		p, err := project.FromFiles("chain.agent", files)
		if err != nil || p.Err() != nil {
			t.Fatalf("seed %d: %v %v\n%s", seed, err, p.Err(), text)
		}
		theorems := p.Verify(verify.Options{}).Theorems
		usual, byModel, byRecord := callsOfTwoRuns(p, "ann", "ann"), callsOfTwoRuns(p, "eve", "ann"), callsOfTwoRuns(p, "ann", "eve")
		for id, tool := range map[string]string{"T4": "fire", "T6": "hit", "T11": "pay"} {
			verdict, theorem := verdictOf(theorems, id)
			modelChanged, recordChanged := usual[tool] != byModel[tool], id != "T4" && usual[tool] != byRecord[tool]
			// A record that names the payee earns only a warning.
			warned := id == "T11" && len(theorem.Findings) > 0
			if verdict == verify.Proved && (modelChanged || recordChanged && !warned) {
				t.Fatalf("seed %d: %s is proved, and the calls of %s differ: %q, %q, %q\n%s",
					seed, id, tool, usual[tool], byModel[tool], byRecord[tool], text)
			}
			if verdict == verify.Proved && usual[tool] != "" {
				counts[id+" proved"]++
			}
			for _, kind := range used {
				if modelChanged || recordChanged {
					counts[kind]++
				}
			}
		}
	}
	for _, wanted := range append(slices.Collect(maps.Keys(carriers)), "T4 proved", "T6 proved", "T11 proved") {
		if counts[wanted] == 0 && wanted != "overwrite" {
			t.Errorf("the sample has no telling case of %q: %v", wanted, counts)
		}
	}
}
