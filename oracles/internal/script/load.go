package script

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/jsonl"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

var errNotScripted = errors.New("the script's line has no answer for it")

type line struct {
	key     value.Value
	when    []value.Field
	answers map[string]engine.Answer
}

// Load reads a script. An error names the line at fault.
func Load(path string) (*Script, error) {
	script := &Script{}
	return script, jsonl.Read(path, func(_ int, entry value.Value) error {
		parsed, err := parseLine(entry)
		if err == nil {
			script.add(parsed)
		}
		return err
	})
}

func parseLine(entry value.Value) (line, error) {
	if err := jsonl.Only(entry, "when", "key", "answers"); err != nil {
		return line{}, err
	}
	when, key, answers := entry.Field("when"), entry.Field("key"), entry.Field("answers")
	switch {
	case when.Defined() && when.Kind() != value.KindRecord:
		return line{}, errors.New(`"when" must be an object of paths and values, such as {"ticket.body":"Where is it?"}`)
	case key.Defined() && key.Kind() != value.KindString && key.Kind() != value.KindInt:
		return line{}, errors.New(`"key" must be a string or a whole number`)
	case answers.Kind() != value.KindRecord:
		return line{}, errors.New(`a line needs "answers", such as {"topic":{"value":"delivery","p":0.93}}`)
	}
	parsed := line{key: key, when: slices.Clone(when.Fields()), answers: map[string]engine.Answer{}}
	for _, field := range answers.Fields() {
		answer, err := parseAnswer(field)
		if err != nil {
			return line{}, fmt.Errorf("the answer for `%s`: %w", field.Name, err)
		}
		parsed.answers[field.Name] = answer
	}
	return parsed, nil
}

// parseAnswer reads {"value":…,"p":…,"confidence":…}, or a bare value that is no object.
func parseAnswer(field value.Field) (answer engine.Answer, err error) {
	answer = engine.Answer{Field: field.Name, Value: field.Value}
	if field.Value.Kind() != value.KindRecord {
		return answer, nil
	}
	if err := jsonl.Only(field.Value, "value", "p", "confidence"); err != nil {
		return answer, err
	}
	answer.Value = field.Value.Field("value")
	if !answer.Value.Defined() {
		return answer, errors.New(`"value" is missing`)
	}
	answer.P, err = probability(field.Value, "p")
	if err != nil {
		return answer, err
	}
	answer.Confidence, err = probability(field.Value, "confidence")
	return answer, err
}

func probability(answer value.Value, name string) (*float64, error) {
	given := answer.Field(name)
	if !given.Defined() || given.Kind() == value.KindNull {
		return nil, nil
	}
	p, ok := oracle.Number(given)
	if !ok || p < 0 || p > 1 {
		return nil, fmt.Errorf("%q must be a number from 0 to 1, not %s", name, value.AppendJSON(nil, given))
	}
	return &p, nil
}
