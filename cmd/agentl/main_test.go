package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(isolated{m}, map[string]func(){"agentl": main, "scripted-mcp": scriptedMCP})
}

// isolated keeps every test away from the user's own state and key.
type isolated struct{ *testing.M }

func (m isolated) Run() int {
	home, err := os.MkdirTemp("", "agentl-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("AGENTL_STATE", filepath.Join(home, "state"))
	os.Setenv("XDG_STATE_HOME", home)
	os.Setenv("AGENTL_OWNER_KEY", filepath.Join(home, "owner"))
	return m.M.Run()
}

// scriptCommands holds the commands that scripts may use. A test file adds its own in an init function.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){"exits": exits}

// TestScripts runs testdata/script/TOPIC/*.txtar, each with a state folder and an owner's key of its own.
func TestScripts(t *testing.T) {
	topics, err := filepath.Glob("testdata/script/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range topics {
		t.Run(filepath.Base(topic), func(t *testing.T) {
			params := scriptParams()
			params.Dir = topic
			testscript.Run(t, params)
		})
	}
}

func scriptParams() testscript.Params {
	return testscript.Params{
		Cmds:          scriptCommands,
		UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			examples, err := filepath.Abs("../../examples")
			env.Setenv("EXAMPLES", examples)
			env.Setenv("AGENTL_STATE", filepath.Join(env.WorkDir, ".state"))
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(env.WorkDir, ".config"))
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, ".cache"))
			env.Defer(func() { checkLedgers(env) })
			return err
		},
	}
}

// exits runs `exits STATUS PROGRAM ARGS…` and demands that very status.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARGS…]")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}
