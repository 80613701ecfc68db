package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
)

func TestACardSaysWhoMustApprove(t *testing.T) {
	r := newRig(t, "REQUIRE APPROVAL FOR pay BY 2 OF leads WHEN total > $1")
	r.bill("small", "pay", "Acme", "2")
	r.check(r.run(host.Batch{}))
	request := "/requests/" + r.request(inbox.Approval).ID
	const approveButton = `value="yes">Approve`

	if page := r.want(http.StatusOK, "/inbox", nil, "2 of leads: nobody has approved"); strings.Contains(page, approveButton) {
		t.Error("the card offers an approval that would count for nothing")
	}
	r.want(http.StatusConflict, request, url.Values{"word": {"yes"}}, "the owner counts only as a member")

	owner := must(admin.Open(t.Context(), admin.Config{Store: r.store, OwnerKey: func() (*host.OwnerKey, error) { return r.key, nil }}))
	must(owner.AddApprover(t.Context(), "payer", "leads", "boss", r.key.Public()))
	r.want(http.StatusOK, "/inbox", nil, approveButton)
	r.want(http.StatusOK, request, url.Values{"word": {"yes"}}, "still needs 1 more of leads")
	r.want(http.StatusOK, "/inbox", nil, "approved by boss")
	r.want(http.StatusOK, request, url.Values{"word": {"no"}}, "Rejected")
}
