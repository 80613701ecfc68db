package inbox

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
)

// This file finds what asks one approver.

// ListAsking returns the oldest open requests that ask one of these groups, up to limit.
// However many ask other groups, they take no place in the list, and only a batch of them is in memory at a time.
func ListAsking(tx *store.Tx, groups []string, limit int) ([]*Request, error) {
	const (
		batchSize = 500
		next      = `WHERE agent = $1 AND state = 'pending' AND kind = 'approval' AND asked >= $2 AND (asked > $2 OR id > $3)
			ORDER BY asked, id LIMIT $4`
	)
	isWanted := func(quorum policy.Quorum) bool { return slices.Contains(groups, quorum.Group) }
	var kept []row
	var last row
	for len(kept) < limit {
		batch, err := store.All[row](tx, selectRows+next, tx.Agent(), last.Asked, last.ID, batchSize)
		if err != nil {
			return nil, err
		}
		for _, last = range batch {
			var asked struct {
				Reasons []Reason `json:"reasons"`
			}
			if err := json.Unmarshal(last.Details, &asked); err != nil {
				return nil, fmt.Errorf("request %s is damaged: %w", last.ID, err)
			}
			details := Details{Reasons: asked.Reasons}
			if len(kept) < limit && slices.ContainsFunc(details.Quorums(), isWanted) {
				kept = append(kept, last)
			}
		}
		if len(batch) < batchSize {
			break
		}
	}
	return requestsOf(tx, kept)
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
