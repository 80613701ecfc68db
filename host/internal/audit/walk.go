package audit

import (
	"context"
	"errors"
	"io"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// walk follows a chain link by link.
type walk struct {
	number int64
	head   Hash
	pinned []Checkpoint
	formats
	erasures
}

// step takes the next record.
func (w *walk) step(l link) *Fault {
	switch next := w.number + 1; {
	case !l.intact && l.number <= next:
		return faultAt(next, "record %d was changed after it was written", next)
	case l.number != next:
		return faultAt(next, "record %d is missing or out of order: record %d stands in its place", next, l.number)
	case l.prev != w.head && next == 1:
		return faultAt(1, "record 1 is not the start of a chain")
	case l.prev != w.head:
		return faultAt(w.number, "record %d is not the one that record %d followed: one of them was replaced", w.number, next)
	}
	for _, c := range w.pinned {
		if c.Records == l.number && !c.vouchesFor(l.hash, l.format) {
			return rewritten(c)
		}
	}
	if fault := w.admit(l); fault != nil {
		return fault
	}
	if fault := w.account(l); fault != nil {
		return fault
	}
	w.number, w.head = l.number, l.hash
	return nil
}

func (w *walk) end() *Fault {
	for _, c := range w.pinned {
		if c.Records > w.number {
			return lostTail(w.number, c)
		}
	}
	return w.unanswered()
}

// pageBytes bounds one view of a long chain, so that a slow reader holds up no cleaning of the database.
const (
	pageRecords = 4096
	pageBytes   = 8 << 20
)

var (
	errPageFull        = errors.New("the page is full")
	errErasedMeanwhile = errors.New("records were erased while the chain was being read; give the same command again")
)

// follow walks the stored chain up to a record. It gives each page of sound records to out, as lines, if that is not nil.
func (w *walk) follow(ctx context.Context, s *store.Store, agent string, last int64, out io.Writer) error {
	var page []byte
	for from := int64(-1); from != w.number && w.number < last; {
		from = w.number
		err := s.View(ctx, agent, func(tx *store.Tx) (err error) {
			page, err = w.followPage(tx, last, page[:0])
			return err
		})
		if out != nil {
			if _, err := out.Write(page); err != nil {
				return err
			}
		}
		if errors.Is(err, store.ErrDamaged) {
			return faultAt(w.number+1, "record %d cannot be read: %v", w.number+1, err)
		} else if err != nil && !errors.Is(err, errPageFull) {
			return err
		}
	}
	if fault := w.end(); fault != nil {
		return fault
	}
	return nil
}

// followPage walks through the next records, and appends the lines of the sound ones to page.
func (w *walk) followPage(tx *store.Tx, last int64, page []byte) ([]byte, error) {
	head, err := Last(tx)
	if err != nil {
		head.Number = last // the walk will come to the damage
	}
	rows, readErr := rowsAfter(tx, w.number, last)
	pieces := pieceCache{}
	for i := range rows {
		r, err := rows[i].record(tx, pieces)
		if err != nil {
			return page, err
		}
		if r.ErasedBy > last && r.ErasedBy <= head.Number {
			return page, errErasedMeanwhile
		}
		start := len(page)
		page = r.appendLine(page)
		fault := w.step(link{
			format: r.Format, number: r.Number, prev: r.Prev, hash: r.Hash, intact: r.intact(), erasedBy: r.ErasedBy, line: page[start:],
		})
		if fault != nil {
			return page[:start], fault
		}
		if page = append(page, '\n'); len(page) > pageBytes {
			return page, errPageFull
		}
	}
	return page, readErr
}

// rowsAfter returns a page of rows. With an error, it returns those that came before it.
func rowsAfter(tx *store.Tx, number, last int64) (rows []row, err error) {
	size := 0
	err = store.Each(tx, func(r row) error {
		rows, size = append(rows, r), size+len(r.Body)
		if size > pageBytes {
			return errPageFull
		}
		return nil
	}, selectRows+`AND number > $2 AND number <= $3 ORDER BY number LIMIT $4`, tx.Agent(), number, last, pageRecords)
	return rows, err
}
