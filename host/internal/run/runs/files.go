package runs

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file gives a slot to a record that has no key, after which it is run once like one that has.
//
// Such a record's name is its fingerprint, and which occurrence of that it is in its file. The store lists the names that each
// file was the first to hold, and the earlier files that it grew from. A record of an earlier file with the same name is a twin.
//
//  1. A record with no twin is new. It gets a slot at once.
//  2. A record with a twin is set aside, because only the end of the input shows what it is.
//  3. At the end, each earlier file that has had all its records met, and likewise those it grew from, is this file again.
//  4. A record takes the slot of its twin in such a file. Otherwise it gets a new one, and is held if a twin has acted or still may.
//
// So a file that is read again writes nothing here, and one that has grown writes only its new records.
// Records with keys come this way too if the agent once had none, so that each finds the run that it had then.

const rowPrefix = "row "

func rowSlot(file, name string) string { return rowPrefix + file + " " + name }

// Name is what a record is called in one shape.
type Name struct {
	Text string
	// HasKey says that the shape takes in the record's key, so that a twin is the same record whatever file it was in.
	HasKey bool
	// Resaved is the fingerprint that the record has once a spreadsheet has saved its ids as numbers, if it has any.
	Resaved string `json:",omitempty"`
}

// NameOf counts a fingerprint among those of its file, and returns the text of its Name.
func NameOf(seen *store.Scratch, file, fingerprint string) (string, error) {
	occurrence, err := seen.Count(file + fingerprint)
	return fingerprint + " " + strconv.FormatInt(occurrence, 10), err
}

// Shapes returns those in which the agent's records have been named.
func Shapes(tx *store.Tx) ([]input.Shape, error) {
	texts, err := store.All[string](tx, `SELECT shape FROM run_shapes WHERE agent = $1 ORDER BY shape`, tx.Agent())
	shapes := make([]input.Shape, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		shapes[i], err = input.ParseShape(texts[i])
	}
	return shapes, err
}

// AddShape comes before the first record is named in a shape.
func AddShape(tx *store.Tx, shape input.Shape) error {
	insertShape(tx, shape)
	return noteNaming(tx, namingNote{Shape: &shape})
}

func insertShape(tx *store.Tx, shape input.Shape) {
	tx.Queue(`INSERT INTO run_shapes (agent, shape) VALUES ($1, $2) ON CONFLICT DO NOTHING`, tx.Agent(), shape.String())
}

// File is an input that is being read. Its methods run in transactions that write, and so one at a time.
type File struct {
	id string
	// met counts, for each earlier file, the records of it that this one holds.
	met map[string]int64
	// same holds the earlier files that this one is again. It is nil until the end of the input.
	same  map[string]bool
	bases string

	keyings Keyings
	// marked says that the agent has marks.
	marked bool
	// added counts the records that this file is the first to hold.
	added int
}

// NewFile starts the reading of an input.
func NewFile(tx *store.Tx, keyings Keyings) (*File, error) {
	marked, err := hasMarks(tx)
	return &File{id: newID(), met: map[string]int64{}, keyings: keyings, marked: marked}, err
}

// Sought is a record that is to be located.
type Sought struct {
	Key   string
	Value value.Value
	// Names has one for each shape. Without a key, the first is in the current one.
	Names []Name
	// FormerKeys has one for each former keying, which is empty if the record lacks its columns.
	FormerKeys []string
}

// Location says where a record's run stands. Its Slot is empty if the record must be set aside until File.End.
type Location struct {
	input.Place
	// Parked is the parked run of a twin, which can go on meanwhile.
	Parked string
}

// twin is a record of an earlier file, with its run if it has one.
type twin struct {
	Name, File, Slot, KeySlot string
	Run                       string
	Status                    journal.Status
	WaitsFor                  Wait
	Effects                   int64

	hasKey bool
}

func (t twin) onHold() bool { return t.Status == journal.Waiting && t.WaitsFor == ForOwner }

// weight is 2 if the record has acted, 1 if it still may without the owner's word, and otherwise 0.
func (t twin) weight() int {
	switch {
	case t.Effects > 0:
		return 2
	case t.Status.Unfinished() && !t.onHold():
		return 1
	}
	return 0
}

