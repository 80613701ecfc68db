package console_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/console"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	spending    = "/agents/payer"
	spendingCSV = "/agents/payer/spending.csv"
)

// pay runs one bill to its end.
func (r *rig) pay(key, payee, total string) {
	r.bill(key, "pay", payee, total)
	r.check(r.run(host.Batch{}))
}

func (r *rig) edit(statements ...string) {
	storetest.Update(r.t, r.store, "payer", func(tx *store.Tx) error {
		for _, statement := range statements {
			changed, err := tx.Exec(statement)
			if err != nil || changed == 0 {
				return errors.Join(err, fmt.Errorf("%s changed nothing", statement))
			}
		}
		return nil
	})
}

// restart points the rig at a new console on the same store.
func (r *rig) restart() {
	server := must(console.Listen(0, console.Config{Store: r.store, Replay: host.Replay}))
	served := make(chan error)
	go func() { served <- server.Serve(r.t.Context()) }()
	r.t.Cleanup(func() { r.check(<-served) })
	r.link = server.URL()
	r.origin, r.token, _ = strings.Cut(r.link, "/#token=")
}

func (r *rig) signedAdmin() *admin.State {
	return must(admin.Open(r.t.Context(), admin.Config{Store: r.store, OwnerKey: func() (*host.OwnerKey, error) { return r.key, nil }}))
}

var tags = regexp.MustCompile(`<[^>]*>`)

// reads demands some texts of a page as a reader sees it, and refuses those that begin with "!".
func (r *rig) reads(path string, texts ...string) {
	r.t.Helper()
	page := strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(r.want(http.StatusOK, path, nil), " "))), " ")
	for _, text := range texts {
		text, unwanted := strings.CutPrefix(text, "!")
		if strings.Contains(page, text) == unwanted {
			r.t.Errorf("%s: %q is there: %t\n%s", path, text, unwanted, page)
		}
	}
}

func (r *rig) rowsOfCSV(query string) [][]string {
	text := strings.TrimPrefix(r.want(http.StatusOK, spendingCSV+query, nil), "\ufeff")
	return must(csv.NewReader(strings.NewReader(text)).ReadAll())[1:]
}

func TestSpendingAddsUpAPeriod(t *testing.T) {
	r := newRig(t, "")
	r.pay("a", "Silo Storage", "2") // on 28 February
	r.reads(spending, "Silo Storage 1 $2.00")
	r.daysAgo.Store(1)
	r.pay("b", "SILO storage", "3")
	r.pay("c", "Dotted Domains", "1.50")
	r.daysAgo.Store(0)

	r.reads(spending, "in 3 payments $6.50", "Silo Storage 2 $5.00 Dotted Domains 1 $1.50", "upkeep 3 $6.50", "pay 3 $6.50",
		"paid Dotted Domains N-c pay -$1.50", "fund owner +$100.00", "4 rows as CSV", "!does not match")
	r.reads(spending+"?from=2027-02-28&to=2027-02-28", "in 1 payment $2.00", "!Dotted")
	r.reads(spending+"?from=2027-03-01&to=2027-03-09", "Silo Storage 1 $3.00", "2 rows as CSV", "!N-a")
	r.reads(spending+"?from=2027-03-10", "in 0 payments", "No money has moved in this period")
	for _, query := range []string{"?from=March", "?from=2027-03-02&to=2027-03-01", "?before=x"} {
		r.want(http.StatusNotFound, spending+query, nil)
		r.want(http.StatusNotFound, spendingCSV+query, nil)
	}
}

func TestSpendingIsPagedAndExportedWhole(t *testing.T) {
	r := newRig(t, "")
	for i := range 30 {
		r.bill(fmt.Sprint(i), "pay", fmt.Sprintf("=Payee(%02d)", i), "0.50")
	}
	r.check(r.run(host.Batch{}))
	r.reads(spending, "20 others 20 $10.00", "N-29 ", "N-5 ", "!N-4 ")
	older := regexp.MustCompile(`id="older"[^>]* href="([^"]*)"`).FindStringSubmatch(r.want(http.StatusOK, spending, nil))[1]
	r.reads(html.UnescapeString(older), "N-4 ", "N-0 ", "!N-5 ", "!Older rows", "in 30 payments $15.00")

	rows := r.rowsOfCSV("")
	if want := []string{"paid", "-0.50", "'=Payee(29)", "N-29", "upkeep", "pay"}; len(rows) != 31 || !slices.Equal(rows[0][2:], want) {
		t.Errorf("%d rows, of which the first is %q", len(rows), rows[0])
	}
}

