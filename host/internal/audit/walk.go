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
	control []ControlAct
	// censor is set in a walk that writes an export, if the agent has had a secret.
	censor   *Censor
	censored censoredLines
	auditor  Auditor // may be nil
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
	l.parseKind()
	if fault := w.admit(l); fault != nil {
		return fault
	}
	if fault := w.account(l); fault != nil {
		return fault
	}
	if fault := w.showAuditor(l); fault != nil {
		return fault
	}
	w.noteControl(l)
	if l.censored {
		w.censored.add(l.line)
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
	pageRecords = 512
	pageBytes   = 8 << 20
)

var (
	errPageFull        = errors.New("the page is full")
	errErasedMeanwhile = errors.New("records were erased while the chain was being read; give the same command again")
)

// follow walks the stored chain up to a record. It gives each page of sound records to out, as lines, if that is not nil.
func (w *walk) follow(ctx context.Context, s *store.Store, agent string, last int64, out io.Writer) error {
	var p page
	for from := int64(-1); from != w.number && w.number < last; {
		from = w.number
		p.rows, p.lines = p.rows[:0], p.lines[:0]
		err := s.View(ctx, agent, func(tx *store.Tx) error { return w.followPage(tx, last, &p) })
		if out != nil {
			if _, err := out.Write(p.lines); err != nil {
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

// page is what a walk reads in one view. Its memory serves again for the next.
type page struct {
	rows  []row
	lines []byte // of the sound records
}

// followPage walks through the next records.
func (w *walk) followPage(tx *store.Tx, last int64, p *page) error {
	head, err := Last(tx)
	if err != nil {
		head.Number = last // the walk will come to the damage
	}
	readErr := p.readRows(tx, w.number, last)
	pieces := pieceCache{}
	for i := range p.rows {
		r, err := p.rows[i].record(tx, pieces)
		if err != nil {
			return err
		}
		if r.ErasedBy > last && r.ErasedBy <= head.Number {
			return errErasedMeanwhile
		}
		if w.censor != nil {
			if err := w.censor.Apply(tx, &r); err != nil {
				return err
			}
		}
		lines, intact := r.appendChecked(p.lines)
		line := lines[len(p.lines):]
		fault := w.step(link{
			format: r.Format, number: r.Number, prev: r.Prev, hash: r.Hash, intact: intact, erasedBy: r.ErasedBy,
			censored: r.censored, line: line,
		})
		if fault != nil {
			return fault
		}
		lines = append(lines, '\n')
		p.lines = lines
		if len(p.lines) > pageBytes {
			return errPageFull
		}
	}
	return readErr
}

// readRows reads the rows after a number. With an error, the page holds those that came before it.
func (p *page) readRows(tx *store.Tx, number, last int64) error {
	size := 0
	return store.Each(tx, func(r row) error {
		p.rows, size = append(p.rows, r), size+len(r.Body)
		if size > pageBytes {
			return errPageFull
		}
		return nil
	}, selectRows+`AND number > $2 AND number <= $3 ORDER BY number LIMIT $4`, tx.Agent(), number, last, pageRecords)
}
