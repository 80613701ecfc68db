package check

import (
	"cmp"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// definable reports whether anything in the agent or the runtime can give a path a value.
func definable(a *program.Agent, name string) bool {
	if _, published := a.Published(name); published || a.Paths.Written(name) != 0 || isDerived(a, name) {
		return true
	}
	name = strings.TrimPrefix(name, "action.args.")
	for above := name; above != ""; above = parentOf(above) {
		if a.Parameters[above] != 0 {
			return true
		}
	}
	return fieldOf(a, name, ^program.WriterKind(0))
}

// isDerived reports whether the runtime makes a path from a belief, a side effect, a payload or shared memory.
func isDerived(a *program.Agent, name string) bool {
	const believable = program.Observed | program.Believed | program.Effected | program.Explained
	switch root := rootOf(name); {
	case root == "SHARED", root == "payload" && len(a.Events)+len(a.OnMessages) > 0:
		return true
	case strings.HasSuffix(name, ".confidence"):
		return a.Paths.Written(parentOf(name))&believable != 0
	}
	delegate := a.DelegateNamed[rootOf(name)] // a function of the host may return keys beyond EXPECT
	return delegate != nil && delegate.Agent.Text == "" && !bare(name)
}

// fieldOf reports whether a path lies inside a record or a list that one of the kinds of writer may store.
func fieldOf(a *program.Agent, name string, kinds program.WriterKind) bool {
	const typed = program.Answered | program.Weighed | program.Returned
	for above := parentOf(name); above != ""; above = parentOf(above) {
		path := a.Paths.Find(above)
		if path == nil || path.Written&kinds == 0 {
			continue
		}
		if path.Written&^typed != 0 || path.Type == value.TypeAny || path.Type == value.TypeList {
			return true
		}
	}
	return false
}

// undefinedPaths reports W202. Outside the policy and the claims, where such a path only fails to hold,
// it speaks only when a near name shows a slip of the pen.
func undefinedPaths(p *pass) {
	blamed := map[source.Span]bool{}
	for _, d := range p.found {
		blamed[d.Span] = true
	}
	guessed := once[string]{}
	roles := []program.Role{
		program.Guard, program.Claimed, program.Trigger, program.Branch, program.Verified, program.Condition, program.Aim,
	}
	for use := range p.uses(roles...) {
		for path := range ast.Reads(use.Expr) {
			_, countsApprovers := ast.ApproversOf(path.Name)
			switch name := path.Name; {
			case countsApprovers && use.Role == program.Guard:
				p.report("W202", path, "the policy decides before anybody approves, so `%s` is always 0 here", name).within(use.Owner).
					help("use REQUIRE APPROVAL with BY; `action.approvers` is for PROVE")
			case name == "action.approved" && use.Role == program.Guard:
				p.report("W202", path, "the policy decides before anybody approves, so `action.approved` is always false here").
					within(use.Owner).
					help("use REQUIRE APPROVAL; `action.approved` is for PROVE")
			case p.isFieldOfScalar(use, name):
				p.report("W202", path, "`%s` is a field of an input that has none, so it is always unknown", name).within(use.Owner).
					help("only a record or a list has fields; compare the input as a whole, or test a text with `matches`")
			case bare(name) || blamed[path.Span] || definable(p.Agent, name):
			case use.Role == program.Guard || use.Role == program.Claimed:
				p.report("W202", path, "nothing can define `%s`, so it is always unknown", name).within(use.Owner).
					help("observe it, or declare it as a belief").suggest(name, p.definableNames)
			case len(guessed) < maxSuggestions && guessed.first(name) && diag.Nearest(name, p.definableNames()) != "":
				p.report("W202", path, "nothing can define `%s`", name).within(use.Owner).suggest(name, p.definableNames)
			}
		}
	}
}

// isFieldOfScalar reports whether a rule or a claim reads a path such as `start.hour`, where `start` is a String input.
func (p *pass) isFieldOfScalar(use program.Use, name string) bool {
	below := strings.TrimPrefix(name, ast.Arguments+".")
	_, isPublished := p.Published(name)
	if bare(below) || p.Paths.Written(name) != 0 || p.Parameters[below] != 0 || isPublished {
		return false
	}
	types, always := p.parameterTypes(use, rootOf(below))
	return p.IsGuard && always && types&(program.TypesOf(value.TypeAny)|program.TypesOf(value.TypeList)) == 0
}

// alwaysExempt reports whether a path belongs to a family that the runtime keeps.
func (p *pass) alwaysExempt(name string) bool {
	switch rootOf(name) {
	case "sensors", "tools", "planner", "last_action", "answer", "memory", "action", "P", "SHARED":
		return true
	case "clock", "treasury", "strategy", "lineage":
		_, published := p.Published(name)
		return published
	}
	return name == "reason.degraded"
}

// surelyDefined reports W135.
func surelyDefined(p *pass) {
	for _, body := range p.Bodies {
		if body.Kind == program.FailureBody {
			continue
		}
		w := definedWalk{pass: p, handles: body.Handles(), loopVariables: map[string]int{}}
		w.state.outside = func(name string) bool { return p.Paths.Written(name)&(program.Observed|program.Believed) != 0 }
		w.trigger(body.When)
		if body.Kind == program.RuleBody {
			rule := body.Stmts[0].(*ast.If)
			w.trigger(rule.Cond)
			w.walk(rule.Then)
		} else {
			w.walk(body.Stmts)
		}
	}
}

type definedWalk struct {
	*pass
	state         flowState[bool]
	handles       bool
	loopVariables map[string]int
}

func (w *definedWalk) doubtful(name string) bool {
	root := rootOf(name)
	return !bare(name) && !w.state.get(name) && !w.alwaysExempt(name) && w.loopVariables[root] == 0 && (root != "payload" || !w.handles)
}

func (w *definedWalk) trigger(condition ast.Expr) {
	dotted := func(e ast.Expr) *ast.Path {
		if path, ok := e.(*ast.Path); ok && !bare(path.Name) {
			return path
		}
		return nil
	}
	for e := range binaries(condition) {
		left, right := dotted(e.X), dotted(e.Y)
		if path := cmp.Or(left, right); e.Op == ast.Ne && (left == nil) != (right == nil) && w.doubtful(path.Name) {
			f := w.report("W135", path, "`%s` may be undefined here, and then `!=` holds", path.Name).within(condition).
				help("observe it or give it a BELIEF, or test with `==` for the value that you want")
			if !definable(w.Agent, path.Name) {
				f.suggest(path.Name, w.definableNames)
			}
		}
	}
}

func (w *definedWalk) walk(stmts []ast.Stmt) {
	for _, stmt := range stmts {
		switch s := stmt.(type) {
		case *ast.Assign:
			w.state.set(s.Target.Name, firstRead(s.Value, w.doubtful) == nil)
		case *ast.Reason:
			for _, field := range s.Fields {
				w.state.set("reason."+field.Name.Text, true)
			}
		case *ast.Then:
			w.walk(s.Body)
		case *ast.If:
			w.trigger(s.Cond)
			w.state.branch(func() { w.walk(s.Then) }, func() { w.walk(s.Else) }, both)
		case *ast.Loop:
			w.state.try(func() { w.walk(s.Body) })
		case *ast.Verify:
			w.state.try(func() { w.walk(s.OnFail) })
		case *ast.Foreach:
			w.loopVariables[s.Var.Text]++
			w.state.try(func() { w.walk(s.Body) })
			w.loopVariables[s.Var.Text]--
		case *ast.Call, *ast.Delegate, *ast.Rollback, *ast.Ask, *ast.Message, *ast.Queue, *ast.Retry, *ast.Escalate, *ast.Phase:
			// This walk asks what is sure to be written. A call may fail, and what ASK writes is exempt anyway.
		}
	}
}
