package admin

import (
	"context"
	"errors"
	"io"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/lineage"
	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/tally"
)

// This file holds the verbs on an audit chain. They also reach an agent that only its checkpoint remembers,
// which is what is left when a database is restored from a backup that is older than the agent.

type (
	// Verification is what checking a chain found. Its Fault is nil if the chain is intact.
	Verification = audit.Verdict
	// Recovery is what Recover did.
	Recovery = registry.Recovery
)

// Checkpoint is a signed statement of a chain's length and head, which was kept away from the store.
type Checkpoint struct {
	key     string
	content audit.Checkpoint
}

// ReadCheckpoint reads what WriteCheckpoint wrote, and checks its signature.
func ReadCheckpoint(r io.Reader) (*Checkpoint, error) {
	signed, content, err := audit.ReadSigned(r)
	if err != nil {
		return nil, err
	}
	return &Checkpoint{key: signed.Key, content: content}, nil
}

// CheckPublicKey says what is wrong with the spelling of a key for Pins.
func CheckPublicKey(key string) error { return audit.CheckPublicKey(key) }

// Pins are what the verifier knows from elsewhere. Either may be left out.
type Pins struct {
	// Key is the public key that must have signed the chain.
	Key string
	// Checkpoint must be part of the chain. Without Key, an export must also have this checkpoint's key.
	Checkpoint *Checkpoint
}

func (p Pins) checkpoints() []audit.Checkpoint {
	if p.Checkpoint == nil {
		return nil
	}
	return []audit.Checkpoint{p.Checkpoint.content}
}

// VerifyExport checks what Export wrote, and needs no store. With no pins it cannot tell whose key signed the export.
func VerifyExport(export io.Reader, pins Pins) (Verification, error) {
	key := pins.Key
	if key == "" && pins.Checkpoint != nil {
		key = pins.Checkpoint.key
	}
	verdict, err := audit.AuditExport(export, key, members.NewAuditor(), pins.checkpoints()...)
	owner.CheckControl(&verdict)
	owner.CheckErasures(&verdict)
	return verdict, err
}

// FindChain returns the id of the agent that a name means, even if the store has lost it and only its checkpoint is left.
func (s *State) FindChain(ctx context.Context, name string) (string, error) {
	agent, err := s.Find(ctx, name)
	if !errors.Is(err, ErrUnknownAgent) {
		return agent.ID, err
	}
	if id := declaredID(name); registry.CheckID(id) == nil {
		if _, kept, _ := audit.Kept(s.store, id); kept.Records > 0 {
			return kept.Agent, nil
		}
	}
	return "", err
}

// Verify checks an agent's whole chain in the store. The console warns of a fault until a later verification passes.
func (s *State) Verify(ctx context.Context, name string, pins Pins) (Verification, error) {
	id, err := s.FindChain(ctx, name)
	if err != nil {
		return Verification{}, err
	}
	verdict, err := audit.Audit(ctx, s.store, id, pins.Key, members.NewAuditor, pins.checkpoints()...)
	owner.CheckControl(&verdict)
	owner.CheckErasures(&verdict)
	// With a pin, the fault may be the pin's.
	if err == nil && (verdict.Fault == nil || pins == Pins{}) {
		s.keepFinding(ctx, id, audit.OfChain, verdict.Fault)
	}
	return verdict, err
}

// keepFinding only warns if it cannot write, since the check itself stands.
func (s *State) keepFinding(ctx context.Context, agent string, subject audit.Subject, fault *audit.Fault) {
	if err := audit.KeepFinding(ctx, s.store, agent, subject, fault); err != nil {
		s.warn("a console may not learn of this result: " + err.Error())
	}
}

// Export writes an agent's chain as JSON Lines, with a signed checkpoint last.
func (s *State) Export(ctx context.Context, name string, out io.Writer) error {
	id, err := s.FindChain(ctx, name)
	if err != nil {
		return err
	}
	return audit.Export(ctx, s.store, id, journal.NewCensor(), out)
}

