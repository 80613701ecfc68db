package verify

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// aim is a part of the target that shares no path with the rest, so that its route can be sought alone.
type aim struct {
	target  []ast.Expr
	moves   []*move
	covered map[*ast.Rule][]*move // by each prohibition
	// hazards holds the prohibitions that cover one of its moves, and under which a route remains.
	hazards []*ast.Rule
	// anyState is a state that no run has shaped, and unmet says that the target does not hold there. aftermathOf makes them.
	anyState symbolic.Scope
	unmet    formula
}

// noSilentDeadEnd is T2.
func (v *verifier) noSilentDeadEnd(t *Theorem) {
	target := v.target()
	v.examineDefinitions(t)
	v.examineOtherGoals(t, target)
	if target == nil {
		t.notApplicable("it has no goal to reach")
		t.conclude("", "")
		return
	}
	prohibited := slices.ContainsFunc(v.Agent.Policy.Rules, prohibits)
	if !prohibited && !v.atlas().operators {
		t.notApplicable("its policy has no prohibition, and no tool declares an EFFECT")
		t.conclude("", "")
		return
	}
	aims, routed := v.aims(target), true
	for _, a := range aims {
		routed = v.reach(t, a) && routed
	}
	if routed {
		v.examineProhibitions(t, aims)
	}
	v.doubtRoutes(t)
	end, rest := "the goal", "each prohibition leaves another or an escalation"
	if planner := v.Agent.Planner; planner != nil && len(planner.Achieve) > 0 {
		end = "the planner's ACHIEVE"
	}
	if !prohibited {
		rest = "the policy has no prohibition"
	}
	t.conclude("there is a route to "+end+", and "+rest, "the agent can be left with no way to its goal")
	if len(t.Findings) == 0 && t.Verdict == Undecided {
		t.Summary = "no tool declares an EFFECT, so there are no routes to search"
	}
}

func (v *verifier) target() (target []ast.Expr) {
	if planner := v.Agent.Planner; planner != nil && len(planner.Achieve) > 0 {
		for _, goal := range planner.Achieve {
			target = append(target, conjuncts(goal)...)
		}
		return target
	}
	for _, goal := range v.Agent.Goals {
		if goal.Cond != nil {
			target = append(target, conjuncts(goal.Cond)...)
		}
	}
	return target
}

// aims parts the target by the paths that its conditions depend on, and that the moves for them write.
func (v *verifier) aims(target []ast.Expr) []*aim {
	leader := make([]int, len(target))
	var find func(i int) int
	find = func(i int) int {
		if leader[i] != i {
			leader[i] = find(leader[i])
		}
		return leader[i]
	}
	owner := map[string]int{}
	for i, part := range target {
		leader[i] = i
		moves, paths := v.atlas().relevant(nil, part)
		for _, m := range moves {
			for _, fact := range m.facts {
				paths = append(paths, fact.Path.Name)
			}
		}
		for _, path := range paths {
			if other, shared := owner[path]; shared {
				leader[find(i)] = find(other)
			} else if strings.Contains(path, ".") || v.Agent.Paths.Written(path) != 0 || v.mayBeSupplied(path) {
				owner[path] = i
			}
		}
	}
	var aims []*aim
	byLeader := map[int]*aim{}
	for i, part := range target {
		if byLeader[find(i)] == nil {
			byLeader[find(i)] = &aim{covered: map[*ast.Rule][]*move{}}
			aims = append(aims, byLeader[find(i)])
		}
		byLeader[find(i)].target = append(byLeader[find(i)].target, part)
	}
	for _, a := range aims {
		a.moves, _ = v.atlas().relevant(nil, a.target...)
	}
	return aims
}

// seek looks for a route by the tools that something calls. If there is none, it also tries the others.
func (q *quest) seek(assumption formula) (found *route, uncalled *move) {
	all := q.moves
	q.moves = slices.DeleteFunc(slices.Clone(all), func(m *move) bool { return !m.called })
	found = q.search(assumption)
	if found != nil || len(q.moves) == len(all) {
		return found, nil
	}
	q.moves = all
	found = q.search(assumption)
	if found != nil {
		if i := slices.IndexFunc(found.moves(), func(m *move) bool { return !m.called }); i >= 0 {
			return found, found.moves()[i]
		}
	}
	return found, nil
}

// reach looks for a route with no guard assumed, and reports whether there is one.
func (v *verifier) reach(t *Theorem, a *aim) bool {
	q := &quest{world: v.newWorld(symbolic.Ordinary), target: a.target, moves: a.moves}
	found, uncalled := q.seek(always)
	goal := expr.Excerpt(t.source, a.target[0].Where())
	switch {
	case uncalled != nil:
		t.find("V118", diag.Warning, Undecided, uncalled.tool.Name,
			"the route to `%s` needs `%s`, which no plan calls, and there is no PLANNER", goal, uncalled.tool.Name.Text)
	case found != nil:
	case !v.atlas().operators:
		t.Verdict = t.Verdict.and(Undecided)
	case q.cut:
		t.find("V113", diag.Warning, Undecided, a.target[0], "the search for a route to `%s` was cut short, at %s or %d states",
			goal, diag.Plural(v.Depth, "step"), maxStates)
	default:
		t.find("V106", diag.Error, Refuted, v.hardest(q), "no sequence of tools that the policy allows can bring this goal about").
			help("a goal must follow from some EFFECT, output or assignment, and each step's REQUIRES from the steps before it")
	}
	return found != nil
}

