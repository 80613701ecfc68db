package lineage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
)

// A guard is only as good as the facts that it reads. So the validator slices each program backwards from the old guards:
// the writes to what they read, the conditions under which those run, the writes to what both of these read, and so on.
// An amendment must leave that slice as it was.

// site is a place that gives paths a value, or a condition that later sites stand under.
type site struct {
	span          source.Span
	shape         shape // of the site and of every condition above it
	reads, writes []string
	under         *site

	feeds string // the path in a guard that the site bears on, once the slice has reached it
}

// Queueing a plan and sending a message are written as paths that no program can spell.
const (
	planRoot    = "\x00plan"
	messageRoot = "\x00message"
)

// changedWrite words the first difference between the two agents' slices, or returns "".
func changedWrite(old, proposed *program.Agent, host *hostfile.File) string {
	guarded := guardedPaths(old)
	before, after := writesBehind(guarded, old, host), writesBehind(guarded, proposed, host)
	same := 0
	for same < min(len(before), len(after)) && before[same].shape == after[same].shape {
		same++
	}
	switch {
	case same == len(before) && same == len(after):
		return ""
	case len(after) < len(before):
		return describe("removes", old, before[same])
	}
	return describe("adds or changes", proposed, after[same])
}

func describe(verb string, a *program.Agent, s *site) string {
	return fmt.Sprintf("it %s a write that reaches `%s`, which a policy guard reads (line %d: %s)",
		verb, s.feeds, a.Source.LineOf(s.span.Start), expr.Excerpt(a.Source, s.span))
}

// guardedPaths leaves out the arguments of the call being judged, which hide any variable of their name.
func guardedPaths(a *program.Agent) (paths []string) {
	for _, rule := range a.Policy.Rules {
		for _, path := range readsOf(rule.Guard) {
			isState := func(target ast.Name) bool {
				tool := a.ToolNamed[target.Text]
				return tool == nil || program.InputNamed(tool, path) == nil
			}
			if path == "action.confidence" {
				paths = append(paths, "confidence")
			} else if slices.ContainsFunc(rule.Targets, isState) {
				paths = append(paths, path)
			}
		}
	}
	return paths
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
	at, below := map[string]sites{}, map[string]sites{}
	for _, s := range all {
		for _, path := range s.writes {
			at[path] = append(at[path], s)
			for parent := parentOf(path); parent != ""; parent = parentOf(parent) {
				below[parent] = append(below[parent], s)
			}
		}
	}
	for _, guarded := range paths {
		for pending := []string{guarded}; len(pending) > 0; pending = pending[1:] {
			writers := below[pending[0]]
			delete(below, pending[0])
			for path := pending[0]; path != ""; path = parentOf(path) {
				writers = append(writers, at[path]...)
				delete(at, path)
			}
			for _, s := range writers {
				for ; s != nil && s.feeds == ""; s = s.under {
					s.feeds, pending = guarded, append(pending, s.reads...)
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(s *site) bool { return s.feeds == "" })
}

func parentOf(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }
