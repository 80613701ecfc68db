package console_test

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey/passkeytest"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestTwoPasskeysApproveOnePayment(t *testing.T) {
	r := newGroupRig(t)
	ann, bob := r.member("leads", "ann"), r.member("leads", "bob")
	id := r.park("march", "Silo Storage", "2")

	wantText(t, ann.vote(id, yes), "still needs 1 more of leads")
	ann.gets(http.StatusConflict, "/requests/"+id+"/ballot", yes, "counts once")
	if page := ann.gets(http.StatusOK, "/inbox", nil, "approved by ann", "Reject"); strings.Contains(page, ">Approve<") {
		t.Error("the card offers a second approval")
	}
	wantText(t, bob.vote(id, yes), "Approved and signed")
	r.demandPaidOnce(2)

	// The signatures are no outside text, so they outlast the run's erasure.
	must(r.owner().Erase(t.Context(), "payer", admin.Erasure{Keys: []string{"march"}}))
	if found := must(r.admin().Verify(t.Context(), "payer", admin.Pins{})); found.Fault != nil || found.Votes != 2 {
		t.Errorf("after an erasure the chain has %d votes and the fault %v", found.Votes, found.Fault)
	}
}

func TestARejectionCarriesItsReason(t *testing.T) {
	r := newGroupRig(t)
	ann, id := r.member("leads", "ann"), r.park("march", "Silo Storage", "2")
	tooLong := url.Values{"word": {"no"}, "reason": {strings.Repeat("x", 2001)}}
	ann.gets(http.StatusConflict, "/requests/"+id+"/ballot", tooLong, "at most 2000")
	wantText(t, ann.vote(id, url.Values{"word": {"no"}, "reason": {"paid last week"}}), "Rejected")
	r.check(r.run(host.Batch{}))
	run := must(r.admin().Runs(t.Context(), "payer", admin.RunFilter{Limit: 1}))[0].Run
	r.want(http.StatusOK, "/agents/payer/runs/"+run, nil, "rejected by ann", "paid last week")
}

func TestASignatureServesOnlyItsOwnVote(t *testing.T) {
	r := newGroupRig(t)
	ann, bob := r.member("leads", "ann"), r.member("leads", "bob")
	march, april := r.park("march", "Silo Storage", "2"), r.park("april", "Silo Storage", "3")
	refused := func(signed url.Values) {
		t.Helper()
		ann.gets(http.StatusConflict, "/requests/"+april+"/vote", signed, "not for this vote on this action")
	}
	forMarch := ann.ballot(march, yes)
	refused(forMarch)
	against := ann.ballot(april, url.Values{"word": {"no"}})
	for _, other := range []url.Values{forMarch, against, ann.signInForm(), bob.ballot(april, yes), {}} {
		ann.ballot(april, yes)
		refused(other)
	}
	ann.device.Flags = passkeytest.UserPresent
	refused(ann.ballot(april, yes))
	if page := ann.gets(http.StatusOK, "/inbox", nil); strings.Count(page, "nobody has approved") != 2 {
		t.Errorf("a refused vote counts:\n%s", page)
	}
}

