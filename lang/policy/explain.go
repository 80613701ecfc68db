package policy

import (
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

// Explanation is a decision with the values that led to it. Secrets are withheld.
type Explanation struct {
	Decision
	Values []expr.Witness
}

// Explain gives the reasons for a decision that p made in the same env.
func (p *Policy) Explain(d Decision, env expr.Env) Explanation {
	for rule := range p.For(env.Call.Name).all() {
		if rule.Rule == d.Rule {
			return Explanation{d, rule.guard.Witnesses(env)}
		}
	}
	return Explanation{Decision: d}
}

// Text is the deciding rule as written, on one line, or the default that stood in for one.
func (d Decision) Text() string {
	switch {
	case d.Rule != nil:
		return expr.Excerpt(d.Source, d.Rule.Span)
	case d.Verdict == Denied:
		return "DEFAULT DENY"
	}
	return "DEFAULT ALLOW"
}

// Place is the file and line of the deciding rule, or empty when the default decided.
func (d Decision) Place() string {
	if d.Rule == nil || d.Source == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d", d.Source.Name, d.Source.LineOf(d.Rule.Start))
}

// String words the explanation in one line: the rule, its place and the values.
func (e Explanation) String() string {
	text := "`" + e.Text() + "`"
	if place := e.Place(); place != "" {
		text += " (" + place + ")"
	}
	switch {
	case e.Rule == nil:
	case e.Verdict <= Deferred && e.Rule.Kind == ast.Allow:
		text = "no ALLOW holds, such as " + text
	case e.Verdict == Denied && e.Rule.Kind == ast.Defer:
		text += ", which no waiting could clear"
	case e.Guard == value.Unknown:
		text += ", whose guard is unknown"
	}
	if len(e.Values) > 0 {
		text += ": " + JoinWitnesses(e.Values)
	}
	return text
}

// JoinWitnesses words a list of values.
func JoinWitnesses(witnesses []expr.Witness) string {
	parts := make([]string, len(witnesses))
	for i, witness := range witnesses {
		parts[i] = witness.String()
	}
	return strings.Join(parts, ", ")
}
