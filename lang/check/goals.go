package check

// Both of these mistakes leave an agent waiting for a value that never comes, so the verifier holds T2 back for them.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// outputs are the ways in which a call or a delegation gives a path a value.
const outputs = program.Returned | program.Delegated

// hiddenOutputs reports W220. A belief that the program also writes is taken for a variable of its own.
func hiddenOutputs(p *pass) {
	reported := once[string]{}
	examine := func(hider *ast.Path, what, help string) {
		path := p.Paths.Find(hider.Name)
		if path == nil || path.Written&outputs == 0 || !p.read[hider.Name] || !p.neverChanges(path) || !reported.first(hider.Name) {
			return
		}
		// A delegate's result under its full name is a local, which comes before a belief and replaces what was SET.
		if path.Written&program.Delegated != 0 && !bare(hider.Name) {
			return
		}
		f := p.report("W220", hider, "the %s `%s` hides the output of the same name, so the program never sees that", what, hider.Name).
			help("%s", help)
		for _, writer := range path.Writers {
			if writer.Kind&outputs != 0 {
				f.note(writer.Span, "the output is declared here")
			}
		}
	}
	for _, belief := range p.Beliefs {
		examine(belief.Path, "belief", "rename the belief, or copy the output into it with SET")
	}
	for set := range program.StatementsOf[*ast.Assign](p.Agent) {
		if p.isPreset(set) {
			examine(set.Target, "variable", "remove this SET, or read the output under its tool's name")
		}
	}
}

// isPreset reports whether a SET gives a constant to a path ahead of each call that is written to return it. One that
// comes later may be meant to replace the output.
func (p *pass) isPreset(set *ast.Assign) bool {
	path := p.Paths.Find(set.Target.Name)
	if path == nil || path.Written&program.Returned == 0 {
		return false
	}
	if _, isConstant := expr.ConstantIn(nil, set.Value, p.Paths.Variable); !isConstant {
		return false
	}
	isTarget := func(output *ast.Field) bool { return strings.HasSuffix("."+set.Target.Name, "."+output.Name.Text) }
	for call := range program.StatementsOf[*ast.Call](p.Agent) {
		tool := p.ToolNamed[call.Tool.Text]
		if tool == nil || call.Where().Start > set.Where().Start {
			continue
		}
		if slices.ContainsFunc(tool.Outputs, isTarget) {
			return false
		}
	}
	return true
}

// neverChanges reports whether all that writes a path, besides outputs, gives it the value that it starts with.
func (p *pass) neverChanges(path *program.Path) bool {
	if path.Written&^(program.Believed|outputs|program.Assigned) != 0 {
		return false
	}
	texts := map[string]bool{}
	for _, writer := range path.Writers {
		if writer.Kind&outputs == 0 {
			texts[p.text(writer.Value)] = true
		}
	}
	return len(texts) == 1
}

// undefinedGoals reports W221.
func undefinedGoals(p *pass) {
	var aims []ast.Expr
	for _, goal := range p.Goals {
		aims = append(append(aims, goal.Cond), goal.Targets...)
	}
	if p.Planner != nil {
		aims = append(aims, p.Planner.Achieve...)
	}
	reported := once[string]{}
	for _, aim := range aims {
		for _, path := range p.undefinedIn(aim) {
			if reported.first(path.Name) {
				p.report("W221", path, "nothing can define `%s`, so this goal is never met", path.Name).within(aim).
					help("observe it, set it by an EFFECT or a SET, or hand it over as a DELEGATE's INPUT").
					suggest(path.Name, p.definableNames)
			}
		}
	}
}

// undefinedIn lists the paths of a goal that have no source. A bare name counts only where it cannot be meant as a symbol:
// on the left of a comparison with a constant, or of an ordering.
func (p *pass) undefinedIn(aim ast.Expr) (paths []*ast.Path) {
	for path := range ast.Reads(aim) {
		if !bare(path.Name) && !definable(p.Agent, path.Name) {
			paths = append(paths, path)
		}
	}
	unbound := func(name string) bool {
		return bare(name) && !holdsValue(p.Agent, name) && p.HypothesisNamed[name] == nil
	}
	for test := range binaries(aim) {
		left, isBare := bareName(test.X)
		if !isBare || !test.Op.Compares() || p.anyNameMayHold() {
			continue
		}
		_, isLevel := value.LevelNamed(left.Name)
		isOrdered := test.Op.Orders() && !isLevel && unbound(left.Name)
		if isOrdered || firstRead(test, func(name string) bool { return !unbound(name) }) == nil {
			paths = append(paths, left)
		}
	}
	return paths
}
