package verify_test

// This file holds T2 against runs in a world where every call that the gate lets through goes well.

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/runtime/engine"
)

const workerAgent = `AGENT worker {
  %s
  OBSERVE { s.level }
  BELIEF { begun = no, job.done = no %s }
  TOOL probe { OUTPUT { ready: Symbol } }
  TOOL work { INPUT { x: Number } REQUIRES { begun == yes } EFFECT { job.done = yes INTERNAL } }
  POLICY { %s }
  PLAN go WHEN begun == no { SET begun = yes, probe(), IF ready == yes THEN { %s } }
  LOOP MAX 2 { }
}`

func (a *author) worker() string {
	goal := a.pick("GOAL { job.done == yes }", "GOAL { job.done == yes }",
		"GOAL { job.done == yes AND job.filed == yes } PLANNER { ACHIEVE job.done == yes }")
	steps := a.pick("work(s.level)", "work(s.level), IF NOT tools.work.ok THEN ESCALATE", "work(s.level), IF job.done == no THEN ESCALATE",
		"work(s.level), IF job.done == yes THEN ESCALATE", "IF s.level <= N THEN work(s.level) ELSE ESCALATE")
	rule := a.pick("NEVER work WHEN x > N", "NEVER work WHEN x > N", "ALLOW work, ALLOW probe")
	text := fmt.Sprintf(workerAgent, goal, a.pick("", "", ", ready = no"), rule, steps)
	return strings.ReplaceAll(text, " N ", " "+a.pick("1", "2", "3")+" ")
}

// kindWorld shows one level, and notes whether anyone is told.
type kindWorld struct {
	*adversary
	level int64
	told  bool
}

func (w *kindWorld) Sense(string) (engine.Reading, error) {
	return engine.Reading{Value: value.Int(w.level)}, nil
}

func (w *kindWorld) Notify(string) error {
	w.told = true
	return nil
}

func (w *kindWorld) Act(action *engine.Action) (engine.Result, error) {
	snapshot := gate.Pose(policy.Figures{}, w.rules.Constitution.Caps, nil).Snapshot(nil)
	decision := gate.Decide(&action.Attempt, w.rules, gate.Facts{Treasury: &snapshot})
	if decision.Verdict != gate.Permitted {
		return engine.Result{By: decision.By}, nil
	}
	return engine.Result{Outcome: engine.Done, Outputs: value.Record(value.Field{Name: "ready", Value: value.Symbol("yes")})}, nil
}

func TestNoRunContradictsT2(t *testing.T) {
	t.Parallel()
	counts := map[verify.Verdict]int{}
	for seed := range uint64(100) {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 2))}
		text := a.worker()
		p, err := project.FromFiles("worker.agent", map[string][]byte{"worker.agent": []byte(text)})
		if err != nil || p.Err() != nil {
			t.Fatalf("seed %d: %v %v\n%s", seed, err, p.Err(), text)
		}
		compiled, reached, stranded := engine.Compile(p.Program, engine.Config{}), false, false
		for level := range int64(5) {
			w := &kindWorld{adversary: &adversary{Rand: a.Rand, rules: p.Setting(p.Program.Agents[0]).Rules}, level: level}
			ran, _ := compiled.Run(w, engine.Options{})
			reached, stranded = reached || ran.GoalSatisfied, stranded || !ran.GoalSatisfied && !w.told
		}
		verdict, _ := verdictOf(p.Verify(verify.Options{}).Theorems, "T2")
		if holds(verdict) && (!reached || stranded) || verdict == verify.Refuted && !stranded {
			t.Fatalf("seed %d: T2 is %s; a run reaches the goal: %t; one stops in silence: %t\n%s",
				seed, verdict, reached, stranded, text)
		}
		counts[verdict]++
	}
	if counts[verify.Proved] == 0 || counts[verify.Refuted] == 0 || counts[verify.Undecided] == 0 {
		t.Errorf("the sample is one-sided: %v", counts)
	}
}
