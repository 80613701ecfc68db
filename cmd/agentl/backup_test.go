package main

import (
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"
)

// `backup` saves the database of a script's state, and `restore` puts that back and leaves the files beside it as they are.
// On PostgreSQL, $PG_BIN names the folder of its programs.
func init() {
	scriptCommands["backup"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		state, saved := ts.Getenv("AGENTL_STATE"), ts.MkAbs("backup.db")
		if bin := ts.Getenv("PG_BIN"); bin != "" {
			ts.Check(ts.Exec(filepath.Join(bin, "pg_dump"), "--format=custom", "--file", saved, state))
			return
		}
		ts.Check(os.WriteFile(saved, []byte(ts.ReadFile(filepath.Join(state, "agentl.db"))), 0o600))
	}
	scriptCommands["restore"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		state, saved := ts.Getenv("AGENTL_STATE"), ts.MkAbs("backup.db")
		if bin := ts.Getenv("PG_BIN"); bin != "" {
			ts.Check(ts.Exec(filepath.Join(bin, "pg_restore"), "--clean", "--single-transaction", "--dbname", state, saved))
			return
		}
		ts.Check(os.WriteFile(filepath.Join(state, "agentl.db"), []byte(ts.ReadFile(saved)), 0o600))
	}
}
