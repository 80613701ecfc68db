//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func init() { suites["confine"], suites["kill"] = confineSuite, killSuite }

// confineSuite reports what confining `true` adds to running it bare, beside what bwrap adds for the same mounts.
func confineSuite(s *session) error {
	times, err := s.goBenchmark("sandbox", "BenchmarkBesideBwrap", "bare", "batch", "first", "bwrap")
	if err != nil {
		return err
	}
	added := func(i int) time.Duration { return max(times[i]-times[0], 0) }
	s.within("confining a call in a batch", added(1), "bwrap", added(3), 0.5)
	s.within("confining a first call, which builds the jail", added(2), "bwrap", added(3), 1)
	return nil
}

const (
	killedRuns = 64
	kills      = 100
)

// killSuite times `agentl kill`, from the start of that process to the end of the last connection and the last
// tool process. Each of 64 runs is in a confined curl that is uploading without end through the proxy.
func killSuite(s *session) error {
	agentl, err := s.agentl()
	if err != nil {
		return err
	}
	began, ended := make(chan bool, killedRuns), make(chan time.Time, killedRuns)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = r.Body.Read(make([]byte, 1))
		began <- true
		_, _ = io.Copy(io.Discard, r.Body)
		ended <- time.Now()
	}))
	defer server.Close()
	_, inputErr := s.write("runs.csv", "n\n"+strings.Repeat("1\n", killedRuns))
	_, hostErr := s.write("talker.host.toml", fmt.Sprintf(`input = { file = "runs.csv", as = "row" }
[tools.talk]
command = ["sh", "-c", "while echo hello; do sleep 0.5; done | curl -sS -H Expect: -T - %s"]
network = ["127.0.0.1"]
timeout = "5m"`, server.URL))
	if err := errors.Join(inputErr, hostErr); err != nil {
		return err
	}
	var samples []time.Duration
	for i := range kills {
		if _, err := s.write("talker.agent", fmt.Sprintf("AGENT talker%d { TOOL talk { } LOOP MAX 1 { talk() } }", i)); err != nil {
			return err
		}
		taken, err := timeKill(s, agentl, fmt.Sprint("talker", i), began, ended)
		if err != nil {
			return err
		}
		samples = append(samples, taken)
	}
	slices.Sort(samples)
	const target = 100 * time.Millisecond
	p99 := samples[kills*99/100-1]
	s.row(fmt.Sprintf("kill to last byte and last process, %d runs, 99th percentile of %d", killedRuns, kills),
		brief(p99), "median: "+brief(median(samples)), "", "≤ "+brief(target), p99 <= target)
	return nil
}

func timeKill(s *session, agentl, id string, began chan bool, ended chan time.Time) (time.Duration, error) {
	run := s.command(agentl, "run", "talker.agent", "--jobs", fmt.Sprint(killedRuns))
	if err := run.Start(); err != nil {
		return 0, err
	}
	defer run.Wait()         //nolint:errcheck // it exits as killed
	defer run.Process.Kill() //nolint:errcheck // only if the measurement failed is it still there
	for range killedRuns {
		select {
		case <-began:
		case <-time.After(time.Minute):
			return 0, errors.New("the runs never started")
		}
	}
	jails, err := childrenOf(run)
	if err != nil {
		return 0, err
	}
	kill, start := s.command(agentl, "kill", id), time.Now()
	if err := kill.Start(); err != nil {
		return 0, err
	}
	// The first process of a namespace ends only after all the others.
	for _, jail := range jails {
		for ready := 0; ready <= 0; {
			ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(jail), Events: unix.POLLIN}}, -1)
		}
		defer unix.Close(jail)
	}
	taken := time.Since(start)
	for range killedRuns {
		taken = max(taken, (<-ended).Sub(start))
	}
	return taken, kill.Wait()
}

// childrenOf returns a descriptor for each child, which becomes readable when that has ended.
func childrenOf(parent *exec.Cmd) (children []int, err error) {
	listed, err := exec.Command("pgrep", "-P", fmt.Sprint(parent.Process.Pid)).Output()
	for _, field := range strings.Fields(string(listed)) {
		pid, _ := strconv.Atoi(field)
		if child, err := unix.PidfdOpen(pid, 0); err == nil {
			children = append(children, child)
		}
	}
	if err == nil && len(children) < killedRuns {
		err = fmt.Errorf("found %d jails for %d runs", len(children), killedRuns)
	}
	return children, err
}
