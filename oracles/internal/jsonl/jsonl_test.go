package jsonl

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
)

func TestEveryKindOfLineEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cases.jsonl")
	if err := os.WriteFile(path, []byte("{}\r{}\r\n\n{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	var lines []int
	err := Read(path, func(line int, _ value.Value) error {
		lines = append(lines, line)
		return nil
	})
	if err != nil || !slices.Equal(lines, []int{1, 2, 4}) {
		t.Errorf("the entries are on lines %v, with the error %v", lines, err)
	}
}
