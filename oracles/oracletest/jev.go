package oracletest

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
)

func jev() vendor {
	return vendor{
		baseVariable: "TYPESAFE_BASE_URL", keyVariable: "TYPESAFE_API_KEY", header: "Authorization", prefix: "Bearer ",
		read: readJev, write: writeJev,
		errors: map[Fault]refusal{
			BadKey:       {status: 401, body: `{"detail":{"error_type":"authentication_error","message":%s}}`},
			NoCredit:     {status: 402, body: `{"error":{"code":402,"message":%s}}`},
			UnknownModel: {status: 400, body: `{"detail":{"error_type":"api_usage_error","message":%s}}`},
			Invalid:      {status: 422, body: `{"detail":[{"loc":["body"],"msg":%s,"type":"value_error"}]}`},
			TooLong:      {status: 400, body: `{"detail":{"error_type":"max_tokens_exceeded"}}%.0s`},
			RateLimit:    {status: 429, body: `{"detail":%s}`},
			Overloaded:   {status: 529, body: `%s`},
		},
	}
}

// readJev applies TypeSafe's rules, and Ollama's where those are stricter about empty and null members.
func readJev(request Request) ([]Question, error) {
	var c checker
	c.demand(request.Path == "/v1/systemone", "no such path: %s", request.Path)
	body := c.object(request.Body, "the body", "model", "state", "questions")
	c.text(body.Field("model"), "model")
	c.demand(filled(body.Field("state")), "state must be a string, object or array that is not empty")

	var questions []Question
	for _, entry := range body.Field("questions").Fields() {
		asked := c.object(entry.Value, entry.Name, "type", "instructions", "criteria")
		c.demand(filled(asked.Field("instructions")), "%s needs instructions", entry.Name)
		q := Question{
			Field: entry.Name, Kind: asked.Field("type").Str(), Instructions: asked.Field("instructions").Text(), Data: body.Field("state"),
		}
		criteria := asked.Field("criteria")
		switch q.Kind {
		case "noul":
		case "choice":
			for _, option := range criteria.Fields() {
				kind := option.Value.Kind()
				c.demand(kind == value.KindNull || kind == value.KindString, "a description must be a string or null")
				q.Options = append(q.Options, option.Name)
			}
			c.demand(len(q.Options) >= 1 && len(q.Options) <= 255, "%s must have 1 to 255 options", q.Field)
		case "score":
			for level, description := range criteria.Items() {
				c.text(description, "a level")
				q.Options = append(q.Options, strconv.Itoa(level))
			}
			c.demand(len(q.Options) >= 1 && len(q.Options) <= 10, "%s must have 1 to 10 levels", q.Field)
		default:
			c.demand(false, "%s has an unknown type", q.Field)
		}
		questions = append(questions, q)
	}
	c.demand(len(questions) > 0, "there must be a question")
	return questions, c.err
}

func filled(v value.Value) bool {
	return v.Kind() == value.KindString && v.Str() != "" || len(v.Fields())+len(v.Items()) > 0
}

func writeJev(answers []answered, _ Fault) string {
	var written wire.Object
	for _, a := range answers {
		written = written.Nest(a.Field, jevAnswer(a))
	}
	return fmt.Sprintf(`{"model":"jev-stand-in","usage":{"input_tokens":400,"output_tokens":20},"answers":%s}`,
		value.AppendJSON(nil, written.Value()))
}

// jevAnswer gives a confidence that no formula yields, since a client must compute its own.
func jevAnswer(a answered) wire.Object {
	object := wire.Object{}.Text("type", a.Kind)
	picked := a.Value.Text()
	switch a.Kind {
	case "noul":
		yes := map[string]value.Value{"true": twoDecimals(a.P), "false": twoDecimals(1 - a.P)}
		return object.With("noul", yes[oracle.Canonical(a.Value)])
	case "score":
		score, _ := oracle.Number(a.Value)
		picked = strconv.Itoa(int(math.RoundToEven(score)))
	}
	var probabilities wire.Object
	for _, option := range slices.Backward(a.Options) {
		p := a.P
		if len(a.Options) == 1 {
			p = 1
		} else if option != picked {
			p = (1 - a.P) / float64(len(a.Options)-1)
		}
		probabilities = probabilities.With(option, twoDecimals(p))
	}
	return object.With(a.Kind, a.Value).With("confidence", value.Real(0.01)).Nest("probabilities", probabilities)
}

func twoDecimals(p float64) value.Value { return value.Real(math.Round(p*100) / 100) }
