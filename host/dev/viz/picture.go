// Package viz draws an agent: what it reads, what it asks a model, the rules before each tool,
// and where untrusted data can flow.
//
// The origins that package flow finds become cards, and the flows between them arrows. Each format draws that one Picture.
package viz

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/flow"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Picture is one agent as cards in four columns, and the arrows between them.
type Picture struct {
	Agent       string  `json:"agent"`
	Description string  `json:"description,omitempty"`
	Cards       []*Card `json:"cards"`
	Arrows      []Arrow `json:"arrows"`

	undrawn []Arrow // flows within a column
	reckons bool    // it has a hypothesis or a planner
}

// Column is where a card stands. Data moves from each to those after it.
type Column string

// The columns.
const (
	Inputs    Column = "inputs"
	Questions Column = "questions"
	Rules     Column = "rules"
	Tools     Column = "tools"
)

var columns = []Column{Inputs, Questions, Rules, Tools}

// Card is an input, a question, a hypothesis, the planner, the rules of one tool, or a tool. Its ID is its index.
type Card struct {
	ID        int    `json:"id"`
	Column    Column `json:"column"`
	Title     string `json:"title"`
	Tag       string `json:"tag,omitempty"`
	Untrusted bool   `json:"untrusted,omitempty"`
	Lines     []Line `json:"lines,omitempty"`
}

// Line is a fact on a card: a keyword or name, and what follows it.
type Line struct {
	Lead string `json:"lead,omitempty"`
	Text string `json:"text,omitempty"`
	Tone Tone   `json:"tone,omitempty"`
}

// Tone says how a line bears on safety.
type Tone string

// The tones.
const (
	forbids   Tone = "forbids"
	asks      Tone = "asks"
	allows    Tone = "allows"
	untrusted Tone = "untrusted"
	aside     Tone = "aside"
)

// Arrow joins two cards. Without Carries, what it starts from only has a say in whether the tool runs.
type Arrow struct {
	From      int  `json:"from"`
	To        int  `json:"to"`
	Carries   bool `json:"carries"`
	Untrusted bool `json:"untrusted"`
}

// maxCards is far past what a person can take in, and keeps the arrows, which may join any two cards, few enough to draw.
const maxCards = 1000

// Write draws each agent of a project that has no errors, as "html", "mermaid" or "json".
func Write(w io.Writer, p *project.Project, format string) error {
	pictures, err := picture(p)
	switch {
	case err != nil:
		return err
	case format == "html":
		return writeHTML(w, p.Name, pictures)
	case format == "mermaid":
		return writeMermaid(w, pictures)
	case format == "json":
		return json.NewEncoder(w).Encode(map[string][]*Picture{"agents": pictures})
	}
	return fmt.Errorf("there is no format `%s`; choose from html, mermaid, json", format)
}

func picture(p *project.Project) ([]*Picture, error) {
	if len(p.Program.Agents) == 0 {
		return nil, fmt.Errorf("%s is a constitution; draw an agent that runs under it", p.Source.Name)
	}
	var pictures []*Picture
	for _, agent := range p.Program.Agents {
		b := builder{
			Picture: &Picture{
				Agent: source.Printable(agent.Name.Text), Description: prose(agent.Description), Cards: []*Card{}, Arrows: []Arrow{},
			},
			agent: agent, law: p.Constitution(agent), graph: flow.Trace(agent, p.Trusts), cards: map[*flow.Origin]*Card{},
		}
		if n := len(b.graph.Origins) + len(agent.Hypotheses) + 2*(len(agent.Tools)+len(agent.DelegateNamed)); n > maxCards {
			return nil, fmt.Errorf("agent `%s` would need %d cards, and a picture holds at most %d", b.Agent, n, maxCards)
		}
		b.build()
		pictures = append(pictures, b.Picture)
	}
	return pictures, nil
}

func prose(text string) string { return source.Printable(strings.Join(strings.Fields(text), " ")) }

type builder struct {
	*Picture
	agent *program.Agent
	law   *constitution.Constitution
	graph *flow.Graph
	cards map[*flow.Origin]*Card

	reckonings []reckoning
}

func (b *builder) card(column Column, title, tag string) *Card {
	c := &Card{ID: len(b.Cards), Column: column, Title: source.Printable(title), Tag: tag}
	b.Cards = append(b.Cards, c)
	return c
}