// Locate finds the place of a record.
func (f *File) Locate(tx *store.Tx, record Sought) (Location, error) {
	key := f.keyings.Present.scoped(record.Key)
	twins, err := twinsOf(tx, record.Names)
	if err == nil && f.marked {
		err = weighMarks(tx, twins)
	}
	if err != nil {
		return Location{}, err
	}
	if f.same == nil {
		for _, t := range twins {
			f.met[t.File]++
		}
	}
	if key != "" {
		slot, known, err := slotOfKey(tx, key)
		if err != nil || known {
			return Location{Place: input.Place{Slot: slot, Keyed: true}}, err
		}
		twins = slices.DeleteFunc(twins, func(t twin) bool { return t.KeySlot != "" }) // those are other keys' records
	}
	former, err := f.keyings.find(tx, record)
	if err != nil {
		return Location{}, err
	}
	if former.slot != "" && key != "" {
		return Location{Place: input.Place{Slot: former.slot, Keyed: true}}, f.keyings.tie(tx, key, former.slot)
	}
	// A hold waits too, since a record further down may turn out to be the one that the former key stood for.
	if (len(twins) > 0 || former.hold != "") && f.same == nil {
		var aside Location
		if at := slices.IndexFunc(twins, func(t twin) bool { return t.Status.Unfinished() && !t.onHold() }); at >= 0 {
			aside.Parked = twins[at].Run
		}
		return aside, nil
	}

	// Of several twins that are this record, the one that has gone furthest stands for it, and then the latest.
	slices.SortFunc(twins, func(a, b twin) int { return cmp.Or(b.weight()-a.weight(), strings.Compare(b.File, a.File)) })
	own := twin{File: f.id}
	switch at := slices.IndexFunc(twins, f.isSame); {
	case at >= 0:
		own = twins[at]
		twins = slices.Delete(twins, at, at+1)
		err = rename(tx, own, twins, key, record.Names[0].Text)
	case key != "":
		own.Slot = keySlot(key)
	default:
		own.Slot = cmp.Or(former.slot, rowSlot(f.id, record.Names[0].Text))
		err = addRecord(tx, f.id, f.bases, record.Names[0].Text, own.Slot)
		if err == nil {
			f.added++
			err = addResaved(tx, f.id, strconv.Itoa(f.added), record.Names[0], own.Slot)
		}
	}
	hold := cmp.Or(former.hold, whyHeld(own, twins, key))
	if err == nil && hold == "" && own.Run == "" && key == "" {
		hold, err = f.whyResaved(tx, record.Names)
	}
	if err == nil && hold == "" && own.Run == "" && f.marked {
		hold, err = whyLost(tx, record.Names)
	}
	return Location{Place: input.Place{Slot: own.Slot, Keyed: key != "", Hold: hold}}, err
}

// Meet counts a record that the input holds, and that is not to be run.
func (f *File) Meet(tx *store.Tx, names []Name) error {
	twins, err := twinsOf(tx, names)
	for _, t := range twins {
		f.met[t.File]++
	}
	return err
}

func (f *File) isSame(t twin) bool { return f.same[t.File] || t.hasKey }

// twinsOf returns at most one twin from each file, since a record can be only one of its records.
func twinsOf(tx *store.Tx, names []Name) (twins []twin, err error) {
	files := map[string]bool{}
	for _, name := range names {
		spellings, err := spellingsOf(tx, name.Text)
		if err != nil {
			return nil, err
		}
		for _, spelling := range spellings {
			err := store.Each(tx, func(t twin) error {
				if !files[t.File] {
					files[t.File], t.hasKey = true, name.HasKey
					twins = append(twins, t)
				}
				return nil
			}, `SELECT t.name, t.file, t.slot, t.key_slot, r.id, r.status, r.waits_for, r.effects
				FROM run_records t LEFT JOIN runs r ON r.agent = t.agent AND r.slot = t.slot
				WHERE t.agent = $1 AND t.name = $2`, tx.Agent(), spelling)
			if err != nil {
				return nil, err
			}
		}
	}
	return twins, nil
}

// slotOfKey returns where a key's run stands, and whether the key is known at all.
func slotOfKey(tx *store.Tx, key string) (string, bool, error) {
	slot, known, err := findByName[string](tx, `SELECT slot FROM runs WHERE agent = $1 AND slot = $2`, keySlot(key))
	if err != nil || known {
		return slot, known, err
	}
	slot, known, err = findByName[string](tx, `SELECT slot FROM run_records WHERE agent = $1 AND key_slot = $2 AND key_slot <> ''`,
		keyHash(key))
	return cmp.Or(slot, keySlot(key)), known, err
}

