package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

// asker calls `act` with approval. It takes the tool's further clauses, and further sections.
func asker(clauses, sections string) string {
	return `AGENT a {
  STRATEGY s { BUDGET $100 }
  TOOL act { INPUT { who: String, total: Money, bill: String }  ` + clauses + ` }
  POLICY { REQUIRE APPROVAL FOR act }
  LOOP MAX 1 { act("Acme", $4, "b-1") }
  SCENARIO fine { GIVEN { treasury.balance = $9 }  EXPECT ASKED act }
  ` + sections + `
}`
}

const paying = "PAYS total TO who FOR bill  CATEGORY hosting  STRATEGY s"

func TestAnOldRunCannotPayPastTheGate(t *testing.T) {
	r := newRig(t, strings.Replace(asker("", ""), "GIVEN { treasury.balance = $9 }", "", 1), "")
	r.record("act")
	r.runOnce("waiting act:waiting/approval")
	r.answer(true)
	r.write("a.agent", asker(paying, ""))
	r.endow(value.Dollar)
	if result := r.runOnce("failed act:not_done/approval"); !strings.Contains(result.Why, "what `act` pays") {
		t.Fatalf("the run failed because %s", result.Why)
	}
	r.runOnce("done act:refused/balance")
	r.wantCalls()
}

func TestAnOldRunMeetsTodaysCategory(t *testing.T) {
	for name, c := range map[string]struct{ then, today, want string }{
		"that a rule names":    {"CATEGORY hosting", "CATEGORY data", "done act:refused/constitution"},
		"that it did not need": {"", "CATEGORY hosting", "done act:done"},
	} {
		t.Run(name, func(t *testing.T) {
			program := func(clauses, sections string) string {
				return `AGENT a { ` + sections + ` TOOL act { SIDE_EFFECT x ` + clauses +
					` }  POLICY { REQUIRE APPROVAL FOR act }  LOOP MAX 1 { act() } }`
			}
			r := newRig(t, program(c.then, ""), "")
			r.record("act")
			r.runOnce("waiting act:waiting/approval")
			r.answer(true)
			r.write("c.constitution", `CONSTITUTION c { POLICY { NEVER * WHEN action.category == data } }`)
			r.write("a.agent", program(c.today, `CONSTITUTION "c.constitution"`))
			r.runOnce(c.want)
		})
	}
}

func TestTodaysPolicyMayReadWhatTheOldRunDidNot(t *testing.T) {
	program := func(rule string) string {
		return `AGENT a {
  OBSERVE { disk.in_use }
  TOOL first { }  TOOL wipe { }
  POLICY { REQUIRE APPROVAL FOR { first, wipe }  ` + rule + ` }
  LOOP MAX 1 { OBSERVE first() wipe() }
}`
	}
	for rule, want := range map[string]string{
		`NEVER * WHEN disk.in_use == yes`:       "done first:done wipe:refused/policy",
		`NEVER * WHEN clock.now > "2999-01-01"`: "done first:done wipe:done",
		`NEVER wipe WHEN clock.hour >= 0`:       "done first:done wipe:refused/policy",
	} {
		t.Run(rule, func(t *testing.T) {
			r, inUse := newRig(t, program(""), ""), "no"
			r.record("first", "wipe")
			r.sensor("disk.in_use", func() value.Value { return value.String(inUse) })
			r.runOnce("waiting first:waiting/approval")
			r.answer(true)
			r.write("a.agent", program(`NEVER first WHEN disk.in_use == yes OR clock.hour < 0`))
			r.runOnce("waiting first:done wipe:waiting/approval")
			r.answer(true)
			inUse = "yes"
			r.write("a.agent", program(rule))
			r.runOnce(want)
		})
	}
}

func TestADelegateFallsUnderItsOwnCallersConstitution(t *testing.T) {
	r := newRig(t, `AGENT a { TOOL act { } }
AGENT b {
  CONSTITUTION "c.constitution"
  TOOL act { CATEGORY data }
  LOOP MAX 1 { DELEGATE job { AGENT "clerk.agent" GRANT act MAX_TICKS 1 } }
}`, "")
	r.write("clerk.agent", `AGENT clerk { TOOL act { }  PLAN work WHEN yes { act() } }`)
	r.write("c.constitution", `CONSTITUTION c { POLICY { NEVER act WHEN action.category == data } }`)
	r.record("act")
	r.runOnce("done job:done act:refused/constitution")
}

