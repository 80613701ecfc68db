package treasury

import (
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A reference of digits has up to twenty spellings with other leading zeros, and their keys lie all over the index. Most owners
// pad their references to one length, or to none. So each key notes that length, and only the lengths in use are looked up.

const (
	notPadded = 0
	// paddingUnknown is that of a key whose reference is lost or erased, or which the first release took.
	paddingUnknown = -1
)

// paddingOf returns the length of a folded reference that begins with a zero.
func paddingOf(reference string) int {
	if !strings.HasPrefix(reference, "0") {
		return notPadded
	}
	return len(reference)
}

func (e *Entry) padding() int {
	if e.Kind == KindLost || e.Erased {
		return paddingUnknown
	}
	return paddingOf(gate.Fold(e.Reference))
}

// paddings bound those of all the keys in the store, leaving out notPadded.
type paddings struct{ Least, Most int }

func (p paddings) mayHold(padding int) bool {
	return padding == notPadded || p.Least == paddingUnknown || p.Least <= padding && padding <= p.Most
}

// paidLookalike reports whether the lineage or a forebear has reserved or settled one of the payment's lookalikes.
func (t *Terms) paidLookalike(tx *store.Tx, p *gate.Payment) (bool, error) {
	lookalikes := p.Lookalikes()
	if len(lookalikes) == 0 {
		return false, nil
	}
	inUse, err := store.One[paddings](tx, `SELECT
		(SELECT MIN(padded_to) FROM treasury_payments WHERE padded_to <> 0),
		(SELECT MAX(padded_to) FROM treasury_payments WHERE padded_to <> 0)`)
	if err != nil {
		return false, err
	}
	var keys []string
	for _, other := range lookalikes {
		if !inUse.mayHold(paddingOf(other.Reference)) {
			continue
		}
		keys = append(keys, t.keyOf(other))
		for _, forebear := range t.Forebears {
			keys = append(keys, forebear.keyOf(other))
		}
	}
	if len(keys) == 0 {
		return false, nil
	}
	list, args := store.List(keys)
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM treasury_payments WHERE payment IN `+list+`)`, args...)
}
