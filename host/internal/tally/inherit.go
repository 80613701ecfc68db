package tally

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
)

// A new id starts with a digested copy of its forebears' calls, placed before its own first record. A forebear has ended, but its
// calls can still be resolved, recovered or erased. Each of those adds to its chain, and the copy is then made again.

// Inherit brings an agent's copy of its forebears' calls up to date. It writes nothing if that is so already.
func Inherit(ctx context.Context, s *store.Store, agent string) error {
	forebears, err := store.Read(ctx, s, agent, forebearsToCopy)
	if err != nil || len(forebears) == 0 {
		return err
	}
	return s.UpdateInBulk(ctx, append([]string{agent}, forebears...), func(tx *store.Tx) error { return inherit(tx, forebears) })
}

// forebearsToCopy returns all the agent's forebears if any has changed, and otherwise none.
func forebearsToCopy(tx *store.Tx) ([]string, error) {
	forebears, err := treasury.Forebears(tx)
	if err != nil {
		return nil, err
	}
	for _, id := range forebears {
		head, err := audit.Last(tx.For(id))
		if err != nil {
			return nil, err
		}
		copied, _, err := store.Find[int64](tx, `SELECT records FROM tally_inherited WHERE agent = $1 AND forebear = $2`, tx.Agent(), id)
		if err != nil || copied != head.Number {
			return slices.Compact(slices.Sorted(slices.Values(forebears))), err
		}
	}
	return nil, nil
}

func inherit(tx *store.Tx, forebears []string) error {
	tx.Queue(`DELETE FROM tally_carried WHERE agent = $1 AND place < $2`, tx.Agent(), placeOf(1))
	tx.Queue(`DELETE FROM tally_inherited WHERE agent = $1`, tx.Agent())
	if err := dropIndex(tx); err != nil {
		return err
	}
	secret, err := sharedSecret(tx, forebears)
	if err != nil {
		return err
	}

	var calls []*Call
	var moments []moment
	for _, id := range forebears {
		head, err := audit.Last(tx.For(id))
		if err != nil {
			return err
		}
		tx.Queue(`INSERT INTO tally_inherited (agent, forebear, records) VALUES ($1, $2, $3)`, tx.Agent(), id, head.Number)
		if err := audit.InheritExposures(tx, id); err != nil {
			return err
		}
		theirs, err := ownCalls(tx.For(id), secret)
		if err != nil {
			return err
		}
		calls, moments = append(calls, theirs...), append(moments, momentsOf(theirs)...)
	}

	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(a.time, b.time) })
	for i, m := range moments {
		m.moveTo(int64(i + 1))
	}
	for _, call := range calls {
		if err := keep(tx, *call); err != nil {
			return err
		}
	}
	return nil
}

// sharedSecret returns the secret of the first of these agents that holds digests, and makes it the heir's.
func sharedSecret(heir *store.Tx, forebears []string) (Secret, error) {
	holder := heir
	for _, id := range append([]string{heir.Agent()}, forebears...) {
		holds, err := holdsDigests(heir.For(id))
		if err != nil {
			return "", err
		}
		if holds {
			holder = heir.For(id)
			break
		}
	}
	secret, err := SecretOf(holder)
	if err == nil {
		secret.save(heir)
	}
	return secret, err
}

func holdsDigests(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM tally_carried WHERE agent = $1)`, tx.Agent())
}

// ownCalls digests a forebear's calls under its heir's secret, without those that it has inherited in its turn.
func ownCalls(forebear *store.Tx, secret Secret) (calls []*Call, err error) {
	theirs, err := SecretOf(forebear)
	if err != nil {
		return nil, err
	}
	err = readAll(forebear, func(call *Call) error {
		if call.Began < placeOf(1) {
			return nil
		}
		// Every number is kept, for whichever rule the heir may have. An erasure makes the copy again, without them.
		paths := map[string]bool{}
		notePaths(paths, "", call.Inputs)
		notePaths(paths, "", call.Outputs)
		copied := call.digested(secret, slices.Collect(maps.Keys(paths)))
		copied.Repeated = 0 // the heir's chain has a clock of its own
		if len(call.Digested) > 0 && theirs != secret {
			copied.blur()
		}
		calls = append(calls, &copied)
		return nil
	})
	return calls, err
}

// moment is the beginning or the end of a call.
type moment struct {
	call  *Call
	place int64
	// time merges the calls of ids that lived side by side.
	time int64
	// begins and ends are both true for a refusal.
	begins, ends bool
}

// momentsOf puts the moments of one agent in order. The time of an end is not known, so it gets the latest that it can have had:
// no call of another id then seems to have begun after it, unless it did.
func momentsOf(calls []*Call) (moments []moment) {
	for _, call := range calls {
		moments = append(moments, moment{call: call, place: call.Began, begins: true, ends: call.Ended == call.Began})
		if call.State != history.Pending && call.Ended != call.Began {
			moments = append(moments, moment{call: call, place: call.Ended, ends: true})
		}
	}
	slices.SortFunc(moments, func(a, b moment) int { return cmp.Compare(a.place, b.place) })
	next := int64(math.MaxInt64)
	for i, m := range slices.Backward(moments) {
		if m.begins {
			next = min(next, m.call.Time.UnixNano())
		}
		moments[i].time = next
	}
	return moments
}

func (m moment) moveTo(place int64) {
	if m.begins {
		m.call.Began = place
	}
	if m.ends {
		m.call.Ended = place
	}
}
