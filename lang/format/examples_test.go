package format_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestExamplesAreFormatted(t *testing.T) {
	found := 0
	err := filepath.WalkDir("../../examples", func(path string, _ fs.DirEntry, err error) error {
		if extension := filepath.Ext(path); err != nil || extension != ".agent" && extension != ".constitution" {
			return err
		}
		text, err := os.ReadFile(path)
		if result, parsed := formatted(t, string(text)); !parsed || result.Changed() {
			t.Errorf("%s is not formatted; run `agentl fmt -w examples`", path)
		}
		found++
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d examples: %v", found, err)
	}
}
