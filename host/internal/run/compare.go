package run

// Compare puts each recorded call to the gate twice, under an old version and under a new one.
//
// The engine is a pure function of its World, so each version's program is run again on what the run recorded: its input, readings
// and judgments, and what really became of each call (compare_rerun.go). That gives the gate the state which that version would
// have had. Where the program asks for something that was not recorded, the calls that rest on it are undecided (compare_gaps.go).
//
// The decisions are taken in the order of the chain, since each version has a history of its own for its tallies, which holds the
// calls that it would have let through (compare_gate.go). The runs of a batch overlap, so a rerun is a coroutine that waits at each.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// ComparedCall is a recorded call that two versions decide otherwise, or that one of them cannot decide.
type ComparedCall struct {
	Time time.Time `json:"time"`
	Run  string    `json:"run"`
	// Record is the number of the decision in the audit chain.
	Record int64  `json:"record"`
	Tool   string `json:"tool"`
	// Args lack what was secret then, and what is secret under either version.
	Args value.Value `json:"args"`
	Old  Ruling      `json:"old"`
	New  Ruling      `json:"new"`
}

// Comparison counts the recorded calls.
type Comparison struct {
	Calls     int `json:"calls"`
	Same      int `json:"same"`
	Tighter   int `json:"tighter"`
	Looser    int `json:"looser"`
	Undecided int `json:"undecided"`
	// Unlike counts the calls on which the old version differs from the record, as when other rules were in force at the time.
	Unlike int `json:"unlike_the_record"`
}

// comparer is one Compare under way.
type comparer struct {
	Comparison
	sides  [2]*side
	memory []engine.Remembered
	// forgottenAt is the first addition to the memory that has been erased, or -1.
	forgottenAt int
	recorded    map[journal.Resumed]*version
	// unfinished holds the runs that have decisions yet to come, and awake those of them whose reruns are under way.
	unfinished map[string]*comparedRun
	awake      []*comparedRun
	found      []ComparedCall
}

const (
	comparePage = 256
	// mostAwake bounds the memory that parked runs take. One that has to make way is run again from its start.
	mostAwake = 512
)

// Compare gives visit each call of an agent that the two versions do not decide alike, the oldest first. It writes nothing.
func Compare(
	ctx context.Context, s *store.Store, agent string, versions [2]*project.Project, visit func(ComparedCall) error,
) (Comparison, error) {
	c := &comparer{recorded: map[journal.Resumed]*version{}, unfinished: map[string]*comparedRun{}}
	defer func() {
		for _, run := range c.awake {
			run.sleep()
		}
	}()
	var head audit.Head
	err := s.View(ctx, agent, func(tx *store.Tx) (err error) {
		if head, err = audit.Last(tx); err != nil {
			return err
		}
		return c.begin(tx, versions)
	})
	// Each page has a view of its own, so that a slow reader holds up no cleaning of the database.
	for after := int64(0); err == nil && after < head.Number; {
		err = s.View(ctx, agent, func(tx *store.Tx) (err error) {
			after, err = c.comparePage(tx, after, head.Number)
			return err
		})
		for i := 0; i < len(c.found) && err == nil; i++ {
			err = visit(c.found[i])
		}
		c.found = c.found[:0]
	}
	c.Same = c.Calls - c.Tighter - c.Looser - c.Undecided
	return c.Comparison, err
}

func (c *comparer) begin(tx *store.Tx, versions [2]*project.Project) (err error) {
	for i, loaded := range versions {
		if c.sides[i], err = newSide(tx, loaded); err != nil {
			return err
		}
	}
	c.memory, err = runs.Recall(tx, nil)
	c.forgottenAt = slices.IndexFunc(c.memory, runs.Forgotten)
	return err
}

// comparePage goes through the next decisions, and returns the number of the record that it has come to.
func (c *comparer) comparePage(tx *store.Tx, after, last int64) (int64, error) {
	kind := journal.Decided{}.Kind()
	page, err := audit.OfTwoKinds(tx, kind, kind, after, comparePage)
	if err != nil || len(page) == 0 {
		return last, err
	}
	for _, record := range page {
		if record.Number > last {
			return last, nil
		}
		if err := c.compare(tx, record); err != nil {
			return 0, fmt.Errorf("record %d of run %s: %w", record.Number, record.Run, err)
		}
	}
	return page[len(page)-1].Number, nil
}

// comparedRun is how far the comparison of one run has come.
type comparedRun struct {
	id string
	// action is the call at hand. It may come to the gate many times, and is counted and listed once.
	action   int
	isListed bool
	// settled says of each version that it has let that call through, or refused it.
	settled [2]bool

	*recordedRun // nil while it sleeps
	reruns       [2]*rerun
}

func (r *comparedRun) sleep() {
	for _, rerun := range r.reruns {
		if rerun != nil {
			rerun.stop()
		}
	}
	r.recordedRun, r.reruns = nil, [2]*rerun{}
}

// recordedRun is what the chain holds of a run.
type recordedRun struct {
	entries []journal.Entry
	started *journal.Started
	version *version
	// unfit says why the run cannot be gone through again, if it cannot.
	unfit        string
	lastDecision int64
	// results holds the last of each action.
	results map[int]*journal.Concluded
}

