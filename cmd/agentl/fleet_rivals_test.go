//go:build integration && unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// mailer writes an unsigned agent that sends each row of its input, with these rules, this binding and more of a host file.
func (r *rig) mailer(rules, binding, more string) {
	r.write("mailer.agent", fmt.Sprintf(`AGENT mailer {
  OBSERVE { row.id }
  TOOL send { INPUT { id: String }  SIDE_EFFECT sent }
  POLICY { ALLOW send  %s }
  LOOP MAX 1 { OBSERVE send(row.id) }
}`, rules))
	r.write("mailer.host.toml", fmt.Sprintf("[input]\nas = \"row\"\nkey = \"id\"\n[tools]\nsend = { %s }\n%s", binding, more))
}

func (r *rig) rows(ids ...string) string {
	r.write("rows.csv", "id,note\n"+strings.Join(ids, ",n\n")+",n\n")
	return "--input=rows.csv"
}

func (r *rig) sent() string {
	text, _ := os.ReadFile(filepath.Join(r.dir, "sent.jsonl"))
	return string(text)
}

func (r *rig) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	r.Cleanup(server.Close)
	return server.URL
}

func (r *rig) awaitFinished(w fleetWorker, records int) {
	r.Helper()
	r.until("the records are finished", func() bool { return strings.Count(w.log(), "record finished") >= records })
}

const toFile, askFirst = `append = "sent.jsonl"`, "REQUIRE APPROVAL FOR send"

func TestTheLastSubmittedPolicyHoldsParkedAndQueuedRecords(t *testing.T) {
	r := newRig(t)
	r.mailer(askFirst+` WHEN id == "parked"`, toFile, "")
	first := r.worker()
	r.agentl(3, "submit", "mailer.agent", r.rows("parked"), "--wait")
	first.signal(syscall.SIGTERM)
	_ = first.Wait()
	r.agentl(0, "submit", "mailer.agent", r.rows("queued", "harmless"))

	r.mailer(`NEVER send WHEN id IN ["parked", "queued"]`, toFile, "")
	r.agentl(0, "submit", "mailer.agent", r.rows("new"))
	r.agentl(0, "approve", r.firstRequest())
	w := r.worker("--jobs", "1")
	r.awaitFinished(w, 4)
	if sent := r.sent(); strings.Count(sent, "\n") != 2 || !strings.Contains(sent, "harmless") || !strings.Contains(sent, "new") {
		t.Errorf("sent:\n%s", sent)
	}
	for _, run := range regexp.MustCompile(`"run":"(\w+)"`).FindAllStringSubmatch(w.log(), -1) {
		r.agentl(0, "replay", run[1])
	}
}

func TestWorkersTakeUpTheRunsThatAMoveBrings(t *testing.T) {
	r := newRig(t)
	old := "--state=" + filepath.Join(t.TempDir(), "old")
	r.mailer(askFirst, toFile, "")
	r.agentl(3, "run", "mailer.agent", r.rows("wanted", "banned"), old)
	r.mailer(askFirst+` NEVER send WHEN id == "banned"`, toFile, "")
	r.agentl(0, "move", "mailer", "--to", r.place.Location, old)
	for range 2 {
		r.agentl(0, "approve", r.firstRequest())
	}
	r.awaitFinished(r.worker(), 2)
	if sent := r.sent(); sent != `{"id":"wanted"}`+"\n" {
		t.Errorf("sent:\n%s", sent)
	}
}

func TestWorkersComeBackToARunWhoseToolWasDown(t *testing.T) {
	r := newRig(t)
	var up atomic.Bool
	var taken atomic.Int64
	url := r.serve(func(reply http.ResponseWriter, _ *http.Request) {
		if up.Load() {
			taken.Add(1)
		} else {
			reply.WriteHeader(http.StatusUnauthorized)
		}
	})
	r.mailer("", fmt.Sprintf("http = %q", url), "")
	w := r.worker()
	r.agentl(3, "submit", "mailer.agent", r.rows("one"), "--wait")
	up.Store(true)
	r.awaitFinished(w, 1)
	if taken.Load() != 1 {
		t.Errorf("the tool took %d calls", taken.Load())
	}
}

