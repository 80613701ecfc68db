package serve

import (
	"context"
	"time"
)

// task is something that the store shows to be due. Of the tasks in one group, only the first is in hand at a time.
type task struct{ id, group string }

// lane works off one kind of task. Each kind has its own, so that an approved run never waits behind a backlog.
type lane struct {
	jobs int
	// find returns the first tasks that are due, with those that are in hand.
	find func(ctx context.Context, limit int) ([]task, error)
	// perform leaves its task no longer due, or else waits a while.
	perform func(ctx context.Context, id string)
	// interval is how often an idle lane looks for what other processes have left. This one signals wake, which may be nil.
	interval time.Duration
	wake     <-chan struct{}
}

// lookahead is how far a lane looks past the tasks whose group is busy.
const lookahead = 64

// run returns when ctx ends or find fails, and its tasks have returned.
func (l lane) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	inHand := map[string]bool{} // by group
	finished := make(chan string, l.jobs)
	defer func() {
		stop()
		for range len(inHand) {
			<-finished
		}
	}()
	tick := time.NewTicker(l.interval)
	defer tick.Stop()
	for ctx.Err() == nil {
		for len(finished) > 0 {
			delete(inHand, <-finished)
		}
		if err := l.fill(ctx, inHand, finished); err != nil {
			return err
		}
		select {
		case group := <-finished:
			delete(inHand, group)
		case <-l.wake:
		case <-tick.C:
		case <-ctx.Done():
		}
	}
	return nil
}

// fill starts as many tasks as there is room for.
func (l lane) fill(ctx context.Context, inHand map[string]bool, finished chan<- string) error {
	if len(inHand) == l.jobs {
		return nil
	}
	due, err := l.find(ctx, l.jobs+lookahead)
	if err != nil {
		return err
	}
	for _, t := range due {
		if inHand[t.group] || len(inHand) == l.jobs {
			continue
		}
		inHand[t.group] = true
		go func() {
			l.perform(ctx, t.id)
			finished <- t.group
		}()
	}
	return nil
}

// signal never waits: one signal that is still unread says as much as two.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
