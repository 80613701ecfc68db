//go:build integration && unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAFleetPaysOnceWhateverBefallsIt(t *testing.T) {
	r := newRig(t)
	r.endow("payer")
	workers := []fleetWorker{r.worker(), r.worker(), r.worker(), r.worker()}
	r.demand(r.agentl(0, "submit", "payer.agent", "--input", r.invoices("a", 540, "1.00")), "queued 540 records")
	after := func(paid int) { r.until(fmt.Sprint(paid, " are paid"), func() bool { return r.paid() >= paid }) }
	replace := func(i int) {
		workers[i].signal(syscall.SIGKILL)
		workers[i] = r.worker()
	}

	after(40)
	replace(0)
	after(80)
	workers[1].signal(syscall.SIGSTOP)
	after(120)
	replace(2)
	after(220)
	if err := errors.Join(r.server.Crash(), r.server.Start()); err != nil {
		t.Fatal(err)
	}
	after(320)
	replace(3)
	r.until("the frozen worker's runs are taken over", func() bool {
		return strings.Count(r.agentl(0, "audit", "export", "payer"), `"status":"done"`) >= 500
	})
	workers[1].signal(syscall.SIGCONT)
	r.until("it wakes", func() bool {
		return strings.Contains(workers[1].log(), `"ending":"again"`) || strings.Contains(workers[1].log(), `"ending":"skipped"`)
	})

	// Every key is known by now, so this only waits for them all and counts them.
	r.demand(r.agentl(3, "submit", "payer.agent", "--input", "a.csv", "--wait"),
		"0 done, 500 skipped as already run, 40 waiting, 0 in doubt, 0 failed")
	r.locked(func() {
		for reference, times := range r.payments {
			if times != 1 {
				t.Errorf("%s was paid %d times", reference, times)
			}
		}
	})
	if r.paid() != 500 {
		t.Errorf("the shop was paid $%d", r.paid())
	}
	status := r.agentl(0, "status", "payer", "--format", "json")
	r.demand(status, `"spent_today":"500.00"`)
	r.demand(status, `"balance":"500.00"`)
	r.agentl(0, "audit", "verify", "payer")
}

// The time runs from the start of the command until the last call is hung up.
// A busy machine can only add to it, so the best of a few kills is judged.
func TestAKillStopsFourWorkersWithin250ms(t *testing.T) {
	r := newRig(t)
	r.hang.Store(true)
	for range 4 {
		r.worker()
	}
	hanging := func(want int64) func() bool {
		return func() bool { return r.hanging.Load() == want }
	}
	var times []time.Duration
	for round := range 8 {
		id := fmt.Sprint("payer", round)
		r.endow(id)
		r.agentl(0, "submit", "payer.agent", "--id", id, "--input", r.invoices(id, 40, "1.00"))
		r.until("every worker is in four calls", hanging(16))
		output, start := make(chan []byte), time.Now()
		go func() {
			text, _ := r.command("kill", id, "--format", "json").Output()
			output <- text
		}()
		r.until("every call is hung up", hanging(0))
		times = append(times, time.Since(start))

		var report struct {
			Agents []struct{ Confirmed, Unconfirmed, Unrecalled []string }
		}
		if err := json.Unmarshal(<-output, &report); err != nil || len(report.Agents[0].Confirmed) != 4 ||
			len(report.Agents[0].Unconfirmed) > 0 || len(report.Agents[0].Unrecalled) < 16 {
			t.Fatalf("%+v, %v", report, err)
		}
		r.agentl(4, "submit", "payer.agent", "--id", id, "--input", id+".csv")
		if r.paid() != 16*len(times) {
			t.Fatalf("%d calls reached the shop", r.paid())
		}
		t.Log(times)
		if times[round] < 250*time.Millisecond {
			return
		}
	}
	t.Errorf("the kills took %v", times)
}

