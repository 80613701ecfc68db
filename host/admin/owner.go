package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
)

// This file finds the owner's key for a verb, and hands an agent to another key.

// keyFor returns the key for an act on an agent, or on the whole store if agent is empty.
func (s *State) keyFor(ctx context.Context, agent string) (*host.OwnerKey, error) {
	if s.ownerKey != nil {
		return s.ownerKey()
	}
	key, err := owner.LoadFor(ctx, s.store, agent)
	if err == nil && key.Created != "" && s.keyMade != nil {
		s.keyMade(owner.MadeNotice(key.Created))
	}
	return key, err
}

// keyring is keyFor for a verb on several agents, which asks for a passphrase only once.
type keyring struct {
	state *State
	key   *host.OwnerKey
}

func (k *keyring) keyFor(ctx context.Context, agent string) (key *host.OwnerKey, err error) {
	if k.key == nil {
		k.key, err = k.state.keyFor(ctx, agent)
	}
	return k.key, err
}

// Rotation is what Rotate did.
type Rotation struct {
	// Agents are the agent and then its descendants.
	Agents []string `json:"agents"`
	// From and To are the fingerprints of the keys.
	From string `json:"from"`
	To   string `json:"to"`
	// Reopened counts the approvals and answers that the old key had signed and no run had used. They are pending again.
	Reopened int `json:"reopened"`
	// Left are the store's other agents that the old key still owns.
	Left []string `json:"left_with_old_key"`
}

// Rotate hands an agent to another key, under the signature of its owner's. Its descendants that have the same owner go with it,
// living or not. If Rotation.Agents is set, that has happened, and any error is about what came after.
func (s *State) Rotate(ctx context.Context, name string, to PublicKey) (Rotation, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return Rotation{}, err
	}
	family, err := store.Read(ctx, s.store, agent.ID, familyOfOneOwner)
	if err != nil {
		return Rotation{}, err
	}
	key, err := s.keyFor(ctx, agent.ID)
	if err != nil {
		return Rotation{}, err
	}
	done := Rotation{Agents: family, From: key.Public().Fingerprint(), To: to.Fingerprint(), Left: []string{}}
	err = s.store.UpdateAll(ctx, family, func(tx *store.Tx) (err error) {
		done.Reopened, err = rotateFamily(tx, family, key, to)
		return err
	})
	if err != nil {
		return Rotation{}, err
	}
	return done, s.store.View(ctx, "", func(tx *store.Tx) error {
		for _, id := range family {
			if err := keepForRecovery(tx.For(id)); err != nil {
				return err
			}
		}
		left, err := owner.AgentsOf(tx, key.Public())
		done.Left = append(done.Left, left...)
		return err
	})
}

// familyOfOneOwner returns the transaction's agent, and its descendants that have the same owner.
func familyOfOneOwner(tx *store.Tx) ([]string, error) {
	key, err := owner.Pinned(tx)
	if err != nil {
		return nil, err
	}
	if key == "" {
		return nil, fmt.Errorf("agent `%s` has no owner yet; the first key that signs for it becomes its owner's", tx.Agent())
	}
	descendants, err := registry.Descendants(tx, tx.Agent())
	if err != nil {
		return nil, err
	}
	family := []string{tx.Agent()}
	for _, member := range descendants {
		theirs, err := owner.Pinned(tx.For(member.ID))
		if err != nil {
			return nil, err
		}
		if theirs == key {
			family = append(family, member.ID)
		}
	}
	return family, nil
}

func rotateFamily(tx *store.Tx, family []string, key *host.OwnerKey, to PublicKey) (reopened int, err error) {
	descendants, err := registry.Descendants(tx, tx.Agent())
	if err != nil {
		return 0, err
	}
	owned, err := owner.AgentsOf(tx, key.Public())
	if err != nil {
		return 0, err
	}
	for _, member := range descendants {
		if slices.Contains(owned, member.ID) && !slices.Contains(family, member.ID) {
			return 0, errors.New("an agent was born meanwhile, and nothing has changed; give the same command again")
		}
	}
	for _, id := range family {
		if err := leaveGroups(tx.For(id), key); err != nil {
			return 0, err
		}
		lasting, err := lastingRecords(tx.For(id))
		if err != nil {
			return 0, err
		}
		if err := owner.Rotate(tx.For(id), key, to, lasting); err != nil {
			return 0, err
		}
		count, err := inbox.Reopen(tx.For(id))
		if err != nil {
			return 0, err
		}
		reopened += count
	}
	return reopened, nil
}

// leaveGroups takes the owner's key out of the groups in which it is an approver's too, since it is to sign nothing more.
func leaveGroups(tx *store.Tx, key *host.OwnerKey) error {
	roster, err := members.Load(tx)
	if err != nil {
		return err
	}
	for _, member := range roster {
		if member.Credential != members.SSHKey(key.Public()) {
			continue
		}
		if _, err := members.Remove(tx, key, member.Group, member.Name); err != nil {
			return err
		}
	}
	return nil
}

// lastingRecords returns the records whose signatures are checked again whenever the agent runs.
func lastingRecords(tx *store.Tx) ([]audit.Record, error) {
	signings, signingsErr := audit.OfRun(tx, layers.Topic)
	pauses, pausesErr := audit.OfRun(tx, kill.PauseTopic)
	approvers, approversErr := members.Additions(tx)
	return slices.Concat(signings, pauses, approvers), errors.Join(signingsErr, pausesErr, approversErr)
}

// saltFile keeps the salt of an agent's payment keys. Signing derives that from the first owner's key,
// so after a rotation nothing else could bring it back to a backup that is older than the signing.
func saltFile(tx *store.Tx) string { return tx.Store().AgentFile(tx.Agent(), "salt") }

// keepForRecovery writes beside the checkpoint what a recovery needs of a rotation.
func keepForRecovery(tx *store.Tx) error {
	if err := owner.KeepRotations(tx); err != nil {
		return err
	}
	terms, err := treasury.CurrentTerms(tx)
	if err != nil || terms.Salt == "" {
		return err
	}
	if marks, err := audit.MarksOf(tx); err != nil || marks.LastRotation == 0 {
		return err
	}
	return store.CreateFile(saltFile(tx), []byte(terms.Salt))
}

// restoreOwner gives the agent back to the key that it was handed to in a gap.
func restoreOwner(tx *store.Tx, gap *audit.Gap) error {
	rotated, err := owner.RestoreRotations(tx, gap.Kept.Marks)
	if err != nil || !rotated {
		return err
	}
	if _, err := inbox.Reopen(tx); err != nil {
		return err
	}
	salt, err := os.ReadFile(saltFile(tx))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	terms, err := treasury.CurrentTerms(tx)
	if err != nil {
		return err
	}
	terms.Salt = string(salt)
	return treasury.Adopt(tx, terms) // which keeps a salt that the backup has
}
