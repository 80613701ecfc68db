package search

import (
	"errors"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file reads a run from the chain, and says what it can be found by.

// Told is a run's account or, if one of its records is damaged, only its id and its status.
type Told struct {
	journal.Account
	Damage error

	unfinished bool // by its row, which a kill leaves as it was
}

// Tell reads a run. Damage to its records is no error.
func Tell(tx *store.Tx, run runs.Run) (*Told, error) {
	account, err := runs.AccountOf(tx, run)
	told := &Told{Account: account, unfinished: run.Status.Unfinished()}
	if errors.Is(err, store.ErrDamaged) {
		told.Account, told.Damage = journal.Account{Run: run.ID, Status: run.Status}, err
		return told, nil
	}
	return told, err
}

// Tell reads the run with this id. It returns nil unless the run passes the query as it now stands.
func (q *Query) Tell(tx *store.Tx, id string) (*Told, error) {
	run, found, err := runs.Get(tx, id)
	if err != nil || !found {
		return nil, err
	}
	told, err := Tell(tx, run)
	if err != nil || !q.passes(told) {
		return nil, err
	}
	return told, nil
}

func (q *Query) passes(told *Told) bool {
	t := told.traits()
	if !q.passesTraits(&t) {
		return false
	}
	if !q.readsText() {
		return true
	}
	e := told.entry()
	return q.passesText(&e, &t)
}

// traits are what the runs of one class share. Each list is sorted.
type traits struct {
	Unfinished bool     `json:"unfinished,omitempty"`
	Damaged    bool     `json:"damaged,omitempty"`
	Outcomes   []string `json:"outcomes,omitempty"`
	Tools      []string `json:"tools,omitempty"`
	Rules      []string `json:"rules,omitempty"`
}

func (told *Told) traits() traits {
	t := traits{Unfinished: told.unfinished, Damaged: told.Damage != nil}
	if t.Damaged {
		return t
	}
	for _, outcome := range journal.Endings {
		if told.Has(outcome) {
			t.Outcomes = append(t.Outcomes, string(outcome))
		}
	}
	for i := range told.Calls {
		t.Tools = append(t.Tools, told.Calls[i].Tool)
		t.Rules = append(t.Rules, told.Calls[i].Rules()...)
	}
	t.Outcomes, t.Tools, t.Rules = distinct(t.Outcomes), distinct(t.Tools), distinct(t.Rules)
	return t
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// entry is a run in the index.
type entry struct {
	id    string
	class int64
	key   string
	text  string // all that a search looks through, folded
}

// textEnd parts the texts of a run. Folding drops it from a search, which therefore never matches across two of them.
const textEnd = "\n"

func (told *Told) entry() entry {
	texts := slices.Concat([]string{told.Run, told.Key, told.Why}, told.Errors, told.Notices, told.Unanswered)
	texts = appendTexts(texts, told.Record)
	for _, read := range told.Read {
		texts = appendTexts(texts, read.Value)
	}
	for _, judgment := range told.Judgments {
		texts = appendTexts(texts, judgment.Value.Value)
	}
	for _, call := range told.Calls {
		texts = appendTexts(append(texts, call.Tool, call.Why, call.Detail), call.Args)
	}
	texts = distinct(texts)
	for i, written := range texts {
		texts[i] = text.Fold(written)
	}
	return entry{id: told.Run, key: told.Key, text: strings.Join(texts, textEnd)}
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
