package check

// Both of these mistakes leave an agent waiting for a value that never comes, so the verifier holds T2 back for them.

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// hiddenOutputs reports W220. A belief that the program also writes is taken for a variable of its own.
func hiddenOutputs(p *pass) {
	for _, belief := range p.Beliefs {
		name := belief.Path.Name
		path := p.Paths.Find(name)
		if path == nil || path.Written&program.Returned == 0 || !p.read[name] || !p.neverChanges(path) {
			continue
		}
		f := p.report("W220", belief.Path, "the belief `%s` hides the output of the same name, so the program never sees that", name).
			help("rename the belief, or copy the output into it with SET")
		for _, writer := range path.Writers {
			if writer.Kind == program.Returned {
				f.note(writer.Span, "the output is declared here")
			}
		}
	}
}

// neverChanges reports whether all that writes a belief, besides outputs, gives it the value that it starts with.
func (p *pass) neverChanges(path *program.Path) bool {
	if path.Written&^(program.Believed|program.Returned|program.Assigned) != 0 {
		return false
	}
	texts := map[string]bool{}
	for _, writer := range path.Writers {
		if writer.Kind != program.Returned {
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
