package host_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/lang/value"
)

// warehouse is an agent whose `ship` needs approval, and a service that holds one order.
type warehouse struct {
	*rig
	order map[string]string // each field as JSON
}

const oneTick = "LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, UPDATE_HYPOTHESES, EVALUATE_GOALS, SELECT_PLAN, EXECUTE }"

func steps(body string) string {
	return "LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, THEN { " + body + " } }"
}

func newWarehouse(t *testing.T, sections string) *warehouse {
	w := &warehouse{order: map[string]string{"hold": `"no"`, "status": `"paid"`, "stock": "5", "items": `["a","b","c"]`}}
	w.rig = newRig(t, `AGENT a {
  OBSERVE { order }
  TOOL ship { SIDE_EFFECT parcel }
  TOOL note { INPUT { text: String } }
  TOOL refund { }
  TOOL take { SIDE_EFFECT ledger }
  TOOL close { SIDE_EFFECT order.status  UNDO reopen }
  TOOL reopen { }
  POLICY { DEFAULT ALLOW  REQUIRE APPROVAL FOR ship }
  `+sections+`
}`, "")
	w.record("ship", "note", "reopen", "close")
	w.changes("refund", "status", `"refunded"`)
	w.changes("take", "stock", "4")
	w.sensor("order", func() value.Value {
		var fields []value.Field
		for _, name := range []string{"hold", "status", "stock", "items"} {
			fields = append(fields, value.Field{Name: name, Value: must(value.ParseJSON([]byte(w.order[name])))})
		}
		return value.Record(fields...)
	})
	return w
}

// changes binds a tool that sets a field of the order.
func (w *warehouse) changes(tool, field, to string) {
	w.config.Tools[tool] = func(context.Context, host.Order) (value.Value, error) {
		w.order[field] = to
		return value.Value{}, nil
	}
}

// pauseAndChange answers each request with yes, and changes a field of the order while the first one waits.
func (w *warehouse) pauseAndChange(field, to string) host.Result {
	w.t.Helper()
	result := w.run(host.Batch{})[0]
	if result.Status != host.Waiting {
		w.t.Fatalf("the run did not pause: %+v", result)
	}
	w.order[field] = to
	for result.Status == host.Waiting {
		w.answer(true)
		result = w.run(host.Batch{})[0]
	}
	return result
}

const ask = `ASK owner { QUESTION "Go on?" } `

func TestEveryKindOfConditionIsTriedAgain(t *testing.T) {
	programs := map[string]string{
		"WHEN":                "PLAN p WHEN order.hold == no { ship() }" + oneTick,
		"DECIDE":              "PLAN p { ship() } DECIDE { RULES { IF order.hold == no THEN p } }" + oneTick,
		"no LOOP":             "PLAN p WHEN order.hold == no { ship() }",
		"a rule with no LOOP": "DECIDE { RULES { IF order.hold == no THEN ship() } }",
		"a queue":             "PLAN p WHEN order.hold == no { q } PLAN q { ship() }" + oneTick,
		"IF":                  steps("IF order.hold == no THEN ship()"),
		"ELSE":                steps("IF order.hold == yes THEN refund() ELSE ship()"),
		"VERIFY":              steps("VERIFY order.hold == no  ship()"),
		"SET":                 steps("SET free = order.hold == no  SET go = free  IF go THEN ship()"),
		"a flag":              steps("SET go = no  IF order.hold == no THEN SET go = yes  IF go == yes THEN ship()"),
		"a copy":              steps("SET copy = order  IF copy.hold == no THEN ship()"),
		"a goal":              "GOAL { order.hold == yes } PLAN p WHEN goal.satisfied == false { ship() }" + oneTick,
		"a hypothesis": "HYPOTHESIS free { PRIOR 0.5 EVIDENCE { order.hold == no LIKELIHOOD 0.9 GIVEN_NOT 0.1 } THRESHOLD 0.8 }" +
			"PLAN p WHEN free.supported { ship() }" + oneTick,
		"a delegation":   steps(`IF order.hold == no THEN DELEGATE clerk { AGENT "clerk.agent" GRANT { ship } }`),
		"a task's input": steps(`SET held = order.hold  DELEGATE clerk { AGENT "clerk.agent" INPUT { held } GRANT { ship } }`),
	}
	for name, program := range programs {
		for field, want := range map[string]string{"hold": "ship:lapsed", "status": "ship:done"} {
			t.Run(name+"/"+field, func(t *testing.T) {
				w := newWarehouse(t, program)
				w.write("clerk.agent", `AGENT clerk { BELIEF { held = no } TOOL ship { SIDE_EFFECT parcel } POLICY { ALLOW ship }
				  LOOP MAX 1 { IF held == no THEN ship() } }`)
				if got := sketch(w.pauseAndChange(field, `"yes"`)); !strings.HasSuffix(got, want) || !strings.HasPrefix(got, "done") {
					t.Fatalf("the run is %q, want it done with %s", got, want)
				}
			})
		}
	}
}

