package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/metrics"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/oracles"
)

// Submit queues the input of the program at path for a fleet. See host.Submit.
func Submit(ctx context.Context, path, input string, config Config, unreadable func(error)) (fleet.Receipt, error) {
	if err := fleet.CheckStore(config.Store); err != nil {
		return fleet.Receipt{}, err
	}
	if config.Oracle != "" {
		if err := oracles.CheckName(config.Oracle); err != nil {
			return fleet.Receipt{}, err
		}
	}
	loaded, err := project.Load(path)
	if err != nil {
		return fleet.Receipt{}, err
	}
	if err := refuseGuard(loaded); err != nil {
		return fleet.Receipt{}, err
	}
	dir, err := filepath.Abs(loaded.Dir)
	if err != nil {
		return fleet.Receipt{}, err
	}
	a := &Agent{config: config, store: config.Store}
	if err := a.admit(ctx, loaded, dir); err != nil {
		return fleet.Receipt{}, err
	}
	if a.live, err = a.current.Load().project.Host.Resolve(dir, os.LookupEnv, "input"); err != nil {
		return fleet.Receipt{}, err
	}
	records, err := a.openSubmitted(ctx, input)
	if err != nil {
		return fleet.Receipt{}, err
	}
	defer records.close()
	job := fleet.Job{Agent: a.id, Source: a.current.Load().digest, Dir: dir, Oracle: config.Oracle}
	locator, err := a.openLocator(ctx, records)
	if err != nil {
		return fleet.Receipt{}, err
	}
	defer locator.close()
	next := records.next
	if locator != nil {
		next = locator.placed(ctx)
	}
	return fleet.Submit(ctx, a.store, job, a.keepingUnreadable(ctx, next), unreadable)
}

// openSubmitted opens the input of an agent that has no bindings open. A kill cuts off a service's list as it does under Run.
func (a *Agent) openSubmitted(ctx context.Context, input string) (*recordSource, error) {
	if a.live.Input == nil || a.live.Input.HTTP == nil {
		return a.openInput(ctx, Batch{Input: input}, nil)
	}
	bindings := bind.OpenForInput(a.live)
	defer bindings.Close()
	watcher, err := kill.Watch(ctx, a.store, a.id, bindings.Cut)
	if err != nil {
		return nil, err
	}
	defer watcher.Close()
	records, err := a.openInput(watcher.Context(), Batch{Input: input}, bindings)
	if err != nil {
		return nil, cmp.Or(watcher.Err(), fmt.Errorf("nothing was queued: %w", err))
	}
	return records, nil
}

// keepingUnreadable stores each record that cannot be read as a failed run, since no worker will see it.
func (a *Agent) keepingUnreadable(ctx context.Context, next func() (Record, error)) func() (Record, error) {
	session := &Session{agent: a}
	return func() (Record, error) {
		record, err := next()
		if err != nil || record.Err == nil {
			return record, err
		}
		started, log, err := session.openRecord(ctx, a.current.Load(), &record)
		if err != nil {
			return record, err
		}
		claim := session.claim(record, started, log)
		return record, a.store.Update(ctx, a.id, func(tx *store.Tx) error {
			_, _, err := session.assign(tx, record, claim, nil)
			return err
		})
	}
}

// Opener opens the agents of submitted jobs for a worker. See host.Opener.
func Opener(s *store.Store, root string, warn func(agent, text string), spans trace.TracerProvider) fleet.Opener {
	return func(ctx context.Context, job fleet.Job) (fleet.Session, error) {
		loaded, err := store.Read(ctx, s, job.Agent, func(tx *store.Tx) (*project.Project, error) { return submitted(tx, job.Source) })
		if err != nil {
			return nil, err
		}
		loaded.Dir = job.Dir
		if root != "" {
			loaded.Dir = filepath.Join(root, job.Agent)
			err = os.MkdirAll(loaded.Dir, 0o700)
		} else if _, err = os.Stat(job.Dir); err != nil {
			err = fmt.Errorf("the folder that the agent was submitted from is not on this machine, and the worker has no --dir: %w", err)
		}
		if err != nil {
			return nil, err
		}
		config := Config{Store: s, ID: job.Agent, Oracle: job.Oracle, Warn: func(text string) { warn(job.Agent, text) }, fromStore: true}
		config.TracerProvider = spans
		agent, err := Open(ctx, loaded, config)
		if err != nil {
			return nil, err
		}
		session, err := agent.beginKeyed(ctx, Options{}, runs.Tasks)
		if err != nil {
			return nil, errors.Join(err, agent.Close())
		}
		return served{session}, nil
	}
}

