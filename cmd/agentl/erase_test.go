package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	scriptCommands["stored"] = stored
	scriptCommands["stored-under"] = storedUnder
}

// stored runs `stored TEXT…`, which demands that the state holds each text somewhere, in any letter case. With `!`, nowhere.
func stored(ts *testscript.TestScript, negated bool, texts []string) {
	all, err := everythingIn(ts.Getenv("AGENTL_STATE"), ts.Getenv("AGENTL_LOCAL_STATE"))
	ts.Check(err)
	all = bytes.ToLower(all)
	for _, text := range texts {
		at := bytes.Index(all, bytes.ToLower([]byte(text)))
		if at < 0 {
			at = bytes.Index(all, hex.AppendEncode(nil, []byte(text))) // as PostgreSQL spells bytes
		}
		if at >= 0 && negated {
			ts.Fatalf("the state holds %s: %q", text, all[max(at-150, 0):min(at+100, len(all))])
		}
		if at < 0 && !negated {
			ts.Fatalf("the state does not hold %s", text)
		}
	}
}

// storedUnder runs `stored-under BYTES`.
func storedUnder(ts *testscript.TestScript, _ bool, args []string) {
	most, err := strconv.Atoi(args[0])
	ts.Check(err)
	all, err := everythingIn(ts.Getenv("AGENTL_STATE"), ts.Getenv("AGENTL_LOCAL_STATE"))
	ts.Check(err)
	if len(all) >= most {
		ts.Fatalf("the state holds %d bytes", len(all))
	}
}

// everythingIn returns the raw bytes of a state folder. For PostgreSQL, it returns those of the local folder, and every row.
func everythingIn(state, local string) (all []byte, err error) {
	folder := state
	if local != "" {
		folder = local
		if all, err = everyRow(state); err != nil {
			return nil, err
		}
	}
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(append(all, path...), content...)
		return err
	})
	return all, err
}

func everyRow(url string) (all []byte, err error) {
	ctx := context.Background()
	state, err := admin.Open(ctx, admin.Config{State: url})
	if err != nil {
		return nil, err
	}
	defer state.Close()
	const dump = `SELECT string_agg(query_to_xml(format('SELECT t::text FROM %I t', tablename), true, false, '')::text, '')
		FROM pg_tables WHERE schemaname = current_schema()`
	err = state.Store().Pool().QueryRow(ctx, dump).Scan(&all)
	return all, err
}
