package runs

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// A mark stands for a run that has acted, and that the agent does not have: a restore has lost it, or it was a predecessor's.
// Assign looks for one only where it would start a run, and only if the agent has any.

type mark struct {
	Run, Content, Why string
	// Doubter is the predecessor whose run was in doubt when it was inherited. The owner may have resolved it since.
	Doubter string

	slot string // in the spelling that it was found by
}

func hasMarks(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM run_marks WHERE agent = $1)`, tx.Agent())
}

// Identity names the run's record in a way that survives the loss of the store, and shows no key.
// It is empty for a run without a record, and for one whose record is run each time.
func (r *Run) Identity() string {
	if r.Job != 0 || r.Slot == "" {
		return ""
	}
	return identityOf(r.Slot)
}

// identityOf leaves the file out of a slot that names one, since a restored store may not know that file.
func identityOf(slot string) string { return shortHash([]byte(withoutFile(slot))) }

func withoutFile(slot string) string {
	if rest, inFile := strings.CutPrefix(slot, rowPrefix); inFile {
		_, slot, _ = strings.Cut(rest, " ")
	}
	return slot
}

// MarkLost says that a run acted at a time which the store has lost. Its record is held for the owner from now on.
func MarkLost(tx *store.Tx, id, identity, why string) error {
	if identity != "" {
		addMark(tx, identity, mark{Run: id, Why: why})
	}
	run, found, err := store.Find[Run](tx, selectRuns+`WHERE agent = $1 AND id = $2`, tx.Agent(), id)
	if err != nil || !found || !run.Status.Unfinished() {
		return err
	}
	// One that is in doubt is held too, or it would go on to the lost actions as soon as it was resolved.
	run.Effects++
	run.Take(tx, "", 0)
	return run.hold(tx, why)
}

// newerMark lets a mark take the place of an earlier one, unless it may lapse and that one cannot.
const newerMark = ` ON CONFLICT (agent, identity) DO UPDATE
	SET run = excluded.run, content = excluded.content, why = excluded.why, doubter = excluded.doubter
	WHERE excluded.doubter = '' OR run_marks.doubter <> ''`

const insertMark = `INSERT INTO run_marks (agent, identity, run, content, why, doubter) `

func addMark(tx *store.Tx, identity string, m mark) {
	tx.Queue(insertMark+`VALUES ($1, $2, $3, $4, $5, $6)`+newerMark, tx.Agent(), identity, m.Run, m.Content, m.Why, m.Doubter)
}

// Inherit makes an agent skip the records that acted under its predecessor, and hold those whose runs were cut short after
// they had acted, or may have. Both transactions must be writable.
func Inherit(heir, predecessor *store.Tx) error {
	if err := AdoptJobs(predecessor); err != nil {
		return err
	}
	if err := adoptKeyings(predecessor); err != nil {
		return err
	}
	for _, table := range []struct{ name, columns string }{
		{name: "run_keyings", columns: "name, columns, prefix, settled"},
		{name: "run_shapes", columns: "shape"},
		{name: "run_files", columns: "id, added, bases"},
		{name: "run_records", columns: "name, file, slot, key_slot"},
		{name: "run_erasure_secrets", columns: "secret"},
	} {
		const copyRows = `INSERT INTO %s (agent, %s) SELECT CAST($1 AS TEXT), %[2]s FROM %[1]s WHERE agent = $2 ON CONFLICT DO NOTHING`
		heir.Queue(fmt.Sprintf(copyRows, table.name, table.columns), heir.Agent(), predecessor.Agent())
	}
	erasureSecrets.Forget(heir)
	heir.Queue(insertMark+`SELECT CAST($1 AS TEXT), identity, run, content, why, doubter FROM run_marks WHERE agent = $2`+newerMark,
		heir.Agent(), predecessor.Agent())
	return eachRun(predecessor, `(effects > 0 OR status IN ('done', 'cancelled') OR slot LIKE '`+erasedPrefix+`%')`, func(run Run) error {
		if run.Slot == "" || run.Job != 0 || run.OnHold() { // one that is held has a mark of its own, which holds the heir's too
			return nil
		}
		// A run that did nothing counts only as the owner's answer to a mark.
		if run.Effects == 0 && !run.Erased() {
			if _, marked, err := markOf(predecessor, run.Slot); err != nil || !marked {
				return err
			}
		}
		inherited := mark{Run: run.ID, Content: run.Content}
		if run.InFlight {
			inherited.Doubter = run.Agent
		}
		if run.Status.Unfinished() || run.Status == journal.Killed {
			inherited.Why = fmt.Sprintf("run %s of the earlier id `%s` began to act on it and did not finish; "+
				"`agentl runs %[2]s` shows how far it came", run.ID, run.Agent)
		}
		addMark(heir, shortHash([]byte(run.Slot)), inherited)
		return nil
	})
}

// markOf finds an inherited mark, which is on the very slot, before that of a lost run.
// A mark lapses if its run turns out to have done nothing.
func markOf(tx *store.Tx, slot string) (mark, bool, error) {
	spellings, err := spellingsOf(tx, slot)
	if err != nil {
		return mark{}, false, err
	}
	for _, spelling := range spellings {
		m, found, err := store.Find[mark](tx, `SELECT run, content, why, doubter FROM run_marks WHERE agent = $1 AND identity IN ($2, $3)
			AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.agent = doubter AND runs.id = run AND effects = 0) ORDER BY why`,
			tx.Agent(), shortHash([]byte(spelling)), identityOf(spelling))
		if err != nil || found {
			m.slot = spelling
			return m, found, err
		}
	}
	return mark{}, false, nil
}

// weighMarks lets a mark stand in for the run of a twin that has none.
func weighMarks(tx *store.Tx, twins []twin) error {
	for i, t := range twins {
		if t.Run != "" {
			continue
		}
		m, found, err := markOf(tx, t.Slot)
		if err != nil {
			return err
		}
		if found {
			twins[i].Run, twins[i].Effects = m.Run, 1
		}
	}
	return nil
}

// whyLost says why a record must be held if a lost run knew it by one of these names, and otherwise nothing.
// The record's own slot shows that only as long as the program reads the same columns, and no key has been added.
func whyLost(tx *store.Tx, names []Name) (string, error) {
	for _, name := range names {
		m, found, err := markOf(tx, name.Text)
		if err != nil || found {
			return m.Why, err
		}
	}
	return "", nil
}

// start returns the record that opens a mark's run, which is empty if that run is lost.
// It needs a transaction of its own, since the caller's does not hold the predecessor.
func (m mark) start(tx *store.Tx) (*journal.Started, error) {
	return store.Read(context.Background(), tx.Store(), "", func(view *store.Tx) (*journal.Started, error) {
		agent, found, err := store.Find[string](view, `SELECT agent FROM runs WHERE agent IN (SELECT agent FROM agents) AND id = $1`, m.Run)
		if err != nil || !found {
			return &journal.Started{}, err
		}
		return StartOf(view.For(agent), m.Run)
	})
}

// markHasLapsed reports whether a slot's only mark is that of a run which has turned out to have done nothing.
func markHasLapsed(tx *store.Tx, slot string) (bool, error) {
	_, stands, err := markOf(tx, slot)
	if err != nil || stands {
		return false, err
	}
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM run_marks WHERE agent = $1 AND identity = $2)`,
		tx.Agent(), shortHash([]byte(slot)))
}

// OnHold reports whether the run is parked until the owner says whether its record is to be run.
func (r *Run) OnHold() bool { return r.Status == journal.Waiting && r.WaitsFor == ForOwner }

// hold parks a run whose lease the caller has.
func (r *Run) hold(tx *store.Tx, why string) error {
	r.Status, r.WaitsFor = journal.Waiting, ForOwner
	if err := r.Save(tx); err != nil {
		return err
	}
	return journal.Write(tx, r.ID, journal.Stopped{Status: journal.Waiting, Why: why, Held: true})
}
