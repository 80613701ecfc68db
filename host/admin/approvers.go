package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file holds the verbs on named approvers: the owner's, who signs them in and out, and the one verb of an approver.

type (
	// PublicKey is an SSH key as a line of authorized_keys spells it.
	PublicKey = owner.PublicKey
	// ApproverKey signs an approver's votes.
	ApproverKey = owner.Key
	// Approver is one person in one group.
	Approver = members.Member
)

// ReadPublicKey returns the public half of the Ed25519 key in a file, which may hold either half. It asks for no passphrase.
func ReadPublicKey(path string) (PublicKey, error) { return owner.ReadPublic(path) }

// OpenApproverKey returns the key in a file. Unlike OpenKey, it never makes one.
func OpenApproverKey(path string) (*ApproverKey, error) { return owner.OpenApprover(path) }

// AddApprover signs a person into a group of an agent, as the owner.
func (s *State) AddApprover(ctx context.Context, agent, group, name string, key PublicKey) (Approver, error) {
	member := Approver{Group: group, Name: name, Credential: members.SSHKey(key)}
	err := s.changeApprovers(ctx, agent, func(tx *store.Tx, ownerKey *owner.Key) error { return members.Add(tx, ownerKey, member) })
	return member, err
}

// RemoveApprover signs a person out of a group, as the owner. Their votes no longer count there, on any action that has not run.
// Of somebody who is only invited, it withdraws the invitation.
func (s *State) RemoveApprover(ctx context.Context, agent, group, name string) (member Approver, err error) {
	err = s.changeApprovers(ctx, agent, func(tx *store.Tx, ownerKey *owner.Key) (err error) {
		member, err = members.Remove(tx, ownerKey, group, name)
		return err
	})
	return member, err
}

func (s *State) changeApprovers(ctx context.Context, agent string, change func(*store.Tx, *owner.Key) error) error {
	id, key, err := s.asOwner(ctx, agent)
	if err != nil {
		return err
	}
	return s.store.Update(ctx, id, func(tx *store.Tx) error {
		if err := change(tx, key); err != nil {
			return err
		}
		return inbox.Recount(tx)
	})
}

// Approvers lists the members of an agent's groups, by group and name.
func (s *State) Approvers(ctx context.Context, name string) ([]Approver, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, s.store, agent.ID, members.Load)
}

// Vote approves or rejects an action under an approver's signature. It returns the request as the vote has left it.
func (s *State) Vote(ctx context.Context, id string, key *ApproverKey, response host.Response) (host.Request, error) {
	request, err := store.Read(ctx, s.store, "", func(tx *store.Tx) (*inbox.Request, error) { return inbox.Find(tx, id) })
	if err != nil {
		return host.Request{}, err
	}
	// Were it taken for an answer, the first key to give one would become the owner's.
	if !request.Quorums().NamesGroup() {
		return host.Request{}, fmt.Errorf("request %s asks no group: only the owner answers it, without `--key`", request.ID)
	}
	if request.LacksOwner() {
		return host.Request{}, fmt.Errorf("`%s` has no approvers yet; its owner names them with `agentl approver add`", request.Agent)
	}
	if err := run.Answer(ctx, s.store, key, request, response); err != nil {
		return host.Request{}, err
	}
	return request.View(false), nil
}

// checkApprover refuses a key that is nobody's, for which an empty inbox would be the wrong answer.
func (f InboxFilter) checkApprover(tx *store.Tx, agents []Agent) error {
	if f.Approver == "" {
		return nil
	}
	if f.Reveal {
		return errors.New("what is under NEVER SEND is not shown to an approver")
	}
	for _, agent := range agents {
		roster, err := members.Load(tx.For(agent.ID))
		if err != nil || roster.NameOf(members.SSHKey(f.Approver)) != "" {
			return err
		}
	}
	return fmt.Errorf("the key %s is that of no approver; the owner's `agentl approver add` makes one", f.Approver.Fingerprint())
}

// dismissApprovers keeps a restored database from bringing back a member who was removed.
func dismissApprovers(tx *store.Tx, key *owner.Key, recovery *Recovery) error {
	dismissed, err := members.RemoveAll(tx, key)
	if err != nil || len(dismissed) == 0 {
		return err
	}
	for _, member := range dismissed {
		recovery.Dismissed = append(recovery.Dismissed,
			registry.Dismissed{Group: member.Group, Name: member.Name, Fingerprint: member.Credential.Fingerprint()})
	}
	return inbox.Recount(tx)
}
