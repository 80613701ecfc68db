package lsp

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// tallyDocs holds an example and the meaning of each kind of tally.
var tallyDocs = map[string]struct{ usage, doc string }{
	"CALLS":    {"CALLS(tool(label: value) WITHIN 30d)", "How many of the agent's earlier calls fit the pattern."},
	"TOTAL":    {"TOTAL(tool.amount WITHIN 24h)", "The sum of an input or output over the agent's earlier calls that fit the pattern."},
	"DISTINCT": {"DISTINCT(tool.to WITHIN 1h)", "How many different values an input or output has had in the earlier calls that fit."},
}

func describeTally(word string) (c card) {
	c.code(tallyDocs[word].usage)
	c.say("%s", tallyDocs[word].doc)
	c.say("The span is `WITHIN` a duration, `WITHIN RUN`, `SINCE` another pattern, or else the agent's life.")
	return c
}

// tally notes the tools, the labels and the field that a tally names.
func (x *index) tally(tally *ast.Tally) {
	for _, pattern := range tally.Patterns() {
		x.refer(tools, pattern.Tools...)
		for _, label := range pattern.Labels {
			x.add(values, label.Label, false, x.ToolNamed[pattern.Tools[0].Text])
		}
	}
	x.addPath(&ast.Path{Span: tally.Field.Span, Name: tally.Field.Text}, false)
}

// counting lists the rules that read the earlier calls of a tool without governing it.
func counting(policy *ast.Policy, tool string) (rules []string) {
	covers := func(pattern *ast.Pattern) bool { return pattern.Covers(tool) }
	for _, rule := range policy.Rules {
		counts := false
		for tally := range ast.Tallies(rule.Guard) {
			counts = counts || slices.ContainsFunc(tally.Patterns(), covers)
		}
		if !counts || rule.Covers(tool) || len(rules) == maxListed {
			continue
		}
		var targets []string
		for _, target := range rule.Targets {
			targets = append(targets, target.Text)
		}
		rules = append(rules, rule.Kind.String()+" { "+strings.Join(targets, ", ")+" }"+when(rule.Guard))
	}
	return rules
}

// inTally offers what fits at the cursor in a tally, and reports whether nothing else does.
// It goes by the tokens, since a tally that is being typed does not parse.
func (x *index) inTally(o *offers, before []syntax.Token) bool {
	words, open := x.openTally(before)
	if len(words) == 0 {
		return false
	}
	previous := words[len(words)-1]
	switch {
	case open == "(" && (previous == "(" || previous == ","):
		x.fieldNames(o, words, "")
	case open == "(":
		return false // the value of a label
	case previous == "WITHIN":
		o.words(itemKeyword, "RUN")
	case o.typed == "." && previous != "(":
		x.fieldNames(o, words, o.typed)
	case o.typed != "":
		x.fieldNames(o, []string{strings.TrimSuffix(o.typed, ".")}, o.typed)
	case open == "{" || previous == "REFUSED" || previous == "APPROVED":
		x.toolNames(o)
	case previous == "(" || previous == "SINCE":
		x.toolNames(o)
		o.words(itemKeyword, "REFUSED", "APPROVED")
	default:
		o.words(itemKeyword, "WITHIN", "SINCE")
	}
	return true
}

// openTally returns the words of an unclosed tally on the cursor's line, from its `(` on, and the bracket that is open inside it.
func (x *index) openTally(before []syntax.Token) (words []string, open string) {
	var brackets []string
	line := x.Source.LineOf(before[len(before)-1].Start)
	start := slices.IndexFunc(before, func(t syntax.Token) bool { return x.Source.LineOf(t.Start) == line })
	previous := ""
	for _, token := range before[start:] {
		word := x.Source.Slice(token.Span)
		switch {
		case word == "(" && syntax.NamesTally(previous):
			words, brackets = nil, []string{""}
		case len(brackets) == 0:
		case word == "(" || word == "{":
			brackets = append(brackets, word)
		case word == ")" || word == "}":
			brackets = brackets[:len(brackets)-1]
		}
		words, previous = append(words, word), word
	}
	if len(brackets) == 0 {
		return nil, ""
	}
	return words, brackets[len(brackets)-1]
}

// fieldNames offers the inputs and outputs of the tools that the last pattern among some words names.
func (x *index) fieldNames(o *offers, words []string, prefix string) {
	words = words[slices.Index(words, "SINCE")+1:]
	for _, tool := range x.Tools {
		if !slices.Contains(words, tool.Name.Text) && !slices.Contains(words, ast.EveryTool) {
			continue
		}
		for _, input := range tool.Inputs {
			o.add(prefix+input.Name.Text, itemVariable, input.TypeText())
		}
		for _, output := range tool.Outputs {
			o.add(prefix+output.Name.Text, itemVariable, output.TypeText())
		}
	}
}
