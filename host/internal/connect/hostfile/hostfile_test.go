package hostfile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

const whole = `timezone = "Europe/Paris"
breaker = { failures = 0 }
[oracle]
use = "script"
script = "answers.jsonl"
price = { input = "0.30", output = 2.5 }
[input]
file = "tickets.csv"
as = "ticket"
key = "id"
types = { total = "Money", due = "date" }
[facts]
"ticket.answered" = "no"
limits.daily = 1_000
[sensors]
stock = { file = "stock.json", trusted = true }
shop.order = { http = "${SHOP}/orders/{ticket.order_id}" }
disk = { command = ["sh", "-c", "echo $${HOME}"], env = ["LANG", "UNSET"] }
[tools]
answer = { append = "out/answers.jsonl", sets = { "ticket.answered" = "yes", done = true } }
refund = { http = "https://shop.example/refunds", headers = { Authorization = "Bearer ${SHOP_TOKEN}" }, idempotent = true }
reindex = { command = ["./reindex"], network = ["search.example"], writes = ["index"], timeout = "2m" }
read_doc = { mcp = "docs", name = "read_text_file" }
amend = { builtin = "amend" }
[mcp.docs]
command = ["mcp-server-filesystem", "manuals"]
[approvals]
notify = "https://chat.example/hook"
[kill]
command = ["./revoke"]
[wallet]
kind = "evm"
rpc = "http://127.0.0.1:8545"
chain = 84532
`

func parse(t *testing.T, text string) *File {
	file, faults := Parse(&source.File{Name: "a.host.toml", Text: text})
	if faults != nil {
		t.Fatal(render(faults))
	}
	return file
}

func render(faults diag.List) string {
	var lines []string
	for _, f := range faults {
		at := f.File.Position(f.Span.Start)
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%d:%d %s; %s", at.Line, at.Column, f.Message, f.Help), "; "))
	}
	return strings.Join(lines, "\n")
}

func environment(pairs ...string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1], true
		}
		return "", false
	}
}

func TestResolve(t *testing.T) {
	dir := t.TempDir()
	f, err := parse(t, whole).Resolve(dir, environment("SHOP", "http://shop.example/{v}", "SHOP_TOKEN", "s3cret/token", "LANG", "C"))
	if err != nil {
		t.Fatal(err)
	}
	order := f.Sensors["shop.order"].Endpoint.URL
	for i, pair := range [][2]any{
		{f.Timezone.String(), "Europe/Paris"}, {f.Breaker, Breaker{0, 5}},
		{*f.Oracle.Price, Price{Input: 30 * value.Cent, Output: 250 * value.Cent}}, {f.Oracle.Script, filepath.Join(dir, "answers.jsonl")},
		{f.Input.Types[1].Date, true}, {f.Facts[1], Fact{"limits.daily", value.Int(1000)}},
		{order.Prefix(), "http://shop.example/{v}/orders/"}, {fmt.Sprint(order.Names()), "[ticket.order_id]"},
		{fmt.Sprint(f.Sensors["disk"].Process.Command, f.Sensors["disk"].Process.Env), "[sh -c echo ${HOME}] [LANG=C]"},
		{f.Tools["refund"].Endpoint.Headers["Authorization"], "Bearer s3cret/token"},
		{f.Tools["reindex"].Timeout, 2 * time.Minute}, {f.Tools["reindex"].Process.Confine, true}, {f.Tools["reindex"].Idempotent, false},
		{f.Tools["answer"].Idempotent, true}, {f.Kill.Confine, false}, {f.Wallet.Chain, "84532"},
		{f.Secrets().Hide("s3cret/token, s3cret%2Ftoken at shop.example"), "${SHOP_TOKEN}, ${SHOP_TOKEN} at ${SHOP}"},
		{f.Secrets().Redact(value.String("a s3cret/token")).Text(), "[withheld]"},
		{f.Secrets().Redact(value.String("shop.example")).Text(), "shop.example"},
		{f.OriginOf("ticket.a.b"), Origin{FromInput, "ticket", "a.b"}}, {f.OriginOf("tickets"), Origin{}},
		{f.Trusted("ticket.answered"), true}, {f.Trusted("done"), true}, {f.Trusted("stock.bolts"), true},
		{f.Trusted("ticket.body"), false}, {f.Trusted("disk"), false}, {f.Trusted("other"), false},
	} {
		if pair[0] != pair[1] {
			t.Errorf("pair %d: got %v, want %v", i, pair[0], pair[1])
		}
	}
}

