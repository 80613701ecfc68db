package symbolic

// A model says what the functions of a text come to, and not which text that is. So a few texts are proposed, by working
// back from those results, and each is tried on the functions themselves.

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

const (
	otherDomain = "other.test"
	// maxProposals bounds the texts that are tried for one unknown, and maxBackSteps the functions that are worked back through.
	maxProposals = 200
	maxBackSteps = 8
)

// fittingText returns the text for x that agrees best with a model. It keeps plain unless another does better.
func (a *Algebra) fittingText(m *solver.Model, x *Atom, plain string) string {
	x = x.origin()
	if x.text == nil || len(x.text.uses) == 0 {
		return plain
	}
	// The second round starts from what some functions asked for, and so can satisfy the others as well.
	for range 2 {
		plain = a.ranked(m, x, a.proposals(m, x, plain, maxBackSteps))[0]
	}
	return plain
}

// ranked sorts texts by how well they agree with what a model says of x.
func (a *Algebra) ranked(m *solver.Model, x *Atom, texts []string) []string {
	misses := make(map[string]int, len(texts))
	for _, spelling := range texts {
		misses[spelling] = a.misses(m, x, spelling, maxBackSteps)
	}
	slices.SortStableFunc(texts, func(s, t string) int { return misses[s] - misses[t] })
	return texts
}

func (a *Algebra) proposals(m *solver.Model, x *Atom, plain string, steps int) []string {
	facts, texts := x.facts(), []string{plain}
	add := func(more ...string) {
		for _, spelling := range more {
			if len(texts) < maxProposals && !slices.Contains(texts, spelling) {
				texts = append(texts, spelling)
			}
		}
	}
	if facts.madeBy == domain {
		texts = []string{otherDomain}
	}
	for _, peer := range facts.peers {
		if peer.constant.Defined() && m.Holds(a.sameSpelling(x, peer)) {
			add(peer.constant.Str())
		}
	}
	for _, use := range facts.uses {
		if use.tests || steps == 0 {
			continue
		}
		results := a.ranked(m, use.result, a.proposals(m, use.result, plain, steps-1))
		for _, result := range results[:min(len(results), 3)] {
			add(use.sources(result)...)
		}
	}
	for _, search := range facts.searches {
		if m.Holds(search.found) {
			add("someone"+search.part+"."+otherDomain, "someone@"+search.part+"."+otherDomain, plain+search.part)
		}
	}
	for _, use := range facts.uses {
		if !use.tests {
			continue
		}
		best := a.ranked(m, x, slices.Clone(texts))
		for _, spelling := range best[:min(len(best), 3)] {
			got, err := use.compute(spelling)
			if got.Bool() != m.Holds(use.holds) || (err != nil) != m.Holds(use.fault) {
				add(use.sources(spelling)...)
			}
		}
	}
	return texts
}

// misses weighs the things that a model says of x and that are false of a spelling. A model makes false whatever its query
// did not need, so what it makes true weighs more.
func (a *Algebra) misses(m *solver.Model, x *Atom, spelling string, steps int) int {
	const needed = 8
	facts, count := x.facts(), 0
	weigh := func(f Formula, is bool) {
		switch said := m.Holds(f); {
		case said && !is:
			count += needed
		case !said && is:
			count++
		}
	}
	for _, peer := range facts.peers {
		if peer.constant.Defined() {
			weigh(a.sameSpelling(x, peer), value.Equal(value.String(spelling), peer.constant))
		}
	}
	for _, search := range facts.searches {
		weigh(search.found, strings.Contains(spelling, search.part))
	}
	for _, use := range facts.uses {
		result, err := use.compute(spelling)
		weigh(use.fault, err != nil)
		switch {
		case err != nil && !m.Holds(use.fault):
			count += needed
		case err != nil:
		case use.tests:
			weigh(use.holds, result.Bool())
		case steps > 0:
			count += a.misses(m, use.result, result.Str(), steps-1)
		}
	}
	return count
}
