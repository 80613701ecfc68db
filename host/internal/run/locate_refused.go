package run

// A record that fails today may have been run by an earlier release or program, such as one in another currency.
// It still shows that its file is the earlier one again. If it did not, all the other records of that file would be held.

import (
	"strings"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
)

// refusedRecord is the fingerprints of a record, one for each shape, parted by spaces.
type refusedRecord string

// noteRefused must be given the record as soon as it is read.
func (l *locator) noteRefused(record Record) {
	fingerprints := make([]string, len(l.shapes))
	for i, shape := range l.shapes {
		fingerprints[i] = shape.fingerprint(record).Exact
	}
	l.refused[refusedRecord(strings.Join(fingerprints, " "))]++
}

// nameRefused comes after all the other records are named, so that no name of theirs depends on whether a refused row is in the file.
func (l *locator) nameRefused() (all [][]runs.Name, err error) {
	for record, times := range l.refused {
		for range times {
			var names []runs.Name
			for fingerprint := range strings.FieldsSeq(string(record)) {
				text, err := runs.NameOf(l.scratch, "", fingerprint)
				if err != nil {
					return nil, err
				}
				names = append(names, runs.Name{Text: text})
			}
			all = append(all, names)
		}
	}
	return all, nil
}
