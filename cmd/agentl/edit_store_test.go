package main

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/testscript"
)

// `edit-store STATEMENT` changes the tables of a script's state behind agentl's back.
func init() {
	scriptCommands["edit-store"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.WriteFile(filepath.Join(ts.Getenv("WORK"), editedMark), nil, 0o600))
		ctx, state := context.Background(), ts.Getenv("AGENTL_STATE")
		if ts.Getenv("AGENTL_LOCAL_STATE") != "" {
			conn, err := pgx.Connect(ctx, state)
			ts.Check(err)
			defer conn.Close(ctx)
			_, err = conn.Exec(ctx, args[0])
			ts.Check(err)
			return
		}
		db, err := sql.Open("sqlite", filepath.Join(state, "agentl.db"))
		ts.Check(err)
		defer db.Close()
		_, err = db.ExecContext(ctx, args[0])
		ts.Check(err)
	}
}
