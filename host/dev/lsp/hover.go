package lsp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/diag/catalog"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// card is the Markdown of a hover. A program's own text goes in only as code, so it cannot become a link or an image.
type card []string

func (c *card) say(format string, args ...any) { *c = append(*c, fmt.Sprintf(format, args...)) }

func (c *card) code(lines ...string) {
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(source.Printable(line), "```", "` ` `")
	}
	c.say("```agent\n%s\n```", strings.Join(lines, "\n"))
}

func inline(text string) string {
	return "`" + strings.ReplaceAll(source.Printable(text), "`", "'") + "`"
}

func quoted(text string) string {
	return value.String(strings.Join(strings.Fields(text), " ")).String()
}

func (v *view) hover(at position) *hover {
	x, m := v.mentionAt(at)
	if m == nil {
		offset := offsetOf(v.Source, at)
		if function := v.explainFunction(offset); function != nil {
			return function
		}
		return v.explainCode(offset)
	}
	var c card
	switch m.space {
	case goals, claims, events, scenarios, outside:
		// The name says all that is known of these.
	case values:
		v.describeValue(&c, x, m)
	case tools:
		v.describeTool(&c, x, m.name)
	case plans:
		if plan := x.PlanNamed[m.name]; plan != nil {
			c.code("PLAN " + m.name + when(plan.When))
		}
	case strategies:
		if strategy := x.StrategyNamed[m.name]; strategy != nil {
			c.code(fmt.Sprintf("STRATEGY %s { BUDGET %s }", m.name, strategy.Budget.Value))
		}
	}
	return v.show(c, m.Span)
}

func (v *view) show(c card, span source.Span) *hover {
	if len(c) == 0 {
		return nil
	}
	return &hover{markup{"markdown", strings.Join(c, "\n\n")}, rangeOf(v.Source, span)}
}

// explainFunction describes the built-in function or the tally whose name stands at offset, before a parenthesis.
func (v *view) explainFunction(offset int32) *hover {
	i := syntax.TokenAt(v.tokens, offset)
	if i+1 >= len(v.tokens) || !covers(v.tokens[i].Span, offset) || v.Source.Slice(v.tokens[i+1].Span) != "(" {
		return nil
	}
	name := v.Source.Slice(v.tokens[i].Span)
	if syntax.NamesTally(name) {
		return v.show(describeTally(name), v.tokens[i].Span)
	}
	f := builtin.Named(name)
	if f == nil {
		return nil
	}
	var c card
	c.code(f.Usage()...)
	c.say("%s: %s.", inline(f.Signature()), f.Doc)
	return v.show(c, v.tokens[i].Span)
}

// explainCode explains a code that a waiver names.
func (v *view) explainCode(offset int32) *hover {
	for _, waiver := range diag.ReadWaivers(v.Source, v.tree.Comments).All {
		if entry, ok := catalog.Lookup(string(waiver.Code)); ok && covers(waiver.CodeSpan, offset) {
			return v.show(card{"**" + entry.Code + "**: " + entry.Title, entry.Reason}, waiver.CodeSpan)
		}
	}
	return nil
}

func when(guard ast.Expr) string {
	if guard == nil {
		return ""
	}
	return " WHEN " + ast.Format(guard)
}

func (v *view) trace(x *index) *flow.Graph { return flow.Trace(x.Agent, v.Trusts) }

func typed(name string, t value.Type, domain value.Domain) string {
	text := name + ": " + t.String()
	if !domain.Open() {
		text += " IN " + value.List(domain.Members...).String()
	}
	return text
}

// typeOf returns what the checker knows of a path, and whether anything gives it a value.
func (x *index) typeOf(path string) (program.Fact, bool) {
	if fact, ok := x.Published(path); ok {
		return fact, true
	}
	known := x.Paths.Find(path)
	if known == nil {
		return program.Fact{}, false
	}
	return program.Fact{Type: known.Type, Domain: known.Domain}, x.declaredAbove(path) != symbol{}
}

func (v *view) describeValue(c *card, x *index, m *mention) {
	path := cmp.Or(m.path, m.name)
	tool, _ := m.owner.(*ast.Tool)
	fact, set := x.typeOf(path)
	switch {
	case tool != nil && program.InputNamed(tool, path) != nil:
		v.describeInput(c, x, tool, path)
	case set:
		c.code(typed(ast.FormatPath(path), fact.Type, fact.Domain))
		x.describeQuestion(c, path)
		if _, published := x.Published(path); published {
			c.say("The runtime publishes this.")
		} else {
			provenance(c, v.trace(x).Path(path))
		}
		if slices.ContainsFunc(x.Policy.NeverSend, func(withheld *ast.Path) bool { return value.Under(path, withheld.Name) }) {
			c.say("`NEVER SEND` keeps it from every model.")
		}
	case x.HypothesisNamed[path] != nil:
		h := x.HypothesisNamed[path]
		c.code(fmt.Sprintf("HYPOTHESIS %s { PRIOR %g, THRESHOLD %g }", path, h.Prior.Value, h.Threshold.Value))
	default:
		v.describeDeclarations(c, x, m)
	}
}