func TestWhatCountsAsACredential(t *testing.T) {
	for _, c := range []struct {
		binding, content, data string
		isSecret               bool
	}{
		{`http = "https://a.example", headers = { X-Version = "${V}" }`, "2", "2 boxes", false},
		{`http = "https://a.example", headers = { X-Version = "${V}" }`, "v1", "see /v1/orders", false},
		{`http = "https://a.example", headers = { X-Version = "${V}" }`, "1.5", "1.5 kg", false},
		{`http = "https://a.example", headers = { X-Pin = "${V}" }`, "731", "pin 731", true},
		{`http = "https://a.example", headers = { X-Pin = "${V}" }`, "731", "order 97312", false},
		{`http = "https://a.example", headers = { X-Pin = "${V}" }`, "x7", "pin x7", true},
		{`http = "https://a.example", headers = { X-Pin = "${PASS}" }`, "73", "pin 73", true},
		{`http = "https://a.example", headers = { X-Pin = "${PASS}" }`, "731", "pin 731", true},
		{`http = "https://a.example", headers = { X-Tenant = "${V}" }`, "acme", "for acme", true},
		{`http = "https://a.example", headers = { X-Tenant = "acme" }`, "", "for acme", false},
		{`http = "https://${V}@a.example"`, "ghp_abc123", "bad ghp_abc123", true},
		{`http = "https://${V}:@a.example"`, "k123", "Basic azEyMzo=", true},
		{`http = "https://clerk:${V}@a.example"`, "open@sesame", "it is open@sesame", true},
		{`http = "https://clerk:${V}@a.example"`, "open@sesame", "the clerk", false},
		{`http = "https://a.example?password=open%20sesame&n=1"`, "", "it is open sesame", true},
		{`http = "https://a.example?n=1&auth=${V}"`, "qwerty12", "bad qwerty12", true},
		{`http = "${V}"`, "https://a.example?user=clerk&apiKey=qwerty12", "bad qwerty12", true},
		{`http = "https://a.example?sort_key=created&auth=true&token={next}"`, "", "created true {next}", false},
		{`command = ["sync", "${V}"]`, "sqlserver://db.example;user=clerk;password=qwerty12;", "bad qwerty12", true},
		{`command = ["sync", "${V}"]`, "ssh://deploy@a.example", "deploy it", false},
	} {
		f, err := parse(t, "tools.call = { "+c.binding+" }").Resolve(".", environment("V", c.content, "PASS", c.content))
		if err != nil {
			t.Fatal(err)
		}
		_, found := f.Secrets().Find(c.data)
		if found != c.isSecret {
			t.Errorf("%s with %q: %q is secret: %t", c.binding, c.content, c.data, found)
		}
	}
}

func TestResolveNamesVariablesAndNeverTheirContent(t *testing.T) {
	f := parse(t, whole)
	_, err := f.Resolve(".", environment("SHOP", "ftp://hidden"))
	want := "a.host.toml:17:23: `${SHOP}/orders/{ticket.order_id}` is not a URL that starts with http:// or https://\n" +
		"a.host.toml:21:79: `Authorization` reads the environment variable SHOP_TOKEN, which is empty or not set"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	if only, err := f.Resolve(".", environment(), "wallet"); err != nil || only.Wallet.RPC == "" {
		t.Errorf("the wallet alone: %v", err)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"[tool]":                                     "1:2 a host file has no key `tool`; did you mean `tools`?",
		"timezone = “UTC”":                           "this is a curly quote",
		"a = 1\na = 2":                               "2:1 this is not valid TOML",
		"[input]\nfile = \"C:\\data\"":               "a backslash starts an escape",
		"a = " + strings.Repeat("[", 1<<20):          "this is not valid TOML",
		"timezone = 'Mars'":                          "1:12 there is no time zone `Mars`",
		"[[tools]]":                                  "1:3 `tools` must be a table",
		"[input]\ntrusted = 'yes'":                   "2:11 `trusted` must be `true` or `false`",
		"input.types.total = 'Mony'":                 "did you mean `Money`?",
		"facts.a = '${SECRET}'":                      "`a` cannot read the environment",
		"[facts]\na.b = 1\n'a.b' = 2":                "3:1 `a.b` is given twice",
		"tools.a = 'x'":                              "the tool `a` is bound to nothing",
		"tools.a = { append = 'x', http = 'y' }":     "has both `append` and `http`",
		"tools.a = { append = 'x', confine = true }": "1:27 the `append` tool `a` has no key `confine`",
		"tools.a.command = 'ls -l'":                  "`command` must be a list",
		"tools.a.command = []":                       "`command` names no program",
		"tools.a = { command = ['x'], timeout = 5 }": "with its unit",
		"tools.a.http = 'https://{to}.example/'":     "only in the path or the query",
		"tools.a.http = 'https://a.example{to}'":     "only in the path or the query",
		"tools.a.mcp = 'docs'":                       "there is no MCP server `docs`",
		"oracle.network = ['https://a.example']":     "is not a host's name or address",
		"oracle.price = 2":                           "what it is the price of",
		"wallet.kind = 'evm'":                        "needs `rpc` and `chain`",
		"[facts]\n[tools]\n[facts]":                  "3:2 this is not valid TOML: `facts` is given twice",
		"facts = {}\nfacts.a = 1":                    "2:1 this is not valid TOML: `facts` is given twice",
		"facts = { a.b = 1, a = 2 }":                 "1:20 this is not valid TOML: `a` is given twice",
		"facts.a = 'open":                            "this is not valid TOML",
		"[kill]":                                     "[kill] has no command",
	} {
		if _, faults := Parse(&source.File{Text: text}); len(faults) != 1 || !strings.Contains(render(faults), want) {
			t.Errorf("%.50q gives %.200q, want %q alone", text, render(faults), want)
		}
	}
}