func TestAWorkerTakesUpAnApprovedRunAndReportsItsHealth(t *testing.T) {
	r := newRig(t)
	r.endow("payer")
	w := r.worker("--listen", "127.0.0.1:0", "--dir", t.TempDir())
	monitor := "http://" + regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(w.log())[1]
	r.write("mixed.csv", "id,supplier,total\nsmall,acme,2\nlarge,acme,12\nbad,acme,lots\n")
	r.demand(r.agentl(1, "submit", "payer.agent", "--input", "mixed.csv", "--wait"), "1 done, 0 skipped as already run, 1 waiting")
	metrics := r.get(monitor + "/metrics")
	for _, sample := range []string{
		`agentl_attempts_total{agent="payer",ending="done"} 1`,
		`agentl_queue_records{state="waiting"} 1`,
		`agentl_attempt_seconds_bucket{le="+Inf"} 2`,
	} {
		r.demand(metrics, sample+"\n")
	}

	if err := r.server.Crash(); err != nil {
		t.Fatal(err)
	}
	r.demand(r.get(monitor+"/healthz"), "503 ")
	r.demand(r.get(monitor+"/metrics"), "agentl_database_up 0")
	r.agentl(2, "status")
	if err := r.server.Start(); err != nil {
		t.Fatal(err)
	}
	r.until("it is healthy", func() bool { return r.get(monitor+"/healthz") == "200 ok\n" })

	r.agentl(0, "approve", r.firstRequest())
	r.until("the approved payment is made", func() bool { return r.paid() == 2 })
	w.signal(syscall.SIGTERM)
	if err := w.Wait(); err != nil {
		t.Errorf("stopping: %v", err)
	}
	r.demand(r.agentl(0, "status", "payer", "--format", "json"), `"spent_total":"14.00"`)
}

func (r *rig) firstRequest() string {
	var pending struct{ Approvals []struct{ ID string } }
	if err := json.Unmarshal([]byte(r.agentl(0, "approvals", "--format", "json")), &pending); err != nil || len(pending.Approvals) == 0 {
		r.Fatalf("%v, %v", pending, err)
	}
	return pending.Approvals[0].ID
}

func TestANewSigningReachesAnOpenAgent(t *testing.T) {
	r := newRig(t)
	r.endow("payer")
	r.agentl(0, "submit", "payer.agent", "--input", r.invoices("a", 400, "1.00"))
	w := r.worker("--jobs", "1")
	r.until("it is paying", func() bool { return r.paid() > 0 })
	r.write("payer.agent", strings.Replace(fleetPayer, "  PLAN", "  POLICY { NEVER pay WHEN invoice.total < $2 }\n  PLAN", 1))
	r.agentl(0, "sign", "payer.agent")
	r.until("the queue is empty", func() bool { return strings.Count(w.log(), "record finished") == 400 })
	if r.paid() > 300 {
		t.Errorf("%d were paid under the old policy", r.paid())
	}
}

func TestAWorkerNeedsNoneOfTheSubmittedFiles(t *testing.T) {
	r := newRig(t)
	r.write("note.agent", `AGENT note {
  GOAL { row.noted == yes }
  OBSERVE { row.text  row.noted }
  TOOL note { INPUT { text: String }  RISK LOW }
  PLAN p WHEN row.noted == no { note(text = row.text) }
}`)
	r.write("note.host.toml", `[input]
as = "row"
[facts]
"row.noted" = "no"
[tools]
note = { command = ["sh", "-c", "cat >> out/notes"], writes = ["out"], sets = { "row.noted" = "yes" } }`)
	r.write("rows.jsonl", "{\"text\":\"a\\u0000\"}\n{\"text\":\"a\\u0000\"}\n")
	r.agentl(0, "submit", "note.agent", "--input", "rows.jsonl")
	os.Remove(filepath.Join(r.dir, "note.agent"))
	root := t.TempDir()
	w := r.worker("--dir", root)
	r.until("both are tried", func() bool { return strings.Count(w.log(), `"ending"`) >= 2 })
	if notes, err := os.ReadFile(filepath.Join(root, "note/out/notes")); strings.Count(string(notes), `"a\u0000"`) != 2 {
		t.Errorf("%q, %v", notes, err)
	}
}