// maxListed bounds the declarations, rules or origins on one card.
const maxListed = 20

// describeDeclarations describes a word that no path goes by: an option, or an input as a guard reads it.
func (v *view) describeDeclarations(c *card, x *index, m *mention) {
	for _, d := range x.of(m.symbol) {
		if !d.declares || len(*c) >= maxListed {
			continue
		}
		switch owner := d.owner.(type) {
		case *ast.Tool:
			v.describeInput(c, x, owner, m.name)
		case *ast.Produced:
			c.code(m.name + describeOption(owner, m.name))
			c.say("An option of %s.", inline(owner.Name.Text))
		}
	}
}

func describeOption(field *ast.Produced, name string) string {
	if field.Question != nil {
		for _, option := range field.Question.Options {
			if option.Name.Text == name {
				return ": " + quoted(option.Description.Text)
			}
		}
	}
	return ""
}

func (v *view) describeInput(c *card, x *index, tool *ast.Tool, name string) {
	if input := program.InputNamed(tool, name); input != nil {
		c.code(declared(name, &input.Field))
		c.say("An input of %s.", inline(tool.Name.Text))
		provenance(c, v.trace(x).Argument(tool.Name.Text, name))
	}
}

func (x *index) describeQuestion(c *card, path string) {
	known := x.Paths.Find(path)
	if known == nil || len(known.Writers) == 0 || known.Writers[0].Field == nil || known.Writers[0].Field.Question == nil {
		return
	}
	field := known.Writers[0].Field
	text := field.Name.Text + ": " + strings.ToUpper(string(field.Question.Kind)) + " " + quoted(field.Question.Text.Text)
	if below := field.Question.AbstainBelow; below.Written {
		text += fmt.Sprintf(" ABSTAIN BELOW %g", below.Value)
	}
	if field.Default != nil {
		text += " DEFAULT " + ast.Format(field.Default)
	}
	c.code(text)
}

func provenance(c *card, origins []*flow.Origin) {
	if len(origins) == 0 {
		c.say("**Trusted**: it comes only from the program's own text.")
		return
	}
	text := "**Trusted**. It may come from, or depend on:\n"
	if flow.Untrusted(origins...) {
		text = "**Untrusted**. It may come from, or depend on:\n"
	}
	for _, o := range origins[:min(len(origins), maxListed)] {
		text += fmt.Sprintf("\n- %s %s (%s)", o.Kind(), inline(o.Name), strings.Join(o.Sources.Names(), ", "))
	}
	if len(origins) > maxListed {
		text += fmt.Sprintf("\n- and %d more", len(origins)-maxListed)
	}
	*c = append(*c, text)
}

// declared is typed for an input or an output.
func declared(name string, field *ast.Field) string {
	if field.Optional {
		return name + ": " + field.TypeText()
	}
	return typed(name, field.Type, value.Domain{})
}

func signature(tool *ast.Tool) string {
	inputs := make([]string, len(tool.Inputs))
	for i, input := range tool.Inputs {
		inputs[i] = declared(input.Name.Text, &input.Field)
	}
	return tool.Name.Text + "(" + strings.Join(inputs, ", ") + ")"
}

func (v *view) describeTool(c *card, x *index, name string) {
	switch tool := x.ToolNamed[name]; {
	case tool != nil:
		lines := []string{"TOOL " + signature(tool) + " RISK " + tool.Risk.Text}
		if tool.Description != "" {
			lines = append(lines, "DESCRIPTION "+quoted(tool.Description))
		}
		c.code(lines...)
		if tool.Pays != nil {
			law := v.Constitution(x.Agent)
			c.say("Every call passes the treasury: at most %s, and %s above %s.", inline(law.Caps.Action.String()), law.WhoApproves(),
				inline(law.Caps.Approval.String()))
		}
	case x.DelegateNamed[name] != nil:
		c.code("DELEGATE " + name)
	default:
		return
	}
	if x.Charter != nil && x.Charter.Constitution != nil {
		if rules := governing(&x.Charter.Constitution.Policy, name); len(rules) > 0 {
			c.say("The constitution's rules:")
			c.code(rules...)
		}
	}
	c.say("The policy's rules:")
	c.code(append(governing(&x.Policy, name), "DEFAULT "+x.Policy.Default.Text)...)
	if rules := counting(&x.Policy, name); len(rules) > 0 {
		c.say("These rules read its earlier calls:")
		c.code(rules...)
	}
}

func governing(policy *ast.Policy, tool string) (rules []string) {
	for _, rule := range policy.Rules {
		if rule.Covers(tool) {
			rules = append(rules, rule.Kind.String()+" "+tool+when(rule.Guard))
		}
	}
	if len(rules) > maxListed {
		rules = append(rules[:maxListed], fmt.Sprintf("// and %d more", len(rules)-maxListed))
	}
	return rules
}
