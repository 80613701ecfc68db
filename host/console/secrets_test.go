package console_test

// The property here is that a planted secret leaves by no way but a tool's arguments. It is tested in this package because
// the console's pages are one of the ways out, and every other is within reach from here.

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

func TestAPlantedSecretLeavesByNoWay(t *testing.T) {
	r := newRig(t, "")
	model := must(oracletest.Start("openai", oracletest.Options{}))
	defer model.Close()
	for name, content := range model.Env() {
		t.Setenv(name, content)
	}
	seen := map[string]bool{}
	for seed := range uint64(4 * ways) {
		p := plant(t, seed)
		p.countRequests = func() int { return len(model.Requests()) }
		p.askedBefore = p.countRequests()
		outlets := p.run(r)
		if p.untold {
			continue // the run ended before anybody could know
		}
		seen[fmt.Sprint("way ", seed%ways)] = true
		for _, request := range model.Requests()[p.askedBefore:] {
			outlets["a model's request"] += string(value.AppendJSON(nil, request.Body))
		}
		for outlet, text := range outlets {
			if at := p.foundIn(text); at >= 0 {
				t.Fatalf("seed %d: %s has the secret %.60q:\n…%.400s\n%s", seed, outlet, p.secret, text[max(0, at-200):], p.program)
			}
			// What is no secret must still get everywhere, or an empty outlet would pass.
			seen[outlet] = seen[outlet] || strings.Contains(text, harmless) && strings.Contains(text, "[withheld]")
		}
	}
	for way := range ways {
		if !seen[fmt.Sprint("way ", way)] {
			t.Errorf("no run came to know a secret that was planted in way %d", way)
		}
	}
	for _, outlet := range []string{"a model's request", "the hook", "a page", "the log", "the export"} {
		if !seen[outlet] {
			t.Errorf("%s never showed a harmless value beside a withheld one", outlet)
		}
	}
}

const harmless = "a-teapot"

// ways counts those in which a run comes to know its secret.
const ways = 9

// planting is a random program with one secret, and a service that repeats the secret wherever it can.
type planting struct {
	t                       *testing.T
	id, program, host, rows string
	secret, core            string   // the core is the part that most escapes leave as it is
	figures                 []string // the spellings of a secret that is a number
	late                    bool     // the run learns the secret halfway
	countRequests           func() int

	mutex    sync.Mutex
	random   *rand.Rand
	repeated []string // each spelling that the service has used
	hooked   bytes.Buffer
	// untold says that a late secret is still to be told, and askedBefore how many requests a model had by the time it was known.
	untold      bool
	askedBefore int
}

func pick[T any](p *planting, choices ...T) T { return choices[p.random.IntN(len(choices))] }

