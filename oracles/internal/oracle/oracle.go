// Package oracle holds what every provider takes and returns.
package oracle

import (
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
	// Model is the version that answered, as the service names it.
	Model string
	Usage
	Latency time.Duration
	// Outage says that the service could not be had, so the same query may succeed later.
	// Reply holds the cause, and whatever the other half of a hybrid answered.
	Outage bool
	// Rejected is an outage that every query will meet: a bad key, an unknown model, a spent quota.
	Rejected bool
	// Unmatched says that no line of a script fits the query.
	Unmatched bool
}

// Miss notes why a field is left out.
func (e *Exchange) Miss(field string, cause error) {
	e.Reply.Silence = Join(e.Reply.Silence, fmt.Sprintf("`%s`: %v", field, cause))
}

// Join strings together the causes that are not empty.
func Join(causes ...string) string {
	var given []string
	for _, cause := range causes {
		if cause != "" {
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
	return Usage{u.Calls + v.Calls, u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens, u.Cost + v.Cost}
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
