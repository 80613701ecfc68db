package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	scriptCommands["stored"] = stored
	scriptCommands["stored-under"] = storedUnder
}

// weakMarker matches a text that a salt or a hash in base64 is likely to hold by chance.
var weakMarker = regexp.MustCompile(`^[\w-]{1,5}$`)

// stored runs `stored TEXT…`, which demands that the state holds each text somewhere, in any letter case. With `!`, nowhere.
func stored(ts *testscript.TestScript, negated bool, texts []string) {
	all, err := everythingIn(ts.Getenv("AGENTL_STATE"), ts.Getenv("AGENTL_LOCAL_STATE"))
	ts.Check(err)
	all = bytes.ToLower(all)
	for _, text := range texts {
		if weakMarker.MatchString(text) {
			ts.Fatalf("%s is so short that a salt or a hash can hold it by chance", text)
		}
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

func TestDatesAreReadInTheirUsualSpellings(t *testing.T) {
	spellings := map[string][]string{
		"2027-01-03T00:00:00Z": {"2027-01-03", " 2027-01-03 ", "2027-1-3", "2027/01/03", "2027-01-03 UTC"},
		"2027-01-03T08:30:00Z": {
			"2027-01-03 08:30", "2027-01-03 08:30:00", "2027-01-03T08:30", "2027-01-03t08:30:00z", "2027-01-03 08:30:00.000 UTC",
			"2027-01-03T09:30:00+01:00", "2027-01-03T09:30:00+0100", "2027-01-03 09:30:00+01", "2027-01-03 03:30:00 -0500",
		},
	}
	for want, texts := range spellings {
		for _, text := range texts {
			date, err := parseDate(text)
			if got := date.UTC().Format(time.RFC3339); err != nil || got != want {
				t.Errorf("%q is read as %s, %v", text, got, err)
			}
		}
	}
	for _, text := range []string{
		"01/02/2027", "03.01.2027", "27-01-03", "2027-01", "2027-02-30", "2027-01-03-05", "2027-01-03 08:30 CET", "yesterday",
		"0001-01-01", "9999-12-31T23:59:59-05:00",
	} {
		if date, err := parseDate(text); err == nil {
			t.Errorf("%q is read as %s", text, date)
		}
	}
}