func TestARunWhoseSourceIsLostFailsAlone(t *testing.T) {
	r := newRig(t, `AGENT a { OBSERVE { row.id }  TOOL act { }  POLICY { REQUIRE APPROVAL FOR act }  LOOP MAX 1 { act() } }`,
		"[input]\nfile = \"rows.csv\"\nas = \"row\"\nkey = \"id\"\n")
	r.write("rows.csv", "id\n1\n")
	r.record("act")
	r.runOnce("waiting act:waiting/approval")
	r.tamper(`DELETE FROM run_sources`)
	r.write("a.agent", `AGENT a { OBSERVE { row.id }  TOOL act { }  LOOP MAX 1 { act() } }`)
	r.write("rows.csv", "id\n1\n2\n")
	agent := must(host.Open(t.Context(), r.path, r.config))
	defer agent.Close()
	if summary := must(agent.Run(t.Context(), host.Batch{})); summary.Failed != 1 || summary.Done != 1 {
		t.Fatalf("the batch came to %+v", summary)
	}
	if summary := must(agent.Run(t.Context(), host.Batch{})); summary.Done != 1 || summary.Finished != 1 {
		t.Fatalf("the next batch came to %+v", summary)
	}
}

func TestAWaitingProcessTakesUpWhatIsSignedMeanwhile(t *testing.T) {
	r := newRig(t, asker(paying, ""), "")
	r.record("act")
	r.endow(10 * value.Dollar)
	results := r.run(host.Batch{Wait: true, OnWait: func(int) {
		stricter := strings.NewReplacer("REQUIRE APPROVAL FOR act", `NEVER act WHEN treasury.balance > $5`, "ASKED", "BLOCKED")
		r.write("a.agent", stricter.Replace(asker(paying, "")))
		r.endow(value.Dollar)
		r.answer(true)
	}})
	if got := sketch(results[0]); got != "done act:refused/policy" {
		t.Fatalf("the run was %s", got)
	}
}

func TestTheFirstActionAfterAPauseMeetsTodaysSensors(t *testing.T) {
	const ask = `ASK keeper { QUESTION "Now?" }`
	for name, program := range map[string]string{
		"in a tick that does not observe": `BELIEF { asked = no }  LOOP MAX 2 { IF asked == no THEN { OBSERVE asked = yes ` + ask +
			` } ELSE wipe() }`,
		"after a delegate's tick": `LOOP MAX 1 { OBSERVE DELEGATE job { AGENT "clerk.agent" MAX_TICKS 2 } wipe() }`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `AGENT a { OBSERVE { disk.in_use }  TOOL wipe { }  POLICY { NEVER wipe WHEN disk.in_use == yes } `+program+` }`,
				"")
			r.write("clerk.agent", `AGENT clerk { BELIEF { asked = no }  GOAL { asked == never } `+
				` PLAN ask WHEN asked == no { asked = yes `+ask+` }  LOOP MAX 2 { } }`)
			inUse := "no"
			r.record("wipe")
			r.sensor("disk.in_use", func() value.Value { return value.String(inUse) })
			r.config.Human = func(context.Context, inbox.View) (inbox.Response, error) {
				inUse = "yes"
				return inbox.Response{Approve: true}, nil
			}
			if got := sketch(r.run(host.Batch{})[0]); !strings.HasSuffix(got, "wipe:refused/policy") {
				t.Fatalf("the run was %s", got)
			}
		})
	}
}

func TestTheOwnersWordStandsInForAToolsAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		outputs value.Value
		want    value.Money
	}{"with its receipt": {value.Record(value.Field{Name: "receipt", Value: value.String("r-1")}), 3 * value.Dollar}, "without": {}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, `AGENT a {
  STRATEGY s { BUDGET $100 }
  TOOL sell { OUTPUT { receipt: String }  EARNS receipt  SIDE_EFFECT sold  CATEGORY content  STRATEGY s }
  LOOP MAX 1 { sell() }
}`, "")
			r.config.Tools["sell"] = func(context.Context, host.Order) (value.Value, error) { return value.Value{}, errors.New("no reply") }
			r.endow(value.Dollar)
			storetest.Update(t, r.store, "a", func(tx *store.Tx) error { return treasury.Receive(tx, 3*value.Dollar, "buyer", "r-1") })
			inDoubt := r.runOnce("waiting sell:in_doubt").Run
			must(adminOf(t, r.store, r.key).Resolve(t.Context(), inDoubt, admin.Finding{Done: true, Outputs: c.outputs}))
			r.runOnce("done sell:done")
			credited := storetest.Read(t, r.store, "a", func(tx *store.Tx) (value.Money, error) {
				return store.One[value.Money](tx, `SELECT max(amount) FROM treasury_ledger WHERE kind = $1`, treasury.KindCredit)
			})
			if credited != c.want {
				t.Fatalf("the strategy was credited %s", credited)
			}
		})
	}
}

