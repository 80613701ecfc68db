package audit

import (
	"crypto/sha256"
	"encoding/json"
	"hash"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
)

// Erasing changes no hash, so the hashes cannot tell an erasure from text that somebody has dropped from an export. Therefore each
// erased record names a later one, which the owner has signed, and which holds a hash of all the lines that it left.
// For a record of format 1, whose own hash can no longer be checked, that also vouches for its time, kind and run.

// ErasureKind is the kind of the record that answers for erased ones. Its body holds an Erasure, under "act".
const ErasureKind = "erase"

// Erasure says what was erased from a chain.
type Erasure struct {
	Records int64 `json:"records"`
	// Lines is the SHA-256 of the SHA-256s of the erased lines, in their order.
	Lines Hash `json:"lines"`
}

// Eraser erases records in one transaction, under the next record that is appended.
type Eraser struct {
	tx    *store.Tx
	by    int64
	lines map[int64]Hash // by the record's number
}

// NewEraser starts an erasure.
func NewEraser(tx *store.Tx) (*Eraser, error) {
	head, err := Preceding(tx)
	return &Eraser{tx: tx, by: head.Number + 1, lines: map[int64]Hash{}}, err
}

// Erase removes a record's outside text, and the withheld values with these digests. A record is erased only once.
// Its amounts go too if one is among the late secrets of its run, since no export could tell that afterwards.
func (e *Eraser) Erase(r Record, withheld []string, late *secret.Set) {
	var outside []byte
	switch {
	case r.ErasedBy != 0:
		return
	case r.Format == 1:
		r.Body = []byte(`{}`)
	case r.whole():
		r.dropText()
		r.dropSecretAmounts(late)
		outside = packAmounts(r.digest[:], r.amounts)
	}
	r.ErasedBy = e.by
	e.lines[r.Number] = sha256.Sum256(r.appendLine(nil))
	e.tx.Queue(`UPDATE audit_records SET body = $3, outside = $4, erased_by = $5 WHERE agent = $1 AND number = $2`,
		e.tx.Agent(), r.Number, []byte(r.Body), outside, e.by)
	for _, digest := range withheld {
		e.tx.Queue(`DELETE FROM audit_withheld WHERE agent = $1 AND digest = $2`, e.tx.Agent(), digest)
	}
}

// Finish returns what the next record, of ErasureKind, must hold.
func (e *Eraser) Finish() (Erasure, error) {
	all := sha256.New()
	for _, number := range slices.Sorted(maps.Keys(e.lines)) {
		line := e.lines[number]
		all.Write(line[:])
	}
	return Erasure{Records: int64(len(e.lines)), Lines: Hash(all.Sum(nil))}, dropUnusedPieces(e.tx)
}

// RunIsErased reports whether the first record of a run has been erased.
func RunIsErased(tx *store.Tx, run string) (bool, error) {
	erasedBy, _, err := store.Find[int64](tx, `SELECT erased_by FROM audit_records WHERE agent = $1 AND run = $2
		ORDER BY run, number LIMIT 1`, tx.Agent(), run)
	return erasedBy != 0, err
}

// The kinds of the records that name the owner's first key, hand the agent to another, and end a pause.
const (
	OwnerKind      = "owner"
	RotationKind   = "rotate"
	ResumptionKind = "unpause"
)

// SignedErasure is a record of ErasureKind, with the key that the chain had named as the owner's before it.
type SignedErasure struct {
	Number    int64           `json:"-"`
	Prev      Hash            `json:"-"`
	Owner     string          `json:"-"`
	Act       json.RawMessage `json:"act"`
	Signature string          `json:"signature"`
}

// erasures holds a walk's erased records against the records that answer for them.
type erasures struct {
	erased  int64
	awaited map[int64]*awaitedErasure // by its number
	owner   string
	signed  []SignedErasure
}

type awaitedErasure struct {
	first, records int64
	lines          hash.Hash
}

func (e *erasures) account(l link) *Fault {
	if l.erasedBy != 0 {
		e.await(l)
	}
	if e.owner == "" {
		pinned, _ := bodyOf[struct{ Key string }](l, OwnerKind)
		e.owner = pinned.Key
	}
	awaited := e.awaited[l.number]
	if awaited == nil {
		return nil
	}
	var claimed Erasure
	signed, ok := bodyOf[SignedErasure](l, ErasureKind)
	if !ok || json.Unmarshal(signed.Act, &claimed) != nil {
		return awaited.unanswered(l.number)
	}
	if claimed != (Erasure{Records: awaited.records, Lines: Hash(awaited.lines.Sum(nil))}) {
		return faultAt(awaited.first, "the erased records from %d on are not as record %d left them", awaited.first, l.number)
	}
	delete(e.awaited, l.number)
	signed.Number, signed.Prev, signed.Owner = l.number, l.prev, e.owner
	e.signed = append(e.signed, signed)
	return nil
}

func (e *erasures) await(l link) {
	if e.awaited == nil {
		e.awaited = map[int64]*awaitedErasure{}
	}
	awaited := e.awaited[l.erasedBy]
	if awaited == nil {
		awaited = &awaitedErasure{first: l.number, lines: sha256.New()}
		e.awaited[l.erasedBy] = awaited
	}
	sum := sha256.Sum256(l.line)
	awaited.lines.Write(sum[:])
	awaited.records++
	e.erased++
}

// unanswered is the fault of a chain that has ended while an erasure is awaited.
func (e *erasures) unanswered() *Fault {
	if len(e.awaited) == 0 {
		return nil
	}
	number := slices.Min(slices.Collect(maps.Keys(e.awaited)))
	return e.awaited[number].unanswered(number)
}

func (a *awaitedErasure) unanswered(number int64) *Fault {
	return faultAt(a.first, "record %d has lost its text, and record %d, which it names, is not its erasure", a.first, number)
}
