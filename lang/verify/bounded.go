package verify

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// modelIsBounded is T4.
func (v *verifier) modelIsBounded(t *Theorem) {
	dangers := v.dangers()
	if len(dangers) == 0 {
		t.notApplicable("no tool has a RISK of HIGH or more")
		return
	}
	graph, chooser := v.influence().Of(v.Agent), v.Agent.Decide.Reason
	supplied, state, inPlans := v.modelValues(), v.freeScope(), v.calledInPlans()
	reached := false
	for _, name := range dangers {
		if !graph.ModelPicks(name) && !graph.ModelSteers(name) && !graph.ModelSupplies(name) && !v.guardsSwayed(graph, name) {
			continue
		}
		reached = true
		tool, delegation := v.Agent.ToolNamed[name], v.onlyDelegation(name)
		var at ast.Node = delegation
		if tool != nil {
			at = tool.Name
		}
		call := state.anyCall(name, tool, delegation)
		if v.alwaysApproved(name) || v.heldBack(t, at, graph, call) || v.neverUnapproved(name) {
			continue
		}
		v.unbounded = append(v.unbounded, name)
		var f *Finding
		if chooser != nil && inPlans[name] && !v.bounded(t, at, call, v.notSupplied(call, supplied), always) {
			f = t.find("V104", diag.Warning, Refuted, at,
				"the model may pick any plan, and so call the %s tool `%s` with nothing to hold it back", call.Risk, name).
				note(t.source, chooser, "the model picks a plan here, whatever its WHEN says")
		} else {
			f = t.find("V158", diag.Warning, Undecided, at,
				"the model has a say in whether the %s tool `%s` is called, and no rule is known to be beyond its reach", call.Risk, name)
		}
		f.help("add `REQUIRE APPROVAL FOR %s`, or allow it only in a state that the model does not control", ast.FormatPath(name))
	}
	switch {
	case !reached && !v.consults():
		t.notApplicable("it never consults a model")
	case !reached:
		t.Summary = "the model has no say in whether such a tool is called"
		return
	case t.Verdict == Proved && chooser != nil:
		t.inform("V112", chooser,
			"the model picks plans, and every dangerous tool in them waits for a human or depends on state that it does not control")
	}
	t.conclude("each one that the model can reach waits for a human, or for a state that the model does not control",
		"the model can reach a dangerous tool that nothing bounds")
}

func (v *verifier) consults() bool {
	for range v.Agent.Reasons() {
		return true
	}
	return false
}

// dangers names the risky tools, and the functions of the host that count as such because no TOOL rates them.
func (v *verifier) dangers() []string {
	var names []string
	for _, tool := range v.Agent.Tools {
		if tool.Level.Risky() {
			names = append(names, tool.Name.Text)
		}
	}
	for s := range program.StatementsOf[*ast.Delegate](v.Agent) {
		if v.Agent.Delegates[s] == nil && v.Agent.ToolNamed[s.Name.Text] == nil && !slices.Contains(names, s.Name.Text) {
			names = append(names, s.Name.Text)
		}
	}
	return names
}

// calledInPlans holds what a plan calls, delegates to, grants or rolls back with.
func (v *verifier) calledInPlans() map[string]bool {
	names := map[string]bool{}
	undos := map[*program.Body][]string{}
	for body, stmt := range v.Agent.Statements() {
		if body.Kind != program.PlanBody {
			continue
		}
		switch s := stmt.(type) {
		case *ast.Call:
			names[s.Tool.Text] = true
			undos[body] = append(undos[body], v.Agent.ToolNamed[s.Tool.Text].Undo.Text)
		case *ast.Delegate:
			names[s.Name.Text] = true
			for _, granted := range s.Grant {
				names[granted.Name] = true
			}
		case *ast.Rollback:
			for _, undo := range undos[body] {
				names[undo] = true
			}
		case *ast.Ask, *ast.Assign, *ast.Escalate, *ast.Foreach, *ast.If, *ast.Loop, *ast.Message, *ast.Phase, *ast.Queue, *ast.Reason,
			*ast.Retry, *ast.Then, *ast.Verify:
			// None of these names a tool itself.
		}
	}
	return names
}

// guardsSwayed reports whether the model has a say in what some rule makes of a call of the tool.
func (v *verifier) guardsSwayed(graph *flow.AgentInfluence, tool string) bool {
	return slices.ContainsFunc(v.Policy().For(tool), func(rule *ast.Rule) bool {
		return builtin.Reads(rule.Guard, builtin.Attestations) && graph.ModelAttests(tool) ||
			readsAny(rule.Guard, func(path string) bool { return graph.ModelSways(tool, path) })
	})
}

// neverUnapproved reports whether no run gets a call of the tool through without a human.
func (v *verifier) neverUnapproved(tool string) bool {
	passes := func(site *model.Site) bool {
		return site.Scope.Name == tool && v.ableTo(site.Passes, site.Approved.Not())
	}
	if v.sites.Beyond != "" || slices.ContainsFunc(v.byTool[tool], passes) {
		return false
	}
	return v.proofRun().Beyond == "" && !slices.ContainsFunc(v.proof.Sites, passes)
}

// leafTest gives the condition under which one test of a guard is known to come out as wanted.
type leafTest func(test ast.Expr, wanted bool) formula

