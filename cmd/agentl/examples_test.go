package main

import (
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["copy-examples"] = copyExamples }

// copyExamples puts the examples into the script's own folder `examples`, less the output of any earlier run.
func copyExamples(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) > 0 {
		ts.Fatalf("usage: copy-examples")
	}
	ts.Check(os.CopyFS(ts.MkAbs("examples"), os.DirFS(ts.Getenv("EXAMPLES"))))
	ts.Check(os.RemoveAll(ts.MkAbs("examples/out")))
}
