// Package audit keeps each agent's hash chain, signs checkpoints of it, and exports and verifies it.
//
// A record has one spelling, a line of JSON, and its hash is the SHA-256 of that line up to the hash itself.
// So an export is checked without decoding it, and with any tool that has SHA-256.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"time"
)

// Format is the version of records, checkpoints and exports.
const Format = 1

// Hash is a SHA-256.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Record is one link of a chain.
type Record struct {
	Number int64 // from 1
	Time   time.Time
	Kind   string
	Run    string // empty for what belongs to no run
	Prev   Hash   // zero in the first record
	Hash   Hash
	Body   json.RawMessage
}

const (
	timeLayout = "2006-01-02T15:04:05.000000Z"
	lineStart  = `{"v":1,"number":`
	prevField  = `,"prev":"`
	hashField  = `,"hash":"`
	lineEnd    = `"}`
	hexLength  = 2 * sha256.Size
)

// appendHashed appends the part of the record's line that its hash covers.
func (r *Record) appendHashed(line []byte) []byte {
	line = strconv.AppendInt(append(line, lineStart...), r.Number, 10)
	line = hex.AppendEncode(append(line, prevField...), r.Prev[:])
	line = appendTime(append(line, `","time":"`...), r.Time)
	line = appendString(append(line, `","kind":`...), r.Kind)
	line = appendString(append(line, `,"run":`...), r.Run)
	return append(append(line, `,"body":`...), r.Body...)
}

func (r *Record) appendLine(line []byte) []byte {
	return append(hex.AppendEncode(append(r.appendHashed(line), hashField...), r.Hash[:]), lineEnd...)
}

// MarshalJSON returns the record's line of an export.
func (r Record) MarshalJSON() ([]byte, error) { return r.appendLine(nil), nil }

func (r *Record) sum() Hash {
	var room [1024]byte
	return sha256.Sum256(r.appendHashed(room[:0]))
}

// appendTime spells timeLayout through the standard library's fast path for RFC 3339.
func appendTime(line []byte, t time.Time) []byte {
	line = t.UTC().AppendFormat(line, time.RFC3339)
	point := len(line) - 1
	line = strconv.AppendInt(line[:point], 1e6+int64(t.Nanosecond()/1e3), 10)
	line[point] = '.'
	return append(line, 'Z')
}

func appendString(line []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string always can be
			return append(line, quoted...)
		}
	}
	return append(append(append(line, '"'), text...), '"')
}
