package runs

import (
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Rule says how often the records of an input are run.
type Rule uint8

// The rules.
const (
	// ByKey runs each key once in the agent's life.
	ByKey Rule = iota
	// ByContent runs each record once in the agent's life, as a File finds it.
	ByContent
	// EachTime runs the whole input in each round, and is also the rule of an agent that has no input.
	// A round lasts until a pass has come to the end of the input. Its records are known by their content, within a job
	// that lasts for as long as it has unfinished runs: a later round goes on with such a run, and starts no second one.
	EachTime
)

// Pass is one trip through an input.
type Pass struct {
	Number int64
	Job    int64 // 0 unless the rule is EachTime
	Holder string
	// Busy says that a living process is at work on the same file, whose records this pass therefore leaves alone.
	Busy bool

	// hasOneInput says that all the records come from one file, stream or service.
	hasOneInput bool
	// onFile says that the input can be read again, by this process or another.
	onFile bool
	// reads says that the pass has the whole input, where a worker's is handed each record as often as it takes.
	reads bool
	// lastWhole is the pass that ended the job's previous round.
	lastWhole int64
	// marked says that the agent has marks.
	marked bool
}

// Begin starts a pass on an input: a file's path, "-" for a stream, one of the names in standby.go, or nothing.
func Begin(tx *store.Tx, holder, input string, rule Rule) (Pass, error) {
	before, err := store.One[struct {
		Last   int64
		Marked bool
	}](tx, `SELECT (SELECT max(number) FROM run_passes WHERE agent = $1), EXISTS (SELECT 1 FROM run_marks WHERE agent = $1)`, tx.Agent())
	if err != nil {
		return Pass{}, err
	}
	hasOneInput := input != "" && input != Deliveries && input != Tasks
	pass := Pass{
		Number: before.Last + 1, Holder: holder, hasOneInput: hasOneInput,
		onFile: hasOneInput && input != "-", reads: rule == ByContent, marked: before.Marked,
	}
	if rule != ByKey {
		if err := pass.chooseJob(tx, input); err != nil {
			return Pass{}, err
		}
	}
	if rule == ByContent {
		pass.Job = 0
	}
	tx.Queue(`INSERT INTO run_passes (agent, number, job, input, holder, whole, open) VALUES ($1, $2, $3, $4, $5, FALSE, $6)`,
		tx.Agent(), pass.Number, pass.Job, input, holder, rule != ByKey && !pass.Busy)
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
	p.Job = p.Number
	for _, earlier := range open {
		held, err := tx.Present(earlier.Holder)
		if err != nil {
			return err
		}
		if held && p.onFile {
			p.Busy = true
			return nil
		}
		if held {
			continue
		}
		tx.Queue(`UPDATE run_passes SET open = FALSE WHERE agent = $1 AND number = $2`, tx.Agent(), earlier.Number)
		if earlier.Job != 0 && (earlier.Pending || !earlier.Whole) {
			p.Job = earlier.Job
			p.lastWhole, _, err = store.Find[int64](tx, `SELECT number FROM run_passes
				WHERE agent = $1 AND number >= $2 AND job = $2 AND whole ORDER BY number DESC LIMIT 1`, tx.Agent(), p.Job)
			return err
		}
	}
	return nil
}

// Finish ends a pass whose records have no keys, and says whether each of them had its turn.
func (p Pass) Finish(tx *store.Tx, wholeInput bool) {
	tx.Queue(`UPDATE run_passes SET holder = '', whole = $3 WHERE agent = $1 AND number = $2`, tx.Agent(), p.Number, wholeInput)
}

// Leftovers returns the ids, after the one given, of up to limit unfinished runs that this pass has not run.
func (p Pass) Leftovers(tx *store.Tx, after string, limit int) ([]string, error) {
	return store.All[string](tx, `SELECT id FROM runs WHERE agent = $1 AND id > $2 AND status IN ('running', 'waiting') AND taken_in <> $3
		ORDER BY id LIMIT $4`, tx.Agent(), after, p.Number, limit)
}
