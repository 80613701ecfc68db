package engine

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// sticky holds the sources that a value keeps when it passes from one agent to another.
const sticky = value.FromLLM | value.FromSecret

// shown returns the value stored at a path as an oracle or a trace may see it.
func (r *run) shown(path string, stored value.Labelled) value.Value {
	if !stored.Value.Defined() {
		return stored.Value
	}
	return r.options.Known.Redact(r.agent.family.secrets.Redact(path, expr.Shown(stored)))
}

// whyWithheld explains what shown withholds besides the paths that NEVER SEND names.
func (r *run) whyWithheld(path string, stored value.Labelled) string {
	secrets := r.agent.family.secrets
	if !stored.Value.Defined() || secrets.Covers(path) {
		return ""
	}
	name, found := r.options.Known.FindIn(secrets.Redact(path, stored.Value))
	switch {
	case found:
		return "it holds " + name
	case stored.Sources.Has(value.FromSecret):
		return "it is computed from a secret"
	}
	return ""
}

// isSecret reports whether a value is secret by its provenance, or holds the text of a secret.
func (r *run) isSecret(v value.Labelled) bool {
	if v.Sources.Has(value.FromSecret) {
		return true
	}
	_, found := r.env.State.Known.FindIn(v.Value)
	return found
}

// secretsOf gathers NEVER SEND, and extends it to the other names under which the runtime publishes the same value.
func secretsOf(agents []*program.Agent) expr.Secrets {
	var written, all expr.Secrets
	for _, a := range agents {
		for _, path := range a.Policy.NeverSend {
			written.Add(path.Name)
			all.Add(path.Name)
		}
	}
	if written.Empty() {
		return all
	}
	paths := written.Paths()
	alias := func(names ...string) {
		for _, name := range names {
			for _, rest := range secretParts(written, paths, name) {
				for _, other := range names {
					all.Add(other + rest)
				}
			}
		}
	}
	for _, a := range agents {
		for _, t := range a.Tools {
			for _, output := range t.Outputs {
				alias(program.OutputPaths(t.Name.Text, output.Name.Text)...)
			}
		}
		for _, entry := range a.Entries {
			for _, input := range a.ToolNamed[entry.Name.Text].Inputs {
				alias(input.Name.Text, ast.ArgumentPath(input.Name.Text))
			}
		}
		for reason := range a.Reasons() {
			for _, field := range reason.Fields {
				alias(program.AnswerPaths(field.Name.Text, field.Question != nil)...)
			}
		}
		for d := range program.StatementsOf[*ast.Delegate](a) {
			for _, key := range d.Expect {
				alias(key.Name, d.Name.Text+"."+key.Name, "result."+d.Name.Text+"."+key.Name)
			}
		}
		for _, path := range paths {
			key := strings.TrimPrefix(path, "payload.")
			if len(a.Events)+len(a.OnMessages) > 0 {
				alias(key, "payload."+key)
			}
		}
	}
	if paysSecretAmounts(agents, all) {
		for _, path := range revealAmounts {
			all.Add(path)
		}
	}
	return all
}

// secretParts lists the suffixes of name that are secret: "" for the whole of it.
func secretParts(secrets expr.Secrets, sorted []string, name string) []string {
	if secrets.Covers(name) {
		return []string{""}
	}
	var parts []string
	for i, _ := slices.BinarySearch(sorted, name+"."); i < len(sorted) && strings.HasPrefix(sorted[i], name+"."); i++ {
		parts = append(parts, sorted[i][len(name):])
	}
	return parts
}

// learn makes a secret of outside data that the program stores under NEVER SEND, so that it is also found where it came from.
// The program's own constants, and the numbers that it works out, repeat nothing. As secrets they would withhold every 0 and 1.
func (r *run) learn(path string, written ast.Expr, v value.Labelled) {
	const outside = value.UntrustedSources | value.FromObserved | value.FromHuman
	known, secrets := r.env.State.Known, r.agent.family.secrets
	if known == nil || v.Sources&outside == 0 || !secrets.Touches(path) {
		return
	}
	if _, isCopy := written.(*ast.Path); isCopy || v.Value.IsText() {
		secrets.Teach(known, path, v.Value)
	}
}
