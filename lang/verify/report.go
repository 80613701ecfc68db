package verify

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// Verdict is what became of a theorem or a claim.
type Verdict string

// The verdicts.
const (
	Proved    Verdict = "proved"
	Undecided Verdict = "undecided"
	Refuted   Verdict = "refuted"
	// NotApplicable says that the program has nothing of the kind that the statement is about.
	NotApplicable Verdict = "not_applicable"
)

func (v Verdict) and(other Verdict) Verdict {
	if v == Refuted || other == Proved {
		return v
	}
	return other
}

// Report holds the theorems of each agent, then those of each delegate, then T8.
type Report struct {
	Theorems []*Theorem `json:"theorems"`
	// Assumptions holds those that the proved theorems and claims rest on.
	Assumptions []Assumption `json:"assumptions"`
}

// NewReport returns an empty report.
func NewReport() *Report { return &Report{Theorems: []*Theorem{}, Assumptions: []Assumption{}} }

// Add appends the report of another program.
func (r *Report) Add(other *Report) {
	r.Theorems = append(r.Theorems, other.Theorems...)
	for _, assumption := range other.Assumptions {
		r.assume(assumption.Text, assumption.Theorems...)
	}
}

// Theorem is one statement about an agent, or about the agents of a file together.
type Theorem struct {
	File  string `json:"file"`
	Agent string `json:"agent"`
	ID    string `json:"id"`
	Title string `json:"title"`

	Verdict   Verdict    `json:"verdict"`
	Summary   string     `json:"summary"`
	Findings  []*Finding `json:"findings"`
	Claims    []Claim    `json:"claims,omitempty"`    // of T10
	Money     *Money     `json:"money,omitempty"`     // of T11
	Bounds    []Bound    `json:"bounds,omitempty"`    // of T11
	Tools     []Access   `json:"tools,omitempty"`     // of T12
	Approvers []Approver `json:"approvers,omitempty"` // of T13

	source *source.File
}

// Claim is the verdict on one claim of a PROVE block.
type Claim struct {
	Name    string  `json:"name"`
	Text    string  `json:"text"`
	Line    int     `json:"line"`
	Verdict Verdict `json:"verdict"`
}

// Finding is a fact that bears on a theorem.
type Finding struct {
	diag.Diagnostic
	// Claim names the PROVE block that the finding is about, if any.
	Claim string
	// Counterexample is nil unless one was found and has been run.
	Counterexample *Counterexample
}

// Counterexample is a scenario that shows a finding on the real engine.
type Counterexample struct {
	Name, Scenario string
	// Agent is the agent that the scenario belongs in, and Source its file.
	Agent  *ast.Agent
	Source *source.File
}

// MarshalJSON adds the claim and the scenario to the fields of a diagnostic.
func (f *Finding) MarshalJSON() ([]byte, error) {
	record, err := f.Diagnostic.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(record, &fields); err != nil {
		return nil, err
	}
	if f.Claim != "" {
		fields["claim"], err = json.Marshal(f.Claim)
	}
	if f.Counterexample != nil && err == nil {
		fields["scenario"], err = json.Marshal(f.Counterexample.Scenario)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// Count returns how many theorems have a verdict.
func (r *Report) Count(verdict Verdict) int {
	n := 0
	for _, t := range r.Theorems {
		if t.Verdict == verdict {
			n++
		}
	}
	return n
}

// Failures lists the theorems that hold a program back: the refuted ones, and T10 if a claim is undecided.
func (r *Report) Failures() []*Theorem {
	return slices.DeleteFunc(slices.Clone(r.Theorems), func(t *Theorem) bool {
		return t.Verdict == Proved || t.Verdict == NotApplicable || t.Verdict == Undecided && t.ID != claimsID
	})
}

// Fails reports whether there are Failures.
func (r *Report) Fails() bool { return len(r.Failures()) > 0 }

// Counterexamples lists those of all findings.
func (r *Report) Counterexamples() []*Counterexample {
	var all []*Counterexample
	for _, t := range r.Theorems {
		for _, f := range t.Findings {
			if f.Counterexample != nil {
				all = append(all, f.Counterexample)
			}
		}
	}
	return all
}

// String is the theorem's verdict in one line, with the first finding that it rests on.
func (t *Theorem) String() string {
	text := fmt.Sprintf("%s of `%s` is %s: %s", t.ID, t.Agent, t.Verdict, t.Summary)
	if i := slices.IndexFunc(t.Findings, func(f *Finding) bool { return f.Severity != diag.Info }); i >= 0 && t.Verdict != Proved {
		text += " (" + t.Findings[i].String() + ")"
	}
	return text
}

// find adds a finding, which brings the verdict down to at most the given one.
func (t *Theorem) find(code diag.Code, severity diag.Severity, verdict Verdict, at ast.Node, format string, args ...any) *Finding {
	f := &Finding{
		Diagnostic: diag.Diagnostic{
			Code: code, Severity: severity, File: t.source, Span: at.Where(), Message: fmt.Sprintf(format, args...),
		},
	}
	t.Findings, t.Verdict = append(t.Findings, f), t.Verdict.and(verdict)
	return f
}

func (t *Theorem) inform(code diag.Code, at ast.Node, format string, args ...any) *Finding {
	return t.find(code, diag.Info, Proved, at, format, args...)
}

// giveUp notes, once, that a limit kept the theorem from being decided.
func (t *Theorem) giveUp(at ast.Node, why string) {
	if !slices.ContainsFunc(t.Findings, func(f *Finding) bool { return f.Code == "V114" }) {
		t.find("V114", diag.Warning, Undecided, at, "this is past the verifier's limits: %s", why)
	}
}

const solverGaveUp = "a formula took more work than the solver is allowed"

// notApplicable says that the theorem had nothing to look at, and why. One that is refuted or undecided stays so.
func (t *Theorem) notApplicable(why string) {
	if t.Verdict == Proved {
		t.Verdict, t.Summary = NotApplicable, why
	}
}

// conclude sets the summary that goes with the verdict.
func (t *Theorem) conclude(proved, refuted string) {
	if t.Verdict == NotApplicable {
		return
	}
	t.Summary = map[Verdict]string{Proved: proved, Refuted: refuted, Undecided: "it could be neither proved nor refuted"}[t.Verdict]
}

func (f *Finding) note(file *source.File, at ast.Node, format string, args ...any) *Finding {
	note := diag.Note{Message: fmt.Sprintf(format, args...)}
	if at != nil {
		note.File, note.Span = file, at.Where()
	}
	f.Notes = append(f.Notes, note)
	return f
}

func (f *Finding) help(format string, args ...any) *Finding {
	f.Help = fmt.Sprintf(format, args...)
	return f
}
