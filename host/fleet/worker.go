package fleet

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Worker runs the records that are queued in a store, for any agent.
type Worker struct {
	river.WorkerDefaults[task]
	store    *store.Store
	log      *slog.Logger
	holder   string
	sessions sessions
	active   sync.Map // the ids of the tasks in hand

	attempts metrics.Attempts
	rescued  atomic.Int64
	cutOff   atomic.Bool // the last sweep failed

	notifications notifications
}

// NewWorker prepares a worker. It fails on a machine that could not sign the store's checkpoints.
func NewWorker(ctx context.Context, s *store.Store, open Opener, log *slog.Logger) (*Worker, error) {
	if err := CheckStore(s); err != nil {
		return nil, err
	}
	if err := s.Update(ctx, "", audit.CheckKey); err != nil {
		return nil, err
	}
	holder, err := s.Register(ctx)
	return &Worker{store: s, log: log, holder: holder, sessions: sessions{store: s, open: open, log: log, current: map[Job]*lent{}}}, err
}

// drainFor is how long runs have to finish once the worker is told to stop, before they are stopped at their next step.
const drainFor = 10 * time.Second

// Run works on so many records at once until ctx ends. It outlasts any outage of the database.
func (w *Worker) Run(ctx context.Context, atOnce int) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, w)
	client, err := connect(ctx, w.store, &river.Config{
		ID:                w.holder,
		Workers:           workers,
		Queues:            map[string]river.QueueConfig{queueName: {MaxWorkers: atOnce}},
		FetchCooldown:     2 * time.Millisecond,
		FetchPollInterval: 250 * time.Millisecond,
		JobTimeout:        -1, // every call in a run has a limit of its own
		SoftStopTimeout:   drainFor,
		Logger:            slog.New(warningsOnly{w.log.Handler()}).With("from", "queue"),
	})
	if err != nil {
		return err
	}
	if _, err := w.store.Pool().Exec(ctx, learnLatest, queueName); err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	w.log.Info("worker started", "worker", w.holder, "store", w.store.String(), "jobs", atOnce)
	w.maintain(ctx)
	<-client.Stopped()
	w.notifications.opening.Wait()
	w.sessions.prune(0)
	w.sessions.closing.Wait()
	w.log.Info("worker stopped", "worker", w.holder)
	return nil
}

type warningsOnly struct{ slog.Handler }

func (warningsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (h warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{h.Handler.WithAttrs(attrs)}
}
