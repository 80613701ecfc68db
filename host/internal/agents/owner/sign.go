package owner

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Domain is what a signature is for, such as "approval". A signature holds in no other domain.
type Domain string

// Signature is an Ed25519 signature in base64.
type Signature string

// PublicKey is a key as a line of authorized_keys spells it.
type PublicKey string

// ErrBadSignature says that a message is not what the owner signed.
var ErrBadSignature = errors.New("the signature is not the owner's")

// Public returns the half of the key that checks signatures.
func (k *Key) Public() PublicKey {
	return PublicKey(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(k.signer.PublicKey()))))
}

// Sign signs message for one domain.
func (k *Key) Sign(domain Domain, message []byte) (Signature, error) {
	signature, err := k.signer.Sign(rand.Reader, signedData(domain, message))
	if err != nil {
		return "", fmt.Errorf("signing with the owner's key: %w", err)
	}
	return Signature(base64.StdEncoding.EncodeToString(signature.Blob)), nil
}

// Verify returns ErrBadSignature unless the holder of p signed this message for this domain.
func (p PublicKey) Verify(domain Domain, message []byte, signature Signature) error {
	key, err := p.parse()
	blob, blobErr := base64.StdEncoding.Strict().DecodeString(string(signature))
	if err != nil || blobErr != nil {
		return ErrBadSignature
	}
	if key.Verify(signedData(domain, message), &ssh.Signature{Format: ssh.KeyAlgoED25519, Blob: blob}) != nil {
		return ErrBadSignature
	}
	return nil
}

// Fingerprint names the key as `ssh-keygen -l` does.
func (p PublicKey) Fingerprint() string {
	key, err := p.parse()
	if err != nil {
		return "(unreadable)"
	}
	return ssh.FingerprintSHA256(key)
}

func (p PublicKey) parse() (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(p))
	return key, err
}

// signedData is the blob of OpenSSH's SSHSIG format, which cannot be mistaken for a login made with the same key.
func signedData(domain Domain, message []byte) []byte {
	digest := sha512.Sum512(message)
	return append([]byte("SSHSIG"), ssh.Marshal(struct {
		Namespace, Reserved, Algorithm string
		Digest                         []byte
	}{string(domain) + "@agentl", "", "sha512", digest[:]})...)
}
