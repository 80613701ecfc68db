package fleet

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// An agent's last submission is to a fleet what the files on disk are to `agentl run`. A record runs the program that it was
// submitted with, but the last submission's policy must allow each action too, and its bindings carry that out.

// setLatest makes a job's files the ones that workers open for its agent.
func setLatest(tx *store.Tx, job Job) {
	tx.Queue(`INSERT INTO fleet_agents (agent, source, dir) VALUES ($1, $2, $3) ON CONFLICT (agent) DO UPDATE SET source = $2, dir = $3`,
		job.Agent, job.Source, job.Dir)
}

// latest returns the job with its agent's last submitted files. It is read for each attempt, so that an approval
// which follows a submission never meets the policy from before it.
func (w *Worker) latest(ctx context.Context, job Job) (Job, error) {
	last := job
	row := w.store.Pool().QueryRow(ctx, `SELECT source, dir FROM fleet_agents WHERE agent = $1`, job.Agent)
	err := row.Scan(&last.Source, &last.Dir)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && last.Source == job.Source {
		return job, nil
	}
	return last, err
}

// learnLatest is for a store of format 1, in which only the queue knows what was submitted.
const learnLatest = `
	INSERT INTO fleet_agents (agent, source, dir)
	SELECT DISTINCT ON (args->>'agent') args->>'agent', args->>'source', args->>'dir' FROM river_job
	WHERE queue = $1 AND args->>'agent' NOT IN (SELECT agent FROM fleet_agents) ORDER BY args->>'agent', id DESC
	ON CONFLICT DO NOTHING`
