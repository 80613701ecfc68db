package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// meeting is a written call and a prohibition that covers it, with each execution of the call.
type meeting struct {
	node ast.Node
	model.Prohibition
	sites   []*model.Site
	applies []formula
}

// meetings lists those of a run, in the order of the program.
func meetings(run *model.Run) []*meeting {
	type key struct {
		node ast.Node
		rule *ast.Rule
	}
	var all []*meeting
	index := map[key]*meeting{}
	for _, site := range run.Sites {
		if !written(site) {
			continue
		}
		for _, p := range site.Prohibitions {
			m := index[key{site.Node, p.Rule}]
			if m == nil {
				m = &meeting{node: site.Node, Prohibition: p}
				all, index[key{site.Node, p.Rule}] = append(all, m), m
			}
			m.sites, m.applies = append(m.sites, site), append(m.applies, p.Applies)
		}
	}
	slices.SortStableFunc(all, func(x, y *meeting) int { return byPlace(x.node, y.node) })
	return all
}

// written reports whether a site is a statement that names its tool, and no step of the planner or of a ROLLBACK.
func written(site *model.Site) bool {
	switch site.Node.(type) {
	case *ast.Call, *ast.Delegate:
		return true
	}
	return false
}

// states returns where the call is decided and the rule applies, and where it is decided and the rule does not.
func (m *meeting) states(a *symbolic.Algebra, through func(*model.Site) formula) (blocked, free formula) {
	for i, site := range m.sites {
		decided := a.And(site.Decided, through(site))
		blocked, free = a.Or(blocked, a.And(decided, m.applies[i])), a.Or(free, a.And(decided, m.applies[i].Not()))
	}
	return blocked, free
}

func anyWay(*model.Site) formula { return always }

// entries lists the ways into the call's body, each with the condition under which it was taken.
func (m *meeting) entries(a *symbolic.Algebra) []model.Way {
	var ways []model.Way
	index := map[model.Entry]int{}
	for _, site := range m.sites {
		for _, way := range site.Ways {
			if i, ok := index[way.Entry]; ok {
				ways[i].Taken = a.Or(ways[i].Taken, way.Taken)
			} else {
				index[way.Entry], ways = len(ways), append(ways, way)
			}
		}
	}
	return ways
}

// noDoomedCall is T1.
func (v *verifier) noDoomedCall(t *Theorem) {
	var doomed, exposed, clear, unknown int
	var exposures []exposure
	reported := map[ast.Node]bool{}
	if v.encoded(t) {
		for _, m := range meetings(v.sites) {
			blocked, _ := m.states(v.Algebra, anyWay)
			answer := v.ask(blocked)
			if answer == solver.Unknown && !v.seenBlocked(m) {
				t.giveUp(v.Agent.Name, solverGaveUp)
				unknown++
			} else if answer == solver.Impossible {
				clear++
			} else if entries := v.doomedEntries(t, m); entries != nil {
				doomed++
				reported[m.node] = true
				v.reportDoomed(t, m, entries)
			} else {
				exposed++
				if f := v.reportExposure(t, m); f != nil {
					exposures = append(exposures, exposure{m, f})
				}
			}
		}
	}
	var summary []string
	if total := doomed + exposed + clear + unknown; total > 0 {
		summary = append(summary, fmt.Sprintf("%s of a call and a prohibition: %d always blocked, %d sometimes, %d never",
			diag.Plural(total, "pair"), doomed, exposed, clear))
		if unknown > 0 {
			summary[0] += fmt.Sprintf(", %d not known", unknown)
		}
	}
	if governed, refused := v.examineRefusals(t, reported); governed > 0 {
		summary = append(summary, fmt.Sprintf("%s under an ALLOW, a cap or several rules: %d always refused",
			diag.Plural(governed, "call"), refused))
	}
	v.illustrate(exposures)
	v.noteUncovered(t)
	t.Summary = strings.Join(summary, "; ")
	if doomed+exposed == 0 && t.Verdict == Proved && !v.reachesRuledCall(t) {
		t.notApplicable("no rule or cap can refuse a written call")
		t.conclude("", "")
	}
}

// reachesRuledCall reports whether some run comes to a written call that a rule or a cap bears on. It is not enough that the
// encoding has such a call, since that of a large agent keeps calls which no run comes to.
func (v *verifier) reachesRuledCall(t *Theorem) bool {
	var decided []formula
	for _, site := range v.sites.Sites {
		if written(site) && (len(site.Prohibitions) > 0 || v.governed(site)) {
			if v.passesAtOnce(site) {
				return true
			}
			decided = append(decided, site.Decided)
		}
	}
	return v.someCanHold(t, decided)
}

// doomedEntries names the entries by which the call is reached, and then always blocked.
func (v *verifier) doomedEntries(t *Theorem, m *meeting) (labels []string) {
	ways := m.entries(v.Algebra)
	if len(ways) == 1 && v.passesAtOnce(m.sites[0]) {
		return nil
	}
	for _, way := range ways {
		blocked, free := m.states(v.Algebra, func(site *model.Site) formula {
			// A plan that is waiting already runs once, for all the entries that asked for it.
			sameEntry := func(w model.Way) bool { return w.Entry == way.Entry }
			if len(ways) == 1 || way.Taken == always && slices.ContainsFunc(site.Ways, sameEntry) {
				return always
			}
			return v.And(way.Taken, solver.Const(way.Taken != always))
		})
		if len(ways) == 1 && v.ask(free) == solver.Unknown && v.seenToPass(m) {
			continue
		}
		if !v.can(t, v.Agent.Name, true, free) && v.can(t, v.Agent.Name, false, blocked) && !slices.Contains(labels, way.Label) {
			labels = append(labels, way.Label)
		}
	}
	return labels
}

