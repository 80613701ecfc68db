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

// refusals lists the written calls that more than one prohibition bears on, each with the condition under which anything refuses it.
func (v *verifier) refusals() []*meeting {
	var all []*meeting
	index := map[ast.Node]*meeting{}
	for _, site := range v.sites.Sites {
		if !written(site) {
			continue
		}
		m := index[site.Node]
		if m == nil {
			m = &meeting{node: site.Node}
			all, index[site.Node] = append(all, m), m
		}
		refused := v.Or(site.Unpermitted, site.OverCap)
		for _, p := range site.Prohibitions {
			refused = v.Or(refused, p.Applies)
		}
		m.sites, m.applies = append(m.sites, site), append(m.applies, refused)
	}
	governed := func(site *model.Site) bool {
		return site.Unpermitted != never || site.Scope.Pays() || len(site.Prohibitions) > 1 || len(v.permissions(site.Scope.Name)) > 0
	}
	all = slices.DeleteFunc(all, func(m *meeting) bool { return !slices.ContainsFunc(m.sites, governed) })
	slices.SortStableFunc(all, func(x, y *meeting) int { return byPlace(x.node, y.node) })
	return all
}

// examineRefusals reports the calls that are always refused, but for those that are reported already.
func (v *verifier) examineRefusals(t *Theorem, reported map[ast.Node]bool) (governed, refused int) {
	for _, m := range v.refusals() {
		if reported[m.node] {
			continue
		}
		governed++
		if !slices.ContainsFunc(m.applies, func(f formula) bool { return f != never }) {
			continue
		}
		if entries := v.doomedEntries(t, m); entries != nil {
			refused++
			v.reportRefused(t, m, entries)
		}
	}
	return governed, refused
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