// submitted returns a job's files, or the signed ones that are in force: what the owner has replaced may not run.
func submitted(tx *store.Tx, digest string) (*project.Project, error) {
	stack, err := layers.Load(tx)
	if err != nil {
		return nil, err
	}
	if stack != nil {
		// Opening the agent applies the amendments.
		files := slices.DeleteFunc(stack.Layers, func(l layers.Layer) bool { return l.Kind == layers.Amendment })
		return (&layers.Stack{Layers: files}).Project()
	}
	if digest == "" {
		return nil, fmt.Errorf("`%s` was moved here without its files; its runs go on after `agentl submit`", tx.Agent())
	}
	source, err := runs.LoadSource(tx, digest)
	if err != nil {
		return nil, err
	}
	return project.FromFiles(source.Main, source.Files)
}

// startingVersion returns the version that a queued record starts under. That is the source which it was submitted with,
// since it holds only the columns which that one reads, unless the owner has signed another.
// If an upgrade has put an error in that source, the mended one takes the record, provided that it reads the same paths.
// Otherwise the version comes with errUnfitSource, and the record's run is to be parked.
func (a *Agent) startingVersion(ctx context.Context, inForce *version, source string) (*version, error) {
	if source == "" || source == inForce.digest || inForce.signed {
		return inForce, nil
	}
	var submitted *version
	err := a.store.View(ctx, a.id, func(tx *store.Tx) (err error) {
		submitted, err = inForce.predecessor(tx, source, inForce.language)
		return err
	})
	switch {
	case err == nil:
		return submitted, nil
	case submitted == nil || !errors.Is(err, errUnfitSource):
		return nil, err
	case slices.Equal(submitted.needs.Sensors, inForce.needs.Sensors):
		return inForce, nil
	}
	return submitted, err
}

// holdTo puts a run that starts under an earlier source under the rules in force, as if it had been resumed at once.
func (r *liveRun) holdTo(inForce *version) {
	if r.current != inForce {
		r.current = inForce
		r.Record(new(inForce.name()))
	}
}

// served is a session as a worker uses it.
type served struct{ session *Session }

func (s served) Run(ctx context.Context, record Record, source string) (fleet.Progress, error) {
	return s.progress(s.session.runFrom(ctx, record, origin{source: source}))
}

func (s served) Notify(ctx context.Context) error {
	a := s.session.agent
	if a.courier.hook == nil {
		return a.store.Update(ctx, a.id, inbox.TellNobody)
	}
	a.courier.wake()
	return nil
}

func (s served) Resume(ctx context.Context, run string) (fleet.Progress, error) {
	return s.progress(s.session.Resume(ctx, run))
}

func (s served) CountInto(activity *metrics.Activity) { s.session.agent.CountInto(activity) }

func (s served) Err() error { return s.session.agent.Err() }

func (s served) Close() error {
	_, err := s.session.Finish()
	return errors.Join(err, s.session.agent.Close())
}

func (s served) progress(result Result, err error) (fleet.Progress, error) {
	outcome := fleet.Progress{Run: result.Run, Status: result.Status, Skipped: result.Skipped(), Why: result.Why}
	if len(result.Errors) > 0 {
		outcome.Why = result.Errors[0]
	}
	if result.deferral != nil {
		outcome.Deferred, outcome.RoomAt = true, result.deferral.roomAt
	}
	if result.InDoubt() {
		tool, bound := s.session.agent.executor.Bindings.Tool(result.Calls[len(result.Calls)-1].Tool)
		outcome.Resends = tool.Idempotent || !bound // the wallet, too, pays once for each key
	}
	return outcome, err
}
