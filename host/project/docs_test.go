package project_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/source"
)

var tomlFence = regexp.MustCompile("(?s)```toml\n(.*?)```")

// TestHostFilesInDocs reads each `toml` block of the docs as a host file.
func TestHostFilesInDocs(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	if len(pages) == 0 {
		t.Fatal("the docs were not found")
	}
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range tomlFence.FindAllStringSubmatch(string(text), -1) {
			if _, faults := hostfile.Parse(source.OfText(page, block[1])); len(faults) > 0 {
				t.Errorf("%s: %s\n%s", page, faults[0].Message, block[1])
			}
		}
	}
}
