//go:build integration && linux

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestMCPConformanceThroughAGuard puts the MCP library's own conformance server behind a guard, and runs the real suite
// against that. Each scenario must end as testdata/mcp-conformance/VERSION.txt says, which UPDATE_SCRIPTS=1 rewrites.
// It needs .ci/conformance/node_modules and bin/node22, which `make integration` installs.
func TestMCPConformanceThroughAGuard(t *testing.T) {
	const fixtures = "testdata/mcp-conformance"
	upstream := filepath.Join(t.TempDir(), "everything-server")
	build := exec.Command("go", "build", "-o", upstream, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			dir, results := t.TempDir(), t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(fixtures)); err != nil {
				t.Fatal(err)
			}
			if err := os.Link(upstream, filepath.Join(dir, "everything-server")); err != nil {
				t.Fatal(err)
			}
			suite := exec.CommandContext(t.Context(), "../../bin/node22/bin/node", "../../.ci/conformance/node_modules/.bin/conformance",
				"server", "--url", guardWithToken(t, dir), "--requirements", version, "--output-dir", results)
			said, _ := suite.CombinedOutput() // it exits with 1, since a guard has no prompts and no resources
			got := conformanceVerdicts(t, results)

			recorded := filepath.Join(fixtures, version+".txt")
			if os.Getenv("UPDATE_SCRIPTS") != "" {
				mustWrite(t, recorded, got)
			}
			want, err := os.ReadFile(recorded)
			if err != nil || got == "" || got != string(want) {
				t.Errorf("the verdicts differ from %s (%v):\n%s\n%s", recorded, err, got, said)
			}
		})
	}
}

// guardWithToken starts a guard, and returns the URL of a proxy that adds the token, since the suite cannot send one.
func guardWithToken(t *testing.T, dir string) string {
	t.Helper()
	guard := exec.Command("agentl", "guard", "everything.agent", "--listen", "127.0.0.1:0", "--state", t.TempDir())
	guard.Dir, guard.Env = dir, append(os.Environ(), "AGENTL_GUARD_TOKEN="+scriptToken)
	errorOutput, err := guard.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := guard.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = guard.Process.Signal(os.Interrupt)
		if err := guard.Wait(); err != nil {
			t.Errorf("the guard: %v", err)
		}
	})
	lines := bufio.NewScanner(errorOutput)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "listening at ") {
		t.Log(lines.Text())
	}
	target, err := url.Parse(strings.TrimPrefix(lines.Text(), "listening at "))
	if err != nil || target.Host == "" {
		t.Fatal("the guard did not start")
	}
	go func() { _, _ = io.Copy(io.Discard, errorOutput) }()

	// The Host header stays the suite's, which tries another.
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		r.Out.Header.Set("Authorization", "Bearer "+scriptToken)
		// A proxy that still reads a request's body as the answer begins may cut that answer off.
		if r.Out.Body != nil {
			body, _ := io.ReadAll(r.Out.Body) // the guard refuses one that is cut short
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}})
	t.Cleanup(proxy.Close)

	// A call waits for the upstream to start, however long that takes on a busy machine. The first list of tools would not.
	const firstCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"test_simple_text"}}`
	response, err := proxy.Client().Post(proxy.URL+target.Path, "application/json", strings.NewReader(firstCall))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	return proxy.URL + target.Path
}

// notAboutTools matches the scenarios on what a guard does not offer. Tasks are an extension, which the upstream lacks too.
var notAboutTools = regexp.MustCompile(`^(prompts|resources|completion|tasks)-|-resource-not-found$|-non-tool-request$`)

// conformanceVerdicts has a line for each scenario, and below one that fails a line for each check that does not.
func conformanceVerdicts(t *testing.T, results string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(results, "*", "checks.json")) // the pattern is well formed
	var verdicts []string
	for _, file := range files {
		scenario := regexp.MustCompile(`^server-|-\d{4}-\d\d-\d\dT.*$`).ReplaceAllString(filepath.Base(filepath.Dir(file)), "")
		if notAboutTools.MatchString(scenario) {
			continue
		}
		var checks []struct{ ID, Status, ErrorMessage string }
		text, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(text, &checks) != nil {
			t.Fatalf("%s cannot be read: %v", file, err)
		}
		passed, faults := 0, []string{}
		for _, check := range checks {
			switch check.Status {
			case "SUCCESS":
				passed++
			case "FAILURE", "WARNING":
				faults = append(faults, fmt.Sprintf("    %s %s\n", strings.ToLower(check.Status), check.ID))
				t.Logf("%s: %.300s", check.ID, check.ErrorMessage)
			}
		}
		verdict := "pass"
		if len(faults) > 0 {
			verdict = "FAIL"
		} else if passed == 0 {
			verdict = "skip"
		}
		verdicts = append(verdicts, fmt.Sprintf("%s: %s\n%s", scenario, verdict, strings.Join(faults, "")))
	}
	slices.Sort(verdicts)
	return strings.Join(verdicts, "")
}
