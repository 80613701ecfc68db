package journal

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/audit"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Entry is a run's record, decoded. Its Body is a pointer to one of this package's bodies.
type Entry struct {
	Number int64
	Time   time.Time
	Body   Body
}

var decoders = map[string]func([]byte) (Body, []*Sealed, error){
	Started{}.Kind():   decoder(func(b *Started) []*Sealed { return []*Sealed{&b.Input} }),
	Resumed{}.Kind():   decoder[Resumed](nil),
	Sensed{}.Kind():    decoder(func(b *Sensed) []*Sealed { return []*Sealed{&b.Reading} }),
	Clocked{}.Kind():   decoder[Clocked](nil),
	Figured{}.Kind():   decoder[Figured](nil),
	Received{}.Kind():  decoder(func(b *Received) []*Sealed { return each(b.Events, func(e *Event) *Sealed { return &e.Payload }) }),
	Replied{}.Kind():   decoder(func(b *Replied) []*Sealed { return []*Sealed{&b.Reply} }),
	Noticed{}.Kind():   decoder[Noticed](nil),
	Consulted{}.Kind(): decoder(func(b *Consulted) []*Sealed { return each(b.Answers, func(a *Answer) *Sealed { return &a.Answer }) }),
	Outage{}.Kind():    decoder[Outage](nil),
	Shadowed{}.Kind():  decoder[Shadowed](nil),
	Decided{}.Kind():   decoder(func(b *Decided) []*Sealed { return each(b.Args, func(a *Arg) *Sealed { return &a.Sealed }) }),
	Rechecked{}.Kind(): decoder[Rechecked](nil),
	Concluded{}.Kind(): decoder(func(b *Concluded) []*Sealed { return []*Sealed{&b.Outputs} }),
	Stopped{}.Kind():   decoder[Stopped](nil),
}

// decoder reads a body of one kind, and lists the values in it that a replay needs whole.
func decoder[B any, P interface {
	*B
	Body
}](sealed func(P) []*Sealed) func([]byte) (Body, []*Sealed, error) {
	return func(text []byte) (Body, []*Sealed, error) {
		body := P(new(B))
		if err := json.Unmarshal(text, body); err != nil || sealed == nil {
			return body, nil, err
		}
		return body, sealed(body), nil
	}
}

func each[T any](items []T, sealed func(*T) *Sealed) []*Sealed {
	all := make([]*Sealed, len(items))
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
	entries := make([]Entry, 0, len(records))
	for _, record := range records {
		decode, ours := decoders[record.Kind]
		if !ours {
			continue
		}
		body, sealed, err := decode(record.Body)
		if err == nil {
			err = reveal(tx, sealed)
		}
		if err != nil {
			return nil, fmt.Errorf("record %d of run %s: %w", record.Number, run, err)
		}
		entries = append(entries, Entry{record.Number, record.Time, body})
	}
	return entries, nil
}

func reveal(tx *store.Tx, all []*Sealed) error {
	for _, sealed := range all {
		if sealed.Withheld == "" {
			continue
		}
		text, err := audit.Reveal(tx, sealed.Withheld)
		if err != nil {
			return err
		}
		if sealed.whole, err = value.ParseExact(text); err != nil {
			return err
		}
	}
	return nil
}

// LastPermitted returns the latest decision that let an action through, or nil.
func LastPermitted(entries []Entry) *Decided {
	for _, entry := range slices.Backward(entries) {
		if decided, ok := entry.Body.(*Decided); ok && decided.Verdict == Permitted {
			return decided
		}
	}
	return nil
}
