package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	waiting = "waiting wipe:waiting/approval"
	wiped   = "done wipe:done"
)

type disk struct{ name, inUse string }

// wiper asks before it wipes the disk that its sensor names. Its plan's body is given.
func wiper(t *testing.T, body string) (*rig, *disk) {
	r := newRig(t, `AGENT a {
  OBSERVE { disk.name  disk.in_use }
  TOOL wipe { INPUT { target: String }  SIDE_EFFECT disk  RISK CRITICAL }
  POLICY { REQUIRE APPROVAL FOR wipe  NEVER wipe WHEN disk.in_use == yes }
  LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, `+body+` }
}`, "")
	d := &disk{"sdb", "no"}
	r.record("wipe")
	r.sensor("disk.name", func() value.Value { return value.String(d.name) })
	r.sensor("disk.in_use", func() value.Value { return value.String(d.inUse) })
	return r, d
}

func TestWhatWasApprovedIsExactlyWhatRuns(t *testing.T) {
	r, _ := wiper(t, "wipe(disk.name)")
	r.runOnce(waiting)
	r.runOnce(waiting)
	r.wantCalls()
	shown := r.answer(true).View(false)
	r.runOnce(wiped)
	r.wantCalls("wipe" + string(value.AppendJSON(nil, shown.Args)))
	r.wantCalls(`wipe{"target":"sdb"}`)
}

func TestAnApprovalIsUsedOnce(t *testing.T) {
	r, _ := wiper(t, "wipe(disk.name), wipe(disk.name)")
	r.runOnce(waiting)
	first := r.answer(true)
	r.runOnce("waiting wipe:done wipe:waiting/approval")
	r.wantCalls(`wipe{"target":"sdb"}`)
	again := r.respond(r.key, first, inbox.Response{Approve: true})
	if again == nil || !strings.Contains(again.Error(), "it was already approved") {
		t.Fatalf("approving a used request again gave %v", again)
	}
}

func TestAnApprovalCoversNoOtherArguments(t *testing.T) {
	t.Run("the sensor changes", func(t *testing.T) {
		r, d := wiper(t, "wipe(disk.name)")
		r.runOnce(waiting)
		r.answer(true)
		d.name = "sda"
		r.runOnce("failed wipe:refused/contract")
		r.wantCalls()
	})
	t.Run("the owner is shown other arguments", func(t *testing.T) {
		r, _ := wiper(t, "wipe(disk.name)")
		r.runOnce(waiting)
		matter := storetest.Read(t, r.store, "a", func(tx *store.Tx) ([]byte, error) {
			return store.One[[]byte](tx, `SELECT matter FROM inbox`)
		})
		r.tamper(`UPDATE inbox SET matter = $1`, bytes.ReplaceAll(matter, []byte("sdb"), []byte("tmp")))
		r.answer(true)
		r.runOnce(waiting)
		r.wantCalls()
	})
}

func TestAnApprovalCoversNoOtherAgent(t *testing.T) {
	r, _ := wiper(t, "wipe(disk.name)")
	r.runOnce(waiting)
	r.answer(true)
	r.config.ID = "b"
	r.runOnce(waiting)
	storetest.Update(t, r.store, "b", func(tx *store.Tx) error { return owner.Pin(tx, r.key.Public()) })
	r.tamper(`UPDATE inbox SET state = 'approved', matter = (SELECT matter FROM inbox WHERE agent = 'a'),
		answer = (SELECT answer FROM inbox WHERE agent = 'a') WHERE agent = 'b'`)
	r.runOnce(waiting)
	r.wantCalls()
}

func TestAnApprovalNeedsTheOwnersSignature(t *testing.T) {
	r, _ := wiper(t, "wipe(disk.name)")
	r.runOnce(waiting)
	r.tamper(`UPDATE inbox SET state = 'approved'`)
	r.runOnce(waiting)

	storetest.Update(t, r.store, "a", func(tx *store.Tx) error { return owner.Pin(tx, r.key.Public()) })
	stranger := must(owner.Open(filepath.Join(t.TempDir(), "stranger")))
	if err := r.respond(stranger, r.request(), inbox.Response{Approve: true}); err == nil {
		t.Fatal("a stranger's key approved the request")
	}
	r.runOnce(waiting)
	r.wantCalls()
}

