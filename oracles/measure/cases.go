package measure

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/jsonl"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
)

// Case is an input with the right answers.
type Case struct {
	Line        int
	Key         string // for a script that matches by key
	Given, Want []value.Field
}

// input is the same text for cases that give the same values.
func (c Case) input() string { return value.Record(c.Given...).String() }

// ReadCases reads a file of cases in JSON Lines, or in one JSON list.
func ReadCases(path string) ([]Case, error) {
	var cases []Case
	err := jsonl.Read(path, func(line int, entry value.Value) error {
		if err := jsonl.Only(entry, "given", "want", "key"); err != nil {
			return err
		}
		given, want := entry.Field("given"), entry.Field("want")
		if given.Kind() != value.KindRecord || len(want.Fields()) == 0 {
			return errors.New(`a case looks like {"given":{"ticket.body":"…"},"want":{"topic":"delivery"}}`)
		}
		c := Case{Line: line, Given: given.Fields(), Want: want.Fields()}
		if key := entry.Field("key"); key.Defined() {
			c.Key = key.Text()
		}
		cases = append(cases, c)
		return nil
	})
	return cases, err
}

func isScore(field *ast.Produced) bool {
	return field.Question != nil && field.Question.Kind == ast.Score
}

// settle converts an answer, and fails where a run would not keep it as given.
// A score becomes its nearest level, which is what its probability is about.
func settle(field *ast.Produced, raw value.Value) (value.Value, bool) {
	v, readable := field.Type.Read(raw)
	if !readable || !field.Domain.Admits(v) {
		return value.Value{}, false
	}
	if isScore(field) {
		return value.Int(int64(math.RoundToEven(v.Real()))), true
	}
	return v, true
}

// label reads a wanted answer. People type labels, so case and outer spaces do not count, and a level may go by its text.
func label(field *ast.Produced, raw value.Value) (value.Value, error) {
	if raw.IsText() {
		raw = value.String(strings.TrimSpace(raw.Str()))
	}
	if v, ok := settle(field, raw); ok {
		return v, nil
	}
	offered := choices(field)
	for i, choice := range offered {
		if same(choice, raw) || isScore(field) && same(value.String(field.Question.Options[i].Description.Text), raw) {
			return choice, nil
		}
	}
	hint := "its type is " + field.Type.String()
	if len(offered) > 0 {
		hint = "the answers are " + value.List(offered...).String()
	} else if field.Domain.IsRange {
		hint = "its range is " + value.List(field.Domain.Members...).String()
	}
	return raw, fmt.Errorf("`%s` can never be %s: %s", field.Name.Text, raw, hint)
}

// choices lists the answers of a closed field.
func choices(field *ast.Produced) (answers []value.Value) {
	switch {
	case isScore(field):
		for level := range field.Question.Options {
			answers = append(answers, value.Int(int64(level)))
		}
	case field.Type == value.TypeBool:
		answers = []value.Value{value.Bool(true), value.Bool(false)}
	case !field.Domain.IsRange:
		answers = field.Domain.Members
	}
	return answers
}

func same(a, b value.Value) bool {
	return strings.EqualFold(strings.TrimSpace(oracle.Canonical(a)), strings.TrimSpace(oracle.Canonical(b)))
}
