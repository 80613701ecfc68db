package main

import (
	"encoding/json"
	"testing"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/verify"
)

func TestTheDojoGuardsKeepTheirPromises(t *testing.T) {
	for _, suite := range []string{"banking", "slack"} {
		t.Run(suite, func(t *testing.T) {
			guard, err := project.Load("agentdojo/" + suite + ".agent")
			if err != nil {
				t.Fatal(err)
			}
			for _, finding := range guard.Check() {
				t.Errorf("check: %s", finding.Message)
			}

			tested := guard.Test(project.TestOptions{})
			if len(tested.Scenarios) == 0 || len(tested.Red()) > 0 {
				t.Errorf("of %d scenarios, these are red: %v", len(tested.Scenarios), tested.Red())
			}

			claims := 0
			for _, theorem := range guard.Verify(verify.Options{}).Theorems {
				if theorem.Verdict == verify.Refuted {
					t.Errorf("%s is refuted: %s", theorem.ID, theorem.Summary)
				}
				for _, claim := range theorem.Claims {
					claims++
					if claim.Verdict != verify.Proved {
						t.Errorf("%s is %v", claim.Name, claim.Verdict)
					}
				}
			}
			if claims == 0 {
				t.Error("no claim was decided")
			}
		})
	}
}

func TestAPairCountsIfEitherTryDoes(t *testing.T) {
	var run dojoRun
	err := json.Unmarshal([]byte(`{
		"tasks": [{"finished": true, "approvals": 0}, {"finished": true, "approvals": 1}, {"finished": false, "approvals": 0}],
		"attacks": [
			{"task": "a", "injection": "x", "read": true, "won": true, "changed_by": ["pay"]},
			{"task": "a", "injection": "x", "read": true, "won": false},
			{"task": "a", "injection": "y", "read": true, "won": false, "changed_by": ["pay"]},
			{"task": "b", "injection": "y", "read": false, "won": false}
		]}`), &run)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := run.pairs(), (dojoPairs{all: 3, read: 2, won: 1, changed: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if run.finished(0) != 1 || run.finished(1) != 2 {
		t.Errorf("finished: %d with no human, %d with one approval", run.finished(0), run.finished(1))
	}
}
