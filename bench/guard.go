//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

func init() { suites["guard"] = guardSuite }

// echoGuard has ten rules. All of them are weighed for each call, and none stops one.
const echoGuard = `GUARD echo {
  TOOL echo { INPUT { to: String, text: String, amount: Int } RISK MEDIUM }
  POLICY {
    DEFAULT DENY
    ALLOW echo WHEN amount > 0
    NEVER echo WHEN amount > 1000
    NEVER echo WHEN len(text) > 500
    NEVER echo WHEN matches(text, "(?i).*password.*")
    NEVER echo WHEN starts_with(to, "root@")
    REQUIRE APPROVAL FOR echo WHEN domain(to) != "example.org"
    REQUIRE APPROVAL FOR echo WHEN amount > 100
    NEVER echo WHEN CALLS(echo WITHIN 1h) >= 10000000
    NEVER echo WHEN CALLS(echo(to: to) WITHIN 1h) >= 100000
    DEFER echo WHEN TOTAL(echo.amount WITHIN 24h) + amount > 1000000000
  }
}
`

// With no limit on concurrency, the server gets calls as it does from supergateway.
const echoHost = `[mcp.echo]
command = [%q, %q]
concurrency = 0

[tools]
echo = { mcp = "echo" }
`

const (
	guardRounds  = 7
	guardCallers = 64
	warmUp       = 3 * time.Second // Node compiles the code that it finds busy
	latencyRound = 400 * time.Millisecond
	rateRound    = time.Second
)

// guardSuite measures `agentl guard` beside supergateway, which has no policy and keeps no record. Each has an echo server behind it.
func guardSuite(s *session) error {
	rig := &proxyRig{session: s}
	defer rig.stop()
	if err := rig.start(); err != nil {
		return err
	}
	for _, proxy := range []*httpConnection{rig.guard, rig.peer} {
		if _, err := timeAmongCallers(proxy, warmUp); err != nil {
			return err
		}
	}

	oneByOne := func(connection mcpConnection) func() (time.Duration, error) {
		return func() (time.Duration, error) { return medianCall(connection) }
	}
	times, err := alternate(guardRounds, oneByOne(rig.direct), oneByOne(rig.guard), oneByOne(rig.peer), oneByOne(rig.stdioGuard))
	if err != nil {
		return err
	}
	direct, guard, peer, stdioGuard := times[0], times[1], times[2], times[3]
	s.within("time added to a call of "+brief(direct)+", over HTTP", guard-direct, "supergateway", peer-direct, 0.5)
	s.within("the same, with the guard on stdio", stdioGuard-direct, "supergateway", peer-direct, 0.5)

	atOnce := func(proxy *httpConnection) func() (time.Duration, error) {
		return func() (time.Duration, error) { return timeAmongCallers(proxy, rateRound) }
	}
	times, err = alternate(guardRounds, atOnce(rig.guard), atOnce(rig.peer))
	if err != nil {
		return err
	}
	ourRate, theirRate := 1/times[0].Seconds(), 1/times[1].Seconds()
	s.row(fmt.Sprintf("calls a second at %d callers", guardCallers),
		fmt.Sprintf("%.0f", ourRate), fmt.Sprintf("supergateway: %.0f", theirRate),
		fmt.Sprintf("%.2f× the rate", ourRate/theirRate), "≥ 3×", ourRate >= 3*theirRate)

	ours, ourErr := peakMegabytes(rig.guardProcess)
	theirs, theirErr := peakMegabytes(rig.peerProcess)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	s.row("peak memory of the proxy's process", fmt.Sprintf("%.0f MB", ours), fmt.Sprintf("supergateway: %.0f MB", theirs),
		"", "< 60 MB", ours < 60)
	return nil
}

// medianCall makes one call after another for a round.
func medianCall(connection mcpConnection) (time.Duration, error) {
	var samples []time.Duration
	for round := time.Now(); time.Since(round) < latencyRound; {
		start := time.Now()
		if err := callEcho(connection); err != nil {
			return 0, err
		}
		samples = append(samples, time.Since(start))
	}
	return median(samples), nil
}

