//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/host/sandbox"
)

func init() { suites["confine"], suites["kill"] = confineSuite, killSuite }

// confineSuite times what confining `true` adds to running it bare, beside what bwrap adds for the same mounts.
func confineSuite(s *session) error {
	host, err := hostfile.Empty("a.host.toml").Resolve(s.dir, os.LookupEnv)
	if err != nil {
		return err
	}
	box := sandbox.New(sandbox.Config{Host: host})
	defer box.Close()
	data, out := s.dir+"/data", s.dir+"/out"
	prepare := func(confine bool) (*sandbox.Program, error) {
		return box.Prepare(&hostfile.Process{Command: []string{"true"}, Confine: confine, Reads: []string{data}, Writes: []string{out}})
	}
	run := func(program *sandbox.Program, err error) error {
		if err == nil {
			_, err = program.Run(context.Background(), "KEY=k", []byte("{}"))
		}
		return err
	}
	err = errors.Join(os.Mkdir(data, 0o700), os.Mkdir(out, 0o700))
	bare, bareErr := prepare(false)
	kept, keptErr := prepare(true)
	wrapped, wrappedErr := box.Prepare(&hostfile.Process{Command: bwrapCommand(data, out)})
	if err := errors.Join(err, bareErr, keptErr, wrappedErr); err != nil {
		return err
	}
	times, err := sideBySide(
		func() error { return run(bare, nil) },
		func() error { return run(kept, nil) },
		func() error { return run(prepare(true)) },
		func() error { return run(wrapped, nil) },
	)
	if err != nil {
		return err
	}
	added := func(i int) time.Duration { return max(times[i]-times[0], 0) }
	s.within("confining a call in a batch", added(1), "bwrap", added(3), 0.5)
	s.within("confining a first call, which builds the jail", added(2), "bwrap", added(3), 1)
	return nil
}

func bwrapCommand(reads, writes string) []string {
	command := []string{"bwrap", "--unshare-all", "--new-session", "--proc", "/proc", "--tmpfs", "/tmp", "--ro-bind", reads, reads, "--bind", writes, writes}
	for _, path := range sandbox.System() {
		if target, err := os.Readlink(path); err == nil {
			command = append(command, "--symlink", target, path)
		} else if strings.HasPrefix(path, "/dev/") {
			command = append(command, "--dev-bind", path, path)
		} else {
			command = append(command, "--ro-bind-try", path, path)
		}
	}
	return append(command, "--remount-ro", "/", "true")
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
tools.talk = { command = ["sh", "-c", "while echo hello; do sleep 0.5; done | curl -sS -H Expect: -T - %s"], network = ["127.0.0.1"], timeout = "5m" }`, server.URL))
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