func (c *Card) say(tone Tone, lead, text string) {
	c.Lines = append(c.Lines, Line{source.Printable(lead), source.Printable(text), tone})
}

func (b *builder) build() {
	for _, o := range b.graph.Origins {
		if o.Asker == nil {
			b.input(o)
		}
	}
	b.secrets()
	for _, o := range b.graph.Origins {
		if o.Asker != nil {
			b.cards[o] = b.card(Questions, o.Name, o.Kind())
		}
	}
	for _, o := range b.graph.Origins {
		if o.Asker != nil {
			b.question(o)
		}
	}
	for _, h := range b.agent.Hypotheses {
		b.hypothesis(h)
	}
	if b.agent.Planner != nil {
		b.planner(b.agent.Planner)
	}
	for _, tool := range b.agent.Tools {
		b.action(tool, tool.Risk.Text+" risk")
	}
	for delegate := range program.StatementsOf[*ast.Delegate](b.agent) {
		if name := delegate.Name.Text; b.agent.ToolNamed[name] == nil && b.agent.DelegateNamed[name] == delegate {
			b.action(asTool(delegate), "delegate")
		}
	}
}

// asTool describes a delegation as the policy sees it.
func asTool(delegate *ast.Delegate) *ast.Tool {
	tool := &ast.Tool{Name: delegate.Name, Description: delegate.Task}
	for _, path := range delegate.Input {
		tool.Inputs = append(tool.Inputs, &ast.Input{Field: ast.Field{Name: ast.Name{Text: path.Name}}})
	}
	return tool
}

func (b *builder) input(o *flow.Origin) {
	c := b.card(Inputs, o.Name, o.Kind())
	c.Untrusted, b.cards[o] = flow.Untrusted(o), c
	if c.Untrusted {
		c.say(untrusted, "", "untrusted")
	}
}

// secrets marks each input that NEVER SEND covers in whole or in part. Its other paths, such as a belief's, get a card of their own.
func (b *builder) secrets() {
	var others *Card
	for _, path := range b.agent.Policy.NeverSend {
		marked := false
		for _, o := range b.graph.Origins {
			whole := value.Under(o.Name, path.Name)
			if o.Asker != nil || !whole && !value.Under(path.Name, o.Name) {
				continue
			}
			if whole {
				b.cards[o].say(forbids, "NEVER SEND", "")
			} else {
				b.cards[o].say(forbids, "NEVER SEND", path.Name)
			}
			marked = true
		}
		if marked {
			continue
		}
		if others == nil {
			others = b.card(Inputs, "other secrets", "policy")
		}
		others.say(forbids, "NEVER SEND", path.Name)
	}
}

func (b *builder) withheld(o *flow.Origin) bool {
	return slices.ContainsFunc(b.agent.Policy.NeverSend, func(path *ast.Path) bool { return value.Under(o.Name, path.Name) })
}

func (b *builder) question(o *flow.Origin) {
	c := b.cards[o]
	c.Untrusted = true
	if f := o.Field; f != nil && f.Question != nil {
		c.say("", "", prose(f.Question.Text.Text))
	} else if o.Asker.Task != "" {
		c.say("", "", prose(o.Asker.Task))
	}
	if o.Field != nil {
		describeAnswer(c, o.Field)
	}
	for _, shown := range b.graph.Shown(o.Asker) {
		if shown.Asker != nil {
			c.say(aside, "sees", "the answer "+shown.Name)
			b.undrawn = append(b.undrawn, Arrow{From: b.cards[shown].ID, To: c.ID})
		} else if !b.withheld(shown) {
			b.Arrows = append(b.Arrows, Arrow{b.cards[shown].ID, c.ID, true, flow.Untrusted(shown)})
		}
	}
}

func describeAnswer(c *Card, f *ast.Produced) {
	switch d := f.Domain; {
	case d.IsRange:
		c.say(aside, "answers", fmt.Sprintf("%s to %s", d.Members[0], d.Members[1]))
	case !d.Open():
		c.say(aside, "answers", strings.Trim(value.List(d.Members...).String(), "[]"))
	case f.Question == nil:
		c.say(aside, "answers", "any "+strings.TrimPrefix(f.Type.String()+" value", "Any "))
	}
	if f.Question != nil && f.Question.AbstainBelow.Written {
		c.say(aside, "abstains", fmt.Sprintf("below %g", f.Question.AbstainBelow.Value))
	}
	if f.Default != nil {
		c.say(aside, "default", ast.Format(f.Default))
	}
}

