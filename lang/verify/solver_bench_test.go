//go:build integration

package verify_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/verifytest"
)

// query is one that the verifier put to the solver.
type query struct {
	builder *solver.Builder
	parts   []solver.Formula
	script  string
}

// BenchmarkSolver has the solver and z3 take turns to answer all the queries that verifying the examples and a long program
// makes. z3 is started once, is handed text that was made beforehand, and must give the same answers.
func BenchmarkSolver(b *testing.B) {
	queries := recordQueries(b)
	askZ3 := startZ3(b)
	answers := make([]solver.Answer, len(queries))
	var ours, theirs time.Duration
	for b.Loop() {
		start := time.Now()
		for i, q := range queries {
			q.builder.Budget = q.builder.QueryLimit
			answers[i], _ = q.builder.Check(q.parts...)
		}
		ours += time.Since(start)

		start = time.Now()
		for i, q := range queries {
			if reply := askZ3(q.script); reply != answers[i].String() {
				b.Fatalf("z3 says %q where the solver says %v:\n%s", reply, answers[i], q.script)
			}
		}
		theirs += time.Since(start)
	}
	b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
	b.ReportMetric(float64(len(queries)), "queries")
	b.ReportMetric(float64(theirs)/float64(ours), "times-faster-than-z3")
}

func recordQueries(b *testing.B) []query {
	paths, err := filepath.Glob("../../examples/*.agent")
	if err != nil || len(paths) == 0 {
		b.Fatalf("no examples: %v", err)
	}
	long := filepath.Join(b.TempDir(), "desks.agent")
	if err := os.WriteFile(long, []byte(verifytest.Desks(1000)), 0o600); err != nil {
		b.Fatal(err)
	}
	var queries []query
	for _, path := range append(paths, long) {
		p, err := project.Load(path)
		if err != nil {
			b.Fatal(err)
		}
		p.Verify(verify.Observing(func(builder *solver.Builder, parts []solver.Formula, _ solver.Answer) {
			queries = append(queries, query{builder: builder, parts: parts, script: builder.SMTLIB(parts...)})
		}))
	}
	for _, q := range queries {
		q.builder.Watch = nil
	}
	return queries
}

// startZ3 returns a function that sends z3 a script and reads its one line of answer.
func startZ3(b *testing.B) func(script string) string {
	z3 := exec.Command("z3", "-in")
	questions, err := z3.StdinPipe()
	if err != nil {
		b.Fatal(err)
	}
	output, err := z3.StdoutPipe()
	if err != nil {
		b.Fatal(err)
	}
	if err := z3.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		questions.Close()
		_ = z3.Wait() // it has answered by then
	})
	replies := bufio.NewReader(output)
	return func(script string) string {
		if _, err := io.WriteString(questions, script); err != nil {
			b.Fatal(err)
		}
		reply, err := replies.ReadString('\n')
		if err != nil {
			b.Fatal(err)
		}
		return strings.TrimSpace(reply)
	}
}
