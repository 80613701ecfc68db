package measure

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// askAll fills in the exchange of every attempt. It stops at the first outage.
func (s Study) askAll(ctx context.Context, trials []*trial) error {
	total := 0
	for _, t := range trials {
		for _, a := range t.asked {
			total += count(a.request != nil)
		}
	}
	if s.Expect != nil {
		s.Expect(total)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Jobs)
	// Requests of one arm begin alike, so asking them together lets a server reuse the start of its prompt.
	for way := range arms {
		for _, t := range trials {
			if t.asked[way].request == nil {
				continue
			}
			group.Go(func() error {
				if s.Progress != nil {
					defer s.Progress()
				}
				return s.ask(ctx, t.query, &t.asked[way])
			})
		}
	}
	return group.Wait()
}

func (s Study) ask(ctx context.Context, query oracles.Query, a *attempt) (err error) {
	query.Request = a.request
	if a.oracle.Scripted() {
		a.exchange, err = a.oracle.Consult(ctx, query)
		return err
	}
	path := cachePath(s.Cache, a.oracle, a.request)
	if !s.Fresh {
		a.exchange, a.cached = readCached(path)
		if a.cached {
			return nil
		}
	}
	a.exchange, err = a.oracle.Consult(ctx, query)
	reply := a.exchange.Reply
	switch {
	case err != nil:
		return err
	case a.exchange.Unusable:
		// The service works, and the model fails on this case. A run would act on no part of such a reply.
		a.exchange.Reply.Answers = nil
		return nil
	case a.exchange.Outage:
		cause := oracle.Join(reply.Fault, reply.Silence)
		return fmt.Errorf("%s\nthe answers so far are cached, and the same command goes on from there", cause)
	case len(reply.Answers) == 0: // it may go better next time
		return nil
	}
	return writeCached(path, a.exchange)
}

// cacheVersion changes whenever a provider words its requests differently, or an entry holds something new.
const cacheVersion = 2

// entry is a cached exchange. It is filed under a hash of the request, and holds none of the input.
type entry struct {
	Answers       []cachedAnswer
	Distributions []oracles.Distribution
	Silence       string
	Model         string
	Usage         oracles.Usage
	Latency       time.Duration
}

type cachedAnswer struct {
	Field         string
	Value         value.Exact
	P, Confidence *float64
}

// cachePath leaves out a field's threshold and default, so that trying another costs nothing.
func cachePath(dir string, asked *oracles.Oracle, request *engine.Request) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %q %q\n", cacheVersion, asked.Identity(), request.Task)
	for _, field := range request.Fields {
		members := value.AppendExact(nil, value.List(field.Domain.Members...))
		fmt.Fprintf(hash, "field %q %s %t %s\n", field.Name, field.Type, field.Domain.IsRange, members)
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

// readCached treats an entry that cannot be read, such as one that is half written, as absent.
func readCached(path string) (oracles.Exchange, bool) {
	var cached entry
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &cached) != nil {
		return oracles.Exchange{}, false
	}
	exchange := oracles.Exchange{
		Reply:         engine.Reply{Silence: cached.Silence},
		Distributions: cached.Distributions,
		Model:         cached.Model,
		Usage:         cached.Usage,
		Latency:       cached.Latency,
	}
	for _, a := range cached.Answers {
		answer := engine.Answer{Field: a.Field, Value: a.Value.Value, P: a.P, Confidence: a.Confidence}
		exchange.Reply.Answers = append(exchange.Reply.Answers, answer)
	}
	return exchange, true
}

func writeCached(path string, exchange oracles.Exchange) error {
	cached := entry{
		Distributions: exchange.Distributions,
		Silence:       exchange.Reply.Silence,
		Model:         exchange.Model,
		Usage:         exchange.Usage,
		Latency:       exchange.Latency,
	}
	for _, a := range exchange.Reply.Answers {
		answer := cachedAnswer{Field: a.Field, Value: value.Exact{Value: a.Value}, P: a.P, Confidence: a.Confidence}
		cached.Answers = append(cached.Answers, answer)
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
