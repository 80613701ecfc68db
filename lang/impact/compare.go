package impact

import (
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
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
	before, after        *graph
	called, calledBefore map[string]bool // the tools that each version calls somewhere
	unchanged            bool            // nothing differs that bears on any call
}

// Compare surveys two versions of a program. Their rules are left to the caller, which proves that they hold for any value of what
// they read. What the old ones read must then be as it was.
func Compare(old, new []Version, hosts Hosts) *Change {
	before, after := surveyWhole(old, hosts.Old, hosts.Cells), surveyWhole(new, hosts.New, hosts.Cells)
	c := &Change{called: after.written(), calledBefore: before.written()}
	before, after = slices.Concat(before, ruleReads(old, new)), slices.Concat(hostSites(hosts.Changes), after, ruleReads(old, new))
	c.before, c.after = link(before), link(after)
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

// ruleReads ties each tool to what its old rules read of the state.
func ruleReads(old, new []Version) (all sites) {
	for _, v := range old {
		s := newSurveyor(v.Agent, nil, Bindings{})
		s.noteAttestations()
		twin := slices.IndexFunc(new, func(n Version) bool { return n.Agent.Name.Text == v.Agent.Name.Text })
		settled := func(path string) bool {
			inBoth := twin >= 0 && v.IsSetting(path) && new[twin].IsSetting(path)
			return inBoth && confidence(v.Agent, path) == confidence(new[twin].Agent, path)
		}
		for _, rule := range v.Agent.Policy.Rules {
			reads := slices.DeleteFunc(slices.Clone(s.reads[rule]), settled)
			if slices.Contains(reads, "action.confidence") {
				reads = append(reads, "confidence")
			}
			for _, target := range rule.Targets {
				tool := v.Agent.ToolNamed[target.Text]
				isArgument := func(path string) bool { return tool != nil && program.InputNamed(tool, path) != nil }
				state := slices.DeleteFunc(slices.Clone(reads), isArgument)
				all = append(all, &site{reads: state, writes: []string{ruledPath(target.Text)}})
			}
		}
	}
	// A rule of the constitution may read `action.confidence` too.
	return append(all, &site{reads: []string{"confidence"}, writes: []string{ruledPath(ast.EveryTool)}})
}

func confidence(a *program.Agent, path string) float64 {
	return a.Beliefs[slices.IndexFunc(a.Beliefs, func(b *ast.Belief) bool { return b.Path.Name == path })].Confidence.Value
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
	roots := []string{called, pacePath, program.AnyPath}
	verb, first := firstDifference(c.before.slice(roots), c.after.slice(roots))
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

// Refusal is what a program may do otherwise once a call of one tool is refused.
//
// It leaves out that the run may then last longer, try the same plans again and have more money left, as after any refusal.
type Refusal struct {
	after   *graph
	tool    string
	retries visited
}

// Refusing returns what follows from a refusal of the tool in the new version.
func (c *Change) Refusing(tool string) Refusal {
	g := c.after
	r := Refusal{after: g, tool: tool, retries: visited{g.state.At(pacePath): true, g.state.At(booksPath): true}}
	for s := range g.search([]string{calledPath(tool)}, r.barriers()) {
		if s.trigger {
			r.retries[g.nodes[s]] = true
		}
	}
	return r
}

func (r Refusal) barriers() visited { return maps.Clone(r.retries) }

// MovesRulesOf reports whether the refusal may change what the rules of another tool read.
func (r Refusal) MovesRulesOf(tool string) bool {
	return r.reaches(ruledPath(tool), ruledPath(ast.EveryTool))
}

// MovesCallsOf reports whether the refusal may change when another tool is called, or with what.
func (r Refusal) MovesCallsOf(tool string) bool { return r.reaches(calledPath(tool)) }

func (r Refusal) reaches(paths ...string) bool {
	seen := r.barriers()
	r.after.search(paths, seen)
	return seen[r.after.state.At(calledPath(r.tool))]
}
