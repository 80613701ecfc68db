package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
)

func TestAnErasedRunIsShownAsSuch(t *testing.T) {
	r := newRig(t, "")
	r.bill("zelda-1", "pay", "Zelda", "2")
	r.bill("zelda-2", "tell", "Zelda", "2")
	r.check(r.run(host.Batch{}))
	state := must(admin.Open(t.Context(), admin.Config{Store: r.store, OwnerKey: func() (*host.OwnerKey, error) { return r.key, nil }}))
	done := must(state.Erase(t.Context(), "payer", admin.Erasure{Keys: []string{"zelda-1", "zelda-2"}}))

	run := "/agents/payer/runs/" + done.Runs[0]
	r.want(http.StatusOK, run, nil, "has erased this run", "[erased]", "$2.00", "cannot be derived anew")
	for _, page := range []string{run, "/inbox", "/agents/payer", "/agents/payer/runs", "/agents/payer/chain"} {
		if body := r.want(http.StatusOK, page, nil); strings.Contains(strings.ToLower(body), "zelda") {
			t.Errorf("%s shows erased text:\n%s", page, body)
		}
	}
}
