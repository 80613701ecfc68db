package verify_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
)

var firstAgent = regexp.MustCompile(`(?m)^AGENT \S+ \{`)

// padded gives the first agent of a program so many more beliefs, which nothing reads.
func padded(text string, beliefs int) string {
	head := firstAgent.FindString(text)
	var padding strings.Builder
	for i := range beliefs {
		fmt.Fprintf(&padding, " BELIEF { spare%d = 0 }", i)
	}
	return strings.Replace(text, head, head+padding.String(), 1)
}

// verdictsOf returns the verdict on each theorem and claim of a program.
func verdictsOf(t *testing.T, name string, files map[string][]byte, options verify.Options) map[string]verify.Verdict {
	p, err := project.FromFiles(name, files)
	if err != nil || p.Err() != nil {
		t.Fatal(err, p.Err(), string(files[name]))
	}
	verdicts := map[string]verify.Verdict{}
	for _, theorem := range p.Verify(options).Theorems {
		verdicts[theorem.Agent+" "+theorem.ID] = theorem.Verdict
		for _, claim := range theorem.Claims {
			verdicts[theorem.Agent+" "+claim.Name] = claim.Verdict
		}
	}
	return verdicts
}

// checkLimits verifies a program as it is, padded, and with little work allowed. A limit may cost a verdict, and never earns one.
func checkLimits(t *testing.T, name string, files map[string][]byte) (plain, large map[string]verify.Verdict) {
	text := string(files[name])
	compare := func(how string, limited map[string]verify.Verdict) {
		for what, verdict := range limited {
			earned := verdict == verify.Proved && plain[what] != verify.Proved
			if earned || verdict == verify.Refuted && plain[what] == verify.Proved {
				t.Errorf("%s: %s is %s, and %s when %s\n%s", name, what, plain[what], verdict, how, text)
			}
		}
	}
	plain = verdictsOf(t, name, files, verify.Options{})
	for _, work := range [...]int{0, 30, 1000} {
		compare(fmt.Sprint("a query may take ", work), verdictsOf(t, name, files, verify.Starved(work)))
	}
	files[name] = []byte(padded(text, 800))
	large = verdictsOf(t, name, files, verify.Options{})
	files[name] = []byte(text)
	compare("it is padded", large)
	return plain, large
}

func TestLimitsEarnNoProof(t *testing.T) {
	t.Parallel()
	for _, topic := range [...]string{"ticks", "pitfalls", "influence"} {
		archive, err := txtar.ParseFile(filepath.Join("testdata", topic+".txtar"))
		if err != nil {
			t.Fatal(err)
		}
		files := map[string][]byte{}
		for _, file := range archive.Files {
			files[file.Name] = file.Data
		}
		for _, file := range archive.Files {
			want := wantPattern.FindStringSubmatch(string(file.Data))
			if want == nil || !firstAgent.Match(file.Data) {
				continue
			}
			_, large := checkLimits(t, file.Name, files)
			// What the first ticks show, and what plainly escalates, is found in an agent of any size.
			mustStay := topic == "ticks" && (want[1] == "T1" || want[1] == "T3" || want[1] == "T2" && want[2] == "proved")
			if verdict := large["a "+want[1]]; mustStay && string(verdict) != want[2] {
				t.Errorf("%s: %s is %s in a large agent, and %s in a small one", file.Name, want[1], verdict, want[2])
			}
		}
	}
}

func TestLimitsEarnNoProofInARandomProgram(t *testing.T) {
	t.Parallel()
	const programs = 4
	for seed := range uint64(programs) {
		p := checkedProgram(rand.New(rand.NewPCG(seed, 19)))
		checkLimits(t, p.Source.Name, maps.Clone(p.Files))
	}
}
