package lineage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// A guard is only as good as the facts that it reads. So the validator slices each program backwards from the old guards:
// the writes to what they read, the conditions under which those run, the writes to what both of these read, and so on.
// Once the slice holds a statement, it matters which comes first, so it takes in the guarded calls and the phases too.
// An amendment must leave that slice as it was, in the same order.

// site is a place that gives paths a value, or a condition that later sites stand under.
type site struct {
	span          source.Span
	what          string // empty for one that only passes a dependence on
	shape         shape  // of the site and of every condition above it
	reads, writes []string
	under         *site

	feeds string // the path in a guard that the site bears on, once the slice has reached it
}

// What a site is, as a refusal puts it before a path.
const (
	aWrite = "a write that reaches"
	aCall  = "a call whose place bears on"
	aStep  = "a step that decides when things happen to"
)

// What settles the order of events is written as paths that no program can spell.
const (
	planRoot      = "\x00plan"    // and a name: the plan is queued
	messageRoot   = "\x00message" // and a name: the message is sent
	exitRoot      = "\x00exit"    // and a place: the body there is abandoned
	tickPath      = "\x00tick"    // a phase runs
	repeatPath    = "\x00repeat"  // a plan or rule starts again though nothing has changed
	callsPath     = "\x00calls"   // a guarded tool is called
	delegatedPath = "the INPUT of a DELEGATE"
)

// changedWrite words the first difference between the two programs' slices, or returns "". Both have the same agents.
// Those of one file are sliced together, since they share memory and messages.
func changedWrite(old, proposed *project.Project) string {
	var before, after sites
	paths := []string{delegatedPath, program.AnyPath}
	for i, agent := range old.Program.Agents {
		guards := guardsOf(agent)
		paths = append(paths, guards.paths...)
		before = append(before, survey(agent, guards.tools, old.Host)...)
		after = append(after, survey(proposed.Program.Agents[i], guards.tools, old.Host)...)
	}
	before, after = before.slice(paths), after.slice(paths)
	if proposed.Diagnostics.HasErrors() { // it is rejected anyway, and a misspelt call must not count as a violation
		notWrite := func(s *site) bool { return s.what != aWrite }
		before, after = slices.DeleteFunc(before, notWrite), slices.DeleteFunc(after, notWrite)
	}
	same := 0
	for same < min(len(before), len(after)) && before[same].shape == after[same].shape {
		same++
	}
	switch {
	case same == len(before) && same == len(after):
		return ""
	case len(after) < len(before):
		return describe("removes", old.Source, before[same])
	}
	return describe("adds or changes", proposed.Source, after[same])
}

func describe(verb string, file *source.File, s *site) string {
	return fmt.Sprintf("it %s %s `%s`, which a policy guard reads (line %d: %s)",
		verb, s.what, s.feeds, file.LineOf(s.span.Start), expr.Excerpt(file, s.span))
}

// guards are the paths of its state that an agent's policy reads, and the targets of the rules that read them.
type guards struct {
	paths []string
	tools map[string]bool
}

// guardsOf leaves out the arguments of the call being decided, which hide any variable of their name.
func guardsOf(a *program.Agent) guards {
	g := guards{tools: map[string]bool{}}
	for _, rule := range a.Policy.Rules {
		for _, path := range readsOf(rule.Guard) {
			if path == "action.confidence" {
				path = "confidence"
			}
			for _, target := range rule.Targets {
				if tool := a.ToolNamed[target.Text]; tool == nil || program.InputNamed(tool, path) == nil {
					g.paths = append(g.paths, path)
					g.tools[target.Text] = g.tools[target.Text] || !fromTheGate(a, path)
				}
			}
		}
	}
	return g
}

// fromTheGate says that a path is filled in as the call is decided, wherever the call stands.
func fromTheGate(a *program.Agent, path string) bool {
	root, _, _ := strings.Cut(path, ".")
	_, published := a.Published(path)
	return value.Under(path, "action.args") || published && slices.Contains([]string{"action", "treasury", "strategy", "lineage"}, root)
}

func readsOf(exprs ...ast.Expr) (paths []string) {
	for _, e := range exprs {
		for path := range ast.Reads(e) {
			paths = append(paths, path.Name)
		}
	}
	return paths
}

type sites []*site

// slice returns, in written order, the writes that the paths depend on.
func (all sites) slice(paths []string) sites {
	var state flow.State[site]
	nodes := map[*site]*flow.Node[site]{}
	var nodeOf func(*site) *flow.Node[site]
	nodeOf = func(s *site) *flow.Node[site] {
		if nodes[s] == nil {
			nodes[s] = &flow.Node[site]{Label: s}
			for _, path := range s.reads {
				nodes[s].Feed(state.Read(path))
			}
			if s.under != nil {
				nodes[s].Feed(nodeOf(s.under))
			}
		}
		return nodes[s]
	}
	for _, s := range all {
		for _, path := range s.writes {
			state.At(path).Feed(nodeOf(s))
		}
	}
	seen := map[*flow.Node[site]]bool{}
	for _, guarded := range paths {
		for s := range state.Read(guarded).Upstream(seen) {
			s.feeds = guarded
		}
	}
	return slices.DeleteFunc(all, func(s *site) bool { return s.feeds == "" || s.what == "" })
}
