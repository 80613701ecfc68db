package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/source"
)

// TestMain lets this executable stand in for a tool: `SELF act VERB OPERAND…` prints how each attempt went.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "act" {
		goleak.VerifyTestMain(m)
	}
	for rest := os.Args[2:]; len(rest) > 0; rest = rest[2:] {
		said, err := act(rest[0], rest[1])
		if err != nil {
			said = "denied"
			fmt.Fprintln(os.Stderr, err)
		}
		fmt.Println(strings.TrimSpace(said))
	}
	os.Exit(0)
}

func act(verb, operand string) (string, error) {
	switch verb {
	case "read":
		content, err := os.ReadFile(operand)
		return string(content), err
	case "write":
		return "ok", os.WriteFile(operand, []byte("changed"), 0o600)
	case "remove":
		return "ok", os.Remove(operand)
	case "env":
		return os.Getenv(operand), nil
	case "tcp", "udp", "unix":
		conn, err := net.Dial(verb, operand)
		if err == nil {
			_, err = conn.Write([]byte("hello"))
		}
		return "sent", err
	case "get":
		return get(operand)
	case "spawn": // a grandchild that holds a stream open and heeds no signal
		child := exec.Command(os.Args[0], "act", "ignore", "", "get", operand)
		child.Stderr = os.Stderr
		return "spawned", child.Start()
	case "host": // a host of its own, whose confined tool holds a stream open
		host, _ := hostfile.Empty("a.host.toml").Resolve(".", os.LookupEnv)
		self, _ := os.Executable()
		program, err := New(Config{Host: host}).Prepare(&hostfile.Process{
			Command: []string{self, "act", "get", operand, "hang", ""}, Confine: true, Network: []string{"127.0.0.1"},
		})
		if err == nil {
			_, err = program.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
		}
		return "", err
	case "ignore":
		signal.Ignore()
		return "ignoring", nil
	case "flood":
		for {
			if _, err := os.Stdout.Write(make([]byte, 1<<20)); err != nil {
				return "", err
			}
		}
	}
	time.Sleep(time.Hour)
	return "", nil
}

// get always goes by the proxy, which Go would pass over for a loopback address.
func get(target string) (string, error) {
	proxy, _ := url.Parse(os.Getenv("HTTP_PROXY"))
	request, _ := http.NewRequest(http.MethodGet, os.ExpandEnv(target), nil)
	request.Header.Set("Authorization", "Bearer "+os.Getenv("MODEL_KEY"))
	response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		body = nil
	}
	return fmt.Sprintf("%d %s", response.StatusCode, body), err
}

// world is an agent's folder with its rules, its secrets and some data.
type world struct {
	*testing.T
	*Sandbox
	dir string
}

func newWorld(t *testing.T, config Config) world {
	root := t.TempDir()
	dir := filepath.Join(root, "agent")
	for _, name := range []string{
		"agent/a.agent",
		"agent/a.host.toml",
		"rules/a.constitution",
		"agent/.env",
		"agent/data/in.txt",
		"state/agentl.db",
		"keys/owner",
	} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(filepath.Base(name)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	written, _ := hostfile.Parse(&source.File{Name: "a.host.toml", Text: `tools.other = { command = ["true"], writes = ["out"] }`})
	var err error
	if config.Host, err = written.Resolve(dir, os.LookupEnv); err != nil {
		t.Fatal(err)
	}
	config.Rules = []string{filepath.Join(dir, "a.agent"), filepath.Join(root, "rules/a.constitution")}
	config.Secrets = []string{filepath.Join(root, "state"), filepath.Join(root, "keys/owner")}
	w := world{t, New(config), dir}
	t.Cleanup(w.Close)
	return w
}

func (w world) at(name string) string { return filepath.Join(w.dir, name) }

// tool prepares this executable to make the given attempts.
func (w world) tool(process hostfile.Process, attempts ...string) *Program {
	if level := Probe(); process.Confine && !level.Confines() {
		w.Skip("this system cannot confine: " + level.Obstacle)
	}
	self, err := os.Executable()
	if err != nil {
		w.Fatal(err)
	}
	if process.Command == nil {
		process.Command = append([]string{self, "act"}, attempts...)
		process.Env = append(process.Env, "GORACE=atexit_sleep_ms=0")
	}
	program, err := w.Prepare(&process)
	if err != nil {
		w.Fatal(err)
	}
	return program
}

// expect runs a program and compares what it printed, line by line.
func (w world) expect(program *Program, want ...string) {
	w.Helper()
	output, err := program.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
	if got := strings.TrimSuffix(string(output), "\n"); err != nil || got != strings.Join(want, "\n") {
		w.Errorf("%q printed %q (%v), want %q", program.process.Command[1:], got, err, want)
	}
}
