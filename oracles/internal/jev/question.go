package jev

import (
	"strconv"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/runtime/engine"
)

type question struct {
	field        string
	kind         ast.QuestionKind
	instructions wire.Object
	options      []option // of a choice, or the levels of a score
}

type option struct {
	key, description string
	value            value.Value // undefined when picking it means that there is no answer
}

// pose words the questions, and returns apart the numbers for which the context offers no numeral.
func pose(request *engine.Request, fields []engine.Field) (questions []question, unasked []engine.Field) {
	numerals := sync.OnceValue(func() []numeral { return numeralsIn(request.Context) })
	for _, field := range fields {
		switch {
		case field.Question != nil:
			questions = append(questions, written(request.Task, field))
		case field.Type == value.TypeBool:
			questions = append(questions, inferred(request.Task, field, ast.Noul, "Is this field true of the state?", nil))
		case !field.Domain.Open():
			questions = append(questions, inferred(request.Task, field, ast.Choice, "Which option is the value of this field?", members(field.Domain)))
		default:
			options := numeralOptions(numerals(), field.Type)
			if options == nil {
				unasked = append(unasked, field)
				continue
			}
			questions = append(questions, inferred(request.Task, field, ast.Choice, "Which number in the state is the value of this field?", options))
		}
	}
	return questions, unasked
}

// written passes on a JUDGE's question unchanged.
func written(task string, field engine.Field) question {
	q := question{field: field.Name, kind: field.Question.Kind, instructions: wire.Object{}.Text("question", field.Question.Text.Text)}
	if task != "" {
		q.instructions = q.instructions.Text("context", task)
	}
	for i, offered := range field.Question.Options {
		key := offered.Name.Text
		if q.kind == ast.Score {
			key = strconv.Itoa(i)
		}
		q.options = append(q.options, option{key, offered.Description.Text, value.Symbol(key)})
	}
	return q
}

// inferred words a REASON's field. A question's id never reaches the model, so the name goes into the instructions.
func inferred(task string, field engine.Field, kind ast.QuestionKind, text string, options []option) question {
	var instructions wire.Object
	if task != "" {
		instructions = instructions.Text("task", task)
	}
	instructions = instructions.Text("field", strings.Map(spaceOut, field.Name))
	if definition := definitionIn(task, field.Name); definition != "" {
		instructions = instructions.Text("definition", definition)
	}
	return question{field.Name, kind, instructions.Text("question", text), options}
}

func spaceOut(r rune) rune {
	if r == '_' || r == '.' {
		return ' '
	}
	return r
}

// definitionIn finds `name: …` in the task, up to the end of its line or clause.
func definitionIn(task, name string) string {
	for clause := range strings.FieldsFuncSeq(task, func(r rune) bool { return r == '\n' || r == ';' }) {
		if _, definition, found := strings.Cut(" "+clause, " "+name+":"); found {
			definition, _, _ = strings.Cut(definition, ". ")
			return strings.TrimSpace(definition)
		}
	}
	return ""
}

func members(domain value.Domain) []option {
	var options []option
	seen := map[string]bool{}
	for _, member := range domain.Members {
		if key := member.Text(); !seen[key] {
			seen[key] = true
			options = append(options, option{key, stockDescription(key), member})
		}
	}
	return options
}

// stockDescription explains the usual ways out, since a choice always picks something.
func stockDescription(key string) string {
	switch strings.ToLower(key) {
	case "unknown":
		return "the state does not say"
	case "unclear":
		return "the state could be read in several ways"
	case "none":
		return "none of the other options applies"
	case "other":
		return "something that no other option covers"
	}
	return ""
}

func (q question) object() wire.Object {
	object := wire.Object{}.Text("type", string(q.kind)).Nest("instructions", q.instructions)
	switch q.kind {
	case ast.Choice:
		var criteria wire.Object
		for _, o := range q.options {
			if o.description == "" {
				criteria = criteria.With(o.key, value.Null())
			} else {
				criteria = criteria.Text(o.key, o.description)
			}
		}
		return object.Nest("criteria", criteria)
	case ast.Score:
		levels := make([]value.Value, len(q.options))
		for i, o := range q.options {
			levels[i] = value.String(o.description)
		}
		return object.With("criteria", value.List(levels...))
	}
	return object
}
