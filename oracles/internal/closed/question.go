package closed

import (
	"strconv"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Question is a field, put so that its answer is one of a few options.
type Question struct {
	// ID is the field's name, with a suffix for a part of a question that was split.
	ID   string
	Kind ast.QuestionKind
	Task string
	Text string
	// Subject is the name of a REASON's field in words, and Definition what the task says of it.
	// A JUDGE's question has neither, since its text stands alone.
	Subject, Definition string
	// Options are those of a choice, the levels of a score, or `true` and then `false`.
	Options []Option
}

// Option is one possible answer.
type Option struct {
	Key, Description string
	// Quoted says that the texts come from the input and not from the program.
	Quoted bool

	value value.Value // undefined when picking it means that there is no answer
}

// pose words the questions, and returns apart the numbers for which the context offers no numeral.
func pose(request *engine.Request, fields []engine.Field) (questions []Question, unasked []engine.Field) {
	numerals := sync.OnceValue(func() []numeral { return numeralsIn(request.Context) })
	for _, field := range fields {
		if field.Question != nil {
			questions = append(questions, written(request.Task, field))
			continue
		}
		// A question's id never reaches the model, so the field's name goes into the wording.
		q := Question{
			ID: field.Name, Kind: ast.Choice, Task: request.Task,
			Subject: strings.Map(spaceOut, field.Name), Definition: definitionIn(request.Task, field.Name),
		}
		switch {
		case field.Type == value.TypeBool:
			q.Kind, q.Text, q.Options = ast.Noul, "Is this field true of the state?", trueOrFalse()
		case !field.Domain.Open():
			q.Text, q.Options = "Which option is the value of this field?", members(field.Domain)
		default:
			q.Text, q.Options = "Which number in the state is the value of this field?", numeralOptions(numerals(), field.Type)
		}
		if q.Options == nil {
			unasked = append(unasked, field)
		} else {
			questions = append(questions, q)
		}
	}
	return questions, unasked
}

// written passes on a JUDGE's question unchanged.
func written(task string, field engine.Field) Question {
	q := Question{ID: field.Name, Kind: field.Question.Kind, Task: task, Text: field.Question.Text.Text}
	if q.Kind == ast.Noul {
		q.Options = trueOrFalse()
		return q
	}
	for i, offered := range field.Question.Options {
		key := offered.Name.Text
		if q.Kind == ast.Score {
			key = strconv.Itoa(i)
		}
		q.Options = append(q.Options, Option{Key: key, Description: offered.Description.Text, value: value.Symbol(key)})
	}
	return q
}

func trueOrFalse() []Option {
	return []Option{{Key: "true", value: value.Bool(true)}, {Key: "false", value: value.Bool(false)}}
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

func members(domain value.Domain) []Option {
	var options []Option
	seen := map[string]bool{}
	for _, member := range domain.Members {
		if key := member.Text(); !seen[key] {
			seen[key] = true
			options = append(options, Option{Key: key, Description: stockDescription(key), value: member})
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
