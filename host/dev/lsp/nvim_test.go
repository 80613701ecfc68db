//go:build integration

package lsp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestNeovim drives the real command from a real editor, set up as docs/editors.md says.
func TestNeovim(t *testing.T) {
	dir := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", dir, "../../../cmd/agentl").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	nvim := exec.CommandContext(t.Context(), "nvim", "--headless", "--clean", "-n",
		"--cmd", "set runtimepath+=../../../docs/editors/nvim", "-c", "luafile testdata/session.lua", "testdata/desk.agent")
	nvim.Env = append(os.Environ(), "PATH="+dir+string(filepath.ListSeparator)+os.Getenv("PATH"), "XDG_CACHE_HOME="+dir,
		"XDG_STATE_HOME="+dir)
	if output, err := nvim.CombinedOutput(); err != nil || !strings.Contains(string(output), "session complete") {
		t.Fatalf("%v\n%s", err, output)
	}
}
