//go:build integration && unix

package main

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
)

func TestErasingReachesAFleetsQueue(t *testing.T) {
	r := newRig(t)
	r.mailer("", toFile, "")
	holds := func(key string) bool {
		all, err := everythingIn(r.place.Location, r.place.LocalDir)
		if err != nil {
			t.Fatal(err)
		}
		return bytes.Contains(all, []byte(key)) || bytes.Contains(all, base64.StdEncoding.AppendEncode(nil, []byte(key)))
	}

	// A record that is still queued goes by its key, and is not dropped for its age.
	r.agentl(0, "submit", "mailer.agent", r.rows("zelda-queued", "zelda-done", "zelda-old"))
	r.agentl(2, "erase", "mailer", "--before", "2999-01-01")
	r.demand(r.agentl(0, "erase", "mailer", "--key", "zelda-queued"), "1 record in the fleet's queue")
	if holds("zelda-queued") || !holds("zelda-done") {
		t.Error("the queue holds the wrong records")
	}

	// The worker was at work before the erasure, and still knows the key.
	r.worker()
	r.agentl(0, "submit", "mailer.agent", r.rows("zelda-done", "zelda-old"), "--wait")
	r.agentl(0, "erase", "mailer", "--key", "zelda-done")
	if holds("zelda-done") {
		t.Error("the store holds an erased key")
	}
	r.demand(r.agentl(0, "submit", "mailer.agent", r.rows("zelda-done"), "--wait", "--format", "json"), `"skipped":1`)
	if holds("zelda-done") {
		t.Error("an erased record was stored anew when it was submitted again")
	}
	r.until("all is erased", func() bool { return r.command("erase", "mailer", "--before", "2999-01-01").Run() == nil })
	if sent := r.sent(); strings.Count(sent, "zelda-") != 2 || holds("zelda-done") || holds("zelda-old") {
		t.Errorf("sent %s", sent)
	}
	r.agentl(0, "audit", "verify", "mailer")
}

func TestErasingDoesNotWaitForTheQueueOfAKilledAgent(t *testing.T) {
	r := newRig(t)
	r.mailer("", toFile, "")
	r.agentl(0, "submit", "mailer.agent", r.rows("zelda-queued"))
	r.agentl(0, "kill", "mailer")
	r.demand(r.agentl(0, "erase", "mailer", "--before", "2999-01-01"), "1 record in the fleet's queue")
}

func TestARecordErasedWhileItIsQueuedAgainLeavesTheQueue(t *testing.T) {
	r := newRig(t)
	r.mailer("", toFile, "")
	r.agentl(0, "run", "mailer.agent", r.rows("zelda-twice"))
	r.agentl(0, "submit", "mailer.agent", r.rows("zelda-twice"))
	run := regexp.MustCompile(`"run": ?"(\w+)"`).FindStringSubmatch(r.agentl(0, "runs", "mailer", "--format", "json"))[1]
	r.agentl(0, "erase", "mailer", "--run", run)
	r.worker()
	r.until("the queue has dropped the text", func() bool {
		all, err := everythingIn(r.place.Location, r.place.LocalDir)
		return err == nil && !bytes.Contains(all, base64.StdEncoding.AppendEncode(nil, []byte("zelda-twice")))
	})
}
