package oracles_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/oracletest"
	"github.com/agentl-dev/agentl/runtime/engine"
)

const note = "The boiler on floor 3 has leaked since Monday. The last repair cost $1,240.50."

func symbols(names ...string) (domain value.Domain) {
	for _, name := range names {
		domain.Members = append(domain.Members, value.Symbol(name))
	}
	return domain
}

func between(low, high float64) value.Domain {
	return value.Domain{Members: []value.Value{value.Real(low), value.Real(high)}, IsRange: true}
}

func asked(kind ast.QuestionKind, text string, namesAndDescriptions ...string) *ast.Question {
	question := &ast.Question{Kind: kind, Text: ast.Name{Text: text}}
	for i := 0; i < len(namesAndDescriptions); i += 2 {
		name, description := ast.Name{Text: namesAndDescriptions[i]}, ast.Name{Text: namesAndDescriptions[i+1]}
		question.Options = append(question.Options, ast.Option{Name: name, Description: description})
	}
	return question
}

var (
	trade = engine.Field{Name: "trade", Type: value.TypeSymbol, Domain: symbols("water", "heat", "other"),
		Question: asked(ast.Choice, "Which trade is needed?", "water", "pipes", "heat", "boilers", "other", "")}
	urgency = engine.Field{Name: "urgency", Type: value.TypeNumber, Domain: between(0, 2),
		Question: asked(ast.Score, "How urgent is it?", "", "it can wait", "", "this week", "", "now")}
	unsafe  = engine.Field{Name: "unsafe", Type: value.TypeBool, Question: asked(ast.Noul, "Is anyone in danger?")}
	summary = engine.Field{Name: "summary", Type: value.TypeString}
)

func about(text string, fields ...engine.Field) oracles.Query {
	return oracles.Query{Request: &engine.Request{Task: "Sort a repair request", Fields: fields, Context: []engine.Datum{
		{Path: "tick", Value: value.Int(1)}, {Path: "request.text", Value: value.String(text), Untrusted: true},
	}}}
}

func judgment() oracles.Query { return about(note, trade, urgency, unsafe) }

func start(t *testing.T, provider string, options oracletest.Options) *oracletest.Server {
	t.Helper()
	server, err := oracletest.Start(provider, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func saying(answers map[string]oracletest.Answer) oracletest.Options {
	return oracletest.Options{Answer: func(q oracletest.Question) oracletest.Answer { return answers[q.Field] }}
}

func open(t *testing.T, config oracles.Config, servers ...*oracletest.Server) *oracles.Oracle {
	t.Helper()
	if config.Getenv == nil {
		config.Getenv = oracletest.Getenv(servers...)
	}
	oracle, err := oracles.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	return oracle
}

func consult(t *testing.T, oracle *oracles.Oracle, query oracles.Query) oracles.Exchange {
	t.Helper()
	exchange, err := oracle.Consult(t.Context(), query)
	if err != nil {
		t.Error(err)
	}
	return exchange
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// replying opens an oracle whose every request is answered with body, and which dials nothing.
func replying(t *testing.T, name, body string) *oracles.Oracle {
	t.Helper()
	return answering(t, oracles.Config{Name: name}, func(value.Value) (int, string) { return http.StatusOK, body })
}

// answering opens an oracle whose requests are answered by a function, and which dials nothing.
func answering(t *testing.T, config oracles.Config, serve func(request value.Value) (status int, body string)) *oracles.Oracle {
	t.Helper()
	config.Client = &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		raw, _ := io.ReadAll(r.Body)
		request, err := value.ParseJSON(raw)
		if err != nil {
			return nil, err
		}
		reply := response(serve(request))
		if err := r.Context().Err(); err != nil {
			return nil, err
		}
		return reply, nil
	})}
	if config.Getenv == nil {
		config.Getenv = at("", "")
	}
	return open(t, config)
}

func response(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After-Ms": {"1"}}, Body: io.NopCloser(strings.NewReader(body))}
}

// at is an environment with every key, and one address.
func at(baseVariable, address string) func(string) string {
	return func(variable string) string {
		switch {
		case variable == baseVariable:
			return address
		case strings.HasSuffix(variable, "_KEY"):
			return oracletest.Key
		}
		return ""
	}
}

// spell writes a reply's answers as `field=value@p/confidence`.
func spell(reply engine.Reply) string {
	var parts []string
	for _, answer := range reply.Answers {
		part := answer.Field + "=" + answer.Value.Text()
		if answer.P != nil {
			part += fmt.Sprintf("@%v", *answer.P)
		}
		if answer.Confidence != nil {
			part += fmt.Sprintf("/%.2f", *answer.Confidence)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func expectIn(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q does not hold %q", text, part)
	}
}
