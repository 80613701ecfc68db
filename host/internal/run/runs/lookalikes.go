package runs

// A spreadsheet saves the key 00123 as 123, and keeps only fifteen digits of a longer one. What it leaves is a proper key, which may
// well be another record's. So a new key is held if one that it may have been has acted for another input.
// So is a new record without a key, if it equals such a one but for those digits.

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
)

const keptDigits = input.KeptDigits

// selectActed finds the runs that began before a pass, and have acted or still may without the owner's word.
const selectActed = `SELECT id FROM runs WHERE agent = $1 AND pass < $2
	AND (effects > 0 OR status IN ('running', 'waiting') AND waits_for <> 'owner') AND `

// notDelivered leaves out the runs of webhooks. One sender's `007` and `7` have been through no spreadsheet, though a file's may have.
const notDelivered = `NOT EXISTS (SELECT 1 FROM run_passes p WHERE p.agent = $1 AND p.number = runs.pass AND p.input = '` +
	Deliveries + `') AND `

// whyLookalike says why the record of a new key must be held, and otherwise nothing.
func (p Pass) whyLookalike(tx *store.Tx, claim Claim) (string, error) {
	beforeKey, spellsKey := strings.CutSuffix(claim.slot, claim.key+`"`)
	if claim.key == "" || !spellsKey {
		return "", nil
	}
	slotOf := func(key string) string { return beforeKey + key + `"` }
	var slots []string
	for _, key := range keysWithOtherZeros(claim.key) {
		slots = append(slots, slotOf(key))
	}
	if len(slots) == 0 {
		return "", nil
	}
	before := p.Number
	if !p.hasOneInput { // a worker is handed the records of many files
		before = math.MaxInt64
	}
	selectAlike := selectActed
	if claim.KeyAsSent {
		selectAlike += notDelivered
	}
	list, args := store.List(slots, tx.Agent(), before)
	run, found, err := store.Find[string](tx, selectAlike+`slot IN `+list, args...)
	if err != nil || found {
		return fmt.Sprintf("run %s had the same key but for leading zeros, which a spreadsheet drops", run), err
	}
	highest, mayBeCut := highestCutTo(claim.key)
	if !mayBeCut {
		return "", nil
	}
	run, found, err = store.Find[string](tx, selectAlike+`slot > $3 AND slot <= $4 AND length(slot) = length($4)`,
		tx.Agent(), before, claim.slot, slotOf(highest))
	if err != nil || !found {
		return "", err
	}
	return fmt.Sprintf("run %s had the same key up to its 15th digit, after which a spreadsheet writes zeros", run), nil
}

// keysWithOtherZeros changes one of a key's columns at a time.
func keysWithOtherZeros(key string) (keys []string) {
	parts := strings.Split(key, ",")
	for i, part := range parts {
		changed := slices.Clone(parts)
		for _, other := range gate.WithOtherZeros(part) {
			changed[i] = other
			keys = append(keys, strings.Join(changed, ","))
		}
	}
	return keys
}

// highestCutTo returns the highest number that a spreadsheet would save as this key, if it would so save any other.
func highestCutTo(key string) (string, bool) {
	if len(key) <= keptDigits || key[0] == '0' || strings.Trim(key, "0123456789") != "" || strings.Trim(key[keptDigits:], "0") != "" {
		return "", false
	}
	return key[:keptDigits] + strings.Repeat("9", len(key)-keptDigits), true
}

// resavedPrefix marks the second name of a record that a spreadsheet would change. No record has it as its own.
const resavedPrefix = "resaved "

func (n Name) survivesResaving() bool {
	return n.Resaved == "" || strings.HasPrefix(n.Text, n.Resaved+" ")
}

// addResaved lists a new record under the name that a spreadsheet would give it, since a fingerprint cannot be searched for its like.
// Several records of one file may share that name, so each is listed under a part of the file of its own.
func addResaved(tx *store.Tx, file, part string, name Name, slot string) error {
	if name.survivesResaving() {
		return nil
	}
	stored, err := nameToStore(tx, slot, resavedPrefix+name.Resaved)
	if err != nil {
		return err
	}
	tx.Insert(`run_records (agent, name, file, slot, key_slot)`, tx.Agent(), stored, file+" "+part, slot, "")
	return nil
}

// whyResaved says why a record without a key must be held for one of another file whose ids differ only as a spreadsheet changes them.
func (f *File) whyResaved(tx *store.Tx, names []Name) (string, error) {
	var sought []Name
	for _, name := range names {
		switch {
		case name.Resaved == "":
		case name.survivesResaving():
			sought = append(sought, Name{Text: resavedPrefix + name.Resaved})
		default: // the earlier file may be the one that a spreadsheet has saved
			sought = append(sought, Name{Text: name.Resaved + " 1"})
		}
	}
	others, err := twinsOf(tx, sought)
	if err == nil && f.marked {
		err = weighMarks(tx, others)
	}
	if err != nil {
		return "", err
	}
	for _, other := range others {
		file, _, _ := strings.Cut(other.File, " ")
		isQueued := other.Run == "" && file < f.id
		if file != f.id && !f.same[file] && (other.weight() > 0 || isQueued) {
			return "it equals a record of another file but for digits that a spreadsheet drops, such as leading zeros" + mayBeThatOne, nil
		}
	}
	return "", nil
}
