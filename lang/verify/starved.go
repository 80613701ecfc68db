package verify

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
)

func (s *society) reportStarved() {
	cyclic := map[*signal]bool{}
	for _, cycle := range s.cycles(func(n *node) bool { return !n.live }) {
		var names []string
		var first *signal
		for _, n := range cycle {
			if n.signal != nil {
				names, first, cyclic[n.signal] = append(names, n.signal.name), n.signal, true
			}
		}
		if first != nil {
			s.find("V130", diag.Error, Refuted, first.at, "these wait on each other, so none ever comes: %s", strings.Join(names, "; ")).
				help("let one agent speak first, from a sensor, an event or a plan's WHEN")
		}
	}
	for _, sig := range s.signals {
		switch {
		case sig.live || sig.at == nil || cyclic[sig]:
		case len(sig.needs) > 0:
			s.find("V131", diag.Error, Refuted, sig.at, "%s never comes: it is sent only by %s, which never runs",
				sig.name, sig.needs[0].context.what)
		default:
			s.find("V132", diag.Error, Refuted, sig.at, "%s never comes: nothing sends it", sig.name)
		}
	}
	for _, c := range s.contexts {
		if c.deaf {
			s.find("V135", diag.Error, Refuted, c.at, "%s never runs: the agent's LOOP has no RECEIVE", c.what)
		} else if !c.live && c.starved(map[*context]bool{}) {
			s.find("V135", diag.Error, Refuted, c.at, "%s never runs: it waits for something that never comes", c.what)
		}
	}
}

// starved reports whether a context that never runs has some signal to blame for it.
func (c *context) starved(seen map[*context]bool) bool {
	seen[c] = true
	return slices.ContainsFunc(c.needs, func(n *node) bool {
		return !n.live && (n.signal != nil || !seen[n.context] && n.context.starved(seen))
	})
}

// cycles returns the strongly connected parts of the graph, among the nodes that count, by Tarjan's method.
func (s *society) cycles(counts func(*node) bool) (cycles [][]*node) {
	index, low, onStack := map[*node]int{}, map[*node]int{}, map[*node]bool{}
	var stack []*node
	var visit func(n *node)
	visit = func(n *node) {
		height := len(stack)
		index[n] = len(index) + 1
		low[n], onStack[n], stack = index[n], true, append(stack, n)
		for _, next := range n.needs {
			if counts(next) && index[next] == 0 {
				visit(next)
			}
			if onStack[next] {
				low[n] = min(low[n], low[next])
			}
		}
		if low[n] == index[n] {
			part := slices.Clone(stack[height:])
			for _, member := range part {
				onStack[member] = false
			}
			stack = stack[:height]
			if len(part) > 1 {
				cycles = append(cycles, part)
			}
		}
	}
	for _, c := range s.contexts {
		if counts(&c.node) && index[&c.node] == 0 {
			visit(&c.node)
		}
	}
	return cycles
}

// reportEchoes finds handlers that trigger each other with no assignment that could end it.
func (s *society) reportEchoes() {
	for _, cycle := range s.cycles(func(n *node) bool { return n.live && (n.context == nil || !n.context.sets) }) {
		var names []string
		var first *context
		for _, n := range cycle {
			if n.context != nil && n.context.handler {
				names, first = append(names, n.context.what), n.context
			}
		}
		if first != nil {
			s.find("V133", diag.Warning, Proved, first.at, "these trigger each other, and none sets anything that could end it: %s",
				strings.Join(names, "; "))
		}
	}
}

// reportKeys finds the shared keys that nobody reads, and those that may be written only after the run has ended.
func (s *society) reportKeys() {
	read, aims := map[string]bool{}, false
	for _, agent := range s.agents {
		aims = aims || len(agent.Goals) > 0
		for _, use := range agent.Uses {
			for path := range ast.Reads(use.Expr) {
				if key, ok := sharedKey(path.Name); ok {
					read[key] = true
				}
			}
		}
		for _, h := range agent.Hypotheses {
			if h.PriorFrom != nil && h.PriorFrom.Compartment == ast.Shared {
				read[h.PriorFrom.Key] = true
			}
		}
	}
	for _, c := range s.contexts {
		write, ok := c.at.(*ast.Write)
		if !ok {
			continue
		}
		key := s.key(write.Into.Key)
		if !read[write.Into.Key] && key.needs[0] == &c.node {
			s.find("V137", diag.Warning, Proved, write.Into, "%s is written, and nothing reads it", key.name)
		}
		earliest := slices.MinFunc(key.needs, func(x, y *node) int { return x.context.order - y.context.order }).context
		if !aims && key.live && earliest == c && slices.ContainsFunc(key.opens, func(w *way) bool { return w.to.order <= c.order }) {
			s.find("V138", diag.Warning, Undecided, key.at,
				"%s is written after this agent's turn, and with no GOAL in the file the run may end after one round", key.name).
				help("give the waiting agent a GOAL")
		}
	}
}
