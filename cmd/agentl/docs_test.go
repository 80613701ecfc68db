package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A fence may name its file, as in "```agent helper.agent", so that another block of the page can refer to it.
var agentFence = regexp.MustCompile("(?ms)^```agent(?: +(\\S+))?\r?\n(.*?)^```")

// TestProgramsInDocs checks each `agent` block of the README and the docs, and runs its scenarios.
func TestProgramsInDocs(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	for _, page := range append(pages, readme...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for name, program := range writeBlocks(t, page, dir) {
				runs := [][]string{{"check", name}}
				if caseScenario.MatchString(program) {
					runs = append(runs, []string{"test", "--allow-empty", name})
				}
				for _, args := range runs {
					if got := agentlIn(t, dir, args...); got.status != 0 {
						t.Errorf("agentl %v: exit status %d\n%s%s", args, got.status, got.stdout, got.stderr)
					}
				}
			}
		})
	}
}

// writeBlocks writes a page's programs into dir. One without a name is named after its line.
func writeBlocks(t *testing.T, page, dir string) map[string]string {
	raw, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	text, programs := string(raw), map[string]string{}
	for _, at := range agentFence.FindAllStringSubmatchIndex(text, -1) {
		name := fmt.Sprintf("line%d.agent", 1+strings.Count(text[:at[0]], "\n"))
		if at[2] >= 0 {
			name = text[at[2]:at[3]]
		}
		programs[name] = text[at[4]:at[5]]
		if err := os.WriteFile(filepath.Join(dir, name), []byte(programs[name]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return programs
}
