package runs

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Pass is one trip through an input.
//
// A record with a key is run once in the agent's life. Records without keys belong to a job, which lasts until all of them
// are finished, and within it they are known by their content: so a file that was reordered or grew still resumes rightly.
type Pass struct {
	Number int64
	Job    int64 // 0 when records have keys
	Holder string

	// onFile says that the input can be read again, by this process or another.
	onFile bool
	// busy says that a living process is at work on the job, whose records this pass therefore leaves alone.
	busy bool
}

// Begin starts a pass on an input: a file's path, "-" for a stream, or nothing.
// Without keys, it goes on with the unfinished job on that input.
func Begin(tx *store.Tx, holder, input string, keyed bool) (Pass, error) {
	last, err := store.One[int64](tx, `SELECT max(number) FROM run_passes WHERE agent = $1`, tx.Agent())
	if err != nil {
		return Pass{}, err
	}
	pass := Pass{Number: last + 1, Holder: holder, onFile: input != "" && input != "-"}
	if !keyed {
		if err := pass.chooseJob(tx, input); err != nil {
			return Pass{}, err
		}
	}
	tx.Queue(`INSERT INTO run_passes (agent, number, job, input, holder, whole, open) VALUES ($1, $2, $3, $4, $5, FALSE, $6)`,
		tx.Agent(), pass.Number, pass.Job, input, holder, !keyed && !pass.busy)
	return pass, nil
}

// chooseJob takes over the input's unfinished job, or starts one.
// Two streams that are read at once are two jobs, but a file is only ever one.
func (p *Pass) chooseJob(tx *store.Tx, input string) error {
	open, err := store.All[struct {
		Number, Job    int64
		Holder         string
		Whole, Pending bool
	}](tx, `SELECT number, job, holder, whole,
		EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND status IN ('running', 'waiting') AND runs.job = run_passes.job)
		FROM run_passes WHERE agent = $1 AND input = $2 AND open ORDER BY number`, tx.Agent(), input)
	if err != nil {
		return err
	}
	for _, earlier := range open {
		held, err := tx.Present(earlier.Holder)
		if err != nil {
			return err
		}
		if !held {
			tx.Queue(`UPDATE run_passes SET open = FALSE WHERE agent = $1 AND number = $2`, tx.Agent(), earlier.Number)
		}
		if held && p.onFile || !held && (earlier.Pending || !earlier.Whole) {
			p.Job, p.busy = earlier.Job, held
			return nil
		}
	}
	p.Job = p.Number
	return nil
}

// Finish ends a pass of a job. The job is unfinished until a pass has read the whole input, and every run has ended.
func (p Pass) Finish(tx *store.Tx, wholeInput bool) {
	tx.Queue(`UPDATE run_passes SET holder = '', whole = $3 WHERE agent = $1 AND number = $2`, tx.Agent(), p.Number, wholeInput)
}

// Leftovers returns the ids, after the one given, of up to limit unfinished runs that this pass has not run.
func (p Pass) Leftovers(tx *store.Tx, after string, limit int) ([]string, error) {
	return store.All[string](tx, `SELECT id FROM runs WHERE agent = $1 AND id > $2 AND status IN ('running', 'waiting') AND taken_in <> $3
		ORDER BY id LIMIT $4`, tx.Agent(), after, p.Number, limit)
}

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
	// Changed fails a record whose key has acted on other content.
	Changed
	// Repeated fails a record whose key stands earlier in the same file, with other content and a run that is parked.
	// If it replaced that run, the next pass would replace it back, and no approval could ever be used.
	Repeated
)

// Claim is a record's bid for a run.
type Claim struct {
	// Again runs a finished key once more.
	Again bool
	// Alike, if set, may find that an earlier run had the same record after all, although it was spelled otherwise.
	Alike func(tx *store.Tx, run string) (bool, error)

	slot, content string
}

// Claim prepares the bid of a record, whose content is any canonical spelling of it.
func (p Pass) Claim(key string, content []byte) Claim {
	claim := Claim{content: shortHash(content)}
	if p.Job == 0 {
		claim.slot = keySlot(key)
	} else {
		claim.slot = "job " + strconv.FormatInt(p.Job, 10) + " " + claim.content
	}
	return claim
}

