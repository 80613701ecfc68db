package run

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// locator takes the records of one input to a runs.File, which says how those without keys are known.
// It names each record as it is read, and keeps those that are set aside until the input has ended.
type locator struct {
	agent   *Agent
	source  *recordSource
	file    *runs.File
	scratch *store.Scratch
	shapes  []namer

	read  int64 // how many records have been read
	taken int64 // the number of the last one that was taken back from the scratch
}

// namer fingerprints records in one shape.
type namer struct {
	fingerprint func(Record) string
	hasKey      bool
}

// namedRecord is a record on its way to a slot. Without names, its key or its job is all that it needs.
type namedRecord struct {
	Record
	number int64
	names  []runs.Name
}

// openLocator returns nil if the input needs none: its records are run each time, or they have always had keys.
func (a *Agent) openLocator(ctx context.Context, source *recordSource) (*locator, error) {
	if source.rule == runs.EachTime {
		return nil, nil
	}
	hasJobs, err := store.Read(ctx, a.store, a.id, runs.HasJobs)
	if err == nil && hasJobs {
		err = a.store.UpdateInBulk(ctx, []string{a.id}, runs.AdoptJobs)
	}
	if err != nil {
		return nil, err
	}
	layout := a.current.Load().layout
	shapes, err := a.shapes(ctx, layout)
	if err != nil || len(shapes) == 0 {
		return nil, err
	}
	l := &locator{agent: a, source: source, file: runs.NewFile()}
	for _, shape := range shapes {
		l.shapes = append(l.shapes, namer{fingerprint: source.fingerprinter(shape), hasKey: len(layout.Key) > 0 && shape.Has(layout.Key)})
	}
	if l.scratch, err = store.OpenScratch(); err != nil {
		return nil, err
	}
	return l, nil
}

// shapes returns those that the agent's records have been named in. For a layout without a key, its own comes first.
func (a *Agent) shapes(ctx context.Context, layout input.Layout) ([]input.Shape, error) {
	shapes, err := store.Read(ctx, a.store, a.id, runs.Shapes)
	if err != nil || len(layout.Key) > 0 {
		return shapes, err
	}
	current := layout.Shape()
	if at := slices.IndexFunc(shapes, func(s input.Shape) bool { return s.String() == current.String() }); at >= 0 {
		shapes[0], shapes[at] = shapes[at], shapes[0]
		return shapes, nil
	}
	return slices.Insert(shapes, 0, current), a.store.Update(ctx, a.id, func(tx *store.Tx) error {
		runs.AddShape(tx, current)
		return nil
	})
}

func (l *locator) close() {
	if l != nil {
		l.scratch.Close()
	}
}

// name must be given each record as soon as it is read. A nil locator gives no names.
func (l *locator) name(record Record) (namedRecord, error) {
	named := namedRecord{Record: record}
	if l == nil || record.Err != nil {
		return named, nil //nolint:nilerr // a record that cannot be read fails alone
	}
	l.read++
	named.number = l.read
	for _, shape := range l.shapes {
		text, err := runs.NameOf(l.scratch, "", shape.fingerprint(record))
		if err != nil {
			return named, err
		}
		named.names = append(named.names, runs.Name{Text: text, HasKey: shape.hasKey})
	}
	return named, nil
}

// keptRecord is a namedRecord as the scratch holds it.
type keptRecord struct {
	Line  int
	Key   []byte
	Value []byte
	Names []runs.Name
}

func (l *locator) setAside(record namedRecord) error {
	kept := keptRecord{Line: record.Line, Key: []byte(record.Key), Names: record.names}
	if record.Value.Defined() {
		kept.Value = value.AppendExact(nil, record.Value)
	}
	text, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return l.scratch.Put(record.number, text)
}

// end says that every record of the input has been located once.
func (l *locator) end(ctx context.Context) error {
	return l.agent.store.Update(context.WithoutCancel(ctx), l.agent.id, l.file.End)
}

// nextAside returns the records that were set aside, in the order of the input, and then io.EOF.
func (l *locator) nextAside() (namedRecord, error) {
	number, text, err := l.scratch.After(l.taken)
	if err != nil {
		return namedRecord{}, err
	}
	if number == 0 {
		return namedRecord{}, io.EOF
	}
	l.taken = number
	var kept keptRecord
	if err := json.Unmarshal(text, &kept); err != nil {
		return namedRecord{}, err
	}
	record := namedRecord{Record: Record{Line: kept.Line, Key: string(kept.Key)}, number: number, names: kept.Names}
	if kept.Value != nil {
		record.Value, err = value.ParseExact(kept.Value)
	}
	return record, err
}

// placed gives the records of the input with their places, for a queue whose workers see one record at a time.
func (l *locator) placed(ctx context.Context) func() (Record, error) {
	next := func() (namedRecord, error) {
		record, err := l.source.next()
		if err != nil {
			return namedRecord{}, err
		}
		return l.name(record)
	}
	var ready []Record
	inputEnded, exhausted := false, false
	return func() (Record, error) {
		for len(ready) == 0 {
			var err error
			switch {
			case exhausted && inputEnded:
				return Record{}, io.EOF
			case exhausted:
				next, inputEnded, exhausted = l.nextAside, true, false
				err = l.end(ctx)
			default:
				ready, exhausted, err = l.placeSome(ctx, next)
			}
			if err != nil {
				return Record{}, err
			}
		}
		record := ready[0]
		ready = ready[1:]
		return record, nil
	}
}

// placeSome locates the next few records in one transaction, and returns those that are not set aside.
func (l *locator) placeSome(ctx context.Context, next func() (namedRecord, error)) (placed []Record, exhausted bool, err error) {
	const mostRecords = 256
	var some []namedRecord
	for len(some) < mostRecords && !exhausted {
		record, err := next()
		switch {
		case errors.Is(err, io.EOF):
			exhausted = true
		case err != nil:
			return nil, false, err
		default:
			some = append(some, record)
		}
	}
	err = l.agent.store.Update(ctx, l.agent.id, func(tx *store.Tx) error {
		for _, record := range some {
			if record.names == nil {
				placed = append(placed, record.Record)
				continue
			}
			location, err := l.file.Locate(tx, record.Key, record.names)
			if err != nil {
				return err
			}
			record.Place = location.Place
			if location.Slot != "" {
				placed = append(placed, record.Record)
			} else if err := l.setAside(record); err != nil {
				return err
			}
		}
		return nil
	})
	return placed, exhausted, err
}
