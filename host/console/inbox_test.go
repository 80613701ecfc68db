package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

func (r *rig) approve(id string) {
	must(r.owner().Answer(r.t.Context(), id, host.Response{Approve: true}))
}

// raise posts requests for approval as runs would, which is quicker than running so many.
func (r *rig) raise(count int) {
	storetest.Update(r.t, r.store, "payer", func(tx *store.Tx) error { return postApprovals(tx, count) })
}

// postApprovals asks to pay suppliers 0, 1 and so on, in that order. Every tenth request is for a refund.
func postApprovals(tx *store.Tx, count int) error {
	argument := func(name string, v value.Value) inbox.Arg {
		return inbox.Arg{Name: name, Value: value.Exact{Value: v}, Shown: value.Exact{Value: v}, From: "bill." + name}
	}
	for n := range count {
		action := inbox.Details{
			Key: fmt.Sprint("bill-", n), Tool: "pay", Pays: "total",
			Reasons: []inbox.Reason{{Stage: "approval", Why: "`REQUIRE APPROVAL FOR pay`"}},
			Args:    []inbox.Arg{argument("payee", value.String(fmt.Sprintf("Supplier %d Ltd", n))), argument("total", value.Int(6))},
		}
		if n%10 == 9 {
			action.Tool = "refund"
		}
		if _, _, err := inbox.Seek(tx, fmt.Sprintf("run%06d", n), action); err != nil {
			return err
		}
	}
	return nil
}