func TestAgainstAProgram(t *testing.T) {
	tree, faults := syntax.Parse(&source.File{Name: "a.agent", Text: `AGENT a {
  OBSERVE { ticket.body  stock.bolts  order.state }
  TOOL send { INPUT { to: String } UNDO recall }
  TOOL recall { }  TOOL unused { }  TOOL wipe { }  TOOL mine { }
  TOOL pay { INPUT { n: Money, to: String } PAYS n TO to }
  POLICY { NEVER wipe }
  PLAN p { send("x")  wipe()  mine()  pay(1, "x")  DELEGATE helper { INPUT { ticket.body } }  ROLLBACK }
}`})
	if faults != nil {
		t.Fatal(render(faults))
	}
	p, provided := check.Resolve(tree), Provided{Tools: []string{"mine"}}
	f := parse(t, `input = { as = "ticket", types = { bdy = "String" } }
sensors.order.http = "http://a.example/{ticket.order}/{order.id}"
tools.send.http = "http://a.example/{to}/{too}"
tools.recal.append = "x"`)
	if got, want := render(f.Check(p, provided)), "1:36 the program observes no column `bdy`; did you mean `body`?\n"+
		"2:9 the sensor `order` needs its own value to fill a placeholder\n"+
		"3:19 `{too}` is neither an argument of `send` nor a sensor; did you mean `to`?\n"+
		"4:7 the program has no tool `recal`; did you mean `recall`?"; got != want {
		t.Errorf("Check gives\n%s", got)
	}
	if got, want := render(f.Unbound(p, provided)),
		"2:26 the observed path `stock.bolts` has no source; under [sensors] in a.host.toml, add: stock = { file = \"stock.json\" }; "+
			"or under [facts]: \"stock.bolts\" = \"…\"\n"+
			"4:8 the tool `recall` has no binding; under [tools] in a.host.toml, add: recall = { append = \"out/recall.jsonl\" }\n"+
			"7:61 the delegate `helper` has no binding; "+
			"under [tools] in a.host.toml, add: helper = { command = [\"./helper\"] }"; got != want {
		t.Errorf("Unbound gives\n%s", got)
	}
	if got := fmt.Sprint(f.Sensed(p)); got != "[ticket.body stock.bolts order.state too ticket.order order.id]" {
		t.Errorf("Sensed gives %s", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(whole)
	f.Add(`tools.x = { http = "http://a/{b}", form.a = ["{{b}} {c:cents}"], headers.A = "{b}", outputs.o = "a[-1].b", success.a.b = [1] }`)
	f.Add(`tools.x = { command = ["env", "A=1", "jq", "--arg", "a", "{b}", "{b}"], json = "{b}", unsent = ["c"] }`)
	f.Add("[[a.b]]\nc = [{}, 1979-05-27]\n[tools.x]\nhttp = 1\nsets.a = nan")
	f.Fuzz(func(t *testing.T, text string) {
		src, err := source.New("a.host.toml", []byte(text))
		if err != nil {
			return
		}
		file, faults := Parse(src)
		for _, fault := range faults {
			if fault.Span.Start > fault.Span.End || int(fault.Span.End) > len(src.Text) {
				t.Fatalf("%s stands outside the file", fault.Message)
			}
		}
		if faults == nil {
			_, _ = file.Resolve(".", func(string) (string, bool) { return "http://a", true })
		}
	})
}
