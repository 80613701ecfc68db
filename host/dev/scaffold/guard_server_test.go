package scaffold

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/dev/scaffold/internal/clientfile"
)

func newUpstream(workspace string, entry clientfile.Server) *upstream {
	return &upstream{
		entry: entry, name: "s", variables: &variables{workspace: workspace, kept: map[string]string{}, passed: map[string]string{}},
	}
}

func TestASecretReachesTheServerAndNotTheHostFile(t *testing.T) {
	for _, args := range [][]string{
		{"--api-key", "hunter"},
		{"--token=hunter"},
		{"-p", "hunter"},
		{"-phunter"},
		{"sk-hunter2A"},
		{"-e", "LOGIN=hunter"},
		{"--header", "Authorization: Bearer hunter"},
		{"--config", `{"login":"hunter"}`},
		{"postgresql://me:hunter@db.example/shop"},
		{"https://mcp.example/s/hunter2A/mcp"},
		{"https://mcp.example/mcp?k=hunter"},
		{"https://hunter@mcp.example/mcp"},
	} {
		u := newUpstream(t.TempDir(), clientfile.Server{})
		if err := u.readArguments(args); err != nil {
			t.Fatal(err)
		}
		shown := u.table() + u.access() + strings.Join(u.notes, "")
		var got []string
		for _, part := range u.command {
			got = append(got, os.Expand(part.written, func(name string) string { return u.variables.kept[name] }))
		}
		if strings.Contains(shown, "hunter") || !slices.Equal(got, args) {
			t.Errorf("%q: the server gets %q, and this is shown:%s", args, got, shown)
		}
	}
}

func TestWhatAnEntryNamesIsGranted(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"app/package.json", "app/dist/main.js", "app/notes/a.md", "app/shop.db"} {
		if err := new(creation).file(filepath.Join(dir, name), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("MODE", "")
	u := newUpstream(dir, clientfile.Server{Dir: "app/dist"})
	if err := u.readEnvironment(); err != nil {
		t.Fatal(err)
	}
	if err := u.readArguments([]string{"main.js", "--root=../notes", "../shop.db", "https://api.example/v1", "${MODE:-fast}"}); err != nil {
		t.Fatal(err)
	}
	const want = `
[mcp.s]
command = ["D/app/dist/main.js", "--root=D/app/notes", "D/app/shop.db", "https://api.example/v1", "fast"]
cwd = "D/app/dist"
reads = ["D/app", "D/app/dist", "D/app/shop.db"]
writes = ["D/app/notes"]
network = ["api.example"]
`
	if got := strings.ReplaceAll(u.table(), dir, "D"); got != want {
		t.Errorf("got%s", got)
	}
}

func TestALauncherIsTakenApart(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y @scope/server@1 /notes --port 1":              "@scope/server@1 |  | /notes --port 1",
		`cmd /c C:\node\npx.cmd --yes server`:                 "server |  | ",
		"npx --package=kit -q serve now":                      "kit | serve | now",
		"pnpm dlx server -y":                                  "server |  | -y",
		"uvx --python 3.12 --with extra --from kit serve now": "kit extra | serve | now",
	} {
		l, err := launchOf(strings.Fields(command))
		if err != nil || l == nil {
			t.Fatalf("%s: %v", command, err)
		}
		if got := strings.Join(l.packages, " ") + " | " + l.program + " | " + strings.Join(l.args, " "); got != want {
			t.Errorf("%s: got %q", command, got)
		}
	}
	for _, command := range []string{"npx -y", "npx --registry=https://me:hunter@npm.example a", "uvx git+https://hunter@git.example/a"} {
		if _, err := launchOf(strings.Fields(command)); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v", command, err)
		}
	}
}

func TestAValueThatLooksLikeAKeyIsNamedAsACredential(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"FORGE_PAT", "pat_0123456789abcdefXYZ", "${MCP_FORGE_PAT_SECRET}"},
		{"FORGE_TOKEN", "pat_0123456789abcdefXYZ", "${MCP_FORGE_TOKEN}"},
		{"PROJECT", "my-project-123456", "${MCP_PROJECT}"},
	} {
		if got := newUpstream("", clientfile.Server{}).variables.keep(c.name, c.content).written; got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}
