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

// HasTextKey reports whether a body spells its key as JSON text, which keeps every digit as a number may not.
func HasTextKey(body []byte, layout Layout) bool {
	if len(layout.Key) == 0 { // then the sender's id is the key
		return true
	}
	object, err := value.ParseJSON(bytes.TrimPrefix(body, []byte("\ufeff")))
	if err != nil {
		return false
	}
	for _, column := range layout.Key {
		part, err := lookUp(object, column)
		if err != nil || !part.IsText() {
			return false
		}
	}
	return true
}

// wholeFramer takes all of a text for one record.
type wholeFramer struct{ text bounded }

func (f *wholeFramer) frame() (*bounded, int, error) { return &f.text, 1, nil }
