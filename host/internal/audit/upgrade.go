package audit

import (
	"crypto/sha256"
	"encoding/json"
	"hash"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// An erased record of format 1 only claims its hash, and so cuts the chain: the hashes after it no longer hold those before it.
// Three rules keep a forger from using that, by passing some record off as one:
//
//   - Format 1 never follows a later format.
//   - The first record of a later format holds a hash of the hashes of all that came before it.
//   - A checkpoint gives the format of the record that it vouches for.

const upgradeKind = "format"

// upgrade is the body of the record with which a chain leaves format 1.
type upgrade struct {
	Hashes Hash `json:"hashes"`
}

// writableTip returns the end of the chain, at which a record of today's format can follow.
func writableTip(tx *store.Tx) (tip, error) {
	t, err := tips.Get(tx)
	if err != nil || t.Format != 1 || t.Ended == Moved {
		return t, err
	}
	hashes := sha256.New()
	err = store.Each(tx, func(h Hash) error {
		hashes.Write(h[:])
		return nil
	}, `SELECT hash FROM audit_records WHERE agent = $1 ORDER BY number`, tx.Agent())
	if err != nil {
		return t, err
	}
	body, err := json.Marshal(upgrade{Hashes: Hash(hashes.Sum(nil))})
	if err != nil {
		return t, err
	}
	return t.extend(tx, Record{Kind: upgradeKind, Body: body}), nil
}

// formats holds a walk to the first two rules.
type formats struct {
	format int       // of the last record
	hashes hash.Hash // of those of format 1
}

func (f *formats) admit(l link) *Fault {
	switch {
	case l.format < f.format:
		return faultAt(l.number, "record %d is of format %d, which cannot follow format %d", l.number, l.format, f.format)
	case l.format == 1:
		if f.hashes == nil {
			f.hashes = sha256.New()
		}
		hash := l.hash // a slice of the link's own would move every link to the heap
		f.hashes.Write(hash[:])
	case f.format == 1:
		body, ok := bodyOf[upgrade](l, upgradeKind)
		if !ok || body.Hashes != Hash(f.hashes.Sum(nil)) {
			return faultAt(l.number-1, "the records up to %d are not those that record %d followed", l.number-1, l.number)
		}
	}
	f.format = l.format
	return nil
}

// vouchesFor is the third rule. The first release wrote no format.
func (c Checkpoint) vouchesFor(hash Hash, format int) bool {
	return c.Head == hash && max(c.Format, 1) == max(format, 1)
}
