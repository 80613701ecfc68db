package owner

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// The chain says who owns an agent: its `owner` record names the first key, and each rotation the next.
// The table owner_keys is only an index, from a key to its agents.

// rotations stands where a run's id does in the records of rotation, so that they are found without reading the chain.
const rotations = "rotations"

const rotationDomain Domain = audit.RotationKind

// handover is what the old key signs in a rotation. It names no place in the chain, so that a recovery can record it again.
type handover struct {
	Agent  string    `json:"agent"`
	Serial int       `json:"serial"` // from 1
	From   PublicKey `json:"from"`
	To     PublicKey `json:"to"`
	// Kept are the old key's signatures that stay in force. No other one does, whatever time it claims.
	Kept []Signature `json:"kept,omitempty"`
}

// history is the keys that an agent has had.
type history struct {
	current   PublicKey
	handovers []handover
}

// follow returns the history after a rotation. It reports false unless the current key signed that as the agent's next.
func (h history) follow(agent string, rotation signedBody) (history, bool) {
	var next handover
	if h.current.Verify(rotationDomain, rotation.Act, rotation.Signature) != nil || json.Unmarshal(rotation.Act, &next) != nil {
		return h, false
	}
	if next.Agent != agent || next.Serial != len(h.handovers)+1 || next.From != h.current {
		return h, false
	}
	return history{current: next.To, handovers: append(slices.Clip(h.handovers), next)}, true
}

func (h history) hasRetired(key PublicKey) bool {
	return slices.ContainsFunc(h.handovers, func(past handover) bool { return past.From == key })
}

var histories = store.Hot[history]{Load: loadHistory}

func loadHistory(tx *store.Tx) (history, error) {
	first, err := firstKey(tx)
	if err != nil {
		return history{}, err
	}
	records, err := audit.OfRun(tx, rotations)
	if err != nil {
		return history{}, err
	}
	h := history{current: first}
	for _, record := range records {
		var rotation signedBody
		signed := json.Unmarshal(record.Body, &rotation) == nil
		if signed {
			h, signed = h.follow(tx.Agent(), rotation)
		}
		if !signed {
			return history{}, damaged(tx, "record %d of `%s` changes its owner's key, and the owner has not signed it",
				record.Number, tx.Agent())
		}
	}
	marks, err := audit.MarksOf(tx)
	if err != nil {
		return history{}, err
	}
	if marks.NewOwner != "" && marks.NewOwner != h.current.Fingerprint() {
		return history{}, damaged(tx, "record %d, which handed `%s` to the key %s, is gone", marks.LastRotation, tx.Agent(), marks.NewOwner)
	}
	return h, nil
}

func firstKey(tx *store.Tx) (PublicKey, error) {
	records, err := audit.OfNoRun(tx, audit.OwnerKind)
	if err != nil {
		return "", err
	}
	if len(records) > 0 {
		var first pinRecord
		err := json.Unmarshal(records[0].Body, &first)
		return first.Key, err
	}
	_, owned, err := store.Find[PublicKey](tx, `SELECT public_key FROM owner_keys WHERE agent = $1`, tx.Agent())
	if owned {
		return "", damaged(tx, "the record that names the owner of `%s` is gone", tx.Agent())
	}
	return "", err
}

func damaged(tx *store.Tx, format string, args ...any) error {
	return &store.Error{Store: tx.Store().String(), Kind: store.ErrDamaged, Cause: fmt.Errorf(format, args...)}
}

// KeyFor returns the key that a stored signature has to be from. That is the owner's, or a former owner's if the
// rotation kept this very signature in force.
func KeyFor(tx *store.Tx, signature Signature) (PublicKey, error) {
	h, err := histories.Get(tx)
	for _, past := range h.handovers {
		if slices.Contains(past.Kept, signature) {
			return past.From, nil
		}
	}
	return h.current, err
}

// Verify checks a stored signature of the owner, also one from before a rotation. It returns ErrBadSignature if that does not hold.
func Verify(tx *store.Tx, domain Domain, message []byte, signature Signature) error {
	key, err := KeyFor(tx, signature)
	if err != nil {
		return err
	}
	return key.Verify(domain, message, signature)
}

// VerifyRecord is Verify for what Record wrote. It returns the act, or ErrBadSignature.
func VerifyRecord[Act any](tx *store.Tx, record audit.Record) (act Act, err error) {
	var body signedBody
	if json.Unmarshal(record.Body, &body) != nil {
		return act, ErrBadSignature
	}
	if err := Verify(tx, Domain(record.Kind), signedAct(tx.Agent(), record.Prev, body.Act), body.Signature); err != nil {
		return act, err
	}
	err = json.Unmarshal(body.Act, &act)
	return act, err
}
