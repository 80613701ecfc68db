package inbox

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
)

// poll is how an open request that asks a group stood when it was read. The votes have no table: they are records of its run.
type poll struct {
	electorate
	quorums policy.Quorums
	votes   []members.Vote
	now     time.Time
}

// electorate is all who can vote on an agent's requests.
type electorate struct {
	roster members.Roster
	owner  members.Credential
}

// loadPolls gives each open request that asks a group its poll. It reads the members of an agent once.
func loadPolls(tx *store.Tx, requests ...*Request) error {
	byAgent := map[string]electorate{}
	for _, r := range requests {
		isOpen := r.State == Pending || r.State == Approved || r.State == Rejected
		if !isOpen || !r.Quorums().NamesGroup() {
			continue
		}
		tx := tx.For(r.Agent)
		voters, isKnown := byAgent[r.Agent]
		if !isKnown {
			var err error
			if voters, err = loadElectorate(tx); err != nil {
				return err
			}
			byAgent[r.Agent] = voters
		}
		votes, err := r.loadVotes(tx, voters.owner)
		if err != nil {
			return err
		}
		r.poll = &poll{electorate: voters, quorums: r.Quorums(), votes: votes, now: tx.Now()}
	}
	return nil
}

func loadElectorate(tx *store.Tx) (electorate, error) {
	roster, err := members.Load(tx)
	if err != nil {
		return electorate{}, err
	}
	pinned, err := owner.Pinned(tx)
	return electorate{roster: roster, owner: members.SSHKey(pinned)}, err
}

func (r *Request) loadVotes(tx *store.Tx, ownerNow members.Credential) ([]members.Vote, error) {
	records, err := audit.OfRunAndKind(tx, r.Run, members.VoteKind)
	if err != nil {
		return nil, err
	}
	var votes []members.Vote
	for _, record := range records {
		vote, err := members.ReadVote(record.Body)
		if err != nil {
			return nil, fmt.Errorf("the vote in record %d of `%s` is damaged: %w", record.Number, r.Agent, err)
		}
		if vote.Statement.Request != r.ID {
			continue
		}
		vote.HoldToOwner(ownerNow)
		votes = append(votes, vote)
	}
	return votes, nil
}

func (p *poll) standings() []members.Standing { return p.roster.Count(p.quorums, p.votes, p.now) }

// state is what the votes call for.
func (p *poll) state() State {
	switch {
	case members.Rejection(p.votes) != nil:
		return Rejected
	case members.Met(p.standings()):
		return Approved
	}
	return Pending
}

// gains reports whether some quorum would count one more person with this vote.
func (p *poll) gains(vote members.Vote) bool {
	with := p.roster.Count(p.quorums, append(slices.Clone(p.votes), vote), p.now)
	for i, without := range p.standings() {
		if len(with[i].ApprovedBy) > len(without.ApprovedBy) {
			return true
		}
	}
	return false
}

// approvers names each person whose vote counts.
func (p *poll) approvers() []string {
	var names []string
	for _, standing := range p.standings() {
		for _, name := range standing.ApprovedBy {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// missing is such as "the owner and 1 more of leads".
func (p *poll) missing() string {
	var words []string
	for _, standing := range p.standings() {
		switch {
		case standing.Missing == 0:
		case standing.Group == "" || len(standing.ApprovedBy) == 0:
			words = append(words, standing.Quorum().String())
		default:
			words = append(words, fmt.Sprintf("%d more of %s", standing.Missing, standing.Group))
		}
	}
	return strings.Join(words, " and ")
}
