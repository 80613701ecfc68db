package console_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/console"
	"github.com/agentl-dev/agentl/host/hosttest"
	"github.com/agentl-dev/agentl/lang/value"
)

// groupRules has refunds and small payments ask two leads, and larger payments finance alone.
// From $5 on the treasury asks the owner too.
const groupRules = `
	REQUIRE APPROVAL FOR refund BY 2 OF leads WHEN total > $1
	REQUIRE APPROVAL FOR pay BY 2 OF leads WHEN total > $1 AND total <= $3
	REQUIRE APPROVAL FOR pay BY finance WHEN total > $3 AND total <= $4`

// newGroupRig has a console with no owner's key.
func newGroupRig(t *testing.T) *rig {
	r := newRig(t, groupRules)
	r.serve(console.Endpoint{Address: "127.0.0.1:0"}, func() (*host.OwnerKey, error) {
		t.Error("the console asked for the owner's key")
		return nil, errors.New("no key")
	})
	return r
}

// demandPaidOnce runs the agent twice, and demands that one payment of $2 left it, on these many votes that an export bears out.
func (r *rig) demandPaidOnce(votes int64) {
	r.t.Helper()
	r.check(r.run(host.Batch{}))
	r.check(r.run(host.Batch{}))
	if balance := r.status("payer").Balance; balance != 98*value.Dollar {
		r.t.Errorf("the balance is %s", balance)
	}
	var export bytes.Buffer
	r.check(r.admin().Export(r.t.Context(), "payer", &export))
	found := must(admin.VerifyExport(&export, admin.Pins{}))
	if found.Fault != nil || found.Votes != votes || found.Actions != 1 {
		r.t.Errorf("the export has %d votes, %d actions on a quorum and the fault %v", found.Votes, found.Actions, found.Fault)
	}
}

func (r *rig) owner() *admin.State {
	return must(admin.Open(r.t.Context(), admin.Config{Store: r.store, OwnerKey: func() (*host.OwnerKey, error) { return r.key, nil }}))
}

// site is the console under the name localhost, since an IP address can have no passkeys.
func (r *rig) site() string { return strings.Replace(r.origin, "127.0.0.1", "localhost", 1) }

func (r *rig) invite(group, name string) (link string) {
	return must(r.owner().InviteApprover(r.t.Context(), "payer", group, name, r.site())).Link
}

// park has the agent ask to pay a bill, and returns the request's id.
func (r *rig) park(key, payee, total string) string {
	r.t.Helper()
	return r.parkJob(key, "pay", payee, total)
}

func (r *rig) parkJob(key, job, payee, total string) string {
	r.t.Helper()
	r.bill(key, job, payee, total)
	r.check(r.run(host.Batch{}))
	for _, asked := range r.waiting().Approvals {
		if asked.Key == key {
			return asked.ID
		}
	}
	r.t.Fatalf("%s does not wait", key)
	return ""
}

// person is an approver's browser and authenticator, in software.
type person struct {
	*rig
	device hosttest.Passkey
	bearer string
}

func (r *rig) stranger() *person {
	return &person{rig: r, device: must(hosttest.NewPasskey(r.site()))}
}

// member returns somebody who has enrolled, been confirmed and signed in.
func (r *rig) member(group, name string) *person {
	p := r.stranger()
	must(r.owner().ConfirmApprover(r.t.Context(), "payer", group, name, p.enrol(r.invite(group, name))))
	p.bearer = p.step("/sign-in", p.signInForm()).Token
	return p
}

// gets demands a status and some texts of the answer, and returns it.
func (p *person) gets(status int, path string, form url.Values, texts ...string) string {
	p.t.Helper()
	got, _, body := p.send(path, form, func(q *http.Request) {
		q.Host = strings.TrimPrefix(p.site(), "http://")
		q.Header.Set("Origin", p.site())
		q.Header.Set("Authorization", "Bearer "+p.bearer)
	})
	for _, text := range append(texts, "") {
		if got != status || !strings.Contains(body, text) {
			p.t.Fatalf("%s: status %d, want %d with %q\n%s", path, got, status, text, body)
		}
	}
	return body
}

// stepAnswer has the fields of every step's answer.
type stepAnswer struct {
	Challenge, Token, Fingerprint, Text string
}

func (p *person) step(path string, form url.Values) (answer stepAnswer) {
	p.t.Helper()
	p.check(json.Unmarshal([]byte(p.gets(http.StatusOK, path, form)), &answer))
	return answer
}

func linkForm(link string) url.Values {
	_, fragment, _ := strings.Cut(link, "#")
	return must(url.ParseQuery(fragment))
}

func (p *person) enrolForm(link string) url.Values {
	p.t.Helper()
	form := linkForm(link)
	return p.device.EnrolForm(form, p.step("/enrol/challenge", form).Challenge)
}

func (p *person) enrol(link string) (fingerprint string) {
	p.t.Helper()
	return p.step("/enrol", p.enrolForm(link)).Fingerprint
}

func (p *person) signInForm() url.Values {
	return p.device.SignedForm(p.step("/sign-in/challenge", url.Values{}).Challenge)
}

var yes = url.Values{"word": {"yes"}}

// ballot asks for the wording of a vote, and signs it.
func (p *person) ballot(request string, word url.Values) url.Values {
	p.t.Helper()
	return p.device.SignedForm(p.step("/requests/"+request+"/ballot", word).Challenge)
}

func (p *person) vote(request string, word url.Values) (receipt string) {
	p.t.Helper()
	return p.step("/requests/"+request+"/vote", p.ballot(request, word)).Text
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("%q lacks %q", got, want)
	}
}
