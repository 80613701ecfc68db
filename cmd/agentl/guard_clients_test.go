//go:build integration && linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestRealClients puts the programs of examples/assistant/clients in front of that example's guard, with the reference
// filesystem server behind it. `make clients` installs them.
func TestRealClients(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	programs := map[string][]string{
		"openai":     {root + "/bin/python/openai/bin/python", root + "/examples/assistant/clients/openai_client.py"},
		"langchain":  {root + "/bin/python/langchain/bin/python", root + "/examples/assistant/clients/langchain_client.py"},
		"typescript": {"node", root + "/.ci/clients/build/typescript_client.mjs"},
	}
	for name, program := range programs {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(name+"/"+transport, func(t *testing.T) {
				t.Parallel()
				// The clients keep their default time-outs, and the shortest leaves the guard one second to spare. A busy machine
				// can use that up now and then, while a guard that holds a call for too long fails every time.
				err := errClientTimedOut
				for try := 0; try < 4 && errors.Is(err, errClientTimedOut); try++ {
					err = newClientDesk(t).converse(program, transport)
				}
				if err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}

var errClientTimedOut = errors.New("the client timed out")

// A clientDesk is a copy of the example with a store of its own, and the two ends of a client's conversation.
type clientDesk struct {
	t       *testing.T
	dir     string
	env     []string
	calls   io.WriteCloser
	answers *bufio.Reader
}

func newClientDesk(t *testing.T) *clientDesk {
	dir, private := t.TempDir(), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/assistant")); err != nil {
		t.Fatal(err)
	}
	env := append(os.Environ(), "AGENTL_STATE="+private+"/state", "AGENTL_OWNER_KEY="+private+"/owner", "LANGSMITH_TRACING=false",
		"AGENTL_GUARD_TOKEN="+rand.Text()+rand.Text())
	return &clientDesk{t: t, dir: dir, env: env}
}

func (d *clientDesk) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = d.dir, d.env
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 30 * time.Second
	return command
}

// listen starts the guard over HTTP, and returns the URL that it announces.
func (d *clientDesk) listen() string {
	guard := d.command(d.t.Context(), "agentl", "guard", "assistant.agent", "--listen", "127.0.0.1:0")
	stderr, err := guard.StderrPipe()
	if err != nil {
		d.t.Fatal(err)
	}
	if err := guard.Start(); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = guard.Wait() }) // the end of the test's context stops it

	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		said = append(said, lines.Text())
		if url := regexp.MustCompile(`http://127\.0\.0\.1:\d+[/\w]*`).FindString(lines.Text()); url != "" {
			return url
		}
	}
	d.t.Fatalf("the guard did not listen: %q", said)
	return ""
}

func (d *clientDesk) converse(program []string, transport string) error {
	guard := "assistant.agent"
	if transport == "http" {
		guard = d.listen()
	}
	ctx, cancel := context.WithTimeout(d.t.Context(), 5*time.Minute)
	defer cancel()
	client := d.command(ctx, program[0], program[1], guard)
	var stderr bytes.Buffer
	client.Stderr = &stderr
	calls, inErr := client.StdinPipe()
	answers, outErr := client.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := client.Start(); err != nil {
		return fmt.Errorf("%w; run `make clients`", err)
	}
	d.calls, d.answers = calls, bufio.NewReader(answers)

	err := d.makeCalls()
	calls.Close()
	err = errors.Join(err, client.Wait())
	switch {
	case err == nil:
		return nil
	case strings.Contains(strings.ToLower(stderr.String()), "timed out"):
		return fmt.Errorf("%w: %w\n%s", errClientTimedOut, err, &stderr)
	default:
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
}

func (d *clientDesk) makeCalls() error {
	const write = `write_file {"path": "drafts/plan.md", "content": "Ship on Friday."}`
	written := filepath.Join(d.dir, "files/drafts/plan.md")

	if err := d.expect(`^tools: .*read_text_file .*write_file`); err != nil {
		return err
	}
	if err := d.call(`read_text_file {"path": "docs/holidays.md"}`, `^ok: .*25 days`); err != nil {
		return err
	}
	if err := d.call(`read_text_file {"path": "docs/../payroll.csv"}`, `^error: "Refused: `); err != nil {
		return err
	}

	if err := d.call(write, `^error: "Pending: `); err != nil {
		return err
	}
	if err := d.approve(); err != nil {
		return err
	}
	if _, err := os.Stat(written); err == nil {
		return errors.New("the file was written before the approved call was sent again")
	}
	if err := d.call(write, `^ok: `); err != nil {
		return err
	}
	if content, _ := os.ReadFile(written); string(content) != "Ship on Friday." {
		return fmt.Errorf("the approved call wrote %q", content)
	}

	if err := os.Remove(written); err != nil {
		return err
	}
	if err := d.call(write, `^error: "Pending: `); err != nil {
		return err
	}
	if _, err := os.Stat(written); err == nil {
		return errors.New("one approval let two calls through")
	}
	return nil
}

func (d *clientDesk) call(line, want string) error {
	if _, err := fmt.Fprintln(d.calls, line); err != nil {
		return err
	}
	if err := d.expect(want); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}

func (d *clientDesk) expect(want string) error {
	answer, err := d.answers.ReadString('\n')
	if err != nil {
		return err
	}
	if !regexp.MustCompile(want).MatchString(answer) {
		return fmt.Errorf("got %q, want %s", answer, want)
	}
	return nil
}

// approve grants the one request that waits.
func (d *clientDesk) approve() error {
	listed, err := d.command(d.t.Context(), "agentl", "approvals", "--format", "json").Output()
	if err != nil {
		return err
	}
	var inbox struct{ Approvals []struct{ ID string } }
	if err := json.Unmarshal(listed, &inbox); err != nil {
		return err
	}
	if len(inbox.Approvals) != 1 {
		return fmt.Errorf("want one request, got %s", listed)
	}
	if said, err := d.command(d.t.Context(), "agentl", "approve", inbox.Approvals[0].ID).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}
