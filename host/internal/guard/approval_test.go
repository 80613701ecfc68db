package guard_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/value"
)

const toStranger = `{"to":"stranger","extra":{"a":1,"b":2}}`

func TestAnApprovalLetsTheSameCallThroughOnce(t *testing.T) {
	r := newOffice(t)
	first, second := r.start(), r.start()
	pending := first.call("send", toStranger, "Pending")
	second.call("send", `{"extra":{"b":2.0,"a":1},"to":"stranger"}`, pending)
	first.stop()
	requests, runs := r.number(countRequests), len(r.runs())
	if requests != 1 || runs != 1 || !strings.Contains(pending, r.pending()[0].ID) {
		t.Fatalf("%d requests and %d runs for %q", requests, runs, pending)
	}

	r.decide(true)
	third := r.start()
	r.check(third.Tidy(t.Context()))
	r.wantOrders(0)
	third.call("send", toStranger, `{"n":1}`)
	if again := second.call("send", toStranger, "Pending"); again == pending {
		t.Fatal("the used request was named again")
	}
	r.wantOrders(1)
	r.audit()
}

func TestAnApprovalCoversNoOtherCall(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	p.call("send", toStranger, "Pending")
	r.decide(true)
	p.call("send", `{"to":"stranger","extra":{"a":1,"b":3}}`, "Pending")
	r.wantOrders(0)
}

func TestHeldCallsShareOneApproval(t *testing.T) {
	r := newOffice(t)
	var held []<-chan reply
	for range 3 {
		p := r.start()
		p.SetHold(time.Hour)
		held = append(held, p.sendAside("send", toStranger))
	}
	r.await(latestTicket, 3)
	r.await(countPending, 1)
	r.decide(true)
	for _, answered := range held {
		r.want(<-answered, `{"n":1}`).Delivered(true)
	}
	r.wantOrders(1)
	r.start().call("send", toStranger, "Pending")
}

func TestAnApprovalIsNotUsedForAClientThatHasGone(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	p.call("send", toStranger, "Pending")
	r.decide(true)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	p.send(gone, "send", toStranger).Delivered(false)
	r.wantOrders(0)
	p.call("send", toStranger, `{"n":1}`)
}

// switchable is a guard whose sensor decides whether a call is barred, needs a human or passes.
func switchable(t *testing.T) (*rig, func(mode string)) {
	r := newRig(t, `GUARD g {
  OBSERVE { site.mode }
  TOOL send { INPUT { to: String } RISK HIGH }
  POLICY {
    DEFAULT DENY
    ALLOW send WHEN site.mode != "locked"
    REQUIRE APPROVAL FOR send WHEN site.mode == "careful"
  }
}`, "", "send")
	var mode atomic.Value
	mode.Store("careful")
	r.sensors["site.mode"] = func(context.Context, func(string) value.Value) (value.Value, error) {
		if mode.Load() == "down" {
			return value.Value{}, fmt.Errorf("no connection")
		}
		return value.String(mode.Load().(string)), nil
	}
	return r, func(to string) { mode.Store(to) }
}

func TestAnApprovedCallPassesTheWholeGateAgain(t *testing.T) {
	r, setMode := switchable(t)
	p := r.start()
	p.call("send", `{"to":"ann"}`, "Pending")
	r.decide(true)
	setMode("locked")
	p.call("send", `{"to":"ann"}`, "Refused")
	setMode("careful")
	p.call("send", `{"to":"ann"}`, "Pending")
	r.wantOrders(0)
	r.audit()
}

func TestAnApprovedCallIsRefusedIfWhatOnCallReadHasChanged(t *testing.T) {
	r, setMode := switchable(t)
	r.write("g.agent", `GUARD g {
  OBSERVE { site.mode }
  TOOL send { INPUT { to: String } RISK HIGH }
  ON CALL send {
    SET safe = yes
    IF site.mode == "locked" THEN { SET safe = no }
  }
  POLICY { DEFAULT DENY  ALLOW send WHEN safe == yes  REQUIRE APPROVAL FOR send }
}`)
	p := r.start()
	p.call("send", toAnn, "Pending")
	r.decide(true)
	p.call("send", toAnn, `{"n":1}`)

	p.call("send", toAnn, "Pending")
	r.decide(true)
	setMode("locked")
	p.call("send", toAnn, "has changed while it waited")
	p.call("send", toAnn, "safe == yes")
	r.wantOrders(1)
	r.audit()
}

func TestASensorsOutageRefusesAndKeepsAnApproval(t *testing.T) {
	r, setMode := switchable(t)
	p := r.start()
	setMode("down")
	p.call("send", `{"to":"ann"}`, "is unavailable. Send it again later")
	p.settle()
	if open := r.number(countOpenRuns); open != 0 {
		t.Fatalf("%d runs are left open", open)
	}

	setMode("careful")
	p.call("send", `{"to":"ann"}`, "Pending")
	r.decide(true)
	setMode("down")
	p.call("send", `{"to":"ann"}`, "is unavailable")
	setMode("careful")
	p.call("send", `{"to":"ann"}`, `{"n":1}`)
	r.audit()
}

func TestARejectionLastsADayWhateverTheRulesSay(t *testing.T) {
	r, setMode := switchable(t)
	first := r.start()
	first.call("send", `{"to":"ann"}`, "Pending")
	r.decide(false)
	setMode("open")
	first.call("send", `{"to":"ann"}`, "the owner said no")
	first.stop()

	r.pass(23 * time.Hour)
	second := r.start()
	second.call("send", `{"to":"ann"}`, "the owner said no")
	if runs := r.runs(); len(runs) != 1 || !runs[0].Has(journal.EndedRefused) {
		t.Fatalf("the runs are %+v", runs)
	}
	r.pass(time.Hour)
	second.call("send", `{"to":"ann"}`, `{"n":1}`)
	r.audit()
}

