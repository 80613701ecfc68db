package console_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestAGuardsCallIsShownAndWaitsForItsClient(t *testing.T) {
	r := newRig(t, "")
	path := r.write("desk.agent", `GUARD desk {
  TOOL mail { INPUT { to: String } RISK HIGH }
  POLICY { DEFAULT DENY  ALLOW mail  REQUIRE APPROVAL FOR mail }
}`)
	mail := func(context.Context, host.Order) (value.Value, error) { return value.Value{}, nil }
	agent := must(host.Open(t.Context(), path, host.Config{Store: r.store, Tools: map[string]host.Tool{"mail": mail}}))
	desk := must(guard.Open(t.Context(), agent))
	must(desk.Call(t.Context(), guard.Call{Tool: "mail", Arguments: []byte(`{"to":"eve"}`)})).Delivered(true)
	r.check(errors.Join(desk.Close(), agent.Close()))

	request := must(r.admin().Waiting(t.Context(), admin.InboxFilter{Agent: "desk", Limit: 1})).Approvals[0]
	r.want(http.StatusOK, "/inbox", nil, "eve", "REQUIRE APPROVAL FOR mail")
	must(r.admin().Answer(t.Context(), request.ID, host.Response{Approve: true}))
	r.want(http.StatusOK, "/agents/desk/runs/"+request.Run, nil, "when its client sends the same call again", "follows from the records")
}