func (b *builder) action(tool *ast.Tool, tag string) {
	name := tool.Name.Text
	gate, c := b.card(Rules, name, "gate"), b.card(Tools, name, tag)
	carries := map[*flow.Origin]bool{}
	guards := b.rules(gate, tool)
	for _, o := range slices.Concat(b.graph.Trigger(name), b.graph.Guard(guards, tool)) {
		carries[o] = false
	}
	if tool.Description != "" {
		c.say("", "", prose(tool.Description))
	}
	for _, input := range tool.Inputs {
		origins, tone := b.graph.Argument(name, input.Name.Text), aside
		var names []string
		for _, o := range origins {
			carries[o], names = true, append(names, o.Name)
		}
		if flow.Untrusted(origins...) {
			tone, c.Untrusted = untrusted, true
		}
		c.say(tone, input.Name.Text, "← "+cmp.Or(strings.Join(names, ", "), "the program"))
	}
	for _, o := range b.graph.Origins {
		if carried, reaches := carries[o]; reaches {
			b.Arrows = append(b.Arrows, Arrow{b.cards[o].ID, gate.ID, carried, flow.Untrusted(o)})
		}
	}
	b.joinReckonings(gate, guards, tool)
	b.Arrows = append(b.Arrows, Arrow{gate.ID, c.ID, true, c.Untrusted})
}

// maxRules bounds the rules on one card.
const maxRules = 30

// rules lists what stands before a tool, the strongest first, and returns their guards.
func (b *builder) rules(gate *Card, tool *ast.Tool) *ast.List {
	var rules []*ast.Rule
	for _, rule := range b.law.Rules {
		if rule.Covers(tool.Name.Text) && (!rule.OnPayments || tool.Pays != nil) {
			rules = append(rules, rule.Rule)
		}
	}
	inLaw := len(rules)
	for _, kind := range []ast.RuleKind{ast.Never, ast.Deny, ast.Defer, ast.RequireApproval, ast.Allow} {
		for _, rule := range b.agent.Policy.Rules {
			if rule.Kind == kind && rule.Covers(tool.Name.Text) {
				rules = append(rules, rule)
			}
		}
	}
	guards := &ast.List{}
	for i, rule := range rules {
		guards.Items = append(guards.Items, rule.Guard)
		if i < maxRules {
			describeRule(gate, rule, i < inLaw)
		}
	}
	if len(rules) > maxRules {
		gate.say(aside, "", fmt.Sprintf("and %d more rules", len(rules)-maxRules))
	}
	b.standing(gate, tool)
	return guards
}

func describeRule(gate *Card, rule *ast.Rule, inLaw bool) {
	text := "always"
	if rule.Guard != nil {
		text = "when " + ast.Format(rule.Guard)
	}
	if rule.By != nil {
		text = "by " + policy.QuorumOf(rule.By).String() + ", " + text
	}
	if inLaw {
		text += " (constitution)"
	}
	switch rule.Kind {
	case ast.Allow:
		gate.say(allows, "ALLOW", text)
	case ast.RequireApproval:
		gate.say(asks, "APPROVAL", text)
	case ast.Defer:
		gate.say(asks, "DEFER", text)
	case ast.Never, ast.Deny:
		gate.say(forbids, rule.Kind.String(), strings.TrimPrefix(text, "always"))
	}
}

// standing adds what holds for a tool besides the rules that name it.
func (b *builder) standing(gate *Card, tool *ast.Tool) {
	gate.say(aside, "DEFAULT", b.agent.Policy.Default.Text)
	if tool.Requires != nil {
		gate.say(aside, "REQUIRES", ast.Format(tool.Requires))
	}
	if tool.Pays != nil {
		caps := b.law.Caps
		gate.say(asks, "TREASURY",
			fmt.Sprintf("%s a payment, %s a day; %s above %s", caps.Action, caps.Day, b.law.WhoApproves(), caps.Approval))
	}
}
