package layers

import (
	"encoding/json"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Topic stands where a run's id does in the records of signing, so that they are found without reading the chain.
const Topic = "layers"

// Load returns the stack in force, checked against the owner's key. It is nil if the agent was never signed.
func Load(tx *store.Tx) (*Stack, error) {
	serial, err := Serial(tx)
	if err != nil {
		return nil, err
	}
	text, found, err := store.Find[[]byte](tx, `SELECT sealed FROM layers_stacks WHERE agent = $1`, tx.Agent())
	switch {
	case err != nil || !found && serial == 0:
		return nil, err
	case !found:
		return nil, &Refusal{tx.Agent(), []Fault{{Layer: wholeStack, Cause: Missing}}}
	}
	var sealed Sealed
	if err := json.Unmarshal(text, &sealed); err != nil {
		return nil, &Refusal{tx.Agent(), []Fault{{wholeStack, Changed, fmt.Sprintf("it cannot be read: %v", err)}}}
	}
	key, err := owner.KeyFor(tx, sealed.Head.Signature)
	if err != nil {
		return nil, err
	}
	return sealed.Open(key, tx.Agent(), serial)
}

// Serial returns the number of the stack in force, or 0. It comes from the audit chain, so an older stack cannot bring its own.
func Serial(tx *store.Tx) (int, error) {
	records, err := audit.OfRun(tx, Topic)
	if err != nil || len(records) == 0 {
		return 0, err
	}
	var last signed[headClaim]
	err = json.Unmarshal(records[len(records)-1].Body, &last)
	return last.Claim.Serial, err
}

// Install puts a stack in force, if the pinned key signed it as this agent's next, and records that in the chain.
func Install(tx *store.Tx, sealed *Sealed) (*Stack, error) {
	serial, err := Serial(tx)
	if err != nil {
		return nil, err
	}
	key, err := owner.Pinned(tx)
	if err != nil {
		return nil, err
	}
	stack, err := sealed.Open(key, tx.Agent(), serial+1)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(sealed)
	if err != nil {
		return nil, err
	}
	tx.Queue(`INSERT INTO layers_stacks (agent, sealed) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET sealed = $2`, tx.Agent(), text)
	_, err = audit.AppendJSON(tx, "sign", Topic, sealed.Head)
	return stack, err
}
