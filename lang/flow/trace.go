package flow

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Trace builds the flow of an agent. trusted says which sensors are free of the provenance EXTERNAL.
func Trace(agent *program.Agent, trusted func(sensor string) bool) *Graph {
	t := tracer{Graph: &Graph{agent: agent, cells: map[key]*cell{}, sensors: &cell{}}, declared: map[source.Span]*cell{}}
	for _, sensor := range agent.Sensors {
		o := Origin{Span: sensor.Path.Span, Name: sensor.Path.Name, Sources: value.FromObserved}
		if !trusted(o.Name) {
			o.Sources |= value.FromExternal
		}
		t.declared[o.Span] = t.enter(o)
		t.sensors.feed(t.declared[o.Span])
	}
	for reason := range agent.Reasons() {
		for _, f := range reason.Fields {
			t.declared[f.Name.Span] = t.enter(Origin{Span: f.Name.Span, Name: f.Name.Text, Sources: value.FromLLM, Asker: reason, Field: f})
		}
	}
	for _, tool := range agent.Tools {
		t.tool(tool)
	}
	for _, body := range agent.Bodies {
		t.body(body)
	}
	t.choices()
	t.knowledge()
	for i := range agent.Paths.Paths {
		t.writers(&agent.Paths.Paths[i])
	}
	return t.Graph
}

type tracer struct {
	*Graph
	declared map[source.Span]*cell // the origins, by the place that the checker gives as their paths' writer
	payload  *cell                 // of the handler that is being walked
}

func (t *tracer) writers(path *program.Path) {
	for _, w := range path.Writers {
		if origin := t.declared[w.Span]; origin != nil {
			t.at(path.Name).feed(origin)
		} else if w.Kind == program.Believed {
			t.at(path.Name).feed(t.reads(w.Value, nil))
		}
	}
	switch root, _, dotted := strings.Cut(path.Name, "."); {
	case root == "SHARED" && dotted:
		t.at(path.Name).feed(t.enter(Origin{Name: root, Sources: value.FromShared}))
	case root == "clock" || root == "treasury" || root == "strategy" || root == "lineage":
		if _, ok := t.agent.Published(path.Name); !ok {
			break
		}
		o := Origin{Name: root, Sources: value.FromRuntime}
		if path.Name == "lineage.lessons" {
			o.Name, o.Sources = path.Name, o.Sources|value.FromExternal
		}
		t.at(path.Name).feed(t.enter(o))
	}
}

func (t *tracer) tool(tool *ast.Tool) {
	name := tool.Name.Text
	for _, output := range tool.Outputs {
		t.declared[output.Name.Span] = t.enter(Origin{Span: tool.Name.Span, Name: name, Sources: value.FromTool})
	}
	trigger := t.cell(key{role: called, name: name})
	trigger.feed(t.reads(tool.Requires, tool))
	operator := false
	for fact := range program.Effects(tool) {
		t.at(fact.Path.Name).feed(t.reads(fact.Value, tool), trigger)
		operator = true
	}
	if !operator || t.agent.Planner == nil {
		return
	}
	for _, aim := range t.agent.Planner.Achieve {
		trigger.feed(t.reads(aim, nil))
	}
	for _, goal := range t.agent.Goals {
		trigger.feed(t.reads(goal.Cond, nil))
	}
	for _, input := range tool.Inputs {
		bound := input.Name.Text
		if input.Bind != nil {
			bound = input.Bind.Name
		}
		t.cell(key{argument, name, input.Name.Text}).feed(t.path(bound))
	}
}

// choices lets the REASON of DECIDE start any plan.
func (t *tracer) choices() {
	reason := t.agent.Decide.Reason
	if reason == nil {
		return
	}
	choice := t.enter(Origin{Span: reason.Span, Name: "choice of plan", Sources: value.FromLLM, Asker: reason})
	for _, plan := range t.agent.Plans {
		t.cell(key{role: started, name: plan.Name.Text}).feed(choice)
	}
}

