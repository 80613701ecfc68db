package audit

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Head is the end of a chain. It is zero for an empty one.
type Head struct {
	Number int64
	Time   time.Time
	Hash   Hash
	Format int
}

// Totals are the figures that must survive the loss of records.
type Totals struct {
	Balance    value.Money `json:"balance"`
	SpentToday value.Money `json:"spent_today"` // in the 24 hours before they were set, reservations included
	SpentTotal value.Money `json:"spent_total"` // reservations included
	Violations int64       `json:"violations"`
}

// AgentState is what a checkpoint says of an agent besides its head.
type AgentState struct {
	Ended string `json:"ended,omitempty"` // the agent's state, unless it is alive
	Totals
	Marks
}

// Moved is the end after which a chain takes no more records.
const Moved = "moved"

// MaxBody is the size of the largest body.
const MaxBody = 128 << 20

// Append adds a record to the chain of the transaction's agent, and returns its number. The body is JSON,
// and run is empty for what belongs to no run. It fails with a *BehindError if the store has lost records.
func Append(tx *store.Tx, kind, run string, body []byte) (int64, error) {
	var line bytes.Buffer
	if err := json.Compact(&line, body); err != nil {
		return 0, fmt.Errorf("the body of a `%s` record is not JSON: %w", kind, err)
	}
	return AppendWithText(tx, kind, run, line.Bytes(), Removable{})
}

// AppendWithText is Append for a body that json.Marshal has spelled, which spares the writer a second look at it.
// The caller must not change the body afterwards.
func AppendWithText(tx *store.Tx, kind, run string, body []byte, parts Removable) (int64, error) {
	if len(body) > MaxBody {
		return 0, fmt.Errorf("a `%s` record of %d MiB is over the limit of %d MiB", kind, len(body)>>20, MaxBody>>20)
	}
	if !utf8.Valid(body) {
		return 0, fmt.Errorf("the body of a `%s` record is not UTF-8", kind)
	}
	if !fits(parts.Text, body) || !fits(parts.Amounts, body) {
		return 0, fmt.Errorf("the outside text of a `%s` record is not within its body", kind)
	}
	t, err := writableTip(tx)
	if err != nil {
		return 0, err
	}
	if t.Ended == Moved {
		return 0, fmt.Errorf("agent `%s` was moved to another store, and its chain goes on there", tx.Agent())
	}
	amounts := offsetsOnceErased(parts.Amounts, body, parts.Text)
	return t.extend(tx, Record{Kind: kind, Run: run, Body: body, text: parts.Text, amounts: amounts}).Number, nil
}

// extend writes a record after the tip, and returns the new one.
func (t tip) extend(tx *store.Tx, r Record) tip {
	r.Format, r.Number, r.Time, r.Prev = Format, t.Number+1, tx.Now(), t.Hash
	if r.whole() {
		rand.Read(r.salt[:])
	}
	r.Hash = r.sum()
	r.insert(tx)
	addToTail(tx, r)
	t.Head = Head{Number: r.Number, Time: r.Time, Hash: r.Hash, Format: r.Format}
	tips.Set(tx, t)
	return t
}

// AppendJSON is Append for a body that encoding/json spells.
func AppendJSON[Body any](tx *store.Tx, kind, run string, body Body) (int64, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return 0, err
	}
	return AppendWithText(tx, kind, run, text, Removable{})
}

// Last returns the head of the agent's chain.
func Last(tx *store.Tx) (Head, error) {
	t, err := tips.Get(tx)
	return t.Head, err
}

// Preceding returns the record that the next one will follow. Unlike Last, it may write one first (upgrade.go).
func Preceding(tx *store.Tx) (Head, error) {
	t, err := writableTip(tx)
	return t.Head, err
}

// SetTotals gives checkpoints the agent's figures. Call it in every transaction that changes them.
func SetTotals(tx *store.Tx, totals Totals) error {
	return amend(tx, func(s *AgentState) { s.Totals = totals })
}

// SetEnded makes checkpoints say that the agent is killed or dead, so that no restore revives it.
func SetEnded(tx *store.Tx, state string) error {
	return amend(tx, func(s *AgentState) { s.Ended = state })
}

func amend(tx *store.Tx, change func(*AgentState)) error {
	t, err := tips.Get(tx)
	if err != nil {
		return err
	}
	before := t.AgentState
	change(&t.AgentState)
	if t.AgentState != before {
		tips.Set(tx, t)
		agentStates.Set(tx, t.AgentState)
	}
	return nil
}

