package runs

import (
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

// A job's records are known only while it lasts. That is what `repeat = true` asks for, and what format 1 of the store did with
// all records that had no key. This file turns jobs into files, so that their records are known for the agent's life.

const inJob = `job <> 0`

// HasJobs reports whether AdoptJobs has anything to do.
func HasJobs(tx *store.Tx) (bool, error) {
	_, found, err := store.Find[string](tx, `SELECT id FROM runs WHERE agent = $1 AND `+inJob+` LIMIT 1`, tx.Agent())
	return found, err
}

// AdoptJobs makes a file of each job, from the records that its runs started with.
func AdoptJobs(tx *store.Tx) error {
	seen, err := store.OpenScratch()
	if err != nil {
		return err
	}
	defer seen.Close()
	fingerprinters := map[string]func(value.Value) string{} // by source
	return eachRun(tx, inJob, func(run Run) error {
		started, err := StartOf(tx, run.ID)
		if err != nil {
			return err
		}
		if record := started.Input.Value(); run.Slot != "" && record.Kind() == value.KindRecord {
			if fingerprinters[started.Source] == nil {
				layout, err := layoutOf(tx, started)
				if err != nil {
					return err
				}
				shape := layout.Shape()
				if err := AddShape(tx, shape); err != nil {
					return err
				}
				fingerprinters[started.Source] = shape.Fingerprinter()
			}
			file := fmt.Sprintf("%0*d", idLength, run.Job) // it sorts before every id
			name, err := NameOf(seen, file, fingerprinters[started.Source](record))
			if err != nil {
				return err
			}
			run.Slot = rowSlot(file, name)
			if err := addRecord(tx, file, "", name, run.Slot); err != nil {
				return err
			}
		}
		tx.Queue(`UPDATE runs SET job = 0, slot = $3, content = '' WHERE agent = $1 AND id = $2`, tx.Agent(), run.ID, run.Slot)
		return nil
	})
}

// StartOf returns the record that opens a run, which is empty if the chain has lost it.
func StartOf(tx *store.Tx, id string) (*journal.Started, error) {
	entries, err := journal.Read(tx, id)
	if len(entries) > 0 {
		if started, ok := entries[0].Body.(*journal.Started); ok {
			return started, nil
		}
	}
	return &journal.Started{}, err
}

// layoutOf returns what a run's source read of its records. The source need not pass today's checker for that.
func layoutOf(tx *store.Tx, started *journal.Started) (input.Layout, error) {
	source, err := LoadSource(tx, started.Source)
	if err != nil {
		return input.Layout{}, err
	}
	loaded, err := project.FromFiles(source.Main, source.Files)
	if err == nil && loaded.Host != nil && loaded.Program != nil {
		return input.LayoutOf(loaded.Host, loaded.Program), nil
	}
	var layout input.Layout
	for _, field := range started.Input.Value().Fields() {
		layout.Columns = append(layout.Columns, input.Column{Name: field.Name})
	}
	return layout, nil
}
