package console_test

import (
	"net/http"
	"testing"

	"github.com/agentl-dev/agentl/host"
)

func TestAnAgentsPageShowsTheUseOfItsLimits(t *testing.T) {
	r := newRig(t, "DEFER ship WHEN CALLS(ship WITHIN 24h) >= 4  NEVER ship WHEN CALLS(ship(to: to)) > 2")
	r.want(http.StatusOK, "/agents/payer", nil, "0 of 4", "no recent one has asked")
	r.bill("first", "ship", "Ann", "1")
	r.bill("second", "ship", "Ann", "1")
	r.check(r.run(host.Batch{Jobs: 1}))
	r.want(http.StatusOK, "/agents/payer", nil, "2 of 4", `width="50.00%"`, "1 of 3", "before the latest")
}
