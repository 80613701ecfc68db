// Package passkey checks what a browser returns when a passkey is made or used (WebAuthn). It keeps no state and reaches no store.
package passkey

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"
)

// Bytes is binary data in base64url without padding, as WebAuthn spells it. Being a string, it lets keys be compared.
type Bytes string

// Encode spells binary data.
func Encode(data []byte) Bytes { return Bytes(base64.RawURLEncoding.EncodeToString(data)) }

// Decode returns nil for what is not base64url, which no check accepts.
func (b Bytes) Decode() []byte {
	data, err := base64.RawURLEncoding.Strict().DecodeString(string(b))
	if err != nil {
		return nil
	}
	return data
}

// ChallengeFor returns the challenge with which a signature covers a text.
func ChallengeFor(text []byte) Bytes {
	sum := sha256.Sum256(text)
	return Encode(sum[:])
}

// Key is all that is needed to check a passkey's signatures.
type Key struct {
	ID Bytes `json:"id"`
	// PublicKey is a COSE key.
	PublicKey Bytes `json:"public_key"`
	Site
}

// Fingerprint covers every part of the key. It is spelled to be read aloud, such as 3f9a-07c1-d2e4-88b0-5a6f-c913.
func (k Key) Fingerprint() string {
	const groups, bytesInGroup = 6, 2
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s\n%s", k.ID, k.PublicKey, k.RPID, k.Origin))
	words := make([]string, groups)
	for i := range words {
		words[i] = hex.EncodeToString(sum[i*bytesInGroup : (i+1)*bytesInGroup])
	}
	return strings.Join(words, "-")
}

// Algorithms are those that a new passkey may use, the most widely supported first.
func Algorithms() []protocol.CredentialParameter {
	return []protocol.CredentialParameter{
		{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgES256},
		{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgEdDSA},
		{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgRS256},
	}
}

// What is demanded whenever a passkey is made or used. Verifying the user means a PIN, a fingerprint or a face.
const (
	allowFrames    = false
	verifyUser     = true
	verifyPresence = true
)

// Creation is what navigator.credentials.create returns.
type Creation struct {
	ID          Bytes
	ClientData  Bytes
	Attestation Bytes
}

// Accept returns the key of a passkey that was made on this site, in answer to this challenge.
// It does not ask who built the authenticator: the owner vouches for the key by its fingerprint.
func (s Site) Accept(challenge Bytes, made Creation) (Key, error) {
	response := protocol.CredentialCreationResponse{PublicKeyCredential: credentialOf(made.ID)}
	response.AttestationResponse.ClientDataJSON = made.ClientData.Decode()
	response.AttestationResponse.AttestationObject = made.Attestation.Decode()
	parsed, err := response.Parse()
	if err != nil {
		return Key{}, fmt.Errorf("the new passkey cannot be read: %w", err)
	}
	_, err = parsed.Verify(string(challenge), s.RPID, []string{s.Origin}, nil, nil, protocol.TopOriginExplicitVerificationMode,
		allowFrames, verifyUser, verifyPresence, nil, Algorithms(), protocol.AttestationPolicy{}, protocol.SignaturePolicy{})
	if err != nil {
		return Key{}, fmt.Errorf("the new passkey must be made at %s, and unlocked with a PIN, a fingerprint or a face: %w", s.Origin, err)
	}
	attested := parsed.Response.AttestationObject.AuthData.AttData
	if _, err := webauthncose.ParsePublicKey(attested.CredentialPublicKey); err != nil {
		return Key{}, fmt.Errorf("the new passkey's public key cannot be used: %w", err)
	}
	return Key{ID: Encode(attested.CredentialID), PublicKey: Encode(attested.CredentialPublicKey), Site: s}, nil
}

// Assertion is what navigator.credentials.get returns: a signature, with the two texts that it covers.
type Assertion struct {
	AuthenticatorData Bytes `json:"authenticator_data"`
	ClientData        Bytes `json:"client_data"`
	Signature         Bytes `json:"signature"`
}

// ErrNotSigned says that an assertion does not hold.
var ErrNotSigned = errors.New("the passkey has not signed this")

// Verify checks that the passkey signed this challenge on its own site, and verified its user.
// The authenticator's counter is ignored, since a passkey that is synced between devices keeps none.
func (k Key) Verify(challenge Bytes, assertion Assertion) error {
	response := protocol.CredentialAssertionResponse{PublicKeyCredential: credentialOf(k.ID)}
	response.AssertionResponse.ClientDataJSON = assertion.ClientData.Decode()
	response.AssertionResponse.AuthenticatorData = assertion.AuthenticatorData.Decode()
	response.AssertionResponse.Signature = assertion.Signature.Decode()
	parsed, err := response.Parse()
	if err != nil {
		return errors.Join(ErrNotSigned, err)
	}
	err = parsed.Verify(string(challenge), k.RPID, "", []string{k.Origin}, nil, nil, protocol.TopOriginExplicitVerificationMode,
		allowFrames, verifyUser, verifyPresence, k.PublicKey.Decode(), protocol.SignaturePolicy{})
	if err != nil {
		return errors.Join(ErrNotSigned, err)
	}
	return nil
}

func credentialOf(id Bytes) protocol.PublicKeyCredential {
	return protocol.PublicKeyCredential{
		Credential: protocol.Credential{ID: string(id), Type: string(protocol.PublicKeyCredentialType)},
		RawID:      id.Decode(),
	}
}
