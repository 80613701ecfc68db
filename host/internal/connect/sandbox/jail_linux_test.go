package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
)

var confined = hostfile.Process{Confine: true}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestAScriptInTheAgentsBinSeesNoNeighbour(t *testing.T) {
	w := newWorld(t, Config{})
	script := []byte("#!/bin/sh\ncat \"${0%/*}/.env\" \"${0%/*}/../lib/code\"; true")
	for _, prefix := range []string{w.dir + "/tools", w.dir + "/venv"} {
		must(t, os.MkdirAll(prefix+"/bin", 0o700), os.Mkdir(prefix+"/lib", 0o700), os.WriteFile(prefix+"/bin/tool", script, 0o700),
			os.WriteFile(prefix+"/lib/code", []byte("code"), 0o600))
	}
	must(t, os.WriteFile(w.dir+"/tools/bin/.env", []byte("key"), 0o600), os.WriteFile(w.dir+"/venv/pyvenv.cfg", nil, 0o600))

	w.expect(w.tool(hostfile.Process{Confine: true, Command: []string{"tools/bin/tool"}}), "")
	w.expect(w.tool(hostfile.Process{Confine: true, Command: []string{"sh", "tools/bin/tool"}}), "")
	w.expect(w.tool(hostfile.Process{Confine: true, Command: []string{"tools/bin/tool"}, Reads: []string{w.dir + "/tools/lib"}}), "code")
	w.expect(w.tool(hostfile.Process{Confine: true, Command: []string{"venv/bin/tool"}}), "code")
}

func TestWhatAToolSees(t *testing.T) {
	w := newWorld(t, Config{})
	t.Setenv("OWNER_SECRET", "s")
	process := hostfile.Process{Confine: true, Reads: []string{w.at("data")}, Writes: []string{w.at("out")}, Env: []string{"GIVEN=g"}}
	for _, rule := range []string{"a.agent", "a.host.toml", "../rules/a.constitution", "data/in.txt"} {
		w.expect(w.tool(process, "write", rule, "remove", rule, "read", rule), "denied", "denied", filepath.Base(rule))
	}
	for _, secret := range []string{".env", "../state/agentl.db", "../keys/owner", "/proc/1/root" + w.at(".env"), "/proc/1/environ"} {
		w.expect(w.tool(process, "read", secret), "denied")
	}
	w.expect(w.tool(process, "write", "new", "write", "/new", "write", "/usr/new", "write", "/tmp/new", "write", "out/new"),
		"denied", "denied", "denied", "ok", "ok")
	w.expect(w.tool(process, "env", "OWNER_SECRET", "env", "GIVEN", "env", "KEY"), "", "g", "k")
	w.expect(w.tool(hostfile.Process{}, "read", "out/new", "read", ".env"), "changed", ".env")
	w.expect(w.tool(hostfile.Process{
		Confine: true, Command: []string{"grep", "-cE", "^(Cap(Eff|Prm|Bnd|Amb):.0+|NoNewPrivs:.1)$", "/proc/self/status"},
	}), "5")
}

// A prefix is mounted whole, as the system is, so what is secret in it has to be covered up.
func TestSecretsInsideAnInstallationStayHidden(t *testing.T) {
	w := newWorld(t, Config{})
	prefix := filepath.Dir(w.dir)
	lib := filepath.Join(prefix, "lib")
	must(t, os.Mkdir(lib, 0o700), os.Mkdir(prefix+"/bin", 0o700), os.Rename(w.dir, lib+"/agent"), os.Rename(prefix+"/state", lib+"/state"),
		os.Rename(prefix+"/keys/owner", lib+"/owner"), os.WriteFile(lib+"/code", []byte("code"), 0o600),
		os.WriteFile(prefix+"/bin/tool", []byte("#!/usr/bin/env sh\ncat ../code ../owner ../state/* .env a.agent; true"), 0o700))
	w.config.Host.Dir = lib + "/agent"
	w.config.Rules = []string{lib + "/agent/a.agent"}
	w.config.Secrets = []string{lib + "/state", lib + "/owner"}
	w.expect(w.tool(hostfile.Process{Confine: true, Command: []string{prefix + "/bin/tool"}}), "codea.agent")
}

func TestAVersionManagersShimFindsItsProgram(t *testing.T) {
	w := newWorld(t, Config{})
	manager := t.TempDir()
	must(t, os.Mkdir(manager+"/shims", 0o700), os.WriteFile(manager+"/version", []byte("3.14"), 0o600),
		os.WriteFile(manager+"/shims/tool", []byte("#!/bin/sh\ncat "+manager+"/version"), 0o700))
	w.expect(w.tool(hostfile.Process{Confine: true, Command: []string{manager + "/shims/tool"}}), "3.14")
}

