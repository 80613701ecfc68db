package owner

import (
	"encoding/json"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Pinned returns the key of the owner of the transaction's agent. It is empty, and verifies nothing, until the owner's first act.
func Pinned(tx *store.Tx) (PublicKey, error) {
	h, err := histories.Get(tx)
	return h.current, err
}

// pinRecord is the body of the record that names the first key.
type pinRecord struct {
	Key PublicKey `json:"key"`
}

// signedBody is the body of a record that the owner has signed.
type signedBody struct {
	Act       json.RawMessage `json:"act"`
	Signature Signature       `json:"signature"`
}

// Pin makes key the owner's if the agent has none, and fails if it has another.
func Pin(tx *store.Tx, key PublicKey) error {
	h, err := histories.Get(tx)
	if err != nil {
		return err
	}
	if h.current != "" {
		return h.check(tx.Agent(), key)
	}
	tx.Queue(`INSERT INTO owner_keys (agent, public_key) VALUES ($1, $2)`, tx.Agent(), key)
	histories.Set(tx, history{current: key})
	_, err = audit.AppendJSON(tx, audit.OwnerKind, "", pinRecord{Key: key})
	return err
}

// check fails unless key is the owner's.
func (h history) check(agent string, key PublicKey) error {
	if key == h.current {
		return nil
	}
	yours := key.Fingerprint()
	if h.hasRetired(key) {
		yours += ", which a rotation has retired"
	}
	return fmt.Errorf("agent `%s` belongs to the key %s, and yours is %s; AGENTL_OWNER_KEY names the key to use",
		agent, h.current.Fingerprint(), yours)
}

// AgentsOf returns the ids of the agents that a key owns.
func AgentsOf(tx *store.Tx, key PublicKey) ([]string, error) {
	return store.All[string](tx, `SELECT agent FROM owner_keys WHERE public_key = $1 ORDER BY agent`, key)
}

// OwnsAny fails if the store has owners and key is none of them. It guards what all agents share.
func OwnsAny(tx *store.Tx, key PublicKey) error {
	unowned, err := store.One[bool](tx, `SELECT NOT EXISTS (SELECT 1 FROM owner_keys)`)
	if err != nil || unowned {
		return err
	}
	agents, err := AgentsOf(tx, key)
	if err != nil {
		return err
	}
	for _, agent := range agents {
		if retired, err := wasRetired(tx.Store(), agent, key); err != nil || !retired {
			return err
		}
	}
	return fmt.Errorf("the key %s owns no agent in this store; AGENTL_OWNER_KEY names the key to use", key.Fingerprint())
}

// Record writes an act of the owner into the agent's chain, and fails unless key is the owner's.
// The signature covers the agent, the hash of the record before, and the act.
func Record[Act any](tx *store.Tx, key *Key, kind string, act Act) error {
	return RecordUnder(tx, key, kind, "", act)
}

// RecordUnder is Record for an act that is looked up later. The topic stands where a run's id does, so audit.OfRun finds it.
func RecordUnder[Act any](tx *store.Tx, key *Key, kind, topic string, act Act) error {
	if err := Pin(tx, key.Public()); err != nil {
		return err
	}
	head, err := audit.Preceding(tx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(act)
	if err != nil {
		return err
	}
	signature, err := key.Sign(Domain(kind), signedAct(tx.Agent(), head.Hash, text))
	if err != nil {
		return err
	}
	_, err = audit.AppendJSON(tx, kind, topic, signedBody{Act: text, Signature: signature})
	return err
}

// SignedAct reports whether the holder of p signed an act as Record does, to follow the record with the hash prev.
func (p PublicKey) SignedAct(kind, agent string, prev audit.Hash, act []byte, signature Signature) bool {
	return p.Verify(Domain(kind), signedAct(agent, prev, act), signature) == nil
}

func signedAct(agent string, prev audit.Hash, act []byte) []byte {
	return fmt.Appendf(nil, "%s\n%s\n%s", agent, prev, act)
}

// CheckErasures gives a sound chain a fault if its owner has not signed one of its erasures.
func CheckErasures(verdict *audit.Verdict) {
	if verdict.Fault != nil {
		return
	}
	for _, erasure := range verdict.Erasures {
		message := signedAct(verdict.Agent, erasure.Prev, erasure.Act)
		if PublicKey(erasure.Owner).Verify(audit.ErasureKind, message, Signature(erasure.Signature)) != nil {
			problem := fmt.Sprintf("record %d erases text, and the owner has not signed it", erasure.Number)
			verdict.Fault = &audit.Fault{Record: erasure.Number, Problem: problem}
			return
		}
	}
}