// WriteCheckpoint writes a signed checkpoint of an agent's chain as one line, to keep somewhere else.
func (s *State) WriteCheckpoint(ctx context.Context, name string, out io.Writer) error {
	id, err := s.FindChain(ctx, name)
	if err != nil {
		return err
	}
	signed, err := audit.Sign(ctx, s.store, id)
	if err != nil {
		return err
	}
	_, err = out.Write(signed.Line())
	return err
}

// Recover records, as the owner, that the store has lost records of an agent, so that the agent can run again.
// What had been erased is erased again. With newKey, the store gets a new checkpoint key if the old one is not on this machine.
func (s *State) Recover(ctx context.Context, name string, newKey bool) (Recovery, error) {
	id, err := s.FindChain(ctx, name)
	if err != nil {
		return Recovery{}, err
	}
	key, err := s.keyFor(ctx, id)
	if err != nil {
		return Recovery{}, err
	}
	done, err := registry.Recover(ctx, s.store, id, newKey, func(tx *store.Tx, recovery *Recovery) error {
		if recovery.Gap != nil {
			if err := restoreControl(tx, recovery); err != nil {
				return err
			}
			if err := bridge(tx, recovery); err != nil {
				return err
			}
			if err := dismissApprovers(tx, key, recovery); err != nil {
				return err
			}
		}
		recorded, err := withoutSecretAmounts(tx, *recovery)
		if err != nil {
			return err
		}
		return owner.Record(tx, key, "recover", &recorded)
	})
	if err != nil {
		return done, err
	}
	if err := s.eraseAgain(ctx, &done); err != nil {
		return done, err
	}
	return done, s.passCallsOn(ctx, id)
}

// withoutSecretAmounts keeps the totals of an agent that handles secrets out of its chain, as an export's checkpoint does.
func withoutSecretAmounts(tx *store.Tx, recovery Recovery) (Recovery, error) {
	withholds, err := audit.Withholds(tx)
	if withholds && recovery.Gap != nil {
		gap := *recovery.Gap
		gap.Lost, gap.Kept.Totals = nil, audit.Totals{Violations: gap.Kept.Violations}
		recovery.Gap, recovery.Endowed = &gap, nil
	}
	return recovery, err
}

// restoreControl keeps the rotations and the pause of a gap in force. A resumption in the gap is lost, like any other signed act.
func restoreControl(tx *store.Tx, recovery *Recovery) error {
	backup, err := audit.Last(tx)
	if err != nil {
		return err
	}
	if err := restoreOwner(tx, recovery.Gap); err != nil || recovery.State != Alive {
		return err
	}
	// When the pause began is lost. The earliest time that it can have keeps the agent from starving for it.
	if kept := recovery.Gap.Kept; kept.LastPause > kept.LastResume {
		if _, err := kill.RecordPause(tx, backup.Time, "kept through a recovery"); err != nil {
			return err
		}
	}
	pause, err := kill.PauseOf(tx)
	recovery.Paused = pause != nil
	return err
}

// bridge brings the store up to what the checkpoint and the notes beside it say of a gap.
// So a loss never gives back money or room under a cap, and nothing that was done in it is done again unasked.
func bridge(tx *store.Tx, recovery *Recovery) (err error) {
	if err := audit.RestoreWithholding(tx); err != nil {
		return err
	}
	if err := tally.Recover(tx); err != nil {
		return err
	}
	if recovery.Endowed, err = lineage.RestorePledges(tx); err != nil {
		return err
	}
	if recovery.Withheld, err = runs.WithholdLost(tx); err != nil {
		return err
	}
	if recovery.Held, err = runs.HoldLost(tx); err != nil {
		return err
	}
	totals, err := treasury.Restore(tx, recovery.Gap)
	if err != nil {
		return err
	}
	return wallet.Restore(tx, totals.SpentToday, totals.SpentTotal)
}
