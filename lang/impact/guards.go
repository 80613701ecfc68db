package impact

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// GuardChange words the first difference in what the old program's guards depend on, or returns "". Both have the same agents.
//
// A guard is only as good as the facts that it reads. So each program is sliced backwards from the old guards. Once the slice holds
// a statement, it matters which comes first, so it takes in the guarded calls and the phases too. The agents of one file are sliced
// together, since they share memory and messages.
//
// If the proposed program is faulty, only its writes are compared: it is rejected anyway, and a misspelt call is no attack.
func GuardChange(old, proposed *program.Program, bindings Bindings, faulty bool) string {
	var before, after sites
	paths := []string{delegatedPath, program.AnyPath}
	for i, agent := range old.Agents {
		guards := guardsOf(agent)
		paths = append(paths, guards.paths...)
		before = append(before, newSurveyor(agent, guards.tools, bindings).survey()...)
		after = append(after, newSurveyor(proposed.Agents[i], guards.tools, bindings).survey()...)
	}
	was, is := link(before).slice(paths, nil, visited{}), link(after).slice(paths, nil, visited{})
	if faulty {
		notWrite := func(r reached) bool { return r.what != aWrite }
		was, is = slices.DeleteFunc(was, notWrite), slices.DeleteFunc(is, notWrite)
	}
	verb, first := firstDifference(was, is, newPairing(nil))
	if verb == "" {
		return ""
	}
	if first.words != "" {
		return "it changes " + first.words
	}
	return "it " + verb + " " + first.what + " `" + first.feeds + "`, which a policy guard reads (" + first.place() + ")"
}

// guards are the paths of its state and the earlier calls that an agent's rules read, and the targets of the rules that read them.
type guards struct {
	paths []string
	tools map[string]bool
}

// guardsOf leaves out the arguments of the call being decided, which hide any variable of their name.
func guardsOf(a *program.Agent) guards {
	g := guards{tools: map[string]bool{}}
	for _, rule := range a.AllRules() {
		for _, path := range talliedBy(a, rule) {
			g.paths = append(g.paths, path)
			for _, target := range rule.Targets {
				g.tools[target.Text] = true
			}
		}
	}
	for _, rule := range a.Policy.Rules {
		for _, path := range readsOf(rule.Guard) {
			if path == "action.confidence" {
				path = "confidence"
			}
			for _, target := range rule.Targets {
				if tool := a.ToolNamed[target.Text]; tool == nil || program.InputNamed(tool, path) == nil {
					g.paths = append(g.paths, path)
					g.tools[target.Text] = g.tools[target.Text] || !fromTheGate(a, path)
				}
			}
		}
	}
	return g
}

// fromTheGate says that a path is filled in as the call is decided, wherever the call stands.
func fromTheGate(a *program.Agent, path string) bool {
	root, _, _ := strings.Cut(path, ".")
	_, published := a.Published(path)
	return value.Under(path, "action.args") || published && slices.Contains([]string{"action", "treasury", "strategy", "lineage"}, root)
}
