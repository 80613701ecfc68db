package members

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A passkey is made in its holder's browser, so it becomes a member's in three steps: the owner invites, the person enrols, and the
// owner confirms the fingerprint. Only the last step makes a member. Like the members, the steps are records of the chain.

// The kinds of those records. The console has no owner's key, so only the first is signed.
const (
	invitedKind  = "invitation"
	enrolledKind = "enrolment"
	closedKind   = "invitation_closed"
)

// InvitationLifetime is how long a link can be used.
const InvitationLifetime = 24 * time.Hour

// Invitation is a person whose passkey the owner has not yet confirmed.
type Invitation struct {
	Group string `json:"group"`
	Name  string `json:"name"`
	passkey.Site
	// SecretHash is the SHA-256 of the secret in the link, which is kept nowhere.
	SecretHash string    `json:"secret_hash"`
	Expires    time.Time `json:"expires"`
	// Enrolled is zero until the link has been used.
	Enrolled passkey.Key `json:"enrolled,omitzero"`
}

// IsEnrolled reports whether the link has been used.
func (i Invitation) IsEnrolled() bool { return i.Enrolled != passkey.Key{} }

// Challenge is what the new passkey must answer. It can be fixed, because the link works only once.
func (i Invitation) Challenge() passkey.Bytes {
	return passkey.ChallengeFor([]byte(enrolledKind + "\n" + i.SecretHash))
}

func (i Invitation) isFor(group, name string) bool {
	return i.Group == group && strings.EqualFold(i.Name, name)
}

// step is the body of a record that follows an invitation.
type step struct {
	SecretHash string      `json:"secret_hash"`
	Passkey    passkey.Key `json:"passkey,omitzero"`
}

func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Invitations returns those that are neither confirmed nor withdrawn, by group and name. None outlasts a rotation of the owner's key.
func Invitations(tx *store.Tx) ([]Invitation, error) {
	enrolled, err := stepsOf(tx, enrolledKind)
	if err != nil {
		return nil, err
	}
	closed, err := stepsOf(tx, closedKind)
	if err != nil {
		return nil, err
	}
	records, err := audit.OfRunAndKind(tx, Topic, invitedKind)
	if err != nil {
		return nil, err
	}
	open := []Invitation{}
	for _, record := range records {
		// A closed one is passed over before its signature is checked, since they add up over the years.
		var claimed struct {
			Act step `json:"act"`
		}
		if err := json.Unmarshal(record.Body, &claimed); err != nil {
			return nil, unreadable(tx, record, err)
		}
		if _, isClosed := closed[claimed.Act.SecretHash]; isClosed {
			continue
		}
		invitation, err := owner.VerifyRecord[Invitation](tx, record)
		if errors.Is(err, owner.ErrBadSignature) {
			continue
		}
		if err != nil {
			return nil, err
		}
		invitation.Enrolled = enrolled[invitation.SecretHash].Passkey
		open = append(open, invitation)
	}
	slices.SortFunc(open, func(a, b Invitation) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name)) })
	return open, nil
}

// stepsOf returns the steps of one kind, by the invitation that each follows.
func stepsOf(tx *store.Tx, kind string) (map[string]step, error) {
	records, err := audit.OfRunAndKind(tx, Topic, kind)
	if err != nil {
		return nil, err
	}
	steps := map[string]step{}
	for _, record := range records {
		var taken step
		if err := json.Unmarshal(record.Body, &taken); err != nil {
			return nil, unreadable(tx, record, err)
		}
		steps[taken.SecretHash] = taken
	}
	return steps, nil
}

// Invite signs an invitation as the owner, and returns the secret of its link. It replaces the person's earlier one to that group.
func Invite(tx *store.Tx, key *owner.Key, group, name string, site passkey.Site) (invitation Invitation, secret string, err error) {
	// The key is still unknown, so it differs from every member's.
	if err := checkAddition(tx, key, Member{Group: group, Name: name, Credential: Passkey(passkey.Key{Site: site})}); err != nil {
		return Invitation{}, "", err
	}
	if _, err := Withdraw(tx, group, name); err != nil {
		return Invitation{}, "", err
	}
	open, err := Invitations(tx)
	if err != nil {
		return Invitation{}, "", err
	}
	for _, other := range open {
		if strings.EqualFold(other.Name, name) {
			const onePasskey = "%s is invited to `%s`, and a name has one key; confirm that passkey first, and then add this group"
			return Invitation{}, "", fmt.Errorf(onePasskey, other.Name, other.Group)
		}
	}
	secret = rand.Text()
	expires := tx.Now().Add(InvitationLifetime).UTC().Truncate(time.Second)
	invitation = Invitation{Group: group, Name: name, Site: site, SecretHash: hashOf(secret), Expires: expires}
	return invitation, secret, owner.RecordUnder(tx, key, invitedKind, Topic, invitation)
}

