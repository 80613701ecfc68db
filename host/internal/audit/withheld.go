package audit

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Withheld is a value that must stay out of the chain, which gets its Digest instead.
type Withheld struct {
	// Digest is a hash in hex, under a salt of its own: it cannot be guessed from, or matched with another.
	Digest      string
	salt, value []byte
	// Precaution marks a text that is no secret itself, and is withheld in case it repeats one.
	Precaution bool `json:"-"`
}

// Withhold hashes a value. It needs no transaction, so a record can be spelled before one begins.
func Withhold(value []byte) Withheld {
	salt := make([]byte, 16)
	rand.Read(salt)
	return Withheld{Digest: digest(salt, value), salt: salt, value: value}
}

func digest(salt, value []byte) string {
	mac := hmac.New(sha256.New, salt)
	mac.Write(value)
	return hex.EncodeToString(mac.Sum(nil))
}

// Keep stores the value in a table that is never exported. Call it in the transaction that appends its digest.
func (w Withheld) Keep(tx *store.Tx) {
	value, piece := w.value, []byte(nil)
	if len(value) >= largePiece {
		name := keepPiece(tx, value)
		value, piece = nil, name[:]
	}
	tx.Queue(`INSERT INTO audit_withheld (agent, digest, salt, value, piece, precaution) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT DO NOTHING`,
		tx.Agent(), w.Digest, w.salt, value, piece, w.Precaution)
}

// Reveal returns the value behind a digest, for replay.
func Reveal(tx *store.Tx, wanted string) ([]byte, error) {
	kept, found, err := store.Find[struct{ Salt, Value []byte }](tx,
		`SELECT salt, COALESCE((SELECT piece FROM audit_pieces WHERE agent = $1 AND name = w.piece), value)
		FROM audit_withheld w WHERE agent = $1 AND digest = $2`, tx.Agent(), wanted)
	if err == nil && (!found || digest(kept.Salt, kept.Value) != wanted) {
		return nil, &store.Error{Store: tx.Store().String(), Kind: store.ErrDamaged,
			Cause: fmt.Errorf("the withheld value %s of `%s` is missing or was changed", wanted, tx.Agent())}
	}
	return kept.Value, err
}

// Withholds reports whether the transaction's agent has ever had a secret kept out of its chain.
func Withholds(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, hasSecret, tx.Agent())
}

const hasSecret = `SELECT EXISTS (SELECT 1 FROM audit_withheld WHERE agent = $1 AND NOT precaution)`

// MarkWithholding makes Withholds true for an agent whose only secrets a restore has lost.
func MarkWithholding(tx *store.Tx) {
	Withheld{Digest: "lost", salt: []byte{}, value: []byte{}}.Keep(tx)
}

// KeepLead stores, under a name that no record has, the id of the run whose withheld values the name leads to.
func KeepLead(tx *store.Tx, name, run string) { keepNote(tx, leadPrefix+name, []byte(run)) }

// keepNote stores or replaces a value that is no secret itself, and must stay out of exports.
func keepNote(tx *store.Tx, name string, note []byte) {
	tx.Queue(`INSERT INTO audit_withheld (agent, digest, salt, value, precaution) VALUES ($1, $2, $3, $4, TRUE)
		ON CONFLICT (agent, digest) DO UPDATE SET value = excluded.value`, tx.Agent(), name, []byte{}, note)
}

const leadPrefix = "lead "

// FollowLead returns the run that KeepLead was last given for a name.
func FollowLead(tx *store.Tx, name string) (run string, found bool, err error) {
	id, found, err := store.Find[[]byte](tx, `SELECT value FROM audit_withheld WHERE agent = $1 AND digest = $2`,
		tx.Agent(), leadPrefix+name)
	return string(id), found, err
}
