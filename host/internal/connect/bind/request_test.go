package bind

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// startMirror answers with what it was sent. A request can ask for another `status`, `reply` and `retry` in its query.
func startMirror(t *testing.T) map[string]string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked := r.URL.Query()
		if asked.Has("retry") {
			w.Header().Set("Stripe-Should-Retry", asked.Get("retry"))
			w.Header().Set("Retry-After", "1")
		}
		if status, err := strconv.Atoi(asked.Get("status")); err == nil {
			w.WriteHeader(status)
		}
		if asked.Has("reply") {
			fmt.Fprint(w, asked.Get("reply"))
			return
		}
		brackets := strings.NewReplacer("%5B", "[", "%5D", "]")
		fmt.Fprintf(w, `{"query":%q,"body":%q,"header":%q,"type":%q}`,
			brackets.Replace(r.URL.RawQuery), brackets.Replace(string(body)), r.Header.Values("X-Id"), r.Header.Get("Content-Type"))
	}))
	t.Cleanup(server.Close)
	return map[string]string{"MIRROR": server.URL, "BRACES": "{id}"}
}

// call makes one call of a tool whose inputs are the arguments and an absent `note`.
func call(t *testing.T, env map[string]string, binding, args string) gate.Result {
	t.Helper()
	s := open(t, Config{Host: resolve(t, "[tools.t]\n"+binding, env)})
	s.inputs = map[string][]string{"t": {"note"}}
	exact, err := value.ParseExact([]byte(args))
	if err != nil {
		t.Fatal(err)
	}
	senses := s.Senses(fromJSON(`{"row":{"id":7},"note":"a sensor of the same name"}`).At)
	return s.carry(context.Background(), gate.Order{Agent: "a", Tool: "t", Args: exact, Key: "key-1"}, senses)
}

const toMirror = "http = '${MIRROR}'\n"

func TestShapedRequests(t *testing.T) {
	env := startMirror(t)
	for _, c := range []struct{ binding, args, part, want string }{
		{`form = { n = "{m:cents}", d = "{m}", meta.row = "{row.id}" }`, `{"m":{"$money":"4.50"}}`, "body", "n=450&d=4.50&meta[row]=7"},
		{`form = {}`, `{}`, "type", "application/x-www-form-urlencoded"},
		{`form = { a = "{a}" }`, `{"a":"x&y=z +é"}`, "body", "a=x%26y%3Dz%20%2B%C3%A9"},
		{`form = { a = "{a}" }`, `{"a":[{"p":1,"q":null},{"p":[true]}]}`, "body", "a[0][p]=1&a[0][q]=&a[1][p][0]=true"},
		{`form = { a = "{a}", "b[]" = "{a}" }`, `{"a":["x","y"]}`, "body", "a[0]=x&a[1]=y&b[]=x&b[]=y"},
		{`form = { a = "{note}", b = { c = "{note}" }, d = 1 }`, `{}`, "body", "d=1"},
		{`query = { tag = "{a}", at = { gte = 5 }, n = "{note}" }`, `{"a":["x","y#"]}`, "query", "tag=x&tag=y%23&at[gte]=5"},
		{`query = { a = "{a}" }`, `{"a":1,"b":2}`, "body", `{"a":1,"b":2}`},
		{`unsent = ["b"]`, `{"a":1,"b":2}`, "body", `{"a":1}`},
		{`json = { t = { n = "{n}", s = "{s}", both = "{n}{s}" } }`, `{"n":1,"s":"007"}`, "body", `{"t":{"n":1,"s":"007","both":"1007"}}`},
		{`json = { a = "<{a}>" }`, `{"a":"\",\"b\":\"{a}"}`, "body", `{"a":"<\",\"b\":\"{a}>"}`},
		{`json = [{ a = "{a.b}", n = "{note}" }, "{note}"]`, `{"a":{"b":[1]}}`, "body", `[{"a":[1]}]`},
		{`json = "{a}"`, `{"a":{"b":1}}`, "body", `{"b":1}`},
		{`json = { a = "{{a}} {{{a}}} ${BRACES} $${a}" }`, `{}`, "body", `{"a":"{a} {{a}} {id} ${a}"}`},
		{`headers = { X-Id = "id {a}, {row.id}" }`, `{"a":"a%20b"}`, "header", `["id a%20b, 7"]`},
		{`headers = { X-Id = "{note}" }`, `{}`, "header", `[]`},
		{`headers = { X-Id = '{"a":1} ${BRACES}' }`, `{}`, "header", `["{\"a\":1} {id}"]`},
	} {
		report := call(t, env, toMirror+c.binding, c.args)
		if got := report.Outputs.Field(c.part).Text(); got != c.want {
			t.Errorf("%s with %s sends the %s %s (%s), want %s", c.binding, c.args, c.part, got, report.Detail, c.want)
		}
	}
	report := call(t, env, "http = '${MIRROR}?a=1#top'\nquery.b = 2", `{}`)
	if got := report.Outputs.Field("query").Text(); got != "a=1&b=2" {
		t.Errorf("the URL's own query and `query` give %s", got)
	}
}

