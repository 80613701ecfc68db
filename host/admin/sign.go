package admin

import (
	"context"
	"errors"

	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file holds the verbs that put signed layers in force: a program, an amendment, and a child's inheritance.

// SignOptions says for whom a project is signed.
type SignOptions struct {
	// ID defaults to the name of the file's first agent.
	ID string
	// File is the path that the project was loaded from, by which the agent can be named later. It may be empty.
	File string
	// TakeOver signs for an id that belongs to another file with another host file, and makes it this file's.
	TakeOver bool
	// Tools and Sensors name what an embedding program supplies as functions, and the host file need not bind.
	Tools, Sensors []string
}

// Signing is what Sign did.
type Signing struct {
	layers.Signing
	// Fingerprint names the key that signed.
	Fingerprint string
	// Forebears are the ended ids of the same AGENT, whose references, records and lowered caps this one has inherited.
	Forebears []string
	// Groups are those of its approvers. One that is too small does not keep a program from being signed.
	Groups []Group
	Review
}

// Sign signs a program with its constitution and host file, once it passes check, test and verify. A new agent is born by it.
func (s *State) Sign(ctx context.Context, p *project.Project, options SignOptions) (Signing, error) {
	id := options.ID
	if id == "" && len(p.Program.Agents) > 0 {
		id = p.Program.Agents[0].Name.Text
	}
	if id == "" {
		if err := layers.Vet(p, nil); err != nil { // which says why the file has no agent
			return Signing{}, err
		}
	}
	key, err := s.keyFor(ctx, id)
	if err != nil {
		return Signing{}, err
	}
	provided := layers.Provided{Tools: options.Tools, Sensors: options.Sensors}
	as := layers.Enrolment{ID: options.ID, File: options.File, TakeOver: options.TakeOver}
	signing, err := layers.SignAs(ctx, s.store, key, as, p, provided)
	if err != nil {
		return Signing{}, err
	}
	review, err := s.reviewRequests(ctx, signing, p)
	if err != nil { // the signing stands, and the gate holds each approval to it
		s.warn("open requests may still show who had to approve before this signing: " + err.Error())
	}
	forebears, err := store.Read(ctx, s.store, signing.After.Agent, treasury.Forebears)
	if err != nil {
		return Signing{}, err
	}
	groups, err := s.groupsOf(ctx, signing.After.Agent, p)
	return Signing{
		Signing: signing, Fingerprint: key.Public().Fingerprint(), Forebears: forebears, Groups: groups, Review: review,
	}, err
}

// Amend signs a new source for an agent, if it touches no rule and passes check, test and verify.
// It returns the stack that is in force from the agent's next run.
func (s *State) Amend(ctx context.Context, name string, text []byte) (*layers.Stack, error) {
	id, key, err := s.asOwner(ctx, name)
	if err != nil {
		return nil, err
	}
	return lineage.Amend(ctx, s.store, key, id, text)
}

// SpawnOptions describes a child.
type SpawnOptions struct {
	// ID defaults to the parent's id and a number.
	ID string
	// Lessons is a text that is handed on to the child.
	Lessons string
}

// Birth is what Spawn did.
type Birth struct {
	Child     string      `json:"child"`
	Endowment value.Money `json:"endowment"`
	Parent    string      `json:"-"`
	// Pledged is what the parent still owes its children. It is paid as the caps allow, whenever the parent runs.
	Pledged value.Money `json:"-"`
}

// Spawn gives an agent a child, which gets half its surplus.
// If Birth.Child is set, the child was born, and any error is about what came after, such as paying its endowment.
func (s *State) Spawn(ctx context.Context, name string, options SpawnOptions) (Birth, error) {
	parent, key, err := s.asOwner(ctx, name)
	if err != nil {
		return Birth{}, err
	}
	var born lineage.Birth
	err = lineage.WithWallet(ctx, s.store, parent, func(w wallet.Wallet) (err error) {
		born, err = lineage.Spawn(ctx, s.store, key, w, parent, options.ID, options.Lessons)
		return err
	})
	if born.Child == "" {
		return Birth{}, err
	}
	status, statusErr := store.Read(ctx, s.store, parent, lineage.StatusOf)
	return Birth{Child: born.Child, Endowment: born.Endowment, Parent: parent, Pledged: status.Pledged}, errors.Join(err, statusErr)
}
