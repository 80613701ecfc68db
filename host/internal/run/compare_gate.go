package run

// This file asks the gate about one recorded decision under one version, and keeps that version's history.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	tallying "github.com/agentl-dev/agentl/host/internal/tally"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Ruling is what a version says to a call, before any human has answered.
type Ruling struct {
	Verdict RulingVerdict `json:"verdict"`
	// By is the stage that refuses or holds the call.
	By policy.Stage `json:"by,omitempty"`
	// Why gives the rule that decides, with the values that it read unless the run has secrets. Or it says what is lacking.
	Why string `json:"why"`
	// Quorums are all who must approve a call that is held. They are left out where that is the owner alone.
	Quorums policy.Quorums `json:"quorums,omitempty"`

	// bare is Why without any value.
	bare string
}

// spares reports whether r does without somebody whose approval other needs. Both must hold the call.
func (r Ruling) spares(other Ruling) bool {
	return slices.ContainsFunc(other.approvers(), func(q policy.Quorum) bool { return !r.approvers().Implies(q) })
}

func (r Ruling) approvers() policy.Quorums {
	if r.Quorums == nil {
		return policy.Quorums{{}}
	}
	return r.Quorums
}

// RulingVerdict is the verdict of a Ruling.
type RulingVerdict string

// The verdicts. A call that is held waits for a human, and one that is deferred for room under a limit.
const (
	Refused   RulingVerdict = "refused"
	Deferred  RulingVerdict = "deferred"
	Held      RulingVerdict = "held"
	Allowed   RulingVerdict = "allowed"
	Undecided RulingVerdict = "undecided"
)

var strictestFirst = []RulingVerdict{Refused, Deferred, Held, Allowed}

func undecided(why string) Ruling { return Ruling{Verdict: Undecided, Why: why, bare: why} }

func verdictOf(d *gate.Decision) RulingVerdict {
	switch {
	case d.Verdict == gate.Permitted:
		return Allowed
	case d.AwaitsOwner():
		return Held
	case d.Verdict == gate.Held:
		return Deferred
	}
	return Refused
}

func recordedVerdict(d *journal.Decided) RulingVerdict {
	switch {
	case d.Request != "":
		return Held
	case d.Verdict == gate.Permitted:
		return Allowed
	case d.Verdict == gate.Held:
		return Deferred
	}
	return Refused
}

// pass is a recorded decision, with the last result of its call if there is any.
type pass struct {
	record  audit.Record
	decided *journal.Decided
	result  *journal.Concluded
}

// side is one of the two versions, with the history that it would have had.
type side struct {
	project  *project.Project
	secrets  expr.Secrets
	versions map[*version]*comparedVersion
	history  *tallying.Supposed
	// unseen holds the tools of which that history has a call that was never made, so that nobody knows its outputs.
	unseen map[string]*ast.Tool
}

func newSide(tx *store.Tx, loaded *project.Project) (*side, error) {
	var tallies []*ast.Tally
	for _, rule := range allRules(loaded) {
		if rule.Guard != nil {
			tallies = slices.AppendSeq(tallies, ast.Tallies(rule.Guard))
		}
	}
	supposed, err := tallying.Suppose(tx, tallies)
	return &side{
		project: loaded, secrets: engine.Compile(loaded.Program, engine.Config{}).Secrets(),
		versions: map[*version]*comparedVersion{}, history: supposed, unseen: map[string]*ast.Tool{},
	}, err
}

// versionFor compiles the side for the runs of a recorded version. A file with no host file beside it takes that of the runs.
func (s *side) versionFor(recorded *version) (*comparedVersion, error) {
	if known := s.versions[recorded]; known != nil {
		return known, nil
	}
	source := runs.Source{Main: s.project.Name, Files: maps.Clone(s.project.Files)}
	if !s.project.HasHost && recorded.project.HasHost {
		source.Files[hostfile.NameFor(source.Main)] = recorded.project.Files[hostfile.NameFor(recorded.project.Name)]
	}
	compiled, err := compileVersion(source, journal.Resumed{Signed: recorded.signed, Language: program.CurrentLanguage}, nil)
	if err != nil {
		return nil, err
	}
	if compiled.isGuard() != recorded.isGuard() {
		return nil, fmt.Errorf("%s cannot decide on it, since only one of the two is a GUARD", s.project.Source.Name)
	}
	s.versions[recorded] = newComparedVersion(compiled, recorded)
	return s.versions[recorded], nil
}