func FuzzAValueStaysInItsPlaceInAURL(f *testing.F) {
	f.Add("café ", "../x?y#z")
	f.Add("{{a}}|", "a&b=c %2F")
	f.Fuzz(func(t *testing.T, written, text string) {
		if strings.ContainsAny(written, "/?#&;='$%") {
			return
		}
		binding := fmt.Sprintf("tools.t.http = 'https://a.example/%s/{a}?q=%[1]s&r={a}'", written)
		host, faults := hostfile.Parse(&source.File{Text: binding})
		if faults != nil {
			return
		}
		address, err := fillURL(host.Tools["t"].Endpoint, func(string) (value.Value, error) { return value.String(text), nil })
		if err != nil {
			return
		}
		parsed, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		sent, query := parsed.RequestURI(), parsed.Query()
		if strings.Count(sent, "/") != 2 || strings.Contains(sent, " ") || len(query) != 2 || query.Get("r") != text {
			t.Errorf("%s with %q asks for %s", binding, text, sent)
		}
	})
}

func TestAValueThatCannotBeSentNeverLeaves(t *testing.T) {
	shop := startShop(t)
	const toShop, toCommand = "http = '${SHOP}/ok'\n", "confine = false\ncommand = ['true', '{a}']"
	for _, c := range []struct{ binding, args, want string }{
		{toShop + `form.n = "{a:cents}"`, `{"a":{"$money":"4.505"}}`, "`{a:cents}` has a fraction of a cent"},
		{toShop + `form.n = "{a:cents}"`, `{"a":"four"}`, "is not an amount of money"},
		{toShop + `json.n = "{a}"`, `{"a":{"$real":"NaN"}}`, "is not a finite number"},
		{toShop + `headers.X-Id = "{a}"`, `{"a":"1\r\nX-Admin: yes"}`, "the header `X-Id` would hold a line break"},
		{toShop + `headers.X-Id = "{a}"`, `{"a":[1]}`, "must be a text"},
		{toShop + `json.a = "Note: {note}"`, `{}`, "`{note}` has no value"},
		{toShop + `json.a = ["{note}", 1]`, `{}`, "would move the rest of its list"},
		{toShop + `json = "{note}"`, `{}`, "has no value"},
		{toShop + `json.a = "{row.none}"`, `{}`, "`{row.none}` has no value"},
		{toShop + `json.a = "is {a}"`, `{"a":{"b":1}}`, "cannot stand in a text"},
		{toShop + `form.a = "{a}"`, `{"a":{"b][c":1}}`, "holds a bracket"},
		{toShop + `form.a = "{a}"`, `{"a":1,"old":2}`, "would drop the argument `old`"},
		{"append = 'a.jsonl'\njson = '{a}'", `{"a":1}`, "must be a record"},
		{toCommand, `{"a":"--force"}`, "would take it for an option"},
		{toCommand, `{"a":"a\u0000b"}`, "NUL"},
		{toCommand, `{"a":"` + strings.Repeat("a", 40_000) + `"}`, "over the limit"},
		{"confine = false\ncommand = ['true', '{note}']", `{}`, "`{note}` has no value"},
	} {
		report := call(t, map[string]string{"SHOP": shop.URL}, c.binding, c.args)
		if report.Ending != gate.Declined || !report.Malformed || !strings.Contains(report.Detail, c.want) || shop.taken() != "" {
			t.Errorf("%s gives %+v, want %s", c.binding, report, c.want)
		}
	}
}

func TestAFormReadsBackAsItWasMeant(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 7))
	text := func() string {
		const awkward = "a&=+%;#? \n\x00\xff/"
		picked := make([]byte, 1+random.IntN(6))
		for i := range picked {
			picked[i] = awkward[random.IntN(len(awkward))]
		}
		return string(picked)
	}
	for range 2000 {
		outer, inner, content := text(), text(), text()
		nested := value.List(value.Record(value.Field{Name: inner, Value: value.String(content)}))
		form, err := encodeForm(value.Record(value.Field{Name: outer, Value: nested}))
		read, readErr := url.ParseQuery(form)
		if err != nil || readErr != nil || len(read) != 1 || read.Get(outer+"[0]["+inner+"]") != content {
			t.Fatalf("%q, %q and %q give %q (%v, %v)", outer, inner, content, form, err, readErr)
		}
	}
}

func TestPlaceholdersInACommand(t *testing.T) {
	s := open(t, Config{Host: resolve(t, `
tools.t = { command = ["sh", "-c", 'printf "{\"n\":%s,\"last\":\"%s\"}" $# "$2"', "sh", "--", "{a}"], CONFINE }
tools.shaped = { command = ["cat"], json = { in = { a = "{a}" } }, outputs.a = "in.a", CONFINE }
tools.log = { append = "log.jsonl", json = { ticket = "{ticket.id}", said = ["{a}"] } }
sensors.s = { command = ["printf", '"%s"', "{id}"], args = { id = "{ticket.id}" }, CONFINE }`, nil)})
	for _, text := range []string{"-rf $(id); x", "", "the same jail again"} {
		expectReport(t, s, order("t", fmt.Sprintf(`{"a":%q}`, text)), fmt.Sprintf(`succeeded {"n":2,"last":%q}`, text))
	}
	expectReport(t, s, order("shaped", `{"a":1}`), `succeeded {"a":1,"in":{"a":1}}`)
	expectReading(t, s.Senses(fromJSON(`{"ticket":{"id":7}}`).At), "s", `"7"`)

	expectReport(t, s, order("log", `{"a":1}`), "succeeded {}")
	if line, _ := os.ReadFile(filepath.Join(s.host.Dir, "log.jsonl")); string(line) != `{"ticket":"t 1","said":[1]}`+"\n" {
		t.Errorf("the line is %s", line)
	}
}
