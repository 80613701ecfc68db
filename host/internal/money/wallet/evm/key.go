package evm

import (
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/decred/dcrd/dcrec/secp256k1/v4"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/scrypt"
)

// Key is an account's private key.
type Key struct{ private *secp256k1.PrivateKey }

// NewKey makes a key at random.
func NewKey() (*Key, error) {
	private, err := secp256k1.GeneratePrivateKey()
	return &Key{private}, err
}

// Address returns the account that the key controls.
func (k *Key) Address() Address {
	return keccak(k.private.PubKey().SerializeUncompressed()[1:]).address()
}

// A sealed key is its format, a salt, and the key under XChaCha20-Poly1305. The salt also serves as the nonce.
const (
	sealFormat = 1
	headerSize = 1 + chacha20poly1305.NonceSizeX
)

// ErrPassphrase says that a sealed key does not open.
var ErrPassphrase = errors.New("the passphrase is wrong, or the stored key is damaged")

// Seal encrypts the key.
func (k *Key) Seal(passphrase string) ([]byte, error) {
	header := make([]byte, headerSize)
	header[0] = sealFormat
	rand.Read(header[1:])
	box, err := boxFor(passphrase, header)
	if err != nil {
		return nil, err
	}
	return slices.Concat(header, box.Seal(nil, header[1:], k.private.Serialize(), header)), nil
}

// OpenKey decrypts what Seal returned.
func OpenKey(sealed []byte, passphrase string) (*Key, error) {
	if len(sealed) < headerSize || sealed[0] != sealFormat {
		return nil, ErrPassphrase
	}
	header := sealed[:headerSize]
	box, err := boxFor(passphrase, header)
	if err != nil {
		return nil, err
	}
	secret, err := box.Open(nil, header[1:], sealed[headerSize:], header)
	if err != nil {
		return nil, ErrPassphrase
	}
	return &Key{secp256k1.PrivKeyFromBytes(secret)}, nil
}

func boxFor(passphrase string, salt []byte) (cipher.AEAD, error) {
	secret, err := scrypt.Key([]byte(passphrase), salt, 1<<15, 8, 1, chacha20poly1305.KeySize)
	if err != nil {
		return nil, err
	}
	return chacha20poly1305.NewX(secret)
}