// decide rules on a pass, and reports whether the version has now let the call through or refused it.
func (s *side) decide(tx *store.Tx, p pass, unfit string, r *rerun) (_ Ruling, settled bool, _ error) {
	if err := s.history.Reach(tx, p.record); err != nil {
		return Ruling{}, false, err
	}
	if unfit != "" {
		return s.asRecorded(p, unfit)
	}
	call := r.callAt(p.record.Number)
	if call == nil {
		return s.asRecorded(p, r.whyNoCall())
	}
	if g, rests := r.gapUnder(call); rests {
		return s.asRecorded(p, g.String())
	}
	rules := r.version.rulesOf(call.Root)
	if lacksTreasury(r, call, rules, p.decided) {
		return s.asRecorded(p, gap{kind: treasuryGap}.String())
	}

	attempt := call.Attempt
	attempt.Tripped = attempt.Tripped || p.decided.Tripped
	facts := action.RecordedFacts(p.decided, r.canWait())
	// A builtin that the rules stopped was never reviewed. The most that a review grants is to ask the owner.
	if binding := r.version.project.Host.Tools[call.Name]; facts.Review == nil && binding != nil && binding.Builtin != "" {
		const why = "a builtin goes to the owner, unless its review refuses it"
		facts.Review = &gate.Review{Verdict: policy.NeedsApproval, Reason: gate.Reason{Stage: policy.StageApproval, Why: why}}
	}
	facts.Treasury = new(*facts.Treasury)
	facts.Treasury.Caps = facts.Treasury.Caps.Lowest(rules.Constitution.Caps)
	questions := gate.Questions(&attempt, rules, facts.Treasury)
	if tool := s.unseenOutputs(questions); tool != "" {
		return s.asRecorded(p, "it counts outputs of a call of `"+tool+"` that it would have let through, and that was never made")
	}
	var err error
	if facts.History, err = s.history.Answer(questions, p.record.Run, p.record.Time); err != nil {
		return Ruling{}, false, err
	}

	answer := facts.Answer
	facts.Answer = gate.Unanswered
	decision := gate.Decide(&attempt, rules, facts)
	ruling := rulingOf(&decision, &attempt, facts.Figures(), r.log)

	// Nobody was asked about a call that only this version holds. If it was carried out, a human is taken to have agreed.
	if p.decided.Verdict == gate.Permitted {
		answer = gate.Approved
	}
	facts.Answer = answer
	decision = gate.Decide(&attempt, rules, facts)
	return ruling, decision.Verdict != gate.Held, s.count(p, call, &decision)
}

// asRecorded counts a call that the version cannot decide as the record has it. An erased one is counted already.
func (s *side) asRecorded(p pass, why string) (_ Ruling, settled bool, err error) {
	if p.record.ErasedBy == 0 {
		err = s.history.Add(p.record, p.decided, p.result)
	}
	return undecided(why), p.decided.Verdict != gate.Held, err
}

// count adds a call to the history as the version has decided it.
func (s *side) count(p pass, call *engine.Action, decision *gate.Decision) error {
	decided, result := *p.decided, p.result
	decided.Verdict, decided.By, decided.Request = decision.Verdict, decision.By, ""
	if len(decision.Reasons) > 0 {
		decided.Request = "supposed" // a request beside a permit is what marks a call as approved
	}
	// The version's contract may give an argument another type, and a guard's may take a tool or an argument that was refused.
	if call.Tool != nil {
		decided.Tool = call.Name
	}
	decided.Args = make([]journal.Arg, len(call.Args))
	for i, arg := range call.Args {
		decided.Args[i] = journal.Arg{Name: arg.Name, Sealed: journal.Plain(arg.Value)}
	}
	neverLeft := result == nil && p.decided.Verdict != gate.Permitted
	if decision.Verdict == gate.Permitted && neverLeft {
		result = &journal.Concluded{Action: decided.Action, Outcome: journal.CallDone}
		s.unseen[call.Name] = call.Tool
	}
	return s.history.Add(p.record, &decided, result)
}

// unseenOutputs returns a tool whose unknown outputs one of the questions is about, or "".
func (s *side) unseenOutputs(questions []history.Question) string {
	for _, name := range slices.Sorted(maps.Keys(s.unseen)) {
		isOutput := func(path string) bool {
			label, _, _ := strings.Cut(path, ".")
			_, isOutput := s.unseen[name].InputOrOutput(label)
			return isOutput
		}
		for _, question := range questions {
			for _, pattern := range question.Tally.Patterns() {
				if pattern.Covers(name) && slices.ContainsFunc(question.Tally.Fields(pattern), isOutput) {
					return name
				}
			}
		}
	}
	return ""
}

// lacksTreasury reports whether the gate would read figures that it did not record: it had no use for them then, or they were
// those of another payment or of other budgets.
func lacksTreasury(r *rerun, call *engine.Action, rules gate.Rules, decided *journal.Decided) bool {
	if r.compared.hasOtherBudgets && (call.Pays() || r.version.readsTreasury) {
		return true
	}
	if call.Pays() {
		was := r.recorded.version.declaration(call)
		return was == nil || was.Pays == nil ||
			was.Pays.Payee.Text != call.Tool.Pays.Payee.Text || was.Pays.Reference.Text != call.Tool.Pays.Reference.Text
	}
	isRecorded := decided.Treasury.Shown != nil || decided.Treasury.Withheld != ""
	readsTreasury := func(rule constitution.Rule) bool { return readsUnder(rule.Guard, "treasury", "strategy") }
	return !isRecorded && slices.ContainsFunc(rules.Constitution.Rules, readsTreasury)
}

func (r *rerun) whyNoCall() string {
	why := cmp.Or(r.departure, "its program ends before this call")
	if len(r.gaps) > 0 {
		why += "; " + r.gaps[0].String()
	}
	return why
}

func rulingOf(d *gate.Decision, call *gate.Call, figures *policy.Figures, log *journal.Log) Ruling {
	ruling := Ruling{Verdict: verdictOf(d), By: d.By, Why: d.Why}
	ruling.bare = "the stage `" + string(d.By) + "`, for a reason that may show a secret"
	if quorums := d.Quorums(); ruling.Verdict == Held && quorums.NamesGroup() {
		ruling.Quorums = quorums
	}
	own := call.Policies.Explain(figures)
	if d.Verdict == gate.Permitted {
		ruling.Why = own.String()
	}
	if d.Verdict == gate.Permitted || d.By == policy.StagePolicy || d.By == policy.StageApproval && own.Verdict == policy.NeedsApproval {
		ruling.bare = policy.Explanation{Decision: own.Decision}.String()
	}
	ruling.Why, ruling.bare = log.Text(ruling.Why), log.Text(ruling.bare)
	return ruling
}
