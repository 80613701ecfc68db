package impact

import (
	"slices"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
)

// Version is an agent or a delegate on one side of a change.
type Version struct {
	Agent     *program.Agent
	Charter   *constitution.Constitution
	Delegated bool
	// IsSetting reports whether a path is a BELIEF that nothing overwrites, whose value the comparison of the rules takes in.
	IsSetting func(path string) bool
}

// Hosts is what the two host files bring to a change.
type Hosts struct {
	Old, New Bindings
	Cells    bool // some values are cells of a table, and are read as the program uses them
	Changes  []HostChange
}

// HostChange is a setting in which the host files differ. One that is of no path, tool or oracle bears on everything.
type HostChange struct {
	Words      string
	Path, Tool string
	Oracle     bool
}

// Change is two versions of a program, surveyed whole.
type Change struct {
	before, after        side
	twins                pairing          // of the common sites
	commonCause          string           // the first difference among those
	called, calledBefore map[string]bool  // the tools that each version calls somewhere
	callSites            map[string]sites // the statements of the new version that call each tool
	unchanged            bool             // nothing differs that bears on any call

	readers func() map[*flow.Node[site]][]*flow.Node[site] // what each node of the new version feeds
}

// side is the graph of one version. The slice that every call shares is taken once, so that a tool costs only what is its own.
type side struct {
	*graph
	common []reached
	passed visited // on the way to those
}

func newSide(all sites) side {
	s := side{graph: link(all), passed: make(visited, len(all))}
	s.common = s.slice([]string{pacePath, program.AnyPath}, nil, s.passed)
	return s
}

// own returns the sites that a path depends on besides the common ones.
func (s side) own(path string) []reached { return s.slice([]string{path}, s.passed, visited{}) }

// rank counts the common sites that stand before one.
func (s side) rank(r reached) int {
	rank, _ := slices.BinarySearchFunc(s.common, r, inOrder)
	return rank
}

// Compare surveys two versions of a program. Their rules are left to the caller, which proves that they hold for any value of what
// they read. What the old ones read must then be as it was.
func Compare(old, new []Version, hosts Hosts) *Change {
	before, after := surveyWhole(old, hosts.Old, hosts.Cells), surveyWhole(new, hosts.New, hosts.Cells)
	c := &Change{called: after.written(), calledBefore: before.written()}
	c.callSites = after.byCallee()
	ruleReads := c.ruleReads(old, new) // these only pass a dependence on, so both graphs can hold them
	c.before = newSide(slices.Concat(before, ruleReads))
	c.after = newSide(slices.Concat(hostSites(hosts.Changes), after, ruleReads))
	c.readers = sync.OnceValue(func() map[*flow.Node[site]][]*flow.Node[site] {
		return c.after.readers(calledRoot, ruledRoot, untilPath)
	})
	c.twins = newPairing(nil)
	c.commonCause = wordDifference(firstDifference(c.before.common, c.after.common, c.twins))
	c.unchanged = c.difference(calledRoot) == ""
	return c
}

func (all sites) written() map[string]bool {
	paths := map[string]bool{}
	for _, s := range all {
		for _, path := range s.writes {
			paths[path] = paths[path] || s.what != ""
		}
	}
	return paths
}

func (all sites) byCallee() map[string]sites {
	calls := map[string]sites{}
	for _, s := range all {
		if s.call != nil {
			calls[s.call.tool] = append(calls[s.call.tool], s)
		}
	}
	return calls
}

// ruleReads ties each tool to what its old rules read of the state. Tallies are left to the caller, which proves
// which way a changed figure moves a rule.
func (c *Change) ruleReads(old, new []Version) (all sites) {
	for _, v := range old {
		s := newSurveyor(v.Agent, nil, Bindings{})
		s.noteAttestations()
		settled := func(path string) bool { return isSettled(path, v, new) }
		for _, rule := range v.Agent.Policy.Rules {
			reads := slices.DeleteFunc(slices.Clone(s.reads[rule]), settled)
			if slices.Contains(reads, "action.confidence") {
				reads = append(reads, "confidence")
			}
			for _, target := range rule.Targets {
				tool := v.Agent.ToolNamed[target.Text]
				isArgument := func(path string) bool { return tool != nil && program.InputNamed(tool, path) != nil }
				state := slices.DeleteFunc(slices.Clone(reads), isArgument)
				if slices.Contains(state, senderPath) && c.onlyHandlersCall(target.Text, new) {
					// Who sent the message at hand belongs to the call, as its arguments do.
					state = slices.DeleteFunc(state, func(path string) bool { return path == senderPath })
					all = append(all, &site{reads: []string{senderPath}, writes: []string{calledPath(target.Text)}})
				}
				all = append(all, &site{reads: state, writes: []string{ruledPath(target.Text)}})
			}
		}
	}
	// A rule of the constitution may read `action.confidence` too.
	return append(all, &site{reads: []string{"confidence"}, writes: []string{ruledPath(ast.EveryTool)}})
}

