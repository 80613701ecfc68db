package wire

import (
	"cmp"
	"fmt"
	"math"
	"unicode"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
)

// Price is what a million tokens cost.
type Price struct{ Input, Output value.Money }

// Of rounds up, so that many small calls never add up to nothing.
func (p Price) Of(inputTokens, outputTokens int) value.Money {
	const perMillion, ceiling = 1e6, 1 << 46 // thousands of calls at the ceiling still add up within an int64
	cost := (float64(p.Input)*float64(inputTokens) + float64(p.Output)*float64(outputTokens)) / perMillion
	return value.Money(min(math.Ceil(cost), ceiling))
}

// MostCost bounds the cost of a call.
func (c *Client) MostCost(call Call) value.Money { return c.Price.Of(mostInput(call), call.MostOutput) }

// mostInput counts a token for each byte, which no tokenizer exceeds, and allows for the text that a service adds.
func mostInput(call Call) int {
	const template = 512
	return len(value.AppendJSON(nil, call.Body)) + template + call.Rereads*(len(call.Prompt)+template)
}

// Counts is what a reply says of itself: the model, and token counts that are to be added up. Any may be absent.
type Counts struct {
	Model         value.Value
	Input, Output []value.Value
}

// Meter books a reply's model, tokens and cost. It reports false, and fails the result,
// when the count shows that the model read only a part of the prompt.
func (c *Client) Meter(result *Result, counts Counts) bool {
	result.Model = cmp.Or(c.Quote(counts.Model.Str()), c.Model)
	result.InputTokens, result.OutputTokens = tokens(counts.Input), tokens(counts.Output)
	if result.InputTokens == 0 {
		// A reply that counts nothing is not free, or a cap would never be reached. It is booked by its length.
		output := min(result.call.MostOutput, len(value.AppendJSON(nil, result.Body)))
		result.Cost = c.Price.Of(mostInput(result.call), cmp.Or(result.OutputTokens, output))
		return true
	}
	result.Cost = c.Price.Of(result.InputTokens, result.OutputTokens)
	if c.AtVendor() {
		return true
	}
	// Ollama keeps about half a context of a prompt that does not fit, and answers as if it had read it all.
	// A word takes at least a token, so the margin is wide. No context is so small that a short prompt is cut.
	const shortestCut = 300
	if words := countWords(result.call.Prompt); words >= shortestCut && result.InputTokens < words*3/4 {
		c.Fail(result, Faulty, fmt.Sprintf(
			"the server read only %d tokens of a prompt of %d words, so it has cut the text; give it a longer context",
			result.InputTokens, words))
		return false
	}
	return true
}

func tokens(counts []value.Value) (sum int) {
	const plausible = 1 << 28
	for _, count := range counts {
		n, _ := oracle.Number(count)
		sum += int(min(max(n, 0), plausible))
	}
	return sum
}

// countWords counts runs of letters and digits. A long run counts as several words,
// and so does text in a script that puts no spaces between them.
func countWords(text string) (words int) {
	const longestWord, weightWithoutSpaces = 18, 6
	room := 0
	for _, r := range text {
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) {
			room = 0
			continue
		}
		if room <= 0 {
			words++
			room = longestWord
		}
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			room -= weightWithoutSpaces
		} else {
			room--
		}
	}
	return words
}
