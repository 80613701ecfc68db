//go:build linux

package main

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

func init() { suites["serve"] = serveSuite }

const (
	servedAgent = `AGENT desk {
  OBSERVE { ticket.id  ticket.urgent }
  TOOL note { INPUT { id: Int } }
  TOOL page { }
  POLICY { REQUIRE APPROVAL FOR page }
  LOOP MAX 1 { OBSERVE  IF ticket.urgent == yes THEN page() ELSE note(ticket.id) }
}
`
	servedHostFile = `input = { webhook = "github", secret = "${HOOK_SECRET}", as = "ticket", key = "id" }
tools.note.append = "notes.jsonl"
tools.page.http = "${PAGER}"
`
	hookSecret  = "the secret of the benchmark"
	hookSenders = 64
	// hooksARound is about a second's work.
	hooksARound = 4000
)

func serveSuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	for _, measure := range []func(*session, string) error{benchIntake, benchBacklog, benchApproval} {
		if err := measure(s, agentl); err != nil {
			return err
		}
	}
	return nil
}

// benchIntake gives each round a new store, so that no round pays for the runs of another.
func benchIntake(s *session, agentl string) error {
	var slowest []time.Duration
	served := func(paused bool) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			desk, err := startDesk(s, agentl, paused)
			if err != nil {
				return 0, err
			}
			defer desk.stop()
			each, p99, err := sendHooks(desk.url, hooksARound)
			if !paused {
				slowest = append(slowest, p99)
			}
			return each, err
		}
	}
	bare := func() (time.Duration, error) {
		url, stop, err := startBareHook(s.dir)
		if err != nil {
			return 0, err
		}
		defer stop()
		each, _, err := sendHooks(url, hooksARound)
		return each, err
	}
	times, err := alternate(5, served(false), served(true), bare)
	if err != nil {
		return err
	}
	s.within("a webhook stored and acknowledged, at 64 senders, while the agent runs them", times[0], "a bare handler", times[2], 2)
	s.within("the same while the agent is paused", times[1], "a bare handler", times[2], 2)
	s.under("p99 of an acknowledgement, while the agent runs them", median(slowest), 100*time.Millisecond)
	return nil
}

// benchBacklog fills the queue of a paused agent, and then has it worked off.
func benchBacklog(s *session, agentl string) error {
	const short = 5000
	var peaks []float64
	for _, backlog := range []int{short, 10 * short} {
		desk, err := startDesk(s, agentl, true)
		if err != nil {
			return err
		}
		peak, err := desk.peakWith(backlog)
		desk.stop()
		if err != nil {
			return err
		}
		peaks = append(peaks, peak)
	}
	ratio := peaks[1] / peaks[0]
	s.row("peak memory with a backlog of 50,000", fmt.Sprintf("%.0f MB", peaks[1]), fmt.Sprintf("with 5,000: %.0f MB", peaks[0]),
		fmt.Sprintf("%.2f×", ratio), "≤ 1.25×", ratio <= 1.25)
	return nil
}

func benchApproval(s *session, agentl string) error {
	desk, err := startDesk(s, agentl, false)
	if err != nil {
		return err
	}
	defer desk.stop()
	var times []time.Duration
	for ticket := range 21 {
		took, err := desk.approveOne(ticket)
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	s.under("from the start of `agentl approve` to the action, median", median(times), 100*time.Millisecond)
	s.note("the slowest of those 21", brief(slices.Max(times)), "")
	return nil
}

// under reports a row whose target is a time.
func (s *session) under(measure string, ours, limit time.Duration) {
	s.row(measure, brief(ours), "", "", "< "+limit.String(), ours < limit)
}

// servedDesk is `agentl serve` on a store of its own.
type servedDesk struct {
	*session
	agentl, url string
	process     *exec.Cmd
	pager       *httptest.Server
	paged       chan time.Time
	finished    atomic.Int64
}

var servingAt = regexp.MustCompile(`"address":"([^"]+)"`)

func startDesk(parent *session, agentl string, paused bool) (*servedDesk, error) {
	dir, err := os.MkdirTemp(parent.dir, "desk-")
	if err != nil {
		return nil, err
	}
	d := &servedDesk{session: &session{dir: dir}, agentl: agentl, paged: make(chan time.Time, 1)}
	for name, text := range map[string]string{"desk.agent": servedAgent, "desk.host.toml": servedHostFile} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	d.pager = httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { d.paged <- time.Now() }))
	d.process = d.command(agentl, "serve", "desk.agent", "--listen", "127.0.0.1:0")
	d.process.Env = append(d.process.Env, "HOOK_SECRET="+hookSecret, "PAGER="+d.pager.URL)
	log, err := d.process.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := d.process.Start(); err != nil {
		return nil, err
	}
	err = d.follow(bufio.NewScanner(log))
	if err == nil && paused {
		err = execute(d.command(agentl, "pause", "desk"))
	}
	if err != nil {
		d.stop()
	}
	return d, err
}