// addRecord lists a record under its file.
func addRecord(tx *store.Tx, file, bases, name, slot string) error {
	name, err := nameToStore(tx, slot, name)
	if err != nil {
		return err
	}
	tx.Insert(`run_records (agent, name, file, slot, key_slot)`, tx.Agent(), name, file, slot, "")
	tx.Queue(`INSERT INTO run_files (agent, id, added, bases) VALUES ($1, $2, 1, $3)
		ON CONFLICT (agent, id) DO UPDATE SET added = run_files.added + 1`, tx.Agent(), file, bases)
	return nil
}

// rename files a record under its key, or its name in the current shape. That may tell it from others which once looked alike,
// so that from now on their order does not matter.
func rename(tx *store.Tx, own twin, others []twin, key, name string) error {
	const which = ` WHERE agent = $1 AND name = $2 AND file = $3`
	if key == "" {
		name, err := nameToStore(tx, own.Slot, name)
		if err == nil && own.Name != name {
			tx.Queue(`UPDATE run_records SET name = $4`+which, tx.Agent(), own.Name, own.File, name)
		}
		return err
	}
	hash, err := nameToStore(tx, own.Slot, keyHash(key))
	if err != nil {
		return err
	}
	tx.Queue(`UPDATE run_records SET key_slot = $4`+which, tx.Agent(), own.Name, own.File, hash)
	for _, other := range others {
		if !other.hasKey || !other.onHold() {
			continue
		}
		run, err := Find(tx, other.Run)
		if err != nil {
			return err
		}
		if err := run.End(tx, journal.Replaced, "its key shows that it is the record of run "+own.Run); err != nil {
			return err
		}
	}
	return nil
}

// whyHeld says why a record must not start a run unasked, or nothing. An earlier twin with no run may be in a fleet's queue.
func whyHeld(own twin, others []twin, key string) string {
	at := slices.IndexFunc(others, func(t twin) bool { return t.weight() > 0 || t.Run == "" && t.File < own.File })
	if at < 0 {
		return ""
	}
	why := "it equals a record of another file" + mayBeThatOne
	if run := others[at].Run; run != "" {
		why = "it equals the record of run " + run + ", from another file" + mayBeThatOne
	}
	if key != "" {
		return why + ", since [input] had no `key` then"
	}
	return why
}

const mayBeThatOne = ", and may be that one again"

// Advise adds to why a record is held what an input without a key can do about it.
// The advice is not stored, since it is out of date as soon as it has been taken.
func Advise(why string) string {
	if !strings.HasSuffix(why, mayBeThatOne) {
		return why
	}
	return why + "; under [input], `key` tells later records apart, and `repeat = true` runs a whole file each time"
}

// End says that every record has been located once, and decides which earlier files this one is again.
func (f *File) End(tx *store.Tx) error {
	// This holds the bases of each file that has had all its own records met. This very file is among them,
	// since a process that read a copy at the same time may have named it as a base.
	whole := map[string][]string{f.id: nil}
	for id, met := range f.met {
		earlier, err := store.One[struct {
			Added int64
			Bases string
		}](tx, `SELECT added, bases FROM run_files WHERE agent = $1 AND id = $2`, tx.Agent(), id)
		if err != nil {
			return err
		}
		if met >= earlier.Added {
			whole[id] = strings.Fields(earlier.Bases)
		}
	}
	f.same = withTheirBases(whole)

	// A base of a base need not be named, which keeps the list short for a file that grows every day.
	direct := maps.Clone(f.same)
	delete(direct, f.id)
	for id := range f.same {
		for _, base := range whole[id] {
			delete(direct, base)
		}
	}
	f.bases = strings.Join(slices.Sorted(maps.Keys(direct)), " ")
	tx.Queue(`UPDATE run_files SET bases = $3 WHERE agent = $1 AND id = $2`, tx.Agent(), f.id, f.bases)
	return nil
}

// withTheirBases returns the files whose bases are all among them too, and so on down.
func withTheirBases(basesOf map[string][]string) map[string]bool {
	kept := map[string]bool{}
	for id := range basesOf {
		kept[id] = true
	}
	// Bases are nearly always older, so in this order one round drops all that there is to drop.
	oldestFirst := slices.Sorted(maps.Keys(basesOf))
	for dropped := true; dropped; {
		dropped = false
		for _, id := range oldestFirst {
			if kept[id] && slices.ContainsFunc(basesOf[id], func(base string) bool { return !kept[base] }) {
				delete(kept, id)
				dropped = true
			}
		}
	}
	return kept
}
