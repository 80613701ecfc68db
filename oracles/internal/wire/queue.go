package wire

import (
	"context"
	"sync"
	"time"
)

// Queues holds a queue for each server, since clients with different models or formats may wait for the same slot.
type Queues struct{ byHost sync.Map }

func (q *Queues) at(host string) *queue {
	found, _ := q.byHost.LoadOrStore(host, new(queue))
	return found.(*queue)
}

// queue times the requests that are at one server. A server with one slot answers them in turn, so the last of eight
// waits eight times as long as an answer takes. Its time-out therefore starts anew whenever another one is answered.
//
// That happens only as often as waiting in line can explain. Otherwise a request that hangs would never
// time out while the rest of its batch is served.
type queue struct {
	mu      sync.Mutex
	waiting map[*ticket]struct{}
}

type ticket struct {
	timer    *time.Timer
	timeout  time.Duration
	company  int // the most other requests that were at the service together with this one
	restarts int
}

// turnsPerRequest allows for servers that do not answer strictly in order.
const turnsPerRequest = 3

// join returns a context that ends, with the cause context.DeadlineExceeded, when the request times out.
func (q *queue) join(ctx context.Context, timeout time.Duration) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	own := &ticket{timeout: timeout, timer: time.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })}

	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting == nil {
		q.waiting = map[*ticket]struct{}{}
	}
	q.waiting[own] = struct{}{}
	return ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.waiting, own)
		own.timer.Stop()
		cancel(nil)
	}
}

// advance notes that the service has answered a request, which has not left the queue yet.
func (q *queue) advance() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for t := range q.waiting {
		t.company = max(t.company, len(q.waiting)-1)
		if t.restarts < turnsPerRequest*t.company {
			t.restarts++
			t.timer.Reset(t.timeout)
		}
	}
}
