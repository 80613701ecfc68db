package guard_test

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/agentl-dev/agentl/host/internal/guard"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const office = `GUARD g {
  TOOL read { INPUT { path: String } OUTPUT { n: Int } RISK LOW }
  TOOL send { INPUT { to: String, extra: Any? } RISK HIGH }
  TOOL wipe { INPUT { path: String } RISK HIGH }
  TOOL burn { RISK HIGH }
  POLICY {
    DEFAULT DENY
    ALLOW read WHEN path != ".env"
    ALLOW send
    ALLOW burn
    NEVER burn
    REQUIRE APPROVAL FOR send WHEN to == "stranger"
  }
}`

func newOffice(t testing.TB) *rig { return newRig(t, office, "", "read", "send", "wipe", "burn") }

func TestAllowedAndRefusedCalls(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	p.call("read", `{"path":"a"}`, `{"n":1}`)
	p.call("read", `{"path":"a"}`, `{"n":2}`)
	p.call("send", `{"to":"ann"}`, `{"n":3}`)
	p.call("send", `{"to":"ann"}`, `{"n":4}`)
	p.call("read", `{"path":".env"}`, "no ALLOW holds, such as `ALLOW read WHEN path != \".env\"` (g.agent:8)")
	p.call("wipe", `{"path":"a"}`, "`DEFAULT DENY`")
	p.call("burn", ``, "`NEVER burn`")
	p.stop()

	r.wantOrders(4)
	if runs, entries, open := len(r.runs()), r.number(countEntries), r.number(countOpenRuns); runs != 7 || entries != 0 || open != 0 {
		t.Fatalf("%d runs, of which %d are open, and %d entries; want 7, 0 and 0", runs, open, entries)
	}
	r.audit()
}

func TestOnlyToolsThatCanBeAllowedAreOffered(t *testing.T) {
	var names []string
	for _, tool := range newOffice(t).start().Tools() {
		names = append(names, tool.Name.Text)
	}
	if got := strings.Join(names, " "); got != "read send" {
		t.Fatalf("the tools are %s", got)
	}
}

func TestBadCallsAreRefusedAndRecorded(t *testing.T) {
	r := newOffice(t)
	p := r.start()
	cases := []struct{ tool, args, want string }{
		{"send", `{"to":"ann","to":"stranger"}`, `the key "to" is repeated`},
		{"send", `{"to":"ann","extra":[{"a":1,"\u0061":2}]}`, `the key "a" is repeated`},
		{"send", `{"to":"ann","extra":{"x":[0.10000000000000000001]}}`, "a number in `extra` cannot be judged without rounding"},
		{"send", `{"to":"ann","extra":9007199254740993.0}`, "without rounding"},
		{"send", `{"to":"ann","extra":1e999}`, "without rounding"},
		{"send", `{"to":"ann","extra":1e-999}`, "without rounding"},
		{"send", `{"to":"` + strings.Repeat("a", guard.MaxArguments) + `"}`, "larger than the limit of 4 MiB"},
		{"send", `["ann"]`, "must be a JSON object"},
		{"send", `{"to":"ann"`, "cut short"},
		{"send", `{"to":7}`, "takes String"},
		{"send", `null`, "`to` is missing"},
		{"send", `{"to":"ann","bcc":"x"}`, "has no input `bcc`"},
		{"no such\ntool", `{}`, "there is no tool"},
	}
	for _, bad := range cases {
		p.call(bad.tool, bad.args, bad.want)
	}
	r.wantOrders(0)
	p.call("send", `{"to":"ann","extra":[1.10,1e3,-0.0,9007199254740993,123456789012345678901234567890]}`, `{"n":1}`)
	p.stop()

	if runs := len(r.runs()); runs != len(cases)+1 {
		t.Fatalf("%d runs for %d calls", runs, len(cases)+1)
	}
	r.audit()
}

func TestRefusesAKeyThatAToolCouldTakeForOneThatWasJudged(t *testing.T) {
	const program = `GUARD g {
  TOOL send { INPUT { mail: Any, copies: List? } RISK HIGH }
  POLICY {
    DEFAULT ALLOW
    NEVER send WHEN mail.head.sender == "eve"
    REQUIRE APPROVAL FOR send WHEN "eve" IN action.args.copies.to
  }
}`
	r := newRig(t, program, "", "send")
	p := r.start()
	p.call("send", `{"mail":{"head":{"sender":"ann","SENDER":"eve"}}}`, "a key in `mail` differs from `sender` only in letter case")
	p.call("send", `{"mail":{"head":{"sender":"ann","\u017fender":"eve"}}}`, "differs from `sender`")
	p.call("send", `{"mail":{"head":{"sender":"ann"},"Head":{"sender":"eve"}}}`, "differs from `head`")
	p.call("send", `{"mail":{"head":{"sender":"ann"}},"copies":[{"to":"bob","To":"eve"}]}`, "differs from `to`")
	r.wantOrders(0)
	p.call("send", `{"mail":{"head":{"sender":"ann"},"Sender":1,"x":1,"X":2},"copies":[{"to":"bob"}]}`, `{"n":1}`)
	p.stop()
	r.audit()
}

func TestASecretUnderAWrongNameIsInNoExport(t *testing.T) {
	const card = "4111111111111111"
	const program = `GUARD g {
  TOOL charge { INPUT { card: String?, payer: Any? } RISK HIGH }
  POLICY {
    DEFAULT ALLOW
    NEVER SEND card
    NEVER SEND payer.iban
  }
}`
	r := newRig(t, program, "", "charge")
	p := r.start()
	p.call("charge", `{"card_number":"`+card+`"}`, "has no input `card_number`")
	p.call("pay", `{"number":`+card+`}`, "there is no tool `pay`")
	p.call("charge", `{"payer":{"IBAN":"`+card+`"}}`, "only in letter case")
	p.stop()
	if export := r.export(); strings.Contains(export, card) {
		t.Fatalf("the export has the card: %s", export)
	}
	r.audit()
}

func TestTheCallAfterASigningHasTheNewRules(t *testing.T) {
	const program = `GUARD g { TOOL send { INPUT { to: String } RISK HIGH } POLICY { DEFAULT DENY  ALLOW send WHEN to == "ann" } }`
	r := newRig(t, program, "[tools]\nsend = { append = 'sent.jsonl' }")
	r.sign()
	p := r.start()
	p.call("send", `{"to":"ann"}`, "{}")
	r.write("g.agent", strings.Replace(program, "ann", "bob", 1))
	r.sign()
	p.call("send", `{"to":"ann"}`, "Refused")
}
