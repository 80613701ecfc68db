//go:build integration && unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestWorkersOutlastAPause(t *testing.T) {
	const records = 60
	r := newRig(t)
	r.endow("payer")
	r.agentl(0, "submit", "payer.agent", "--input", r.invoices("a", records-1, "1.00"))
	first, second := r.worker("--jobs", "2"), r.worker("--jobs", "2")
	r.until("payments are under way", func() bool { return r.paid() > 0 })

	r.agentl(0, "pause", "payer")
	r.agentl(0, "submit", "payer.agent", "--input", r.invoices("late", 1, "1.00"))
	r.until("a record has met the pause", func() bool { return strings.Contains(first.log()+second.log(), "the agent is paused") })
	r.agentl(0, "resume", "payer")
	r.until("all are paid", func() bool { return r.paid() == records })

	_, paused, _ := strings.Cut(r.agentl(0, "audit", "export", "payer"), `"kind":"pause"`)
	paused, _, resumed := strings.Cut(paused, `"kind":"unpause"`)
	if !resumed || strings.Contains(paused, `"kind":"decision"`) {
		t.Errorf("the chain of the pause is:\n%s", paused)
	}
	spent := fmt.Sprintf(`"reserved":"0.00","pledged":"0.00","spent_today":"%d.00"`, records)
	r.until("nothing is in doubt", func() bool { return strings.Contains(r.agentl(0, "status", "payer", "--format", "json"), spent) })
}

func TestAMoveTakesAPauseAndARotationAlong(t *testing.T) {
	r := newRig(t)
	old := "--state=" + filepath.Join(t.TempDir(), "old")
	r.endow("payer", old)
	r.agentl(0, "pause", "payer", old)
	r.agentl(0, "move", "payer", "--to", r.place.Location, old)
	r.agentl(4, "resume", "payer", old)
	r.agentl(0, "sanctions", "import", "list.txt")
	run := []string{"run", "payer.agent", "--input", r.invoices("a", 1, "1.00")}
	r.demand(r.agentl(3, run...), "the agent is paused")
	r.agentl(0, "resume", "payer")
	r.agentl(0, run...)

	r.endow("other", old)
	r.write("next.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFAecaR27Vnq/FnvtSjbP88tUvw8od6BqrXkxwJDcQ03\n")
	r.agentl(0, "owner", "rotate", "other", "--to", "next.pub", old)
	r.agentl(0, "move", "other", "--to", r.place.Location, old)
	r.agentl(2, "fund", "other", "1")
	r.agentl(0, append(run, "--id", "other")...)
}