func TestAnApprovalLapsesAfterADay(t *testing.T) {
	r, _ := wiper(t, "wipe(disk.name)")
	r.runOnce(waiting)
	first := r.answer(true)
	r.ahead.Add(int64(inbox.Lifetime + time.Second))
	r.runOnce(waiting)
	r.wantCalls()
	if r.answer(true).ID == first.ID {
		t.Fatal("the lapsed request was not asked anew")
	}
	r.ahead.Add(int64(inbox.Lifetime - time.Minute))
	r.runOnce(wiped)
}

func TestAnApprovedActionMeetsTodaysFactsAndRules(t *testing.T) {
	t.Run("a guard's sensor", func(t *testing.T) {
		r, d := wiper(t, "wipe(disk.name)")
		r.runOnce(waiting)
		r.answer(true)
		d.inUse = "yes"
		r.runOnce("done wipe:refused/policy")
		r.wantCalls()
	})
	t.Run("a new rule", func(t *testing.T) {
		r, _ := wiper(t, "wipe(disk.name)")
		r.runOnce(waiting)
		r.answer(true)
		r.write("a.agent", `AGENT a { TOOL wipe { INPUT { target: String } }  POLICY { NEVER wipe WHEN target == "sdb" } }`)
		r.runOnce("done wipe:refused/policy")
		r.wantCalls()
	})
	t.Run("a rule that is gone", func(t *testing.T) {
		r, _ := wiper(t, "wipe(disk.name)")
		r.runOnce(waiting)
		r.write("a.agent", `AGENT a { TOOL wipe { INPUT { target: String } } }`)
		r.runOnce(waiting)
		r.wantCalls()
	})
}

func TestAnApprovalCoversOnlyTheRuleThatWasShown(t *testing.T) {
	const charter = `CONSTITUTION c { POLICY { REQUIRE APPROVAL FOR %s } }`
	r := newRig(t, `AGENT a { CONSTITUTION "c.constitution"  TOOL wipe { RISK HIGH }  LOOP MAX 1 { wipe() } }`, "")
	r.record("wipe")
	r.write("c.constitution", fmt.Sprintf(charter, "wipe"))
	r.runOnce(waiting)
	r.answer(true)
	r.write("c.constitution", fmt.Sprintf(charter, "* WHEN action.risk == HIGH"))
	r.runOnce(waiting)
	r.answer(true)
	r.runOnce(wiped)
}

func TestARejectionHoldsForTheRun(t *testing.T) {
	r, _ := wiper(t, "wipe(disk.name), wipe(disk.name)")
	r.runOnce(waiting)
	r.answer(false)
	r.runOnce("done wipe:refused/approval wipe:refused/approval")
	r.wantCalls()
}

func TestAnUnreachableApproverMeansNoAction(t *testing.T) {
	r, _ := wiper(t, "wipe(disk.name)")
	r.config.Human = func(context.Context, inbox.View) (inbox.Response, error) {
		return inbox.Response{Approve: true}, errors.New("the line is down")
	}
	r.runOnce(waiting)
	r.wantCalls()

	r.config.Human = func(context.Context, inbox.View) (inbox.Response, error) { return inbox.Response{Approve: true}, nil }
	r.runOnce(wiped)
}

func TestAQuestionParksUntilItIsAnsweredOrRunsOut(t *testing.T) {
	const body = `ASK keeper { QUESTION "Which disk?" TIMEOUT 1h DEFAULT "none" } wipe(answer)`
	for name, c := range map[string]struct {
		reply value.Value
		want  string
	}{"answered": {value.String("sdc"), "sdc"}, "too late": {want: "none"}} {
		t.Run(name, func(t *testing.T) {
			r, _ := wiper(t, body)
			r.runOnce("waiting")
			r.runOnce("waiting")
			if c.reply.Defined() {
				r.check(r.respond(r.key, r.request(), inbox.Response{Approve: true, Reply: c.reply}))
			} else {
				r.ahead.Add(int64(time.Hour))
			}
			r.runOnce(waiting)
			r.answer(true)
			r.runOnce(wiped)
			r.wantCalls(`wipe{"target":"` + c.want + `"}`)
		})
	}
}

func TestNoticesDoNotCrowdOutAnApproval(t *testing.T) {
	r, _ := wiper(t, "ESCALATE, ESCALATE, wipe(disk.name)")
	r.runOnce(waiting)
	first := storetest.Read(t, r.store, "a", func(tx *store.Tx) ([]*inbox.Request, error) { return inbox.List(tx, 2) })
	if len(first) != 2 || first[0].Kind != inbox.Approval {
		t.Fatalf("the first two requests are %+v", first)
	}
}
