package journal

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Entry is a run's record, decoded. Its Body is a pointer to one of this package's bodies.
type Entry struct {
	Number int64
	Time   time.Time
	Body   Body
	// ErasedBy is the number of the record that erased this one's text. Of a record of format 1, that leaves an empty Body.
	ErasedBy int64
}

// Erased reports whether the entry has lost its outside text and its withheld values.
func (e Entry) Erased() bool { return e.ErasedBy != 0 }

var decoders = map[string]func([]byte) (Body, []hidden, error){
	Started{}.Kind():      decoder(func(b *Started) []hidden { return []hidden{&b.Input, &b.Preview, &b.SecretKey, &b.Secrets} }),
	Resumed{}.Kind():      decoder[Resumed](nil),
	Sensed{}.Kind():       decoder(func(b *Sensed) []hidden { return []hidden{&b.Reading, &b.Secrets, &b.Said} }),
	SensorOutage{}.Kind(): decoder(func(b *SensorOutage) []hidden { return []hidden{&b.Said} }),
	Learned{}.Kind():      decoder(func(b *Learned) []hidden { return []hidden{&b.Secrets} }),
	Clocked{}.Kind():      decoder[Clocked](nil),
	Figured{}.Kind():      decoder(func(b *Figured) []hidden { return []hidden{&b.Figures} }),
	Received{}.Kind():     decoder(func(b *Received) []hidden { return each(b.Events, func(e *Event) *Sealed { return &e.Payload }) }),
	Replied{}.Kind():      decoder(func(b *Replied) []hidden { return []hidden{&b.Reply} }),
	Noticed{}.Kind():      decoder[Noticed](nil),
	Consulted{}.Kind():    decoder(func(b *Consulted) []hidden { return each(b.Answers, func(a *Answer) *Sealed { return &a.Answer }) }),
	Outage{}.Kind():       decoder[Outage](nil),
	Shadowed{}.Kind():     decoder[Shadowed](nil),
	Decided{}.Kind(): decoder(func(b *Decided) []hidden {
		args := each(b.Args, func(a *Arg) *Sealed { return &a.Sealed })
		figures := each(b.Tallies, func(t *Tallied) *Sealed { return &t.Sealed })
		return append(slices.Concat(args, figures), &b.Payment, &b.Treasury)
	}),
	Rechecked{}.Kind(): decoder[Rechecked](nil),
	Filled{}.Kind():    decoder(func(b *Filled) []hidden { return []hidden{&b.Digest} }),
	Asked{}.Kind():     decoder(func(b *Asked) []hidden { return []hidden{&b.Said} }),
	Answered{}.Kind():  decoder(func(b *Answered) []hidden { return []hidden{&b.Said} }),
	Concluded{}.Kind(): decoder(func(b *Concluded) []hidden { return []hidden{&b.Outputs, &b.Said} }),
	Stopped{}.Kind():   decoder[Stopped](nil),
}

// decoder reads a body of one kind, and lists the values in it that a replay needs whole.
func decoder[B any, P interface {
	*B
	Body
}](sealed func(P) []hidden) func([]byte) (Body, []hidden, error) {
	return func(text []byte) (Body, []hidden, error) {
		body := P(new(B))
		if err := json.Unmarshal(text, body); err != nil || sealed == nil {
			return body, nil, err
		}
		return body, sealed(body), nil
	}
}

func each[T any](items []T, sealed func(*T) *Sealed) []hidden {
	all := make([]hidden, len(items))
	for i := range items {
		all[i] = sealed(&items[i])
	}
	return all
}

// Read returns a run's entries in order, with their withheld values at hand. It leaves out the records that
// other packages keep under the run, such as an approval's signature.
func Read(tx *store.Tx, run string) ([]Entry, error) {
	records, err := audit.OfRun(tx, run)
	if err != nil {
		return nil, err
	}
	return decodeAll(tx, run, records)
}

func decodeAll(tx *store.Tx, run string, records []audit.Record) ([]Entry, error) {
	entries := make([]Entry, 0, len(records))
	for _, record := range records {
		decode, ours := decoders[record.Kind]
		if !ours || record.ErasedWhole() && len(entries) > 0 { // the first still says when the run began
			continue
		}
		body, sealed, err := decode(record.Body)
		for i := 0; i < len(sealed) && err == nil && record.ErasedBy == 0; i++ {
			err = sealed[i].reveal(tx)
		}
		if err != nil {
			return nil, fmt.Errorf("record %d of run %s: %w", record.Number, run, err)
		}
		entries = append(entries, Entry{Number: record.Number, Time: record.Time, Body: body, ErasedBy: record.ErasedBy})
	}
	return entries, nil
}

// LastPermitted returns the latest decision that let an action through, or nil.
func LastPermitted(entries []Entry) *Decided {
	for _, entry := range slices.Backward(entries) {
		if decided, ok := entry.Body.(*Decided); ok && decided.Verdict == gate.Permitted {
			return decided
		}
	}
	return nil
}

// LastSent returns the time of the latest decision that let a call leave, other than to be sent again in doubt.
// It also returns the digest of the readings in that call's request, if any were recorded.
func LastSent(entries []Entry) (at time.Time, digest string) {
	for _, entry := range slices.Backward(entries) {
		if filled, ok := entry.Body.(*Filled); ok {
			digest = filled.Digest.Value().Str()
		}
		if decided, ok := entry.Body.(*Decided); ok && decided.Verdict == gate.Permitted && !decided.Retry {
			return entry.Time, digest
		}
	}
	return time.Time{}, ""
}

// Decode reads a record of one of this package's kinds. Its withheld values are at hand, unless it has been erased.
func Decode(tx *store.Tx, record audit.Record) (Body, error) {
	body, sealed, err := decoders[record.Kind](record.Body)
	for i := 0; i < len(sealed) && err == nil && record.ErasedBy == 0; i++ {
		err = sealed[i].reveal(tx)
	}
	if err != nil {
		return nil, unreadable(record, err)
	}
	return body, nil
}
