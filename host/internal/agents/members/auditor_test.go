package members_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/agents/members"
	"github.com/agentl-dev/agentl/host/internal/agents/owner"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey/passkeytest"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/policy"
)

var twoLeads = policy.Quorums{{Group: "leads", Count: 2}}

// chain writes records as a host would that skips the checks of the inbox, so their hashes and the checkpoint are all sound.
type chain struct {
	t     *testing.T
	store *store.Store
	keys  map[string]*owner.Key
}

func newChain(t *testing.T) *chain {
	c := &chain{t: t, store: storetest.Open(t), keys: map[string]*owner.Key{}}
	c.update(func(tx *store.Tx) error {
		_, err := registry.Birth(tx, "", "")
		return err
	})
	c.add("leads", "ann")
	c.add("leads", "bob")
	c.add("finance", "fay")
	c.decide(gate.Held, "r1")
	return c
}

func (c *chain) update(fn func(*store.Tx) error) { storetest.Update(c.t, c.store, "a", fn) }

func (c *chain) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *chain) key(name string) *owner.Key {
	if c.keys[name] == nil {
		key, err := owner.Open(filepath.Join(c.t.TempDir(), name))
		c.check(err)
		c.keys[name] = key
	}
	return c.keys[name]
}

func (c *chain) member(group, name string) members.Member {
	return members.Member{Group: group, Name: name, Credential: members.SSHKey(c.key(name).Public())}
}

func (c *chain) add(group, name string) {
	c.update(func(tx *store.Tx) error { return members.Add(tx, c.key("owner"), c.member(group, name)) })
}

func (c *chain) remove(name string) {
	c.update(func(tx *store.Tx) error {
		_, err := members.Remove(tx, c.key("owner"), "leads", name)
		return err
	})
}

// addUnsigned appends a change that is not the owner's.
func (c *chain) addUnsigned(name string) {
	c.update(func(tx *store.Tx) error {
		body := map[string]any{"act": map[string]any{
			"agent": "a", "change": "add", "group": "leads", "name": name, "credential": c.member("leads", name).Credential,
		}}
		_, err := audit.AppendJSON(tx, "approver", members.Topic, body)
		return err
	})
}

func (c *chain) decide(verdict gate.Verdict, request string) {
	c.write(&journal.Decided{Action: 1, Tool: "refund", Verdict: verdict, Request: request, Quorums: twoLeads})
}

func (c *chain) write(body journal.Body) {
	c.update(func(tx *store.Tx) error { return journal.Write(tx, "run", body) })
}

// signed returns a person's approval of r1, with any changes made before it is signed.
func (c *chain) signed(name string, changes ...func(*members.Statement)) members.Vote {
	subject := members.Subject{Agent: "a", Run: "run", Request: "r1", Tool: "refund", Digest: "d", Quorums: twoLeads}
	statement := members.Statement{Subject: subject, Word: members.Approved, Name: name, Signed: c.store.Now()}
	for _, change := range changes {
		change(&statement)
	}
	text, err := json.Marshal(statement)
	c.check(err)
	proof, err := members.Prove(c.key(name), text)
	c.check(err)
	return members.Vote{Text: text, Credential: members.SSHKey(c.key(name).Public()), Proof: proof}
}

func (c *chain) vote(name string, changes ...func(*members.Statement)) {
	c.write(c.signed(name, changes...))
}

// voteByPasskey signs pam in with a passkey, and writes her approval after any change to it or to her device.
func (c *chain) voteByPasskey(change func(*members.Vote, *passkeytest.Device)) {
	site := passkey.Site{RPID: "desk.example", Origin: "https://desk.example"}
	device, challenge := passkeytest.New(site), passkey.ChallengeFor(nil)
	key, err := site.Accept(challenge, device.Create(challenge))
	c.check(err)
	pam := members.Member{Group: "leads", Name: "pam", Credential: members.Passkey(key)}
	c.update(func(tx *store.Tx) error { return members.Add(tx, c.key("owner"), pam) })

	vote := members.Vote{Text: c.signed("pam").Text, Credential: pam.Credential}
	challenge = passkey.ChallengeFor(vote.Text)
	change(&vote, device)
	vote.Proof.Passkey = device.Sign(challenge)
	c.write(vote)
}

func (c *chain) auditExport() audit.Verdict {
	var export bytes.Buffer
	c.check(audit.Export(c.t.Context(), c.store, "a", nil, &export))
	verdict, err := audit.AuditExport(&export, "", members.NewAuditor())
	c.check(err)
	return verdict
}

