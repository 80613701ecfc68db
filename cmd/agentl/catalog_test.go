package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/diag/catalog"
)

// TestCatalogExamples demands that each failing example gives its code, and that its repair gives neither that nor an error.
func TestCatalogExamples(t *testing.T) {
	for _, entry := range catalog.Entries() {
		t.Run(entry.Code, func(t *testing.T) {
			t.Parallel()
			command := "check"
			if entry.Code[0] == 'V' {
				command = "verify"
			}
			if entry.Title == "" || entry.Reason == "" || len(entry.Files) == 0 && command == "check" {
				t.Fatal("the entry lacks a title, a reason or an example")
			}
			if len(entry.Files) == 0 {
				return
			}
			failing := runExample(t, command, entry, func(file catalog.File) string { return file.Failing })
			if !strings.Contains(failing.stdout, `"`+entry.Code+`"`) {
				t.Errorf("the example does not give its code:\n%s%s", failing.stdout, failing.stderr)
			}
			repaired := runExample(t, command, entry, func(file catalog.File) string { return file.Repaired })
			if strings.Contains(repaired.stdout, `"`+entry.Code+`"`) || repaired.hasCode(`E\d{3}`) || repaired.stderr != "" {
				t.Errorf("the repair does not hold:\n%s%s", repaired.stdout, repaired.stderr)
			}
		})
	}
}

func runExample(t *testing.T, command string, entry catalog.Entry, side func(catalog.File) string) outcome {
	dir := t.TempDir()
	for _, file := range entry.Files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), []byte(side(file)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return agentlIn(t, dir, command, "--format", "json", catalog.MainFile)
}

func TestEveryCodeInTheSourceIsExplained(t *testing.T) {
	code := regexp.MustCompile(`"([EWV]\d{3})"`)
	for _, pattern := range []string{"../../lang/*/*.go", "../../lang/verify/*/*.go", "../../host/project/*.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range code.FindAllStringSubmatch(string(text), -1) {
				if _, ok := catalog.Lookup(match[1]); !ok && !strings.HasSuffix(path, "_test.go") {
					t.Errorf("%s reports %s, which has no entry in lang/diag/catalog/entries", path, match[1])
				}
			}
		}
	}
}

// TestDiagnosticsPage keeps all of docs/diagnostics.md below its marker equal to the catalogue. UPDATE_SCRIPTS=1 rewrites it.
func TestDiagnosticsPage(t *testing.T) {
	const path, marker = "../../docs/diagnostics.md", "<!-- The rest is generated from lang/diag/catalog/entries. -->\n\n"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	head, rest, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), marker)
	switch {
	case rest == catalog.Markdown():
	case os.Getenv("UPDATE_SCRIPTS") == "":
		t.Error("the page is out of date; run UPDATE_SCRIPTS=1 go test ./cmd/agentl -run TestDiagnosticsPage")
	default:
		if err := os.WriteFile(path, []byte(head+marker+catalog.Markdown()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
