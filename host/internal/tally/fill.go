package tally

// A new tally has all of the past to read, and so has every tally after an erasure. In one transaction that would keep the owner
// from pausing the agent, so this file does it a part at a time. Each part is saved, and any process may read the next.

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
)

// IsFarBehind reports whether an answer to the questions would first read more of the chain than one call of Fill does.
func IsFarBehind(tx *store.Tx, questions []history.Question) (bool, error) {
	if len(questions) == 0 {
		return false, nil
	}
	head, err := audit.Last(tx)
	if err != nil || head.Number <= recordsUntil.yield {
		return false, err
	}
	x, err := indexes.Get(tx)
	if err != nil {
		return false, err
	}
	isNew := func(q history.Question) bool {
		measured := shapeOf(q.Tally)
		if x.counterOf(&measured) == nil {
			return true
		}
		return q.Tally.Since != nil && x.counterOf(new(shapeOfPattern(q.Tally.Since))) == nil
	}
	return head.Number-x.reader.place>>placeBits > recordsUntil.yield || slices.ContainsFunc(questions, isNew), nil
}

// Fill reads the next part of what an answer to the questions needs, and reports whether any may be left.
func Fill(tx *store.Tx, questions []history.Question) (more bool, err error) {
	p, err := loadProgress(tx)
	if err != nil {
		return false, err
	}
	if len(p.Shapes) > 0 {
		if more, err = p.readPart(tx); err != nil {
			return false, err
		}
	}
	missing := p.lacking(newOutlook(questions, history.Asker{}).queries.shapes())
	if !more && len(missing) > 0 {
		more = true // the shapes that are being filled may be those of other questions
		if err := p.fillPart(tx, missing); err != nil {
			return false, err
		}
	}
	indexes.Forget(tx)
	return more, p.save(tx)
}

func (p *progress) lacking(shapes []*shape) (missing []shape) {
	for _, wanted := range shapes {
		isWanted := func(s shape) bool { return s.equals(wanted) }
		if !slices.ContainsFunc(p.Shapes, isWanted) && !slices.ContainsFunc(missing, isWanted) {
			missing = append(missing, *wanted)
		}
	}
	return missing
}

// fillPart needs a progress that has reached the end of the chain. The new shapes join it once they have too.
func (p *progress) fillPart(tx *store.Tx, missing []shape) error {
	if p.Filling == nil {
		p.Filling = &progress{Shapes: missing}
	}
	more, err := p.Filling.readPart(tx)
	if err != nil || more {
		return err
	}
	p.Filling.Shapes = slices.Concat(p.Shapes, p.Filling.Shapes)
	*p = *p.Filling
	return nil
}

// readPart counts the next calls, saves their nodes and moves the progress on. It reports whether the chain may have more.
func (p *progress) readPart(tx *store.Tx) (more bool, err error) {
	x, err := indexAt(tx, *p)
	if err != nil {
		return false, err
	}
	more, err = x.reader.readUpTo(tx, recordsUntil.yield, true, func(call *Call) error {
		_, err := x.count(tx, x.counters, call)
		return err
	})
	if err != nil {
		return false, err
	}
	if err := x.saveNodes(tx); err != nil {
		return false, err
	}
	*p = x.progress()
	return more, nil
}

// finishFilling reads at once all that Fill has left. A shape that was begun must not be begun again, since its nodes are saved.
func (x *index) finishFilling(tx *store.Tx) error {
	begun, err := indexAt(tx, *x.filling)
	if err != nil {
		return err
	}
	known := len(x.counters)
	x.counters = append(x.counters, begun.counters...)
	x.reader, x.head, x.filling = begun.reader, 0, nil
	return x.catchUp(tx, x.counters[known:])
}
