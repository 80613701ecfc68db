package inbox

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
)

// This file finds what asks one approver.

// AsksOneOf reports whether a request asks any of these groups, or did so while it was open.
func (d *Details) AsksOneOf(groups []string) bool {
	return slices.ContainsFunc(d.Quorums(), func(quorum policy.Quorum) bool { return slices.Contains(groups, quorum.Group) })
}

// FindAsking returns a request of the transaction's agent that asks the holder of a credential, or else nil.
func FindAsking(tx *store.Tx, id string, credential members.Credential) (*Request, error) {
	found, err := query(tx, `WHERE agent = $1 AND id = $2`, tx.Agent(), id)
	if err != nil || len(found) == 0 || !found[0].Asks(credential) {
		return nil, err
	}
	return found[0], nil
}

// Awaits reports whether a yes from the holder of a credential would bring a request that asks a group any nearer to its approval.
func (r *Request) Awaits(credential members.Credential) bool {
	p := r.poll
	if p == nil {
		return false
	}
	said := members.Statement{Word: members.Approved, Name: p.roster.NameOf(credential), AsOwner: credential == p.owner, Signed: p.now}
	return p.gains(members.Vote{Credential: credential, Statement: said})
}

// CheckBallot says why a ballot would be refused, so that nobody is asked to sign in vain. Vote checks it again.
func (r *Request) CheckBallot(tx *store.Tx, ballot Ballot) error {
	return r.checkVote(tx, members.Vote{Statement: ballot.statement, Credential: ballot.credential, Remark: ballot.remark})
}
