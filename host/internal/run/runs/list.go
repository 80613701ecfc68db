package runs

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file lists runs, for the command line and the console alike. The table says how a run stands; what happened in it
// is read from its records, run by run from the newest, until there are enough.

// Filter chooses among an agent's runs.
type Filter struct {
	// Limit, if it is set, keeps only the latest runs.
	Limit int
	// Before keeps the runs that started before the run with this id.
	Before string
	// Key keeps only the run of that record, and a later failure to run it.
	Key string
	// Unfinished keeps the runs that are parked or running.
	Unfinished bool
	// Outcome keeps the runs of which this became.
	Outcome journal.Ending
	// Search keeps the runs whose record or account holds this text, in any letter case. It finds no secret.
	Search string
}

const pageSize = 256

// List returns the runs that pass the filter, the newest first.
func List(tx *store.Tx, f Filter) (chosen []Run, err error) {
	if f.Before == "" {
		f.Before = strings.Repeat("z", idLength)
	}
	for before := f.Before; ; {
		page, err := f.candidates(tx, before)
		if err != nil {
			return nil, err
		}
		for _, run := range page {
			passes, err := f.passes(tx, run)
			if err != nil {
				return nil, err
			}
			if passes {
				chosen = append(chosen, run)
			}
			if passes && len(chosen) == f.Limit {
				return chosen, nil
			}
		}
		if len(page) < pageSize {
			return chosen, nil
		}
		before = page[len(page)-1].ID
	}
}

// candidates returns a page of the runs that the table alone does not rule out.
func (f Filter) candidates(tx *store.Tx, before string) ([]Run, error) {
	if f.Key != "" {
		return runsOfKey(tx, f.Key)
	}
	condition := `WHERE agent = $1 AND id < $2`
	if f.Unfinished || f.Outcome == journal.EndedWaiting || f.Outcome == journal.EndedHeld {
		condition += ` AND status IN ('running', 'waiting')`
	} else if f.Outcome == journal.EndedFailed {
		condition += ` AND status = 'failed'`
	}
	return store.All[Run](tx, selectRuns+condition+` ORDER BY id DESC LIMIT $3`, tx.Agent(), before, pageSize)
}

func runsOfKey(tx *store.Tx, key string) (found []Run, err error) {
	run, hasRun, err := OfKey(tx, key)
	if err != nil {
		return nil, err
	}
	failure, failed, err := findByName[Run](tx, selectRuns+`WHERE agent = $1 AND slot = $2 ORDER BY id DESC LIMIT 1`,
		rejectedPrefix+keySlot(key))
	if failed && failure.ID > run.ID {
		found = append(found, failure)
	}
	if hasRun {
		found = append(found, run)
	}
	return found, err
}

func (f Filter) passes(tx *store.Tx, run Run) (bool, error) {
	if run.ID >= f.Before || f.Unfinished && !run.Status.Unfinished() {
		return false, nil
	}
	if f.Outcome == "" && f.Search == "" {
		return true, nil
	}
	account, err := AccountOf(tx, run)
	if err != nil || f.Outcome != "" && !account.Has(f.Outcome) {
		return false, err
	}
	if f.Search == "" {
		return true, nil
	}
	wanted := strings.ToLower(f.Search)
	return slices.ContainsFunc(textsOf(&account), func(text string) bool { return strings.Contains(strings.ToLower(text), wanted) }), nil
}

// textsOf returns what a search looks through.
func textsOf(a *journal.Account) []string {
	texts := slices.Concat([]string{a.Run, a.Key, a.Why}, a.Errors, a.Notices, a.Unanswered)
	texts = appendTexts(texts, a.Record)
	for _, read := range a.Read {
		texts = appendTexts(texts, read.Value)
	}
	for _, judgment := range a.Judgments {
		texts = appendTexts(texts, judgment.Value.Value)
	}
	for _, call := range a.Calls {
		texts = appendTexts(append(texts, call.Tool, call.Why, call.Detail), call.Args)
	}
	return texts
}

// appendTexts takes a value apart, so that text is found as it was written and not as JSON would escape it.
func appendTexts(texts []string, v value.Value) []string {
	for _, field := range v.Fields() {
		texts = appendTexts(texts, field.Value)
	}
	for _, item := range v.Items() {
		texts = appendTexts(texts, item)
	}
	if v.Defined() && v.Kind() != value.KindRecord && v.Kind() != value.KindList {
		texts = append(texts, v.Text())
	}
	return texts
}

// HasRun reports whether the agent has had a run that was not a dry one.
func HasRun(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND slot > '')
		OR EXISTS (SELECT 1 FROM runs WHERE agent = $1 AND content = $2)`, tx.Agent(), callContent)
}

// eachRun visits the agent's runs that meet an SQL condition, the oldest first. Visit may use the transaction.
func eachRun(tx *store.Tx, condition string, visit func(Run) error) error {
	for after := ""; ; {
		page, err := store.All[Run](tx, selectRuns+`WHERE agent = $1 AND id > $2 AND `+condition+` ORDER BY id LIMIT $3`,
			tx.Agent(), after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, run := range page {
			if err := visit(run); err != nil {
				return err
			}
		}
		after = page[len(page)-1].ID
	}
}
