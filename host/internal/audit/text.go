package audit

import (
	"crypto/sha256"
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

// Erased stands where outside text has been erased.
const Erased = "[erased]"

const saltSize = 16

// Span is a piece of outside text, as the offsets in a body of its first byte and of the byte after its last.
// It is a whole JSON value, or else the end of a string, after a space.
type Span struct{ Start, End int }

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
		if body[span.Start-1] == ' ' {
			line = append(line, Erased...)
		} else {
			line = append(line, `"`+Erased+`"`...)
		}
		end = span.End
	}
	return append(line, body[end:]...)
}

// dropText gives a record that holds outside text its other spelling.
func (r *Record) dropText() {
	r.digest = sha256.Sum256(r.appendBody(r.appendHead(nil)))
	r.Body, r.text = appendErased(nil, r.Body, r.text), nil
}

// sumLine returns the hash of a record, given its line up to that hash and the place of its body.
func sumLine(line []byte, bodyStart, bodyEnd int, text []Span) Hash {
	digest := sha256.Sum256(line)
	if len(text) == 0 {
		return digest
	}
	var room [lineRoom]byte
	erased := appendErased(append(room[:0], line[:bodyStart]...), line[bodyStart:bodyEnd], text)
	return sha256.Sum256(appendHexField(erased, digestField, digest[:]))
}

func appendSpans(line []byte, text []Span) []byte {
	before := byte('[')
	for _, span := range text {
		line = strconv.AppendInt(append(line, before, '['), int64(span.Start), 10)
		line = strconv.AppendInt(append(line, ','), int64(span.End), 10)
		line, before = append(line, ']'), ','
	}
	return append(line, ']')
}
