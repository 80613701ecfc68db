package engine

import (
	"testing"

	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// bare answers at once and keeps nothing, so that only the engine is measured.
type bare struct {
	script
	reply Reply
}

func (b *bare) Consult(*Request) (Reply, error) { return b.reply, nil }

func (b *bare) Act(a *Action) (Result, error) {
	if a.Policies.Decide(nil).Verdict != policy.Allowed {
		return Result{By: policy.StagePolicy}, nil
	}
	return Result{Outcome: Done}, nil
}

// BenchmarkRun is one record of a batch: three sensors, a question and two calls.
func BenchmarkRun(b *testing.B) {
	p := Compile(resolve(b, `AGENT desk {
		GOAL { ticket.answered == yes } OBSERVE { ticket.id, ticket.body, ticket.answered }
		TOOL answer { INPUT { id: String, topic: Symbol } EFFECT { ticket.answered = yes } } TOOL { file(id: String) }
		POLICY { NEVER answer WHEN judge.topic.p < 0.9  NEVER answer WHEN topic == other }
		PLAN triage WHEN ticket.answered == no {
			JUDGE { USING ticket.body topic: CHOICE "?" { delivery: "d" other: "o" } ABSTAIN BELOW 0.6 DEFAULT other }
			IF topic == delivery THEN answer(ticket.id, topic)
			file(ticket.id)
		}
		LOOP UNTIL goal.satisfied MAX 1 { } }`), Config{})
	world := &bare{script{sensors: readings(`{"ticket.id": "7", "ticket.body": "Where is it?", "ticket.answered": "no"}`)},
		Reply{Answers: []Answer{{Field: "topic", Value: value.String("delivery"), P: new(0.95)}}}}
	b.ReportAllocs()
	for b.Loop() {
		if report, _ := p.Run(world, Options{}); !report.GoalSatisfied {
			b.Fatal(report)
		}
	}
}
