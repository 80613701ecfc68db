package runs

import (
	"cmp"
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
	jobs, err := openJobLister()
	if err != nil {
		return err
	}
	defer jobs.close()
	return eachRun(tx, inJob, func(run Run) error {
		slot, err := jobs.list(tx, run, "")
		if err != nil {
			return err
		}
		tx.Queue(`UPDATE runs SET job = 0, slot = $3, content = '' WHERE agent = $1 AND id = $2`, tx.Agent(), run.ID, slot)
		return nil
	})
}

// jobLister lists the records of a job's runs as those of one file.
type jobLister struct {
	seen           *store.Scratch
	fingerprinters map[string]func(value.Value) input.Fingerprint // by source
}

func openJobLister() (*jobLister, error) {
	seen, err := store.OpenScratch()
	return &jobLister{seen: seen, fingerprinters: map[string]func(value.Value) input.Fingerprint{}}, err
}

func (l *jobLister) close() { l.seen.Close() }

// list lists a run's record under a slot, which is that of a row if none is given, and returns the slot.
// A run without a record keeps its own, and so does an erased one, which was listed when it was erased.
func (l *jobLister) list(tx *store.Tx, run Run, slot string) (string, error) {
	if run.Slot == "" || run.Erased() {
		return run.Slot, nil
	}
	started, err := StartOf(tx, run.ID)
	if err != nil || started.Input.Value().Kind() != value.KindRecord {
		return run.Slot, err
	}
	fingerprint, err := l.fingerprint(tx, started)
	if err != nil {
		return "", err
	}
	file := fmt.Sprintf("%0*d", idLength, run.Job) // it sorts before every id
	name, err := l.freeName(tx, file, fingerprint.Exact)
	if err != nil {
		return "", err
	}
	slot = cmp.Or(slot, rowSlot(file, name))
	err = addRecord(tx, file, "", name, slot)
	if err != nil {
		return "", err
	}
	return slot, addResaved(tx, file, run.ID, Name{Text: name, Resaved: fingerprint.Resaved}, slot)
}

func (l *jobLister) fingerprint(tx *store.Tx, started *journal.Started) (input.Fingerprint, error) {
	if l.fingerprinters[started.Source] == nil {
		layout, err := layoutOf(tx, started)
		if err != nil {
			return input.Fingerprint{}, err
		}
		shape := layout.Shape()
		if err := AddShape(tx, shape); err != nil {
			return input.Fingerprint{}, err
		}
		l.fingerprinters[started.Source] = shape.Fingerprinter()
	}
	return l.fingerprinters[started.Source](started.Input.Value()), nil
}

// freeName passes over the occurrences that an erasure has listed.
func (l *jobLister) freeName(tx *store.Tx, file, fingerprint string) (string, error) {
	for {
		name, err := NameOf(l.seen, file, fingerprint)
		if err != nil {
			return "", err
		}
		_, taken, err := findByName[string](tx, `SELECT slot FROM run_records WHERE agent = $1 AND name = $2 AND file = $3`, name, file)
		if err != nil || !taken {
			return name, err
		}
	}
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
	loaded, err := project.FromStored(source.Main, source.Files, started.Language)
	if err == nil && loaded.Host != nil && loaded.Program != nil {
		return input.LayoutOf(loaded.Host, loaded.Program), nil
	}
	var layout input.Layout
	for _, field := range started.Input.Value().Fields() {
		layout.Columns = append(layout.Columns, input.Column{Name: field.Name})
	}
	return layout, nil
}
