package logprobs

import (
	"math"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/openai"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
	"github.com/agentl-dev/agentl/oracles/internal/writer"
)

// sample is the first token of one reply.
type sample struct {
	token string
	// p holds each option's probability, in the written order. An option whose letter the server did not show has 0.
	// The figures are never scaled up to a sum of 1, so mass that is hidden or lies on other tokens raises none of them.
	p []float64
}

const noLogprobs = "the server returns no log-probabilities"

// readSample returns nil if the result holds no sample, and the result then says why.
func readSample(chat *openai.Chat, result *wire.Result, options, rotation int) *sample {
	client := chat.Client
	if !result.Body.Defined() {
		if result.Outage && wire.Mentions(result.Complaint, "logprobs") {
			client.Fail(result, wire.Unfit, noLogprobs+" ("+strings.TrimPrefix(result.Reply.Fault, client.Service.Name+": ")+")")
		}
		return nil
	}
	completion := chat.Read(result.Body)
	if wire.At(result.Body, "choices", "finish_reason").Str() == "length" && completion.Failure.Kind == wire.Unusable {
		completion.Failure = nil // one token is all that was asked for
	}
	if !writer.Accept(client, result, completion) {
		return nil
	}
	tokens := wire.At(result.Body, "choices", "logprobs", "content")
	alternatives := wire.At(tokens, "top_logprobs").Items()
	switch {
	case slices.ContainsFunc(alternatives, hasLogprob):
	case completion.Text == "": // a model that ends at once may do so for this input alone
		client.Fail(result, wire.Unusable, "the reply holds no text and no log-probabilities")
		return nil
	default:
		client.Fail(result, wire.Unfit, noLogprobs+"; the oracle `openai` needs none, and gives no `p`")
		return nil
	}
	byLetter, sound := letterMass(alternatives, options)
	if !sound {
		client.Fail(result, wire.Faulty, "the log-probabilities of the first token are not those of a distribution")
		return nil
	}
	read := &sample{token: wire.At(tokens, "token").Str(), p: make([]float64, options)}
	for letter, p := range byLetter {
		read.p[optionUnder(letter, rotation, options)] = p
	}
	return read
}

// hasLogprob is false for null, which stands for minus infinity in JSON.
func hasLogprob(alternative value.Value) bool {
	given := alternative.Field("logprob")
	return given.Defined() && given.Kind() != value.KindNull
}

// letterMass adds up the spellings of each letter, such as "A" and " A". A token that is listed twice counts once.
func letterMass(alternatives []value.Value, letters int) (mass []float64, sound bool) {
	// Servers round, so a logarithm may be a little over 0, and a sum a little over 1.
	const mostLogprob, mostSum = 0.001, 1.05
	mass = make([]float64, letters)
	seen := map[string]bool{}
	total := 0.0
	for _, alternative := range alternatives {
		token := alternative.Field("token").Str()
		if seen[token] || !hasLogprob(alternative) {
			continue
		}
		seen[token] = true
		logprob, isNumber := oracle.Number(alternative.Field("logprob"))
		if !isNumber || logprob > mostLogprob {
			return nil, false
		}
		total += math.Exp(logprob)
		// Some servers show a token as their vocabulary spells it, with ▁ or Ġ for the space.
		letter := strings.Trim(token, " \t\n▁Ġ().:*")
		if len(letter) == 1 && letter[0] >= 'A' && int(letter[0]-'A') < letters {
			mass[letter[0]-'A'] += math.Exp(logprob)
		}
	}
	sound = oracle.Sum(mass) <= mostSum
	// A letter never has more than its share of all that is listed.
	for i := range mass {
		mass[i] /= max(1, total)
	}
	return mass, sound
}
