package members

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// The members have no table. They are what the chain's changes add up to, so no edit makes or brings back one and leaves the chain whole.

// Topic stands where a run's id does in the records of those changes, so that they are found without reading the chain.
const Topic = "approvers"

// changeKind is the kind of the record in which the owner signs a change.
const changeKind = "approver"

// The changes.
const (
	added   = "add"
	removed = "remove"
)

// change is the act that the owner signs. It names its agent, since an export does so only in its last line.
type change struct {
	Agent  string `json:"agent"`
	Change string `json:"change"`
	Member
}

// signedChange is the body of a record of changeKind.
type signedChange struct {
	Act       json.RawMessage `json:"act"`
	Signature owner.Signature `json:"signature"`
}

func readChange(body []byte) (signed signedChange, act change, err error) {
	if err := json.Unmarshal(body, &signed); err != nil {
		return signed, act, err
	}
	err = json.Unmarshal(signed.Act, &act)
	return signed, act, err
}

// Load returns the members of the transaction's agent, by group and name. One whom the owner's signature does not bear out is nobody.
func Load(tx *store.Tx) (Roster, error) {
	records, err := Additions(tx)
	if err != nil {
		return nil, err
	}
	roster := Roster{}
	for _, record := range records {
		act, err := owner.VerifyRecord[change](tx, record)
		if errors.Is(err, owner.ErrBadSignature) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if roster.checkNewcomer(act.Member) == nil {
			roster = append(roster, act.Member)
		}
	}
	slices.SortFunc(roster, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name)) })
	return roster, nil
}

// Additions returns the records that add a member and that no later one has undone, in order. It checks no signature.
// A removal needs none to be obeyed, so only these must outlast a rotation of the owner's key.
func Additions(tx *store.Tx) ([]audit.Record, error) {
	records, err := audit.OfRunAndKind(tx, Topic, changeKind)
	if err != nil {
		return nil, err
	}
	standing := map[Member]audit.Record{}
	for _, record := range records {
		_, act, err := readChange(record.Body)
		if err != nil {
			return nil, unreadable(tx, record, err)
		}
		if act.Change == added {
			standing[act.Member] = record
		} else {
			delete(standing, act.Member)
		}
	}
	return slices.SortedFunc(maps.Values(standing), func(a, b audit.Record) int { return cmp.Compare(a.Number, b.Number) }), nil
}

func unreadable(tx *store.Tx, record audit.Record, cause error) error {
	return fmt.Errorf("record %d of `%s` cannot be read: %w", record.Number, tx.Agent(), cause)
}

// Add signs a member in, as the owner. That closes their invitation to the group, if they have one.
func Add(tx *store.Tx, key *owner.Key, member Member) error {
	if err := checkAddition(tx, key, member); err != nil {
		return err
	}
	if _, err := Withdraw(tx, member.Group, member.Name); err != nil {
		return err
	}
	return sign(tx, key, added, member)
}

func checkAddition(tx *store.Tx, key *owner.Key, member Member) error {
	if err := member.checkSpelling(); err != nil {
		return err
	}
	if err := kill.Check(tx); err != nil {
		return err
	}
	if err := owner.Pin(tx, key.Public()); err != nil {
		return err
	}
	roster, err := Load(tx)
	if err != nil {
		return err
	}
	return roster.checkNewcomer(member)
}

// Remove signs a person out of one group, as the owner. If they are only invited, it withdraws that, and they have no credential.
func Remove(tx *store.Tx, key *owner.Key, group, name string) (Member, error) {
	roster, err := Load(tx)
	if err != nil {
		return Member{}, err
	}
	for _, member := range roster {
		if member.Group == group && strings.EqualFold(member.Name, name) {
			return member, sign(tx, key, removed, member)
		}
	}
	if err := owner.Pin(tx, key.Public()); err != nil {
		return Member{}, err
	}
	withdrawn, err := Withdraw(tx, group, name)
	if err != nil {
		return Member{}, err
	}
	if len(withdrawn) > 0 {
		return Member{Group: group, Name: withdrawn[0].Name}, nil
	}
	return Member{}, fmt.Errorf("%q is no member of %q; `agentl approver list %s` shows who is", name, group, tx.Agent())
}

// RemoveAll signs everybody out, and returns who they were. It is for a store that has lost records, any of which may have been a
// removal. Nothing else could tell: the owner may have made it on a machine that has no part in the recovery.
func RemoveAll(tx *store.Tx, key *owner.Key) (Roster, error) {
	// A link may have been used or withdrawn in those records too.
	if _, err := closeInvitations(tx, func(Invitation) bool { return true }); err != nil {
		return nil, err
	}
	// Load would miss a member whose signature a rotation in the lost records has not kept, and whom the chain still shows.
	additions, err := Additions(tx)
	if err != nil {
		return nil, err
	}
	var roster Roster
	for _, record := range additions {
		_, act, err := readChange(record.Body)
		if err != nil {
			return nil, err
		}
		if err := sign(tx, key, removed, act.Member); err != nil {
			return nil, err
		}
		roster = append(roster, act.Member)
	}
	return roster, nil
}

func sign(tx *store.Tx, key *owner.Key, what string, member Member) error {
	return owner.RecordUnder(tx, key, changeKind, Topic, change{Agent: tx.Agent(), Change: what, Member: member})
}