func plant(t *testing.T, seed uint64) *planting {
	p := &planting{t: t, id: fmt.Sprint("planted", seed), random: rand.New(rand.NewPCG(seed, 0))}
	p.core = fmt.Sprintf("Zq%04dx", p.random.IntN(10000))
	p.secret = p.core + pick(p, "", "-4242-4242", ` "é" & <o'b>/100%`, `\n+%41`, strings.Repeat(" Long"+p.core, 1500))
	service := httptest.NewServer(p)
	t.Cleanup(service.Close)

	address, headers, rule, card := service.URL, "", "", "none"
	observed := []string{"r.item", "r.note", "crm.text", "crm.map", "crm.list"}
	readable := []string{"r.note", "crm.text", "crm.map", "crm.list", "copy"}
	key, telling := "1", ""
	switch seed % ways {
	case 0:
		rule, card, observed, readable = "r.card", p.secret, append(observed, "r.card"), append(readable, "r.card")
	case 1: // no sensor reads the column
		rule, card = "r.card", p.secret
	case 2: // a sensor tells it, perhaps after another has repeated it
		rule, observed, readable = "vault.pin", append(observed, "vault.pin"), append(readable, "vault.pin")
	case 3:
		t.Setenv("TENANT", p.secret)
		headers = `, headers = { X-Tenant = "${TENANT}" }`
	case 4:
		address = "http://" + url.UserPassword("me", p.secret).String() + "@" + strings.TrimPrefix(service.URL, "http://")
	case 5: // a tool tells it
		rule, telling = "result.tell.pin", "tell()"
	case 6: // a sensor behind a WHEN tells it
		rule, observed, telling = "vault.pin", append(observed, "vault.pin WHEN due == yes"), "SET due = yes  OBSERVE"
	case 7: // a command tells it, which only fills a placeholder
		rule = "safe.pin"
	case 8: // it is a number
		thousands, rest := 10+p.random.IntN(90), 100+p.random.IntN(900)
		for _, format := range []string{"%d%d.5", "%d,%d.50", "%d.%d,5", "%d %d,50", "%d'%d.50"} {
			p.figures = append(p.figures, fmt.Sprintf(format, thousands, rest))
		}
		p.secret, p.core, rule, observed = p.figures[0], p.figures[0], "vault.pin", append(observed, "vault.pin")
	}
	if telling != "" {
		// What was cut short before the secret was known cannot be found afterwards, so these texts are short.
		p.late, p.untold, p.secret = true, true, p.core+pick(p, "", "-4242-4242", ` "é" & <o'b>`)
	}
	if p.random.IntN(2) == 0 {
		key = "of " + cmp.Or(strings.Join(p.figures, " "), p.secret)
	}
	p.rows = string(must(json.Marshal(map[string]string{"id": key, "item": harmless, "note": p.repeat(), "card": card})))
	p.random.Shuffle(len(observed), func(i, j int) { observed[i], observed[j] = observed[j], observed[i] })
	if rule != "" {
		rule = "NEVER SEND " + rule
	}
	p.program = fmt.Sprintf(`AGENT %s {
  OBSERVE { %s }
  MEMORY { LONG_TERM { seen }  WRITE { STORE { crm.map, copy } INTO LONG_TERM.seen } }
  BELIEF { due = no }
  TOOL tell { OUTPUT { pin: String } }
  TOOL charge { }
  TOOL call { INPUT { item: String, what: Any }  OUTPUT { text: String, map: Any } }
  TOOL act { INPUT { item: String, what: Any }  OUTPUT { text: String, map: Any }  SIDE_EFFECT { orders } }
  POLICY { NEVER call WHEN what == "nothing"  REQUIRE APPROVAL FOR act WHEN what != "nothing"  %s }
  LOOP MAX 1 {
    OBSERVE UPDATE_BELIEFS
    SET copy = crm.text
    %s
    %s
    %s
  }
}`, p.id, strings.Join(observed, ", "), rule, p.statements(readable), telling, p.statements(readable))
	p.host = fmt.Sprintf(`oracle.use = "openai"
approvals.notify = "%[1]s/hook"
input = { file = "%[4]s.jsonl", as = "r", key = "id" }
sensors.crm = { http = "%[2]s/crm"%[3]s }
sensors.vault = { http = "%[2]s/vault"%[3]s }
sensors.safe = { command = ["cat", "%[4]s.safe"], confine = false }
tools.charge = { append = "%[4]s.charged", json = { pin = "{safe.pin}" } }
tools.tell = { http = "%[2]s/vault"%[3]s }
tools.call = { http = "%[2]s/tool"%[3]s }
tools.act = { http = "%[2]s/tool"%[3]s }`, service.URL, address, headers, p.id)
	return p
}

func (p *planting) statements(readable []string) string {
	var lines []string
	for range 2 + p.random.IntN(3) {
		path, tool := pick(p, readable...), pick(p, "call", "call", "act")
		switch p.random.IntN(7) {
		case 0, 1, 2:
			lines = append(lines, fmt.Sprintf("%s(r.item, %s)", tool, path))
			readable = append(readable, tool+".text", tool+".map", "result."+tool)
		case 3, 4:
			using := pick(p, "USING { r.item, "+path+" }", "")
			lines = append(lines, "REASON { "+using+" PRODUCE { gist: String DEFAULT "+pick(p, `""`, "copy")+" } }")
		case 5:
			lines = append(lines, "SET copy = "+pick(p, path, "["+path+", 1]"), "UPDATE_MEMORY")
		case 6:
			lines = append(lines, "FOREACH x IN crm.list { call(r.item, x) }", "ESCALATE")
		}
	}
	return strings.Join(lines, "\n    ")
}

// repeat spells the secret inside a sentence, escaped up to twice.
func (p *planting) repeat() string {
	text := p.secret
	if p.figures != nil {
		text = pick(p, p.figures...)
	} else if len(text) >= 8 && p.random.IntN(6) == 0 {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	for range p.random.IntN(3) {
		text = pick(p, url.QueryEscape, url.PathEscape, html.EscapeString, strconv.Quote, strconv.QuoteToASCII, percentEach)(text)
	}
	p.repeated = append(p.repeated, text)
	if p.late {
		return pick(p, "", "about ") + text
	}
	return pick(p, "", "about ", strings.Repeat("word ", 135)) + text + pick(p, "", ", thanks")
}

func percentEach(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&escaped, "%%%02X", b)
	}
	return escaped.String()
}

