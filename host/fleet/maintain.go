package fleet

import (
	"context"
	"time"

	"github.com/agentl-dev/agentl/host/internal/run/pace"
)

// rescue frees the tasks of workers that are gone; River alone would wait for a fixed time, whatever became of them.
// It also frees those that are in this worker's name and not in its hands, as when the reply to a fetch was lost.
const rescue = `
	UPDATE river_job SET state = 'available', scheduled_at = now() WHERE id IN (
		SELECT id FROM river_job j, LATERAL (SELECT attempted_by[cardinality(attempted_by)] AS worker) last
		WHERE state = 'running' AND queue = $1 AND CASE WHEN worker = $2
			THEN id <> ALL ($3) AND attempted_at < now() - interval '10 seconds'
			ELSE NOT EXISTS (SELECT 1 FROM store_presence p WHERE p.id = worker AND until > extract(epoch FROM now()) * 1000000) END
		FOR UPDATE OF j SKIP LOCKED)`

// wake ends the snooze of tasks whose runs have had their answer, or whose action in doubt is resolved.
// A run that waits for room has a time for its next try only if the owner has brought that forward: see runs.RetryNow.
const wake = `
	UPDATE river_job SET state = 'available', scheduled_at = now(), metadata = metadata || '{"ending": "again"}' WHERE id IN (
		SELECT j.id FROM runs r JOIN river_job j ON j.metadata @> jsonb_build_object('run', r.id)
		WHERE r.status = 'waiting' AND (r.waits_for = ''
			OR r.waits_for = 'room' AND r.try_at BETWEEN 1 AND extract(epoch FROM now()) * 1000000
			OR r.waits_for = 'human' AND NOT EXISTS (
				SELECT 1 FROM inbox i WHERE i.agent = r.agent AND i.run = r.id AND i.kind <> 'notice' AND i.state = 'pending'
				AND (i.deadline = 0 OR i.deadline > extract(epoch FROM now()) * 1000000)))
			AND j.state = 'scheduled' AND j.queue = $1
		FOR UPDATE OF j SKIP LOCKED)`

// wakeResumed ends the snooze of tasks that met a pause, once their agent is resumed or has ended.
// The row is only a hint: a task that wakes too early meets the pause again.
const wakeResumed = `
	UPDATE river_job SET state = 'available', scheduled_at = now(), metadata = (metadata - 'paused') || '{"ending": "again"}' WHERE id IN (
		SELECT j.id FROM audit_standing s JOIN river_job j ON j.metadata @> jsonb_build_object('paused', s.agent)
		WHERE s.last_pause > 0 AND (s.last_resume > s.last_pause OR s.ended <> '') AND j.state = 'scheduled' AND j.queue = $1
		FOR UPDATE OF j SKIP LOCKED)`

// maintain does, until ctx ends, what any worker may do for the whole fleet.
func (w *Worker) maintain(ctx context.Context) {
	for start := time.Now(); ; start = time.Now() {
		err := w.sweep(ctx)
		if ctx.Err() != nil {
			return
		}
		if wasCutOff := w.cutOff.Swap(err != nil); err != nil && !wasCutOff {
			w.log.Error("the database cannot be used; no agent acts here until it can", "error", err)
		} else if err == nil && wasCutOff {
			w.log.Info("the database is back")
		}
		w.sessions.prune(idleFor)
		if !pace.Rest(ctx, start, 500*time.Millisecond) {
			return
		}
	}
}

func (w *Worker) sweep(life context.Context) error {
	ctx, cancel := context.WithTimeout(life, 10*time.Second)
	defer cancel()
	rescued, err := w.store.Pool().Exec(ctx, rescue, queueName, w.holder, w.inHand())
	if err != nil {
		return err
	}
	if n := rescued.RowsAffected(); n > 0 {
		w.rescued.Add(n)
		w.log.Warn("records of a lost worker were queued again", "records", n)
	}
	if _, err := w.store.Pool().Exec(ctx, wake, queueName); err != nil {
		return err
	}
	if _, err := w.store.Pool().Exec(ctx, wakeResumed, queueName); err != nil {
		return err
	}
	if err := w.sendNotifications(ctx, life); err != nil {
		return err
	}
	return w.sessions.renew(ctx)
}

func (w *Worker) inHand() []int64 {
	ids := []int64{}
	for id := range w.active.Range {
		ids = append(ids, id.(int64))
	}
	return ids
}
