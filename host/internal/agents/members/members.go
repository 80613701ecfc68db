// Package members holds the people whom an owner has named as approvers, and the rules by which their votes count.
//
// The owner signs each change of the members into the audit chain, and each vote is a signed record there too.
// [Roster.Count] says which votes hold. It needs no store, so the live gate and the check of an export share it.
package members

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
)

// CredentialKind tells apart the ways in which a person can sign.
type CredentialKind string

const (
	// SSH is an OpenSSH Ed25519 key.
	SSH CredentialKind = "ssh"
	// WebAuthn is a passkey.
	WebAuthn CredentialKind = "passkey"
)

// Credential is what checks a person's signatures. Only the field of its kind is set.
type Credential struct {
	Kind    CredentialKind  `json:"kind"`
	Key     owner.PublicKey `json:"key,omitempty"`
	Passkey passkey.Key     `json:"passkey,omitzero"`
}

// SSHKey returns the credential of the holder of an SSH key.
func SSHKey(key owner.PublicKey) Credential { return Credential{Kind: SSH, Key: key} }

// Passkey returns the credential of the holder of a passkey.
func Passkey(key passkey.Key) Credential { return Credential{Kind: WebAuthn, Passkey: key} }

// Fingerprint names the credential to a person.
func (c Credential) Fingerprint() string {
	if c.Kind == WebAuthn {
		return c.Passkey.Fingerprint()
	}
	return c.Key.Fingerprint()
}

// sharesKeyWith also holds for two passkeys that differ only in part, since whoever enrols one chooses its id and its public key.
func (c Credential) sharesKeyWith(other Credential) bool {
	if c.Kind == WebAuthn && other.Kind == WebAuthn {
		return c.Passkey.ID == other.Passkey.ID || c.Passkey.PublicKey == other.Passkey.PublicKey
	}
	return c == other
}

// Proof is a signature, with a field for each kind of credential.
type Proof struct {
	SSH     owner.Signature   `json:"ssh,omitempty"`
	Passkey passkey.Assertion `json:"passkey,omitzero"`
}

const voteDomain owner.Domain = "vote"

// Prove signs the statement of a vote.
func Prove(key *owner.Key, statement []byte) (Proof, error) {
	signature, err := key.Sign(voteDomain, statement)
	return Proof{SSH: signature}, err
}

// Signed reports whether the holder of the credential signed exactly this statement as a vote.
func (c Credential) Signed(statement []byte, proof Proof) bool {
	switch c.Kind {
	case SSH:
		return c.Key.Verify(voteDomain, statement, proof.SSH) == nil
	case WebAuthn:
		return c.Passkey.Verify(passkey.ChallengeFor(statement), proof.Passkey) == nil
	}
	return false
}

// Member is one person in one group.
type Member struct {
	Group      string     `json:"group"`
	Name       string     `json:"name"`
	Credential Credential `json:"credential,omitzero"`
}

// Roster is all the members of an agent's groups at one moment.
type Roster []Member

// NameOf returns the name to which a credential belongs, or "".
func (r Roster) NameOf(credential Credential) string {
	for _, member := range r {
		if member.Credential == credential {
			return member.Name
		}
	}
	return ""
}

// Names lists the members of a group.
func (r Roster) Names(group string) []string {
	names := []string{}
	for _, member := range r {
		if member.Group == group {
			names = append(names, member.Name)
		}
	}
	return names
}

// Groups lists those of which the holder of a credential is a member.
func (r Roster) Groups(credential Credential) []string {
	var groups []string
	for _, member := range r {
		if member.Credential == credential {
			groups = append(groups, member.Group)
		}
	}
	return groups
}

// Admits reports whether the holder of a credential is a member of a group.
func (r Roster) Admits(group string, credential Credential) bool {
	return slices.ContainsFunc(r, func(member Member) bool { return member.Group == group && member.Credential == credential })
}

// checkNewcomer says why a member cannot join. Names and keys pair off one to one, so that nobody counts as two people.
func (r Roster) checkNewcomer(newcomer Member) error {
	for _, member := range r {
		sameName, sameKey := member.Name == newcomer.Name, member.Credential == newcomer.Credential
		switch {
		case member == newcomer:
			return fmt.Errorf("%s is a member of `%s` already", member.Name, member.Group)
		case member.Credential.sharesKeyWith(newcomer.Credential) && !sameName:
			return fmt.Errorf("the key %s is that of %s, in `%s`, and a key belongs to one name",
				member.Credential.Fingerprint(), member.Name, member.Group)
		case sameName && !sameKey:
			return fmt.Errorf("%s is in `%s` with another key, %s; to change a person's key, first remove them from each group",
				member.Name, member.Group, member.Credential.Fingerprint())
		case !sameName && strings.EqualFold(member.Name, newcomer.Name):
			return fmt.Errorf("%s is in `%s`, and two names must differ by more than their letter case", member.Name, member.Group)
		}
	}
	return nil
}

const longestName = 64

// checkSpelling keeps to names that read the same in a terminal, a page and a list.
func (m Member) checkSpelling() error {
	isWordPart := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
	isNamePart := func(r rune) bool { return isWordPart(r) || strings.ContainsRune(".-+@", r) }
	if !isSpelledWith(m.Group, isWordPart) {
		return fmt.Errorf("%q cannot be a group: write it as it stands after BY, in up to %d letters, digits and `_`", m.Group, longestName)
	}
	if !isSpelledWith(m.Name, isNamePart) {
		return fmt.Errorf("%q cannot be an approver's name: use up to %d letters, digits, `_`, `.`, `-`, `+` and `@`", m.Name, longestName)
	}
	if m.Credential.Kind != WebAuthn && (m.Credential.Kind != SSH || m.Credential.Key == "") {
		return errors.New("an approver needs an SSH key or a passkey")
	}
	return nil
}

func isSpelledWith(word string, allowed func(rune) bool) bool {
	isOther := func(r rune) bool { return !allowed(r) }
	return word != "" && utf8.RuneCountInString(word) <= longestName && !strings.ContainsFunc(word, isOther)
}
