package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
)

// task is one run to start. Tasks with the same key, unless that is empty, run one after the other.
type task struct {
	key string
	run func(context.Context) (Result, error)
	// quiet leaves the result out if the run is skipped, because no record of the input asked for it.
	quiet bool

	after  *task
	done   chan struct{}
	result Result
	err    error
}

// reportable is false for a run that a failure of the store cut short, whose end nobody knows.
func (t *task) reportable() bool {
	if t.result.Disposition == runs.Undecided {
		return false
	}
	if t.result.Skipped() {
		return (!t.quiet || t.result.Disposition == runs.Dropped) && t.err == nil
	}
	return t.result.Status != "" && t.result.Status != journal.Running
}

// lookahead is how many results for each job may wait behind a slow run. It is what bounds a batch's memory.
const lookahead = 16

// pipeline runs tasks on a fixed number of goroutines, and delivers their results in order.
type pipeline struct {
	// next gives the tasks, and then io.EOF. It may block for ever, as a terminal does, so nothing waits for it.
	next    func() (*task, error)
	release func()
	// enough says that no more tasks should start.
	enough  func() bool
	deliver func(*Result) error
	// keep is shown each result as soon as it is there, and may keep it from being delivered. It may be nil.
	keep func(*Result) bool

	handing     sync.Mutex // held while a task is handed to a worker and queued
	closed      bool
	work, queue chan *task
	sourceErr   error

	keys   sync.Mutex
	latest map[string]*task
}

// run reports whether every task was started. A task's error interrupts the others; any other error only starts no more.
func (p *pipeline) run(ctx context.Context, jobs int) (complete bool, err error) {
	running, interrupt := context.WithCancel(ctx)
	defer interrupt()
	starting, startNoMore := context.WithCancel(running)
	defer startNoMore()
	p.work, p.queue, p.latest = make(chan *task), make(chan *task, jobs*lookahead), map[string]*task{}
	context.AfterFunc(starting, func() { p.close(nil) })
	go p.feed(starting)

	var workers sync.WaitGroup
	defer workers.Wait()
	for range jobs {
		workers.Go(func() {
			for t := range p.work {
				p.perform(running, t)
				if t.err != nil {
					interrupt()
				} else if p.enough() {
					startNoMore()
					return // a worker that waited for more could still be handed the task that feed holds
				}
			}
		})
	}
	for t := range p.queue {
		<-t.done
		err = cmp.Or(err, t.err)
		if t.reportable() {
			if deliverErr := p.deliver(&t.result); deliverErr != nil {
				err = cmp.Or(err, deliverErr)
				startNoMore()
			}
		}
	}
	if errors.Is(p.sourceErr, io.EOF) {
		return err == nil, err
	}
	return false, cmp.Or(err, p.sourceErr)
}

func (p *pipeline) feed(starting context.Context) {
	defer p.release()
	for {
		t, err := p.next()
		if err != nil {
			p.close(err)
			return
		}
		if p.enough() || !p.hand(starting, t) {
			p.close(nil)
			return
		}
	}
}

func (p *pipeline) hand(starting context.Context, t *task) bool {
	p.handing.Lock()
	defer p.handing.Unlock()
	if p.closed || starting.Err() != nil {
		return false
	}
	t.done = make(chan struct{})
	if t.key != "" {
		p.keys.Lock()
		t.after, p.latest[t.key] = p.latest[t.key], t
		p.keys.Unlock()
	}
	select {
	case p.work <- t:
		p.queue <- t
		return true
	case <-starting.Done():
		return false
	}
}

func (p *pipeline) close(sourceErr error) {
	p.handing.Lock()
	defer p.handing.Unlock()
	if !p.closed {
		p.closed, p.sourceErr = true, sourceErr
		close(p.work)
		close(p.queue)
	}
}

func (p *pipeline) perform(ctx context.Context, t *task) {
	if t.after != nil {
		<-t.after.done
		t.after = nil
	}
	began := time.Now()
	t.result, t.err = t.run(ctx)
	t.result.took = time.Since(began)
	if p.keep != nil && p.keep(&t.result) {
		t.result.Disposition = runs.Undecided
	}
	p.keys.Lock()
	if p.latest[t.key] == t {
		delete(p.latest, t.key)
	}
	p.keys.Unlock()
	close(t.done)
}