func cardIDs(page string) (ids []string) {
	for _, match := range regexp.MustCompile(`<article id="([^"]+)"`).FindAllStringSubmatch(page, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func wantNone(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(page, text) {
			t.Errorf("the page has %q:\n%s", text, page)
		}
	}
}

func TestACardNeverShowsADefaultAsAJudgment(t *testing.T) {
	r := newRig(t, "")
	storetest.Update(t, r.store, "payer", func(tx *store.Tx) error {
		byDefault := value.Exact{Value: value.Bool(true)}
		refused := journal.Judgment{Field: "legal_threat", Value: byDefault, NoAnswer: "it refused"}
		marked := inbox.Details{Tool: "pay", Judgments: []journal.Judgment{refused}}
		if _, _, err := inbox.Seek(tx, "new", marked); err != nil {
			return err
		}
		// The first release said only in the run's records that there was no answer.
		unmarked := inbox.Details{Tool: "pay", Judgments: []journal.Judgment{{Field: "fraud", Value: byDefault}}}
		if _, _, err := inbox.Seek(tx, "old", unmarked); err != nil {
			return err
		}
		return journal.Write(tx, "old", journal.Consulted{Exchange: journal.Exchange{Silence: "it was cut off"}})
	})
	page := r.want(http.StatusOK, "/inbox", nil, "no answer", "it refused (the program used its default", "it was cut off (the program")
	wantNone(t, page, "legal_threat =", "fraud =")
}

func TestACardShowsTheRoomLeftAndStalledRunsAreCounted(t *testing.T) {
	r := newRig(t, "")
	first, second, third := r.park("a", "Silo", "40"), r.park("b", "Silo", "39"), r.park("c", "Silo", "38")
	r.want(http.StatusOK, "/inbox", nil, `figure">$100.00`, "this payment fits")
	r.approve(first)
	r.approve(second)
	r.want(http.StatusOK, "/inbox", nil,
		`figure">$21.00`, "no room for this payment", "$100.00 free in the balance", "less $79.00 already approved")

	r.approve(third)
	wantNone(t, r.want(http.StatusOK, "/inbox", nil, "3 approved actions", "$17.00 more than it has room for"), "Nothing waits")
	r.check(r.run(host.Batch{}))
	wantNone(t, r.want(http.StatusOK, "/inbox", nil, "1 run of payer is stalled", "1 after approval"), "Nothing waits")

	r.want(http.StatusOK, "/inbox?kind=stalled", nil, "request-"+third, "Already approved, and stalled")
	r.want(http.StatusOK, "/requests/"+third, url.Values{"word": {"no"}}, "Rejected")
	r.check(r.run(host.Batch{}))
	r.want(http.StatusOK, "/inbox", nil, "Nothing waits for you")
	if balance := r.status("payer").Balance; balance != 21*value.Dollar {
		t.Errorf("the balance is %s", balance)
	}
}

func TestTheRoomIsThatOfTheTightestLimit(t *testing.T) {
	r := newRig(t, "")
	storetest.Update(t, r.store, "payer", func(tx *store.Tx) error { return treasury.Fund(tx, 900*value.Dollar, "owner", "") })
	first, _ := r.park("a", "Silo", "40"), r.park("b", "Silo", "30")
	r.approve(first)
	r.want(http.StatusOK, "/inbox", nil, `figure">$460.00`, html.EscapeString("$500.00 free in the day's cap"))
	r.daysAgo.Add(-2) // the approval can no longer be used
	r.want(http.StatusOK, "/inbox", nil, `figure">$500.00`)
}

func TestTheRoomGivesNoSecretAmountAwayAndNoSearchFindsOne(t *testing.T) {
	r := newRig(t, "NEVER SEND bill.total")
	first, _ := r.park("a", "Silo", "37.25"), r.park("b", "Silo", "18.75")
	r.approve(first)
	wantNone(t, r.want(http.StatusOK, "/inbox", nil, "at most $100.00", "secret amounts are not counted"), "37.25", "62.75", "18.75")
	r.want(http.StatusOK, "/inbox?search=18.75", nil, "Nothing passes this filter")
}

func TestAnApproverSeesNoFiguresAndNoCardOfAnotherGroup(t *testing.T) {
	r := newGroupRig(t)
	fay := r.member("finance", "fay")
	r.live("", "Silo Storage")
	r.park("theirs", "Dotted Domains", "4")
	page := fay.gets(http.StatusOK, "/inbox", nil, "Dotted Domains", "this payment fits")
	wantNone(t, page, "Silo", "free in", "already approved", "question", "in doubt<")

	all := cardIDs(r.want(http.StatusOK, "/inbox", nil))
	if asked := fay.gets(http.StatusOK, "/inbox?shown="+strings.Join(all, "+"), nil); asked != page || len(all) < 5 {
		t.Errorf("naming the cards %v changes the inbox:\n%s", all, asked)
	}
	for _, query := range []string{"search=silo", "kind=in_doubt", "kind=question", "kind=notice", "tool=ship", "agent=child"} {
		if found := cardIDs(fay.gets(http.StatusOK, "/inbox?"+query, nil)); found != nil {
			t.Errorf("%s finds %v", query, found)
		}
	}
}

func TestALongInboxIsCountedFilteredAndPaged(t *testing.T) {
	r := newRig(t, "")
	r.bill("late", "hurry", "Silo", "1")
	r.check(r.run(host.Batch{}))
	r.raise(540)
	r.want(http.StatusOK, "/", nil, "<title>(541) ", "541 waiting")
	r.daysAgo.Add(-1)
	r.want(http.StatusOK, "/", nil, "<title>(540) ", "540 waiting")

	for query, count := range map[string]int{
		"": 25, "view=compact": 100, "view=compact&tool=refund": 54, "search=SUPPLIER+53": 11, "search=bill-139&tool=refund": 1,
		"kind=question": 0, "agent=other": 0, "after=9": 0, "shown=%00+doubt-x-1+doubt-+x&kind=notice": 0,
	} {
		if ids := cardIDs(r.want(http.StatusOK, "/inbox?"+query, nil)); len(ids) != count {
			t.Errorf("%s lists %d cards, want %d", query, len(ids), count)
		}
	}

	// Answering on one page must not make the next skip anything.
	seen := map[string]bool{}
	for address := "/inbox?view=compact"; address != ""; {
		page := r.want(http.StatusOK, address, nil)
		for _, id := range cardIDs(page) {
			seen[id] = true
		}
		r.approve(strings.TrimPrefix(cardIDs(page)[0], "request-"))
		address = ""
		if next := regexp.MustCompile(`id="later" class="button" href="([^"]+)"`).FindStringSubmatch(page); next != nil {
			address = html.UnescapeString(next[1])
		}
	}
	if len(seen) != 540 {
		t.Errorf("the pages hold %d requests", len(seen))
	}
}

func TestACardInDoubtShowsTheKeyThatWasSent(t *testing.T) {
	r := newRig(t, "")
	r.bill("lost", "ship", "Silo", "1")
	r.check(r.run(host.Batch{}))
	sent := "sent " + r.store.Now().Local().Format("2 Jan 2006, 15:04:05 MST")
	r.daysAgo.Add(-1)
	page := r.want(http.StatusOK, "/inbox", nil, "<code>"+r.shippedUnder+"</code>", sent, "“It did not happen” will send it again")

	must(r.owner().Resolve(t.Context(), r.waiting().InDoubt[0].ID, admin.Finding{}))
	r.check(r.run(host.Batch{}))
	later := r.want(http.StatusOK, "/inbox?shown="+cardIDs(page)[0], nil, "Already recorded as not done.")
	if ids := cardIDs(later); len(ids) != 2 {
		t.Errorf("the new attempt has no card of its own: %v", ids)
	}
}
