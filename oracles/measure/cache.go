package measure

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// cacheVersion changes whenever a provider words its requests differently.
const cacheVersion = 1

// entry is a cached exchange. It is filed under a hash of the request, and holds none of the input.
type entry struct {
	Answers []cachedAnswer
	Silence string
	Model   string
	Usage   oracles.Usage
	Latency time.Duration
}

type cachedAnswer struct {
	Field         string
	Value         value.Exact
	P, Confidence *float64
}

// cachePath leaves out a field's threshold and default, so that trying another costs nothing.
func cachePath(dir string, oracle *oracles.Oracle, request *engine.Request) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %q %q\n", cacheVersion, oracle.Identity(), request.Task)
	for _, field := range request.Fields {
		fmt.Fprintf(hash, "field %q %s %t %s\n", field.Name, field.Type, field.Domain.IsRange, value.AppendExact(nil, value.List(field.Domain.Members...)))
		if question := field.Question; question != nil {
			fmt.Fprintf(hash, "%s %q\n", question.Kind, question.Text.Text)
			for _, option := range question.Options {
				fmt.Fprintf(hash, "option %q %q\n", option.Name.Text, option.Description.Text)
			}
		}
	}
	for _, datum := range request.Context {
		fmt.Fprintf(hash, "datum %q %t %s\n", datum.Path, datum.Untrusted, value.AppendExact(nil, datum.Value))
	}
	return filepath.Join(dir, fmt.Sprintf("%x.json", hash.Sum(nil)))
}

// recall treats an entry that cannot be read, such as one that is half written, as absent.
func recall(path string) (oracles.Exchange, bool) {
	var cached entry
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &cached) != nil {
		return oracles.Exchange{}, false
	}
	exchange := oracles.Exchange{Reply: engine.Reply{Silence: cached.Silence}, Model: cached.Model, Usage: cached.Usage, Latency: cached.Latency}
	for _, a := range cached.Answers {
		exchange.Reply.Answers = append(exchange.Reply.Answers, engine.Answer{Field: a.Field, Value: a.Value.Value, P: a.P, Confidence: a.Confidence})
	}
	return exchange, true
}

func remember(path string, exchange oracles.Exchange) error {
	cached := entry{Silence: exchange.Reply.Silence, Model: exchange.Model, Usage: exchange.Usage, Latency: exchange.Latency}
	for _, a := range exchange.Reply.Answers {
		cached.Answers = append(cached.Answers, cachedAnswer{a.Field, value.Exact{Value: a.Value}, a.P, a.Confidence})
	}
	data, err := json.Marshal(cached)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
