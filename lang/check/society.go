package check

import (
	"cmp"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
)

// checkSociety reports E007, E012, W111 and W112, in a file of several agents.
func checkSociety(r *reporter, p *program.Program) {
	agents, handled, sent := map[string]*program.Agent{}, map[string]ast.Name{}, once[string]{}
	var names []string
	for _, agent := range p.Agents {
		if earlier := agents[strings.ToLower(agent.Name.Text)]; earlier != nil {
			r.report("E012", agent.Name, "there is already an agent named `%s`", earlier.Name.Text).
				note(earlier.Name, "the first one is here").help("messages ignore letter case, so the names must differ by more")
		}
		agents[strings.ToLower(agent.Name.Text)], names = agent, append(names, agent.Name.Text)
		for _, handler := range agent.OnMessages {
			handled[handler.Name.Text] = cmp.Or(handled[handler.Name.Text], handler.Name)
		}
	}
	for _, agent := range p.Agents {
		for message := range program.StatementsOf[*ast.Message](agent) {
			name := message.Name
			switch {
			case message.Broadcast:
			case message.To.Text == "":
				r.report("E007", name, "the message `%s` goes to nobody", name.Text).help("add `TO agent` or `BROADCAST`")
			case agents[strings.ToLower(message.To.Text)] == nil:
				r.report("E007", message.To, "there is no agent `%s` in this file", message.To.Text).
					suggest(message.To.Text, fixed(names...))
			}
			if _, ok := handled[message.Name.Text]; sent.first(message.Name.Text) && !ok {
				r.report("W111", message.Name, "no agent handles the message `%s`", message.Name.Text).
					help("add `ON MESSAGE %s { … }` to its recipient", message.Name.Text).
					suggest(message.Name.Text, func() []string { return sortedKeys(handled) })
			}
		}
	}
	for _, name := range sortedKeys(handled) {
		if !sent[name] {
			r.report("W112", handled[name], "no agent sends the message `%s`", name)
		}
	}
}

// mailbox reports W145. A LOOP with an empty body runs the standard phases, which begin with RECEIVE.
func mailbox(p *pass) {
	if len(p.OnMessages) == 0 || p.Loop == nil || len(p.Loop.Body) == 0 {
		return
	}
	for stmt := range ast.Statements(p.Loop.Body) {
		if phase, ok := stmt.(*ast.Phase); ok && phase.Kind == ast.Receive {
			return
		}
	}
	start := p.Loop.Body[0].Where().Start
	p.report("W145", p.keyword(p.Loop), "this loop never reads the agent's messages").
		within(p.OnMessages[0]).note(p.OnMessages[0].Name, "so this handler never runs").
		help("add the phase RECEIVE").fix("Add RECEIVE", source.Span{Start: start, End: start}, "RECEIVE ")
}
