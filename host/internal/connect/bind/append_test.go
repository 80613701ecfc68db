package bind

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/gate"
)

const appendTool = `tools.log.append = "out/log.jsonl"`

func appendLine(s *Set, key int, args string, retry bool) gate.Result {
	return s.carry(context.Background(), gate.Order{Tool: "log", Args: fromJSON(args), Key: fmt.Sprint(key), Retry: retry}, nil)
}

// A crash is played by cutting the file back into the last line, or to just before or after it, and retrying
// that line later. Lines are often alike, so that one cannot pass for another.
func TestAppendIsExactlyOnceAcrossCrashes(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := open(t, Config{Host: resolve(t, appendTool, nil)})
		path := filepath.Join(s.host.Dir, "out/log.jsonl")
		want := rapid.SliceOfN(rapid.SampledFrom([]string{`{"a":1}`, `{"a":2}`, `{"a":"longer"}`}), 1, 5).Draw(r, "lines")
		pending, tried := rapid.Permutation([]int{0, 1, 2, 3, 4}[:len(want)]).Draw(r, "order"), map[int]bool{}
		for crashes := 0; len(pending) > 0; pending = pending[1:] {
			key := pending[0]
			before, _ := os.ReadFile(path)
			if report := appendLine(s, key, want[key], tried[key]); report.Ending != gate.Done {
				r.Fatal(report.Detail)
			}
			tried[key] = true
			if crashes < 6 && rapid.Bool().Draw(r, "crash") {
				crashes++
				pending = append(pending, key)
				after, _ := os.ReadFile(path)
				if strings.Count(string(after), "}") > strings.Count(string(before), "}") {
					lost := rapid.SampledFrom([]int{0, 1, 3, len(want[key]) + 1}).Draw(r, "bytes lost")
					if err := os.Truncate(path, int64(len(after)-lost)); err != nil {
						r.Fatal(err)
					}
				}
			}
		}
		content, _ := os.ReadFile(path)
		if got := slices.Sorted(slices.Values(strings.Fields(string(content)))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			r.Fatalf("the file holds %q", content)
		}
	})
}

func TestAppendFromManyRunsAndTwoHosts(t *testing.T) {
	host := resolve(t, appendTool, nil)
	path := filepath.Join(host.Dir, "out/log.jsonl")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte("the-owner's-own-line"), 0o600) != nil {
		t.Fatal("cannot write the first line")
	}
	sets := [...]*Set{open(t, Config{Host: host}), open(t, Config{Host: host})}
	want := []string{"the-owner's-own-line"}
	var runs sync.WaitGroup
	for key := range 64 {
		args := fmt.Sprintf(`{"n":%d}`, key)
		want = append(want, args)
		runs.Go(func() {
			for i := range sets {
				if report := appendLine(sets[(key+i)%2], key, args, i > 0); report.Ending != gate.Done {
					t.Error(report.Detail)
				}
			}
		})
	}
	runs.Wait()
	content, _ := os.ReadFile(path)
	if got := slices.Sorted(slices.Values(strings.Fields(string(content)))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the file holds %s", content)
	}
}

func BenchmarkAppendFrom64Runs(b *testing.B) {
	s := open(b, Config{Host: resolve(b, appendTool, nil)})
	var next atomic.Int64
	var runs sync.WaitGroup
	for range 64 {
		runs.Go(func() {
			for key := int(next.Add(1)); key <= b.N; key = int(next.Add(1)) {
				appendLine(s, key, `{"a":1}`, false)
			}
		})
	}
	runs.Wait()
}