func TestALinkWorksOnceAndMakesNobodyAMember(t *testing.T) {
	r := newGroupRig(t)
	ann, thief := r.stranger(), r.stranger()
	replaced, link := r.invite("leads", "ann"), r.invite("leads", "ann")
	ann.gets(http.StatusConflict, "/enrol/challenge", linkForm(replaced), "not valid")
	for _, agent := range []string{"payer", "nobody", "\x00", "\xff"} {
		thief.gets(http.StatusConflict, "/enrol/challenge", url.Values{"agent": {agent}, "secret": {"guess"}}, "not valid")
	}
	second := thief.enrolForm(link)
	fingerprint := ann.enrol(link)
	thief.gets(http.StatusConflict, "/enrol", second, "used already")
	ann.gets(http.StatusConflict, "/sign-in", ann.signInForm(), "has still to confirm")

	var export strings.Builder
	r.check(r.admin().Export(t.Context(), "payer", &export))
	if strings.Contains(export.String(), linkForm(link).Get("secret")) {
		t.Error("the link's secret is in the chain")
	}
	_, err := r.owner().ConfirmApprover(t.Context(), "payer", "leads", "ann", "0000-0000-0000-0000-0000-0000")
	wantText(t, fmt.Sprint(err), "not the fingerprint")
	must(r.owner().ConfirmApprover(t.Context(), "payer", "leads", "ann", fingerprint))
	ann.step("/sign-in", ann.signInForm())
	thief.gets(http.StatusConflict, "/enrol", second, "not valid")

	// One passkey cannot be two people.
	_, err = r.owner().ConfirmApprover(t.Context(), "payer", "leads", "twin", ann.enrol(r.invite("leads", "twin")))
	wantText(t, fmt.Sprint(err), "a key belongs to one name")

	late := r.invite("leads", "bob")
	r.daysAgo.Add(-2)
	thief.gets(http.StatusConflict, "/enrol/challenge", linkForm(late), "expired")
}

func TestASignInCannotBeReplayedAndEnds(t *testing.T) {
	r := newGroupRig(t)
	ann := r.member("leads", "ann")
	answered := ann.signInForm()
	ann.bearer = ann.step("/sign-in", answered).Token
	ann.step("/sign-out", url.Values{})
	ann.gets(http.StatusUnauthorized, "/inbox", nil)
	ann.gets(http.StatusConflict, "/sign-in", answered, "has been used")
	ann.gets(http.StatusConflict, "/sign-in", ann.device.SignedForm("AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"), "took too long")

	impostor := r.stranger()
	impostor.device.ID = ann.device.ID
	impostor.gets(http.StatusConflict, "/sign-in", impostor.signInForm(), "no approver")

	// The ninth session ends the first.
	ann.bearer = ann.step("/sign-in", ann.signInForm()).Token
	var newest string
	for range 8 {
		ann.gets(http.StatusOK, "/inbox", nil)
		newest = ann.step("/sign-in", ann.signInForm()).Token
	}
	ann.gets(http.StatusUnauthorized, "/inbox", nil)

	ann.bearer, answered = newest, ann.signInForm()
	ann.gets(http.StatusOK, "/inbox", nil)
	r.daysAgo.Add(-1)
	ann.gets(http.StatusUnauthorized, "/inbox", nil)
	ann.gets(http.StatusConflict, "/sign-in", answered, "took too long")
}

func TestMembershipIsCheckedOnEveryRequest(t *testing.T) {
	r := newGroupRig(t)
	ann, id := r.member("leads", "ann"), r.park("march", "Silo Storage", "2")
	if link := r.invite("finance", "ann"); link != "" {
		t.Fatal("a second group needs a second passkey")
	}
	signed := ann.ballot(id, yes)
	must(r.owner().RemoveApprover(t.Context(), "payer", "leads", "ann"))
	ann.gets(http.StatusConflict, "/requests/"+id+"/vote", signed, "none of your groups")
	ann.gets(http.StatusOK, "/inbox", nil, "Nothing waits for you")
	must(r.owner().RemoveApprover(t.Context(), "payer", "finance", "ann"))
	ann.gets(http.StatusUnauthorized, "/inbox", nil)
	ann.gets(http.StatusConflict, "/sign-in", ann.signInForm(), "no approver")
}