func (c *comparer) compare(tx *store.Tx, record audit.Record) error {
	run, err := c.wake(tx, record.Run)
	if err != nil {
		return err
	}
	if record.Number >= run.lastDecision {
		defer c.finish(run)
	}
	body, err := journal.Decode(tx, record)
	if err != nil {
		return err
	}
	decided := body.(*journal.Decided)
	isDry := run.started != nil && run.started.DryRun
	if isDry || !isPutToRules(decided) {
		return nil
	}
	isFirst := decided.Action != run.action || record.ErasedWhole()
	if isFirst {
		c.Calls++
		run.action, run.isListed, run.settled = decided.Action, false, [2]bool{}
	}
	if run.settled == [2]bool{true, true} {
		return nil
	}

	pass := pass{record: record, decided: decided, result: run.results[decided.Action]}
	var rulings [2]Ruling
	for i, side := range c.sides {
		if run.settled[i] {
			continue
		}
		if rulings[i], run.settled[i], err = side.decide(tx, pass, run.unfit, run.reruns[i]); err != nil {
			return err
		}
	}
	asksOthers := rulings[0].Verdict == Held && !slices.Equal(rulings[0].Quorums, decided.Quorums)
	if isFirst && rulings[0].Verdict != Undecided && (rulings[0].Verdict != recordedVerdict(decided) || asksOthers) {
		c.Unlike++
	}
	if !run.isListed {
		run.isListed = c.note(run, pass, rulings)
	}
	return nil
}

// isPutToRules leaves out a call that was no longer wanted, and one that was only sent again.
func isPutToRules(d *journal.Decided) bool { return !d.Retry && d.By != policy.StageLapsed }

// note counts and lists a call, unless the rulings are alike. Until they differ, both versions settle a call at the same pass.
func (c *comparer) note(run *comparedRun, pass pass, rulings [2]Ruling) (listed bool) {
	before, after := rulings[0].Verdict, rulings[1].Verdict
	switch {
	case before == Undecided || after == Undecided:
		c.Undecided++
	case before == Held && after == Held && rulings[1].spares(rulings[0]):
		c.Looser++
	case before == Held && after == Held && rulings[0].spares(rulings[1]):
		c.Tighter++
	case before == after:
		return false
	case slices.Index(strictestFirst, after) < slices.Index(strictestFirst, before):
		c.Tighter++
	default:
		c.Looser++
	}
	call := ComparedCall{Time: pass.record.Time, Run: run.id, Record: pass.record.Number, Old: rulings[0], New: rulings[1]}
	call.Tool, call.Args = run.shownCall(pass.decided)
	for i, side := range c.sides {
		call.Args = side.secrets.Redact("", call.Args)
		if rerun := run.reruns[i]; rerun != nil {
			call.Args = rerun.log.Known().Redact(call.Args)
		}
	}
	if slices.ContainsFunc(run.reruns[:], (*rerun).hasSecrets) {
		call.Old.Why, call.New.Why = call.Old.bare, call.New.bare
	}
	c.found = append(c.found, call)
	return true
}

// shownCall returns a call as the chain shows it. Where a guard's contract refused one, only the input record has all that was sent.
func (r *recordedRun) shownCall(decided *journal.Decided) (tool string, args value.Value) {
	if decided.By == policy.StageContract && r.version != nil && r.version.isGuard() {
		if tool, args, _ = journal.ReadCall(r.started.Input.Shown.Value); tool != "" && args.Kind() == value.KindRecord {
			return tool, args
		}
	}
	fields := make([]value.Field, len(decided.Args))
	for i, arg := range decided.Args {
		fields[i] = value.Field{Name: arg.Name, Value: arg.Shown.Value}
	}
	return decided.Tool, value.Record(fields...)
}

// wake returns a run with its records at hand.
func (c *comparer) wake(tx *store.Tx, id string) (_ *comparedRun, err error) {
	run := c.unfinished[id]
	if run == nil {
		run = &comparedRun{id: id}
		c.unfinished[id] = run
	}
	if run.recordedRun != nil {
		return run, nil
	}
	if len(c.awake) == mostAwake {
		c.awake[0].sleep()
		c.awake = slices.Delete(c.awake, 0, 1)
	}
	c.awake = append(c.awake, run)
	if run.recordedRun, err = c.read(tx, id); err != nil || run.unfit != "" {
		return run, err
	}
	memory := c.memory[:min(run.started.Memory, len(c.memory))]
	for i, side := range c.sides {
		version, err := side.versionFor(run.version)
		if err != nil {
			return nil, err
		}
		run.reruns[i] = startRerun(version, id, run.recordedRun, memory)
	}
	return run, nil
}

func (c *comparer) finish(run *comparedRun) {
	run.sleep()
	delete(c.unfinished, run.id)
	c.awake = slices.DeleteFunc(c.awake, func(other *comparedRun) bool { return other == run })
}

func (c *comparer) read(tx *store.Tx, id string) (*recordedRun, error) {
	entries, started, err := readRun(tx, id)
	run := &recordedRun{entries: entries, started: started, results: map[int]*journal.Concluded{}}
	for _, entry := range entries {
		switch body := entry.Body.(type) {
		case *journal.Started:
			run.started = body
		case *journal.Decided:
			run.lastDecision = entry.Number
		case *journal.Concluded:
			run.results[body.Action] = body
		}
	}
	switch {
	case errors.Is(err, ErrErased):
		run.unfit = "its run has been erased"
		return run, nil
	case err != nil:
		return nil, err
	case c.forgottenAt >= 0 && c.forgottenAt < started.Memory:
		run.unfit = "memory that its run began with has been erased"
		return run, nil
	}
	name := started.InForce()
	if c.recorded[name] == nil {
		if c.recorded[name], err = loadVersion(tx, name, nil); err != nil {
			return nil, err
		}
	}
	run.version = c.recorded[name]
	return run, nil
}
