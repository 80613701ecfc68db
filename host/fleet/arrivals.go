package fleet

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/riverqueue/river"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
)

// This file hands the unfinished runs of a moved agent to the workers. A move counts as a submission of the agent's files
// as they stand, since those are what the next `agentl run` would have held the runs to.

// queueArrivals may be repeated: a second task finds its run in other hands, or finished.
func queueArrivals(ctx context.Context, s *store.Store, moved []Moved) error {
	client, err := connect(ctx, s, &river.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	for _, arrival := range moved {
		if arrival.State != registry.Alive {
			continue
		}
		tasks, err := tasksOfArrival(ctx, s, arrival.Agent)
		if err == nil && len(tasks) > 0 {
			_, err = client.InsertManyFast(ctx, tasks)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func tasksOfArrival(ctx context.Context, s *store.Store, agent string) (tasks []river.InsertManyParams, err error) {
	file, err := store.Read(ctx, s, agent, fileOf)
	if err != nil {
		return nil, err
	}
	loaded, loadErr := project.Load(file)
	job := Job{Agent: agent, Dir: filepath.Dir(file)}
	err = s.Update(ctx, agent, func(tx *store.Tx) (err error) {
		// A guard's runs go on when their calls are sent again, and no worker may take them up.
		if terms, err := treasury.CurrentTerms(tx); err != nil || terms.Guard {
			return err
		}
		if loadErr == nil && loaded.Err() == nil {
			if job.Source, err = (runs.Source{Main: loaded.Name, Files: loaded.Files}).Keep(tx); err != nil {
				return err
			}
		}
		// A move that is made again does not undo a submission.
		tx.Queue(`INSERT INTO fleet_agents (agent, source, dir) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, agent, job.Source, job.Dir)
		return store.Each(tx, func(run string) error {
			tasks = append(tasks, river.InsertManyParams{Args: task{Job: job, ID: "moved", Run: run}})
			return nil
		}, `SELECT id FROM runs WHERE agent = $1 AND status IN ('running', 'waiting') ORDER BY id`, agent)
	})
	return tasks, err
}

// fileOf returns the file that an agent was last run from. A child that has not been run has its parent's.
func fileOf(tx *store.Tx) (string, error) {
	agent, err := registry.Get(tx)
	for err == nil && agent.File == "" && agent.Parent != "" {
		agent, err = registry.Get(tx.For(agent.Parent))
	}
	return agent.File, err
}
