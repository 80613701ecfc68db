package console_test

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

// runOf returns the id of a key's latest run.
func (r *rig) runOf(key string) string {
	return must(r.admin().Runs(r.t.Context(), "payer", admin.RunFilter{Key: key}))[0].Run
}

// lacks fails the test if the body holds one of the texts.
func (r *rig) lacks(body string, texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(body, text) {
			r.t.Fatalf("the page holds %q\n%s", text, body)
		}
	}
}

func TestAnApprovedRunShowsTheReasonThatItsApproverSaw(t *testing.T) {
	r := newRig(t, "REQUIRE APPROVAL FOR pay WHEN total > $4 AND treasury.balance > $1")
	r.bill("large", "pay", "Silo", "5")
	r.bill("small", "pay", "Silo", "3") // paid while the other waits
	r.check(r.run(host.Batch{}))
	const reason = "<code>REQUIRE APPROVAL FOR pay WHEN total &gt; $4 AND treasury.balance &gt; $1</code>"
	r.lacks(r.want(http.StatusOK, "/inbox", nil, reason, "treasury.balance = $100.00"), "`")

	r.want(http.StatusOK, "/requests/"+r.request(inbox.Approval).ID, url.Values{"word": {"yes"}})
	r.check(r.run(host.Batch{}))
	page := r.want(http.StatusOK, "/agents/payer/runs/"+r.runOf("large"), nil, "the owner approved: "+reason)
	actions, _, _ := strings.Cut(page, "<h2>Trace</h2>")
	if !strings.Contains(actions, "treasury.balance = $100.00") {
		t.Errorf("the action lacks the balance that its approver saw\n%s", actions)
	}
	r.lacks(actions, "$97.00", "`")
}

func TestTheActionOfARunThatHasEndedDoesNotWait(t *testing.T) {
	r := newRig(t, "")
	r.bill("cancelled", "pay", "Silo", "18")
	r.bill("killed", "pay", "Silo", "19")
	r.check(r.run(host.Batch{}))
	r.want(http.StatusOK, "/runs/"+r.runOf("cancelled")+"/cancel", url.Values{})
	r.want(http.StatusOK, "/agents/payer/kill", url.Values{"confirm": {"payer"}})
	for _, page := range []string{"", "/" + r.runOf("cancelled"), "/" + r.runOf("killed")} {
		r.lacks(r.want(http.StatusOK, "/agents/payer/runs"+page, nil, "not done"), "is-waiting")
	}
}

func TestATimeCarriesItsZone(t *testing.T) {
	r := newRig(t, "")
	r.want(http.StatusOK, "/agents/payer/chain", nil, r.noon.AddDate(0, 0, -10).Format("2 Jan 2006, 15:04:05 MST"))
}

const triage = `AGENT triage {
  GOAL { ticket.filed == yes }
  OBSERVE { ticket.body }
  BELIEF { ticket.filed = no }
  TOOL file { }
  POLICY { REQUIRE APPROVAL FOR file }
  PLAN handle WHEN ticket.filed == no {
    JUDGE { USING ticket.body  legal_threat: NOUL "Does it threaten a lawsuit?" ABSTAIN BELOW 0.99 DEFAULT true }
    IF ticket.body == "refuse" THEN file()
  }
  LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, SELECT_PLAN, EXECUTE }
}`

const triageHost = `[oracle]
use = "openai"
[input]
file = "tickets.csv"
as = "ticket"
key = "id"
`

// triage runs two tickets. The model refuses the first, which waits for approval, and is unsure of the second, which misses its goal.
func (r *rig) triage() {
	model := must(oracletest.Start("openai", oracletest.Options{}))
	defer model.Close()
	for name, content := range model.Env() {
		r.t.Setenv(name, content)
	}
	model.Play(oracletest.Refusal, 1)
	r.write("triage.host.toml", triageHost)
	r.write("tickets.csv", "id,body\nsilent,refuse\nunsure,hello\n")
	tools := map[string]host.Tool{"file": func(context.Context, host.Order) (value.Value, error) { return value.Value{}, nil }}
	agent := must(host.Open(r.t.Context(), r.write("triage.agent", triage), host.Config{Store: r.store, Tools: tools}))
	must(agent.Run(r.t.Context(), host.Batch{Jobs: 1}))
	r.check(agent.Close())
}

func TestADefaultIsNeverShownAsWhatTheModelJudged(t *testing.T) {
	r := newRig(t, "")
	r.triage()
	silent := must(r.admin().Runs(t.Context(), "triage", admin.RunFilter{Key: "silent"}))[0].Run
	for _, page := range []string{"/inbox", "/agents/triage/runs/" + silent} {
		body := r.want(http.StatusOK, page, nil, ">no answer<", "the model refused", "the program used its default, <code>true</code>")
		r.lacks(body, "legal_threat = <b>")
	}
	r.want(http.StatusOK, "/agents/triage/runs", nil, "is-no_answer", `is-abstained">abstained`, "goal unmet")
	r.finds("triage", "outcome=abstained", "unsure")
}