func TestAFleetRunsARecordWithoutAKeyOnce(t *testing.T) {
	r := newRig(t)
	r.mailer("", toFile, "")
	r.write("mailer.host.toml", "[input]\nas = \"row\"\n[tools]\nsend = { "+toFile+" }\n")
	// No worker has seen the first submission when the second, which is mended, and the third, which is another file, come.
	r.agentl(1, "submit", "mailer.agent", r.rows("a", "a", "b,stray"))
	r.agentl(0, "submit", "mailer.agent", r.rows("b", "a", "a"))
	r.agentl(0, "submit", "mailer.agent", r.rows("b", "c"))
	w := r.worker()
	r.awaitFinished(w, 6)
	r.agentl(3, "submit", "mailer.agent", r.rows("b", "c"), "--wait")
	if sent := r.sent(); strings.Count(sent, `"a"`) != 2 || strings.Count(sent, "\n") != 4 {
		t.Errorf("want a twice, and b and c once; got %s", sent)
	}
	if failed := r.agentl(0, "runs", "mailer", "--outcome", "failed"); !strings.Contains(failed, "line 4") {
		t.Errorf("the unreadable record is not listed: %s", failed)
	}
}

func TestAFleetKnowsARecordAfterItsKeyHasChanged(t *testing.T) {
	r := newRig(t)
	r.mailer("", toFile, "")
	r.write("in.csv", "id,number\na,1\nb,2\n")
	r.agentl(0, "submit", "mailer.agent", "--input=in.csv")
	r.write("mailer.host.toml", "[input]\nas = \"row\"\nkey = \"number\"\n[tools]\nsend = { "+toFile+" }\n")
	r.write("in.csv", "id,number\na,1\nb,2\nc,3\n")
	r.agentl(2, "submit", "mailer.agent", "--input=in.csv") // the first two have no runs yet
	r.awaitFinished(r.worker(), 2)
	// The queue learns of a task's end a moment after the worker has logged it.
	r.until("the new key is taken", func() bool { return r.command("submit", "mailer.agent", "--input=in.csv", "--wait").Run() == nil })
	if sent := r.sent(); strings.Count(sent, "\n") != 3 {
		t.Errorf("want each of three once; got %s", sent)
	}
}

func TestAMovedAgentGoesOnWhereItWas(t *testing.T) {
	r := newRig(t)
	old := []string{"--state", filepath.Join(t.TempDir(), "old")}
	r.endow("payer", old...)
	r.write("two.csv", "id,supplier,total\nsmall,acme,2\nlarge,acme,12\n")
	run := []string{"run", "payer.agent", "--input", "two.csv"}
	r.agentl(3, append(run, old...)...)
	r.write("before", r.agentl(0, append([]string{"audit", "checkpoint", "payer"}, old...)...))

	r.demand(r.agentl(0, append([]string{"move", "payer", "--to", r.place.Location}, old...)...), "payer is now in postgres://agentl@")
	r.agentl(4, append(run, old...)...)
	if r.command(append([]string{"withdraw", "payer", "1"}, old...)...).Run() == nil {
		t.Error("money left the old copy")
	}
	r.agentl(0, "audit", "verify", "payer", "--checkpoint", "before")
	r.agentl(0, "sanctions", "import", "list.txt")
	r.agentl(0, "approve", r.firstRequest())
	r.agentl(0, run...)
	r.demand(r.agentl(0, "status", "payer", "--format", "json"), `"balance":"986.00"`)
}

func TestAWorkerRefusesWhatItCannotServe(t *testing.T) {
	r := newRig(t)
	r.endow("payer")
	refusal := func(args ...string) string {
		r.agentl(2, args...)
		output, _ := r.command(args...).CombinedOutput()
		return string(output)
	}
	r.demand(refusal("worker", "--state", t.TempDir()), "a fleet needs PostgreSQL")
	r.demand(refusal("worker", "--state", strings.Replace(r.place.Location, "@", "x@", 1)), "password authentication failed")
	r.demand(refusal("worker", "--state", strings.Replace(r.place.Location, "/test_", "/none_", 1)), "does not exist")
	r.place.LocalDir = t.TempDir()
	r.demand(refusal("worker"), "checkpoint key is missing")
	r.demand(r.agentl(0, "kill", "payer"), "payer is killed")
	r.demand(refusal("audit", "recover", "payer", "--new-key"), "belongs to the key") // this machine has another owner
}