// follow reads the log up to the address, and from then on counts the records that are finished.
func (d *servedDesk) follow(log *bufio.Scanner) error {
	var lines []string
	for d.url == "" {
		if !log.Scan() {
			return fmt.Errorf("serve has ended: %s", lines)
		}
		lines = append(lines, log.Text())
		if match := servingAt.FindStringSubmatch(log.Text()); match != nil {
			d.url = "http://" + match[1] + "/hooks/desk"
		}
	}
	go func() {
		for log.Scan() {
			if strings.Contains(log.Text(), `"ending":"done"`) {
				d.finished.Add(1)
			}
		}
	}()
	return nil
}

func (d *servedDesk) stop() {
	_ = d.process.Process.Kill()
	_ = d.process.Wait()
	d.pager.Close()
}

func (d *servedDesk) peakWith(backlog int) (float64, error) {
	if _, _, err := sendHooks(d.url, backlog); err != nil {
		return 0, err
	}
	if err := execute(d.command(d.agentl, "resume", "desk")); err != nil {
		return 0, err
	}
	for deadline := time.Now().Add(10 * time.Minute); d.finished.Load() < int64(backlog); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("only %d of %d deliveries were run", d.finished.Load(), backlog)
		}
	}
	return peakMegabytes(d.process.Process)
}

var requestID = regexp.MustCompile(`(?m)^(\w+)  approval`)

func (d *servedDesk) approveOne(ticket int) (time.Duration, error) {
	if err := sendHook(http.DefaultClient, d.url, fmt.Sprintf(`{"id": %d, "urgent": "yes"}`, ticket)); err != nil {
		return 0, err
	}
	time.Sleep(200 * time.Millisecond) // so that the run is parked, and serve is idle
	listing, err := d.command(d.agentl, "approvals").Output()
	match := requestID.FindSubmatch(listing)
	if match == nil {
		return 0, errors.Join(errors.New("no approval was asked for"), err)
	}
	began := time.Now()
	if err := execute(d.command(d.agentl, "approve", string(match[1]))); err != nil {
		return 0, err
	}
	select {
	case paged := <-d.paged:
		return paged.Sub(began), nil
	case <-time.After(time.Minute):
		return 0, errors.New("the approved action was not carried out")
	}
}

// sendHooks sends deliveries of 1 kB, and returns the time for each and the 99th percentile of their waits.
func sendHooks(url string, count int) (each, p99 time.Duration, err error) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: hookSenders}}
	defer client.CloseIdleConnections()
	text := strings.Repeat("My parcel is late. ", 50)
	waits, errs := make([]time.Duration, count), make([]error, hookSenders)
	began := time.Now()
	var senders sync.WaitGroup
	for sender := range hookSenders {
		senders.Go(func() {
			for i := sender; i < count && errs[sender] == nil; i += hookSenders {
				sent := time.Now()
				errs[sender] = sendHook(client, url, fmt.Sprintf(`{"id": %d, "urgent": "no", "text": %q}`, i, text))
				waits[i] = time.Since(sent)
			}
		})
	}
	senders.Wait()
	each = time.Since(began) / time.Duration(count)
	slices.Sort(waits)
	return each, waits[count*99/100], errors.Join(errs...)
}

func sendHook(client *http.Client, url, body string) error {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write([]byte(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", reply.Status, text)
	}
	return err
}