// isSettled reports whether a path is a setting of an agent in both versions, with the same confidence.
func isSettled(path string, old Version, new []Version) bool {
	if !old.IsSetting(path) {
		return false
	}
	twin := slices.IndexFunc(new, func(n Version) bool { return n.Agent.Name.Text == old.Agent.Name.Text })
	return twin >= 0 && new[twin].IsSetting(path) && confidence(old.Agent, path) == confidence(new[twin].Agent, path)
}

const senderPath = "message.from"

// onlyHandlersCall reports whether each call of a tool stands in a handler of a message, in an agent that is no delegate.
func (c *Change) onlyHandlersCall(tool string, versions []Version) bool {
	calledElsewhere := func(v Version) bool {
		isUndo := func(other *ast.Tool) bool { return other.Undo.Text == tool }
		declares := v.Agent.ToolNamed[tool] != nil
		return declares && (v.Delegated || v.Agent.Planner != nil || slices.ContainsFunc(v.Agent.Tools, isUndo))
	}
	outside := func(s *site) bool { return !s.call.inHandler }
	return len(c.callSites[tool]) > 0 && !slices.ContainsFunc(c.callSites[tool], outside) && !slices.ContainsFunc(versions, calledElsewhere)
}

// confidence is that of a setting. A field of one has none.
func confidence(a *program.Agent, path string) float64 {
	at := slices.IndexFunc(a.Beliefs, func(b *ast.Belief) bool { return b.Path.Name == path })
	if at < 0 {
		return 0
	}
	return a.Beliefs[at].Confidence.Value
}

// hostSites stand in the new version alone, so that any slice which reaches one differs.
func hostSites(changes []HostChange) (all sites) {
	for _, change := range changes {
		writes := []string{program.AnyPath}
		switch {
		case change.Path != "":
			writes = []string{change.Path, "sensors." + change.Path, seenPath}
		case change.Tool != "":
			writes = []string{calledPath(change.Tool)}
		case change.Oracle:
			writes = []string{oraclePath}
		}
		all = append(all, &site{words: change.Words, what: aHostSetting, shape: ShapeOf(change.Words), writes: writes})
	}
	return all
}

const aHostSetting = "a setting of the host file"

// Calls reports whether the new version calls a tool, or makes a delegation, anywhere.
func (c *Change) Calls(tool string) bool { return c.called[calledPath(tool)] }

// Drops reports whether only the old version calls a tool.
func (c *Change) Drops(tool string) bool { return c.calledBefore[calledPath(tool)] && !c.Calls(tool) }

// Cause words the first difference, other than in the rules, that may bear on the calls of a tool. It is empty if there is none.
func (c *Change) Cause(tool string) string {
	if c.unchanged {
		return ""
	}
	return c.difference(calledPath(tool))
}

func (c *Change) difference(called string) string {
	if c.commonCause != "" {
		return c.commonCause
	}
	was, is := c.before.own(called), c.after.own(called)
	cause := wordDifference(firstDifference(was, is, newPairing(c.twins.found)))
	if cause != "" {
		return cause
	}
	for i := range is {
		if c.before.rank(was[i]) != c.after.rank(is[i]) {
			return wordDifference("moves", is[i])
		}
	}
	return ""
}

func wordDifference(verb string, first reached) string {
	switch {
	case verb == "":
		return ""
	case first.what == aHostSetting:
		return first.words
	case first.words != "":
		return "the new version changes " + first.words
	}
	return "the new version " + verb + " " + first.place()
}
