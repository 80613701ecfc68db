package registry

import (
	"context"
	"errors"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// Recovery is what Recover did.
type Recovery struct {
	Agent string     `json:"agent"`
	Gap   *audit.Gap `json:"gap,omitempty"`
	// FlagRemade says that the agent's flag was missing.
	FlagRemade bool  `json:"flag_remade,omitempty"`
	State      State `json:"state"`
	// Paused says that the agent lives, and waits for its owner to resume it.
	Paused bool `json:"paused,omitempty"`
	// Held counts the runs that acted in the gap. None of them goes on, and their records wait for the owner.
	Held int `json:"held,omitempty"`
	// Withheld lists the runs that learned a secret in the gap. Nobody knows which of their texts repeat it, so none is shown.
	Withheld []string `json:"withheld_runs,omitempty"`
	// Endowed is what the gap paid to each child, and is not paid again.
	Endowed map[string]value.Money `json:"endowed,omitempty"`
	// Dismissed lists the approvers whom the backup had, and who were all removed, since the gap may have removed any of them.
	Dismissed []Dismissed `json:"dismissed,omitempty"`
	// ErasedAgain counts the erased runs whose text a backup had brought back. StillToErase lists those that are left,
	// since they are unfinished in the backup or an unfinished run rests on them.
	ErasedAgain  int      `json:"erased_again,omitempty"`
	StillToErase []string `json:"still_to_erase,omitempty"`
}

// Dismissed is a member of a group whom a recovery has removed.
type Dismissed struct {
	Group       string `json:"group"`
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
}

// Needed is false if there was nothing to recover from.
func (r Recovery) Needed() bool { return r.Gap != nil || r.FlagRemade }

// Recover makes a store that is behind an agent's checkpoint, or has lost its flag, usable again. An end that the
// flag or the checkpoint knows of stands. Settle is called, in the same transaction and only if there was something
// to recover from, to record that on the owner's authority and bring the treasury up to the checkpoint's totals.
// For newKey, see audit.Reopen.
func Recover(
	ctx context.Context, s *store.Store, id string, newKey bool, settle func(*store.Tx, *Recovery) error,
) (done Recovery, err error) {
	err = s.Update(ctx, id, func(tx *store.Tx) (err error) {
		done = Recovery{Agent: id}
		if done.Gap, err = audit.Reopen(tx, newKey); err != nil {
			return err
		}
		flag, err := tx.Flag()
		done.FlagRemade = errors.Is(err, store.ErrNoFlag)
		if err != nil && !done.FlagRemade {
			return err
		}
		agent, err := Get(tx)
		if errors.Is(err, ErrUnknown) && done.Gap != nil { // the backup is older than the agent
			agent, err = Birth(tx, "", "")
		}
		done.State = agent.State
		if err != nil || !done.Needed() {
			return err
		}
		known := []State{agent.State, State(flag)}
		if done.Gap != nil {
			known = append(known, State(done.Gap.Kept.Ended))
		}
		for _, state := range known {
			if done.State == Alive && state.Final() {
				done.State = state
			}
		}
		if err := settle(tx, &done); err != nil {
			return err
		}
		agent.State = done.State
		if done.State != Alive {
			if _, err := End(tx, done.State, "kept through a recovery"); err != nil {
				return err
			}
		}
		return MakeFlag(tx, agent)
	})
	if err == nil && done.Needed() && done.State != Alive {
		err = s.SetFlag(ctx, id, string(done.State))
	}
	return done, err
}
