package audit_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func exportLines(t testing.TB, s *store.Store) [][]byte {
	var out bytes.Buffer
	if err := audit.Export(t.Context(), s, agent, nil, &out); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(bytes.Lines(out.Bytes()))
}

func exportOf(t testing.TB, records int) (lines [][]byte, signed audit.Signed) {
	lines = exportLines(t, closedChain(t, storetest.New(t), records).Open(t))
	signed, _, err := audit.ReadSigned(bytes.NewReader(lines[records]))
	if err != nil {
		t.Fatal(err)
	}
	return lines, signed
}

func check(lines [][]byte, key string, pinned ...audit.Checkpoint) (audit.Verdict, error) {
	return audit.VerifyExport(bytes.NewReader(slices.Concat(lines...)), key, pinned...)
}

// This follows the manual's recipe, with none of the package's code.
func TestAnExportIsPlainJSONAndSHA256(t *testing.T) {
	lines, signed := exportOf(t, 5000)
	prev := strings.Repeat("0", 64)
	for i, line := range lines[:5000] {
		var r struct {
			V, Number  int
			Time       time.Time
			Prev, Hash string
			Body       struct{ I int }
		}
		hashed := line[:bytes.LastIndex(line, []byte(`,"hash":`))]
		if err := json.Unmarshal(line, &r); err != nil || r.V != 2 || r.Number != i+1 || r.Body.I != i || r.Prev != prev ||
			time.Since(r.Time).Abs() > time.Hour || r.Hash != fmt.Sprintf("%x", sha256.Sum256(hashed)) {
			t.Fatalf("%s: %v", line, err)
		}
		prev = r.Hash
	}
	v, err := check(lines, signed.Key)
	if err != nil || v.Fault != nil || v.Records != 5000 || v.Agent != agent || v.Head.String() != prev {
		t.Errorf("%+v, %v", v, err)
	}
}

func TestEveryChangedByteIsLocated(t *testing.T) {
	lines, signed := exportOf(t, 3)
	for n, line := range lines {
		for i := range len(line) - 1 {
			for _, bit := range []byte{0x01, 0x20} {
				line[i] ^= bit
				v, err := check(lines, signed.Key)
				line[i] ^= bit
				switch {
				case n == 3 && err == nil && v.Fault == nil: // JSON's names and base64's padding have more than one spelling
					if want, _ := signed.Open(); *v.Checkpoint != want {
						t.Fatalf("byte %d of the checkpoint changed what it says", i)
					}
				case errors.Is(err, audit.ErrTooNew) && i == len(`{"v":`):
				case err != nil || v.Fault == nil || v.Fault.Line != int64(n+1) || n < 3 && v.Fault.Record != int64(n+1):
					t.Fatalf("line %d, byte %d: %+v, %v", n+1, i, v.Fault, err)
				}
			}
		}
	}
}

func TestLostMovedAndAddedLinesAreLocated(t *testing.T) {
	const records = 12
	original, signed := exportOf(t, records)
	other, _ := exportOf(t, records)
	rapid.Check(t, func(t *rapid.T) {
		lines := slices.Clone(original)
		i := rapid.IntRange(0, records-2).Draw(t, "first")
		j := rapid.IntRange(i+1, records-1).Draw(t, "second")
		want := int64(i + 1)
		switch rapid.SampledFrom([]string{
			"drop", "swap", "repeat", "cut", "cut and keep the checkpoint", "cut a line", "splice",
		}).Draw(t, "harm") {
		case "drop":
			lines = slices.Delete(lines, i, j)
		case "swap":
			lines[i], lines[j] = lines[j], lines[i]
		case "repeat":
			lines, want = slices.Insert(lines, j, lines[i]), int64(j+1)
		case "cut":
			lines = lines[:i]
		case "cut and keep the checkpoint":
			lines = slices.Delete(lines, i, records)
		case "cut a line":
			lines = append(lines[:i], lines[i][:10*j])
		case "splice":
			lines[j], want = other[j], int64(j)
		}
		if v, err := check(lines, signed.Key); err != nil || v.Fault == nil || v.Fault.Record != want {
			t.Fatalf("got %+v, %v; want record %d", v.Fault, err, want)
		}
	})
}

func TestPinsCatchAForgedOrOlderExport(t *testing.T) {
	s := closedChain(t, storetest.New(t), 3).Open(t)
	older := exportLines(t, s)
	grow(t, s, 2)
	signed, err := audit.Sign(t.Context(), s, agent)
	if err != nil {
		t.Fatal(err)
	}
	pinned, _ := signed.Open()
	grow(t, s, 2)
	forged, _ := exportOf(t, 7)
	for says, c := range map[string]struct {
		lines  [][]byte
		key    string
		pinned []audit.Checkpoint
	}{
		"not by the pinned key":       {forged, signed.Key, nil},
		"rewritten":                   {forged, "", []audit.Checkpoint{pinned}},
		"records 4 to 5 are missing":  {older, signed.Key, []audit.Checkpoint{pinned}},
		"follows the checkpoint":      {append(slices.Clone(older), forged[3]), "", nil},
		"vouches for only 3":          {append(exportLines(t, s)[:4], older[3]), "", nil},
		"is that of `other`, not of ": {older, "", []audit.Checkpoint{{Agent: "other"}}},
	} {
		if v, err := check(c.lines, c.key, c.pinned...); err != nil || v.Fault == nil || !strings.Contains(v.Fault.Problem, says) {
			t.Errorf("got %+v, %v; want %s", v.Fault, err, says)
		}
	}
	if v, err := check(exportLines(t, s), signed.Key, pinned); err != nil || v.Fault != nil {
		t.Errorf("a later export: %+v, %v", v.Fault, err)
	}
}

func TestAnExportSurvivesTheWayFilesAreSaved(t *testing.T) {
	lines, signed := exportOf(t, 3)
	text := "\uFEFF" + strings.ReplaceAll(string(slices.Concat(lines...)), "\n", "\r\n\r\n")
	if v, err := check([][]byte{[]byte(text)}, signed.Key); err != nil || v.Fault != nil {
		t.Errorf("%+v, %v", v.Fault, err)
	}
}

func TestALaterExportIsNotCalledBroken(t *testing.T) {
	if _, err := check([][]byte{[]byte(`{"v":3,"anything":true}`)}, ""); !errors.Is(err, audit.ErrTooNew) {
		t.Errorf("got %v", err)
	}
}

// Whatever passes under the pinned key holds the very records that were signed.
// The seed is a fixed file, so this also shows that format 1 can still be read.
func FuzzVerifyExport(f *testing.F) {
	seed, err := os.ReadFile("testdata/format1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	lines := slices.Collect(bytes.Lines(seed))
	signed, want, err := audit.ReadSigned(bytes.NewReader(lines[2]))
	if v, _ := check(lines, signed.Key); err != nil || v.Fault != nil {
		f.Fatal(err, v.Fault)
	}
	f.Add(slices.Concat(lines...))
	f.Add(slices.Concat(lines[1:]...))
	f.Fuzz(func(t *testing.T, export []byte) {
		v, err := audit.VerifyExport(bytes.NewReader(export), signed.Key)
		if err == nil && v.Fault == nil && (v.Head != want.Head || v.Records != 2 || *v.Checkpoint != want) {
			t.Errorf("%q passes as %+v", export, v)
		}
	})
}
