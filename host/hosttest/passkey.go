package hosttest

import (
	"net/url"

	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey/passkeytest"
)

// Passkey is an approver's authenticator, in software. It fills in the forms that the console's script would send.
type Passkey struct{ *passkeytest.Device }

// NewPasskey makes one for the console at an address.
func NewPasskey(console string) (Passkey, error) {
	site, err := passkey.SiteAt(console)
	return Passkey{passkeytest.New(site)}, err
}

// EnrolForm answers the challenge of a link, whose fragment is given as a form.
func (p Passkey) EnrolForm(link url.Values, challenge string) url.Values {
	made := p.Create(passkey.Bytes(challenge))
	return url.Values{
		"agent": link["agent"], "secret": link["secret"],
		"id": {string(made.ID)}, "client_data": {string(made.ClientData)}, "attestation": {string(made.Attestation)},
	}
}

// SignedForm answers the challenge of a sign-in or of a vote.
func (p Passkey) SignedForm(challenge string) url.Values {
	signed := p.Sign(passkey.Bytes(challenge))
	return url.Values{
		"id": {string(p.ID)}, "challenge": {challenge}, "signature": {string(signed.Signature)},
		"authenticator_data": {string(signed.AuthenticatorData)}, "client_data": {string(signed.ClientData)},
	}
}
