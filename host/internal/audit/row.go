package audit

import (
	"encoding/binary"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// A record is one row, whose body holds its outside text in place. The column `outside` holds the salt, and then two varints
// for each span: how far it starts after the one before, and its length. A large piece is stored apart (pieces.go).
// Its span then has the length 0, and is followed by the piece's name. In an erased row, `outside` holds only the digest.
// If the record marks amounts, either is followed by a zero, which no span starts with, and by their spans.

type row struct {
	Record
	Outside []byte
}

const selectRows = `SELECT format, number, time, kind, run, prev, hash, body, erased_by, outside FROM audit_records WHERE agent = $1 `

func (r *Record) insert(tx *store.Tx) {
	body, outside := r.pack(tx)
	tx.Insert(`audit_records (agent, format, number, time, kind, run, prev, hash, body, outside)`,
		tx.Agent(), r.Format, r.Number, r.Time, r.Kind, r.Run, r.Prev[:], r.Hash[:], body, outside)
}

// pack stores the record's large pieces, and returns the two columns that hold the rest.
func (r *Record) pack(tx *store.Tx) (body, outside []byte) {
	if !r.whole() {
		return r.Body, nil
	}
	outside = append(make([]byte, 0, saltSize+4*len(r.text)), r.salt[:]...)
	end, copied := 0, 0
	for _, span := range r.text {
		outside = binary.AppendUvarint(outside, uint64(span.Start-end))
		end = span.End
		piece := r.Body[span.Start:span.End]
		if len(piece) < largePiece {
			outside = binary.AppendUvarint(outside, uint64(len(piece)))
			continue
		}
		name := keepPiece(tx, piece)
		outside = append(binary.AppendUvarint(outside, 0), name[:]...)
		body, copied = append(body, r.Body[copied:span.Start]...), span.End
	}
	outside = packAmounts(outside, r.amounts)
	if copied == 0 {
		return r.Body, outside
	}
	return append(body, r.Body[copied:]...), outside
}

func packAmounts(outside []byte, amounts []Span) []byte {
	if len(amounts) > 0 {
		outside = append(outside, 0)
	}
	end := 0
	for _, span := range amounts {
		outside = binary.AppendUvarint(outside, uint64(span.Start-end))
		outside = binary.AppendUvarint(outside, uint64(span.End-span.Start))
		end = span.End
	}
	return outside
}

// unpackAmounts reads what packAmounts has appended. If that is damaged, the record will not have its hash.
func unpackAmounts(packed []byte) (amounts []Span) {
	if len(packed) == 0 {
		return nil
	}
	spans, _, _ := unpackSpans(nil, packed[1:])
	end := 0
	for _, span := range spans {
		start := end + span.gap
		end = start + span.length
		amounts = append(amounts, Span{Start: start, End: end})
	}
	return amounts
}

// storedSpan is a span as the column `outside` holds it.
type storedSpan struct {
	gap, length int
	piece       Hash // if the length is 0
}

// unpackSpans appends the spans that stand before a zero or the end, and returns what follows them. It reports false for damage.
func unpackSpans(spans []storedSpan, packed []byte) (_ []storedSpan, rest []byte, ok bool) {
	for rest = packed; len(rest) > 0 && rest[0] != 0; {
		var span storedSpan
		for _, number := range []*int{&span.gap, &span.length} {
			n, size := binary.Uvarint(rest)
			if size <= 0 || n > MaxBody {
				return nil, nil, false
			}
			*number, rest = int(n), rest[size:]
		}
		if span.length == 0 {
			rest = rest[copy(span.piece[:], rest):]
		}
		spans = append(spans, span)
	}
	return spans, rest, true
}

// record puts the row's record together. It does not check the hash.
func (r *row) record(tx *store.Tx, pieces pieceCache) (Record, error) {
	record := r.Record
	if r.ErasedBy != 0 || len(r.Outside) == 0 {
		size := copy(record.digest[:], r.Outside)
		record.amounts = unpackAmounts(r.Outside[size:])
		return record, nil
	}
	size := copy(record.salt[:], r.Outside)
	var room [16]storedSpan
	spans, rest, ok := unpackSpans(room[:0], r.Outside[size:])
	record.amounts = unpackAmounts(rest)
	record.text = make([]Span, 0, len(spans))
	end := 0
	for _, span := range spans {
		start := end + span.gap
		if span.length == 0 && start <= len(record.Body) {
			piece, err := pieces.get(tx, span.piece)
			if err != nil {
				return Record{}, err
			}
			record.Body, span.length = slices.Concat(record.Body[:start], piece, record.Body[start:]), len(piece)
		}
		end = start + span.length
		record.text = append(record.text, Span{Start: start, End: end})
	}
	if !ok || !record.whole() || !fits(record.text, record.Body) {
		return Record{}, damaged(tx, "record %d of `%s` was changed after it was written", r.Number, tx.Agent())
	}
	return record, nil
}
