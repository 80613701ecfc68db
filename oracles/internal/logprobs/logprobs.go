// Package logprobs measures probabilities with any chat model whose server returns log-probabilities.
//
// Each closed question is a request of its own, with the options under the letters A, B, C… (prompt.go).
// The model writes one token, and the probability of each letter among that token's alternatives is the probability
// of its option (letters.go). Models lean towards certain letters, so the question is asked with its options
// rotated, and the results are averaged.
//
// By default there are two rotations, half a turn apart, in which no option keeps its letter. If both pick the same
// option, the pick is not the letter's doing. If they differ, every other rotation is asked too, so that each option has
// stood under each letter once: a model that always says "A" then gives each of n options exactly 1/n.
package logprobs

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/closed"
	"github.com/agentl-dev/agentl/oracles/internal/openai"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/oracles/internal/wire"
)

// Service is OpenAI's, under this oracle's name.
func Service() wire.Service {
	service := openai.Service()
	service.Name = "logprobs"
	return service
}

// leastMass is the share of the first token that the letters must hold on average. Below it, the model is not
// answering the question, and the likeliest letter is noise that a program without a threshold would act on.
const leastMass = 0.1

// Judge answers a query's closed fields.
type Judge struct {
	chat        *openai.Chat
	orders      int // zero for the default
	temperature float64
	// turn is held by the query whose text is in a nearby server's cache. Queries that took turns
	// request by request would push out each other's text, and have it read again for every question.
	turn *semaphore.Weighted
	// together says that the last request failed, or was answered by another server than llama-server.
	// It starts false, so that a slow server's first answer is not held up by a batch of prompts that it has never seen.
	together atomic.Bool
	// answering says that the last request was answered. Until one is, a broken server gets one request for each query.
	answering atomic.Bool
}

// New makes no call.
func New(chat *openai.Chat, orders int, temperature float64) *Judge {
	return &Judge{chat: chat, orders: orders, temperature: temperature, turn: semaphore.NewWeighted(1)}
}

// Consult implements oracle.Provider.
func (j *Judge) Consult(ctx context.Context, query oracle.Query) oracle.Exchange {
	c := &consultation{Judge: j, layout: layoutFor(query.Request)}
	defer c.endTurn()
	closed.Consult(&c.exchange, query.Request, j.temperature, closed.Split(func(questions []closed.Question) []*closed.Reading {
		return c.ask(ctx, questions)
	}))
	return c.exchange
}

// MostCost implements oracle.Provider.
func (j *Judge) MostCost(query oracle.Query) (cost value.Money) {
	layout := layoutFor(query.Request)
	for _, q := range slices.Concat(closed.Rounds(closed.Questions(query.Request))...) {
		requests := len(q.Options)
		if j.orders > 0 {
			requests = min(requests, j.orders)
		}
		cost += value.Money(requests) * j.chat.MostCost(layout.request(q, 0))
	}
	return cost
}

// firstRotations spreads the rotations evenly over a whole turn. The first is the written order.
func (j *Judge) firstRotations(options int) []int {
	count := j.orders
	if count == 0 {
		count = 2
	}
	rotations := make([]int, min(count, options))
	for i := range rotations {
		rotations[i] = i * options / len(rotations)
	}
	return rotations
}

// consultation is a query under way.
type consultation struct {
	*Judge
	layout layout
	inTurn bool // it holds Judge.turn

	mu       sync.Mutex
	exchange oracle.Exchange
	failed   bool // a request has failed, so the others would be wasted
}

// turnsPay reports whether the server reads less if it gets one request at a time.
// Requests that arrive together go to different slots, and each reads the text again. That matters for a long text.
// llama-server also empties its idle slots, so some of those requests would find nothing cached, however short the text.
func (c *consultation) turnsPay() bool {
	return c.chat.Client.Endpoint.Nearby() && (c.layout.long() || !c.together.Load())
}

// takeTurn waits until the query has the server to itself, if that pays. Otherwise it gives up the turn that it has.
func (c *consultation) takeTurn(ctx context.Context) {
	if !c.inTurn && !c.failed && c.turnsPay() {
		if err := c.turn.Acquire(ctx, 1); err != nil {
			c.exchange.Outage, c.exchange.Reply.Fault = true, err.Error()
			c.failed = true
			return
		}
		c.inTurn = true
	}
	// This can change during the wait. If the server has stopped answering, the queries in line need not time out one by one.
	if !c.turnsPay() {
		c.endTurn()
	}
}

