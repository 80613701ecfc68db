package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
)

// feature is something of an agent that a reviewer wants to hear about when it changes.
type feature struct{ kind, name string }

// setting is a feature as one version has it.
type setting struct {
	text  string
	limit value.Money // of a cap
}

// listEdits compares the features of the two versions.
func (c *comparison) listEdits() {
	if c.old.agent == nil || c.new.agent == nil {
		fate := "gone"
		if c.old.agent == nil {
			fate = "new"
		}
		c.Changes = append(c.Changes, Edit{Agent: c.name, Kind: "agent", Text: "the agent `" + c.name + "` is " + fate})
		return
	}
	before, after := c.old.features(), c.new.features()
	guarded := c.old.guarded()
	for path := range c.new.guarded() {
		if guarded[path] {
			f := feature{"fact", "the source of `" + path + "`, which a rule reads,"}
			before[f], after[f] = setting{text: c.old.sources(path)}, setting{text: c.new.sources(path)}
		}
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	byKindAndName := func(x, y feature) int {
		return cmp.Or(strings.Compare(x.kind, y.kind), strings.Compare(x.name, y.name))
	}
	for _, f := range slices.SortedFunc(maps.Keys(all), byKindAndName) {
		old, had := before[f]
		now, has := after[f]
		edit := Edit{Agent: c.name, Kind: f.kind}
		switch {
		case had && has && old == now:
			continue
		case had && has:
			edit.Text, edit.Looser = fmt.Sprintf("%s was %s, and is now %s", f.name, old.text, now.text), now.limit > old.limit
		case has:
			edit.Text = fmt.Sprintf("%s is new: %s", f.name, now.text)
		default:
			edit.Text = fmt.Sprintf("%s is gone; it was %s", f.name, old.text)
			edit.Looser = f.kind == "secret" && !slices.ContainsFunc(c.new.agent.Policy.NeverSend, func(p *ast.Path) bool {
				return value.Under(f.name, p.Name)
			})
		}
		c.Changes = append(c.Changes, edit)
	}
}

func (v version) features() map[feature]setting {
	all := map[feature]setting{}
	add := func(kind, name, text string) {
		if earlier, ok := all[feature{kind, name}]; ok && earlier.text != text {
			text = earlier.text + "; " + text
		}
		all[feature{kind, name}] = setting{text: text}
	}
	limit := func(name string, amount value.Money) { all[feature{"cap", name}] = setting{amount.String(), amount} }
	for _, tool := range v.agent.Tools {
		add("tool", "the tool `"+tool.Name.Text+"`", signature(tool))
	}
	for reason := range v.agent.Reasons() {
		for _, field := range reason.Fields {
			add("question", "the question `"+field.Name.Text+"`", question(reason, field))
			if q := field.Question; q != nil && q.AbstainBelow.Written {
				add("threshold", "the ABSTAIN BELOW of `"+field.Name.Text+"`", fmt.Sprint(q.AbstainBelow.Value))
			}
		}
	}
	for s := range program.StatementsOf[*ast.Delegate](v.agent) {
		for _, tool := range s.Grant {
			add("tool", "the GRANT of `"+tool.Name+"` to `"+s.Name.Text+"`", "granted")
		}
	}
	for _, h := range v.agent.Hypotheses {
		add("threshold", "the THRESHOLD of `"+h.Name.Text+"`", fmt.Sprint(h.Threshold.Value))
		add("threshold", "the evidence for `"+h.Name.Text+"`", evidence(h))
	}
	for _, path := range v.agent.Policy.NeverSend {
		add("secret", path.Name, "under NEVER SEND")
	}
	for _, strategy := range v.agent.Strategies {
		limit("the BUDGET of `"+strategy.Name.Text+"`", strategy.Budget.Value)
	}
	caps := v.charter.Caps
	limit("the cap on one action", caps.Action)
	limit("the cap on a day", caps.Day)
	limit("the cap on the agent's life", caps.Lifetime)
	limit("the most that is paid without a human", caps.Approval)
	return all
}

// guarded returns the paths that the policy reads, and the records above them.
func (v version) guarded() map[string]bool {
	paths := map[string]bool{}
	for _, rule := range v.agent.Policy.Rules {
		for path := range ast.Reads(rule.Guard) {
			for prefix := range expr.Prefixes(path.Name) {
				paths[prefix] = true
			}
		}
	}
	return paths
}

// sources words how a path is observed, declared and assigned. Tools and questions are features of their own.
func (v version) sources(path string) string {
	var all []string
	if sensor := v.sensors[path]; sensor != nil {
		all = append(all, "OBSERVE"+clause("WHEN", ast.Format(sensor.When))+clause("ON UNKNOWN DEGRADE", ast.Format(sensor.Degrade)))
	}
	if p := v.agent.Paths.Find(path); p != nil {
		words := map[program.WriterKind]string{program.Believed: "BELIEF", program.Assigned: "SET to", program.Explained: "EXPLAINS"}
		for _, writer := range p.Writers {
			if word, listed := words[writer.Kind]; listed {
				all = append(all, strings.TrimSpace(word+" "+ast.Format(writer.Value)))
			}
		}
	}
	slices.Sort(all)
	return cmp.Or(strings.Join(all, " or "), "undeclared")
}

func evidence(h *ast.Hypothesis) string {
	text := fmt.Sprint("PRIOR ", h.Prior.Value)
	if from := h.PriorFrom; from != nil {
		text += " FROM " + string(from.Compartment) + "." + from.Key + clause("WHERE", ast.Format(h.PriorWhere))
	}
	if h.MaxEvidence.Written {
		text += fmt.Sprint(" MAX_EVIDENCE ", h.MaxEvidence.Value)
	}
	for _, clue := range h.Clues {
		text += fmt.Sprintf(", %s LIKELIHOOD %v GIVEN_NOT %v%s",
			ast.Format(clue.Test), clue.Likelihood.Value, clue.GivenNot.Value, clause("GROUP", clue.Group))
	}
	return text
}

// clause is a word and its content after a space, or nothing if there is no content.
func clause(word, content string) string {
	if content == "" {
		return ""
	}
	return " " + word + " " + content
}

func signature(tool *ast.Tool) string {
	var inputs, outputs, effects []string
	for _, input := range tool.Inputs {
		inputs = append(inputs, input.Name.Text+": "+input.TypeText())
	}
	for _, output := range tool.Outputs {
		outputs = append(outputs, output.Name.Text+": "+output.TypeText())
	}
	for fact := range program.Effects(tool) {
		effects = append(effects, fact.Path.Name+" = "+ast.Format(fact.Value))
	}
	text := "(" + strings.Join(inputs, ", ") + ") RISK " + tool.Risk.Text
	if pays := tool.Pays; pays != nil {
		text += clause("PAYS", pays.Amount.Text+" TO "+pays.Payee.Text) + clause("FOR", pays.Reference.Text)
	}
	return text + clause("OUTPUT", strings.Join(outputs, ", ")) + clause("REQUIRES", ast.Format(tool.Requires)) +
		clause("EFFECT", strings.Join(effects, ", ")) +
		clause("EARNS", tool.Earns.Text) + clause("CATEGORY", tool.Category.Text) + clause("STRATEGY", tool.Strategy.Text) +
		clause("UNDO", tool.Undo.Text)
}

func question(reason *ast.Reason, field *ast.Produced) string {
	quoted := func(text string) string { return model.Spell(value.String(text)) }
	text := field.Type.String() + " for " + quoted(reason.Task)
	if !field.Domain.Open() {
		text += " IN " + value.List(field.Domain.Members...).String()
	}
	if q := field.Question; q != nil {
		text = strings.ToUpper(string(q.Kind)) + " " + quoted(q.Text.Text)
		for _, option := range q.Options {
			text += " " + strings.TrimPrefix(option.Name.Text+": ", ": ") + quoted(option.Description.Text)
		}
	}
	var shown []string
	for _, path := range reason.Using {
		shown = append(shown, path.Name)
	}
	return text + clause("DEFAULT", ast.Format(field.Default)) + clause("USING", strings.Join(shown, ", "))
}
