package oracles

// A tool with `model = true` writes its own requests, in any provider's format, and the host only passes them on.
// This file prices such a request from its bytes.

import (
	"bytes"
	"cmp"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
)

// Relayed is a request that a tool has written.
type Relayed struct {
	price                 Price
	mostInput, mostOutput int
}

// Relay reads the bounds of a request from its body.
func Relay(price Price, body []byte) Relayed {
	const template = 512    // the text that a service adds
	const usualLimit = 8192 // for a request that sets none; a longer answer is still charged in full
	request, _ := value.ParseJSON(body)
	limit := largest(request, "max_tokens", "max_completion_tokens", "max_output_tokens", "generationConfig.maxOutputTokens")
	answers := largest(request, "n", "generationConfig.candidateCount")
	// No tokenizer makes more than a token of a byte.
	return Relayed{price: price, mostInput: len(body) + template, mostOutput: cmp.Or(limit, usualLimit) * max(answers, 1)}
}

// MostCost is what to hold while the request is under way.
func (r Relayed) MostCost() value.Money { return r.price.Of(r.mostInput, r.mostOutput) }

// Usage counts and prices a successful reply, whole or as a stream of events. One that counts no tokens is booked by its length.
func (r Relayed) Usage(reply []byte) Usage {
	input, output := 0, 0
	for _, part := range partsOf(reply) {
		for _, place := range [...]string{"usage", "message.usage", "response.usage", "usageMetadata"} {
			usage := part.At(place)
			// Each event of a stream gives the counts so far.
			input = max(input, sum(usage,
				"prompt_tokens", "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "promptTokenCount"))
			output = max(output, sum(usage, "completion_tokens", "output_tokens", "candidatesTokenCount", "thoughtsTokenCount"))
		}
	}
	if input == 0 {
		input, output = r.mostInput, cmp.Or(output, min(r.mostOutput, len(reply)))
	}
	return Usage{Calls: 1, InputTokens: input, OutputTokens: output, Cost: r.price.Of(input, output)}
}

func partsOf(reply []byte) []value.Value {
	whole, err := value.ParseJSON(reply)
	if err == nil {
		return append([]value.Value{whole}, whole.Items()...)
	}
	var events []value.Value
	for line := range bytes.Lines(reply) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if isData && bytes.Contains(data, []byte("usage")) {
			event, _ := value.ParseJSON(data) // what cannot be read counts nothing
			events = append(events, event)
		}
	}
	return events
}

func countAt(v value.Value, path string) int {
	const plausible = 1 << 28
	n, _ := oracle.Number(v.At(path))
	return int(min(max(n, 0), plausible))
}

func largest(v value.Value, paths ...string) (most int) {
	for _, path := range paths {
		most = max(most, countAt(v, path))
	}
	return most
}

func sum(v value.Value, paths ...string) (total int) {
	for _, path := range paths {
		total += countAt(v, path)
	}
	return total
}