func TestAnApproverGetsTheirGroupsRequestsAndNothingElse(t *testing.T) {
	r := newGroupRig(t)
	r.live("", "Hidden Traders")
	fay := r.member("finance", "fay")
	theirs := r.park("theirs", markup, "4")

	page := fay.gets(http.StatusOK, "/", nil, "request-"+theirs, "<title>(1) ", template.HTMLEscapeString(markup))
	for _, other := range []string{"Hidden Traders", "Where to?", "child", "/agents/", "leads", "<script"} {
		if strings.Contains(page, other) {
			t.Errorf("the inbox shows %q:\n%s", other, page)
		}
	}
	refusal := fay.gets(http.StatusForbidden, "/a-page-added-later", nil)
	for _, address := range r.pages()[2:] {
		if body := fay.gets(http.StatusForbidden, address, nil); body != refusal {
			t.Errorf("%s has its own refusal:\n%s", address, body)
		}
	}
	waiting := r.waiting()
	doubt := "/runs/" + waiting.InDoubt[0].ID
	for _, act := range []string{
		"/requests/" + theirs, doubt + "/resolve", doubt + "/cancel",
		"/agents/payer/verify", "/agents/payer/pause", "/agents/payer/resume", "/agents/payer/kill",
	} {
		fay.gets(http.StatusForbidden, act, url.Values{"word": {"yes"}, "confirm": {"payer"}, "finding": {"done"}})
	}
	for _, asked := range append(waiting.Approvals, waiting.Notices...) {
		if asked.ID == theirs {
			continue
		}
		fay.gets(http.StatusConflict, "/requests/"+asked.ID+"/ballot", yes, "none of your groups")
		fay.gets(http.StatusConflict, "/requests/"+asked.ID+"/vote", fay.ballot(theirs, yes), "none of your groups")
		if linked := fay.gets(http.StatusOK, "/inbox?request="+asked.ID, nil); linked != page {
			t.Errorf("a link to %s changes the inbox:\n%s", asked.ID, linked)
		}
	}
	if state := r.status("payer").State; state != registry.Alive {
		t.Errorf("the agent is %s", state)
	}
}

func TestABacklogHidesNoRequestFromItsApprover(t *testing.T) {
	r := newGroupRig(t)
	ann, fay := r.member("leads", "ann"), r.member("finance", "fay")
	for i := range 101 {
		r.bill(fmt.Sprint("small-", i), "pay", "Silo Storage", "2")
	}
	r.check(r.run(host.Batch{}))
	r.daysAgo.Add(-1)
	r.bill("newest", "pay", "Silo Storage", "3")
	r.bill("large", "pay", "Dotted Domains", "4")
	r.check(r.run(host.Batch{}))
	for _, p := range []*person{ann, fay} {
		p.bearer = p.step("/sign-in", p.signInForm()).Token
	}

	fay.gets(http.StatusOK, "/inbox", nil, "Dotted Domains", "<title>(1) ")
	ann.gets(http.StatusOK, "/inbox", nil, "102 in all", "<title>(102) ")
	for _, asked := range must(r.admin().Waiting(t.Context(), admin.InboxFilter{})).Approvals {
		if asked.Key == "newest" {
			ann.gets(http.StatusOK, "/inbox?request="+asked.ID, nil, "request-"+asked.ID, "<title>(102) ")
			return
		}
	}
	t.Error("the newest does not wait")
}

func TestAVoteInTheStoreThatAnAgentHasLeftSaysSo(t *testing.T) {
	r := newGroupRig(t)
	ann, id := r.member("leads", "ann"), r.park("march", "Silo Storage", "2")
	storetest.Update(t, r.store, "payer", func(tx *store.Tx) error {
		_, err := registry.End(tx, registry.Moved, "")
		return err
	})
	ann.gets(http.StatusConflict, "/requests/"+id+"/ballot", yes, "was moved to another store")
}

func TestAStrangerCanSendOnlyLittle(t *testing.T) {
	r := newGroupRig(t)
	for _, path := range []string{"/enrol/challenge", "/enrol", "/sign-in/challenge", "/sign-in"} {
		r.stranger().gets(http.StatusBadRequest, path, url.Values{"id": {strings.Repeat("x", 17<<10)}}, "too large")
	}
	r.want(http.StatusConflict, "/sign-in/challenge", url.Values{}, "use localhost")
}
