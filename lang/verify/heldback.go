package verify

// This file is the part of T4 that tells a rule which holds the model back from one that the program always meets.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// heldBack reports whether the ALLOW rules can refuse each written call whatever the model answers. A rule that the
// program's own flags or the call's own constants meet is open from the start, and holds nothing back.
func (v *verifier) heldBack(t *Theorem, at ast.Node, graph *flow.AgentInfluence, call *model.CallScope) bool {
	counts, sites := v.beyondTheModel(graph, call), v.byTool[call.Name]
	if len(sites) == 0 {
		return v.bounded(t, at, call, counts, v.firstFlags(call, nil))
	}
	for _, site := range sites {
		given := v.firstFlags(call, v.statementsBefore(site))
		for _, arg := range site.Scope.Args {
			constants := arg.Constants()
			if len(constants) > 0 && len(constants) == len(arg.Cases) {
				given = v.And(given, v.oneOf(call.Arg(arg.Name).Value, constants))
			}
			v.relyOn(arg.Value)
		}
		if !v.bounded(t, at, call, counts, given) {
			return false
		}
	}
	return true
}

// statementsBefore returns the outermost statements that come before a call in its body.
func (v *verifier) statementsBefore(site *model.Site) []ast.Stmt {
	if site.Agent != v.Agent {
		return nil
	}
	call := site.Node.Where()
	holdsCall := func(stmt ast.Stmt) bool { return stmt.Where().Start <= call.Start && call.End <= stmt.Where().End }
	for _, body := range v.Agent.Bodies {
		i := slices.IndexFunc(body.Stmts, holdsCall)
		if i >= 0 {
			return body.Stmts[:i]
		}
	}
	return nil
}

// firstFlags says that the flags and counters which the ALLOW rules read have their first values, after some statements.
func (v *verifier) firstFlags(call *model.CallScope, after []ast.Stmt) formula {
	all := always
	for _, rule := range v.permissions(call.Name) {
		for read := range ast.Reads(rule.Guard) {
			first := v.firstValue(read.Name, after)
			if first != nil && call.Arg(read.Name).Name == "" {
				all = v.And(all, v.Test(call, symbolic.ThreeValued, &ast.Binary{Op: ast.Eq, X: read, Y: first}).True)
			}
		}
	}
	return all
}

// firstValue returns the constant that the last of some statements sets a path to, or else its BELIEF.
// It returns nil if there is neither, or if a sensor or another path may fill the path.
func (v *verifier) firstValue(name string, after []ast.Stmt) ast.Expr {
	inState := func(read string) bool { return isState(v.Agent, read) }
	for _, stmt := range slices.Backward(after) {
		set, ok := stmt.(*ast.Assign)
		if ok && set.Target.Name == name && !readsAny(set.Value, inState) {
			return set.Value
		}
	}
	path := v.Agent.Paths.Find(name)
	if path == nil || path.Written&program.Observed != 0 {
		return nil
	}
	var believed ast.Expr
	for _, writer := range path.Writers {
		if readsAny(writer.Value, func(read string) bool { return read != name && inState(read) }) {
			return nil
		}
		if writer.Kind == program.Believed {
			believed = writer.Value
		}
	}
	return believed
}
