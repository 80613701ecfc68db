package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
)

// verifyPadded verifies an agent with so many more beliefs, which nothing reads.
func verifyPadded(t *testing.T, text string, beliefs int) []*verify.Theorem {
	var padding strings.Builder
	for i := range beliefs {
		fmt.Fprintf(&padding, "BELIEF { spare%d = 0 }\n", i)
	}
	text = strings.Replace(text, "AGENT a {", "AGENT a {\n"+padding.String(), 1)
	p, err := project.FromFiles("a.agent", map[string][]byte{"a.agent": []byte(text)})
	if err != nil || p.Err() != nil {
		t.Fatal(err, p.Err(), text)
	}
	return p.Verify(verify.Options{}).Theorems
}

// Size may cost a verdict, and never turns one round. What plainly escalates stays proved.
func TestSizeEarnsNoProof(t *testing.T) {
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/ticks.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		want := wantPattern.FindStringSubmatch(string(file.Data))
		if want == nil || want[1] != "T1" && want[1] != "T2" {
			continue
		}
		verdict, _ := verdictOf(verifyPadded(t, string(file.Data), 800), want[1])
		if string(verdict) != want[2] && (verdict != verify.Undecided || want[2] == "proved") {
			t.Errorf("%s: %s is %s in a large agent, and %s in a small one", file.Name, want[1], verdict, want[2])
		}
	}
}