// keySlot holds a key as it is, which keeps neighbours together in the index, unless that is too long or no text.
func keySlot(key string) string {
	const longest = 200
	if slot := "key " + strconv.Quote(key); len(slot) <= longest {
		return slot
	}
	return "hash " + shortHash([]byte(key))
}

func shortHash(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// Assign finds or starts the run for a claim, and says what becomes of its record.
func (p Pass) Assign(tx *store.Tx, claim Claim) (Run, Disposition, error) {
	if p.busy {
		return Run{Status: journal.Running}, Elsewhere, nil
	}
	earlier, known, err := p.earlierRun(tx, claim)
	if err != nil {
		return Run{}, 0, err
	}
	if known {
		disposition, err := p.dispositionOf(tx, &earlier, claim)
		if err != nil || disposition != Start {
			return earlier, disposition, err
		}
	}
	return p.Insert(tx, claim), Start, nil
}

// earlierRun finds the run of the claim's key or, in a job, one of the same content that this pass has not met.
func (p Pass) earlierRun(tx *store.Tx, claim Claim) (Run, bool, error) {
	switch p.Job {
	case 0:
		return store.Find[Run](tx, selectRuns+`WHERE agent = $1 AND slot = $2`, tx.Agent(), claim.slot)
	case p.Number:
		return Run{}, false, nil
	}
	earlier, known, err := store.Find[Run](tx, selectRuns+`WHERE agent = $1 AND slot = $2 AND pass < $3 ORDER BY pass LIMIT 1`,
		tx.Agent(), claim.slot, p.Number)
	if known {
		earlier.Pass = p.Number
		tx.Queue(`UPDATE runs SET pass = $3 WHERE agent = $1 AND id = $2`, tx.Agent(), earlier.ID, p.Number)
	}
	return earlier, known, err
}

// dispositionOf decides between a record and the earlier run in its slot. When it answers Start, it has freed the slot.
func (p Pass) dispositionOf(tx *store.Tx, earlier *Run, claim Claim) (Disposition, error) {
	held, err := earlier.Held(tx)
	same, acted, unfinished := earlier.Content == claim.content, earlier.Effects > 0, earlier.Status.Unfinished()
	if err == nil && !same && claim.Alike != nil {
		same, err = claim.Alike(tx, earlier.ID)
	}
	switch {
	case err != nil || held:
		return Elsewhere, err
	case unfinished && same && earlier.Status == journal.Waiting && p.Job == 0 && earlier.TakenIn == p.Number:
		return Finished, nil // the input repeats a key that this pass has just parked
	case unfinished && same:
		earlier.Take(tx, p.Holder, p.Number)
		return Resume, nil
	case claim.Again && !unfinished && !earlier.InFlight && earlier.TakenIn != p.Number:
		// The owner asked for another run, so none of the reasons below holds it back.
	case !same && acted:
		return Changed, nil
	case unfinished && p.onFile && earlier.TakenIn == p.Number:
		return Repeated, nil
	case same && (acted || earlier.Status != journal.Failed):
		return Finished, nil
	}
	tx.Queue(`UPDATE runs SET slot = '' WHERE agent = $1 AND id = $2`, tx.Agent(), earlier.ID)
	if unfinished {
		return Start, earlier.End(tx, journal.Replaced, "its record has changed")
	}
	if !acted && earlier.Status == journal.Failed {
		ReturnEvents(tx, earlier.ID)
	}
	return Start, nil
}

// Insert starts a run. With the zero Claim it stands for no record, as a dry run does.
func (p Pass) Insert(tx *store.Tx, claim Claim) Run {
	run := Run{
		Agent: tx.Agent(), ID: newID(), Slot: claim.slot, Content: claim.content,
		Pass: p.Number, TakenIn: p.Number, Job: p.Job, Status: journal.Running, Holder: p.Holder, Lease: 1,
	}
	tx.Queue(`INSERT INTO runs (agent, id, slot, content, pass, taken_in, job, status, waits_for, effects, in_flight, holder, lease)
		VALUES ($1, $2, $3, $4, $5, $5, $6, 'running', '', 0, FALSE, $7, 1)`,
		run.Agent, run.ID, run.Slot, run.Content, run.Pass, run.Job, run.Holder)
	return run
}