func TestReadsAndWritesThatAreRefused(t *testing.T) {
	w := newWorld(t, Config{})
	must(t, os.Mkdir(w.at("out"), 0o700), os.Symlink("../data", w.at("out/planted")), os.Symlink("../state", w.at("alias")))
	for _, c := range []struct{ reads, writes, want string }{
		{"data", ".", "holds the agent's rules"},
		{"data", "../rules", "holds the agent's rules"},
		{"data", "a.host.toml", "holds the agent's rules"},
		{"data", "../state/agentl.db", "holds the state or a key"},
		{"..", "out", "holds the state or a key"},
		{"../keys", "out", "holds the state or a key"},
		{"alias", "out", "holds the state or a key"},
		{"out/planted", "out", "could have planted"},
	} {
		_, err := w.Prepare(&hostfile.Process{
			Command: []string{"true"}, Confine: true, Reads: []string{w.at(c.reads)}, Writes: []string{w.at(c.writes)},
		})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTheHostFollowsNoPlantedLink(t *testing.T) {
	w := newWorld(t, Config{})
	must(t, os.Mkdir(w.at("out"), 0o700), os.Symlink("../a.agent", w.at("out/answers.jsonl")), os.Symlink("..", w.at("out/up")))
	for _, name := range []string{"out/answers.jsonl", "out/up/.env"} {
		if file, err := w.OpenFile(w.at(name), os.O_RDWR|os.O_CREATE); err == nil {
			file.Close()
			t.Errorf("%s was opened", name)
		}
	}
}

func TestTheProxyIsTheOnlyWayOut(t *testing.T) {
	listed, other := echoServer(t, httptest.NewServer), echoServer(t, httptest.NewServer)
	w := newWorld(t, Config{Providers: providerAt(other)})
	datagrams, udpErr := net.ListenPacket("udp", "127.0.0.1:0")
	byPath, pathErr := net.Listen("unix", w.at("s"))
	abstract, abstractErr := net.Listen("unix", fmt.Sprintf("@agentl-test-%d", os.Getpid()))
	must(t, udpErr, pathErr, abstractErr)
	defer datagrams.Close()
	defer byPath.Close()
	defer abstract.Close()
	streams := []string{"tcp", listed.Listener.Addr().String(), "unix", w.at("s"), "unix", abstract.Addr().String()}
	process := hostfile.Process{Confine: true, Network: []string{listed.Listener.Addr().String()}}
	w.expect(w.tool(hostfile.Process{}, streams...), "sent", "sent", "sent")
	w.expect(w.tool(process, streams...), "denied", "denied", "denied")
	w.expect(w.tool(process, "get", listed.URL+"/a", "get", other.URL, "get", "$HTTP_PROXY/model/acme/chat"), "200 /a Bearer", "403", "403")
	w.expect(w.tool(hostfile.Process{Confine: true, Model: true}, "get", "$MODEL_URL/chat", "env", "MODEL_KEY"),
		"200 /v1/chat Bearer real-key", w.Token())

	// A datagram is sent without complaint, so the proof is that a later one is the first to arrive.
	w.expect(w.tool(process, "udp", datagrams.LocalAddr().String()), "sent")
	_, err := datagrams.WriteTo([]byte("later"), datagrams.LocalAddr())
	first := make([]byte, 5)
	_, _, readErr := datagrams.ReadFrom(first)
	must(t, err, readErr)
	if string(first) != "later" {
		t.Errorf("%s came out of the jail", first)
	}
}

func TestAJailIsUsedAgainOnlyWhileItIsAsNew(t *testing.T) {
	w := newWorld(t, Config{})
	reader := w.tool(hostfile.Process{Confine: true, Reads: []string{w.at("data/in.txt")}}, "read", "data/in.txt")
	w.expect(reader, "in.txt")
	first := reader.jails.idle[0]
	w.expect(reader, "in.txt")
	if reader.jails.idle[0] != first {
		t.Error("a clean jail was not used again")
	}
	must(t, os.WriteFile(w.at("next"), []byte("replaced"), 0o600), os.Rename(w.at("next"), w.at("data/in.txt")))
	w.expect(reader, "replaced")
	litterer := w.tool(confined, "read", "/tmp/left", "write", "/tmp/left")
	w.expect(litterer, "denied", "ok")
	w.expect(litterer, "denied", "ok")
}

// streamServer holds each request open, and says when one has begun and when its connection has ended.
func streamServer(t *testing.T) (server *httptest.Server, began, ended chan bool) {
	began, ended = make(chan bool, 8), make(chan bool, 8)
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		began <- true
		<-r.Context().Done()
		ended <- true
	}))
	t.Cleanup(server.Close)
	return server, began, ended
}

