//go:build integration && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These need the reference servers of .ci/tools in PATH, where `make integration` puts them.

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
	page, err := os.ReadFile("../../docs/confinement.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?ms)^```\\w+ (\\S+)\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		mustWrite(t, filepath.Join(dir, block[1]), block[2])
	}
	if err := os.Symlink(sdkModules(t), filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	if report := mustRun(t, dir, 0, "run", "stock.agent", "--format", "json"); !strings.Contains(report, `"goal_satisfied":true`) {
		t.Errorf("got %s", report)
	}
}

// sdkModules returns a node_modules that holds the TypeScript SDK.
func sdkModules(t *testing.T) string {
	server, err := exec.LookPath("mcp-server-filesystem")
	if err != nil {
		t.Fatal(err)
	}
	// The filesystem server brings the SDK with it, in its own node_modules or in the one that it stands in.
	server, _ = filepath.EvalSymlinks(server)
	modules := filepath.Join(server, "../../node_modules")
	if _, err := os.Stat(filepath.Join(modules, "@modelcontextprotocol/sdk")); err != nil {
		modules = filepath.Join(server, "../../../..")
	}
	return modules
}

// keeper has no TOOL block for the memory server: `mcp import` writes them all.
const keeper = `AGENT keeper {
  TOOL keep { INPUT { found: List } RISK LOW }

  LOOP MAX 1 {
    create_entities([
      { name: "lathe", entityType: "machine", observations: ["needs oil"] },
      { name: "drill", entityType: "machine", observations: [] },
      { name: "shed", entityType: "place", observations: [] }
    ])
    create_relations([
      { from: "lathe", to: "shed", relationType: "stands in" },
      { from: "shed", to: "lathe", relationType: "shelters" }
    ])
    add_observations([{ entityName: "lathe", contents: ["was oiled", "is green"] }])
    delete_observations([{ entityName: "lathe", observations: ["needs oil"] }])
    delete_relations([{ from: "shed", to: "lathe", relationType: "shelters" }])
    search_nodes("machine")
    keep(search_nodes.entities.name)
    delete_entities(["drill"])
    open_nodes(["lathe"])
    keep(open_nodes.entities)
    read_graph()
    keep(read_graph.relations)
  }
}
`

func TestEveryToolOfTheRealMemoryServer(t *testing.T) {
	dir := t.TempDir()
	program, graph := filepath.Join(dir, "keeper.agent"), filepath.Join(dir, "memory/graph.jsonl")
	mustWrite(t, program, keeper)
	mustWrite(t, filepath.Join(dir, "keeper.host.toml"), fmt.Sprintf(`[mcp.memory]
command = ["mcp-server-memory"]
env = { MEMORY_FILE_PATH = %q }
writes = ["memory"]

[tools]
keep = { append = "kept.jsonl" }
`, graph))
	mustRun(t, dir, 0, "mcp", "import", "keeper.agent")
	imported, _ := os.ReadFile(program)
	mustWrite(t, program, strings.ReplaceAll(string(imported), "RISK UNSET", "RISK LOW"))
	mustRun(t, dir, 0, "check", "keeper.agent")

	report := mustRun(t, dir, 0, "run", "keeper.agent")
	offered := regexp.MustCompile(`(?m)^  (\w+)\(`).FindAllStringSubmatch(mustRun(t, dir, 0, "mcp", "list", "keeper.agent"), -1)
	if len(offered) != 9 {
		t.Errorf("the server offers %q", offered)
	}
	for _, tool := range offered {
		if !regexp.MustCompile(`done +` + tool[1] + `\(`).MatchString(report) {
			t.Errorf("`%s` was not done:\n%s", tool[1], report)
		}
	}

	const lathe = `"name":"lathe","entityType":"machine","observations":["was oiled","is green"]`
	const standsIn = `"from":"lathe","to":"shed","relationType":"stands in"`
	for path, want := range map[string][]string{
		graph: {
			`{"type":"entity",` + lathe + `}`,
			`{"type":"entity","name":"shed","entityType":"place","observations":[]}`,
			`{"type":"relation",` + standsIn + `}`,
		},
		filepath.Join(dir, "kept.jsonl"): {`{"found":["lathe","drill"]}`, `{"found":[{` + lathe + `}]}`, `{"found":[{` + standsIn + `}]}`},
	} {
		if got, _ := os.ReadFile(path); strings.TrimSpace(string(got)) != strings.Join(want, "\n") {
			t.Errorf("%s holds\n%s", path, got)
		}
	}
}