// In each case ann has approved, then something happens, and then the action is let through.
func TestAuditOfVotes(t *testing.T) {
	bobSigns := func(change func(*members.Statement)) func(*chain) { return func(c *chain) { c.vote("bob", change) } }
	pamSigns := func(change func(*members.Vote, *passkeytest.Device)) func(*chain) {
		return func(c *chain) { c.voteByPasskey(change) }
	}
	rejects := func(s *members.Statement) { s.Word = members.Rejected }
	cases := map[string]struct {
		happens func(*chain)
		fault   string
	}{
		"a full quorum":     {func(c *chain) { c.vote("bob") }, ""},
		"one person":        {func(*chain) {}, "needed 2 of leads and had only ann"},
		"one person twice":  {func(c *chain) { c.vote("ann") }, "had only ann"},
		"one key two names": {func(c *chain) { c.vote("ann", func(s *members.Statement) { s.Name = "bob" }) }, "in no group"},
		"another group":     {func(c *chain) { c.vote("fay") }, "in no group"},
		"a stranger":        {func(c *chain) { c.vote("eve") }, "in no group"},
		"the owner":         {func(c *chain) { c.vote("owner", func(s *members.Statement) { s.AsOwner = true }) }, "in no group"},
		"a false owner":     {bobSigns(func(s *members.Statement) { s.AsOwner = true }), "not by the owner's key"},
		"removed before":    {func(c *chain) { c.remove("bob"); c.vote("bob") }, "in no group"},
		"removed after":     {func(c *chain) { c.vote("bob"); c.remove("bob") }, "had only ann"},
		"never signed in":   {func(c *chain) { c.addUnsigned("eve"); c.vote("eve") }, "the owner has not signed it"},
		"another request":   {bobSigns(func(s *members.Statement) { s.Request = "r2" }), "another action"},
		"another run":       {bobSigns(func(s *members.Statement) { s.Run = "other" }), "another action"},
		"another agent":     {bobSigns(func(s *members.Statement) { s.Agent = "b" }), "another agent"},
		"other arguments":   {bobSigns(func(s *members.Statement) { s.Digest = "e" }), "another action"},
		"too old":           {bobSigns(func(s *members.Statement) { s.Signed = s.Signed.Add(-25 * time.Hour) }), "had only ann"},
		"a rejection":       {func(c *chain) { c.vote("bob"); c.vote("ann", rejects) }, "rejected"},
		"no request":        {func(c *chain) { c.vote("bob"); c.decide(gate.Permitted, "") }, "had nobody"},
		"another's proof": {func(c *chain) {
			vote := c.signed("bob")
			vote.Proof = c.signed("bob", func(s *members.Statement) { s.Request = "r2" }).Proof
			c.write(vote)
		}, "does not hold"},
		"an unsigned reason": {func(c *chain) {
			vote := c.signed("bob")
			vote.Reason = "put in his mouth"
			c.write(vote)
		}, "has not signed"},
		"a passkey": {pamSigns(func(*members.Vote, *passkeytest.Device) {}), ""},
		"a passkey that signed other arguments": {pamSigns(func(v *members.Vote, _ *passkeytest.Device) {
			v.Text = bytes.Replace(v.Text, []byte(`"digest":"d"`), []byte(`"digest":"e"`), 1)
		}), "does not hold"},
		"a passkey that did not verify its user": {pamSigns(func(_ *members.Vote, d *passkeytest.Device) {
			d.Flags = passkeytest.UserPresent
		}), "does not hold"},
		"a passkey at an origin that the owner did not sign": {pamSigns(func(v *members.Vote, d *passkeytest.Device) {
			d.Site.Origin = "https://shop.desk.example"
			v.Credential.Passkey.Site = d.Site
		}), "in no group"},
	}
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			c := newChain(t)
			c.vote("ann")
			want.happens(c)
			c.decide(gate.Permitted, "r1")
			verdict := c.auditExport()
			switch {
			case want.fault == "" && (verdict.Fault != nil || verdict.Approvals != audit.Approvals{Votes: 2, Actions: 1}):
				t.Errorf("a sound chain gives %+v, %v", verdict.Approvals, verdict.Fault)
			case want.fault != "" && (verdict.Fault == nil || !strings.Contains(verdict.Fault.Problem, want.fault)):
				t.Errorf("the fault is %v, want %q", verdict.Fault, want.fault)
			}
		})
	}
}

func TestAnUnsignedRecordMakesNoMember(t *testing.T) {
	c := newChain(t)
	c.addUnsigned("eve")
	roster := storetest.Read(t, c.store, "a", members.Load)
	if got := strings.Join(roster.Names("leads"), " "); got != "ann bob" {
		t.Errorf("the leads are %s", got)
	}
}