func (v *verifier) ruleSource(p model.Prohibition) *source.File {
	if p.Constitutional {
		return v.Constitution.Source
	}
	return v.Agent.Source
}

func (v *verifier) findAtCall(t *Theorem, m *meeting, code diag.Code, severity diag.Severity, verdict Verdict, how string) *Finding {
	site, file := m.sites[0], v.ruleSource(m.Prohibition)
	f := t.find(code, severity, verdict, m.node, "this call of `%s` %s `%s`", site.Scope.Name, how, expr.Excerpt(file, m.Rule.Span))
	f.File = site.Agent.Source
	return f.note(file, m.Rule, "the rule stands here")
}

func (v *verifier) reportDoomed(t *Theorem, m *meeting, entries []string) {
	f := v.findAtCall(t, m, "V101", diag.Error, Refuted, "is always blocked by")
	if len(m.entries(v.Algebra)) > 1 {
		f.note(nil, nil, "that is so whenever its plan starts by this way: %s", strings.Join(entries, "; "))
	}
	f.help("remove the call, or put it under a condition that rules the guard out; an unknown guard blocks too")
}

// reportExposure reports a call that is sometimes blocked. The author may waive that at the call or at the rule.
func (v *verifier) reportExposure(t *Theorem, m *meeting) *Finding {
	waiver := m.sites[0].Agent.Waivers.Find("V102", m.node.Where())
	if waiver == nil && !m.Constitutional {
		waiver = v.Agent.Waivers.Find("V102", m.Rule.Span)
	}
	handles := func(body *program.Body) bool { return body.HandlesRefusal(m.node, m.sites[0].Scope.Name) }
	if waiver != nil || slices.ContainsFunc(m.sites[0].Agent.Bodies, handles) {
		return nil
	}
	f := v.findAtCall(t, m, "V102", diag.Warning, Proved, "can be blocked by")
	// The formulas allow more than a run can do, so an instance waits until a scenario has confirmed it.
	return v.noteInstance(f, v.sites, m, nil)
}

// noteInstance gives the values that the guard reads where a model has the call blocked, and says what happens then.
func (v *verifier) noteInstance(f *Finding, run *model.Run, m *meeting, example *solver.Model) *Finding {
	for i, site := range m.sites {
		if example != nil && example.Holds(run.And(site.Decided, m.applies[i])) {
			if read := values(example, site.Scope, m.Rule.Guard); read != "" {
				f.note(nil, nil, "for instance when %s", read)
			}
			break
		}
	}
	if v.handlesFailure {
		return f.note(nil, nil, "the next statement then runs as usual; the agent has a handler for a VERIFY that fails")
	}
	return f.note(nil, nil, "the next statement then runs as usual, and the agent has no handler for a VERIFY that fails")
}

// values words what a guard reads under a model.
func values(example *solver.Model, scope *model.CallScope, guard ast.Expr) string {
	var seen, words []string
	for path := range ast.Reads(guard) {
		found := scope.Lookup(path.Name)
		if slices.Contains(seen, path.Name) ||
			!example.Holds(found.Bound) && !strings.Contains(path.Name, ".") && !scope.Variable(path.Name) {
			continue
		}
		witness := expr.Witness{Path: path.Name, Value: scope.Witness(example, scope.Only(found.Blank.Not(), found.Value))}
		seen, words = append(seen, path.Name), append(words, witness.String())
	}
	return strings.Join(words, ", ")
}

// noteUncovered reports the dangerous tools that no rule covers, and the operators that prohibitions name.
func (v *verifier) noteUncovered(t *Theorem) {
	var avoided []string
	for _, tool := range v.Agent.Tools {
		rules := v.Policy().For(tool.Name.Text)
		covers := func(rule constitution.Rule) bool { return rule.Covers(tool.Name.Text) }
		inConstitution := slices.ContainsFunc(v.Constitution.Rules, covers)
		if tool.Level.Risky() && len(rules) == 0 && !inConstitution && v.Agent.Policy.Default.Text != "DENY" {
			t.find("V153", diag.Warning, Proved, tool.Name, "no rule covers the %s tool `%s`, so every call of it is allowed",
				tool.Level, tool.Name.Text).
				help("add a rule for it, or `DEFAULT DENY`")
		}
		if v.Agent.Planner != nil && model.IsOperator(tool) && slices.ContainsFunc(rules, prohibits) {
			avoided = append(avoided, tool.Name.Text)
		}
	}
	if avoided != nil {
		t.inform("V110", v.Agent.Planner, "the planner leaves out %s by itself wherever a prohibition applies", diag.Enumerate(avoided))
	}
}

func prohibits(rule *ast.Rule) bool { return rule.Kind == ast.Never || rule.Kind == ast.Deny }
