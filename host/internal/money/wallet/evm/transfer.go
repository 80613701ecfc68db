package evm

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/decred/dcrd/dcrec/secp256k1/v4/ecdsa"
)

// Transfer is an EIP-1559 transaction that calls a token's `transfer`. Fees are in wei for each unit of gas.
type Transfer struct {
	Chain              Chain
	Nonce, Tip, FeeCap uint64
	Gas                uint64 // the most that it may use
	Payee              Address
	Units              uint64
}

// calldata is the selector of `transfer(address,uint256)` and its two arguments.
func (t Transfer) calldata() []byte {
	payee := t.Payee.word()
	return slices.Concat([]byte{0xa9, 0x05, 0x9c, 0xbb}, payee[:], binary.BigEndian.AppendUint64(make([]byte, 24), t.Units))
}

// Sign returns the bytes to send, and the id by which the chain will know them.
func (k *Key) Sign(t Transfer) (raw []byte, id Hash) {
	const dynamicFeeType, compactOffset = 0x02, 27
	fields := [][]byte{
		rlpUint(t.Chain.ID), rlpUint(t.Nonce), rlpUint(t.Tip), rlpUint(t.FeeCap), rlpUint(t.Gas),
		rlpBytes(t.Chain.Token[:]), rlpUint(0), rlpBytes(t.calldata()), rlpList(),
	}
	digest := keccak(append([]byte{dynamicFeeType}, rlpList(fields...)...))
	signature := ecdsa.SignCompact(k.private, digest[:], false)
	fields = append(fields, rlpUint(uint64(signature[0]-compactOffset)), rlpNumber(signature[1:33]), rlpNumber(signature[33:]))
	raw = append([]byte{dynamicFeeType}, rlpList(fields...)...)
	return raw, keccak(raw)
}

func rlpUint(n uint64) []byte { return rlpBytes(shortest(n)) }

func rlpNumber(bigEndian []byte) []byte { return rlpBytes(bytes.TrimLeft(bigEndian, "\x00")) }

func rlpBytes(data []byte) []byte {
	if len(data) == 1 && data[0] < 0x80 {
		return data
	}
	return rlpPrefixed(0x80, data)
}

func rlpList(items ...[]byte) []byte { return rlpPrefixed(0xc0, slices.Concat(items...)) }

func rlpPrefixed(base byte, payload []byte) []byte {
	const longestShort = 55
	if len(payload) <= longestShort {
		return append([]byte{base + byte(len(payload))}, payload...)
	}
	length := shortest(uint64(len(payload)))
	return slices.Concat([]byte{base + longestShort + byte(len(length))}, length, payload)
}

func shortest(n uint64) []byte { return bytes.TrimLeft(binary.BigEndian.AppendUint64(nil, n), "\x00") }