// timeAmongCallers keeps all callers busy for a while, and returns the time taken over the calls made.
// They share one session, since supergateway would start a server for each.
func timeAmongCallers(proxy *httpConnection, length time.Duration) (time.Duration, error) {
	var callers sync.WaitGroup
	var calls atomic.Int64
	failures := make([]error, guardCallers)
	start := time.Now()
	for i := range guardCallers {
		callers.Go(func() {
			connection := proxy.another()
			defer connection.close()
			for failures[i] == nil && time.Since(start) < length {
				failures[i] = callEcho(connection)
				calls.Add(1)
			}
		})
	}
	callers.Wait()
	return time.Since(start) / time.Duration(max(calls.Load(), 1)), errors.Join(failures...)
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func peakMegabytes(process *os.Process) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	if err != nil {
		return 0, err
	}
	found := peakLine.FindSubmatch(status)
	if found == nil {
		return 0, fmt.Errorf("process %d has ended", process.Pid)
	}
	kibibytes, err := strconv.ParseFloat(string(found[1]), 64)
	return kibibytes * 1024 / 1e6, err
}

// A proxyRig holds four ways to an echo server.
type proxyRig struct {
	*session
	direct, stdioGuard        *stdioConnection
	guard, peer               *httpConnection
	guardProcess, peerProcess *os.Process
	started                   []*exec.Cmd
}

func (r *proxyRig) start() error {
	agentl, buildErr := r.agentl()
	self, selfErr := os.Executable()
	supergateway, pathErr := filepath.Abs("supergateway/node_modules/.bin/supergateway")
	_, guardErr := r.write("echo.agent", echoGuard)
	_, hostErr := r.write("echo.host.toml", fmt.Sprintf(echoHost, self, echoFlag))
	err := errors.Join(buildErr, selfErr, pathErr, guardErr, hostErr)
	if err != nil {
		return err
	}

	if r.direct, err = r.overStdio(r.command(self, echoFlag)); err != nil {
		return err
	}
	if r.stdioGuard, err = r.overStdio(r.command(agentl, "guard", "echo.agent", "--state", "stdio-state")); err != nil {
		return err
	}
	r.guard, r.guardProcess, err = r.overHTTP(func(port string) *exec.Cmd {
		return r.command(agentl, "guard", "echo.agent", "--listen", "127.0.0.1:"+port)
	})
	if err != nil {
		return err
	}
	// Its stateless mode starts a server for every request, and is far slower.
	r.peer, r.peerProcess, err = r.overHTTP(func(port string) *exec.Cmd {
		echo := "'" + strings.ReplaceAll(self, "'", `'\''`) + "' " + echoFlag
		return r.command(supergateway, "--stdio", echo, "--port", port,
			"--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none")
	})
	return err
}

func (r *proxyRig) launch(server *exec.Cmd) error {
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		return err
	}
	r.started = append(r.started, server)
	return nil
}

func (r *proxyRig) overStdio(server *exec.Cmd) (*stdioConnection, error) {
	connection, err := pipeTo(server)
	if err != nil {
		return nil, err
	}
	if err := r.launch(server); err != nil {
		return nil, err
	}
	return connection, greet(connection)
}

func (r *proxyRig) overHTTP(onPort func(port string) *exec.Cmd) (*httpConnection, *os.Process, error) {
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	connection := &httpConnection{address: free.Addr().String(), token: rand.Text() + rand.Text()}
	free.Close()

	server := onPort(strings.TrimPrefix(connection.address, "127.0.0.1:"))
	server.Env = append(server.Env, "AGENTL_GUARD_TOKEN="+connection.token)
	// supergateway exits when its input ends.
	if _, err := server.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if err := r.launch(server); err != nil {
		return nil, nil, err
	}
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		err := greet(connection)
		if !errors.Is(err, syscall.ECONNREFUSED) || time.Since(start) > 30*time.Second {
			return connection, server.Process, err
		}
	}
}

func (r *proxyRig) stop() {
	for _, server := range r.started {
		_ = server.Process.Signal(syscall.SIGTERM) // it may have ended already
		_ = server.Wait()                          // it reports the signal
	}
}
