// Package evm speaks to an Ethereum testnet: addresses, keys, signed token transfers and a node's JSON-RPC.
// It can sign a transfer of a token and nothing else.
package evm

import (
	"encoding/hex"
	"fmt"
	"strings"

	"golang.org/x/crypto/sha3"
)

// Address is an account or a contract.
type Address [20]byte

// Hash is a Keccak-256, or any other word of 32 bytes.
type Hash [32]byte

func keccak(data []byte) (sum Hash) {
	hash := sha3.NewLegacyKeccak256()
	hash.Write(data)
	hash.Sum(sum[:0])
	return sum
}

// ParseAddress reads 0x and 40 hexadecimal digits. Digits in mixed case must bear the EIP-55 checksum.
func ParseAddress(text string) (Address, error) {
	var address Address
	if err := decodeExactly(address[:], text); err != nil {
		return Address{}, fmt.Errorf("%.50q is not an address, which is 0x and 40 hexadecimal digits", text)
	}
	if digits := text[2:]; digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && text != address.String() {
		return Address{}, fmt.Errorf("the address %s has a wrong checksum, so it is probably mistyped", text)
	}
	return address, nil
}

// String spells the address with its EIP-55 checksum.
func (a Address) String() string {
	digits := hex.AppendEncode(nil, a[:])
	sum := keccak(digits)
	for i, digit := range digits {
		if digit >= 'a' && sum[i/2]<<(4*(i%2)) >= 0x80 {
			digits[i] -= 'a' - 'A'
		}
	}
	return "0x" + string(digits)
}

func (h Hash) String() string { return "0x" + hex.EncodeToString(h[:]) }

// MarshalText is String.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// MarshalText is String.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText reads an address as a node spells it.
func (a *Address) UnmarshalText(text []byte) error { return decodeExactly(a[:], string(text)) }

// UnmarshalText reads 0x and 64 hexadecimal digits.
func (h *Hash) UnmarshalText(text []byte) error { return decodeExactly(h[:], string(text)) }

func decodeExactly(into []byte, text string) error {
	digits, prefixed := strings.CutPrefix(text, "0x")
	if !prefixed || len(digits) != 2*len(into) {
		return fmt.Errorf("%.70q is not 0x and %d hexadecimal digits", text, 2*len(into))
	}
	_, err := hex.Decode(into, []byte(digits))
	return err
}

// word pads the address as calldata and topics do.
func (a Address) word() (word Hash) {
	copy(word[len(word)-len(a):], a[:])
	return word
}

func (h Hash) address() Address { return Address(h[len(h)-len(Address{}):]) }
