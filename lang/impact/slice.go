// Package impact tells what a change to a program can bear on. `amend` asks that of the policy's guards, and `diff` of each tool's calls.
//
// A survey turns a program into sites, which read and write paths. A slice holds the sites that some paths depend on: the writes to
// them, the conditions under which those run, the writes to what both of these read, and so on. If two programs have the same slice,
// in the same order and nesting, then the same answers from the world give those paths the same values in both.
package impact

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
)

// site is a place that gives paths a value, or a condition that later sites stand under.
type site struct {
	file          *source.File
	span          source.Span
	words         string // what to call a site that has no place in a program
	what          string // empty for one that only passes a dependence on
	shape         Shape  // of the site and of every condition above it
	reads, writes []string
	under         *site
	order         int           // its place in the graph's list, from 1; 0 for a condition that is not listed
	call          *callSite     // of a call statement
	starts        *program.Body // of the condition that starts a body: that body
	restarts      bool          // of such a condition: a refusal in the body may start it again
	editsOnly     bool          // it passes on that the program has changed, and not that a call is refused
}

func (s *site) place() string {
	if s.words != "" {
		return s.words
	}
	return fmt.Sprintf("line %d: %s", s.file.LineOf(s.span.Start), expr.Excerpt(s.file, s.span))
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

func readsOf(exprs ...ast.Expr) (paths []string) {
	for _, e := range exprs {
		for path := range ast.Reads(e) {
			paths = append(paths, path.Name)
		}
	}
	return paths
}

type sites []*site

// graph joins the sites of one program by what they read and write.
type graph struct {
	sites sites
	state flow.State[site]
	nodes map[*site]*flow.Node[site]
}

// visited holds the nodes that a search has passed, or must not enter.
type visited = map[*flow.Node[site]]bool

func link(all sites) *graph {
	g := &graph{sites: all, nodes: make(map[*site]*flow.Node[site], len(all))}
	for i, s := range all {
		s.order = i + 1
		for _, path := range s.writes {
			g.state.At(path).Feed(g.nodeOf(s))
		}
	}
	return g
}

func (g *graph) nodeOf(s *site) *flow.Node[site] {
	if known := g.nodes[s]; known != nil {
		return known
	}
	node := &flow.Node[site]{Label: s}
	g.nodes[s] = node
	for _, path := range s.reads {
		node.Feed(g.state.Read(path))
	}
	if s.under != nil {
		node.Feed(g.nodeOf(s.under))
	}
	return node
}

// readers turns the edges round: it maps each node to those that it feeds, as far as the paths depend on them.
func (g *graph) readers(paths ...string) map[*flow.Node[site]][]*flow.Node[site] {
	readers := map[*flow.Node[site]][]*flow.Node[site]{}
	var pending []*flow.Node[site]
	for _, path := range paths {
		pending = append(pending, g.state.Read(path))
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, from := range pending[0].From() {
			if readers[from] == nil {
				pending = append(pending, from)
			}
			readers[from] = append(readers[from], pending[0])
		}
	}
	return readers
}

// reached is a site of a slice, with the path that it bears on.
type reached struct {
	*site
	feeds string
}

// slice returns, in written order, the sites that the paths depend on, each with the first path that does.
// It does not enter the closed nodes.
func (g *graph) slice(paths []string, closed, seen visited) (found []reached) {
	for _, path := range paths {
		for s := range g.state.Read(path).UpstreamBeyond(closed, seen) {
			if s.what != "" {
				found = append(found, reached{s, path})
			}
		}
	}
	slices.SortFunc(found, inOrder)
	return found
}

func inOrder(x, y reached) int { return cmp.Compare(x.order, y.order) }

// firstDifference returns the first site at which two slices part, and what the new one does to it. The verb is empty if they agree.
func firstDifference(before, after []reached, twins pairing) (verb string, first reached) {
	same := 0
	for same < min(len(before), len(after)) && twins.match(before[same].site, after[same].site) {
		same++
	}
	switch {
	case same == len(before) && same == len(after):
		return "", reached{}
	case len(after) < len(before):
		return "removes", before[same]
	}
	return "adds or changes", after[same]
}

// pairing holds, both ways round, which site of one program stands for which of the other. Shapes alone would not tell
// `IF c THEN { a, b }` from `IF c THEN a, IF c THEN b`, which differ when `a` changes `c`.
type pairing struct {
	settled map[*site]*site // by the comparison that this one goes on from
	found   map[*site]*site
}

func newPairing(settled map[*site]*site) pairing { return pairing{settled, map[*site]*site{}} }

func (p pairing) twin(s *site) *site { return cmp.Or(p.settled[s], p.found[s]) }

func (p pairing) match(old, now *site) bool {
	for ; old != nil && now != nil; old, now = old.under, now.under {
		if p.twin(old) != nil || p.twin(now) != nil {
			return p.twin(old) == now
		}
		if old.shape != now.shape {
			return false
		}
		p.found[old], p.found[now] = now, old
	}
	return old == now
}
