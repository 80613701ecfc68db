package closed

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Routes sorts a request's fields by who can answer them.
type Routes struct {
	Closed  []engine.Field // put as closed questions
	Derived []engine.Field // `confidence` and `NAME_confidence`, computed from their probabilities
	Open    []engine.Field // need a model that writes
}

// Route looks only at how the fields are declared, so no input can steer a question to a model that writes.
func Route(fields []engine.Field) Routes {
	closed := map[string]bool{}
	for _, field := range fields {
		if _, isConfidence := confidenceOf(field); !isConfidence && isClosed(field) {
			closed[field.Name] = true
		}
	}
	var routes Routes
	for _, field := range fields {
		subject, isConfidence := confidenceOf(field)
		switch {
		case closed[field.Name]:
			routes.Closed = append(routes.Closed, field)
		case isConfidence && (closed[subject] || subject == "" && len(closed) > 0):
			routes.Derived = append(routes.Derived, field)
		default:
			routes.Open = append(routes.Open, field)
		}
	}
	return routes
}

func isClosed(field engine.Field) bool {
	if field.Question != nil || field.Type == value.TypeBool {
		return true
	}
	// A number in a range is an estimate, which no numeral of the context spells.
	return !field.Domain.IsRange && (!field.Domain.Open() || oracle.Numeric(field.Type))
}

// confidenceOf returns the field that a confidence field is about, or "" if it is about them all.
func confidenceOf(field engine.Field) (subject string, isConfidence bool) {
	holdsProbability := field.Type == value.TypeNumber || field.Type == value.TypeAny
	if field.Question != nil || !holdsProbability || !field.Domain.Open() && !field.Domain.IsRange {
		return "", false
	}
	if field.Name == "confidence" {
		return "", true
	}
	return strings.CutSuffix(field.Name, "_confidence")
}
