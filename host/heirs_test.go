package host_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/value"
)

// The first id dies with one payment in doubt. A second never runs, and a third takes up the bills.
func TestAnHeirFollowsADoubtThatIsResolvedLater(t *testing.T) {
	for name, fatal := range map[string]boundary{"not done": beforeEffect, "done": afterEffect} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t, 1, false)
			h.idempotent, h.config.Idempotent, h.bills = false, nil, h.bills[:2]
			_, _ = h.live(fatal, 2, 1) // the first bill is paid and told
			h.dead, h.left = false, -1
			for _, heir := range []string{"second", "third"} {
				must(h.owner().Kill(t.Context(), h.config.ID, admin.KillOptions{}))
				h.config.ID = heir
				h.endow(100 * value.Dollar)
			}
			before := h.paid
			h.run(host.Batch{Records: slices.Values(h.bills)})
			if h.paid != before || h.effects["tell bill-1"] > 0 {
				t.Fatalf("the heir acted on a record in doubt: %v", h.effects)
			}

			h.resolveDoubts()
			h.run(host.Batch{Records: slices.Values(h.bills)})
			var err error
			for _, effect := range []string{"pay bill-0", "tell bill-0", "pay bill-1"} {
				if h.effects[effect] != 1 {
					err = errors.Join(err, errors.New(effect+" did not happen once"))
				}
			}
			h.check(err)
		})
	}
}
