package project_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentl-dev/agentl/host/project"
)

var team = fstest.MapFS{
	"shop.constitution": {Data: []byte(`CONSTITUTION shop { CAPS { ACTION $7 } }`)},
	"team/lead.agent": {Data: []byte("\uFEFFAGENT lead {\r\n CONSTITUTION \"../shop.constitution\" " +
		"EVENT e { DELEGATE h { AGENT \"sub/helper.agent\" } } }")},
	"team/lead.host.toml":      {Data: []byte(`timezone = "UTC"`)},
	"team/sub/helper.agent":    {Data: []byte(`AGENT helper { EVENT e { DELEGATE j { AGENT "./junior.agent" } } }`)},
	"team/sub/junior.agent":    {Data: []byte(`AGENT junior { }`)},
	"team/sub/unrelated.agent": {Data: []byte(`not a program`)},
}

func TestEveryWayOfLoadingReadsTheSameBytes(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, team); err != nil {
		t.Fatal(err)
	}
	loaded := func(p *project.Project, err error) *project.Project {
		t.Helper()
		if err != nil || p.Err() != nil {
			t.Fatal(err, p)
		}
		return p
	}
	fromDisk := loaded(project.Load(filepath.Join(dir, "team", "lead.agent")))
	fromFiles, fromFS := loaded(project.FromFiles(fromDisk.Name, fromDisk.Files)), loaded(project.FromFS(team, "team/lead.agent"))
	for _, p := range []*project.Project{fromDisk, fromFiles, fromFS} {
		names := strings.Join(slices.Sorted(maps.Keys(p.Files)), " ")
		if names != "../shop.constitution lead.agent lead.host.toml sub/helper.agent sub/junior.agent" {
			t.Errorf("the files are %s", names)
		}
		if !slices.Equal(p.Files["lead.agent"], team["team/lead.agent"].Data) {
			t.Error("the bytes are not those that were saved")
		}
		if limit := p.Constitution(p.Program.Agents[0]).Caps.Action.String(); limit != "$7.00" || !p.HasHost {
			t.Errorf("the cap is %s, and HasHost %t", limit, p.HasHost)
		}
	}

	unsaved, err := project.LoadOverlay(filepath.Join(dir, "team", "lead.agent"), func(path string) ([]byte, bool) {
		return []byte(`AGENT junior { EVENT e { oops() } }`), filepath.Base(path) == "junior.agent"
	})
	if err != nil || unsaved.Err() == nil || !strings.Contains(unsaved.Err().Error(), "E019") {
		t.Errorf("the unsaved text was not checked: %v", err)
	}
}
