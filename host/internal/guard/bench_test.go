package guard_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/guard"
	"github.com/agentl-dev/agentl/lang/value"
)

// tenRules has a tool with no effect and two with. All the rules are on the one that is timed.
const tenRules = `GUARD g {
  TOOL read { INPUT { path: String } OUTPUT { n: Int } RISK LOW }
  TOOL write { INPUT { path: String } RISK HIGH }
  TOOL metered { INPUT { path: String } RISK HIGH }
  POLICY {
    DEFAULT DENY
    ALLOW TOOLNAME WHEN inside(path, "docs")
    NEVER TOOLNAME WHEN path == "docs/1"
    NEVER TOOLNAME WHEN path == "docs/2"
    NEVER TOOLNAME WHEN path == "docs/3"
    DENY TOOLNAME WHEN path == "docs/4"
    DENY TOOLNAME WHEN path == "docs/5"
    DENY TOOLNAME WHEN path == "docs/6"
    REQUIRE APPROVAL FOR TOOLNAME WHEN path == "docs/7"
    REQUIRE APPROVAL FOR TOOLNAME WHEN path == "docs/8"
    LAST
  }
}`

// BenchmarkCall times whole calls of a tool that does nothing, with the synced record.
func BenchmarkCall(b *testing.B) {
	for _, tool := range []string{"read", "write", "metered"} {
		for _, callers := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s/callers=%d", tool, callers), func(b *testing.B) { benchmarkCall(b, tool, callers) })
		}
	}
}

func benchmarkCall(b *testing.B, tool string, callers int) {
	last := `NEVER TOOLNAME WHEN path == "docs/9"`
	if tool == "metered" {
		last = `NEVER metered WHEN CALLS(metered WITHIN 1h) >= 100000000`
	}
	r := newRig(b, strings.ReplaceAll(strings.Replace(tenRules, "LAST", last, 1), "TOOLNAME", tool), "")
	outputs := value.Record(value.Field{Name: "n", Value: value.Int(1)})
	for _, name := range []string{"read", "write", "metered"} {
		r.tools[name] = func(context.Context, gate.Order) (value.Value, error) { return outputs, nil }
	}
	p := r.start()
	p.commits.Store(0)
	b.ReportAllocs()
	b.ResetTimer()

	var made atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for n := made.Add(1); n <= int64(b.N); n = made.Add(1) {
				answer, err := p.Call(b.Context(), guard.Call{Tool: tool, Arguments: fmt.Appendf(nil, `{"path":"docs/file-%d"}`, n)})
				if err != nil || bytes.Contains(answer.Reply, []byte("isError")) {
					b.Errorf("the call ended with %s, %v", answer.Reply, err)
					return
				}
				answer.Delivered(true)
			}
		})
	}
	group.Wait()
	b.StopTimer()
	b.ReportMetric(float64(p.commits.Load())/float64(b.N), "commits/op")
}
