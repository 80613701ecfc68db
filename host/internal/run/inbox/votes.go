package inbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/policy"
)

// This file takes the votes on a request that asks a group. On such a request the owner's answer is a vote too.
// Voting has two steps, so that the key can be anywhere: Ballot says what to sign, and Vote checks and records it.

// Ballot is a vote that is still to be signed.
type Ballot struct {
	// Text is what to sign.
	Text []byte

	statement  members.Statement
	credential members.Credential
	remark     members.Remark
}

// Reason returns the voter's own words.
func (b Ballot) Reason() string { return b.remark.Reason }

// Ballot words the vote of the holder of a credential on the request, exactly as that was read and shown.
func (r *Request) Ballot(credential members.Credential, response Response, now time.Time) (Ballot, error) {
	if err := response.check(r); err != nil {
		return Ballot{}, err
	}
	if r.poll == nil {
		return Ballot{}, r.notOpen(r.State)
	}
	subject, err := r.subject()
	if err != nil {
		return Ballot{}, err
	}
	ballot := Ballot{credential: credential}
	if response.Reason != "" {
		ballot.remark = members.Remark{Reason: response.Reason, Salt: rand.Text()}
	}
	ballot.statement = members.Statement{
		Subject: subject, Word: members.Rejected, Name: r.poll.roster.NameOf(credential), AsOwner: credential == r.poll.owner,
		ReasonDigest: ballot.remark.Digest(), Signed: now.UTC(),
	}
	if response.Approve {
		ballot.statement.Word = members.Approved
	}
	ballot.Text, err = json.Marshal(ballot.statement)
	return ballot, err
}

// Vote records a signed ballot. The request then stands as the vote has left it.
func (r *Request) Vote(ctx context.Context, s *store.Store, ballot Ballot, proof members.Proof) error {
	vote := members.Vote{Text: ballot.Text, Credential: ballot.credential, Proof: proof, Remark: ballot.remark}
	if !vote.Credential.Signed(vote.Text, proof) || json.Unmarshal(vote.Text, &vote.Statement) != nil {
		return members.ErrNotSigned
	}
	var current *Request
	err := s.Update(ctx, r.Agent, func(tx *store.Tx) (err error) {
		if vote.Statement.AsOwner {
			if err := owner.Pin(tx, vote.Credential.Key); err != nil {
				return err
			}
		}
		// Others may have voted, or been removed, since the request was read.
		if current, err = reread(tx, r.ID); err != nil {
			return err
		}
		if err := current.checkVote(tx, vote); err != nil {
			return err
		}
		return current.recordVote(tx, vote)
	})
	if err == nil {
		r.State, r.poll = current.State, current.poll
	}
	return err
}

// voteWith takes both steps with a key that is at hand.
func (r *Request) voteWith(ctx context.Context, s *store.Store, key *owner.Key, response Response) error {
	// As with any answer, the first key to give one becomes the owner's. Such an agent has no approvers yet.
	if r.LacksOwner() {
		r.poll.owner = members.SSHKey(key.Public())
	}
	ballot, err := r.Ballot(members.SSHKey(key.Public()), response, s.Now())
	if err != nil {
		return err
	}
	proof, err := members.Prove(key, ballot.Text)
	if err != nil {
		return err
	}
	return r.Vote(ctx, s, ballot, proof)
}

func reread(tx *store.Tx, id string) (*Request, error) {
	found, err := query(tx, `WHERE agent = $1 AND id = $2`, tx.Agent(), id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("request %s is gone", id)
	}
	return found[0], nil
}

func (r *Request) checkVote(tx *store.Tx, vote members.Vote) error {
	said := vote.Statement
	// Until the action has run, one rejection still stops it.
	canStillStop := r.State == Approved && said.Word == members.Rejected
	if err := r.stillOpen(tx, canStillStop); err != nil {
		return err
	}
	subject, err := r.subject()
	switch {
	case err != nil:
		return err
	case r.poll == nil || !said.Is(subject) || said.ReasonDigest != vote.Digest() || said.AsOwner && vote.Credential != r.poll.owner:
		return members.ErrNotSigned
	case !members.Fresh(said.Signed, tx.Now()):
		return refusef("the vote was signed at %s, which is too far from the store's time", said.Signed.Format(time.RFC3339))
	case !r.poll.roster.MayCast(vote):
		return r.noSay(vote)
	case said.Word == members.Approved && !r.poll.gains(vote):
		return refusef("%s has approved request %s already, and counts once; it still needs %s", said.Voter(), r.ID, r.poll.missing())
	}
	return nil
}

// refusal says why an answer is not taken.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// IsRefusal tells a vote that was examined and refused from one that the store failed to take.
func IsRefusal(err error) bool {
	return errors.As(err, new(refusal)) || errors.Is(err, members.ErrNotSigned) || kill.Final(err)
}