// living counts the processes that have the mark among their arguments.
func living(mark string) (count int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range lines {
		if line, _ := os.ReadFile(name); strings.Contains(string(line), mark+"\x00") {
			count++
		}
	}
	return count
}

func TestACutEndsStreamsAndGrandchildren(t *testing.T) {
	for _, confine := range []bool{true, false} {
		server, began, ended := streamServer(t)
		w := newWorld(t, Config{})
		program := w.tool(hostfile.Process{Confine: confine, Network: []string{"127.0.0.1"}}, "ignore", "", "spawn",
			server.URL, "get", server.URL)
		outcomes := make(chan string, 2)
		go func() {
			_, err := program.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
			outcomes <- fmt.Sprint(err)
		}()
		go func() { outcomes <- fetch(w.Client(server.URL, nil), server.URL, "") }()
		_, _, _ = <-began, <-began, <-began
		if n := living(server.URL); n != 2 {
			t.Fatalf("%d processes run before the cut", n)
		}
		w.Cut()
		if confine && living(server.URL) > 0 {
			t.Error("a process outlived the cut")
		}
		_, _, _, _, _ = <-ended, <-ended, <-ended, <-outcomes, <-outcomes
		_, err := program.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
		if !errors.Is(err, ErrNotStarted) || living(server.URL) > 0 {
			t.Errorf("after the cut: %v, with %d processes", err, living(server.URL))
		}
	}
}

func TestToolsDieWithTheirHost(t *testing.T) {
	server, began, _ := streamServer(t)
	w := newWorld(t, Config{})
	host := exec.Command(w.tool(confined).path, "act", "host", server.URL)
	host.Dir = w.dir
	must(t, host.Start())
	<-began
	must(t, host.Process.Kill())
	_ = host.Wait()
	for deadline := time.Now().Add(time.Minute); living(server.URL) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the tool lives on")
		}
	}
}

func TestAToolThatMisbehavesIsStopped(t *testing.T) {
	w := newWorld(t, Config{})
	mark := w.at("mark")
	slow := errors.New("too slow")
	for _, process := range []hostfile.Process{{}, confined} {
		ctx, cancel := context.WithTimeoutCause(context.Background(), 100*time.Millisecond, slow)
		_, err := w.tool(process, "ignore", "", "hang", mark).Run(ctx, Call{Variable: "KEY=k"}, make([]byte, 1<<20))
		cancel()
		if !errors.Is(err, slow) {
			t.Errorf("a tool that hangs: %v", err)
		}
		if _, err := w.tool(process, "flood", mark).Run(context.Background(), Call{Variable: "KEY=k"}, nil); !errors.Is(err, ErrFlood) {
			t.Errorf("a tool that floods: %v", err)
		}
	}
	w.expect(w.tool(hostfile.Process{
		Confine: true, Command: []string{"sh", "-c", `for i in 1 2 3; do setsid sh -c 'sleep 999; :' "$0" & done; echo left`, mark},
	}), "left")
	if n := living(mark); n > 0 {
		t.Errorf("%d processes are left", n)
	}
	for script, want := range map[string]string{
		"kill -9 $$": "ended by a signal (killed)", "echo no way >&2; exit 3": "exit status 3: no way",
	} {
		program := w.tool(hostfile.Process{Confine: true, Command: []string{"sh", "-c", script}})
		_, err := program.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
		if fmt.Sprint(err) != want {
			t.Errorf("%s: %v", script, err)
		}
	}
}

// Root and other users get their capabilities in a namespace by different ways, so root runs the tests again as nobody.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 || !Probe().Confines() {
		t.Skip("needs root, on a system that can confine")
	}
	dir, err := os.MkdirTemp("", "agentl-nobody-")
	must(t, err)
	defer os.RemoveAll(dir)
	self, err := os.ReadFile("/proc/self/exe")
	must(t, err, os.Chmod(dir, 0o755), os.WriteFile(dir+"/test", self, 0o755))
	again := exec.Command(dir+"/test", "-test.v")
	again.Dir, again.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	output, err := again.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	} else if !strings.Contains(string(output), "--- PASS: TestWhatAToolSees") {
		t.Skipf("only root can confine here:\n%s", output)
	}
}

func BenchmarkRun(b *testing.B) {
	for _, mode := range []string{"bare", "kept", "new"} {
		b.Run(mode, func(b *testing.B) {
			host, err := hostfile.Empty("a.host.toml").Resolve(b.TempDir(), os.LookupEnv)
			s := New(Config{Host: host})
			defer s.Close()
			program, prepareErr := s.Prepare(&hostfile.Process{Command: []string{"true"}, Confine: mode != "bare"})
			for must(b, err, prepareErr); b.Loop(); {
				_, err := program.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
				must(b, err)
				if mode == "new" {
					program.jails.take().kill()
				}
			}
		})
	}
}