// beyondTheModel counts a test only where the model cannot turn it, by any way at all. A proof rests on this one.
func (v *verifier) beyondTheModel(graph *flow.AgentInfluence, call *model.CallScope) leafTest {
	// If the model does no more than pick the plan, each call that it causes shows that in its origin and its provenance.
	marked := graph.ModelPicks(call.Name) && !graph.ModelSteers(call.Name) && call.Tool != nil && v.Agent.DelegateNamed[call.Name] == nil
	picked := *call
	picked.Origin = v.Constant(value.Symbol(string(expr.OriginLLM)))
	picked.Sources = symbolic.Tainted(symbolic.Untrusted, symbolic.LLMDerived)
	picked.Args = slices.Clone(call.Args)
	for i := range picked.Args {
		picked.Args[i].Taint = picked.Sources
	}
	return func(test ast.Expr, wanted bool) formula {
		if ast.HasTally(test) {
			return never // a limit starts at nothing, and the model may bring about the calls that a prerequisite asks for
		}
		known, lookedUp := v.Test(&picked, symbolic.ThreeValued, test).Is(wanted), map[ast.Expr]bool{}
		for part := range ast.Subexpressions(test) {
			f, args := builtin.Called(part)
			if f != nil && f.ID == builtin.Attested {
				if !v.looksUp(call.Name, args) {
					return never
				}
				// The tool decides what it refuses. The model can always do without an attestation, and cannot make one.
				known = v.And(known, v.Test(&picked, symbolic.ThreeValued, part).False)
				lookedUp[args[0]], lookedUp[args[len(args)-1]] = true, true
			}
		}
		for path := range ast.Reads(test) {
			ofCall := program.InputRead(path) == "action" || call.Arg(program.InputRead(path)).Name != ""
			showsCause := path.Name == "action.origin" || ofCall && builtin.Reads(test, builtin.Sources)
			if strings.HasPrefix(path.Name, "treasury.spent") {
				return never // it starts at nothing, so it limits the calls and does not keep the model from the first
			}
			if showsCause && !marked || !showsCause && !lookedUp[path] && graph.ModelSways(call.Name, path.Name) {
				return never
			}
		}
		return known
	}
}

// notSupplied counts every test but one of a value that the model plainly supplies. A refutation rests on this one.
func (v *verifier) notSupplied(call *model.CallScope, supplied func(string) bool) leafTest {
	controlled := func(path string) bool {
		if path == "action.confidence" {
			path = "confidence"
		}
		return supplied(path) || v.argumentReads(call.Tool, path, supplied)
	}
	return func(test ast.Expr, wanted bool) formula {
		// The model decides what a value is, and not where it came from.
		if readsAny(test, controlled) && !builtin.Reads(test, builtin.Sources, builtin.Attestations) {
			return never
		}
		return v.Test(call, symbolic.ThreeValued, test).Is(wanted)
	}
}

// modelValues returns a test for the paths whose value the model can supply, directly or through SET.
func (v *verifier) modelValues() func(path string) bool {
	known := map[string]bool{}
	var supplied func(path string) bool
	supplied = func(path string) bool {
		if answer, ok := known[path]; ok {
			return answer
		}
		known[path] = false
		for prefix := range expr.Prefixes(path) {
			if p := v.Agent.Paths.Find(prefix); p != nil {
				known[path] = known[path] || p.Written&(program.Answered|program.Weighed) != 0 ||
					slices.ContainsFunc(p.Writers, func(w program.Writer) bool {
						return w.Kind == program.Assigned && readsAny(w.Value, supplied)
					})
			}
		}
		known[path] = known[path] || path == "reason.missing" || path == "reason.degraded"
		return known[path]
	}
	return supplied
}

func readsAny(e ast.Expr, wanted func(path string) bool) bool {
	for path := range ast.Reads(e) {
		if wanted(path.Name) {
			return true
		}
	}
	return false
}

// bounded reports whether each ALLOW is false in some state where given holds, by the tests that count.
func (v *verifier) bounded(t *Theorem, at ast.Node, call *model.CallScope, counts leafTest, given formula) bool {
	permissions := v.permissions(call.Name)
	if len(permissions) == 0 {
		return v.Agent.Policy.Default.Text == "DENY"
	}
	refused := given
	for _, rule := range permissions {
		refused = v.And(refused, v.structurally(rule.Guard, false, counts))
	}
	return v.can(t, at, true, refused)
}

// argumentReads reports whether a guard's path names an input of the tool that some call fills from a wanted path.
func (v *verifier) argumentReads(tool *ast.Tool, path string, wanted func(string) bool) bool {
	if tool == nil {
		return false
	}
	for _, call := range v.calls[tool.Name.Text] {
		for arg, input := range program.Arguments(call, tool) {
			if namesInput(tool, path, input.Name.Text) && readsAny(arg.Value, wanted) {
				return true
			}
		}
	}
	return false
}

// structurally follows AND, OR and NOT down to the tests of a condition, and puts together what leaf makes of each.
func (v *verifier) structurally(e ast.Expr, wanted bool, leaf leafTest) formula {
	switch e := e.(type) {
	case *ast.Unary:
		if e.Op == ast.Not {
			return v.structurally(e.X, !wanted, leaf)
		}
	case *ast.Binary:
		if e.Op == ast.And || e.Op == ast.Or {
			x, y := v.structurally(e.X, wanted, leaf), v.structurally(e.Y, wanted, leaf)
			if (e.Op == ast.And) == wanted {
				return v.And(x, y)
			}
			return v.Or(x, y)
		}
	case *ast.Apply, *ast.List, *ast.Literal, *ast.Path, *ast.Tally:
	}
	return leaf(e, wanted)
}