// LinkError says why a link cannot be used, in words that are fit for anybody who holds it.
type LinkError string

func (e LinkError) Error() string { return string(e) }

// ErrNoSuchLink does not tell a wrong secret from a wrong agent, so that it gives away no agent's name.
const ErrNoSuchLink LinkError = "this link is not valid, or no longer; ask the owner for a new one"

// Invited returns the invitation whose link has this secret, if that can still be used.
func Invited(tx *store.Tx, secret string) (Invitation, error) {
	open, err := Invitations(tx)
	if err != nil {
		return Invitation{}, err
	}
	wanted := hashOf(secret)
	found := slices.IndexFunc(open, func(invitation Invitation) bool { return invitation.SecretHash == wanted })
	switch {
	case found < 0 || kill.Check(tx) != nil:
		return Invitation{}, ErrNoSuchLink
	case open[found].IsEnrolled():
		return Invitation{}, LinkError("this link has been used already; if that was not you, tell the owner")
	case !tx.Now().Before(open[found].Expires):
		return Invitation{}, LinkError("this link has expired; ask the owner for a new one")
	}
	return open[found], nil
}

// Enrol uses a link up for a new passkey, which can do nothing until the owner confirms it.
func Enrol(tx *store.Tx, secret string, made passkey.Creation) (passkey.Key, error) {
	invitation, err := Invited(tx, secret)
	if err != nil {
		return passkey.Key{}, err
	}
	key, err := invitation.Accept(invitation.Challenge(), made)
	if err != nil {
		return passkey.Key{}, LinkError(err.Error())
	}
	_, err = audit.AppendJSON(tx, enrolledKind, Topic, step{SecretHash: invitation.SecretHash, Passkey: key})
	return key, err
}

// Confirm signs an enrolled passkey in, as the owner. The fingerprint is what the person saw on their own screen, so neither a
// stolen link nor an edit of the store can put another key in its place.
func Confirm(tx *store.Tx, key *owner.Key, group, name, fingerprint string) (Member, error) {
	open, err := Invitations(tx)
	if err != nil {
		return Member{}, err
	}
	found := slices.IndexFunc(open, func(invitation Invitation) bool { return invitation.isFor(group, name) })
	if found < 0 {
		return Member{}, fmt.Errorf("%q has no invitation to %q; `agentl approver list %s` shows who has", name, group, tx.Agent())
	}
	invitation := open[found]
	switch {
	case !invitation.IsEnrolled():
		return Member{}, fmt.Errorf("%s has not enrolled a passkey yet", invitation.Name)
	case !strings.EqualFold(fingerprint, invitation.Enrolled.Fingerprint()) || invitation.Enrolled.Site != invitation.Site:
		const differs = "that is not the fingerprint of the passkey that was enrolled for %s; " +
			"if it is what their page shows, somebody else has used the link, so add them again for a new one"
		return Member{}, fmt.Errorf(differs, invitation.Name)
	}
	member := Member{Group: invitation.Group, Name: invitation.Name, Credential: Passkey(invitation.Enrolled)}
	return member, Add(tx, key, member)
}

// Withdraw closes a person's invitation to a group, and returns it if there was one.
func Withdraw(tx *store.Tx, group, name string) ([]Invitation, error) {
	return closeInvitations(tx, func(invitation Invitation) bool { return invitation.isFor(group, name) })
}

func closeInvitations(tx *store.Tx, chosen func(Invitation) bool) (closed []Invitation, err error) {
	open, err := Invitations(tx)
	if err != nil {
		return nil, err
	}
	for _, invitation := range open {
		if !chosen(invitation) {
			continue
		}
		if _, err := audit.AppendJSON(tx, closedKind, Topic, step{SecretHash: invitation.SecretHash}); err != nil {
			return nil, err
		}
		closed = append(closed, invitation)
	}
	return closed, nil
}
