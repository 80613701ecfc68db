//go:build linux

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestATerminalIsAsked(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.agent": `AGENT a {
  TOOL paint { INPUT { colour: String } }
  POLICY { REQUIRE APPROVAL FOR paint }
  LOOP MAX 1 { ASK owner { QUESTION "Which colour?" } paint(answer) paint("red") paint("blue") }
}`,
		"a.host.toml": "[tools]\npaint = { append = 'out.jsonl' }\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), "agentl", "run", "a.agent")
	command.Dir = dir
	command.Env = append(os.Environ(), "NO_COLOR=1", "AGENTL_STATE="+filepath.Join(dir, "state"),
		"AGENTL_OWNER_KEY="+filepath.Join(dir, "owner"))
	terminal, err := pty.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()

	screen := bufio.NewReader(terminal)
	for _, turn := range []struct{ shown, prompt, typed string }{
		{"owner: Which colour?", "later): ", "green"},
		{`paint(colour: "green")`, "[l]ater: ", "perhaps"},
		{"", "[l]ater: ", "Y"},
		{`paint(colour: "red")`, "[l]ater: ", "n"},
		{`paint(colour: "blue")`, "[l]ater: ", "l"},
	} {
		var seen string
		for !strings.HasSuffix(seen, turn.prompt) {
			word, err := screen.ReadString(' ')
			seen += word
			if err != nil {
				t.Fatalf("no prompt %q came: %v\n%s", turn.prompt, err, seen)
			}
		}
		if _, err := io.WriteString(terminal, turn.typed+"\n"); err != nil || !strings.Contains(seen, turn.shown) {
			t.Fatalf("want %q before the prompt: %v\n%s", turn.shown, err, seen)
		}
	}
	rest, _ := io.ReadAll(screen) // a terminal ends with an error
	_ = command.Wait()
	painted, _ := os.ReadFile(filepath.Join(dir, "out.jsonl"))
	if command.ProcessState.ExitCode() != int(statusParked) || string(painted) != `{"colour":"green"}`+"\n" {
		t.Fatalf("it ended with %v and painted %s\n%s", command.ProcessState, painted, rest)
	}
}
