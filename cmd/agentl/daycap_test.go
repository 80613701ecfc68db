package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["numbered-rows"] = numberedRows }

// numberedRows writes `numbered-rows FILE COUNT`, a CSV whose one column, id, is unique to the file.
func numberedRows(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: numbered-rows FILE COUNT")
	}
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	var rows strings.Builder
	for i := range count {
		fmt.Fprintf(&rows, "%s-%d\n", args[0], i)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte("id\n"+rows.String()), 0o600))
}
