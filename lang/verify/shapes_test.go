package verify_test

import (
	"testing"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/verifytest"
)

// TestSharedSensorsKeepQueriesSmall counts, and does not time: twice the plans may take twice the queries, each of the same size.
func TestSharedSensorsKeepQueriesSmall(t *testing.T) {
	t.Parallel()
	measure := func(lines int) (unknowns int) {
		p, err := project.FromFiles("payers.agent", map[string][]byte{"payers.agent": []byte(verifytest.Payers(lines))})
		if err != nil || p.Err() != nil {
			t.Fatal(err, p.Err())
		}
		report := p.Verify(verify.Observing(func(b *solver.Builder, query []solver.Formula, _ solver.Answer) {
			unknowns += len(b.Support(query...).Choices())
		}))
		for _, theorem := range report.Theorems {
			if theorem.Verdict != verify.Proved && theorem.Verdict != verify.NotApplicable {
				t.Errorf("%s is %s at %d lines: %v", theorem.ID, theorem.Verdict, lines, theorem.Findings)
			}
		}
		return unknowns
	}
	if few, many := measure(400), measure(800); 2*many > 5*few {
		t.Errorf("the queries hold %d unknowns at 400 lines, and %d at 800", few, many)
	}
}
