package audit

import (
	"context"
	"errors"
	"fmt"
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
	Records int64  `json:"records"`          // that were found sound, up to the fault
	Erased  int64  `json:"erased,omitempty"` // how many of them have had their text erased
	// Censored is how many of an export's records come without their text, because it holds a secret.
	Censored int64 `json:"withheld,omitempty"`
	Approvals
	Head Hash `json:"head"`
	// Checkpoint is the one that came with the chain. It is nil if there is none that can be trusted.
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Key        string      `json:"key,omitempty"`
	Fault      *Fault      `json:"fault,omitempty"`
	// Erasures are still to have their signatures checked, by package owner.
	Erasures []SignedErasure `json:"-"`
	// Control holds the rotations and resumptions, of which the same is true.
	Control []ControlAct `json:"-"`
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
	return Audit(ctx, s, agent, key, func() Auditor { return nil }, pinned...)
}

// Audit is Verify with an auditor. It may need a second one, since it starts again if records are erased under it.
func Audit(ctx context.Context, s *store.Store, agent, key string, newAuditor func() Auditor, pinned ...Checkpoint) (Verdict, error) {
	if err := sameAgent(agent, pinned); err != nil {
		return Verdict{}, err
	}
	found, err := surveyChain(ctx, s, agent)
	if err != nil {
		return Verdict{}, err
	}
	w := walk{pinned: pinned, auditor: newAuditor()}
	err = w.follow(ctx, s, agent, found.tip.Number, nil)
	if errors.Is(err, errErasedMeanwhile) {
		return Audit(ctx, s, agent, key, newAuditor, pinned...)
	}
	verdict := Verdict{Agent: agent, Records: w.number, Head: w.head, Checkpoint: found.kept, Key: found.public}
	verdict.Erased, verdict.Erasures = w.erased, w.signed
	verdict.Control = w.control
	if fault, ok := errors.AsType[*Fault](err); ok {
		verdict.Fault, err = fault, nil
	} else if found.behind != nil {
		verdict.Fault = &found.behind.Fault
	} else if key != "" && key != found.public {
		verdict.Fault = wrongKey(found.public, key)
	}
	w.finishAudit(&verdict)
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
	c, k, err := publicCheckpoint(ctx, s, agent)
	if err != nil {
		return Signed{}, err
	}
	return k.sign(c)
}

// publicCheckpoint returns what may be told of the chain as it stands, and the key to sign that with.
func publicCheckpoint(ctx context.Context, s *store.Store, agent string) (Checkpoint, *key, error) {
	found, err := surveyChain(ctx, s, agent)
	if err != nil {
		return Checkpoint{}, nil, err
	} else if found.behind != nil {
		return Checkpoint{}, nil, found.behind
	}
	// The last records may be a guard's, which a power cut could still take back. The chain would then look rewritten for ever.
	if err := s.SyncAll(); err != nil {
		return Checkpoint{}, nil, err
	}
	k, err := store.Read(ctx, s, agent, loadKey)
	if err != nil {
		return Checkpoint{}, nil, err
	}
	// This checkpoint leaves the store. The one that is kept beside it has the amounts, which a recovery needs.
	c := found.tip.checkpoint(agent)
	c.MoneyWithheld, err = store.Read(ctx, s, agent, Withholds)
	if err != nil {
		return Checkpoint{}, nil, err
	}
	if c.MoneyWithheld {
		c.Totals = Totals{Violations: c.Violations}
	}
	return c, k, nil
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
