package journal

// A restored backup has forgotten the secrets that its unfinished runs learned afterwards, and still has the records that repeat them.
// The secrets themselves must stay in the database, where an erasure reaches them. So only the fact is noted outside,
// and a recovery has all the outside text of such a run withheld.

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

const (
	learningNotes = "learned"
	// A note has the run, and the salted digest that its record shows in the chain. The full stop tells a whole line.
	learningNoteFormat = "%s %s ."
)

func noteLearning(tx *store.Tx, run string, learned *Learned) error {
	cipher, err := audit.NoteCipher(tx)
	if cipher == nil {
		return err // a machine that keeps no checkpoint has nothing to recover from
	}
	return tx.Notes(learningNotes).Add(fmt.Sprintf(learningNoteFormat, run, learned.Secrets.Withheld))
}

// RecordLostSecrets marks each run that has learned a secret in records which are lost, and returns those runs.
func RecordLostSecrets(tx *store.Tx) (marked []string, err error) {
	noted := map[string][]string{}
	err = tx.Notes(learningNotes).Each(func(line string) {
		var run, digest string
		if _, err := fmt.Sscanf(line, learningNoteFormat, &run, &digest); err == nil {
			noted[run] = append(noted[run], digest)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, run := range slices.Sorted(maps.Keys(noted)) {
		lost, err := hasLostSecrets(tx, run, noted[run])
		if err != nil {
			return nil, err
		}
		if !lost {
			continue
		}
		if err := Write(tx, run, Learned{Lost: true}); err != nil {
			return nil, err
		}
		marked = append(marked, run)
	}
	if marked != nil {
		audit.MarkWithholding(tx)
	}
	return marked, nil
}

// hasLostSecrets is false for a run that has no text left to withhold, or is marked already.
func hasLostSecrets(tx *store.Tx, run string, digests []string) (bool, error) {
	starts, err := audit.OfRunAndKind(tx, run, Started{}.Kind())
	if err != nil || len(starts) == 0 || starts[0].ErasedBy != 0 {
		return false, err
	}
	entries, err := learnedEntries(tx, run)
	if err != nil || saysLost(entries) {
		return false, err
	}
	kept := map[string]bool{}
	for _, entry := range entries {
		if learned, isLearned := entry.Body.(*Learned); isLearned {
			kept[learned.Secrets.Withheld] = true
		}
	}
	return slices.ContainsFunc(digests, func(digest string) bool { return !kept[digest] }), nil
}

func saysLost(entries []Entry) bool {
	return slices.ContainsFunc(entries, func(entry Entry) bool {
		learned, isLearned := entry.Body.(*Learned)
		return isLearned && learned.Lost && !entry.Erased()
	})
}