func TestAnotherWorkerTellsTheHookWhatTheFirstCouldNot(t *testing.T) {
	r := newRig(t)
	var up atomic.Bool
	var refused, told atomic.Int64
	url := r.serve(func(reply http.ResponseWriter, _ *http.Request) {
		if up.Load() {
			told.Add(1)
			return
		}
		refused.Add(1)
		reply.WriteHeader(http.StatusServiceUnavailable)
	})
	r.mailer(askFirst, toFile, fmt.Sprintf("[approvals]\nnotify = %q\n", url))
	first := r.worker()
	r.agentl(3, "submit", "mailer.agent", r.rows("one"), "--wait")
	r.until("the hook is tried twice", func() bool { return refused.Load() >= 2 })
	first.signal(syscall.SIGTERM)
	_ = first.Wait()
	up.Store(true)
	r.worker()
	r.until("the hook is told", func() bool { return told.Load() == 1 })
}

// The URL's placeholder is read after the gate, so the worker can be frozen with its permit in hand.
func TestAWorkerThatWakesWithoutItsLeaseSendsNothing(t *testing.T) {
	r := newRig(t)
	asked, frozen := make(chan struct{}), make(chan struct{})
	var firstLookup sync.Once
	var sent atomic.Int64
	url := r.serve(func(reply http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/desk" {
			firstLookup.Do(func() {
				close(asked)
				<-frozen
			})
		} else {
			sent.Add(1)
		}
		fmt.Fprint(reply, `{"name": "north"}`)
	})
	r.mailer("", `http = "`+url+`/send/{desk.name}"`, "[sensors]\ndesk = { http = \""+url+"/desk\" }\n")
	r.agentl(0, "submit", "mailer.agent", r.rows("one"))
	sleeper := r.worker()
	<-asked
	sleeper.signal(syscall.SIGSTOP)
	run := regexp.MustCompile(`"run":"(\w+)"`).FindStringSubmatch(r.agentl(0, "runs", "mailer", "--format", "json"))[1]
	close(frozen)

	r.agentl(0, "resolve", run, "--not-done") // it waits until the sleeper is absent
	r.awaitFinished(r.worker(), 1)
	sleeper.signal(syscall.SIGCONT)
	r.until("the sleeper gives the record up", func() bool { return strings.Contains(sleeper.log(), `"ending"`) })
	if sent.Load() != 1 {
		t.Errorf("it was sent %d times", sent.Load())
	}
}

func TestAWorkerFollowsThePrimaryThroughAFailover(t *testing.T) {
	r := newRig(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	standby, err := r.server.StartStandby()
	check(err)
	t.Cleanup(standby.Close)
	r.place.Location = strings.Replace(r.place.Location, r.server.Address(), r.server.Address()+","+standby.Address(), 1)
	r.mailer("", toFile, "")
	w := r.worker("--listen", "127.0.0.1:0")
	health := "http://" + regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(w.log())[1] + "/healthz"
	r.agentl(0, "submit", "mailer.agent", r.rows("before"), "--wait")

	// The first host answers again, as a standby, before there is a new primary.
	check(r.server.Demote())
	r.demand(r.get(health), "503 ")
	r.demand(r.agentl(0, "runs", "mailer"), "before")
	check(standby.Promote())
	r.until("it is healthy", func() bool { return r.get(health) == "200 ok\n" })
	r.demand(r.agentl(0, "submit", "mailer.agent", r.rows("before", "after"), "--wait"), "1 done, 1 skipped")
	if sent := r.sent(); strings.Count(sent, "\n") != 2 {
		t.Errorf("sent:\n%s", sent)
	}
	r.agentl(0, "audit", "verify", "mailer")
}
