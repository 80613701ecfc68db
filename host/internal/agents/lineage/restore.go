package lineage

import (
	"encoding/json"

	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// A restored database shows a pledge as it stood at the backup, and would pay or take back again what the gap already has.
// So before a pledge is reduced, what will be left of it is noted outside the database. If that commit fails, the note
// says too little is owed, and a recovery leaves the part to the owner rather than risk paying it twice.

const pledgeNotes = "pledges"

// The ways in which a pledge is reduced. They are also the kinds of their records.
const (
	endowed   = "endow"
	unpledged = "unpledge"
)

type pledgeNote struct {
	Kind  string      `json:"kind"`
	Child string      `json:"child"`
	Left  value.Money `json:"left"`
	Part  value.Money `json:"part"`
}

func noteReduction(tx *store.Tx, kind string, part pledge) error {
	owed, err := store.One[value.Money](tx, `SELECT owed FROM lineage_pledges WHERE agent = $1 AND child = $2`, tx.Agent(), part.Child)
	if err != nil {
		return err
	}
	line, err := json.Marshal(pledgeNote{Kind: kind, Child: part.Child, Left: owed - part.Amount, Part: part.Amount})
	if err != nil {
		return err
	}
	return tx.Notes(pledgeNotes).Add(string(line))
}

// RestorePledges books again what lost records paid to children or took back, and moves no money to any child.
// It returns what was paid, by child. Call it before treasury.Restore, whose totals include all that.
func RestorePledges(tx *store.Tx) (map[string]value.Money, error) {
	last := map[string]pledgeNote{}
	err := tx.Notes(pledgeNotes).Each(func(line string) {
		var note pledgeNote
		if json.Unmarshal([]byte(line), &note) == nil {
			last[note.Child] = note
		}
	})
	if err != nil {
		return nil, err
	}
	owed, err := pledges(tx)
	if err != nil {
		return nil, err
	}
	paid := map[string]value.Money{}
	for _, p := range owed {
		note, noted := last[p.Child]
		if !noted || note.Left >= p.Amount {
			continue
		}
		var takenBack value.Money
		if note.Kind == unpledged {
			takenBack = min(note.Part, p.Amount)
			if err := treasury.Unpledge(tx, p.Child, takenBack); err != nil {
				return nil, err
			}
		}
		if part := p.Amount - note.Left - takenBack; part > 0 {
			paid[p.Child] = part
			if err := treasury.Endow(tx, p.Child, part); err != nil {
				return nil, err
			}
		}
		lower(tx, pledge{Child: p.Child, Amount: p.Amount - note.Left})
	}
	return paid, nil
}
