package runs

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// This file decides what becomes of a record, from the run that stands in its slot.

// Disposition says what becomes of a record.
type Disposition uint8

// The dispositions. With the first two the caller holds the run's lease.
const (
	Start Disposition = iota
	Resume
	// Finished skips a record that has been run.
	Finished
	// Elsewhere skips a record that another process is running.
	Elsewhere
	// Held leaves a record to its owner.
	Held
	// Dropped skips a held record, as its owner has asked.
	Dropped
	// Rejected fails a record without running it.
	Rejected
	// Undecided leaves a record with nothing to report: it is set aside, or its run has had its turn in this pass.
	Undecided
)

// Claim is a record's bid for a run.
type Claim struct {
	// Open writes the first record of the run with this id.
	Open func(tx *store.Tx, run string, rejected bool) error
	// Alike may find that an earlier run had the same record after all, although it was spelled otherwise.
	Alike func(earlier *journal.Started) bool
	// Again reports whether the owner has asked for a finished or held run's record to be run.
	// The run is empty if the record has none yet, and would be held.
	Again func(tx *store.Tx, run Run) (bool, error)
	// DropHeld cancels a run that is held.
	DropHeld bool
	// KeyAsSent says that the key is text in a webhook's body, and so is no lookalike of another delivery's.
	KeyAsSent bool

	key, slot, content string
	hold               string // why a new run must be held
}

// Claim makes a claim that of a record, whose content is any canonical spelling of it.
func (p Pass) Claim(claim Claim, key string, content []byte) Claim {
	claim.key, claim.content = key, shortHash(content)
	if p.Job == 0 {
		claim.slot = keySlot(key)
	} else {
		claim.slot = "job " + strconv.FormatInt(p.Job, 10) + " " + claim.content
	}
	return claim
}

// At moves the claim to the place that a File has found for its record, if there is one.
func (c Claim) At(place input.Place) Claim {
	if place.Slot != "" && !place.Keyed {
		c.content = "" // with other content it would have had another slot
	}
	c.slot, c.hold = cmp.Or(place.Slot, c.slot), place.Hold
	return c
}

// keySlot holds a key as it is, which keeps neighbours together in the index, unless that is too long or no text.
func keySlot(key string) string {
	const longest = 200
	if slot := "key " + strconv.Quote(key); len(slot) <= longest {
		return slot
	}
	return "hash " + shortHash([]byte(key))
}

// keyHash is how a key is stored where it is only ever looked up.
func keyHash(key string) string { return shortHash([]byte(keySlot(key))) }

