// Package passkeytest is an authenticator in software, with the browser around it, for tests.
package passkeytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
)

// The flags of an authenticator's data.
const (
	UserPresent  byte = 0x01
	UserVerified byte = 0x04
	holdsKey     byte = 0x40
)

// Device holds one passkey. A test changes its fields to make it misbehave.
type Device struct {
	ID    passkey.Bytes
	Site  passkey.Site
	Flags byte
	key   *ecdsa.PrivateKey
}

// New makes a passkey for a site.
func New(site passkey.Site) *Device {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return &Device{ID: passkey.Encode([]byte(rand.Text())), Site: site, Flags: UserPresent | UserVerified, key: key}
}

// Create answers as navigator.credentials.create does. The CBOR is spelled out here, so that it owes nothing to the library that reads it.
func (d *Device) Create(challenge passkey.Bytes) passkey.Creation {
	point := must(d.key.PublicKey.Bytes())
	x, y := point[1:33], point[33:]
	// This is the map {kty: EC2, alg: ES256, crv: P-256, x, y}.
	coseKey := slices.Concat([]byte("\xa5\x01\x02\x03\x26\x20\x01\x21\x58\x20"), x, []byte("\x22\x58\x20"), y)
	id, model := d.ID.Decode(), make([]byte, 16)
	data := slices.Concat(d.data(holdsKey), model, binary.BigEndian.AppendUint16(nil, uint16(len(id))), id, coseKey)
	// This is the map {fmt: "none", attStmt: {}, authData}.
	attestation := slices.Concat([]byte("\xa3\x63fmt\x64none\x67attStmt\xa0\x68authData\x58"), []byte{byte(len(data))}, data)
	clientData := d.clientData("webauthn.create", challenge)
	return passkey.Creation{ID: d.ID, ClientData: passkey.Encode(clientData), Attestation: passkey.Encode(attestation)}
}

// Sign answers as navigator.credentials.get does.
func (d *Device) Sign(challenge passkey.Bytes) passkey.Assertion {
	data, clientData := d.data(0), d.clientData("webauthn.get", challenge)
	clientHash := sha256.Sum256(clientData)
	digest := sha256.Sum256(slices.Concat(data, clientHash[:]))
	signature := must(ecdsa.SignASN1(rand.Reader, d.key, digest[:]))
	return passkey.Assertion{
		AuthenticatorData: passkey.Encode(data), ClientData: passkey.Encode(clientData), Signature: passkey.Encode(signature),
	}
}

func (d *Device) data(moreFlags byte) []byte {
	site, counter := sha256.Sum256([]byte(d.Site.RPID)), make([]byte, 4)
	return slices.Concat(site[:], []byte{d.Flags | moreFlags}, counter)
}

func (d *Device) clientData(kind string, challenge passkey.Bytes) []byte {
	return fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q,"crossOrigin":false}`, kind, challenge, d.Site.Origin)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