const judged = `GUARD g {
  TOOL send { INPUT { body: String } RISK HIGH }
  ON CALL send {
    JUDGE { USING { action.args.body } private: NOUL "Does it hold anyone's pay?" ABSTAIN BELOW 0.8 DEFAULT yes }
  }
  POLICY {
    DEFAULT DENY
    ALLOW send WHEN judge.private == no
    REQUIRE APPROVAL FOR send
  }
}`

func TestAnApprovedCallIsNotJudgedAgain(t *testing.T) {
	r := newRig(t, judged, "[oracle]\nuse = \"script\"\nscript = \"answers.jsonl\"\n", "send")
	r.write("answers.jsonl", `{"answers":{"private":{"value":"no","p":0.9}}}`)
	first := r.start()
	first.call("send", `{"body":"hi"}`, "Pending")
	first.call("send", `{"body":"hi"}`, "Pending")
	r.decide(true)

	r.write("answers.jsonl", `{"answers":{"private":{"value":"yes","p":0.9}}}`)
	second := r.start()
	second.call("send", `{"body":"hi"}`, `{"n":1}`)
	if asked := r.number(`SELECT count(*) FROM audit_records WHERE kind = 'oracle'`); asked != 1 {
		t.Fatalf("the judge was asked %d times", asked)
	}
	second.call("send", `{"body":"hi"}`, "judge.private == no")
	r.audit()
}

func TestAForgottenCallIsEnded(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	p.call("send", toStranger, "Pending")
	r.pass(23 * time.Hour)
	p.call("send", toStranger, "Pending")
	r.pass(23 * time.Hour)
	r.check(p.Tidy(t.Context()))
	if r.number(countPending) != 1 {
		t.Fatal("a request was withdrawn within a day of its call")
	}
	r.pass(time.Hour)
	r.start()
	if left := r.number(countPending) + r.number(countOpenRuns) + r.number(countEntries); left != 0 {
		t.Fatalf("%d requests, runs and entries are left", left)
	}

	p.call("send", toStranger, "Pending")
	r.decide(true)
	r.pass(24 * time.Hour)
	p.call("send", toStranger, "Pending")
	r.wantOrders(0)
	r.audit()
}

func TestTheInboxIsBounded(t *testing.T) {
	r := newRig(t, `GUARD g {
  TOOL send { INPUT { n: Int } RISK HIGH }
  ON CALL send { ESCALATE }
  POLICY { DEFAULT DENY  ALLOW send  REQUIRE APPROVAL FOR send }
}`, "", "send")
	p := r.start()
	for n := range action.MostPending {
		p.call("send", fmt.Sprintf(`{"n":%d}`, n), "Pending")
	}
	p.call("send", `{"n":-1}`, "100 calls wait for one already")
	p.call("send", `{"n":0}`, "Pending")
	if posted := r.number(countRequests); posted != 2*action.MostPending {
		t.Fatalf("%d requests and notices were posted", posted)
	}
	r.check(r.owner.Cancel(t.Context(), r.pending()[0].Run))
	p.call("send", `{"n":-1}`, "Pending")
	r.audit()
}

func TestCancelAnswersAHeldCall(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	pending := p.call("send", toStranger, "Pending")
	r.check(r.owner.Cancel(t.Context(), r.pending()[0].Run))
	if p.call("send", toStranger, "Pending") == pending {
		t.Fatal("the withdrawn request was named again")
	}

	p.SetHold(time.Hour)
	held := p.sendAside("send", toStranger)
	r.await(latestTicket, 2)
	r.check(r.owner.Cancel(t.Context(), r.pending()[0].Run))
	r.want(<-held, "the owner cancelled it")
}

func TestACallThatIsCancelledBeforeItsDecisionDoesNotStartAgain(t *testing.T) {
	r, _ := switchable(t)
	r.sensors["site.mode"] = func(ctx context.Context, _ func(string) value.Value) (value.Value, error) {
		return value.String("open"), r.owner.Cancel(ctx, r.runs()[0].Run)
	}
	r.start().call("send", toAnn, "the owner cancelled it")
	r.wantOrders(0)
}

func TestCloseAnswersAHeldCall(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	p.SetHold(time.Hour)
	held := p.sendAside("send", toStranger)
	r.await(countPending, 1)
	r.await(`SELECT count(*) FROM runs WHERE status = 'waiting'`, 1)
	r.check(p.Close())
	r.want(<-held, "Pending")
}

func TestAKillEndsHeldCallsAndCallsInFlight(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	p.SetHold(time.Hour)
	entered, _ := r.blockTools()
	held, inFlight := p.sendAside("send", toStranger), p.sendAside("send", `{"to":"ann"}`)
	<-entered
	r.await(countPending, 1)

	_, err := r.owner.Kill(t.Context(), "g", admin.KillOptions{})
	r.check(err)
	<-p.Stopped()
	for _, got := range []reply{<-held, <-inFlight, p.send(t.Context(), "read", `{"path":"a"}`)} {
		if !kill.Final(got.err) {
			t.Errorf("a call ended with %s, %v", got.Reply, got.err)
		}
	}
	r.wantOrders(1)
}
