package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// EachStart visits the runs that have not been erased, the oldest first, with the time at which each began and its first record.
// It reads the chain, which alone knows the key of a dry run, or of one that another has replaced.
func EachStart(tx *store.Tx, visit func(run string, began time.Time, started *Started) error) error {
	const pageSize = 256
	for after := int64(0); ; {
		page, err := audit.Unerased(tx, Started{}.Kind(), after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, record := range page {
			var started Started
			if err = json.Unmarshal(record.Body, &started); err == nil {
				err = started.SecretKey.reveal(tx)
			}
			if err != nil {
				return fmt.Errorf("record %d of run %s: %w", record.Number, record.Run, err)
			}
			if err := visit(record.Run, record.Time, &started); err != nil {
				return err
			}
			after = record.Number
		}
	}
}

// TeardownKind is the kind of a record that belongs to no run, but quotes the calls that runs had in flight at a kill.
const TeardownKind = "teardown"

// Erase removes the outside text from the records of runs, and the values that were withheld from them.
// The next record that the caller appends must be of audit.ErasureKind, and hold the audit.Erasure.
func Erase(tx *store.Tx, runs []string) (audit.Erasure, error) {
	eraser, err := audit.NewEraser(tx)
	if err != nil {
		return audit.Erasure{}, err
	}
	for _, run := range runs {
		if err := eraseRun(tx, eraser, run); err != nil {
			return audit.Erasure{}, err
		}
	}
	teardowns, err := audit.OfNoRun(tx, TeardownKind)
	if err != nil {
		return audit.Erasure{}, err
	}
	for _, record := range teardowns {
		if slices.ContainsFunc(runs, func(run string) bool { return bytes.Contains(record.Body, []byte(run)) }) {
			eraser.Erase(record, nil, nil)
		}
	}
	return eraser.Finish()
}

func eraseRun(tx *store.Tx, eraser *audit.Eraser, run string) error {
	records, err := audit.OfRun(tx, run)
	if err != nil {
		return err
	}
	// The censor reads the run's secrets for its first record, while they are all still there.
	censor := NewCensor()
	for _, record := range records {
		secrets, err := censor.SecretsFor(tx, &record)
		if err != nil {
			return err
		}
		eraser.Erase(record, partsOf(record.Body).withheld, secrets)
	}
	return nil
}
