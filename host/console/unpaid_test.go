package console_test

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
)

// courier has no tool with PAYS, and reads what its one call returns.
const courier = `AGENT courier {
  GOAL { booked == yes }
  BELIEF { booked = no }
  TOOL book { OUTPUT { slip: String } SIDE_EFFECT { parcels } CATEGORY operations }
  PLAN go WHEN booked == no { book(), IF slip != "" THEN SET booked = yes }
  SCENARIO books { GIVEN { slip = "S-1" } EXPECT CALL book }
  LOOP MAX 1 { }
}`

// runCourier leaves a run of the courier in doubt, and returns its id.
func (r *rig) runCourier() string {
	path := r.write("courier.agent", courier)
	must(layers.Sign(r.t.Context(), r.store, r.key, "", path, must(project.Load(path)), hostfile.Provided{Tools: []string{"book"}}))
	book := func(context.Context, host.Order) (value.Value, error) { return value.Value{}, errors.New("no word") }
	agent := must(host.Open(r.t.Context(), path, host.Config{Store: r.store, Tools: map[string]host.Tool{"book": book}}))
	_, err := agent.Run(r.t.Context(), host.Batch{Jobs: 1})
	r.check(errors.Join(err, agent.Close()))
	return must(r.admin().Waiting(r.t.Context(), admin.InboxFilter{Agent: "courier", Limit: 1})).InDoubt[0].ID
}

func TestOnlyAnAgentThatPaysIsShownCaps(t *testing.T) {
	r := newRig(t, "")
	r.runCourier()
	r.want(http.StatusOK, "/agents/payer", nil, "In 24 hours", "One payment")
	if page := r.want(http.StatusOK, "/agents/courier", nil, "no cap applies"); strings.Contains(page, "In 24 hours") {
		t.Errorf("the courier is shown caps:\n%s", page)
	}
	if page := r.want(http.StatusOK, "/", nil, "no cap applies"); strings.Count(page, "For life") != 1 {
		t.Errorf("want caps for the payer alone:\n%s", page)
	}
}

func TestAFindingTakesTheOutputsThatTheProgramReads(t *testing.T) {
	r := newRig(t, "")
	run := r.runCourier()
	record := regexp.MustCompile(`name="record" value="(\d+)"`).FindStringSubmatch(r.want(http.StatusOK, "/inbox", nil))[1:]
	resolve := "/runs/" + run + "/resolve"
	r.want(http.StatusConflict, resolve, url.Values{"finding": {"done"}, "record": record}, "agentl resolve "+run+" --done")
	r.want(http.StatusOK, resolve, url.Values{"finding": {"done"}, "outputs": {`{"slip": "S-2"}`}, "record": record}, "Recorded as done")
}
