package oracletest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
)

// Letters is the Kind of a question that the oracle `logprobs` asks. Such a request does not name the field, so Field is
// the question's text. Options are the words after each letter, up to a colon, in the order in which they were asked.
const Letters = "letters"

// lettered reads the question, the options and the data out of a prompt.
func (c *checker) lettered(prompt string) Question {
	q := Question{Kind: Letters, Instructions: prompt}
	var data wire.Object
	for line := range strings.SplitSeq(prompt, "\n") {
		name, rest, _ := strings.Cut(line, ": ")
		option, isOption := strings.CutPrefix(name, fmt.Sprintf("%c. ", 'A'+len(q.Options)))
		parsed, err := value.ParseJSON([]byte(rest))
		switch {
		case isOption:
			q.Options = append(q.Options, option)
		case name == "Question":
			q.Field = rest
		case err == nil:
			data = data.With(name, parsed)
		}
	}
	q.Data = data.Value()
	c.demand(len(q.Options) >= 1 && len(q.Options) <= 26, "there must be 1 to 26 options under letters")
	return q
}

// writeLetters gives a first token and its alternatives. If the answer is not among the options, all are equally likely.
func writeLetters(a answered) (token, logprobs string) {
	picked := slices.IndexFunc(a.Options, func(option string) bool {
		return oracle.Canonical(value.String(option)) == oracle.Canonical(a.Value)
	})
	var alternatives []wire.Object
	for i := range a.Options {
		p := (1 - a.P) / float64(len(a.Options)-1)
		switch picked {
		case i:
			p = a.P
		case -1:
			p = 1 / float64(len(a.Options))
		}
		const veryUnlikely = -9999
		logprob := value.Real(max(math.Log(p), veryUnlikely))
		alternatives = append(alternatives, wire.Object{}.Text("token", string(rune('A'+i))).With("logprob", logprob))
	}
	picked = max(picked, 0)
	first := slices.Clone(alternatives[picked]).List("top_logprobs", alternatives...)
	return string(rune('A' + picked)), string(value.AppendJSON(nil, wire.Object{}.List("content", first).Value()))
}
