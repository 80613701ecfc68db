package runs

import (
	"encoding/json"

	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// The note of an action knows its record by the shape or the keying of that time, which a restored database may have
// forgotten too. So each of those is noted outside the database as well, before any record is named by it.

const namingNotes = "namings"

// namingNote holds a shape, or else a keying.
type namingNote struct {
	Shape  *input.Shape `json:"shape,omitempty"`
	Key    []string     `json:"key,omitempty"`
	Prefix string       `json:"prefix,omitempty"`
}

func noteNaming(tx *store.Tx, note namingNote) error {
	line, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return tx.Notes(namingNotes).Add(string(line))
}

func restoreNamings(tx *store.Tx) error {
	var notes []namingNote
	err := tx.Notes(namingNotes).Each(func(line string) {
		var note namingNote
		if json.Unmarshal([]byte(line), &note) == nil {
			notes = append(notes, note)
		}
	})
	if err != nil {
		return err
	}
	// The backup may be of format 1, whose keyings are only sought while none is listed.
	if err := adoptKeyings(tx); err != nil {
		return err
	}
	for _, note := range notes {
		if note.Shape != nil {
			insertShape(tx, *note.Shape)
			continue
		}
		if err := (Keying{Columns: note.Key, prefix: note.Prefix, settled: true}).insert(tx); err != nil {
			return err
		}
	}
	return nil
}
