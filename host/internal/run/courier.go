package run

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file tells the notify hook of what is in the inbox. A run only posts its request and wakes the courier, which works
// on a goroutine of its own, so no run waits for the hook. What has not been told is in the store (inbox/untold.go),
// where any later process finds it. A crash just after a delivery repeats it, under the same idempotency key.

const (
	// toldAtOnce is how many notifications are under way together.
	toldAtOnce = 8
	// lastCall is how long a session that is over waits for a hook which takes nothing.
	lastCall = 3 * time.Second
)

// courier belongs to an open agent. One with no hook does nothing.
type courier struct {
	agent *Agent
	hook  *bind.Notifier

	starting sync.Once
	wakeUp   chan struct{}
	// flushes carries a channel that the courier closes once nothing is due.
	flushes   chan chan struct{}
	delivered chan struct{}
	ctx       context.Context
	stop      context.CancelFunc
	working   sync.WaitGroup

	failing bool // so that an outage is warned of once
}

func newCourier(a *Agent) *courier {
	c := &courier{
		agent: a, hook: bind.OpenNotifier(a.live),
		wakeUp: make(chan struct{}, 1), flushes: make(chan chan struct{}), delivered: make(chan struct{}, 1),
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	// A kill cuts the hook off like everything else. A death does not, since its notice has still to go out.
	context.AfterFunc(a.executor.Watcher.Context(), func() {
		if !kill.Died(a.Err()) {
			c.stop()
		}
	})
	return c
}

// wake has the courier look for what is due. It never waits.
func (c *courier) wake() {
	if c.hook == nil {
		return
	}
	c.starting.Do(func() { c.working.Go(c.work) })
	signal(c.wakeUp)
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// retryNow does not wait for the back-off of earlier failures to end.
func (c *courier) retryNow(ctx context.Context) error {
	if c.hook == nil {
		return nil
	}
	defer c.wake()
	return c.agent.store.Update(ctx, c.agent.id, inbox.TellNow)
}

// flush waits until all that is due has been tried, for as long as the hook keeps taking notifications.
func (c *courier) flush() {
	if c.hook == nil {
		return
	}
	c.wake()
	idle := make(chan struct{})
	for request := c.flushes; ; {
		select {
		case request <- idle:
			request = nil
		case <-c.delivered:
		case <-idle:
			return
		case <-c.ctx.Done():
			return
		case <-time.After(lastCall):
			c.agent.config.Warn(fmt.Sprintf("the notify hook has taken nothing for %v; it will be told again", lastCall))
			return
		}
	}
}

func (c *courier) close() error {
	c.stop()
	c.working.Wait()
	if c.hook != nil {
		c.hook.Close()
	}
	return nil
}

func (c *courier) work() {
	var nextDue <-chan time.Time
	for {
		idle := make(chan struct{})
		select {
		case <-c.ctx.Done():
			return
		case <-c.wakeUp:
		case <-nextDue:
		case idle = <-c.flushes:
		}
		nextDue = c.tellAllDue()
		close(idle)
	}
}

// tellAllDue returns a timer for the next attempt, which is nil if nothing is left to tell.
func (c *courier) tellAllDue() <-chan time.Time {
	a := c.agent
	for c.ctx.Err() == nil {
		var due time.Time
		var found bool
		err := a.store.View(c.ctx, a.id, func(tx *store.Tx) (err error) {
			due, found, err = inbox.NextTelling(tx)
			return err
		})
		if err == nil && !found {
			return nil
		}
		if wait := due.Sub(a.store.Now()); err == nil && wait > 0 {
			return time.After(wait)
		}
		tried := 0
		if err == nil {
			tried, err = c.tellSome()
		}
		if err != nil || tried == 0 { // the store has failed, which the runs will report, or its clock is behind ours
			return time.After(time.Second)
		}
	}
	return nil
}

// tellSome makes one round of attempts, and counts them.
func (c *courier) tellSome() (int, error) {
	a := c.agent
	teller, err := a.store.Register(c.ctx)
	if err != nil {
		return 0, err
	}
	var claimed []*inbox.Request
	err = a.store.Update(c.ctx, a.id, func(tx *store.Tx) (err error) {
		claimed, err = inbox.ClaimUntold(tx, teller, toldAtOnce, a.live.Approvals.Timeout+time.Second)
		return err
	})
	if err != nil {
		return 0, err
	}
	failures := make([]error, len(claimed))
	var attempts sync.WaitGroup
	for i, request := range claimed {
		attempts.Go(func() { failures[i] = c.tell(request) })
	}
	attempts.Wait()
	for i, request := range claimed {
		c.report(request, failures[i])
	}
	return len(claimed), a.store.Update(context.WithoutCancel(c.ctx), a.id, func(tx *store.Tx) error {
		for i, request := range claimed {
			if failures[i] == nil {
				request.Told(tx)
			} else {
				request.TellLater(tx)
			}
		}
		return nil
	})
}

func (c *courier) tell(request *inbox.Request) error {
	view := request.View(false)
	notice := bind.Notice{Agent: view.Agent, ID: view.ID, Tool: view.Tool, Args: view.Args, Reasons: view.Reasons, Message: view.Text}
	notice.Needs = view.Needs
	if amount, found := request.Amount(); found {
		notice.Amount = amount.String()
	}
	err := c.hook.Notify(c.ctx, notice)
	if err == nil {
		signal(c.delivered)
	}
	return err
}

func (c *courier) report(request *inbox.Request, failure error) {
	if failure != nil && !c.failing && c.ctx.Err() == nil {
		c.agent.config.Warn(fmt.Sprintf("the notify hook was not told of request %s, and will be tried again: %v", request.ID, failure))
	}
	c.failing = failure != nil
}
