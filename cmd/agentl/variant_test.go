package main

import (
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["variant"] = variant }

// variant runs `variant FROM TO [OLD NEW]…`, which copies a file with the first of each OLD replaced.
func variant(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 || len(args)%2 != 0 {
		ts.Fatalf("usage: variant FROM TO [OLD NEW]…")
	}
	text := ts.ReadFile(args[0])
	for pair := args[2:]; len(pair) > 0; pair = pair[2:] {
		if !strings.Contains(text, pair[0]) {
			ts.Fatalf("%s does not hold %q", args[0], pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o600))
}
