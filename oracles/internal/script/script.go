// Package script answers from a JSON Lines file, so that a program can run with no model.
package script

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Model stands where an exchange names the model that answered.
const Model = "script"

// Script is a file of answers. Its lines are indexed by what they test, so a query costs the same in a long file.
type Script struct {
	lines  []map[string]engine.Answer
	shapes []*shape
}

// shape gathers the lines that test the same paths.
type shape struct {
	keyed bool
	paths []string
	first map[match]int
}

// match stands for the lines that expect the same values and answer the same field.
type match struct{ values, field string }

// Consult answers with the first line that fits the query and answers one of its fields.
func (s *Script) Consult(_ context.Context, query oracle.Query) oracle.Exchange {
	exchange := oracle.Exchange{Model: Model}
	best := len(s.lines)
	for _, shape := range s.shapes {
		values, known := shape.valuesIn(query)
		if !known {
			continue
		}
		for _, field := range query.Request.Fields {
			if line, found := shape.first[match{values: values, field: field.Name}]; found {
				best = min(best, line)
			}
		}
	}
	if best == len(s.lines) {
		exchange.Unmatched, exchange.Reply.Silence = true, "no line of the script matches"
		return exchange
	}
	for _, field := range query.Request.Fields {
		if answer, given := s.lines[best][field.Name]; given {
			exchange.Reply.Answers = append(exchange.Reply.Answers, answer)
		} else {
			exchange.Miss(field.Name, errNotScripted)
		}
	}
	return exchange
}

// MostCost implements oracle.Provider. A script is free.
func (*Script) MostCost(oracle.Query) value.Money { return 0 }

func (s *shape) valuesIn(query oracle.Query) (string, bool) {
	values := make([]value.Value, len(s.paths))
	for i, path := range s.paths {
		values[i] = read(query, path)
		if !values[i].Defined() {
			return "", false
		}
	}
	return s.fingerprint(query.Key, values), true
}

func (s *shape) fingerprint(key string, values []value.Value) string {
	var out strings.Builder
	if s.keyed {
		out.WriteString(strconv.Quote(key))
	}
	for _, v := range values {
		out.WriteString(strconv.Quote(oracle.Canonical(v)))
	}
	return out.String()
}

// read prefers what the request carries, and turns to the record for what it does not or withholds.
func read(query oracle.Query, path string) value.Value {
	for _, datum := range query.Request.Context {
		v := value.Record(value.Field{Name: datum.Path, Value: datum.Value}).At(path)
		if v.Defined() && v.Str() != engine.Withheld {
			return v
		}
	}
	if query.Read == nil {
		return value.Value{}
	}
	return query.Read(path)
}

func (s *Script) add(l line) {
	slices.SortFunc(l.when, func(a, b value.Field) int { return strings.Compare(a.Name, b.Name) })
	paths, values := make([]string, len(l.when)), make([]value.Value, len(l.when))
	for i, test := range l.when {
		paths[i], values[i] = test.Name, test.Value
	}
	keyed := l.key.Defined()
	at := slices.IndexFunc(s.shapes, func(s *shape) bool { return s.keyed == keyed && slices.Equal(s.paths, paths) })
	if at < 0 {
		at = len(s.shapes)
		s.shapes = append(s.shapes, &shape{keyed: keyed, paths: paths, first: map[match]int{}})
	}
	shape := s.shapes[at]
	expected := shape.fingerprint(l.key.Text(), values)
	for field := range l.answers {
		wanted := match{values: expected, field: field}
		if _, taken := shape.first[wanted]; !taken {
			shape.first[wanted] = len(s.lines)
		}
	}
	s.lines = append(s.lines, l.answers)
}
