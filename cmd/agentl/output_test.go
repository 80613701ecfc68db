package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// lostOutput runs agentl with a standard output that cannot be written to.
func lostOutput(t *testing.T, stdout *os.File, args ...string) (exit int, stderr string) {
	t.Helper()
	defer stdout.Close()
	var said bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "agentl", args...)
	cmd.Stdout, cmd.Stderr = stdout, &said
	err := cmd.Run()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), said.String()
}

func TestALostReportIsNoSuccess(t *testing.T) {
	readOnly, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	if exit, said := lostOutput(t, readOnly, "explain"); exit != 2 || !strings.Contains(said, "cannot write") {
		t.Errorf("exit status %d, with %q", exit, said)
	}
}

func TestAClosedPipeEndsARunInGoodOrder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("AGENTL_STATE", dir+"/state")
	if err := os.CopyFS(dir+"/examples", os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	exit, said := lostOutput(t, writer, "run", dir+"/examples/mention_triage.agent")
	if exit != 1 || !strings.Contains(said, "cannot write") {
		t.Errorf("exit status %d, with %q", exit, said)
	}
	unfinished, err := exec.CommandContext(t.Context(), "agentl", "approvals", "--format", "json").Output()
	if err != nil || !bytes.Contains(unfinished, []byte(`"in_doubt":[]`)) {
		t.Errorf("%v: %s", err, unfinished)
	}
}
