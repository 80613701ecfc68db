package console

import (
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/go-webauthn/webauthn/protocol"

	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file holds all that can be done without signing in: enrolling a passkey with a link, and signing in with one.

// The limits on those requests, which anybody may send.
const (
	maxOpenForm    = 16 << 10
	mostOpenAtOnce = 8
)

// refusal is an error whose words may be shown to somebody who is not the owner. Any other may name an agent or a database.
type refusal string

func (r refusal) Error() string { return string(r) }

// wordsFor says what went wrong to somebody who is not the owner.
func wordsFor(err error) (status int, text string) {
	if errors.As(err, new(refusal)) || errors.As(err, new(members.LinkError)) {
		return http.StatusConflict, err.Error()
	}
	return http.StatusInternalServerError, "the console cannot use its store just now; try again, or tell the owner"
}

// step serves one step of using a passkey, whose answer is JSON for the page's script.
func step[Answer any](maxBytes int64, do func(*http.Request) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !readForm(w, r, maxBytes) {
			return
		}
		answer, err := do(r)
		if err != nil {
			status, text := wordsFor(err)
			render(w, status, "outcome", receipt{Text: text})
			return
		}
		renderJSON(w, answer)
	}
}

// openStep is a step that anybody may take. Only a few are worked on at once, so that a flood leaves the store to the agents.
// The others wait in the order of their arrival: if they were refused, a flood would keep every approver out.
// The body is read first, so a slow sender holds no place.
func openStep[Answer any](s *Server, do func(*http.Request) (Answer, error)) http.HandlerFunc {
	return step(maxOpenForm, func(r *http.Request) (answer Answer, err error) {
		select {
		case s.openPlaces <- struct{}{}:
			defer func() { <-s.openPlaces }()
			return do(r)
		case <-r.Context().Done():
			return answer, r.Context().Err()
		}
	})
}

// toSign is what the script hands to navigator.credentials.get. Without an ID, the person chooses among their passkeys.
type toSign struct {
	Challenge passkey.Bytes `json:"challenge"`
	ID        passkey.Bytes `json:"id,omitempty"`
}

func (s *Server) beginSignIn(r *http.Request) (toSign, error) {
	if _, err := passkey.SiteAt(r.Header.Get("Origin")); err != nil {
		return toSign{}, refusal(err.Error())
	}
	return toSign{Challenge: s.sessions.newChallenge()}, nil
}

type signedIn struct {
	Token string `json:"token"`
}

func (s *Server) signIn(r *http.Request) (signedIn, error) {
	const stale refusal = "this sign-in took too long, has been used, or began with another process of the console; try again"
	challenge := bytesIn(r, "challenge")
	serial, isGood := s.sessions.serialOf(challenge)
	if !isGood {
		return signedIn{}, stale
	}
	var agent string
	var credential members.Credential
	err := s.config.Store.View(r.Context(), "", func(tx *store.Tx) (err error) {
		agent, credential, err = findSigner(tx, bytesIn(r, "id"), challenge, assertionIn(r))
		return err
	})
	if err != nil {
		return signedIn{}, err
	}
	token, isOpen := s.sessions.open(agent, credential, serial)
	if !isOpen {
		return signedIn{}, stale
	}
	return signedIn{Token: token}, nil
}

// findSigner returns the member whose passkey made an assertion.
func findSigner(tx *store.Tx, id, challenge passkey.Bytes, assertion passkey.Assertion) (string, members.Credential, error) {
	agents, err := registry.List(tx)
	if err != nil {
		return "", members.Credential{}, err
	}
	var damage error
	for _, agent := range agents {
		roster, err := members.Load(tx.For(agent.ID))
		damage = errors.Join(damage, err) // one agent's damage must not lock out the approvers of the others
		for _, member := range roster {
			key := member.Credential.Passkey
			if member.Credential.Kind == members.WebAuthn && key.ID == id && key.Verify(challenge, assertion) == nil {
				return agent.ID, member.Credential, nil
			}
		}
	}
	if damage != nil {
		return "", members.Credential{}, damage
	}
	return "", members.Credential{}, refusal("this passkey is no approver's; if it is new, the owner has still to confirm it")
}

// toCreate is what the script needs for navigator.credentials.create, and to tell the person what they join.
type toCreate struct {
	Agent      string                         `json:"agent"`
	Group      string                         `json:"group"`
	Name       string                         `json:"name"`
	Challenge  passkey.Bytes                  `json:"challenge"`
	Algorithms []protocol.CredentialParameter `json:"algorithms"`
}

func (s *Server) beginEnrolment(r *http.Request) (toCreate, error) {
	agent, invitation, err := s.invitationIn(r)
	if err != nil {
		return toCreate{}, err
	}
	return toCreate{
		Agent: agent, Group: invitation.Group, Name: invitation.Name, Challenge: invitation.Challenge(), Algorithms: passkey.Algorithms(),
	}, nil
}

// invitationIn only reads, so that nobody without a good link makes the store start a write.
func (s *Server) invitationIn(r *http.Request) (agent string, invitation members.Invitation, err error) {
	err = s.config.Store.View(r.Context(), "", func(tx *store.Tx) error {
		found, exists, err := registry.Find(tx, r.PostFormValue("agent"))
		if err != nil {
			return err
		}
		if !exists {
			return members.ErrNoSuchLink
		}
		agent = found.ID
		invitation, err = members.Invited(tx.For(agent), r.PostFormValue("secret"))
		return err
	})
	if err == nil && invitation.Origin != r.Header.Get("Origin") {
		err = refusal("this link works only at " + invitation.Origin)
	}
	return agent, invitation, err
}

// isStorable reports whether PostgreSQL would take a text, if only to look for it.
func isStorable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

type enrolled struct {
	Fingerprint string `json:"fingerprint"`
}

func (s *Server) enrol(r *http.Request) (enrolled, error) {
	agent, _, err := s.invitationIn(r)
	if err != nil {
		return enrolled{}, err
	}
	made := passkey.Creation{ID: bytesIn(r, "id"), ClientData: bytesIn(r, "client_data"), Attestation: bytesIn(r, "attestation")}
	var key passkey.Key
	err = s.config.Store.Update(r.Context(), agent, func(tx *store.Tx) (err error) {
		key, err = members.Enrol(tx, r.PostFormValue("secret"), made)
		return err
	})
	return enrolled{Fingerprint: key.Fingerprint()}, err
}

func bytesIn(r *http.Request, field string) passkey.Bytes {
	return passkey.Bytes(r.PostFormValue(field))
}

func assertionIn(r *http.Request) passkey.Assertion {
	return passkey.Assertion{
		AuthenticatorData: bytesIn(r, "authenticator_data"), ClientData: bytesIn(r, "client_data"), Signature: bytesIn(r, "signature"),
	}
}
