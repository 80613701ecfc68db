//go:build integration && linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These need `npm install --global @modelcontextprotocol/server-filesystem@2026.8.31`.

func mustRun(t *testing.T, dir string, want int, args ...string) string {
	t.Helper()
	t.Setenv("AGENTL_STATE", filepath.Join(dir, ".state"))
	t.Setenv("AGENTL_OWNER_KEY", filepath.Join(dir, ".owner"))
	got := agentlIn(t, dir, args...)
	if got.status != want {
		t.Fatalf("agentl %s: exit status %d\n%s%s", args, got.status, got.stdout, got.stderr)
	}
	return got.stdout
}

func mustWrite(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheRealFilesystemServer(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/handbook")); err != nil {
		t.Fatal(err)
	}
	os.RemoveAll(filepath.Join(dir, "out"))
	mustRun(t, dir, 0, "run", "handbook.agent")
	sent, _ := os.ReadFile(filepath.Join(dir, "out/sent.jsonl"))
	passedOn, _ := os.ReadFile(filepath.Join(dir, "out/passed_on.jsonl"))
	if !strings.Contains(string(sent), "25 days") || strings.Count(string(sent), "\n") != 2 || strings.Count(string(passedOn), "\n") != 2 {
		t.Errorf("sent\n%s\npassed on\n%s", sent, passedOn)
	}

	// Told that it may use the whole folder, the server still gets only what confinement shows it.
	mustWrite(t, filepath.Join(dir, ".env"), "SECRET=1")
	mustWrite(t, filepath.Join(dir, "pry.host.toml"), `mcp.files = { command = ["mcp-server-filesystem", "."], reads = ["manuals"] }
tools = { read_text_file.mcp = "files", write_file.mcp = "files" }`)
	mustWrite(t, filepath.Join(dir, "pry.agent"), `AGENT pry {
  TOOL read_text_file { INPUT { path: String } }
  TOOL write_file { INPUT { path: String, content: String } }
  LOOP MAX 1 { read_text_file("pry.agent") read_text_file(".env") write_file("pry.agent", "") write_file("manuals/holidays.md", "") }
}`)
	report := mustRun(t, dir, 1, "run", "pry.agent", "--format", "json")
	got := strings.Join(regexp.MustCompile(`"outcome":"\w+"`).FindAllString(report, -1), "")
	if got != `"outcome":"done"`+strings.Repeat(`"outcome":"failed"`, 3) {
		t.Errorf("got %s", report)
	}
}

func TestTheHostInAnotherLanguageFromTheDocs(t *testing.T) {
	dir := t.TempDir()
	page, readErr := os.ReadFile("../../docs/confinement.md")
	server, err := exec.LookPath("mcp-server-filesystem")
	if readErr != nil || err != nil {
		t.Fatal(readErr, err)
	}
	for _, block := range regexp.MustCompile("(?ms)^```\\w+ (\\S+)\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		mustWrite(t, filepath.Join(dir, block[1]), block[2])
	}
	// The filesystem server brings the SDK with it, in its own node_modules or in the one that it stands in.
	server, _ = filepath.EvalSymlinks(server)
	modules := filepath.Join(server, "../../node_modules")
	if _, err := os.Stat(filepath.Join(modules, "@modelcontextprotocol/sdk")); err != nil {
		modules = filepath.Join(server, "../../../..")
	}
	if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	if report := mustRun(t, dir, 0, "run", "stock.agent", "--format", "json"); !strings.Contains(report, `"goal_satisfied":true`) {
		t.Errorf("got %s", report)
	}
}
