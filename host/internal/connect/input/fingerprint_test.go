package input

import (
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
)

// Stores hold fingerprints, so a record that changed its own would be run a second time.
func TestAFingerprintIsOfWhatTheCellsMean(t *testing.T) {
	layout := Layout{Columns: []Column{{Name: "who"}, {Name: "total", Type: value.TypeMoney}, {Name: "paid", Words: []string{"yes"}}}}
	fingerprintOf := func(object string) string {
		reader, err := Open("-", strings.NewReader(object), layout)
		if err != nil {
			t.Fatal(err)
		}
		if record, err := reader.Next(); err != nil || record.Err != nil {
			t.Fatal(err, record.Err)
		}
		return reader.Fingerprinter(layout.Shape())().Exact
	}
	const stored = "C2GGUTDKT0ueG01RfQoJVw"
	for object, same := range map[string]bool{
		`{"who": "Zo\u00eb\nLee", "total": 1.5, "paid": "yes"}`:                  true,
		`{"Paid": "Y", "Total": "$1.50", "WHO": "Zoe\u0308\r\nLee ", "more": 1}`: true,
		`{"who": "zo\u00eb\nlee", "total": 1.5, "paid": "yes"}`:                  false,
		`{"who": "Zo\u00eb\nLee", "total": 15, "paid": "yes"}`:                   false,
		`{"who": "Zo\u00eb\nLee", "total": 1.5}`:                                 false,
	} {
		if got := fingerprintOf(object); (got == stored) != same {
			t.Errorf("%s has the fingerprint %s", object, got)
		}
	}
}