func (p *planting) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body := must(io.ReadAll(request.Body))
	p.mutex.Lock()
	defer p.mutex.Unlock()
	reply := map[string]any{
		"text": p.repeat(), "list": []string{harmless, p.repeat()}, "undeclared": p.repeat(),
		"map": map[string]any{p.repeat(): 1, "inner": map[string]string{"plain": harmless, "quote": p.repeat()}},
	}
	switch fate := p.random.IntN(12); {
	case request.URL.Path == "/hook":
		p.hooked.Write(body)
	case request.URL.Path == "/vault":
		p.tell(reply)
	case request.URL.Path != "/tool" || fate > 3:
	case fate == 0:
		fmt.Fprint(w, p.repeat())
		return
	case fate == 1:
		delete(reply, "text")
	default:
		w.WriteHeader(pick(p, http.StatusUnprocessableEntity, http.StatusUnauthorized, http.StatusInternalServerError))
	}
	if bytes.Contains(body, []byte("[withheld]")) && request.URL.Path == "/tool" || bytes.Contains(body, []byte("${")) {
		p.t.Errorf("a tool was given a rewritten value: %.300s", body)
	}
	_ = json.NewEncoder(w).Encode(reply) // the client may have gone
}

func (p *planting) tell(reply map[string]any) {
	reply["pin"] = p.secret
	if p.figures != nil {
		reply["pin"] = json.Number(p.secret)
	}
	if p.untold {
		p.untold, p.askedBefore = false, p.countRequests()
	}
}

// forgetUntold drops what has come out while nobody could know the secret. It is called after each pass, with how that began.
func (p *planting) forgetUntold(outlets map[string]string, wasUntold bool) (isUntold bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if wasUntold {
		p.hooked.Reset() // the hook is told beside the run, so nothing says which came first in this pass
	}
	if p.untold {
		clear(outlets)
	}
	return p.untold
}

// run takes the program through its approvals, and returns all that came out, by outlet.
func (p *planting) run(r *rig) map[string]string {
	ctx, outlets := p.t.Context(), map[string]string{}
	var logging sync.Mutex
	log := func(line string) {
		logging.Lock()
		defer logging.Unlock()
		outlets["the log"] += line + "\n"
	}
	r.write(p.id+".agent", p.program)
	r.write(p.id+".host.toml", p.host)
	r.write(p.id+".jsonl", p.rows)
	r.write(p.id+".safe", string(must(json.Marshal(map[string]string{"pin": p.secret}))))
	owner := must(admin.Open(ctx, admin.Config{Store: r.store, OwnerKey: func() (*host.OwnerKey, error) { return r.key, nil }}))

	var run string
	batch := host.Batch{OnResult: func(result *host.Result) error {
		run = result.Run
		log(string(must(json.Marshal(result))))
		return nil
	}}
	batch.Trace = func(_, line string) { log(line) }
	untold := p.late
	for approved := true; approved; {
		agent := must(host.Open(ctx, filepath.Join(r.dir, p.id+".agent"), host.Config{Store: r.store, Warn: log}))
		_, err := agent.Run(ctx, batch)
		r.check(err)
		r.check(agent.Close())
		home := "/agents/" + p.id
		for _, page := range []string{"/inbox", home, home + "/runs", home + "/runs/" + run, home + "/chain"} {
			outlets["a page"] += r.want(http.StatusOK, page, nil)
		}
		untold = p.forgetUntold(outlets, untold)
		approved = false
		for _, request := range must(owner.Waiting(ctx, admin.InboxFilter{Agent: p.id, Limit: 100})).Approvals {
			must(owner.Answer(ctx, request.ID, inbox.Response{Approve: true}))
			approved = true
		}
	}
	must(host.Replay(ctx, r.store, run, log))

	var export bytes.Buffer
	r.check(owner.Export(ctx, p.id, &export))
	p.mutex.Lock()
	defer p.mutex.Unlock()
	outlets["the export"], outlets["the hook"] = export.String(), p.hooked.String()
	return outlets
}

// foundIn shares no code with the redactor. It looks for the core, and for the start of each spelling that was used.
func (p *planting) foundIn(text string) (at int) {
	isPunctuation := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '%' }
	needles := append([]string{p.core}, p.figures...)
	for _, spelling := range p.repeated {
		for _, word := range strings.FieldsFunc(spelling[:min(len(spelling), 60)], isPunctuation) {
			if len(word) >= 12 {
				needles = append(needles, word)
			}
		}
	}
	for _, needle := range needles {
		if at := strings.Index(text, needle); at >= 0 {
			return at
		}
	}
	return -1
}
