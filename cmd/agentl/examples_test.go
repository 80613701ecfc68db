package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["copy-examples"] = copyExamples
	scriptCommands["tutorial"] = tutorial
}

// copyExamples puts the examples into the script's own folder `examples`, less the output of any earlier run.
func copyExamples(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) > 0 {
		ts.Fatalf("usage: copy-examples")
	}
	ts.Check(os.CopyFS(ts.MkAbs("examples"), os.DirFS(ts.Getenv("EXAMPLES"))))
	ts.Check(os.RemoveAll(ts.MkAbs("examples/out")))
}

// tutorial runs `tutorial COMMAND [OLD NEW]`: the tutorial's command of that name, with OLD replaced by NEW in the
// example for as long as it takes. Each line that the tutorial shows under the command must be in the real output.
func tutorial(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 && len(args) != 3 {
		ts.Fatalf("usage: tutorial COMMAND [OLD NEW]")
	}
	page := ts.ReadFile(filepath.Join(ts.Getenv("EXAMPLES"), "..", "docs", "tutorial.md"))
	block := regexp.MustCompile(`(?s)\n\$ agentl (` + args[0] + ` [^\n]*)\n(.*?)\n` + "```").FindStringSubmatch(page)
	if block == nil {
		ts.Fatalf("the tutorial does not run `agentl %s`", args[0])
	}
	example := ts.MkAbs("examples/mention_triage.agent")
	written := ts.ReadFile(example)
	ts.Check(os.WriteFile(example, []byte(strings.NewReplacer(args[1:]...).Replace(written)), 0o600))
	_ = ts.Exec("agentl", strings.Fields(block[1])...) // the output tells how it went
	ts.Check(os.WriteFile(example, []byte(written), 0o600))

	runID := regexp.MustCompile(`run [0-9a-z]{10,}`)
	output := runID.ReplaceAllString(filepath.ToSlash(ts.ReadFile("stdout")), "")
	for line := range strings.SplitSeq(runID.ReplaceAllString(block[2], ""), "\n") {
		if line != "…" && !strings.Contains(output, line) {
			ts.Fatalf("docs/tutorial.md shows a line that is not in the output:\n%s", line)
		}
	}
}