func shortHash(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// Assign finds or starts the run for a claim, and says what becomes of its record.
func (p Pass) Assign(tx *store.Tx, claim Claim) (Run, Disposition, error) {
	if p.Busy {
		return Run{Status: journal.Running}, Elsewhere, nil
	}
	earlier, known, err := p.earlierRun(tx, claim)
	if err != nil {
		return Run{}, 0, err
	}
	if !known {
		why, err := p.whyLookalike(tx, claim)
		if err != nil {
			return Run{}, 0, err
		}
		claim.hold = cmp.Or(claim.hold, why)
		return p.start(tx, claim)
	}
	if earlier.Erased() {
		return meetErased(tx, earlier, claim)
	}
	if claim.content == "" && earlier.TakenIn == p.Number && p.reads {
		return earlier, Undecided, nil // it went on while its record was set aside
	}
	return p.meet(tx, earlier, claim)
}

// earlierRun finds the run in the claim's slot. In a job, that is one of the same content which this pass has not met,
// and which is unfinished or belongs to this round.
func (p Pass) earlierRun(tx *store.Tx, claim Claim) (Run, bool, error) {
	switch p.Job {
	case 0:
		return inSlot(tx, claim.slot)
	case p.Number:
		return Run{}, false, nil
	}
	earlier, known, err := findByName[Run](tx, selectRuns+`WHERE agent = $1 AND slot = $2 AND pass < $3
		AND (pass > $4 OR status IN ('running', 'waiting')) ORDER BY pass LIMIT 1`, claim.slot, p.Number, p.lastWhole)
	if known {
		earlier.Pass = p.Number
		tx.Queue(`UPDATE runs SET pass = $3 WHERE agent = $1 AND id = $2`, tx.Agent(), earlier.ID, p.Number)
	}
	return earlier, known, err
}

// meet decides between a record and the earlier run in its slot.
func (p Pass) meet(tx *store.Tx, earlier Run, claim Claim) (Run, Disposition, error) {
	if held, err := earlier.Held(tx); err != nil || held {
		return earlier, Elsewhere, err
	}
	same, err := claim.matches(tx, earlier)
	if err != nil {
		return Run{}, 0, err
	}
	acted, unfinished, metBefore := earlier.Effects > 0, earlier.Status.Unfinished(), earlier.TakenIn == p.Number
	again := false
	if !unfinished && !earlier.InFlight && !metBefore {
		if again, err = claim.Again(tx, earlier); err != nil {
			return Run{}, 0, err
		}
	}
	switch {
	case unfinished && same && earlier.Status == journal.Waiting && p.Job == 0 && metBefore:
		return earlier, Finished, nil // the input repeats a key that this pass has just parked
	case unfinished && same:
		disposition, err := p.TakeUp(tx, &earlier, claim)
		return earlier, disposition, err
	case again:
		// The owner asked for another run, so none of the reasons below holds it back.
	case !same && acted:
		cause := fmt.Sprintf("the record has changed since run %s acted on its key; `--again KEY` runs it anyway", earlier.ID)
		return p.Reject(tx, claim, cause)
	case unfinished && p.onFile && metBefore:
		// If it replaced that run, the next pass would replace it back, and no approval could ever be used.
		cause := fmt.Sprintf("the file has this key further up, with other content, and run %s is waiting on that", earlier.ID)
		return p.Reject(tx, claim, cause)
	case same && (acted || earlier.Status != journal.Failed):
		return earlier, Finished, nil
	}

	tx.Queue(`UPDATE runs SET former_slot = slot, slot = '' WHERE agent = $1 AND id = $2`, tx.Agent(), earlier.ID)
	if unfinished {
		if err := earlier.End(tx, journal.Replaced, "its record has changed"); err != nil {
			return Run{}, 0, err
		}
	} else if !acted && earlier.Status == journal.Failed {
		ReturnEvents(tx, earlier.ID)
	}
	if again {
		run, err := p.Insert(tx, claim)
		return run, Start, err
	}
	return p.start(tx, claim)
}

func (c Claim) matches(tx *store.Tx, earlier Run) (bool, error) {
	if c.content == "" || c.content == earlier.Content {
		return true, nil
	}
	started, err := StartOf(tx, earlier.ID)
	return err == nil && c.Alike(started), err
}

func (c Claim) matchesMark(tx *store.Tx, m mark) (bool, error) {
	if c.content == "" || m.Content == "" || c.content == m.Content {
		return true, nil
	}
	started, err := m.start(tx)
	return err == nil && c.Alike(started), err
}

// start fills a free slot, unless a mark shows that its record has been run. It holds the new run if the record may have been.
func (p Pass) start(tx *store.Tx, claim Claim) (Run, Disposition, error) {
	if p.marked || isErased(claim.slot) { // a forebear's erasure may have left the first mark since the pass began
		m, found, err := markOf(tx, claim.slot)
		if err != nil {
			return Run{}, 0, err
		}
		if isErased(m.slot) {
			return meetErased(tx, Run{ID: m.Run, Status: journal.Done}, claim)
		}
		same, err := claim.matchesMark(tx, m)
		if err != nil {
			return Run{}, 0, err
		}
		switch {
		case !found:
		case m.Why != "":
			claim.hold = m.Why
		case !same:
			claim.hold = fmt.Sprintf("run %s, under an earlier id, acted on its key, and read other content", m.Run)
		default:
			inherited := Run{ID: m.Run, Status: journal.Done}
			if again, err := claim.Again(tx, inherited); err != nil || !again {
				return inherited, Finished, err
			}
			claim.hold = ""
		}
	}
	run, err := p.Insert(tx, claim)
	if err != nil || claim.hold == "" {
		return run, Start, err
	}
	if again, err := claim.Again(tx, Run{Status: journal.Waiting, WaitsFor: ForOwner}); err != nil || again {
		return run, Start, err
	}
	if err := run.hold(tx, claim.hold); err != nil {
		return Run{}, 0, err
	}
	disposition, err := p.keepHeld(tx, &run, claim)
	return run, disposition, err
}

// TakeUp takes the lease of an unfinished run that no living process has, unless the run is held and stays so.
func (p Pass) TakeUp(tx *store.Tx, run *Run, claim Claim) (Disposition, error) {
	if run.OnHold() {
		released, err := p.releases(tx, *run, claim)
		if err != nil {
			return 0, err
		}
		if !released {
			return p.keepHeld(tx, run, claim)
		}
	}
	run.Take(tx, p.Holder, p.Number)
	return Resume, nil
}

// releases reports whether a held run is to go on: the owner has asked for it, or has resolved the doubt that it was held for.
func (p Pass) releases(tx *store.Tx, run Run, claim Claim) (bool, error) {
	again, err := claim.Again(tx, run)
	if err != nil || again {
		return again, err
	}
	if !p.marked || claim.slot == "" || claim.hold != "" || run.Effects > 0 {
		return false, nil
	}
	return markHasLapsed(tx, run.Slot)
}

func (p Pass) keepHeld(tx *store.Tx, run *Run, claim Claim) (Disposition, error) {
	if claim.DropHeld {
		return Dropped, run.End(tx, journal.Cancelled, "it was held, and the owner skipped it")
	}
	tx.Queue(`UPDATE runs SET taken_in = $3 WHERE agent = $1 AND id = $2`, tx.Agent(), run.ID, p.Number)
	return Held, nil
}

const rejectedPrefix = "bad "

// Reject stores a record that cannot be run as a failed run, once for each cause.
// That run stands beside the record's slot, so it neither displaces a run nor keeps the mended record from one.
func (p Pass) Reject(tx *store.Tx, claim Claim, cause string) (Run, Disposition, error) {
	claim.content = shortHash([]byte(cause))
	claim.slot = rejectedPrefix + claim.content
	if claim.key != "" {
		claim.slot = rejectedPrefix + keySlot(claim.key)
	}
	run, known, err := findByName[Run](tx, selectRuns+`WHERE agent = $1 AND slot = $2 AND content IN ($3, '')`, claim.slot, claim.content)
	if err != nil || known {
		return run, Rejected, err
	}
	return p.fail(tx, claim, cause)
}

// RejectDry is Reject for a dry run, whose runs stand for no record.
func (p Pass) RejectDry(tx *store.Tx, claim Claim, cause string) (Run, Disposition, error) {
	return p.fail(tx, Claim{Open: claim.Open}, cause)
}

func (p Pass) fail(tx *store.Tx, claim Claim, cause string) (Run, Disposition, error) {
	p.Job = 0
	run := p.insertRow(tx, claim)
	if err := claim.Open(tx, run.ID, true); err != nil {
		return Run{}, 0, err
	}
	run.Status = journal.Failed
	if err := run.Save(tx); err != nil {
		return Run{}, 0, err
	}
	return run, Rejected, journal.Write(tx, run.ID, journal.Stopped{Status: journal.Failed, Errors: []string{cause}})
}

// Insert starts a run. With a Claim that no Pass has made it stands for no record, as a dry run does.
func (p Pass) Insert(tx *store.Tx, claim Claim) (Run, error) {
	run := p.insertRow(tx, claim)
	return run, claim.Open(tx, run.ID, false)
}

func (p Pass) insertRow(tx *store.Tx, claim Claim) Run {
	run := p.newRun(tx.Agent(), claim)
	run.insert(tx)
	return run
}

// callContent marks the run of a call to a guard, which stands in no slot.
const callContent = "call"

// NewCall returns a run for a call to a guard. It is in no table until it is saved, so that its start needs no transaction of its own.
func (p Pass) NewCall(agent string) Run { return p.newRun(agent, Claim{content: callContent}) }

// IsCall reports whether the run is that of a call to a guard. An erased run no longer says.
func (r *Run) IsCall() bool { return r.Content == callContent }

func (p Pass) newRun(agent string, claim Claim) Run {
	return Run{
		Agent: agent, ID: newID(), Slot: claim.slot, Content: claim.content,
		Pass: p.Number, TakenIn: p.Number, Job: p.Job, Status: journal.Running, Holder: p.Holder, Lease: 1, unwritten: true,
	}
}

func (r *Run) insert(tx *store.Tx) {
	r.unwritten, r.saved = false, r.standing()
	r.leaseSeen, _ = epochs.Get(tx) // without it, the next Save asks the database
	tx.Insert(`runs (agent, id, slot, content, pass, taken_in, job, status, waits_for, effects, in_flight, holder, lease)`,
		r.Agent, r.ID, r.Slot, r.Content, r.Pass, r.TakenIn, r.Job, r.Status, r.WaitsFor, r.Effects, r.InFlight, r.Holder, r.Lease)
}