func TestOnlyTheWorldsChangesMakeACallLapse(t *testing.T) {
	for name, c := range map[string]struct{ body, field, to, want string }{
		"the run's own action": {
			"IF order.status == paid THEN { refund() ship() }", "stock", "9", "refund:done ship:done",
		},
		"its own action after the pause": {
			"IF order.status == paid THEN { ship() refund() note(order.status) }", "stock", "9", "ship:done refund:done note:done",
		},
		"its own SET": {
			"IF order.status == paid THEN { SET order.status = sent  ship() }", "stock", "9", "ship:done",
		},
		"a declared change that shows late": {
			"IF order.status == paid THEN { close() ship() }", "status", `"closed"`, "close:done ship:done",
		},
		"the world's beside its own": {
			"IF order.status == paid AND order.hold == no THEN { refund() ship() }", "hold", `"yes"`, "refund:done ship:lapsed",
		},
		"the world's on top of its own": {
			"IF order.stock > 0 THEN { take() ship() }", "stock", "0", "take:done ship:lapsed",
		},
		"a change that leaves the condition true": {
			"IF order.stock > 0 THEN { take() ship() }", "stock", "1", "take:done ship:done",
		},
		"a condition that is met after the pause": {
			ask + `refund() IF order.hold == no THEN note("x")`, "hold", `"yes"`, "refund:done note:lapsed",
		},
		"every call under the condition, and no other": {
			`IF order.hold == no THEN { ship() note("sent") } note("end")`, "hold", `"yes"`, "ship:lapsed note:lapsed note:done",
		},
		"a value kept for comparison": {
			"SET before = order.stock " + ask + `OBSERVE, UPDATE_BELIEFS, IF order.stock > before THEN note("more")`,
			"stock", "9", "note:done",
		},
		"an element that has left its list": {
			ask + "FOREACH item IN order.items { note(item) }", "items", `["a","c"]`, "note:done note:lapsed note:done",
		},
		"an UNDO": {
			"IF order.hold == no THEN { close() ship() ROLLBACK }", "hold", `"yes"`, "close:done ship:lapsed reopen:done",
		},
		"the program sees the lapse": {
			`IF order.hold == no THEN ship()
			 IF tools.ship.refused_by == lapsed AND last_action.blocked AND NOT tools.ship.ok THEN note("x")`,
			"hold", `"yes"`, "ship:lapsed note:done",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := sketch(newWarehouse(t, steps(c.body)).pauseAndChange(c.field, c.to)); got != "done "+c.want {
				t.Fatalf("the run is %q, want it done with %q", got, c.want)
			}
		})
	}
}

func TestAPlanThatWasQueuedTwiceNeedsOneReason(t *testing.T) {
	w := newWarehouse(t, "PLAN p WHEN order.hold == no { ship() } DECIDE { RULES { IF order.stock > 0 THEN p } }"+oneTick)
	if got := sketch(w.pauseAndChange("hold", `"yes"`)); got != "done ship:done" {
		t.Fatalf("the run is %q", got)
	}
}

func TestAHandlersGuardIsTriedAgain(t *testing.T) {
	w := newWarehouse(t, "EVENT paid { WHEN order.hold == no  ship() }"+oneTick)
	w.runOnce("done")
	must(adminOf(t, w.store, w.key).Send(t.Context(), "a", "paid", value.Record()))
	if got := sketch(w.pauseAndChange("hold", `"yes"`)); got != "done ship:lapsed" {
		t.Fatalf("the run is %q", got)
	}
}

func TestTheApprovalOfALapsedCallServesNoOther(t *testing.T) {
	w := newWarehouse(t, steps("IF order.hold == no THEN ship()  ship()"))
	w.runOnce("waiting ship:waiting/approval")
	w.answer(true)
	w.order["hold"] = `"yes"`
	w.runOnce("waiting ship:lapsed ship:waiting/approval")
	w.wantCalls()
}

func TestACallLapsesAtThePromptToo(t *testing.T) {
	w := newWarehouse(t, steps("IF order.status == paid THEN { refund() ship() IF order.hold == no THEN ship() }"))
	w.config.Human = func(context.Context, inbox.View) (inbox.Response, error) {
		w.order["hold"] = `"yes"`
		return inbox.Response{Approve: true}, nil
	}
	w.runOnce("done refund:done ship:done ship:lapsed")
}

func TestACallLapsesWhenItsTimeHasPassed(t *testing.T) {
	w := newWarehouse(t, steps("SET limit = clock.now + 1h  IF clock.now < limit THEN ship()"))
	w.runOnce("waiting ship:waiting/approval")
	w.ahead.Add(int64(2 * time.Hour))
	w.answer(true)
	w.runOnce("done ship:lapsed")
}

func TestCtrlCIsAPause(t *testing.T) {
	for hold, want := range map[string]string{`"no"`: "done take:done note:done", `"yes"`: "done take:done note:lapsed"} {
		w := newWarehouse(t, steps(`IF order.stock == 5 AND order.hold == no THEN { take() note("taken") }`))
		ctx, interrupt := context.WithCancel(t.Context())
		take := w.config.Tools["take"]
		w.config.Tools["take"] = func(ctx context.Context, order host.Order) (value.Value, error) {
			interrupt()
			return take(ctx, order)
		}
		agent := must(host.Open(t.Context(), w.path, w.config))
		if summary, _ := agent.Run(ctx, host.Batch{}); summary.Waiting != 1 {
			t.Fatalf("the run was not parked: %+v", summary)
		}
		w.check(agent.Close())
		w.order["hold"] = hold
		w.runOnce(want)
	}
}
