package check_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
)

var (
	wantComment = regexp.MustCompile(`want ([EW]\d{3})(?: ("(?:[^"\\]|\\.)*"))?`)
	aboutLine   = regexp.MustCompile(`(?m)^// about (.*)$`)
)

func load(t testing.TB, program string) *project.Project {
	t.Helper()
	p, err := project.FromFiles("a.agent", map[string][]byte{"a.agent": []byte(program)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// chunksOf splits a file at its lines of three dashes, and pads each chunk so that it keeps its line numbers.
func chunksOf(t testing.TB, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	chunks, line := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n---\n"), 0
	for i, chunk := range chunks {
		chunks[i] = strings.Repeat("\n", line) + chunk
		line += strings.Count(chunk, "\n") + 2
	}
	return chunks
}

// TestExpectations checks each chunk of testdata/*.txt alone. A comment `want CODE "text"` demands that finding on
// its line, and a finding that no comment asks for fails too. A line `// about CODE…` leaves the other warnings out
// of account, from there on in the file.
func TestExpectations(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			about := ""
			for _, chunk := range chunksOf(t, path) {
				if match := aboutLine.FindStringSubmatch(chunk); match != nil {
					about = match[1]
				}
				compare(t, path, chunk, slices.DeleteFunc(load(t, chunk).Diagnostics, func(d diag.Diagnostic) bool {
					return about != "" && d.Severity == diag.Warning && !strings.Contains(about, string(d.Code))
				}))
			}
		})
	}
}

func compare(t *testing.T, path, chunk string, found diag.List) {
	for i, line := range strings.Split(chunk, "\n") {
		for _, want := range wantComment.FindAllStringSubmatch(line, -1) {
			text, _ := strconv.Unquote(want[2])
			at := slices.IndexFunc(found, func(d diag.Diagnostic) bool {
				return d.File.LineOf(d.Span.Start) == i+1 && string(d.Code) == want[1] && strings.Contains(wording(d), text)
			})
			if at < 0 {
				t.Errorf("%s:%d: unmet: %s", path, i+1, want[0])
			} else {
				found = slices.Delete(found, at, at+1)
			}
		}
	}
	for _, d := range found {
		t.Errorf("%s:%d: unwanted %s: %s", path, d.File.LineOf(d.Span.Start), d.Code, wording(d))
	}
}

func wording(d diag.Diagnostic) string {
	parts := []string{d.Message, d.Label, d.Help}
	for _, note := range d.Notes {
		parts = append(parts, note.Message)
	}
	return strings.Join(parts, " | ")
}
