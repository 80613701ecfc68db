//go:build integration && unix

package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/admin"
)

func TestAMoveBringsMembersAndVotes(t *testing.T) {
	r := newRig(t)
	old := "--state=" + filepath.Join(t.TempDir(), "old")
	r.mailer("REQUIRE APPROVAL FOR send BY 2 OF leads", toFile, "")
	r.agentl(3, "run", "mailer.agent", r.rows("letter"), old)
	keys := t.TempDir()
	for _, name := range []string{"ann", "bob"} {
		if _, err := admin.OpenKey(filepath.Join(keys, name)); err != nil {
			t.Fatal(err)
		}
		r.agentl(0, "approver", "add", "mailer", "leads", name, "--key", filepath.Join(keys, name), old)
	}
	id := regexp.MustCompile(`^\w+`).FindString(r.agentl(0, "approvals", old))
	r.agentl(0, "approve", id, "--key", filepath.Join(keys, "ann"), old)

	r.agentl(0, "move", "mailer", "--to", r.place.Location, old)
	r.agentl(0, "approve", id, "--key", filepath.Join(keys, "bob"))
	r.agentl(0, "run", "mailer.agent", r.rows("letter"))
	if verified := r.agentl(0, "audit", "verify", "mailer"); !strings.Contains(verified, "2 votes, and 1 action") {
		t.Errorf("the audit says:\n%s", verified)
	}
}