// hardest returns a part of the target that has no route even alone, or else the first.
func (v *verifier) hardest(q *quest) ast.Expr {
	for _, part := range q.target[1:] {
		moves, _ := v.atlas().relevant(nil, part)
		if alone := (&quest{world: q.world, target: []ast.Expr{part}, moves: moves}); alone.search(always) == nil && !alone.cut {
			return part
		}
	}
	return q.target[0]
}

func (v *verifier) examineProhibitions(t *Theorem, aims []*aim) {
	touched := map[*ast.Rule][]*aim{}
	for _, a := range aims {
		for _, m := range a.moves {
			for _, rule := range v.Policy().For(m.tool.Name.Text) {
				if !prohibits(rule) {
					continue
				}
				if a.covered[rule] == nil {
					touched[rule] = append(touched[rule], a)
				}
				a.covered[rule] = append(a.covered[rule], m)
			}
		}
	}
	for _, rule := range v.Agent.Policy.Rules {
		if touched[rule] != nil {
			v.examineProhibition(t, rule, touched[rule])
		}
	}
	for _, a := range aims {
		if len(a.hazards) < 2 {
			continue
		}
		if q, assumption := v.under(a, a.hazards...); q.possible(assumption) && q.search(assumption) == nil && !q.cut {
			if _, escalates := v.escalation(a.hazards[0], a); !escalates {
				t.find("V115", diag.Warning, Proved, a.hazards[0],
					"each of %d prohibitions leaves a route, but together they leave none, and no escalation", len(a.hazards)).
					note(t.source, a.hazards[1], "this one can apply at the same time")
			}
		}
	}
}

// under returns the search for an aim where some prohibitions apply at the start, and that assumption.
// A tool that one covers stays barred until a step has changed something that its guard reads.
func (v *verifier) under(a *aim, rules ...*ast.Rule) (*quest, formula) {
	q, assumption := &quest{world: v.newWorld(symbolic.Ordinary), target: a.target}, always
	for _, rule := range rules {
		for path := range ast.Reads(rule.Guard) {
			// A belief that nothing can change keeps its value, whatever is assumed.
			q.assumed[path.Name] = v.Agent.Paths.Written(path.Name) != program.Believed
		}
	}
	barring := map[*move][]*ast.Rule{}
	for _, rule := range rules {
		assumption = v.And(assumption, v.Test(q.callOf(a.covered[rule][0].tool, 0, q.state(nil)), symbolic.ThreeValued, rule.Guard).True)
		for _, m := range a.covered[rule] {
			barring[m] = append(barring[m], rule)
		}
	}
	barredUnless := func(m *move, changed func(path string) bool) bool {
		return slices.ContainsFunc(barring[m], func(rule *ast.Rule) bool { return !readsAny(rule.Guard, changed) })
	}
	q.moves, _ = v.atlas().relevant(func(m *move) bool {
		return barredUnless(m, func(path string) bool { return v.atlas().writers[path] != nil })
	}, a.target...)
	q.barred = func(r *route, m *move) bool {
		return barredUnless(m, func(path string) bool { _, set := r.set[path]; return set })
	}
	return q, assumption
}

// manyMoves is the most moves of an aim for which a route is sought even under a prohibition that the agent escalates.
const manyMoves = 16

func (v *verifier) examineProhibition(t *Theorem, rule *ast.Rule, aims []*aim) {
	text := expr.Excerpt(t.source, rule.Span)
	var remaining []*move
	for _, a := range aims {
		// Trying each of many tools under each of their rules takes long, and an escalation settles the matter as well.
		if len(a.moves) > manyMoves {
			if at, escalates := v.escalation(rule, a); escalates {
				t.inform("V112", rule, "under `%s` the agent escalates", text).note(t.source, at, "it does so here")
				return
			}
		}
		q, assumption := v.under(a, rule)
		if !q.possible(assumption) && !q.cut {
			return
		}
		found, uncalled := q.seek(assumption)
		if uncalled != nil && t.Verdict == Proved {
			if _, escalates := v.escalation(rule, a); !escalates {
				t.find("V118", diag.Warning, Undecided, uncalled.tool.Name,
					"the route that remains under `%s` needs `%s`, which no plan calls, and there is no PLANNER", text,
					uncalled.tool.Name.Text)
			}
		}
		if found != nil {
			remaining, a.hazards = append(remaining, found.moves()...), append(a.hazards, rule)
			continue
		}
		if v.sparesEveryCall(rule) {
			return
		}
		switch at, escalates := v.escalation(rule, a); {
		case escalates:
			t.inform("V112", rule, "under `%s` there is no route, and the agent escalates", text).note(t.source, at, "it does so here")
		case q.cut:
			t.find("V105", diag.Warning, Undecided, rule,
				"under `%s` the search for a route was cut short, and there is no escalation", text)
		case v.awaitsOtherCalls(rule, a.covered[rule][0].tool):
			t.find("V105", diag.Warning, Undecided, rule, "under `%s` the goal waits for other calls, and there is no escalation", text).
				help("write a prerequisite as an ALLOW, or escalate after the call, under `IF NOT tools.NAME.ok`")
		case at != nil || v.mayEscalate(rule) || v.unsure:
			t.find("V105", diag.Warning, Undecided, rule,
				"under `%s` no route to the goal is left, and it is not certain that the agent then escalates", text).
				help("escalate right after the call, under `IF NOT tools.NAME.ok`")
		default:
			t.find("V105", diag.Error, Refuted, rule, "under `%s` no route to the goal is left, and nobody is told", text).
				help("add another way to the goal, or a plan that runs when this guard holds and tells someone")
		}
		return
	}
	t.inform("V111", rule, "under `%s` a route remains: %s", text, describe(remaining))
}
