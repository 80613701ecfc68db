package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/agentl-dev/agentl/host/fleet"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// locator takes the records of one input to a runs.File, which says how they are known without a key, or after it has changed.
// It names each record as it is read, and keeps those that are set aside until the input has ended.
type locator struct {
	agent   *Agent
	source  *recordSource
	file    *runs.File
	scratch *store.Scratch
	shapes  []namer
	keyings runs.Keyings

	// refused counts the records that fail although they are legible.
	refused map[refusedRecord]int

	read  int64 // how many records have been read
	taken int64 // the number of the last one that was taken back from the scratch
}

// namer fingerprints records in one shape.
type namer struct {
	fingerprint func(Record) input.Fingerprint
	hasKey      bool
}

// namedRecord is a record on its way to a slot. Without a number, its key or its job is all that it needs.
type namedRecord struct {
	Record
	number     int64
	names      []runs.Name
	formerKeys []string
}

// openLocator returns nil if the input needs none: its records are run each time, or they have always had the same key.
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
	if err != nil {
		return nil, err
	}
	keyings, err := a.keyings(ctx, layout.Key)
	if err != nil || len(shapes) == 0 && len(keyings.Former) == 0 {
		return nil, err
	}
	file, err := store.Read(ctx, a.store, a.id, func(tx *store.Tx) (*runs.File, error) { return runs.NewFile(tx, keyings) })
	if err != nil {
		return nil, err
	}
	l := &locator{agent: a, source: source, file: file, keyings: keyings, refused: map[refusedRecord]int{}}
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
		return runs.AddShape(tx, current)
	})
}

// keyings returns those that the agent has had, with these columns as the present one.
func (a *Agent) keyings(ctx context.Context, columns []string) (keyings runs.Keyings, err error) {
	var known bool
	err = a.store.View(ctx, a.id, func(tx *store.Tx) (err error) {
		keyings, known, err = runs.LoadKeyings(tx, columns)
		return err
	})
	if err != nil || known {
		return keyings, err
	}
	err = a.store.UpdateInBulk(ctx, []string{a.id}, func(tx *store.Tx) (err error) {
		keyings, err = runs.AddKeying(tx, columns)
		if err != nil || len(keyings.Former) == 0 {
			return err
		}
		return refuseWhileQueued(tx)
	})
	return keyings, err
}

// refuseWhileQueued keeps the key from changing under records that have no run yet, by which the new key could find them.
func refuseWhileQueued(tx *store.Tx) error {
	if tx.Store().Pool() == nil {
		return nil
	}
	queued, err := fleet.HasUnstarted(tx)
	if err != nil || !queued {
		return err
	}
	return fmt.Errorf("`key` under [input] has changed, and records of `%s` are still queued under the former one; "+
		"give the same command again once the workers have started them all", tx.Agent())
}

func (l *locator) close() {
	if l != nil {
		l.scratch.Close()
	}
}

// name must be given each record as soon as it is read. A nil locator gives no names.
func (l *locator) name(record Record) (namedRecord, error) {
	named := namedRecord{Record: record}
	if l != nil && record.Err != nil && record.Legible {
		l.noteRefused(record)
	}
	if l == nil || record.Err != nil {
		return named, nil //nolint:nilerr // a record that cannot be read fails alone
	}
	l.read++
	named.number = l.read
	for _, shape := range l.shapes {
		fingerprint := shape.fingerprint(record)
		text, err := runs.NameOf(l.scratch, "", fingerprint.Exact)
		if err != nil {
			return named, err
		}
		named.names = append(named.names, runs.Name{Text: text, HasKey: shape.hasKey, Resaved: fingerprint.Resaved})
	}
	for _, former := range l.keyings.Former {
		named.formerKeys = append(named.formerKeys, l.source.keyBy(record, former.Columns))
	}
	return named, nil
}

func (l *locator) locate(tx *store.Tx, record namedRecord) (runs.Location, error) {
	sought := runs.Sought{Value: record.Value, Names: record.names, FormerKeys: record.formerKeys}
	if l.source.rule == runs.ByKey { // otherwise a key that an embedding program gives is only shown
		sought.Key = record.Key
	}
	return l.file.Locate(tx, sought)
}

// keptRecord is a namedRecord as the scratch holds it.
type keptRecord struct {
	Line  int
	Key   []byte
	Value []byte
	Names []runs.Name

	FormerKeys [][]byte
	Secrets    value.Exact `json:",omitzero"`
}

func (l *locator) setAside(record namedRecord) error {
	kept := keptRecord{Line: record.Line, Key: []byte(record.Key), Names: record.names, Secrets: value.Exact{Value: record.Secrets}}
	for _, key := range record.formerKeys {
		kept.FormerKeys = append(kept.FormerKeys, []byte(key))
	}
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
	refused, err := l.nameRefused()
	if err != nil {
		return err
	}
	return l.agent.store.Update(context.WithoutCancel(ctx), l.agent.id, func(tx *store.Tx) error {
		for _, names := range refused {
			err := l.file.Meet(tx, names)
			if err != nil {
				return err
			}
		}
		return l.file.End(tx)
	})
}

// finish says that the records which were set aside have been located too.
func (l *locator) finish(ctx context.Context) error {
	if l.keyings.Settled() || l.read == 0 {
		return nil
	}
	return l.agent.store.Update(context.WithoutCancel(ctx), l.agent.id, l.keyings.Settle)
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
	record.Secrets = kept.Secrets.Value
	for _, key := range kept.FormerKeys {
		record.formerKeys = append(record.formerKeys, string(key))
	}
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
				return Record{}, cmp.Or(l.finish(ctx), io.EOF)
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
			if record.number == 0 {
				placed = append(placed, record.Record)
				continue
			}
			location, err := l.locate(tx, record)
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
