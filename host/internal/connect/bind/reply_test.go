package bind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/value"
)

func answering(status int, reply string) string {
	return fmt.Sprintf("%squery = { status = %d, reply = '%s' }\n", toMirror, status, reply)
}

func TestWhatAReplyMeans(t *testing.T) {
	env := startMirror(t)
	const (
		success  = "success = { ok = true, refund.status = ['paid', 'settled'] }\n"
		declined = "declined = { error = 'no_funds' }\n"
		paid     = `{"ok":true,"refund":{"status":"settled"}}`
		refused  = `{"ok":false,"error":"no_funds"}`
	)
	for _, c := range []struct {
		keys   string
		status int
		reply  string
		want   gate.Ending
		detail string
	}{
		{success + declined, 200, paid, gate.Done, ""},
		{success + declined, 200, refused, gate.Declined, "no_funds"},
		{success + declined, 200, `{"ok":true,"refund":{"status":"pending"}}`, gate.Unknown, "`refund.status` is \"pending\""},
		{success + declined, 200, `{"ok":true,"refund":{"status":"paid"},"error":"no_funds"}`, gate.Unknown, "matches both"},
		{success + declined, 200, `{"ok":"true","refund":{"status":"paid"}}`, gate.Unknown, "matches neither"},
		{success + declined, 204, ``, gate.Unknown, "`ok` is missing"},
		{success, 200, refused, gate.Unknown, "does not match `success`"},
		{declined, 200, paid, gate.Done, ""},
		{declined, 200, `<html>`, gate.Unknown, "not JSON"},
		{"declined.code = 5", 200, `{"code":5.0}`, gate.Declined, "matches `declined`"},
		{success + declined, 402, `{}`, gate.Declined, "HTTP 402"},
		{success + declined, 500, refused, gate.Unknown, "HTTP 500"},
		{success + declined, 409, refused, gate.Unknown, "HTTP 409"},
		{success + declined, 429, refused, gate.Unavailable, "HTTP 429"},
		{success + declined, 500, paid, gate.Unknown, "HTTP 500"},
	} {
		report := call(t, env, answering(c.status, c.reply)+c.keys, `{}`)
		if report.Ending != c.want || report.Malformed || !strings.Contains(report.Detail, c.detail) {
			t.Errorf("%d %s under\n%sgives %+v", c.status, c.reply, c.keys, report)
		}
	}
}

func TestOutputs(t *testing.T) {
	env := startMirror(t)
	const outputs = `outputs = { id = "data[0].id", total = "amount:cents" }`
	for reply, want := range map[string]string{
		`{"data":[{"id":"a"}],"amount":450}`: `{id: "a", total: $4.50, data: [{id: "a"}], amount: 450}`,
		`{"id":"of the list","total":9}`:     `{}`,
		`{"amount":"450"}`:                   `{total: $4.50, amount: "450"}`,
		`{"amount":4.0}`:                     "{amount: 4.0}the reply's `amount` is not a whole number of cents",
		`{"amount":9223372036854775807}`:     "{amount: 9223372036854775807}the reply's `amount` is not a whole number of cents",
	} {
		report := call(t, env, answering(200, reply)+outputs, `{}`)
		if got := report.Outputs.String() + report.Detail; got != want {
			t.Errorf("%s gives %s, want %s", reply, got, want)
		}
	}
	report := call(t, env, answering(200, `[1,2]`)+`outputs.all = "."`, `{}`)
	if got := string(value.AppendJSON(nil, report.Outputs)); got != `{"all":[1,2]}` {
		t.Errorf("a list gives %s", got)
	}
}

func TestStripeShouldRetry(t *testing.T) {
	env := startMirror(t)
	for _, c := range []struct {
		status int
		retry  bool
		want   gate.Ending
	}{
		{500, false, gate.Unknown}, {500, true, gate.Unknown}, {409, false, gate.Unknown}, {409, true, gate.Unknown},
		{400, false, gate.Declined}, {400, true, gate.Unavailable}, {429, false, gate.Unavailable}, {401, true, gate.Unavailable},
	} {
		report := call(t, env, fmt.Sprintf("%squery = { status = %d, retry = %v }", toMirror, c.status, c.retry), `{}`)
		if _, again := new(Patience).Next(report); report.Ending != c.want || again != c.retry {
			t.Errorf("%d with %v gives %+v", c.status, c.retry, report)
		}
	}
}

func TestShapedSensors(t *testing.T) {
	const verdict = "success.ok = true\ndeclined.error = 'not_found'\n"
	s := open(t, Config{Host: resolve(t, "input.as = 'row'\n"+
		"[sensors.asked]\n"+toMirror+"query.id = '{row.id}'\nheaders.X-Id = '{row.id}'\noutputs.first = 'header[0]'\n"+
		"[sensors.silent]\n"+toMirror+"query.id = '{row.none}'\n"+
		"[sensors.absent]\n"+answering(200, `{"ok":false,"error":"not_found"}`)+verdict+
		"[sensors.broken]\n"+answering(200, `{"ok":false,"error":"bad_token"}`)+verdict, startMirror(t))})
	senses := s.Senses(fromJSON(`{"row":{"id":"a b"}}`).At)
	for path, want := range map[string]string{
		"asked.query": `"id=a%20b"`, "asked.first": `"a b"`, "silent": "null", "absent": "null", "broken": "fault: bad_token",
	} {
		expectReading(t, senses, path, want)
	}
}
