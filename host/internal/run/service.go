package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/run/pace"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tracing"
)

// Service is a session as `serve` uses it: a worker's, which also takes its records from the queue of deliveries.
// Closing it closes its agent.
type Service struct {
	served
	// locates says that records have been known otherwise than by today's key, so that each must be looked up in those ways too.
	locates bool
}

// Input is the host file's [input], with its variables read. It is nil if there is none.
func (a *Agent) Input() *hostfile.Input { return a.live.Input }

// BeginService starts a Service. Like a new batch, it gives every run that has met an obstacle another try.
func (a *Agent) BeginService(ctx context.Context) (*Service, error) {
	session, err := a.beginKeyed(ctx, Options{}, runs.Deliveries)
	if err != nil {
		return nil, err
	}
	session.endless = true
	s := &Service{served: served{session}}
	if in := a.live.Input; in != nil && in.Webhook != nil && len(in.Key) > 0 {
		locator, err := a.openLocator(ctx, oneRecord(Record{}))
		if err != nil {
			return nil, err
		}
		locator.close()
		s.locates = locator != nil
	}
	return s, a.store.Update(ctx, a.id, func(tx *store.Tx) error {
		runs.RetryNow(tx)
		return nil
	})
}

// Tend does what the start of a run would, for an agent that may be idle for days. After an error, the agent must be opened anew.
func (s *Service) Tend(ctx context.Context) error {
	a := s.session.agent
	if err := cmp.Or(a.Err(), a.catchUp(ctx)); err != nil {
		return err
	}
	if a.store.Now().Sub(time.Unix(a.maintained.Load(), 0)) < time.Minute {
		return nil
	}
	if err := a.executor.Wallet.Sync(ctx); err != nil {
		// The books may lack a deposit, so nothing is concluded from them. Runs that pay nothing can go on.
		a.maintained.Store(a.store.Now().Unix())
		a.config.Warn(err.Error())
		return nil
	}
	return s.session.maintain(ctx)
}

// AwaitResume returns once the agent is not paused. It reports false if ctx ends or the agent stops first.
func (s *Service) AwaitResume(ctx context.Context) bool { return s.session.agent.AwaitResume(ctx) }

// Read returns the record of a delivery. Without a `key`, that is known by the delivery's id.
func (s *Service) Read(delivery deliveries.Delivery) Record {
	layout := s.session.agent.current.Load().layout
	record := input.FromBody(delivery.Body, layout)
	if len(layout.Key) == 0 {
		record.Key, record.Content = delivery.ID, nil
	}
	return record
}

// Deliver takes a queued delivery as far as it can go. It stays queued if its key's run is under way elsewhere, since
// what becomes of it depends on how that ends. The error is deliveries.ErrGone if it has left the queue meanwhile.
func (s *Service) Deliver(ctx context.Context, name string) (pace.Progress, error) {
	a := s.session.agent
	delivery, err := store.Read(ctx, a.store, a.id, func(tx *store.Tx) (deliveries.Delivery, error) { return deliveries.Load(tx, name) })
	if err != nil {
		return pace.Progress{}, err
	}
	record := s.Read(delivery)
	if s.locates {
		if record, err = s.place(ctx, record); err != nil {
			return pace.Progress{}, err
		}
	}
	dequeue := func(tx *store.Tx, row runs.Run, disposition runs.Disposition) error {
		if disposition == runs.Elsewhere {
			return nil
		}
		erased, err := runs.RecordErased(tx, record.Key, record.Place)
		if err != nil {
			return err
		}
		if erased {
			return deliveries.Drop(tx, name)
		}
		return deliveries.Take(tx, name, row.ID)
	}
	ctx = tracing.Continue(ctx, delivery.Traceparent)
	from := origin{assigned: dequeue, keyAsSent: input.HasTextKey(delivery.Body, a.current.Load().layout)}
	return s.progress(s.session.runFrom(ctx, record, from))
}

// place looks a record up as if it had been submitted alone.
func (s *Service) place(ctx context.Context, record Record) (Record, error) {
	locator, err := s.session.agent.openLocator(ctx, oneRecord(record))
	if err != nil || locator == nil {
		return record, err
	}
	defer locator.close()
	next := locator.placed(ctx)
	if record, err = next(); err != nil {
		return Record{}, err
	}
	if _, err := next(); !errors.Is(err, io.EOF) { // the locator finishes as it comes to the end
		return Record{}, err
	}
	return record, nil
}

func oneRecord(record Record) *recordSource {
	given := false
	return &recordSource{rule: runs.ByKey, next: func() (Record, error) {
		if given {
			return Record{}, io.EOF
		}
		given = true
		return record, nil
	}}
}

// Poll runs the records of the agent's input once, and leaves its other runs to the caller. Each is told of every attempt
// and its length. Poll returns how long the service that lists the input has asked to be left alone.
func (s *Service) Poll(ctx context.Context, jobs int, each func(pace.Progress, time.Duration)) (Summary, time.Duration, error) {
	batch := Batch{Jobs: jobs, onlyInput: true}
	batch.OnResult = func(result *Result) error {
		progress, _ := s.progress(*result, nil)
		each(progress, result.took)
		return nil
	}
	summary, err := s.session.agent.Run(ctx, batch)
	return summary, summary.retryAfter, err
}