func TestAFailedWriteReportsNothingAndHoldsNothing(t *testing.T) {
	r := newRig(t, `AGENT a { TOOL act { SIDE_EFFECT x }  LOOP MAX 1 { act() } }`, "")
	var full atomic.Bool
	r.config.Idempotent = []string{"act"}
	r.config.Tools["act"] = func(_ context.Context, order host.Order) (value.Value, error) {
		r.calls = append(r.calls, fmt.Sprint(order.Retry))
		full.Store(!order.Retry)
		return value.Value{}, nil
	}
	r.config.Store = r.place.Open(t, store.WithCommitHook(func(commit func() error) error {
		if full.Load() {
			return store.ErrFull
		}
		return commit()
	}))
	agent := must(host.Open(t.Context(), r.path, r.config))
	defer agent.Close()
	if summary, err := agent.Run(t.Context(), host.Batch{}); !errors.Is(err, store.ErrFull) || summary.Runs() > 0 {
		t.Fatalf("the batch came to %+v and %v", summary, err)
	}
	full.Store(false)
	if summary := must(agent.Run(t.Context(), host.Batch{})); summary.Runs() != 1 || summary.Done != 1 {
		t.Fatalf("the next batch came to %+v", summary)
	}
	r.wantCalls("false", "true")
}

func TestACallThatTheHostCutsOffIsMadeAgain(t *testing.T) {
	r := newRig(t, `AGENT a { TOOL look { }  LOOP MAX 1 { look() } }`, "")
	if r.store.Pool() != nil {
		t.Skip("the flag is a row")
	}
	flag := r.store.AgentFile("a", "flag")
	r.config.Tools["look"] = func(ctx context.Context, _ host.Order) (value.Value, error) {
		r.check(os.Rename(flag, flag+".away"))
		<-ctx.Done()
		return value.Value{}, ctx.Err()
	}
	agent := must(host.Open(t.Context(), r.path, r.config))
	if summary, err := agent.Run(t.Context(), host.Batch{}); err == nil || summary.Waiting != 1 {
		t.Fatalf("the batch came to %+v and %v", summary, err)
	}
	r.check(errors.Join(agent.Close(), os.Rename(flag+".away", flag)))
	r.record("look")
	r.runOnce("done look:done")
}

func TestAKeyThatAFileRepeatsCannotUndoAnApproval(t *testing.T) {
	r := newRig(t, `AGENT a { OBSERVE { row.size }  TOOL act { INPUT { size: Int } }  POLICY { REQUIRE APPROVAL FOR act } `+
		` LOOP MAX 1 { OBSERVE act(row.size) } }`,
		"[input]\nfile = \"rows.csv\"\nas = \"row\"\nkey = \"id\"\n")
	r.write("rows.csv", "id,size\na,1\na,2\n")
	r.record("act")
	if got := sketch(r.run(host.Batch{})[1]); got != "failed" {
		t.Fatalf("the later line was %s", got)
	}
	r.answer(true)
	r.run(host.Batch{})
	r.wantCalls(`act{"size":1}`)
}

func TestADryRunThatWasCutShortIsNotResumed(t *testing.T) {
	r := newRig(t, `AGENT a { TOOL act { }  LOOP MAX 1 { act() } }`, "")
	r.record("act")
	r.run(host.Batch{Options: host.Options{DryRun: true}})
	r.tamper(`UPDATE runs SET status = 'running', holder = ''`)
	r.runOnce("done act:done")
	r.wantCalls("act{}")
}

func TestOneFileIsOneJob(t *testing.T) {
	r := newRig(t, `AGENT a { OBSERVE { row.id }  TOOL act { }  TOOL ask { }  POLICY { REQUIRE APPROVAL FOR ask } `+
		` LOOP MAX 1 { act() ask() } }`,
		"[input]\nfile = \"rows.csv\"\nas = \"row\"\n")
	r.write("rows.csv", "id\n1\n")
	r.record("act", "ask")
	r.run(host.Batch{Wait: true, OnWait: func(int) {
		if results := r.run(host.Batch{}); !results[0].Skipped() {
			t.Errorf("a second process ran %+v", results[0])
		}
		r.answer(true)
	}})
	r.wantCalls("act{}", "ask{}")

	// With `repeat`, a job whose last run is cancelled is finished.
	r.write("a.host.toml", "[input]\nfile = \"rows.csv\"\nas = \"row\"\nrepeat = true\n")
	r.check(adminOf(t, r.store, r.key).Cancel(t.Context(), r.runOnce("waiting act:done ask:waiting/approval").Run))
	r.runOnce("waiting act:done ask:waiting/approval")
}