// knowledge feeds hypotheses, goals and memory from what they read.
func (t *tracer) knowledge() {
	for _, h := range t.agent.Hypotheses {
		belief := t.at(h.Name.Text)
		for _, clue := range h.Clues {
			belief.feed(t.reads(clue.Test, nil))
		}
		t.at("hypothesis." + h.Name.Text).feed(belief)
		t.at("hypotheses").feed(belief)
		if h.Explains != nil {
			t.at(h.Explains.Name).feed(belief, t.reads(h.ExplainsValue, nil))
		}
	}
	for _, goal := range t.agent.Goals {
		score := t.reads(goal.Cond, nil)
		t.at("goal").feed(score)
		t.at("goals." + goal.Name.Text).feed(score)
	}
	for _, write := range t.agent.Memory.Writes {
		list := t.at(write.Into.Key)
		list.feed(t.reads(write.When, nil))
		for _, path := range write.Store {
			list.feed(t.path(path.Name))
		}
	}
}

func (t *tracer) body(body *program.Body) {
	control := &cell{}
	t.payload = nil
	if body.Handles() {
		o := Origin{Span: body.Name.Span, Name: body.Name.Text, Sources: value.FromEvent}
		if body.Kind == program.MessageBody {
			o.Sources = value.FromMessage
		}
		t.payload = t.enter(o)
		t.at("payload").feed(t.payload)
		control.feed(t.payload)
	} else if body.Kind == program.PlanBody {
		control.feed(t.cell(key{role: started, name: body.Name.Text}))
	}
	t.walk(body.Stmts, join(control, t.value(body.When)))
}

// value is reads for a statement. In a handler, a name that nothing else sets may be a key of the payload.
func (t *tracer) value(e ast.Expr) *cell {
	c := t.reads(e, nil)
	for path := range ast.Reads(e) {
		if t.payload != nil && t.agent.Paths.Written(path.Name) == 0 {
			c.feed(t.payload)
		}
	}
	return c
}

func (t *tracer) walk(stmts []ast.Stmt, control *cell) {
	for _, stmt := range stmts {
		switch s := stmt.(type) {
		case *ast.Assign:
			t.at(s.Target.Name).feed(t.value(s.Value), control)
		case *ast.Queue:
			t.cell(key{role: started, name: s.Plan.Text}).feed(control)
		case *ast.Call:
			t.call(s, control)
		case *ast.Then:
			t.walk(s.Body, control)
		case *ast.If:
			inside := join(control, t.value(s.Cond))
			t.walk(s.Then, inside)
			t.walk(s.Else, inside)
		case *ast.Verify:
			t.walk(s.OnFail, join(control, t.value(s.Cond)))
		case *ast.Loop:
			t.walk(s.Body, join(control, t.value(s.Until)))
		case *ast.Foreach:
			inside := join(control, t.value(s.Source))
			t.at(s.Var.Text).feed(inside)
			t.walk(s.Body, inside)
		case *ast.Ask:
			t.declared[s.Who.Span] = t.enter(Origin{Span: s.Who.Span, Name: s.Who.Text, Sources: value.FromHuman})
		case *ast.Delegate:
			t.delegate(s, control)
		}
	}
}

func (t *tracer) call(call *ast.Call, control *cell) {
	tool := t.agent.ToolNamed[call.Tool.Text]
	if tool == nil {
		return
	}
	t.cell(key{role: called, name: tool.Name.Text}).feed(control)
	for arg, input := range program.Arguments(call, tool) {
		if input != nil {
			t.cell(key{argument, tool.Name.Text, input.Name.Text}).feed(t.value(arg.Value))
		}
	}
}

// delegate treats the other agent as an origin, which chooses when and how to call the tools that it is granted.
func (t *tracer) delegate(s *ast.Delegate, control *cell) {
	name := s.Name.Text
	other := t.enter(Origin{Span: s.Name.Span, Name: name, Sources: value.FromDelegate})
	for _, path := range s.Expect {
		t.declared[path.Span] = other
	}
	t.cell(key{role: called, name: name}).feed(control)
	for _, path := range s.Input {
		t.cell(key{argument, name, path.Name}).feed(t.value(path))
	}
	for _, grant := range s.Grant {
		t.cell(key{role: called, name: grant.Name}).feed(control, other)
		if tool := t.agent.ToolNamed[grant.Name]; tool != nil {
			for _, input := range tool.Inputs {
				t.cell(key{argument, grant.Name, input.Name.Text}).feed(other)
			}
		}
	}
}
