package admin

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/source"
)

// This file holds the owner's verbs on approvers who sign with a passkey. The step between them, enrolling, is the console's.

// Invitation is a person whose passkey the owner has not yet confirmed.
type Invitation = members.Invitation

// Invited is what InviteApprover did: either it made a link, or it added the person with the passkey that they have already.
type Invited struct {
	Link       string     `json:"link,omitempty"`
	Invitation Invitation `json:"invited,omitzero"`
	Added      Approver   `json:"added,omitzero"`
}

// InviteApprover makes the one-time link at which a person enrols a passkey. The console's address defaults to the host file's.
// Somebody who has a passkey in another of the agent's groups needs no link, and is added at once.
func (s *State) InviteApprover(ctx context.Context, agent, group, name, console string) (invited Invited, err error) {
	found, err := s.Find(ctx, agent)
	if err != nil {
		return Invited{}, err
	}
	site, siteErr := s.consoleSite(ctx, found, console)
	err = s.changeApprovers(ctx, agent, func(tx *store.Tx, key *owner.Key) error {
		roster, err := members.Load(tx)
		if err != nil {
			return err
		}
		for _, member := range roster {
			// With another address stated, the owner wants another passkey, and Invite says how to get one.
			isSameSite := console == "" || member.Credential.Passkey.Site == site
			if member.Name == name && member.Credential.Kind == members.WebAuthn && isSameSite {
				invited = Invited{Added: Approver{Group: group, Name: name, Credential: member.Credential}}
				return members.Add(tx, key, invited.Added)
			}
		}
		if siteErr != nil {
			return siteErr
		}
		invitation, secret, err := members.Invite(tx, key, group, name, site)
		// A browser sends a fragment to no server, so the secret is in no proxy's log.
		fragment := url.Values{"agent": {tx.Agent()}, "secret": {secret}}
		invited = Invited{Link: site.Origin + "/enrol#" + fragment.Encode(), Invitation: invitation}
		return err
	})
	if err != nil {
		return Invited{}, err
	}
	return invited, nil
}

// consoleSite returns where the agent's approvers open the console.
func (s *State) consoleSite(ctx context.Context, agent Agent, stated string) (passkey.Site, error) {
	if stated != "" {
		return passkey.SiteAt(stated)
	}
	text, err := hostFileOf(ctx, s.store, agent)
	if err != nil {
		return passkey.Site{}, err
	}
	src, err := source.New(hostfile.NameFor(agent.File), text)
	if err != nil {
		return passkey.Site{}, err
	}
	file, faults := hostfile.Parse(src)
	if faults.HasErrors() {
		return passkey.Site{}, errors.New(faults.Errors()[0].String())
	}
	if file.Approvals.Console == "" {
		const noAddress = "a passkey needs the console's address: give --console URL, or sign a host file with [approvals] console"
		return passkey.Site{}, errors.New(noAddress)
	}
	site, err := passkey.SiteAt(file.Approvals.Console)
	if err != nil {
		return passkey.Site{}, fmt.Errorf("the host file's [approvals] console: %w", err)
	}
	return site, nil
}

// ConfirmApprover signs a person into a group with the passkey that they have enrolled, if that has this fingerprint.
func (s *State) ConfirmApprover(ctx context.Context, agent, group, name, fingerprint string) (member Approver, err error) {
	err = s.changeApprovers(ctx, agent, func(tx *store.Tx, key *owner.Key) (err error) {
		member, err = members.Confirm(tx, key, group, name, fingerprint)
		return err
	})
	return member, err
}

// Invitations lists those whose passkey is still to be enrolled or confirmed.
func (s *State) Invitations(ctx context.Context, name string) ([]Invitation, error) {
	agent, err := s.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx, s.store, agent.ID, members.Invitations)
}
