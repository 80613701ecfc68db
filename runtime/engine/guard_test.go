package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

const mailGuard = `GUARD g {
  OBSERVE { office.open, disk.full }
  TOOL "get-sum" { INPUT { a: Int, "dry-run": Bool? } }
  TOOL save { REQUIRES disk.full == no }
  TOOL divide { INPUT { by: Int } }
  TOOL send { INPUT { to: String, body: String } }
  ON CALL send { JUDGE { USING { action.args.body } private: NOUL "Is it private?" DEFAULT yes } }
  ON CALL divide { SET large = no  SET large = 10 / action.args.by > 1 }
  POLICY {
    NEVER send WHEN judge.private != no OR office.open != yes
    NEVER divide WHEN large == yes
    NEVER "get-sum" WHEN action.args."dry-run" == no
  }
}`

// Every call reaches Act exactly once, as the model's.
func TestGuardJudgesOneCall(t *testing.T) {
	guard := Compile(resolve(t, mailGuard), Config{})
	for _, c := range []struct {
		tool, args, calls, breach, sensed string
		questions                         int
	}{
		{tool: "send", args: `{"body": "hi", "to": "a"}`, calls: `send("a", "hi")`, sensed: "office.open", questions: 1},
		{tool: "send", args: `{"to": "a"}`, breach: "the input `body` is missing"},
		{tool: "send", args: `{"to": "a", "body": "hi", "bcc": "b"}`, breach: "`send` has no input `bcc`"},
		{tool: "send", args: `{"to": 1, "body": "hi"}`, breach: "the input `to` takes String"},
		{tool: "send", args: `[]`, breach: "must be a record"},
		{tool: "sned", args: `{}`, breach: "there is no tool `sned`"},
		{tool: "get-sum", args: `{"a": 1, "dry-run": true}`, calls: "get-sum(1, true)"},
		{tool: "get-sum", args: `{"a": 1, "dry-run": false}`},
		{tool: "save", args: `null`, breach: "REQUIRES does not hold", sensed: "disk.full"},
		{tool: "divide", args: `{"by": 20}`, calls: "divide(20)"},
		{tool: "divide", args: `{"by": 2}`},
		{tool: "divide", args: `{"by": 0}`, breach: "ON CALL went wrong: cannot evaluate"},
	} {
		t.Run(c.tool+c.args, func(t *testing.T) {
			var breaches, sensed []string
			world := &script{sensors: readings(`{"office.open": true, "disk.full": true}`), answers: readings(`{"private": false}`)}
			world.act = func(a *Action) (Result, bool) {
				breaches = append(breaches, a.Breach)
				if a.Origin != policy.OriginLLM || !a.Sources().Has(value.FromLLM) {
					t.Errorf("origin %s, sources %v", a.Origin, a.Sources())
				}
				return Result{}, false
			}
			world.run(guard, Options{Call: &Incoming{Tool: c.tool, Args: json(c.args)}})

			wantCalls(t, world, c.calls)
			if len(breaches) != 1 || !strings.Contains(breaches[0], c.breach) || c.breach == "" && breaches[0] != "" {
				t.Errorf("breaches: %q, want %q", breaches, c.breach)
			}
			for _, e := range world.trace {
				if e.Kind == event.Sensed {
					sensed = append(sensed, e.Name)
				}
			}
			if got := strings.Join(slices.Compact(sensed), " "); got != c.sensed || len(world.requests) != c.questions {
				t.Errorf("sensed %q and asked %d questions, want %q and %d", got, len(world.requests), c.sensed, c.questions)
			}
		})
	}
}
