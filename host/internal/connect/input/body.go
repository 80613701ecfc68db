package input

import (
	"bytes"

	"github.com/agentl-dev/agentl/lang/value"
)

// FromBody reads the body of a request as a JSON file with that one record is read. If it is no such thing, the record has an Err.
func FromBody(body []byte, layout Layout) Record {
	layout.Encoding = nil // JSON on the wire is UTF-8
	r := &Reader{name: "the delivery", layout: layout}
	keyed, key := layout.withKey()
	whole := &wholeFramer{text: bounded{bytes: bytes.TrimPrefix(body, []byte("\ufeff"))}}
	r.rows = &objects{framer: whole, layout: keyed, key: key, cells: make([]value.Value, len(keyed.Columns))}
	r.prepareCells()
	record, err := r.Next()
	if err != nil {
		return Record{Err: err}
	}
	return record
}

// wholeFramer takes all of a text for one record.
type wholeFramer struct{ text bounded }

func (f *wholeFramer) frame() (*bounded, int, error) { return &f.text, 1, nil }
