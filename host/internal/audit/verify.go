package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Fault is the first place at which evidence fails.
type Fault struct {
	Record  int64  `json:"record,omitempty"` // the first bad one; 0 if the fault is in the checkpoint
	Line    int64  `json:"line,omitempty"`   // of an export
	Problem string `json:"problem"`
}

func (f *Fault) Error() string { return f.Problem }

func faultAt(record int64, format string, args ...any) *Fault {
	return &Fault{Record: record, Problem: fmt.Sprintf(format, args...)}
}

func lostTail(have int64, c Checkpoint) *Fault {
	lost := fmt.Sprintf("records %d to %d are", have+1, c.Records)
	if c.Records == have+1 {
		lost = fmt.Sprintf("record %d is", c.Records)
	}
	return faultAt(have+1, "%s missing: the chain is behind its checkpoint", lost)
}

func rewritten(c Checkpoint) *Fault {
	const problem = "record %d is not the one that the checkpoint vouches for: the chain was rewritten at or before it"
	return faultAt(c.Records, problem, c.Records)
}

func wrongKey(found, pinned string) *Fault {
	return faultAt(0, "it is signed by %s, not by the pinned key %s", found, pinned)
}

// Verdict is the result of checking a chain.
type Verdict struct {
	Agent   string `json:"agent"`
	Records int64  `json:"records"` // that were found sound, up to the fault
	Head    Hash   `json:"head"`
	// Checkpoint is the one that came with the chain. It is nil if there is none that can be trusted.
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Key        string      `json:"key,omitempty"`
	Fault      *Fault      `json:"fault,omitempty"`
}

// walk follows a chain link by link.
type walk struct {
	number int64
	head   Hash
	pinned []Checkpoint
}

// step takes the next record. Intact says that its content has the hash that it claims.
func (w *walk) step(number int64, prev, hash Hash, intact bool) *Fault {
	switch next := w.number + 1; {
	case !intact && number <= next:
		return faultAt(next, "record %d was changed after it was written", next)
	case number != next:
		return faultAt(next, "record %d is missing or out of order: record %d stands in its place", next, number)
	case prev != w.head && next == 1:
		return faultAt(1, "record 1 is not the start of a chain")
	case prev != w.head:
		return faultAt(w.number, "record %d is not the one that record %d followed: one of them was replaced", w.number, next)
	}
	for _, c := range w.pinned {
		if c.Records == number && c.Head != hash {
			return rewritten(c)
		}
	}
	w.number, w.head = number, hash
	return nil
}

func (w *walk) end() *Fault {
	for _, c := range w.pinned {
		if c.Records > w.number {
			return lostTail(w.number, c)
		}
	}
	return nil
}

// pageBytes bounds one view of a long chain, so that a slow reader holds up no cleaning of the database.
const (
	pageRecords = 4096
	pageBytes   = 8 << 20
)

var errPageFull = errors.New("the page is full")

// follow walks the stored chain up to a record. It gives each page of sound records to out, as lines, if that is not nil.
func (w *walk) follow(ctx context.Context, s *store.Store, agent string, last int64, out io.Writer) error {
	var page []byte
	for from := int64(-1); from != w.number && w.number < last; {
		from, page = w.number, page[:0]
		err := s.View(ctx, agent, func(tx *store.Tx) error {
			return store.Each(tx, func(r Record) error {
				if fault := w.step(r.Number, r.Prev, r.Hash, r.sum() == r.Hash); fault != nil {
					return fault
				}
				if out != nil {
					if page = append(r.appendLine(page), '\n'); len(page) > pageBytes {
						return errPageFull
					}
				}
				return nil
			}, selectRecords+`AND number > $2 AND number <= $3 ORDER BY number LIMIT $4`, agent, from, last, pageRecords)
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

// survey is a chain's end, and how it stands with the checkpoint on this machine.
type survey struct {
	tip    tip
	kept   *Checkpoint
	public string
	behind *BehindError
}

func surveyChain(ctx context.Context, s *store.Store, agent string) (found survey, err error) {
	signed, c, keptErr := Kept(s, agent)
	err = s.View(ctx, agent, func(tx *store.Tx) (err error) {
		_, err = tipAgainst(tx, signed, c, keptErr)
		var refused bool
		if found.behind, refused = errors.AsType[*BehindError](err); err != nil && !refused {
			return err
		}
		if found.tip, _, err = readTip(tx, 0); err == nil {
			found.public, err = PublicKey(tx)
		}
		return err
	})
	if keptErr == nil && signed.Key == found.public {
		found.kept = &c
	}
	return found, err
}

// Verify checks an agent's chain in the store, against this machine's checkpoint and any that were kept elsewhere.
// Unless key is empty, it must be the store's. Its error means that it could not check.
func Verify(ctx context.Context, s *store.Store, agent, key string, pinned ...Checkpoint) (Verdict, error) {
	if err := sameAgent(agent, pinned); err != nil {
		return Verdict{}, err
	}
	found, err := surveyChain(ctx, s, agent)
	if err != nil {
		return Verdict{}, err
	}
	w := walk{pinned: pinned}
	err = w.follow(ctx, s, agent, found.tip.Number, nil)
	verdict := Verdict{Agent: agent, Records: w.number, Head: w.head, Checkpoint: found.kept, Key: found.public}
	if fault, ok := errors.AsType[*Fault](err); ok {
		verdict.Fault, err = fault, nil
	} else if found.behind != nil {
		verdict.Fault = &found.behind.Fault
	} else if key != "" && key != found.public {
		verdict.Fault = wrongKey(found.public, key)
	}
	return verdict, err
}

func sameAgent(agent string, pinned []Checkpoint) error {
	for _, c := range pinned {
		if !strings.EqualFold(c.Agent, agent) {
			return fmt.Errorf("the checkpoint is that of `%s`, not of `%s`", c.Agent, agent)
		}
	}
	return nil
}

// Sign returns a checkpoint of the agent's chain as it stands. It fails with a *BehindError if that has lost records.
func Sign(ctx context.Context, s *store.Store, agent string) (Signed, error) {
	found, err := surveyChain(ctx, s, agent)
	if err != nil {
		return Signed{}, err
	} else if found.behind != nil {
		return Signed{}, found.behind
	}
	k, err := store.Read(ctx, s, agent, loadKey)
	if err != nil {
		return Signed{}, err
	}
	return k.sign(found.tip.checkpoint(agent))
}

// HeadStatus is how the end of a chain stands. It says nothing of the records before it: Verify does.
type HeadStatus struct {
	Head
	// Checkpoint is the one on this machine, or nil if there is none that can be trusted.
	Checkpoint *Checkpoint
	Key        string
	// Behind is nil if the chain holds what its checkpoint vouches for.
	Behind *BehindError
}

// CheckHead holds the end of an agent's chain against its checkpoint, at a cost that does not grow with the chain.
func CheckHead(ctx context.Context, s *store.Store, agent string) (HeadStatus, error) {
	found, err := surveyChain(ctx, s, agent)
	return HeadStatus{Head: found.tip.Head, Checkpoint: found.kept, Key: found.public, Behind: found.behind}, err
}
