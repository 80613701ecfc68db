package console_test

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestOnlyItsOwnPagesWithTheTokenGetIn(t *testing.T) {
	r := newRig(t, "")
	r.live("", "Silo Storage")
	header := func(name, value string) func(*http.Request) {
		return func(q *http.Request) { q.Header.Set(name, value) }
	}
	port := r.origin[strings.LastIndex(r.origin, ":"):]
	acts := map[string]url.Values{
		"/requests/" + r.request(inbox.Approval).ID: {"word": {"yes"}},
		"/agents/payer/kill":                        {"confirm": {"payer"}},
	}
	for _, page := range r.pages() {
		acts[page+"#"] = nil // the mark keeps a page apart from the act at its address
	}
	for name, c := range map[string]struct {
		change func(*http.Request)
		status int
	}{
		"no token":    {func(q *http.Request) { q.Header.Del("Authorization") }, http.StatusUnauthorized},
		"wrong token": {header("Authorization", "Bearer "+strings.ToLower(r.token)), http.StatusUnauthorized},
		"token in a cookie and the query": {func(q *http.Request) {
			q.Header.Del("Authorization")
			q.Header.Set("Cookie", "token="+r.token)
			q.URL.RawQuery = "token=" + r.token
		}, http.StatusUnauthorized},
		"foreign origin": {header("Origin", "https://other.example"), http.StatusForbidden},
		"another port":   {header("Origin", "http://127.0.0.1:1"), http.StatusForbidden},
		"opaque origin":  {header("Origin", "null"), http.StatusForbidden},
		"foreign host": {func(q *http.Request) {
			q.Host = "other.example" + port
			q.Header.Set("Origin", "http://"+q.Host)
		}, http.StatusForbidden},
	} {
		for path, form := range acts {
			status, headers, body := r.send(path, form, c.change)
			if status != c.status || strings.Contains(body, "payer") || strings.Contains(body, r.token) {
				t.Errorf("%s, %s: status %d, want %d\n%s", name, path, status, c.status, body)
			}
			if !strings.Contains(headers.Get("Content-Security-Policy"), "default-src 'none'") ||
				headers.Get("Referrer-Policy") != "no-referrer" {
				t.Errorf("%s, %s: headers %v", name, path, headers)
			}
		}
	}
	status, _, _ := r.send("/agents/payer/kill", acts["/agents/payer/kill"], func(q *http.Request) { q.Header.Del("Origin") })
	if status != http.StatusForbidden {
		t.Errorf("an act with no origin: status %d", status)
	}
	r.request(inbox.Approval)
	if r.status("payer").State != registry.Alive {
		t.Error("a refused request killed the agent")
	}
}

func TestMarkupAndReorderingStayText(t *testing.T) {
	r := newRig(t, "")
	r.live(markup, markup+"\u202e")
	r.want(http.StatusOK, "/agents/child/kill", url.Values{"confirm": {"child"}, "reason": {markup}})
	for _, page := range append(r.pages(), "/agents/child/kill", "/agents/payer/runs?key="+url.QueryEscape(markup)) {
		body := r.want(http.StatusOK, page, nil)
		if strings.Contains(body, "<script") || strings.Contains(body, "<img src=x") || strings.Contains(body, "\u202e") {
			t.Errorf("%s lets text out:\n%s", page, body)
		}
	}
	escaped := template.HTMLEscapeString(markup)
	for _, page := range []string{"/inbox", "/agents/payer", "/agents/child/lineage", "/agents/child/kill"} {
		r.want(http.StatusOK, page, nil, escaped)
	}
	r.want(http.StatusNotFound, "/agents/"+url.PathEscape(markup), nil, escaped)
}

func TestSecretsAreOnNoPage(t *testing.T) {
	const secret = "GB33BUKB20201555"
	r := newRig(t, "NEVER SEND bill.payee")
	r.live("", secret)
	for _, page := range r.pages() {
		if body := r.want(http.StatusOK, page, nil); strings.Contains(strings.ToUpper(body), secret) {
			t.Errorf("%s shows the secret:\n%s", page, body)
		}
	}
	r.want(http.StatusOK, "/inbox", nil, "N-parked", "$18.00")
}

