package search

import (
	"bytes"
	"strconv"

	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/text"
)

// lookup answers one query from the index, within one transaction.
type lookup struct {
	tx      *store.Tx
	query   *Query
	classes classes
	wanted  classes // those whose traits pass
	key     string  // folded
	// last is the block that was read last, in which the next call of find often begins.
	last     *block
	boundary boundary
	inflater inflater
	// hasDamage says that some runs pass whatever their text.
	hasDamage bool
}

func newLookup(tx *store.Tx, q *Query) (*lookup, error) {
	all, err := readClasses(tx)
	l := &lookup{tx: tx, query: q, classes: all, wanted: classes{}, key: text.Fold(q.filter.Key)}
	for number, c := range all {
		if q.passesTraits(&c.traits) {
			l.wanted[number] = c
			l.hasDamage = l.hasDamage || c.Damaged
		}
	}
	return l, err
}

// match is a run that the index proposes.
type match struct {
	id    string
	class int64
}

// find returns up to limit of the runs in a range that pass, the newest first.
func (l *lookup) find(ids runs.Range, limit int) (found []match, err error) {
	for before := ids.End(); before > ids.From && len(l.wanted) > 0; {
		var starts []string
		if starts, before, err = l.blocksBefore(before); err != nil {
			return nil, err
		}
		for _, start := range starts {
			if found, err = l.appendMatches(found, start, ids, limit); err != nil {
				return nil, err
			}
			if len(found) == limit || start <= ids.From {
				return found, nil
			}
		}
	}
	return found, nil
}

func (l *lookup) appendMatches(found []match, start string, ids runs.Range, limit int) ([]match, error) {
	b, err := l.read(start)
	if err != nil {
		return nil, err
	}
	for i := len(b.entries) - 1; i >= 0 && len(found) < limit; i-- {
		e := &b.entries[i]
		if !ids.Holds(e.id) {
			continue
		}
		if c := l.wanted[e.class]; c != nil && l.query.passesText(e, &c.traits) {
			found = append(found, match{id: e.id, class: e.class})
		}
	}
	return found, nil
}

// read returns a block, with its texts if the query reads those. It is empty if they cannot hold a match.
func (l *lookup) read(start string) (*block, error) {
	if l.last != nil && l.last.start == start {
		return l.last, nil
	}
	read := readRuns
	if l.query.readsText() {
		read = l.readIfHolding
	}
	b, err := read(l.tx, start)
	l.last = &b
	return l.last, err
}

// readIfHolding looks at a block's texts as a whole first, which is much quicker than taking them apart.
func (l *lookup) readIfHolding(tx *store.Tx, start string) (block, error) {
	texts, err := l.inflater.readTexts(tx, start)
	if err != nil || !l.hasDamage && !bytes.Contains(texts, []byte(l.query.text)) {
		return block{start: start}, err
	}
	return readWithTexts(tx, start, texts)
}

// blocksBefore looks at some of the blocks that start before an id, and returns those that may hold a match, the newest first.
// It also returns the start of the oldest that it looked at, which is empty if none is left.
func (l *lookup) blocksBefore(id string) (starts []string, reached string, err error) {
	// With more classes than this, a block that has none of them is too rare to be worth asking for.
	const mostPostings = 200
	sql, args := `SELECT max(start) FROM search_blocks WHERE agent = $1 AND start < $2`, []any{l.tx.Agent(), id}
	if len(l.wanted) < len(l.classes) && len(l.wanted) <= mostPostings {
		list := ""
		for number := range l.wanted {
			args = append(args, number)
			list += ", $" + strconv.Itoa(len(args))
		}
		sql = `SELECT max((SELECT max(start) FROM search_postings WHERE agent = $1 AND class = c.number AND start < $2))
			FROM search_classes c WHERE agent = $1 AND number IN (` + list[len(", "):] + `)`
	}
	// No such block reads as the empty start. That is the first block's, and reading that one in vain does no harm.
	newest, err := store.One[string](l.tx, sql, args...)
	if err != nil || !l.query.readsText() {
		return []string{newest}, newest, err
	}
	return l.blocksWithText(newest)
}

// blocksWithText is blocksBefore for those that may hold the query's text, from the block with this start downwards.
func (l *lookup) blocksWithText(newest string) (starts []string, reached string, err error) {
	const filtersAtOnce = 64
	err = store.Each(l.tx, func(row struct {
		Start string
		Grams bloom
	}) error {
		if row.Grams.mayHold(l.query.text) && row.Grams.mayHold(l.key) {
			starts = append(starts, row.Start)
		}
		reached = row.Start
		return nil
	}, `SELECT start, grams FROM search_blocks WHERE agent = $1 AND start <= $2 ORDER BY start DESC LIMIT $3`,
		l.tx.Agent(), newest, filtersAtOnce)
	return starts, reached, err
}

func idsOf(found []match) []string {
	ids := make([]string, 0, len(found))
	for _, m := range found {
		ids = append(ids, m.id)
	}
	return ids
}
