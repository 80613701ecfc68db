package host_test

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

// leads is an agent whose request waits for two of ann, bob and cy.
type leads struct {
	*rig
	keys map[string]*owner.Key
}

func newLeads(t *testing.T, body string) leads {
	l := leads{keys: map[string]*owner.Key{}, rig: newRig(t, `AGENT a {
  TOOL wipe { INPUT { target: String }  SIDE_EFFECT disk  RISK CRITICAL }
  POLICY { REQUIRE APPROVAL FOR wipe BY 2 OF leads }
  LOOP MAX 1 { `+body+` }
}`, "")}
	l.record("wipe")
	l.runOnce(waiting)
	for _, name := range []string{"ann", "bob", "cy"} {
		l.keys[name] = must(owner.Open(filepath.Join(t.TempDir(), name)))
		must(adminOf(t, l.store, l.key).AddApprover(t.Context(), "a", "leads", name, l.keys[name].Public()))
	}
	return l
}

func (l leads) approve(names ...string) {
	l.t.Helper()
	for _, name := range names {
		_, err := adminOf(l.t, l.store, nil).Vote(l.t.Context(), l.request().ID, l.keys[name], inbox.Response{Approve: true})
		l.check(err)
	}
}

func (l leads) audit() admin.Verification {
	return must(adminOf(l.t, l.store, nil).Verify(l.t.Context(), "a", admin.Pins{}))
}

func TestAVoteServesNoOtherAction(t *testing.T) {
	l := newLeads(t, `wipe("sdb"), wipe("sdb")`)
	ballot := must(l.request().Ballot(members.SSHKey(l.keys["cy"].Public()), inbox.Response{Approve: true}, l.store.Now()))
	proof := must(members.Prove(l.keys["cy"], ballot.Text))
	l.approve("ann", "bob")
	l.runOnce("waiting wipe:done wipe:waiting/approval")

	second := l.request()
	another := must(second.Ballot(members.SSHKey(l.keys["cy"].Public()), inbox.Response{Approve: true}, l.store.Now()))
	for _, offered := range []inbox.Ballot{ballot, another} {
		if err := second.Vote(t.Context(), l.store, offered, proof); !errors.Is(err, members.ErrNotSigned) {
			t.Fatalf("a signature for the first action gave %v", err)
		}
	}
	if needs := l.request().View(false).Needs; needs != "2 of leads" {
		t.Fatalf("the second action needs %s", needs)
	}
}

func TestEditingTheInboxMakesNoQuorum(t *testing.T) {
	t.Run("its state", func(t *testing.T) {
		l := newLeads(t, `wipe("sdb")`)
		l.approve("ann")
		l.tamper(`UPDATE inbox SET state = 'approved'`)
		l.runOnce(waiting)
		l.approve("bob")
		l.runOnce(wiped)
	})
	for what, edit := range map[string][2]string{"the arguments": {"sdb", "tmp"}, "the count": {`"count":2`, `"count":1`}} {
		t.Run(what, func(t *testing.T) {
			l := newLeads(t, `wipe("sdb")`)
			matter := storetest.Read(t, l.store, "a", func(tx *store.Tx) ([]byte, error) {
				return store.One[[]byte](tx, `SELECT matter FROM inbox`)
			})
			l.tamper(`UPDATE inbox SET matter = $1`, bytes.ReplaceAll(matter, []byte(edit[0]), []byte(edit[1])))
			l.approve("ann")
			if what == "the arguments" {
				l.approve("bob")
			}
			l.runOnce(waiting)
			l.wantCalls()
		})
	}
}

func TestAMemberWhomAnEditBringsBackFailsTheAudit(t *testing.T) {
	l := newLeads(t, `wipe("sdb")`)
	must(adminOf(t, l.store, l.key).RemoveApprover(t.Context(), "a", "leads", "bob"))
	l.approve("ann")
	l.tamper(`DELETE FROM audit_records WHERE number = (SELECT max(number) FROM audit_records WHERE kind = 'approver')`)
	if l.audit().Fault == nil {
		t.Fatal("a chain without the removal passes the audit")
	}
}

func TestEachVoteLapsesAfterADay(t *testing.T) {
	l := newLeads(t, `wipe("sdb")`)
	l.approve("ann")
	l.ahead.Add(int64(20 * time.Hour))
	l.approve("bob")
	l.ahead.Add(int64(5 * time.Hour))
	l.runOnce(waiting)
	l.approve("ann")
	l.runOnce(wiped)
	if verdict := l.audit(); verdict.Fault != nil || verdict.Votes != 3 {
		t.Fatalf("the audit finds %d votes, and %v", verdict.Votes, verdict.Fault)
	}
}

func TestOnePersonAtOnceCountsOnce(t *testing.T) {
	l := newLeads(t, `wipe("sdb")`)
	id, state := l.request().ID, adminOf(t, l.store, nil)
	var votes sync.WaitGroup
	for range 8 {
		votes.Go(func() { _, _ = state.Vote(t.Context(), id, l.keys["ann"], inbox.Response{Approve: true}) })
	}
	votes.Wait()
	l.runOnce(waiting)
	if got := l.audit().Votes; got != 1 {
		t.Fatalf("%d votes are recorded", got)
	}
}

func TestTheOwnerIsAskedOnlyWhereThatCounts(t *testing.T) {
	l := newLeads(t, `wipe("sdb")`)
	asked := 0
	l.config.Human = func(context.Context, inbox.View) (inbox.Response, error) {
		asked++
		return inbox.Response{Approve: true}, nil
	}
	l.runOnce(waiting)
	must(adminOf(t, l.store, l.key).AddApprover(t.Context(), "a", "leads", "boss", l.key.Public()))
	l.runOnce(waiting)
	l.runOnce(waiting)
	if asked != 1 {
		t.Fatalf("the owner was asked %d times", asked)
	}
	l.approve("ann")
	l.runOnce(wiped)
}
