// Package oracles answers a program's JUDGE and REASON statements, from a model service or from a script.
//
// Open builds a provider from the packages under internal. `jev` and `logprobs` put closed questions (package closed)
// and measure a probability for each option. The others ask a model to write JSON (package writer), and give none:
// a probability is never taken from a model's text. All of them call their service through package wire.
//
// An exchange ends in one of three ways. It has its answers; or the service declined this input, and the fields are
// missing; or it is an outage, which covers everything else and must not decide a record.
package oracles

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/runtime/engine"
)

type (
	// Query is a request, with the input record that it is about.
	Query = oracle.Query
	// Exchange is what came of a query: the reply, the model, what it consumed, and whether it was an outage.
	Exchange = oracle.Exchange
	// Distribution is the probability of each option of a closed question, before any calibration.
	Distribution = oracle.Distribution
	// Usage is what exchanges consumed.
	Usage = oracle.Usage
	// Price is what a million tokens cost.
	Price = wire.Price
	// Endpoint is where a provider is called, and with which key.
	Endpoint = wire.Endpoint
	// Queues knows which requests are waiting at each server. The zero value is ready for use.
	Queues = wire.Queues
)

// The bounds of Config.CalibrationTemperature.
const (
	MinTemperature = 0.05
	MaxTemperature = 20.0
)

// Config chooses an oracle. Only Name is required.
type Config struct {
	// Name is one of Names.
	// What follows a colon replaces Model, or Script: `openai:gpt-5.4-mini`, `script:other.jsonl`.
	Name string
	// Script is the path of the file that `script` answers from.
	Script string
	// Model pins the model. For `hybrid` it pins Jev's.
	Model string
	// Writer answers free text for `hybrid`. It is gemini by default, and may carry a model as Name does.
	Writer string
	// Orders is how many orders of a question's options `logprobs` averages.
	// By default it asks in two, and goes on through every rotation when those two disagree.
	Orders int
	// CalibrationTemperature flattens measured probabilities when it is above 1, and sharpens them below.
	// It is applied to the reply and never sent, and it changes no answer's value. Zero means 1.
	CalibrationTemperature float64
	// Timeout bounds one attempt, from the time that the service last answered anyone. It is 30 seconds by default.
	Timeout time.Duration
	// Queues is shared by oracles that may call the same server, so that none times out while it waits behind another.
	Queues *Queues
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
	name           string
	provider       oracle.Provider
	probabilities  bool
	identity       string
	service, model string
}

// Name returns the name that the oracle was opened by.
func (o *Oracle) Name() string { return o.name }

// Provider names the kind of service that is asked, such as "openai" or "script". For `hybrid` it is that of the judge.
func (o *Oracle) Provider() string { return o.service }

// Model returns the model that is asked for there. It is empty for a script.
func (o *Oracle) Model() string { return o.model }

// GivesProbabilities reports whether a JUDGE's answers can carry a `p`.
func (o *Oracle) GivesProbabilities() bool { return o.probabilities }

// Scripted reports whether the answers come from a file and not from a model.
func (o *Oracle) Scripted() bool { return o.identity == "" }

// Identity tells apart the servers and models that may answer differently. It holds no key, and is empty for a script.
func (o *Oracle) Identity() string { return o.identity }

// MostCost returns the most that the exchange for a query can cost. It makes no call.
func (o *Oracle) MostCost(query Query) value.Money { return o.provider.MostCost(query) }

// Consult puts a query to the oracle, with retries.
// It returns an error only when ctx ends first, and the exchange then holds only the usage so far.
func (o *Oracle) Consult(ctx context.Context, query Query) (Exchange, error) {
	start := time.Now()
	exchange := o.provider.Consult(ctx, query)
	if exchange.Outage && ctx.Err() != nil {
		return Exchange{Usage: exchange.Usage}, context.Cause(ctx)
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
