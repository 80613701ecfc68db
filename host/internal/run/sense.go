package run

import (
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

func (r *liveRun) now() (time.Time, error) {
	now := r.agent.now()
	r.Record(&journal.Clocked{Now: now})
	return now, nil
}

func (r *liveRun) figures() (policy.Figures, error) {
	snapshot, err := r.snapshot()
	if err != nil {
		return policy.Figures{}, err
	}
	snapshot.Lessons = r.current.lessons
	totals, err := journal.SealTotals(&r.log.Redactor, &snapshot.Figures)
	if err != nil {
		return policy.Figures{}, err
	}
	r.Record(&journal.Figured{Figures: totals})
	return snapshot.Figures, nil
}

func (r *liveRun) snapshot() (gate.Snapshot, error) {
	return view(r, func(tx *store.Tx) (gate.Snapshot, error) { return treasury.Load(tx, nil) })
}

// view reads the store as it stands after the run's last action.
func view[T any](r *liveRun, read func(*store.Tx) (T, error)) (result T, err error) {
	if err := r.SaveResult(r.ctx); err != nil {
		return result, err
	}
	result, err = store.Read(r.ctx, r.agent.store, r.Row.Agent, read)
	return result, r.orInterrupted(err)
}

func (r *liveRun) sense(path string) (engine.Reading, error) {
	if err := r.SaveResult(r.ctx); err != nil {
		return engine.Reading{}, err
	}
	reading, err := r.readOrPark(path)
	if err != nil {
		return engine.Reading{}, err
	}
	r.age.noteReading()
	if r.started.Language >= program.Language2 && !r.current.project.Host.Trusted(path) {
		reading.External = true
	}
	reading.Fault = r.log.Text(reading.Fault)
	reading.AfterPause = r.followsPause(path)
	sensed := &journal.Sensed{Path: path, External: reading.External, AfterPause: reading.AfterPause}
	sensed.Secrets = r.log.Seal("", reading.Secrets)
	if reading.Failure != nil {
		sensed.Said = r.log.SealSaid(reading.Failure.Said)
	}
	if r.onRecord() && r.version.goesWithout(path) {
		sensed.Excused, reading.Fault = reading.Fault, ""
	}
	sensed.Fault = reading.Fault
	r.noteExcused(sensed)
	r.recordReading(sensed, reading.Value)
	return reading.Reading, nil
}

// recordReading seals a reading as late as it can, since a sensor that is read next may tell a secret which this one repeats.
func (r *liveRun) recordReading(sensed *journal.Sensed, reading value.Value) {
	if !r.version.learnsSecrets {
		sensed.Reading = r.log.Seal(sensed.Path, reading)
		r.Record(sensed)
		return
	}
	r.log.Show(sensed.Path, reading)
	r.RecordPreface()
	r.Account.Note(sensed)
	r.log.Later(func(tx *store.Tx) error {
		sensed.Reading = r.log.Seal(sensed.Path, reading)
		return r.log.Write(tx, sensed)
	})
}

func (r *liveRun) events(agent string) (events []engine.Event, err error) {
	sources := r.version.events[agent]
	queued := false
	if !r.started.DryRun {
		if queued, err = view(r, func(tx *store.Tx) (bool, error) { return runs.HasEvents(tx, sources) }); err != nil {
			return nil, err
		}
	}
	if !queued {
		r.Record(&journal.Received{})
		return nil, nil
	}
	r.RecordPreface()
	err = r.commitWhileAlive(func(tx *store.Tx) error {
		if events, err = runs.TakeEvents(tx, r.Row.ID, sources); err != nil {
			return err
		}
		var received journal.Received
		for _, event := range events {
			received.Events = append(received.Events, journal.Event{Source: event.Source, Payload: r.log.Seal(payloadPath, event.Payload)})
		}
		return r.log.WriteNow(tx, &received)
	})
	return events, err
}