// There are more expenses than a Book reads at once, or a download.
func TestModelExpensesPushNoPaymentOut(t *testing.T) {
	r := newRig(t, "")
	r.pay("a", "Silo Storage", "2")
	storetest.Update(t, r.store, "payer", func(tx *store.Tx) (err error) {
		for i := 0; i < 2100 && err == nil; i++ {
			_, err = treasury.Expense(tx, value.Dollar/1000, "a-model")
		}
		return err
	})
	if rows := r.rowsOfCSV("?rows=models"); len(rows) != 2100 {
		t.Errorf("the download has %d rows", len(rows))
	}
	r.reads(spending, "12:00 "+r.noon.AddDate(0, 0, -10).Format("MST")+": $2.00", "N-a", "in 2100 charges $2.10", "!a-model")
	r.reads(spending+"?rows=models", "expense a-model", "!N-a")
}

func TestOnlyWhatIsSecretIsLeftOutOfSpending(t *testing.T) {
	const payee, reference, amount = "Silo Storage", "N-a", "2.37"
	for path, hidden := range map[string]string{"bill.job": "", "bill.payee": payee, "bill.number": reference, "bill.total": amount} {
		r := newRig(t, "NEVER SEND "+path)
		r.bill("a", "pay", payee, amount)
		r.check(r.run(host.Batch{}))
		_, page, _ := strings.Cut(r.want(http.StatusOK, spending, nil), "One payment")
		_, page, _ = strings.Cut(page, "<figure>")
		chart, _, _ := strings.Cut(page, "</figure>")
		_, page, _ = strings.Cut(page, "Where the money went")
		for _, text := range []string{chart + page, r.want(http.StatusOK, spendingCSV, nil)} {
			for _, part := range []string{payee, reference, amount} {
				if strings.Contains(text, part) == (part == hidden) {
					t.Errorf("under NEVER SEND %s, %q is shown: %t\n%s", path, part, part == hidden, text)
				}
			}
		}
		must(r.signedAdmin().Erase(t.Context(), "payer", admin.Erasure{Keys: []string{"a"}}))
		r.reads(spending, "[erased] 1 ", "!Silo", "!N-a", "!does not match")
		if row := r.rowsOfCSV("")[0]; row[4] != "[erased]" || (row[3] == "[withheld]") != (hidden == amount) {
			t.Errorf("under NEVER SEND %s, an erased payment is %q", path, row)
		}
	}
}

// The ledger holds a deposit, two payments of two entries each, and an income.
func TestAnEditedLedgerIsNeverSound(t *testing.T) {
	const update, columns = `UPDATE treasury_ledger SET `, `time, kind, from_account, to_account, amount, party, reference, strategy, tool`
	for _, c := range [][2]string{
		{update + `party = 'Mallory' WHERE number IN (2, 3)`, "entry 2 does not have the payee that record"},
		{update + `party = 'Mallory' WHERE number = 3`, "entry 3 differs from its reservation"},
		{update + `party = reference, reference = party WHERE number IN (2, 3)`, "entry 2 does not have the payee or reference"},
		{update + `amount = amount / 2 WHERE number IN (4, 5)`, "entry 4 does not have the amount"},
		{update + `time = time - 1 WHERE number = 4`, "entry 4 does not have the time"},
		{update + `erased = TRUE WHERE number IN (2, 3)`, "entry 2 does not have the payee"},
		{update + `strategy = 'other' WHERE number IN (2, 3)`, "the totals do not agree"},
		{update + `kind = 'release', to_account = 'available' WHERE number = 3`, "do not add up to the balance"},
		{update + `amount = amount * 2 WHERE number = 1`, "entry 1 does not have the amount"},
		{update + `party = 'Mallory' WHERE number = 6`, "entry 6 does not have the payer"},
		{`DELETE FROM treasury_ledger WHERE number IN (2, 3)`, "entry 2 is missing"},
		{`DELETE FROM treasury_ledger WHERE number > 3`, "no entry books the money of record"},
		{
			`INSERT INTO treasury_ledger (agent, number, ` + columns + `, payment, secret)
			SELECT agent, number + 5, ` + columns + `, 'f00d', secret FROM treasury_ledger WHERE number IN (2, 3)`,
			"entry 7 is in no record",
		},
	} {
		r := newRig(t, "")
		r.pay("a", "Silo Storage", "2")
		r.pay("b", "Dotted Domains", "3")
		r.fund(wallet.Deposit{Amount: value.Dollar, Income: true})
		r.reads(spending, "!does not match")
		r.edit(c[0])
		r.reads(spending, "does not match the audit chain", c[1], "!Mallory")
		r.want(http.StatusConflict, spendingCSV, nil, c[1])
		r.want(http.StatusConflict, "/agents/payer/verify", url.Values{}, c[1])
		_, err := r.admin().Ledger(t.Context(), "payer", false, func(*admin.LedgerLine) error { return nil })
		if !errors.As(err, new(*admin.LedgerError)) || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("after %s, the ledger gives %v", c[0], err)
		}
	}
}

