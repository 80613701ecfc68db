package verify_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
)

var wantPattern = regexp.MustCompile(`(?m)^// want: (\S+) (proved|refuted|undecided|not_applicable)((?: !?V\d+)*)(?: "(.*)")?$`)

// TestCases verifies each program of the archives in testdata. A line such as
//
//	// want: T1 proved V102 !V101 "text"
//
// demands a verdict of a theorem or a claim of the first agent that has it, codes that its findings hold or lack, and a part of
// its summary.
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files := map[string][]byte{}
		for _, file := range archive.Files {
			files[file.Name] = file.Data
		}
		for _, file := range archive.Files {
			if wants := wantPattern.FindAllStringSubmatch(string(file.Data), -1); wants != nil {
				t.Run(file.Name, func(t *testing.T) { checkCase(t, file.Name, files, wants) })
			} else if !strings.HasPrefix(file.Name, "_") && strings.HasSuffix(file.Name, ".agent") {
				t.Errorf("%s wants nothing", file.Name)
			}
		}
	}
}

func checkCase(t *testing.T, name string, files map[string][]byte, wants [][]string) {
	p, err := project.FromFiles(name, files)
	if err != nil || p.Err() != nil {
		t.Fatal(err, p.Err())
	}
	report := p.Verify(verify.Options{})
	for _, want := range wants {
		verdict, theorem := verdictOf(report.Theorems, want[1])
		if theorem == nil {
			t.Fatalf("there is no %s", want[1])
		}
		if string(verdict) != want[2] || !strings.Contains(theorem.Summary, want[4]) {
			t.Errorf("%s is %s, want %s %q\n%s\n%v", want[1], verdict, want[2], want[4], theorem.Summary, theorem.Findings)
		}
		for code := range strings.FieldsSeq(want[3]) {
			code, unwanted := strings.CutPrefix(code, "!")
			if slices.ContainsFunc(theorem.Findings, func(f *verify.Finding) bool { return string(f.Code) == code }) == unwanted {
				t.Errorf("%s: finding %s is %v, want the opposite\n%v", want[1], code, unwanted, theorem.Findings)
			}
		}
	}
}

func verdictOf(theorems []*verify.Theorem, name string) (verify.Verdict, *verify.Theorem) {
	for _, theorem := range theorems {
		if i := slices.IndexFunc(theorem.Claims, func(c verify.Claim) bool { return c.Name == name }); i >= 0 {
			return theorem.Claims[i].Verdict, theorem
		} else if theorem.ID == name {
			return theorem.Verdict, theorem
		}
	}
	return "", nil
}