// OfRun returns one run's records, in order.
func OfRun(tx *store.Tx, run string) ([]Record, error) {
	return read(tx, `AND run = $2 ORDER BY run, number`, run)
}

// OfRunAndKind returns one run's records of one kind, in order.
func OfRunAndKind(tx *store.Tx, run, kind string) ([]Record, error) {
	return read(tx, `AND run = $2 AND kind = $3 ORDER BY run, number`, run, kind)
}

// OfNoRun returns the records of one kind that belong to no run, in order.
func OfNoRun(tx *store.Tx, kind string) ([]Record, error) {
	return OfRunAndKind(tx, "", kind)
}

// Recent returns up to limit records numbered below before, the newest first. A before of 0 starts at the head.
func Recent(tx *store.Tx, before int64, limit int) ([]Record, error) {
	if before <= 0 {
		before = math.MaxInt64
	}
	return read(tx, `AND number < $2 ORDER BY number DESC LIMIT $3`, before, limit)
}

// Numbered returns one record that the chain is known to have had.
func Numbered(tx *store.Tx, number int64) (Record, error) {
	records, err := read(tx, `AND number = $2`, number)
	if err != nil {
		return Record{}, err
	}
	if len(records) == 0 {
		return Record{}, damaged(tx, "record %d of `%s` is missing", number, tx.Agent())
	}
	return records[0], nil
}

// After returns up to limit records numbered above number, the oldest first.
func After(tx *store.Tx, number int64, limit int) ([]Record, error) {
	return read(tx, `AND number > $2 ORDER BY number LIMIT $3`, number, limit)
}

// OfTwoKinds is After for the records of two kinds.
func OfTwoKinds(tx *store.Tx, one, other string, number int64, limit int) ([]Record, error) {
	return read(tx, `AND number > $2 AND kind IN ($3, $4) ORDER BY number LIMIT $5`, number, one, other, limit)
}

// OfKindsBetween returns the records of some kinds that are numbered above after and up to last, in order.
func OfKindsBetween(tx *store.Tx, kinds []string, after, last int64) ([]Record, error) {
	list, args := store.List(kinds, tx.Agent(), after, last)
	return read(tx, `AND number > $2 AND number <= $3 AND kind IN `+list+` ORDER BY number`, args[1:]...)
}

// LatestOfNoRun returns the newest record of some kinds that belongs to no run, or none.
func LatestOfNoRun(tx *store.Tx, kinds ...string) ([]Record, error) {
	list, args := store.List(kinds, tx.Agent(), "")
	return read(tx, `AND run = $2 AND kind IN `+list+` ORDER BY run DESC, number DESC LIMIT 1`, args[1:]...)
}

// EachTime gives visit the number and the time of each record of two kinds, in order, up to a number. It reads no body.
func EachTime(tx *store.Tx, one, other string, last int64, visit func(number int64, at time.Time)) error {
	type dated struct {
		Number int64
		Time   time.Time
	}
	return store.Each(tx, func(r dated) error {
		visit(r.Number, r.Time)
		return nil
	}, `SELECT number, time FROM audit_records WHERE agent = $1 AND number <= $2 AND kind IN ($3, $4) ORDER BY number`,
		tx.Agent(), last, one, other)
}

// FirstOfRun returns the record that opens a run, or none.
func FirstOfRun(tx *store.Tx, run string) ([]Record, error) {
	return read(tx, `AND run = $2 ORDER BY run, number LIMIT 1`, run)
}

// Unerased is After for the records of one kind that have not been erased.
func Unerased(tx *store.Tx, kind string, number int64, limit int) ([]Record, error) {
	return read(tx, `AND number > $2 AND kind = $3 AND erased_by = 0 ORDER BY number LIMIT $4`, number, kind, limit)
}

// read refuses an edited record, so that nothing is replayed or shown from one.
func read(tx *store.Tx, condition string, args ...any) ([]Record, error) {
	rows, err := store.All[row](tx, selectRows+condition, append([]any{tx.Agent()}, args...)...)
	if err != nil {
		return nil, err
	}
	records, pieces := make([]Record, len(rows)), pieceCache{}
	for i := range rows {
		if records[i], err = rows[i].record(tx, pieces); err != nil {
			return nil, err
		}
		if !records[i].intact() {
			return nil, damaged(tx, "record %d of `%s` was changed after it was written", records[i].Number, tx.Agent())
		}
	}
	return records, nil
}

func damaged(tx *store.Tx, format string, args ...any) error {
	return &store.Error{Store: tx.Store().String(), Kind: store.ErrDamaged, Cause: fmt.Errorf(format, args...)}
}
