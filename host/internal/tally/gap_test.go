package tally

import (
	"errors"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func TestACallThatWasSentAgainInAGapTakesRoomFromThen(t *testing.T) {
	for name, firstIsLost := range map[string]bool{"both attempts are lost": true, "only the second is lost": false} {
		t.Run(name, func(t *testing.T) {
			now := noon
			s := storetest.Open(t, store.WithClock(func() time.Time { return now }))
			// The notes of a transaction outlast its failure, as they outlast a restore.
			write := func(isLost bool, steps func(*store.Tx)) {
				err := s.Update(t.Context(), agent, func(tx *store.Tx) error {
					steps(tx)
					if isLost {
						return errRolledBack
					}
					return nil
				})
				if !errors.Is(err, errRolledBack) {
					check(err)
				}
			}
			write(false, func(tx *store.Tx) {
				check(journal.Write(tx, "r1", &journal.Started{}))
				expect(t, tx, `CALLS(refund WITHIN 1h)`, "0..0")
			})
			write(firstIsLost, func(tx *store.Tx) {
				first := &journal.Decided{Action: 1, Tool: "refund", Verdict: gate.Permitted}
				check(journal.Write(tx, "r1", first))
				check(NoteDecision(tx, "r1", first))
			})
			now = noon.Add(2 * time.Hour)
			write(true, func(tx *store.Tx) {
				check(journal.Write(tx, "r1", &journal.Decided{Action: 1, Tool: "refund", Verdict: gate.Permitted, Retry: true}))
				check(NoteResend(tx, "r1", 1))
			})

			now = now.Add(59 * time.Minute)
			write(false, func(tx *store.Tx) { check(Recover(tx)) })
			write(false, func(tx *store.Tx) {
				expect(t, tx, `CALLS(refund WITHIN 1h)`, "0..1")
				expect(t, tx, `CALLS(refund WITHIN 1d)`, "0..1")
			})
			if !firstIsLost {
				write(false, func(tx *store.Tx) {
					check(journal.Write(tx, "r1", &journal.Concluded{Action: 1, Outcome: journal.CallDone}))
					expect(t, tx, `CALLS(refund WITHIN 1h)`, "0..1")
					expect(t, tx, `CALLS(refund WITHIN 1d)`, "1..1")
				})
			}
			now = now.Add(time.Minute)
			write(false, func(tx *store.Tx) { expect(t, tx, `CALLS(refund WITHIN 1h)`, "0..0") })
		})
	}
}
