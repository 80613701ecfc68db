package members

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/policy"
)

// Lifetime is how long after its signing an approval can be used.
const Lifetime = 24 * time.Hour

// ClockSlack allows for the signer's clock running a little ahead of the store's.
const ClockSlack = 5 * time.Minute

// Fresh reports whether an approval that was signed at one time can be used at another.
func Fresh(signed, now time.Time) bool {
	age := now.Sub(signed)
	return -ClockSlack <= age && age <= Lifetime
}

// Word is what a vote says.
type Word string

// The words.
const (
	Approved Word = "approved"
	Rejected Word = "rejected"
)

// Subject is the action that a vote is on.
type Subject struct {
	Agent   string `json:"agent"`
	Run     string `json:"run"`
	Request string `json:"request"`
	Tool    string `json:"tool"`
	// Digest is a salted hash of the exact arguments, and of the reasons that were shown.
	Digest  string         `json:"digest"`
	Quorums policy.Quorums `json:"quorums"`
}

// Is reports whether two subjects are the same.
func (s Subject) Is(other Subject) bool {
	return s.Agent == other.Agent && s.Run == other.Run && s.Request == other.Request && s.Tool == other.Tool &&
		s.Digest == other.Digest && slices.Equal(s.Quorums, other.Quorums)
}

// Statement is what a voter signs. It holds no outside text, so its signature can still be checked once its run is erased.
type Statement struct {
	Subject
	Word Word `json:"word"`
	// Name is the voter's as a member. It is empty for an owner who is in no group.
	Name string `json:"name,omitempty"`
	// AsOwner says that the key is the owner's.
	AsOwner bool `json:"as_owner,omitempty"`
	// ReasonDigest stands for the voter's own words.
	ReasonDigest string    `json:"reason_digest,omitempty"`
	Signed       time.Time `json:"signed"`
}

// Voter names who signed, for a reader.
func (s Statement) Voter() string {
	if s.Name == "" {
		return policy.Quorum{}.String()
	}
	return s.Name
}

// Remark is what a voter gave as a reason. It is outside text, and its salt is erased with it, so that no guess can be tested.
type Remark struct {
	Reason string `json:"reason,omitempty"`
	Salt   string `json:"salt,omitempty"`
}

// Digest is empty if no reason was given.
func (r Remark) Digest() string {
	if r.Reason == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(r.Salt + "\n" + r.Reason))
	return hex.EncodeToString(sum[:])
}

// VoteKind is the kind of a vote's record.
const VoteKind = "vote"

// Vote is the body of that record.
type Vote struct {
	// Text is the Statement, byte for byte as it was signed.
	Text       json.RawMessage `json:"vote"`
	Credential Credential      `json:"credential"`
	Proof      Proof           `json:"proof"`
	Remark

	// Statement is Text, decoded.
	Statement Statement `json:"-"`
}

// Kind names the record in the chain.
func (Vote) Kind() string { return VoteKind }

// HoldToOwner makes a vote the owner's only if its key still is. Like a member, the owner is whoever that is when the action runs.
func (v *Vote) HoldToOwner(ownerNow Credential) {
	v.Statement.AsOwner = v.Statement.AsOwner && v.Credential == ownerNow
}

// ErrNotSigned says that a vote is not what the holder of its credential signed.
var ErrNotSigned = errors.New("the signature is not for this vote on this action")

// ReadVote decodes the body of a vote's record, and checks its signature. Whose key that is, only a Roster can say.
func ReadVote(body []byte) (Vote, error) {
	var vote Vote
	if err := json.Unmarshal(body, &vote); err != nil {
		return Vote{}, err
	}
	if !vote.Credential.Signed(vote.Text, vote.Proof) {
		return Vote{}, ErrNotSigned
	}
	err := json.Unmarshal(vote.Text, &vote.Statement)
	return vote, err
}

// Speaks reports whether a vote's signer is one of those whom a quorum asks. The owner speaks for a group only as a member of it.
// The caller must have made sure that a vote which claims to be the owner's is.
func (r Roster) Speaks(vote Vote, quorum policy.Quorum) bool {
	if quorum.IsOwner() {
		return vote.Statement.AsOwner
	}
	return slices.Contains(r, Member{Group: quorum.Group, Name: vote.Statement.Name, Credential: vote.Credential})
}

// MayCast reports whether a vote's signer has a say on its subject. The owner can always reject.
func (r Roster) MayCast(vote Vote) bool {
	if vote.Statement.AsOwner && vote.Statement.Word == Rejected {
		return true
	}
	return slices.ContainsFunc(vote.Statement.Quorums, func(quorum policy.Quorum) bool { return r.Speaks(vote, quorum) })
}

// Standing is how far one quorum is met.
type Standing struct {
	// Group is empty where it is the owner who must approve.
	Group      string   `json:"group"`
	Count      int      `json:"count"`
	ApprovedBy []string `json:"approved_by"`
	// Missing is how many more must approve, and Others are the members who still could.
	Missing int      `json:"missing"`
	Others  []string `json:"others"`
}

// Count says how far the votes on one action meet each quorum, with these members and at this time.
// A person counts once in each quorum that asks for them.
func (r Roster) Count(quorums policy.Quorums, votes []Vote, now time.Time) []Standing {
	standings := make([]Standing, len(quorums))
	for i, quorum := range quorums {
		standing := Standing{Group: quorum.Group, Count: max(quorum.Count, 1), ApprovedBy: []string{}}
		for _, vote := range votes {
			said := vote.Statement
			holds := said.Word == Approved && Fresh(said.Signed, now) && r.Speaks(vote, quorum)
			if holds && !slices.Contains(standing.ApprovedBy, said.Voter()) {
				standing.ApprovedBy = append(standing.ApprovedBy, said.Voter())
			}
		}
		standing.Missing = max(standing.Count-len(standing.ApprovedBy), 0)
		hasApproved := func(name string) bool { return slices.Contains(standing.ApprovedBy, name) }
		standing.Others = slices.DeleteFunc(r.Names(quorum.Group), hasApproved)
		standings[i] = standing
	}
	return standings
}

// Met reports whether there are quorums, and nobody is missing from any.
func Met(standings []Standing) bool {
	return len(standings) > 0 && !slices.ContainsFunc(standings, func(s Standing) bool { return s.Missing > 0 })
}

// Rejection returns the first vote against, or nil. It holds even if its signer has been removed since.
func Rejection(votes []Vote) *Vote {
	for i := range votes {
		if votes[i].Statement.Word == Rejected {
			return &votes[i]
		}
	}
	return nil
}
