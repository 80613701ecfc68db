// Package oracle holds what every provider takes and returns.
package oracle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Provider answers queries, several at once. A failure is part of the Exchange.
type Provider interface {
	Consult(context.Context, Query) Exchange
	// MostCost bounds the Cost of the query's exchange, without making a call.
	MostCost(Query) value.Money
}

// Query is a request, with the input record that it is about.
type Query struct {
	Request *engine.Request
	// Key and Read serve only to match scripted answers: neither reaches a model.
	// Read may be nil, and returns an undefined value for a path that the record lacks.
	Key  string
	Read func(path string) value.Value
}

// Exchange is what came of a query. No key appears in any of its texts.
type Exchange struct {
	Reply engine.Reply
	// Model is the version that answered, as the service names it. It is empty if no model replied.
	Model string
	Usage
	Latency time.Duration
	// Distributions holds what stands behind each answer that has a measured probability.
	Distributions []Distribution

	// Declined says that a well-formed reply turned down this input: a refusal, moderation, a text that is too long.
	// It is the only failure after which a record goes on with its fields missing.
	Declined bool
	// Outage is every other failure. The same query may succeed later.
	// Reply holds the cause, and the answers that did come.
	Outage bool
	// Unusable is an outage in which the model replied, but not with an answer to every field.
	Unusable bool
	// Rejected is an outage that every query will meet: a bad key, an unknown model, a spent quota.
	Rejected bool
	// Unfit is a rejection that no wait will end: the server cannot do what the oracle needs of it.
	Unfit bool
	// Unmatched says that no line of a script fits the query.
	Unmatched bool
}

// Miss notes why a field is left out.
func (e *Exchange) Miss(field string, cause error) {
	e.Reply.Silence = Join(e.Reply.Silence, fmt.Sprintf("`%s`: %v", field, cause))
}

// Reject notes that the reply's answer for a field is absent or cannot be used.
func (e *Exchange) Reject(field string, cause error) {
	e.Miss(field, cause)
	e.Outage, e.Unusable = true, true
}

// Cause says why fields are missing.
func (e *Exchange) Cause() string { return Join(e.Reply.Fault, e.Reply.Silence) }

// Include adds another exchange that served the same query.
func (e *Exchange) Include(other Exchange) {
	e.Reply.Answers = append(e.Reply.Answers, other.Reply.Answers...)
	e.Reply.Silence = Join(e.Reply.Silence, other.Reply.Silence)
	e.Reply.Fault = Join(e.Reply.Fault, other.Reply.Fault)
	e.Distributions = append(e.Distributions, other.Distributions...)
	e.Usage = e.Add(other.Usage)
	e.Model = cmp.Or(other.Model, e.Model)
	serviceFailed := e.Outage && !e.Unusable || other.Outage && !other.Unusable
	e.Declined = e.Declined || other.Declined
	e.Outage = e.Outage || other.Outage
	e.Unusable = e.Outage && !serviceFailed
	e.Rejected = e.Rejected || other.Rejected
	e.Unfit = e.Unfit || other.Unfit
}

// Join strings together the causes that are not empty, each of them once.
func Join(causes ...string) string {
	var given []string
	for _, cause := range causes {
		if cause != "" && !slices.Contains(given, cause) {
			given = append(given, cause)
		}
	}
	return strings.Join(given, "; ")
}

// Usage is what exchanges consumed.
type Usage struct {
	Calls                     int // HTTP requests, retries included
	InputTokens, OutputTokens int
	Cost                      value.Money // zero when no price is known
}

// Add returns the sum of both.
func (u Usage) Add(v Usage) Usage {
	u.Calls += v.Calls
	u.InputTokens += v.InputTokens
	u.OutputTokens += v.OutputTokens
	u.Cost += v.Cost
	return u
}

// Find returns the reply's answer for a field.
func Find(reply engine.Reply, field string) (engine.Answer, bool) {
	for _, answer := range reply.Answers {
		if answer.Field == field {
			return answer, true
		}
	}
	return engine.Answer{}, false
}

// Bookkeeping reports whether a datum is the engine's account of the agent, which says nothing about the input.
func Bookkeeping(datum engine.Datum) bool {
	return !datum.Untrusted && slices.Contains([]string{"tick", "goals", "beliefs", "tools", "plans"}, datum.Path)
}

// Numeric reports whether a type holds numbers.
func Numeric(t value.Type) bool {
	return t == value.TypeInt || t == value.TypeNumber || t == value.TypeMoney
}
