package members

import (
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/lang/policy"
)

// This file words a Standing, for the terminal, the console and the notify hook alike.

// Quorum is who must approve.
func (s Standing) Quorum() policy.Quorum { return policy.Quorum{Group: s.Group, Count: s.Count} }

// TooFew reports whether the group lacks the members to meet its quorum.
func (s Standing) TooFew() bool { return s.Group != "" && len(s.Others) < s.Missing }

// String is such as "2 of leads: approved by ann; waits for 1 of bob, cy".
func (s Standing) String() string {
	if s.Group == "" && s.Missing > 0 {
		return "the owner, who has not approved"
	}
	if s.Group == "" {
		return "the owner, who has approved"
	}
	text := s.Quorum().String() + ": nobody has approved"
	if len(s.ApprovedBy) > 0 {
		text = fmt.Sprintf("%s: approved by %s", s.Quorum(), strings.Join(s.ApprovedBy, ", "))
	}
	switch {
	case s.Missing == 0:
		return text
	case s.TooFew():
		return fmt.Sprintf("%s; the group is %d short, until the owner's `agentl approver add`", text, s.Missing-len(s.Others))
	}
	return fmt.Sprintf("%s; waits for %d of %s", text, s.Missing, strings.Join(s.Others, ", "))
}
