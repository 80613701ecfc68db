// Package search finds and counts runs by what happened in them, for the command line and the console alike.
//
// What a run did is in its records, and a million runs take minutes to read. So there is an index, which is derived from the chain.
// No run writes it: whoever searches first adds the runs that have changed since the last search (update.go).
//
// Runs with the same outcomes, tools and rules form a class, and the index keeps running totals of each, which give exact counts.
// The runs themselves lie in blocks, in the order of their ids (block.go). A search goes from the newest block to the oldest, and
// passes over those that lack its classes or, by a Bloom filter, its text (index.go).
//
// The index is made from accounts, which hold no known secret and no erased text. A secret that a run learns later leaves it
// with the next step, which comes before any answer. The index only proposes runs: each is read from the chain,
// and tried against the filter again, before it is shown.
package search

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/text"
)

// Filter chooses among an agent's runs. A run must pass every field that is set.
type Filter struct {
	// Limit, if it is set, keeps only the latest runs.
	Limit int
	// Before keeps the runs that started before the run with this id.
	Before string
	// Key keeps the runs of the record with exactly this key.
	Key string
	// Unfinished keeps the runs that are parked or running.
	Unfinished bool
	// Outcome keeps the runs of which this became.
	Outcome journal.Ending
	// Tool keeps the runs with a call of this tool, whatever became of it.
	Tool string
	// Rule keeps the runs with a call that this rule decided. Where no rule did, it is the stage, such as caps.
	Rule string
	// Day keeps the runs that began on this date, such as 2027-03-31, in the local time zone.
	Day string
	// Search keeps the runs whose id, record or account holds this text, whatever its letter case and spacing. It finds no secret.
	Search string
}

// Query is a Filter that has been checked.
type Query struct {
	filter Filter
	day    runs.Range // all ids, if no day is chosen
	text   string     // folded
	// ofKey are runs that count as the key's, though they may not show it.
	ofKey []string
}

// Query checks the filter. Nothing that the result finds depends on a secret or on erased text.
func (f Filter) Query() (Query, error) {
	q := Query{filter: f, text: text.Fold(f.Search)}
	if f.Outcome != "" {
		if _, err := journal.ParseEnding(string(f.Outcome)); err != nil {
			return Query{}, err
		}
	}
	if f.Day == "" {
		return q, nil
	}
	day, err := idsOfDay(f.Day)
	q.day = day
	return q, err
}

func idsOfDay(day string) (runs.Range, error) {
	date, err := time.Parse(time.DateOnly, day)
	if err != nil {
		return runs.Range{}, fmt.Errorf("%q is not a day; write one as 2027-03-31", day)
	}
	return runs.Between(dayStart(date, time.Local), dayStart(date.AddDate(0, 0, 1), time.Local)), nil
}

// dayStart returns the first moment of a date in a zone.
func dayStart(date time.Time, zone *time.Location) time.Time {
	midnight := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	if midnight.Day() != date.Day() { // the clocks skip this midnight, as they do in Santiago
		_, changed := midnight.ZoneBounds()
		return changed
	}
	return midnight
}

func dayOf(id string) string { return runs.Began(id).Format(time.DateOnly) }

// OwnersQuery is Query for someone who has the store in hand. Its Key also finds a record whose key is secret or erased.
func (f Filter) OwnersQuery(tx *store.Tx) (Query, error) {
	q, err := f.Query()
	if err != nil || f.Key == "" {
		return q, err
	}
	standing, err := runs.StandingFor(tx, f.Key)
	for _, run := range standing {
		q.ofKey = append(q.ofKey, run.ID)
	}
	return q, err
}

// ids returns the range in which the query lists runs.
func (q *Query) ids() runs.Range {
	if q.filter.Before == "" {
		return q.day
	}
	return runs.Range{From: q.day.From, Before: min(q.day.End(), q.filter.Before)}
}

// readsText reports whether the traits of a run are too little to judge it by.
func (q *Query) readsText() bool { return q.text != "" || q.filter.Key != "" }

// readsAccounts reports whether the row of a run is too little to judge it by.
func (q *Query) readsAccounts() bool {
	return q.readsText() || q.filter.Outcome != "" || q.filter.Tool != "" || q.filter.Rule != ""
}

// A damaged run passes both tests below, since nobody can say that it would not. Only a key must be known to be its own.

func (q *Query) passesTraits(t *traits) bool {
	f := &q.filter
	has := func(names []string, wanted string) bool {
		return wanted == "" || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) })
	}
	if f.Unfinished && !t.Unfinished {
		return false
	}
	return t.Damaged || has(t.Outcomes, string(f.Outcome)) && has(t.Tools, f.Tool) && has(t.Rules, f.Rule)
}

func (q *Query) passesText(e *entry, t *traits) bool {
	hasKey := q.filter.Key == "" || q.filter.Key == e.key || slices.Contains(q.ofKey, e.id)
	return hasKey && (t.Damaged || strings.Contains(e.text, q.text))
}
