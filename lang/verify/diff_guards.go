package verify

// The caller of a guard chooses the arguments, and the inputs that a tool declares are a part of its rules:
// a call is refused if it lacks one that is required, or has one that is not declared.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
)

// declaredOnce reports whether two guards both have a tool, and only one of them declares an input of it.
func (r reading) declaredOnce(tool, input string) bool {
	mine, theirs := r.own.agent.ToolNamed[tool], r.other.agent.ToolNamed[tool]
	if !r.own.agent.IsGuard || !r.other.agent.IsGuard || theirs == nil {
		return false
	}
	return program.InputNamed(mine, input) == nil || program.InputNamed(theirs, input) == nil
}

// hasOwnInputs returns the condition under which a call to a guard has each required input, and none that only the other version declares.
func (r reading) hasOwnInputs(call *model.CallScope) formula {
	fits := always
	for i, input := range call.Tool.Inputs {
		if !input.Optional {
			fits = r.And(fits, call.Args[i].Defined)
		}
	}
	if theirs := r.other.agent.ToolNamed[call.Name]; theirs != nil {
		for _, input := range theirs.Inputs {
			if name := input.Name.Text; program.InputNamed(call.Tool, name) == nil && r.declaredOnce(call.Name, name) {
				fits = r.And(fits, r.argument(name, &ast.Field{}).Defined.Not())
			}
		}
	}
	return fits
}

// compareQuestions tells of a change in whom a tool may ask. No rule sees an answer, so more of them are looser.
func (d *Difference) compareQuestions(new *program.Program, hosts impact.Hosts) {
	for _, guard := range new.Agents {
		for _, tool := range guard.Tools {
			name := tool.Name.Text
			before, after := hosts.Old.MayAsk[name], hosts.New.MayAsk[name]
			if slices.Equal(before, after) {
				continue
			}
			text := fmt.Sprintf("`may_ask` of `%s` was [%s], and is now [%s]", name, strings.Join(before, ", "), strings.Join(after, ", "))
			looser := slices.ContainsFunc(after, func(whom string) bool { return !slices.Contains(before, whom) })
			d.Changes = append(d.Changes, Edit{Agent: guard.Name.Text, Kind: "tool", Text: text, Looser: looser})
		}
	}
}

// compareKinds tells of an AGENT that has become a GUARD, or the reverse.
func (c *comparison) compareKinds() {
	if c.old.agent == nil || c.new.agent == nil || c.old.agent.IsGuard == c.new.agent.IsGuard {
		return
	}
	text := "`" + c.name + "` was a GUARD, and is now an AGENT, which makes its own calls"
	if c.new.agent.IsGuard {
		text = "`" + c.name + "` was an AGENT, and is now a GUARD, whose caller may make any call that the rules allow"
	}
	c.Changes = append(c.Changes, Edit{Agent: c.name, Kind: "agent", Text: text, Looser: c.new.agent.IsGuard})
}
