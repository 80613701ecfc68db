package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/console"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

var listedKey = regexp.MustCompile(`(?s)<li><a href="[^"]*">\s*<b>(.*?)</b>`)

// finds demands the count and the keys of an agent's list of runs, the newest first, and returns the page.
func (r *rig) finds(agent, query string, keys ...string) string {
	r.t.Helper()
	page := r.want(http.StatusOK, "/agents/"+agent+"/runs?"+query, nil, fmt.Sprintf(`id="count">%d run`, len(keys)))
	var listed []string
	for _, match := range listedKey.FindAllStringSubmatch(page, -1) {
		listed = append(listed, html.UnescapeString(match[1]))
	}
	if !slices.Equal(listed, keys) {
		r.t.Fatalf("?%s lists %q, want %q", query, listed, keys)
	}
	return page
}

func TestRunsAreFilteredSearchedAndCounted(t *testing.T) {
	r := newRig(t, "")
	r.bill("paid", "pay", "100%_Straße", "2")
	r.bill("parked", "pay", "100x-Street", "18")
	r.bill("refused", "pay", `O'Hara "and" sons`, "45")
	r.bill("lost", "ship", "Silo", "1")
	r.check(r.run(host.Batch{}))

	all := r.finds("payer", "", "lost", "refused", "parked", "paid")
	for _, option := range []string{"pay</span> <b>3<", "waiting</span> <b>2<", "NEVER pay WHEN total &gt; $40</span> <b>1<"} {
		if !strings.Contains(all, option) {
			t.Errorf("the list lacks %q\n%s", option, all)
		}
	}
	r.finds("payer", "outcome=waiting&tool=pay", "parked")
	r.finds("payer", "rule="+url.QueryEscape("NEVER pay WHEN total > $40"), "refused")
	r.finds("payer", "rule=escalation", "parked")
	r.finds("payer", "search=n-paid&day="+runs.Began(r.runOf("paid")).Format(time.DateOnly), "paid")
	r.finds("payer", "day=2020-02-29")
	for text, key := range map[string]string{
		"%": "paid", "0%_": "paid", "STRASSE": "paid", `'hara "AND`: "refused", "ARKE": "parked",
		strings.ToUpper(r.runOf("lost")[3:]): "lost",
	} {
		r.finds("payer", "search="+url.QueryEscape(text), key)
	}
	r.finds("payer", "search="+url.QueryEscape("' OR '1'='1"))
	r.finds("payer", "search=%00%ff&tool=%00&before=%ff")
	r.want(http.StatusOK, "/agents/payer/runs?day=soon", nil, "is not a day")
	r.want(http.StatusOK, "/agents/payer/runs?outcome=lost", nil, "there is no outcome")

	r.want(http.StatusOK, "/runs/"+r.runOf("parked")+"/cancel", url.Values{})
	r.bills = nil
	r.bill("refused", "pay", "Mended", "1") // the record has changed, so it gets a second run
	r.check(r.run(host.Batch{}))
	r.finds("payer", "key=refused", "refused", "refused")
	r.finds("payer", "outcome=waiting", "lost")

	r.want(http.StatusOK, "/agents/payer/kill", url.Values{"confirm": {"payer"}})
	r.finds("payer", "outcome=waiting")
}

func TestASearchConfirmsNoErasedText(t *testing.T) {
	r := newRig(t, "")
	r.bill("zelda-1", "pay", "Zelda", "2")
	r.check(r.run(host.Batch{}))
	r.finds("payer", "search=zelda", "zelda-1")
	state := must(admin.Open(t.Context(), admin.Config{Store: r.store, OwnerKey: func() (*host.OwnerKey, error) { return r.key, nil }}))
	erased := must(state.Erase(t.Context(), "payer", admin.Erasure{Keys: []string{"zelda-1"}}))
	r.finds("payer", "search=zelda")
	r.finds("payer", "key=zelda-1")
	r.finds("payer", "tool=pay", "<code>"+erased.Runs[0]+"</code>")
}

func TestASearchConfirmsNoSecretThatIsLearnedAfterTheIndexing(t *testing.T) {
	r := newRig(t, "")
	r.bill("for-VOUCHER-77", "pay", "Holder of VOUCHER-77", "18")
	r.check(r.run(host.Batch{}))
	r.finds("payer", "search=voucher-7", "for-VOUCHER-77")
	run := r.runOf("for-VOUCHER-77")
	storetest.Update(t, r.store, "payer", func(tx *store.Tx) error {
		secrets := value.List(value.Record(value.Field{Name: "crm.voucher", Value: value.String("VOUCHER-77")}))
		withheld := audit.Withhold(value.AppendExact(nil, secrets))
		withheld.Keep(tx)
		return journal.Write(tx, run, journal.Learned{Secrets: journal.WithheldAs(withheld.Digest, secrets)})
	})
	r.finds("payer", "search=voucher-7")
	r.finds("payer", "key=for-VOUCHER-77")
	r.finds("payer", "outcome=waiting", "<code>"+run+"</code>")
}

func TestADamagedRecordIsNamedAndTheOtherRunsAreShown(t *testing.T) {
	for _, isIndexed := range []bool{false, true} {
		r := newRig(t, "")
		r.bill("sound", "pay", "Silo", "2")
		r.bill("edited", "pay", "Silo", "3")
		r.check(r.run(host.Batch{}))
		if isIndexed {
			r.finds("payer", "", "edited", "sound")
		}
		run := r.runOf("edited")
		var number int
		storetest.Update(t, r.store, "payer", func(tx *store.Tx) (err error) {
			tx.Queue(`UPDATE audit_records SET time = 1 WHERE run = $1 AND kind = 'decision'`, run)
			number, err = store.One[int](tx, `SELECT number FROM audit_records WHERE run = $1 AND kind = 'decision'`, run)
			return err
		})
		damage := fmt.Sprintf("record %d of <code>payer</code> was changed", number)
		r.want(http.StatusOK, "/agents/payer/runs", nil, damage, "<b>sound</b>")
		r.want(http.StatusOK, "/agents/payer/runs?search=silo&tool=pay", nil, damage, "<b>sound</b>")
		r.lacks(r.want(http.StatusOK, "/agents/payer/runs/"+run, nil, damage), "Silo", "It has attempted none", "goal unmet")
	}
}

func TestAStoreOfTheFirstReleaseIsSearchedWhole(t *testing.T) {
	dir := t.TempDir()
	r := &rig{t: t}
	r.check(os.CopyFS(dir, os.DirFS("../../cmd/agentl/testdata/formats/1/state")))
	server := must(console.Listen(0, console.Config{Store: storetest.Place{Location: dir}.Open(t)}))
	served := make(chan error)
	go func() { served <- server.Serve(t.Context()) }()
	t.Cleanup(func() { r.check(<-served) })
	r.origin, r.token, _ = strings.Cut(server.URL(), "/#token=")

	r.finds("payer", "", "b3", "b2", "b1")
	r.finds("payer", "search=B1&outcome=", "b1")
	r.finds("payer", "outcome=waiting&day="+runs.Began("1j430g2b7eeocl").Format(time.DateOnly), "b2")
}
