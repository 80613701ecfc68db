//go:build integration && unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/host/hosttest"
)

// TestScriptsOnPostgres runs again each script that makes an agent, unless it looks into a state folder.
func TestScriptsOnPostgres(t *testing.T) {
	server, err := hosttest.StartPostgres("fsync=off")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	usesStore := regexp.MustCompile(`agentl (run|sign|serve) |guard start `)
	needsFolder := regexp.MustCompile(`\.state\b|AGENTL_STATE|--state`)
	params := scriptParams()
	scripts, _ := filepath.Glob("testdata/script/*/*.txtar")
	for _, script := range scripts {
		if text, _ := os.ReadFile(script); usesStore.Match(text) && !needsFolder.Match(text) {
			params.Files = append(params.Files, script)
		}
	}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		url, err := server.NewDatabase(t.Context())
		err = errors.Join(err, setup(env))
		env.Setenv("AGENTL_LOCAL_STATE", env.Getenv("AGENTL_STATE"))
		env.Setenv("AGENTL_STATE", url)
		env.Setenv("PG_BIN", server.Bin)
		return err
	}
	testscript.Run(t, params)
}