func (c *consultation) endTurn() {
	if c.inTurn {
		c.turn.Release(1)
		c.inTurn = false
	}
}

// poll is one question, and what has been read for it.
type poll struct {
	closed.Question
	// samples holds a sample for each rotation, which is nil until that has been asked.
	samples []*sample
}

// trial is one request: a question in one rotation.
type trial struct {
	*poll
	rotation int
}

func (c *consultation) ask(ctx context.Context, questions []closed.Question) []*closed.Reading {
	polls := make([]*poll, len(questions))
	for i, q := range questions {
		polls[i] = &poll{Question: q, samples: make([]*sample, len(q.Options))}
	}
	for i, p := range polls {
		c.takeTurn(ctx)
		if !c.inTurn {
			c.fill(ctx, polls[i:]...)
			break
		}
		c.fill(ctx, p) // a question is finished while its words are still in the cache
	}

	readings := make([]*closed.Reading, len(polls))
	if c.failed {
		return readings
	}
	for i, p := range polls {
		mean := p.mean()
		if mass := oracle.Sum(mean); mass < leastMass {
			c.exchange.Reject(p.ID, fmt.Errorf("the model does not answer with a letter: the letters hold %.1f%% of its first token, "+
				"and it begins with %q", 100*mass, c.chat.Client.Quote(p.samples[0].token)))
			continue
		}
		readings[i] = closed.Likeliest(p.Kind, mean)
	}
	return readings
}

// fill asks the first rotations of each question, and then the others of those whose first rotations disagree.
func (c *consultation) fill(ctx context.Context, polls ...*poll) {
	var first, rest []trial
	for _, p := range polls {
		for _, rotation := range c.firstRotations(len(p.Options)) {
			first = append(first, trial{poll: p, rotation: rotation})
		}
	}
	c.run(ctx, first)
	for _, p := range polls {
		if c.orders == 0 && p.disagrees() {
			rest = append(rest, p.untried()...)
		}
	}
	c.run(ctx, rest)
}

// run sends the trials at once, or one after the other when the query has the server to itself.
// For a long text the first goes alone, to fill the cache.
func (c *consultation) run(ctx context.Context, trials []trial) {
	if len(trials) > 0 && (c.layout.long() || !c.answering.Load()) {
		c.try(ctx, trials[0])
		trials = trials[1:]
		c.takeTurn(ctx) // the first reply may have shown what server this is
	}
	const mostAtOnce = 8
	var group errgroup.Group
	if c.inTurn {
		group.SetLimit(1)
	} else {
		group.SetLimit(mostAtOnce)
	}
	for _, t := range trials {
		group.Go(func() error {
			c.try(ctx, t)
			return nil
		})
	}
	_ = group.Wait() // failures are in the exchange
}

func (c *consultation) try(ctx context.Context, t trial) {
	c.mu.Lock()
	failed := c.failed
	c.mu.Unlock()
	if failed {
		return
	}
	result := c.chat.Send(ctx, c.layout.request(t.Question, t.rotation))
	read := readSample(c.chat, &result, len(t.Options), t.rotation)
	c.together.Store(!wire.At(result.Body, "timings", "cache_n").Defined())
	c.answering.Store(read != nil)

	c.mu.Lock()
	defer c.mu.Unlock()
	t.samples[t.rotation] = read
	c.failed = c.failed || read == nil
	c.exchange.Include(result.Exchange)
}

// disagrees reports whether the rotations so far have different winners.
func (p *poll) disagrees() bool {
	winners := map[int]bool{}
	for _, s := range p.samples {
		if s != nil {
			winners[closed.Likeliest(ast.Choice, s.p).Picked] = true
		}
	}
	return len(winners) > 1
}

func (p *poll) untried() (trials []trial) {
	for rotation, s := range p.samples {
		if s == nil {
			trials = append(trials, trial{poll: p, rotation: rotation})
		}
	}
	return trials
}

func (p *poll) mean() []float64 {
	asked := slices.DeleteFunc(slices.Clone(p.samples), func(s *sample) bool { return s == nil })
	mean := make([]float64, len(p.Options))
	for _, s := range asked {
		for option := range mean {
			mean[option] += s.p[option] / float64(len(asked))
		}
	}
	return mean
}