// noSay explains why a vote's signer cannot answer the request.
func (r *Request) noSay(vote members.Vote) error {
	needs := fmt.Sprintf("request %s needs %s, and ", r.ID, r.Quorums())
	switch said := vote.Statement; {
	case said.AsOwner:
		return refusal(needs + "the owner counts only as a member; a member approves with `--key FILE`")
	case said.Name != "":
		return refusal(needs + said.Name + " is in no such group")
	}
	return refusef("%sthe key %s is that of no approver of `%s`, nor its owner's", needs, vote.Credential.Fingerprint(), r.Agent)
}

func (r *Request) recordVote(tx *store.Tx, vote members.Vote) error {
	if err := journal.Write(tx, r.Run, vote); err != nil {
		return err
	}
	r.poll.votes = append(r.poll.votes, vote)
	return r.settle(tx)
}

// settle gives an open request the state that its votes call for.
func (r *Request) settle(tx *store.Tx) error {
	state := r.poll.state()
	if state == r.State {
		return nil
	}
	if state == Pending {
		r.reopen(tx)
		return nil
	}
	// An approval that had fallen short, and is whole again, is still one answer in the agent's books.
	if r.answer.Signed.IsZero() || state == Rejected {
		if err := treasury.CountAnswer(tx, state == Approved); err != nil {
			return err
		}
	}
	r.State = state
	return r.save(tx, state, answer{Signed: tx.Now()})
}

// reopen makes an approval that has fallen short pending again, with the votes that it has, and has the notify hook told anew.
func (r *Request) reopen(tx *store.Tx) {
	r.move(tx, Pending)
	tx.Queue(`UPDATE inbox SET untold = TRUE, tell_at = 0 WHERE agent = $1 AND id = $2`, r.Agent, r.ID)
}

// Recount follows a change of the members, which can make an open request's approval whole or leave it short.
func Recount(tx *store.Tx) error {
	_, err := recount(tx)
	return err
}

// recount returns how many approvals have fallen short.
func recount(tx *store.Tx) (reopened int, err error) {
	open, err := query(tx, `WHERE agent = $1 AND state IN ('pending', 'approved') AND kind = 'approval'`, tx.Agent())
	if err != nil {
		return 0, err
	}
	for _, request := range open {
		if request.poll == nil {
			continue
		}
		if request.State == Approved && request.poll.state() == Pending {
			reopened++
		}
		if err := request.settle(tx); err != nil {
			return 0, err
		}
	}
	return reopened, nil
}

// spendVotes uses an approval up, if the votes for the action in hand meet every quorum with those who are members now.
func (r *Request) spendVotes(tx *store.Tx, inHand *Request) error {
	subject, err := inHand.subject()
	if err != nil {
		return err
	}
	isForAnother := func(vote members.Vote) bool { return !vote.Statement.Is(subject) }
	switch {
	case slices.ContainsFunc(r.poll.votes, isForAnother):
		r.move(tx, Void)
	case r.poll.state() == Approved:
		r.move(tx, Used)
	default:
		return r.settle(tx)
	}
	return nil
}

// Quorums returns all who must approve.
func (d *Details) Quorums() policy.Quorums {
	var all policy.Quorums
	for _, reason := range d.Reasons {
		all = all.With(reason.Quorum)
	}
	return all
}

// subject is the request as a vote names it.
func (r *Request) subject() (members.Subject, error) {
	reasons, err := json.Marshal(r.Reasons)
	digest := r.digest(r.Salt + string(reasons))
	return members.Subject{Agent: r.Agent, Run: r.Run, Request: r.ID, Tool: r.Tool, Digest: digest, Quorums: r.Quorums()}, err
}

// Asks reports whether the holder of a credential is a member of a group that the request asks.
func (r *Request) Asks(credential members.Credential) bool {
	admits := func(quorum policy.Quorum) bool { return r.poll.roster.Admits(quorum.Group, credential) }
	return r.poll != nil && slices.ContainsFunc(r.poll.quorums, admits)
}

// AsksOwnerWith reports whether a key would answer the request as its owner. If that asks no group, there is no other way to.
func (r *Request) AsksOwnerWith(key *owner.Key) bool {
	return r.poll == nil || r.poll.owner == members.SSHKey(key.Public())
}

// LacksOwner reports whether the request asks a group of an agent for which no key has signed yet.
func (r *Request) LacksOwner() bool { return r.poll != nil && r.poll.owner.Key == "" }

// AwaitsOwner reports whether a yes from the owner would bring the request any nearer to its approval.
func (r *Request) AwaitsOwner() bool { return r.poll == nil || r.Awaits(r.poll.owner) }

// Remarks says who answered a request, and with what reason. It is empty for a bare answer by the owner alone.
func (r *Request) Remarks() string {
	if r.poll == nil && r.answer.Reason != "" {
		return fmt.Sprintf("the reason given: %q", r.answer.Reason)
	}
	if r.poll == nil {
		return ""
	}
	against := members.Rejection(r.poll.votes)
	switch {
	case against == nil && r.State == Rejected:
		return ""
	case against == nil:
		return "approved by " + strings.Join(r.poll.approvers(), ", ")
	case against.Reason == "":
		return "rejected by " + against.Statement.Voter()
	}
	return fmt.Sprintf("rejected by %s: %q", against.Statement.Voter(), against.Reason)
}
