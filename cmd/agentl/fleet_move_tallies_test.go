//go:build integration && unix

package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAMoveBringsInheritedErasedAndIndexedCalls(t *testing.T) {
	r := newRig(t)
	old := "--state=" + filepath.Join(t.TempDir(), "old")
	r.mailer("NEVER send WHEN CALLS(send WITHIN 24h) >= 4", toFile, "")
	r.agentl(0, "run", "mailer.agent", r.rows("inherited"), old)
	r.agentl(0, "kill", "mailer", old)
	r.agentl(0, "run", "mailer.agent", "--id=heir", r.rows("erased", "plain"), old)
	r.agentl(0, "erase", "heir", "--key=erased", old)

	r.agentl(0, "move", "heir", "--to", r.place.Location, old)
	r.agentl(0, "run", "mailer.agent", "--id=heir", "--jobs=1", r.rows("fourth", "fifth"))

	// A rule that is written in the new store finds the erased call by its digest.
	r.mailer(`NEVER send WHEN id == "again" AND CALLS(send(id: "erased")) > 0`, toFile, "")
	r.agentl(0, "run", "mailer.agent", "--id=heir", r.rows("again"))
	if sent := r.sent(); strings.Count(sent, "\n") != 4 || !strings.Contains(sent, "fourth") {
		t.Errorf("sent:\n%s", sent)
	}
}
