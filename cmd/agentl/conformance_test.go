package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// outcome is what one command printed, and how it ended.
type outcome struct {
	status         int
	stdout, stderr string
}

// agentlIn runs the command, which TestMain has put on PATH, in a folder.
func agentlIn(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), "agentl", args...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return outcome{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (o outcome) hasCode(code string) bool {
	return regexp.MustCompile(`\b` + code + `\b`).MatchString(o.stdout + o.stderr)
}

// TestConformance runs each case of testdata/conformance. A case opens with directives, about `agentl COMMAND --format json`:
//
//	// want: COMMAND exit N
//	// has: COMMAND CODE…
//	// lacks: COMMAND CODE…
//
// The expected results are model-labelled.
func TestConformance(t *testing.T) {
	cases, err := filepath.Glob("testdata/conformance/*/*.agent")
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			runCase(t, path)
		})
	}
}

var (
	caseDirective = regexp.MustCompile(`(?m)^// (want|has|lacks): (\w+) (.+)$`)
	caseScenario  = regexp.MustCompile(`(?m)^\s*SCENARIO (\w+)`)
)

func runCase(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	directives := caseDirective.FindAllStringSubmatch(string(text), -1)
	if len(directives) == 0 {
		t.Fatal("the case has no directive")
	}
	ran := map[string]outcome{}
	for _, directive := range directives {
		kind, command, words := directive[1], directive[2], strings.Fields(directive[3])
		got, done := ran[command]
		if !done {
			got = agentlIn(t, ".", command, "--format", "json", path)
			ran[command] = got
			checkReport(t, command, got, string(text))
		}
		wrong := func(code string) bool { return got.hasCode(code) != (kind == "has") }
		if kind == "want" && words[1] != strconv.Itoa(got.status) || kind != "want" && slices.ContainsFunc(words, wrong) {
			t.Errorf("unmet: %s\nexit status %d\n%s%s", directive[0], got.status, got.stdout, got.stderr)
		}
	}
}

func checkReport(t *testing.T, command string, got outcome, program string) {
	if strings.Contains(got.stderr, "goroutine ") || got.status == 0 && !json.Valid([]byte(got.stdout)) {
		t.Fatalf("%s gave no report:\n%s%s", command, got.stdout, got.stderr)
	}
	for _, scenario := range caseScenario.FindAllStringSubmatch(program, -1) {
		if command == "test" && got.status == 0 && !strings.Contains(got.stdout, scenario[1]) {
			t.Errorf("the scenario %s is not reported", scenario[1])
		}
	}
}
