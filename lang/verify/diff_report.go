package verify

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
)

// Change is how the rules on one tool have moved.
type Change string

// The changes. A policy that is looser in some state is Looser, however much tighter it is in others.
const (
	Same     Change = "same"
	Tighter  Change = "tighter"
	Looser   Change = "looser"
	Unsolved Change = "undecided"
)

func (c Change) asTight() bool { return c == Same || c == Tighter }

// Difference is what a new version of a program changes.
type Difference struct {
	Tools []ToolDiff `json:"tools"`
	// Changes lists the questions, thresholds, tools, caps and sources of guarded facts that differ.
	Changes []Edit `json:"changes"`
}

// ToolDiff compares the rules on one tool or delegation: the constitution, the policy and the caps together.
type ToolDiff struct {
	Agent  string `json:"agent"`
	Tool   string `json:"tool"`
	Change Change `json:"change"`
	// Witness is a state in which the two differ, and Before and After what each then does with the call.
	Witness []Binding `json:"witness,omitempty"`
	Before  string    `json:"before,omitempty"`
	After   string    `json:"after,omitempty"`
	Reason  string    `json:"reason,omitempty"` // what stands in for a witness
	// shut says that the new rules let no call through, so that it does not matter what leads to one.
	shut bool
	// restaged says that the rules are no looser, but that another stage may refuse a call which both versions hold back.
	restaged bool
	// asksMore says that the new rules send a call to a human which the old ones let through alone.
	asksMore bool
	// answers says that the tool is harmless, and may be called in answer to a new refusal.
	answers bool
	// tallies are those in the old rules, and under tells what those rules may do once the figures have drifted.
	tallies []*ast.Tally
	under   func(drifts map[*ast.Tally]drift) (opens, closes bool)
}

// Binding is a path and its value, spelt as a program would.
type Binding struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}

// Edit is a difference between two versions, other than in what their rules allow.
type Edit struct {
	Agent  string `json:"agent"`
	Kind   string `json:"kind"` // agent, tool, question, threshold, fact, cap, secret, claim or refusal
	Text   string `json:"text"`
	Looser bool   `json:"looser"`
}

// AsTight reports whether the new version is proved to allow nothing that the old one did not.
func (d *Difference) AsTight() bool {
	return !slices.ContainsFunc(d.Tools, func(t ToolDiff) bool { return !t.Change.asTight() }) &&
		!slices.ContainsFunc(d.Changes, func(e Edit) bool { return e.Looser })
}

// String words the difference on one line.
func (t ToolDiff) String() string {
	return strings.TrimSuffix("`"+t.Tool+"` is "+string(t.Change)+": "+t.Detail(), ": ")
}

// Detail words the witness, or the reason why there is none.
func (t ToolDiff) Detail() string {
	if t.Before == "" {
		return t.Reason
	}
	text, joint := "a call that was "+t.Before+" is now "+t.After, " when "
	for _, b := range t.Witness {
		text, joint = text+joint+b.Path+" = "+b.Value, ", "
	}
	return text
}
