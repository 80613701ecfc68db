package members

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/policy"
)

// Auditor follows a chain with no store. It checks that the owner signed each change of the members, that each vote is by somebody
// who then had a say, and that each action which needed a quorum had it. It remembers only the members and the unfinished runs.
type Auditor struct {
	agent  string // as the first change or vote names it
	roster Roster
	runs   map[string]requests
	found  audit.Approvals
}

// requests are those of one run that ask a group, by their ids.
type requests map[string]*request

type request struct {
	tool    string
	quorums policy.Quorums
	votes   []Vote
}

// NewAuditor starts at the first record of a chain.
func NewAuditor() audit.Auditor { return &Auditor{runs: map[string]requests{}} }

// Take checks the next record. Most are passed over without being decoded.
func (a *Auditor) Take(record audit.Passing) error {
	switch string(record.Kind) {
	case changeKind:
		return a.takeChange(record)
	case VoteKind:
		return a.takeVote(record)
	case journal.Decided{}.Kind():
		// The search leaves out the opening quote, since it is slow if it begins with so common a byte.
		if a.runs[string(record.Run)] != nil || bytes.Contains(record.Line, []byte(`quorums":`)) {
			return a.takeDecision(record)
		}
	case journal.Stopped{}.Kind():
		if a.runs[string(record.Run)] != nil {
			return a.takeStop(record)
		}
	}
	return nil
}

// Finish is told whose chain it was.
func (a *Auditor) Finish(agent string) (audit.Approvals, error) {
	if a.agent != "" && a.agent != agent {
		return a.found, fmt.Errorf("its approvers were signed for `%s`, and the chain is that of `%s`", a.agent, agent)
	}
	return a.found, nil
}

func (a *Auditor) checkAgent(agent string) error {
	if a.agent == "" {
		a.agent = agent
	}
	if agent == "" || agent != a.agent {
		return fmt.Errorf("was signed for another agent, `%s`", agent)
	}
	return nil
}

func (a *Auditor) takeChange(record audit.Passing) error {
	_, body, err := record.Decode()
	if err != nil {
		return err
	}
	signed, act, err := readChange(body)
	if err != nil || !owner.PublicKey(record.Owner).SignedAct(changeKind, act.Agent, record.Prev, signed.Act, signed.Signature) {
		return errors.New("changes the approvers, and the owner has not signed it")
	}
	if err := a.checkAgent(act.Agent); err != nil {
		return err
	}
	if act.Change != added {
		a.roster = slices.DeleteFunc(a.roster, func(member Member) bool { return member == act.Member })
		return nil
	}
	if err := a.roster.checkNewcomer(act.Member); err != nil {
		return fmt.Errorf("adds an approver who cannot be one: %w", err)
	}
	a.roster = append(a.roster, act.Member)
	return nil
}

func (a *Auditor) takeVote(record audit.Passing) error {
	_, body, err := record.Decode()
	if err != nil {
		return err
	}
	vote, err := ReadVote(body)
	if err != nil {
		return fmt.Errorf("is a vote that does not hold: %w", err)
	}
	said := vote.Statement
	if err := a.checkAgent(said.Agent); err != nil {
		return err
	}
	asked := a.runs[string(record.Run)][said.Request]
	switch {
	case asked == nil || said.Run != string(record.Run) || !asked.isSubjectOf(vote):
		return fmt.Errorf("is a vote by %s that was signed for another action", said.Voter())
	case said.AsOwner && vote.Credential != SSHKey(owner.PublicKey(record.Owner)):
		return errors.New("is a vote in the owner's name, and not by the owner's key")
	case !a.roster.MayCast(vote):
		return fmt.Errorf("is a vote by %s, whose key was then in no group that the request asks", said.Voter())
	case !record.LacksText && vote.Digest() != said.ReasonDigest:
		return fmt.Errorf("gives a reason that %s has not signed", said.Voter())
	}
	asked.votes = append(asked.votes, vote)
	a.found.Votes++
	return nil
}

// isSubjectOf reports whether a vote is on what was asked, with the same arguments as the other votes.
func (r *request) isSubjectOf(vote Vote) bool {
	subject := vote.Statement.Subject
	if len(r.votes) > 0 {
		return subject.Is(r.votes[0].Statement.Subject)
	}
	return subject.Tool == r.tool && slices.Equal(subject.Quorums, r.quorums)
}

func (a *Auditor) takeDecision(record audit.Passing) error {
	at, body, err := record.Decode()
	if err != nil {
		return err
	}
	// These are the fields of journal.Decided that no erasure touches.
	var decided struct {
		Tool    string         `json:"tool"`
		Verdict gate.Verdict   `json:"verdict"`
		Request string         `json:"request"`
		Quorums policy.Quorums `json:"quorums"`
		Retry   bool           `json:"retry"`
	}
	if err := json.Unmarshal(body, &decided); err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if decided.Retry { // the call is sent again, on the approval that first let it out
		return nil
	}
	run := string(record.Run)
	asked := a.runs[run][decided.Request]
	if asked == nil && len(decided.Quorums) == 0 {
		return nil
	}
	if asked == nil {
		asked = &request{tool: decided.Tool, quorums: decided.Quorums}
	}
	if decided.Request != "" {
		a.note(run, decided.Request, asked)
	}
	if decided.Verdict != gate.Permitted {
		return nil
	}

	// A rule may have ceased to apply since the request was made, and the request still needs all that it asked for.
	wasNotAsked := func(quorum policy.Quorum) bool { return !asked.quorums.Implies(quorum) }
	if decided.Tool != asked.tool || slices.ContainsFunc(decided.Quorums, wasNotAsked) {
		return fmt.Errorf("permits `%s` on request %s, which was for another action", decided.Tool, decided.Request)
	}
	if against := Rejection(asked.votes); against != nil {
		return fmt.Errorf("permits `%s`, which %s had rejected", decided.Tool, against.Statement.Voter())
	}
	for i := range asked.votes {
		asked.votes[i].HoldToOwner(SSHKey(owner.PublicKey(record.Owner)))
	}
	for _, standing := range a.roster.Count(asked.quorums, asked.votes, at) {
		if standing.Missing > 0 {
			had := namesOrNobody(standing.ApprovedBy)
			return fmt.Errorf("permits `%s`, which needed %s and had %s", decided.Tool, standing.Quorum(), had)
		}
	}
	a.found.Actions++
	return nil
}

func (a *Auditor) note(run, id string, asked *request) {
	if a.runs[run] == nil {
		a.runs[run] = requests{}
	}
	a.runs[run][id] = asked
}

func namesOrNobody(names []string) string {
	if len(names) == 0 {
		return "nobody"
	}
	return "only " + strings.Join(names, ", ")
}

// takeStop forgets a run that has ended.
func (a *Auditor) takeStop(record audit.Passing) error {
	_, body, err := record.Decode()
	if err != nil {
		return err
	}
	var stopped struct {
		Status journal.Status `json:"status"`
	}
	if err := json.Unmarshal(body, &stopped); err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if !stopped.Status.Unfinished() {
		delete(a.runs, string(record.Run))
	}
	return nil
}
