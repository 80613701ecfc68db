package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/builtin"
)

// TestFunctionsInDocs keeps the manual's table of functions equal to lang/builtin. UPDATE_SCRIPTS=1 rewrites it.
func TestFunctionsInDocs(t *testing.T) {
	const path, marker = "../../docs/language.md", "<!-- This table is generated from lang/builtin/table.go. -->\n\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, found := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), marker)
	if !found {
		t.Fatalf("%s lacks the line %s", path, marker)
	}
	written, after, _ := strings.Cut(rest, "\n\n")
	rows := []string{"| Function | Types | Gives |", "|---|---|---|"}
	for _, f := range builtin.All() {
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", strings.Join(f.Usage(), "`, `"), f.Signature(), f.Doc))
	}
	table := strings.Join(rows, "\n")
	switch {
	case written == table:
	case os.Getenv("UPDATE_SCRIPTS") == "":
		t.Error("the table is out of date; run UPDATE_SCRIPTS=1 go test ./cmd/agentl -run TestFunctionsInDocs")
	default:
		if err := os.WriteFile(path, []byte(before+marker+table+"\n\n"+after), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