func TestEachKindOfRequestIsAnswered(t *testing.T) {
	r := newRig(t, "")
	r.live("", "Silo Storage")
	page := r.want(http.StatusOK, "/inbox", nil, "<title>(4) Inbox", "$18.00", "bill.total", "EXTERNAL, untrusted", "escalation: ",
		"Where to?", "no word of Silo Storage")
	approval, question := "/requests/"+r.request(inbox.Approval).ID, "/requests/"+r.request(inbox.Question).ID

	r.want(http.StatusConflict, approval, url.Values{}, "must be yes, no or reply")
	r.want(http.StatusOK, approval, url.Values{"word": {"no"}}, "Rejected")
	r.want(http.StatusConflict, approval, url.Values{"word": {"yes"}}, "no longer open")
	r.want(http.StatusConflict, question, url.Values{"word": {"reply"}}, "type an answer")
	r.want(http.StatusOK, question, url.Values{"word": {"reply"}, "reply": {"Dotted Domains"}}, "Answered")
	r.want(http.StatusOK, "/requests/"+r.request(inbox.Notice).ID, url.Values{"word": {"yes"}}, "Dismissed")

	run := "/runs/" + r.waiting().InDoubt[0].ID
	record := regexp.MustCompile(`name="record" value="(\d+)"`).FindStringSubmatch(page)[1:]
	r.want(http.StatusConflict, run+"/cancel", url.Values{}, "no known result")
	r.want(http.StatusConflict, run+"/resolve", url.Values{"finding": {"done"}, "outputs": {"[7]"}, "record": record}, "a JSON object")
	r.want(http.StatusConflict, run+"/resolve", url.Values{"finding": {"not done"}, "outputs": {"{}"}, "record": record},
		"returned nothing")
	r.want(http.StatusOK, run+"/resolve", url.Values{"finding": {"not done"}, "record": record}, "Recorded as not done")
	r.want(http.StatusOK, "/inbox", nil, "Nothing waits for you")

	r.check(r.run(host.Batch{}))
	r.want(http.StatusConflict, run+"/resolve", url.Values{"finding": {"done"}, "record": record}, "moved on") // it is in doubt anew
	r.want(http.StatusOK, "/agents/payer", nil, "Dotted Domains")
	if spent := r.status("payer").Strategies[0].Spent; spent != 3*value.Dollar {
		t.Errorf("%s was spent, want the $2 and the $1 that needed no approval", spent)
	}
}

func TestRunsArePagedFoundAndCancelled(t *testing.T) {
	r := newRig(t, "")
	r.bill("first", "pay", "Silo Storage", "18")
	for i := range 25 {
		r.bill(fmt.Sprint("k", i), "nothing", "Silo Storage", "1")
	}
	r.check(r.run(host.Batch{}))
	newest := r.want(http.StatusOK, "/agents/payer/runs", nil, "<b>k0</b>", "<b>k24</b>")
	older := regexp.MustCompile(`href="([^"]*before=[^"]*)"`).FindStringSubmatch(newest)[1]
	for _, page := range []string{older, "/agents/payer/runs?unfinished", "/agents/PAYER/runs?key=first"} {
		if body := r.want(http.StatusOK, page, nil, "<b>first</b>"); strings.Contains(body, "<b>k") {
			t.Errorf("%s lists other runs:\n%s", page, body)
		}
	}
	run := "/runs/" + r.request(inbox.Approval).Run
	r.want(http.StatusOK, "/agents/payer"+run, nil, "It waits for you", "follows from the records", "<li>")
	r.want(http.StatusOK, run+"/cancel", url.Values{})
	r.want(http.StatusOK, "/agents/payer"+run, nil, "the owner cancelled it")
	for _, page := range []string{"/nowhere", "/agents/nobody", "/agents/payer/runs/none", "/agents/payer/chain?before=x"} {
		r.want(http.StatusNotFound, page, nil)
	}
}

func TestSpendingIsDrawnOnItsDay(t *testing.T) {
	r := newRig(t, "")
	for i, total := range []string{"2", "3"} {
		r.daysAgo.Store(int64(7 - 5*i))
		r.bill(total, "pay", "Silo Storage", total)
		r.check(r.run(host.Batch{}))
	}
	r.daysAgo.Store(0)
	bar := func(daysAgo int, amount string) string {
		return "<title>" + r.noon.AddDate(0, 0, -daysAgo).Format("2 Jan") + ": " + amount + "</title>"
	}
	days, life, _ := strings.Cut(r.want(http.StatusOK, "/agents/payer", nil), "For life")
	if strings.Count(days, `role="img"`) != 2 || !strings.Contains(days, bar(7, "$2.00")) || !strings.Contains(days, bar(2, "$3.00")) {
		t.Errorf("the days are wrong:\n%s", days)
	}
	if !strings.Contains(life, bar(3, "$2.00")) || !strings.Contains(life, bar(2, "$5.00")) || !strings.Contains(life, bar(0, "$5.00")) {
		t.Errorf("the sums are wrong:\n%s", life)
	}
}

func TestDamageIsShownAndLeavesTheKillSwitch(t *testing.T) {
	r := newRig(t, "")
	r.live("", "Silo Storage")
	r.want(http.StatusOK, "/agents/payer/chain", nil, ">matches<")
	r.want(http.StatusOK, "/agents/payer/verify", url.Values{}, "Sound")
	storetest.Update(t, r.store, "payer", func(tx *store.Tx) error {
		_, err := tx.Exec(`UPDATE audit_records SET time = $1 WHERE agent = 'payer' AND kind IN ('sign', 'decision')`, time.Unix(1, 0))
		return err
	})
	r.want(http.StatusConflict, "/agents/payer/verify", url.Values{}, "was changed after it was written")
	r.want(http.StatusOK, "/agents/payer/chain", nil, "was changed after it was written")
	r.want(http.StatusOK, "/", nil, "was changed after it was written", "/agents/child")
	r.want(http.StatusInternalServerError, "/agents/payer", nil, "/agents/payer/kill")
	r.want(http.StatusOK, "/agents/payer/kill", nil, "living descendants: child")

	r.want(http.StatusConflict, "/agents/payer/kill", url.Values{"confirm": {"child"}}, "nothing was killed")
	r.want(http.StatusConflict, "/agents/payer/kill", url.Values{"confirm": {"payer"}, "descendants": {"on"}},
		"payer is killed; child is killed", "command was not run")
	if state := r.status("child").State; state != registry.Killed {
		t.Errorf("the child is %s", state)
	}
}
