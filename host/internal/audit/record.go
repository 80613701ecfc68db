// Package audit keeps each agent's hash chain, signs checkpoints of it, and exports and verifies it.
//
// A record is a line of JSON, and its hash is the SHA-256 of that line up to the hash itself. So an export is checked
// without decoding it, and with any tool that has SHA-256. A record that holds outside text is hashed as it will stand once that
// text is erased (text.go), so erasing changes no hash. A later record says what was erased (erasure.go).
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"time"
)

// Format is the version of new records. One chain may hold records of several.
const Format = 2

// Hash is a SHA-256.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Record is one link of a chain.
type Record struct {
	Format   int
	Number   int64 // from 1
	Time     time.Time
	Kind     string
	Run      string // empty for what belongs to no run
	Prev     Hash   // zero in the first record
	Hash     Hash
	Body     json.RawMessage
	ErasedBy int64 // the number of the record that erased this one's text, or 0

	text    []Span // where the body holds outside text
	amounts []Span // where it holds amounts that can be withheld, once that text is erased
	salt    [saltSize]byte
	digest  Hash // what is left of that text once it is erased; zero if there was none
	// censored says that this copy lacks the text, which the store still has (censor.go).
	censored bool
}

const (
	timeLayout    = "2006-01-02T15:04:05.000000Z"
	lineStart     = `{"v":`
	numberField   = `,"number":`
	prevField     = `,"prev":"`
	bodyField     = `,"body":`
	amountsField  = `,"amounts":`
	textField     = `,"text":`
	saltField     = `,"salt":"`
	digestField   = `,"digest":"`
	hashField     = `,"hash":"`
	erasedByField = `,"erased_by":`
	censoredField = `,"withheld":true`
	hexLength     = 2 * sha256.Size
	lineRoom      = 2048 // the line of a payment's decision fits in this
)

// ErasedWhole reports whether nothing is left of the body. Format 1 does not tell outside text from the rest.
func (r *Record) ErasedWhole() bool { return r.ErasedBy != 0 && r.Format == 1 }

// appendHead appends the record's line up to its body.
func (r *Record) appendHead(line []byte) []byte {
	line = strconv.AppendInt(append(line, lineStart...), int64(r.Format), 10)
	line = strconv.AppendInt(append(line, numberField...), r.Number, 10)
	line = hex.AppendEncode(append(line, prevField...), r.Prev[:])
	line = appendTime(append(line, `","time":"`...), r.Time)
	line = appendString(append(line, `","kind":`...), r.Kind)
	line = appendString(append(line, `,"run":`...), r.Run)
	return append(line, bodyField...)
}

// appendBody appends the rest of the line up to its hash.
func (r *Record) appendBody(line []byte) []byte {
	line = appendAmounts(append(line, r.Body...), r.amounts)
	switch {
	case r.whole():
		line = appendSpans(append(line, textField...), r.text)
		return appendHexField(line, saltField, r.salt[:])
	case r.digest != Hash{}:
		return appendHexField(line, digestField, r.digest[:])
	}
	return line
}

func (r *Record) appendLine(line []byte) []byte { return r.appendEnd(r.appendBody(r.appendHead(line))) }

// appendChecked is appendLine and intact together, which spells the line only once.
func (r *Record) appendChecked(line []byte) (_ []byte, intact bool) {
	start := len(line)
	line = r.appendHead(line)
	bodyStart := len(line) - start
	line = r.appendBody(line)
	intact = r.ErasedWhole() || sumLine(line[start:], r.layoutAt(bodyStart)) == r.Hash
	return r.appendEnd(line), intact
}

// appendEnd appends the line from its hash on.
func (r *Record) appendEnd(line []byte) []byte {
	line = appendHexField(line, hashField, r.Hash[:])
	if r.ErasedBy != 0 {
		line = strconv.AppendInt(append(line, erasedByField...), r.ErasedBy, 10)
	}
	if r.censored {
		line = append(line, censoredField...)
	}
	return append(line, '}')
}

// MarshalJSON returns the record's line of an export.
func (r Record) MarshalJSON() ([]byte, error) { return r.appendLine(nil), nil }

func (r *Record) sum() Hash {
	var room [lineRoom]byte
	head := r.appendHead(room[:0])
	return sumLine(r.appendBody(head), r.layoutAt(len(head)))
}

// intact reports whether the record has the hash that it claims. For one that is erased whole, only its erasure can vouch.
func (r *Record) intact() bool { return r.ErasedWhole() || r.sum() == r.Hash }

func appendHexField(line []byte, field string, data []byte) []byte {
	return append(hex.AppendEncode(append(line, field...), data), '"')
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
