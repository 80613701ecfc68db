package verify

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// This file is the part of T1 that no single prohibition accounts for: a call that no ALLOW lets through, that is above a cap,
// or that several rules refuse between them.

// refusals lists the written calls of a run, each with the condition under which anything refuses it.
func refusals(run *model.Run) []*meeting {
	var all []*meeting
	index := map[ast.Node]*meeting{}
	for _, site := range run.Sites {
		if !written(site) {
			continue
		}
		m := index[site.Node]
		if m == nil {
			m = &meeting{node: site.Node}
			all, index[site.Node] = append(all, m), m
		}
		refused := run.Any(site.Unpermitted, site.OverCap, site.Deferred)
		for _, p := range site.Prohibitions {
			refused = run.Or(refused, p.Applies)
		}
		m.sites, m.applies = append(m.sites, site), append(m.applies, refused)
	}
	slices.SortStableFunc(all, func(x, y *meeting) int { return byPlace(x.node, y.node) })
	return all
}

// governed reports whether more than a single prohibition bears on a call.
func (v *verifier) governed(site *model.Site) bool {
	defers := slices.ContainsFunc(v.Policy().For(site.Scope.Name), func(r *ast.Rule) bool { return r.Kind == ast.Defer })
	return v.Or(site.Unpermitted, site.Deferred) != never || defers || site.Scope.Pays() ||
		len(site.Prohibitions) > 1 || len(v.permissions(site.Scope.Name)) > 0
}

// examineRefusals reports the calls that are always refused, but for those that are reported already.
func (v *verifier) examineRefusals(t *Theorem, reported map[ast.Node]bool) (governed, refused int) {
	for _, m := range refusals(v.sites) {
		if reported[m.node] {
			continue
		}
		isGoverned := slices.ContainsFunc(m.sites, v.governed)
		if isGoverned {
			governed++
		}
		if !slices.ContainsFunc(m.applies, func(f formula) bool { return f != never }) {
			continue
		}
		var entries []string
		if isGoverned {
			entries = v.doomedEntries(t, m)
		}
		if entries != nil {
			refused++
			v.reportRefused(t, m, entries)
		} else {
			v.followCall(t, m)
		}
	}
	return governed, refused
}

// reportNeverReady reports a call that some state would let through, though no run brings that state to it.
func (v *verifier) reportNeverReady(t *Theorem, m *meeting) {
	site := m.sites[0]
	var f *Finding
	if v.endsWithin(mostTicks) {
		f = t.find("V101", diag.Error, Refuted, m.node,
			"this call of `%s` is always refused: no run comes to it in a state that the rules allow", site.Scope.Name)
	} else {
		f = t.find("V102", diag.Warning, Undecided, m.node,
			"this call of `%s` is always refused in the first %d ticks, and is not known to pass later", site.Scope.Name, mostTicks)
	}
	f.help("look at what is set before the call, and what only after it").File = site.Agent.Source
}

func (v *verifier) reportRefused(t *Theorem, m *meeting, entries []string) {
	alone := func(cause func(*model.Site) formula) bool {
		unexplained := never
		for i, site := range m.sites {
			unexplained = v.Or(unexplained, v.All(site.Decided, m.applies[i], cause(site).Not()))
		}
		return v.ask(unexplained) == solver.Impossible
	}
	site, why := m.sites[0], "in every state, one rule or cap or another applies"
	var rules []*ast.Rule
	switch {
	case alone(func(site *model.Site) formula { return site.Unpermitted }):
		why, rules = "no ALLOW holds for it", v.permissions(site.Scope.Name)
	case alone(func(site *model.Site) formula { return site.OverCap }):
		why = "its amount is above a cap, or above the budget of its strategy"
	case alone(func(site *model.Site) formula { return site.Deferred }):
		why = "a DEFER holds for it that no waiting can clear"
	}
	f := t.find("V101", diag.Error, Refuted, m.node, "this call of `%s` is always refused: %s", site.Scope.Name, why)
	f.File = site.Agent.Source
	if len(rules) > 0 {
		f.note(t.source, rules[0], "this guard is never true there")
	}
	if len(m.entries(v.Algebra)) > 1 {
		f.note(nil, nil, "that is so whenever its plan starts by this way: %s", strings.Join(entries, "; "))
	}
	f.help("remove the call, or change its arguments or the conditions that lead to it")
}
