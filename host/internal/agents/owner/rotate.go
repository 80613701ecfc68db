package owner

// A rotation is a record in the chain, which a restore can lose. So it is also kept in a file beside the checkpoint,
// from which a recovery records it again. The old key's signature on it is all the authority that this needs.

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Rotate hands the transaction's agent from its owner's key to another. Of the old key's signatures, only those in the
// lasting records stay in force for Verify.
func Rotate(tx *store.Tx, key *Key, to PublicKey, lasting []audit.Record) error {
	h, err := histories.Get(tx)
	if err != nil {
		return err
	}
	if err := h.check(tx.Agent(), key.Public()); err != nil {
		return err
	}
	if to == h.current {
		return fmt.Errorf("agent `%s` belongs to the key %s already", tx.Agent(), to.Fingerprint())
	}
	if h.hasRetired(to) {
		return fmt.Errorf("the key %s has owned `%s` before, and a retired key never comes back", to.Fingerprint(), tx.Agent())
	}
	// Only a checkpoint keeps a restore from giving the agent back to the old key.
	if err := audit.CheckKey(tx); err != nil {
		return err
	}
	kept, err := h.signaturesIn(lasting)
	if err != nil {
		return err
	}
	act, err := json.Marshal(handover{Agent: tx.Agent(), Serial: len(h.handovers) + 1, From: h.current, To: to, Kept: kept})
	if err != nil {
		return err
	}
	signature, err := key.Sign(rotationDomain, act)
	if err != nil {
		return err
	}
	return recordRotation(tx, signedBody{Act: act, Signature: signature})
}

// signaturesIn returns the signatures in the records, but for those that an earlier rotation has kept.
func (h history) signaturesIn(records []audit.Record) ([]Signature, error) {
	var found []Signature
	for _, record := range records {
		var body signedBody
		if err := json.Unmarshal(record.Body, &body); err != nil {
			return nil, fmt.Errorf("record %d: %w", record.Number, err)
		}
		keeps := func(past handover) bool { return slices.Contains(past.Kept, body.Signature) }
		if body.Signature != "" && !slices.ContainsFunc(h.handovers, keeps) {
			found = append(found, body.Signature)
		}
	}
	return found, nil
}

func recordRotation(tx *store.Tx, rotation signedBody) error {
	before, err := histories.Get(tx)
	if err != nil {
		return err
	}
	after, signed := before.follow(tx.Agent(), rotation)
	if !signed {
		return ErrBadSignature
	}
	number, err := audit.AppendJSON(tx, audit.RotationKind, rotations, rotation)
	if err != nil {
		return err
	}
	histories.Set(tx, after)
	tx.Queue(`UPDATE owner_keys SET public_key = $2 WHERE agent = $1`, tx.Agent(), after.current)
	return audit.Mark(tx, func(m *audit.Marks) { m.LastRotation, m.NewOwner = number, after.current.Fingerprint() })
}

func rotationFile(s *store.Store, agent string, serial int) string {
	return s.AgentFile(agent, fmt.Sprintf("rotation-%d", serial))
}

// KeepRotations gives each rotation of the transaction's agent its file on this machine. They must have been committed.
func KeepRotations(tx *store.Tx) error {
	records, err := audit.OfRun(tx, rotations)
	if err != nil {
		return err
	}
	for i, record := range records {
		path := rotationFile(tx.Store(), tx.Agent(), i+1)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if err := store.CreateFile(path, record.Body); err != nil {
			return fmt.Errorf("keeping the rotation of `%s` outside the database: %w", tx.Agent(), err)
		}
	}
	return nil
}

// keptRotation reads the file of one rotation, and reports false if there is none. It checks no signature.
func keptRotation(path string) (rotation signedBody, claim handover, found bool, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return rotation, claim, false, nil
	}
	if err != nil {
		return rotation, claim, false, err
	}
	if json.Unmarshal(text, &rotation) != nil || json.Unmarshal(rotation.Act, &claim) != nil {
		return rotation, claim, false, fmt.Errorf("%s is not the record of a rotation", path)
	}
	return rotation, claim, true, nil
}

// RestoreRotations records again the rotations that a chain has lost, and reports whether there were any.
// It fails if the checkpoint knows of one that it cannot bring back, since the old key would then own the agent again.
func RestoreRotations(tx *store.Tx, vouched audit.Marks) (restored bool, err error) {
	for {
		h, err := histories.Get(tx)
		if err != nil {
			return false, err
		}
		path := rotationFile(tx.Store(), tx.Agent(), len(h.handovers)+1)
		rotation, claim, found, err := keptRotation(path)
		if err != nil {
			return false, err
		}
		if !found && vouched.NewOwner != "" && !h.wasHandedTo(vouched.NewOwner) {
			return false, fmt.Errorf("`%s` was handed to the key %s, and %s, which holds that rotation, is missing; "+
				"copy it from the machine on which the key was rotated", tx.Agent(), vouched.NewOwner, path)
		}
		if !found {
			return restored, nil
		}
		if h.current == "" { // the backup is older than the owner's first act
			if err := Pin(tx, claim.From); err != nil {
				return false, err
			}
		}
		if err := recordRotation(tx, rotation); err != nil {
			return false, fmt.Errorf("the rotation in %s: %w", path, err)
		}
		restored = true
	}
}

func (h history) wasHandedTo(fingerprint string) bool {
	return slices.ContainsFunc(h.handovers, func(past handover) bool { return past.To.Fingerprint() == fingerprint })
}

// wasRetired reports whether this machine knows of a rotation away from a key, which a restored database may have forgotten.
func wasRetired(s *store.Store, agent string, key PublicKey) (bool, error) {
	for serial := 1; ; serial++ {
		_, claim, found, err := keptRotation(rotationFile(s, agent, serial))
		if !found || claim.From == key {
			return found, err
		}
	}
}
