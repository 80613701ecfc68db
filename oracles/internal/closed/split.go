package closed

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// MostOptions is how many options there are letters for. Ollama's System One has the same limit.
const MostOptions = 26

// Wide reports whether a question has more than MostOptions.
func Wide(q Question) bool { return len(q.Options) > MostOptions }

// Split makes ask fit for questions of any width. A wide one is asked in groups, and then among the groups' winners.
// An option's probability is the one within its group, times that of the group's winner in the final.
func Split(ask Ask) Ask {
	return func(questions []Question) []*Reading {
		groups := make([][]Question, len(questions))
		for i, q := range questions {
			groups[i] = q.groups()
		}
		firstRound := ask(slices.Concat(groups...))

		readings := make([]*Reading, len(questions))
		var finals []Question
		var undecided []int
		inGroups := make([][]*Reading, len(questions))
		for i, q := range questions {
			inGroups[i], firstRound = firstRound[:len(groups[i])], firstRound[len(groups[i]):]
			switch {
			case !Wide(q):
				readings[i] = inGroups[i][0]
			case !slices.Contains(inGroups[i], nil):
				finals = append(finals, q.final(groups[i], inGroups[i]))
				undecided = append(undecided, i)
			}
		}
		if len(finals) == 0 {
			return readings
		}
		for at, final := range Split(ask)(finals) {
			if final != nil {
				i := undecided[at]
				readings[i] = combine(questions[i].Kind, inGroups[i], final)
			}
		}
		return readings
	}
}

// groups divides the options as evenly as it can, so that none has an easier way into the final.
func (q Question) groups() []Question {
	if !Wide(q) {
		return []Question{q}
	}
	total := len(q.Options)
	groups := make([]Question, (total+MostOptions-1)/MostOptions)
	for i := range groups {
		groups[i] = q
		groups[i].ID = fmt.Sprintf("%s#%d", q.ID, i+1)
		groups[i].Options = q.Options[i*total/len(groups) : (i+1)*total/len(groups)]
	}
	return groups
}

func (q Question) final(groups []Question, readings []*Reading) Question {
	q.Options = nil
	for i, group := range groups {
		q.Options = append(q.Options, group.Options[readings[i].Picked])
	}
	return q
}

func combine(kind ast.QuestionKind, groups []*Reading, final *Reading) *Reading {
	var p []float64
	for i, group := range groups {
		for _, within := range group.P {
			p = append(p, within*final.P[i])
		}
	}
	return Likeliest(kind, p)
}

// Questions returns the closed questions of a request.
func Questions(request *engine.Request) []Question {
	questions, _ := pose(request, Route(request.Fields).Closed)
	return questions
}

// Rounds returns the rounds in which Split would ask the questions if the longest option always won.
// No other course of events sends more text, so they bound what the questions can cost.
func Rounds(questions []Question) (rounds [][]Question) {
	if len(questions) == 0 {
		return nil
	}
	Split(func(round []Question) []*Reading {
		rounds = append(rounds, round)
		readings := make([]*Reading, len(round))
		for i, q := range round {
			lengths := make([]float64, len(q.Options))
			for at, option := range q.Options {
				lengths[at] = float64(1 + len(option.Key) + len(option.Description))
			}
			readings[i] = Likeliest(ast.Choice, lengths)
		}
		return readings
	})(questions)
	return rounds
}
