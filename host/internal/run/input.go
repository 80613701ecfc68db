package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// recordSource is where a batch's records come from.
type recordSource struct {
	name     string
	rule     runs.Rule
	reader   *input.Reader // nil unless the records come from a file, a stream or a service
	next     func() (Record, error)
	progress func() (done, total int64)
	close    func()
	cursor   input.Cursor // at the end of a service's list, if that gave one
}

// openInput needs bindings only for an [input] with `http`.
func (a *Agent) openInput(ctx context.Context, batch Batch, bindings *bind.Set) (*recordSource, error) {
	in := a.live.Input
	source := &recordSource{rule: runs.ByContent, close: func() {}}
	if in == nil || in.Repeat {
		source.rule = runs.EachTime
	} else if len(in.Key) > 0 {
		source.rule = runs.ByKey
	}
	switch {
	case in == nil && (batch.Input != "" || batch.Records != nil):
		const table = "[input]\nas = \"record\""
		return nil, fmt.Errorf("an input needs a table that says how the program sees it; add to %s:\n%s", a.live.Source.Name, table)
	case in == nil:
		batch.Records = slices.Values([]Record{{}})
	case batch.Records == nil && batch.Input == "" && in.Webhook != nil:
		if len(batch.Again) == 0 && !batch.SkipHeld {
			return nil, errors.New("the agent's records come by webhook; use `agentl serve`, or pass --input")
		}
		source.rule, batch.Records = runs.ByKey, slices.Values([]Record{}) // the owner decides on runs that exist
	case batch.Records == nil && batch.Input == "" && in.Unresolved != nil:
		return nil, in.Unresolved
	case batch.Records == nil && batch.Input == "" && in.HTTP != nil:
		if err := a.loadCursor(ctx, batch, source); err != nil {
			return nil, err
		}
		return source, source.fetch(ctx, bindings, a.current.Load().layout)
	case batch.Records == nil:
		return source, source.openFile(cmp.Or(batch.Input, in.File), a.current.Load().layout)
	}
	next, stop := iter.Pull(batch.Records)
	source.close, source.next = stop, func() (Record, error) {
		if record, more := next(); more {
			return record, nil
		}
		return Record{}, io.EOF
	}
	return source, nil
}

// loadCursor leaves the list to be read from its start for a batch that is about records which have been run.
func (a *Agent) loadCursor(ctx context.Context, batch Batch, source *recordSource) (err error) {
	if a.live.Input.HTTP.Paging.Since == nil || batch.DryRun || len(batch.Again) > 0 {
		return nil
	}
	source.cursor, err = store.Read(context.WithoutCancel(ctx), a.store, a.id, runs.LoadCursor)
	return err
}

// keepCursor is called once each record of a list has had its turn.
func (a *Agent) keepCursor(ctx context.Context, source *recordSource) error {
	if len(source.cursor.Position) == 0 {
		return nil
	}
	return a.store.Update(context.WithoutCancel(ctx), a.id, func(tx *store.Tx) error {
		runs.KeepCursor(tx, source.cursor)
		return nil
	})
}

func (s *recordSource) openFile(path string, layout input.Layout) error {
	if path == "" {
		return errors.New("the host file's [input] names no file; pass --input")
	}
	reader, err := input.Open(path, os.Stdin, layout)
	if err != nil {
		return err
	}
	s.next, s.progress, s.close = reader.Next, reader.Progress, func() { reader.Close() }
	s.name, s.reader = path, reader
	if path != "-" {
		s.name = registry.CanonicalPath(path)
	}
	return nil
}

// fetch reads the whole list before it gives out a record. Runs take their records off a list such as that of open tickets,
// and the later pages would shift under them.
func (s *recordSource) fetch(ctx context.Context, bindings *bind.Set, layout input.Layout) error {
	spool, err := input.NewSpool()
	if err != nil {
		return err
	}
	s.name, err = bindings.ReadInput(ctx, len(layout.Secrets) > 0, &s.cursor, spool.Add)
	if err == nil {
		s.reader, err = spool.Read(s.name, layout)
	}
	if err != nil {
		return errors.Join(err, spool.Close())
	}
	s.next, s.progress, s.close = s.reader.Next, s.reader.Progress, func() { spool.Close() }
	return nil
}

// keyBy returns the key that other columns would give a record, and must be given it as soon as it is read.
func (s *recordSource) keyBy(record Record, columns []string) string {
	if s.reader != nil {
		return s.reader.KeyBy(columns)
	}
	return input.KeyBy(record.Value, columns)
}

// fingerprinter returns a function that must be given each record as soon as it is read.
func (s *recordSource) fingerprinter(shape input.Shape) func(Record) input.Fingerprint {
	if s.reader != nil {
		ofLatest := s.reader.Fingerprinter(shape)
		return func(Record) input.Fingerprint { return ofLatest() }
	}
	ofValue := shape.Fingerprinter()
	return func(record Record) input.Fingerprint { return ofValue(record.Value) }
}
