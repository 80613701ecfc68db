package audit

import (
	"crypto/sha256"
	"slices"
	"strconv"
)

// A record with outside text has two spellings, and one hash:
//
//	whole:  …"body":{"key":"ann","line":2},"text":[[7,12]],"salt":"…","hash":"…"}
//	erased: …"body":{"key":"[erased]","line":2},"digest":"…","hash":"…","erased_by":9}
//
// The digest is the SHA-256 of the whole line up to its hash, and the hash is that of the erased line. So the chain commits to
// the text, and once the salt is gone with the text, nobody can test a guess against the digest.
// The writer of a record says where its text is. Checking a record therefore needs no knowledge of its kind.
//
// An amount outlasts an erasure, but may turn out to be a secret. A record that marks its amounts takes the same step a second time:
//
//	whole:  …"body":{"key":"ann","sum":5},"amounts":[[24,25]],"text":[[7,12]],"salt":"…"
//	erased: …"body":{"key":"[erased]","sum":5},"amounts":[[24,25]],"digest":"…"
//	bare:   …"body":{"key":"[erased]","sum":"[erased]"},"digest":"…"
//
// Its hash is that of the bare line. The second step needs no salt, since the digest of the erased line cannot be guessed.

// Erased stands where outside text has been erased.
const Erased = "[erased]"

const saltSize = 16

// Span is a piece of outside text, as the offsets in a body of its first byte and of the byte after its last.
// It is a whole JSON value, or else a part of a string, after a space or the opening quote.
type Span struct{ Start, End int }

// Removable says where a body holds what may have to be taken out of it. Each list is in order, and no two pieces overlap.
type Removable struct {
	// Text goes when the record is erased.
	Text []Span
	// Amounts go only if one of them is a secret.
	Amounts []Span
}

// fits reports whether the spans are in order, and inside the body.
func fits(text []Span, body []byte) bool {
	end := 0
	for _, span := range text {
		if span.Start <= end || span.End <= span.Start {
			return false
		}
		end = span.End
	}
	return end <= len(body)
}

// appendErased appends a body without its outside text.
func appendErased(line, body []byte, text []Span) []byte {
	end := 0
	for _, span := range text {
		line = append(line, body[end:span.Start]...)
		line = append(line, standIn(body, span)...)
		end = span.End
	}
	return append(line, body[end:]...)
}

// standIn returns what takes the place of a piece.
func standIn(body []byte, piece Span) string {
	if before := body[piece.Start-1]; before == ' ' || before == '"' {
		return Erased
	}
	return `"` + Erased + `"`
}

// offsetsOnceErased returns where other pieces of a body will stand once its text is erased.
func offsetsOnceErased(pieces []Span, body []byte, text []Span) (moved []Span) {
	shift := 0
	for _, piece := range pieces {
		for ; len(text) > 0 && text[0].Start < piece.Start; text = text[1:] {
			shift += len(standIn(body, text[0])) - (text[0].End - text[0].Start)
		}
		moved = append(moved, Span{Start: piece.Start + shift, End: piece.End + shift})
	}
	return moved
}

// whole reports whether the record has a salt, and so another spelling without it.
func (r *Record) whole() bool { return len(r.text)+len(r.amounts) > 0 && r.digest == Hash{} }

// dropText gives a whole record its second spelling.
func (r *Record) dropText() {
	r.digest = sha256.Sum256(r.appendBody(r.appendHead(nil)))
	r.Body, r.text = appendErased(nil, r.Body, r.text), nil
}

// dropAmounts gives a record that has lost its text, and has marked amounts, its third spelling.
func (r *Record) dropAmounts() {
	r.digest = sha256.Sum256(r.appendBody(r.appendHead(nil)))
	r.Body, r.amounts = appendErased(nil, r.Body, r.amounts), nil
}

// layout says where a line has its body, and what can still be taken out of that.
type layout struct {
	bodyStart, bodyEnd int
	whole              bool
	text, amounts      []Span
}

func (r *Record) layoutAt(bodyStart int) layout {
	return layout{bodyStart: bodyStart, bodyEnd: bodyStart + len(r.Body), whole: r.whole(), text: r.text, amounts: r.amounts}
}

// sumLine returns the hash of a record, given its line up to that hash. It is zero if the amounts are not within the body.
func sumLine(line []byte, at layout) Hash {
	digest := sha256.Sum256(line)
	if at.whole {
		var room [lineRoom]byte
		line = appendErased(append(room[:0], line[:at.bodyStart]...), line[at.bodyStart:at.bodyEnd], at.text)
		at.bodyEnd = len(line)
		line = appendHexField(appendAmounts(line, at.amounts), digestField, digest[:])
		digest = sha256.Sum256(line)
	}
	if len(at.amounts) == 0 {
		return digest
	}
	body := line[at.bodyStart:at.bodyEnd]
	if !fits(at.amounts, body) {
		return Hash{}
	}
	bare := appendErased(slices.Clone(line[:at.bodyStart]), body, at.amounts)
	return sha256.Sum256(appendHexField(bare, digestField, digest[:]))
}

func appendAmounts(line []byte, amounts []Span) []byte {
	if len(amounts) == 0 {
		return line
	}
	return appendSpans(append(line, amountsField...), amounts)
}

func appendSpans(line []byte, text []Span) []byte {
	line = append(line, '[')
	for i, span := range text {
		if i > 0 {
			line = append(line, ',')
		}
		line = strconv.AppendInt(append(line, '['), int64(span.Start), 10)
		line = strconv.AppendInt(append(line, ','), int64(span.End), 10)
		line = append(line, ']')
	}
	return append(line, ']')
}
