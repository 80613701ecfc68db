package bind

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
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

func TestAppendKeepsTheLinesOfAnotherProgram(t *testing.T) {
	const keys = 200
	var path string
	var theirs []string
	// The fence is asked between the announcing of a line and its writing, which is where another program does most harm.
	interject := func() error {
		theirs = append(theirs, fmt.Sprintf(`{"theirs":%d}`, len(theirs)))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err == nil {
			_, err = file.WriteString(theirs[len(theirs)-1] + "\n")
			file.Close()
		}
		return err
	}
	s := open(t, Config{Host: resolve(t, `tools.log.append = "log.jsonl"`, nil), Fence: interject})
	path = filepath.Join(s.host.Dir, "log.jsonl")
	for _, retry := range []bool{false, true} {
		for key := range keys {
			if report := appendLine(s, key, `{"a":1}`, retry); report.Ending != gate.Done {
				t.Fatal(report.Detail)
			}
		}
	}
	content, _ := os.ReadFile(path)
	got := strings.Fields(string(content))
	others := slices.DeleteFunc(slices.Clone(got), func(line string) bool { return line == `{"a":1}` })
	if len(got)-len(others) != keys || !slices.Equal(others, theirs) {
		t.Errorf("the file holds %d of our %d lines, and %d of their %d", len(got)-len(others), keys, len(others), len(theirs))
	}
}

// withKeys opens an output that has these lines and this key file.
func withKeys(t *testing.T, lines string, entries ...entry) (s *Set, path string) {
	s = open(t, Config{Host: resolve(t, `tools.log.append = "log.jsonl"`, nil)})
	var keys []byte
	for _, e := range entries {
		keys = e.appendTo(keys)
	}
	path = filepath.Join(s.host.Dir, "log.jsonl")
	keysPath := filepath.Join(s.host.Dir, ".log.jsonl.keys")
	if err := errors.Join(os.WriteFile(path, []byte(lines), 0o600), os.WriteFile(keysPath, keys, 0o600)); err != nil {
		t.Fatal(err)
	}
	return s, path
}

func TestAppendGoesOnFromAKeyFileOfFormat1(t *testing.T) {
	const text = `{"a":1}` + "\n"
	at := func(key string, offset int64) entry {
		return entry{key: keyOf(&line{key: "\x00" + key}), offset: offset, length: 8, sum: crc32.ChecksumIEEE([]byte(text))}
	}
	// Keys 0 and 2 were written. Key 1 crashed before its line, whose place went to key 2, and key 3 crashed halfway.
	s, path := withKeys(t, text+text+`{"a`, at("0", 0), at("1", 8), at("2", 8), at("3", 16))
	for _, step := range []struct{ key, lines int }{{0, 2}, {1, 3}, {2, 3}, {3, 4}, {1, 4}, {0, 4}} {
		report := appendLine(s, step.key, text, true)
		content, _ := os.ReadFile(path)
		if report.Ending != gate.Done || strings.ReplaceAll(string(content), " ", "") != strings.Repeat(text, step.lines) {
			t.Fatalf("after key %d the file holds %q: %s", step.key, content, report.Detail)
		}
	}
}

func TestAppendRefusesAKeyFileOfALaterFormat(t *testing.T) {
	s, path := withKeys(t, "{}\n", entry{key: markKey, offset: keysFormat + 1})
	report := appendLine(s, 0, `{"a":1}`, false)
	content, _ := os.ReadFile(path)
	if report.Ending != gate.Unavailable || !strings.Contains(report.Detail, "later version") || string(content) != "{}\n" {
		t.Errorf("%+v, and the file holds %q", report, content)
	}
}
