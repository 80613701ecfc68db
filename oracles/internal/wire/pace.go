package wire

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	triesWhenDown    = 3
	triesWhenLimited = 8
	// longestWait is the most that one call waits while the service answers nobody.
	longestWait = 2 * time.Minute
)

// pace is what the callers of one service share. A rate limit that one of them meets holds them all,
// and costs a caller no tries as long as any other is getting through: a batch slows down and loses nothing.
type pace struct {
	mu        sync.Mutex
	heldUntil time.Time
	served    int
}

func (p *pace) retry(ctx context.Context, attempt func() *Failure) *Failure {
	waits := backoff.ExponentialBackOff{
		InitialInterval: 500 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second, RandomizationFactor: 0.25,
	}
	var down, limited int
	var wait, waited time.Duration
	seen := p.progress()
	for {
		if err := p.sleep(ctx, wait); err != nil {
			return &Failure{Kind: Down, Cause: err.Error()}
		}
		failure := attempt()
		if failure == nil {
			p.succeed()
			return nil
		}
		switch failure.Kind {
		case Down:
			down++
		case Limited:
			if served := p.progress(); served != seen {
				seen, limited, waited = served, 0, 0
				waits.Reset()
			}
			limited++
		case Faulty, Unusable, Rejected, Unfit, Declined:
			return failure
		}
		wait = cmp.Or(failure.Wait, waits.NextBackOff())
		waited += wait
		if down == triesWhenDown || limited == triesWhenLimited || waited > longestWait {
			return failure
		}
		if failure.Kind == Limited {
			p.hold(wait)
		}
	}
}

func (p *pace) progress() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.served
}

func (p *pace) succeed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.served++
}

func (p *pace) hold(wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.heldUntil) {
		p.heldUntil = until
	}
}

// sleep lasts for the caller's own wait, or for the hold on everyone if that is longer.
func (p *pace) sleep(ctx context.Context, wait time.Duration) error {
	p.mu.Lock()
	wait = max(wait, time.Until(p.heldUntil))
	p.mu.Unlock()
	if wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
