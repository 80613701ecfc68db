// Package oracles answers a program's JUDGE and REASON statements, from a model service or from a script.
//
// An answer that is malformed is missing, never zero or false, and a probability is never taken from a model's text.
package oracles

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/runtime/engine"
)

type (
	// Query is a request, with the input record that it is about.
	Query = oracle.Query
	// Exchange is what came of a query: the reply, the model, what it consumed, and whether it was an outage.
	Exchange = oracle.Exchange
	// Usage is what exchanges consumed.
	Usage = oracle.Usage
	// Price is what a million tokens cost.
	Price = wire.Price
	// Endpoint is where a provider is called, and with which key.
	Endpoint = wire.Endpoint
)

// Config chooses an oracle. Only Name is required.
type Config struct {
	// Name is script, jev, gemini, openai, anthropic or hybrid.
	// What follows a colon replaces Model, or Script: `openai:gpt-5.4-mini`, `script:other.jsonl`.
	Name string
	// Script is the path of the file that `script` answers from.
	Script string
	// Model pins the model. For `hybrid` it pins Jev's.
	Model string
	// Writer answers free text for `hybrid`. It is gemini by default, and may carry a model as Name does.
	Writer string
	// Timeout bounds one attempt. It is 30 seconds by default.
	Timeout time.Duration
	// Price is the model's, and for `hybrid` the writer's. Without it only TypeSafe's list price is known.
	Price *Price
	// Client makes the calls. Redirects are never followed.
	Client *http.Client
	// Getenv reads the vendors' variables. It is os.Getenv by default.
	Getenv func(string) string
	// Token is sent in place of every key, for Client's transport to exchange: see Endpoints.
	Token string
}

// Oracle is safe for concurrent use. Its callers share connections and rate limits.
type Oracle struct {
	name          string
	provider      oracle.Provider
	probabilities bool
	identity      string
}

// Name returns the name that the oracle was opened by.
func (o *Oracle) Name() string { return o.name }

// GivesProbabilities reports whether a JUDGE's answers can carry a `p`.
func (o *Oracle) GivesProbabilities() bool { return o.probabilities }

// Scripted reports whether the answers come from a file and not from a model.
func (o *Oracle) Scripted() bool { return o.identity == "" }

// Identity tells apart the servers and models that may answer differently. It holds no key, and is empty for a script.
func (o *Oracle) Identity() string { return o.identity }

// Consult puts a query to the oracle, with retries. It returns an error only when ctx ends first.
func (o *Oracle) Consult(ctx context.Context, query Query) (Exchange, error) {
	start := time.Now()
	exchange := o.provider.Consult(ctx, query)
	if exchange.Outage && ctx.Err() != nil {
		return Exchange{}, context.Cause(ctx)
	}
	exchange.Latency = time.Since(start)
	return exchange, nil
}

// Agree reports whether two replies give a field the same answer, or both give none.
// Scores agree when they are nearest to the same level. Thresholds play no part.
func Agree(field engine.Field, a, b engine.Reply) bool {
	first, inFirst := oracle.Find(a, field.Name)
	second, inSecond := oracle.Find(b, field.Name)
	if !inFirst || !inSecond {
		return inFirst == inSecond
	}
	x, firstIsNumber := oracle.Number(first.Value)
	y, secondIsNumber := oracle.Number(second.Value)
	if field.Question != nil && field.Question.Kind == ast.Score && firstIsNumber && secondIsNumber {
		return math.RoundToEven(x) == math.RoundToEven(y)
	}
	return oracle.Canonical(first.Value) == oracle.Canonical(second.Value)
}