func TestAFalseEntryIsNotRebuiltIntoTheTotals(t *testing.T) {
	r := newRig(t, "")
	r.edit(`UPDATE treasury_ledger SET amount = amount * 2`)
	if err := r.signedAdmin().RebuildLedger(t.Context(), "payer"); !errors.As(err, new(*admin.LedgerError)) {
		t.Errorf("rebuilding gives %v", err)
	}
	r.want(http.StatusConflict, "/agents/payer/verify", url.Values{})
	r.reads("/", "$100.00", "Its ledger does not match")
	r.edit(`UPDATE treasury_ledger SET amount = amount / 2`)
	r.want(http.StatusOK, "/agents/payer/verify", url.Values{}, "Sound")
	r.reads(spending, "!does not match", "!failed verification")
}

func TestFitnessIsOnlyForAnAgentThatEarnsOrHasRelatives(t *testing.T) {
	r := newRig(t, "")
	r.reads("/", "!fitness")
	r.reads(spending, "!Lineage")
	r.reads("/agents/payer/lineage", "!Fitness", "no relatives")
	r.fund(wallet.Deposit{Amount: value.Dollar, Income: true})
	r.reads("/", "fitness")
	r.reads(spending, "Lineage")

	r = newRig(t, "")
	r.live("", "Silo Storage")
	r.reads("/agents/child/lineage", "Lineage", "Fitness")
	r.reads("/agents/child", "fund payer +$", "!does not match")
	r.reads(spending, "endow child -$", "!does not match")
}

// voucherPayer learns only after it has paid that the payee holds a secret.
const voucherPayer = `AGENT late {
  STRATEGY main { BUDGET $200 }
  TOOL pay { INPUT { to: String, sum: Money, number: String } PAYS sum TO to FOR number CATEGORY data STRATEGY main }
  TOOL issue { OUTPUT { code: String } CATEGORY operations }
  POLICY { NEVER SEND result.issue.code }
  LOOP MAX 1 { pay("Acme VOUCHER-77", $2, "a")  pay("Bolt", $3, "b")  issue()  pay("Lost", $1, "c")  pay("Open", $4, "d") }
}`

func TestAPaymentShowsItsStateAndASecretThatIsLearnedLate(t *testing.T) {
	r := newRig(t, "")
	path := r.write("late.agent", voucherPayer)
	must(layers.Sign(t.Context(), r.store, r.key, "", path, must(project.Load(path)), hostfile.Provided{Tools: []string{"pay", "issue"}}))
	must(r.signedAdmin().Fund(t.Context(), "late", admin.Deposit{Amount: 20 * value.Dollar}))
	tools := map[string]host.Tool{
		"issue": func(context.Context, host.Order) (value.Value, error) {
			r.reads("/agents/late", "Acme VOUCHER-77 1 $2.00")
			return value.Record(value.Field{Name: "code", Value: value.String("VOUCHER-77")}), nil
		},
		"pay": func(_ context.Context, order host.Order) (value.Value, error) {
			return value.Record(), map[string]error{"Lost": host.ErrRefused, "Open": errors.New("no word")}[order.Args.Field("to").Str()]
		},
	}
	agent := must(host.Open(t.Context(), path, host.Config{Store: r.store, Tools: tools}))
	_, err := agent.Run(t.Context(), host.Batch{Jobs: 1})
	r.check(errors.Join(err, agent.Close()))
	for range 2 { // the second console finds the secret before it reads the payment
		r.reads("/agents/late", "!VOUCHER", "$3.00 and 1 withheld", "paid Bolt b", "released Lost c", "reserved Open d", "!does not match")
		r.restart()
	}
}

func TestAReceiptThatIsNotUTF8IsNoFault(t *testing.T) {
	r := newRig(t, "")
	r.fund(wallet.Deposit{Amount: value.Dollar, Income: true, Receipt: "M\xfcller-1"})
	r.want(http.StatusOK, "/agents/payer/verify", url.Values{}, "Sound")
}

func TestAWarningReachesAMachineThatDidNotVerify(t *testing.T) {
	r := newRig(t, "")
	r.edit(`UPDATE treasury_ledger SET amount = amount * 2`)
	r.want(http.StatusConflict, "/agents/payer/verify", url.Values{})
	r.edit(`DELETE FROM audit_findings`)
	r.reads(spending, "The ledger failed verification")

	r.want(http.StatusConflict, "/agents/payer/verify", url.Values{})
	r.check(os.Remove(r.store.AgentFile("payer", string(audit.OfLedger)))) // all that another machine lacks
	r.reads(spending, "The ledger failed verification")
	r.edit(`UPDATE treasury_ledger SET amount = amount / 2`)
	r.want(http.StatusOK, "/agents/payer/verify", url.Values{}, "Sound")
	r.reads(spending, "!failed verification")
}
