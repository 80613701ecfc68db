package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestStoredDataOpens runs each specimen's script on a copy of what that version stored.
func TestStoredDataOpens(t *testing.T) {
	specimens, _ := filepath.Glob("testdata/formats/*/opens.txtar")
	if len(specimens) == 0 {
		t.Fatal("there is no specimen")
	}
	for _, script := range specimens {
		specimen := filepath.Dir(script)
		t.Run(filepath.Base(specimen), func(t *testing.T) { runOnSpecimen(t, specimen, script) })
	}
}

// TestStoredDataMeetsLaterFeatures does to a copy of the first specimen what its release could not.
func TestStoredDataMeetsLaterFeatures(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/formats/after-1/*.txtar")
	runOnSpecimen(t, "testdata/formats/1", scripts...)
}

func runOnSpecimen(t *testing.T, specimen string, scripts ...string) {
	params := scriptParams()
	params.Files, params.UpdateScripts = scripts, false
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("AGENTL_STATE", filepath.Join(env.WorkDir, "state"))
		env.Setenv("AGENTL_OWNER_KEY", filepath.Join(env.WorkDir, "owner"))
		if err := os.CopyFS(env.WorkDir, os.DirFS(specimen)); err != nil {
			return err
		}
		// Git keeps no permissions, and a key must be private.
		return filepath.WalkDir(env.WorkDir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Chmod(path, 0o700)
		})
	}
	testscript.Run(t, params)
}
