package hostfile

import (
	"testing"

	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

func TestRequestsAgainstAProgram(t *testing.T) {
	file, _ := syntax.Parse(&source.File{Name: "a.agent", Text: `AGENT a {
  STRATEGY s { BUDGET $10 }
  TOOL pay { INPUT { to: String, total: Money, ref: String } PAYS total TO to FOR ref CATEGORY services STRATEGY s }
  TOOL send { INPUT { id: String, n: Int } OUTPUT { sent: Int } }
}`})
	p := check.Resolve(file)
	const send, pay = `send = { http = "https://a.example/x", `, `pay = { http = "https://a.example/{ref}", `
	for binding, want := range map[string]string{
		send + `query = { id = "{id}" } }`:                                       "", // the body still holds all
		send + `method = "GET", query.id = "{id}" }`:                             "drops the argument `n`; add n = \"{n}\" to `query`",
		send + `method = "GET", query.id = "{id}", headers.N = "{n}" }`:          "",
		send + `json = { a = [{ b = "{id}" }] } }`:                               "drops the argument `n`",
		send + `json = { a = "{id}", b = "{{n}}" } }`:                            "drops the argument `n`",
		send + `json = { a = "{id}" }, unsent = ["n"] }`:                         "",
		send + `json = { a = "{id}{n}" }, unsent = ["n"] }`:                      "and a placeholder sends it",
		send + `unsent = ["idd"] }`:                                              "has no input `idd`",
		send + `json = { a = "{id}", n = "{n:cents}" } }`:                        "the input `n` is of type Int",
		send + `json = { a = "{id}", n = "{n:pence}" } }`:                        "has no format `:pence`",
		send + `json = { a = "{id} {n} {first:ten}", b = "{nothing}" } }`:        "`{nothing}` is neither",
		send + `headers.Host = "{id}" }`:                                         "no call may choose it",
		send + `headers.idempotency-key = "{id}" }`:                              "no call may choose it",
		send + `outputs.snet = "id" }`:                                           "declares no output `snet`; did you mean `sent`?",
		send + `outputs.sent = "amount:cents" }`:                                 "the output `sent` is of type Int",
		`send = { append = "a.jsonl", json.id = "{id}" }`:                        "drops the argument `n`",
		`send = { command = ["./a", "{n}"], json.id = "{id}" }`:                  "",
		`send.command = ["./a", "--id={id}"]`:                                    "only a part of an argument",
		`send.command = ["./a", "out/{id}.txt"]`:                                 "only a part of an argument",
		`send.command = ["./a", "{row.id}"]`:                                     "can only name an input",
		`send.command = ["{id}"]`:                                                "must not become code",
		`send.command = ["env", "A=1", "{id}"]`:                                  "must not become code",
		`send.command = ["sh", "-c", "{id}"]`:                                    "must not become code",
		`send.command = ["sh", "-c", "--", "{id}"]`:                              "must not become code",
		`send.command = ["/bin/bash", "-xo", "pipefail", "-c", "echo {id}"]`:     "must not become code",
		`send.command = ["timeout", "5", "python3", "{id}"]`:                     "must not become code",
		`send.command = ["perl", "-e", "1;", "-e", "{id}"]`:                      "must not become code",
		`send.command = ["find", ".", "-exec", "sh", "-c", "{id}", ";"]`:         "must not become code",
		`send.command = ["poetry", "run", "python", "{id}"]`:                     "must not become code",
		`send.command = ["kubectl", "get", "node", "{id}"]`:                      "",
		`send.command = ["ssh", "box", "ls", "{id}"]`:                            "must not become code",
		`send.command = ["sh", "-c", "echo {{id}} $${id} {a,b} {other}"]`:        "",
		pay + `form = { to = "{to}", n = "{total:cents}" } }`:                    "",
		pay + `form = { to = "acct_{to}", n = "{total} USD" } }`:                 "",
		`pay = { http = "https://a.example/{to}?n={total}&r={ref}", form = {} }`: "",
		pay + `form = { to = "{to}", n = 500 } }`:                                "drops the argument `total`",
		pay + `form = { to = "{row.account}", n = "{total}" } }`:                 "drops the argument `to`",
		pay + `form = { n = "{total}" }, unsent = ["to"] }`:                      "`to` cannot be `unsent`",
		pay + `unsent = ["total"] }`:                                             "`total` cannot be `unsent`",
		pay + `form = { to = "{to}", n = "{total:cents}0" } }`:                   "only inside a text",
		pay + `form = { to = "{to}", n = 500, note = "for {total}" } }`:          "only inside a text",
		pay + `form = { to = "{to}", n = "{row.n:cents}", was = "{total}" } }`:   "an amount that the gate has not seen",
	} {
		expectFault(t, binding, render(parse(t, "input.as = 'row'\ntools."+binding).Check(p, Provided{})), want)
	}
}
