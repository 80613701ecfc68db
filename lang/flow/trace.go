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
	t := tracer{Graph: &Graph{agent: agent, sensors: &cell{}}, declared: map[source.Span]*cell{}}
	if agent.IsGuard {
		t.caller = t.enter(Origin{Span: agent.Name.Span, Name: "caller", Sources: value.FromLLM, Caller: true})
		t.state.At(ast.Arguments).Feed(t.caller)
	}
	for _, sensor := range agent.Sensors {
		o := Origin{Span: sensor.Path.Span, Name: sensor.Path.Name, Sources: value.FromObserved}
		if !trusted(o.Name) {
			o.Sources |= value.FromExternal
		}
		t.declared[o.Span] = t.enter(o)
		t.sensors.Feed(t.declared[o.Span])
	}
	for reason := range agent.Reasons() {
		t.reason(reason)
	}
	for _, declaration := range agent.Declarations() {
		if tool, ok := declaration.(*ast.Tool); ok {
			t.tool(tool)
		} else {
			t.connect(program.DeclaredWrites(declaration), nil)
		}
	}
	for _, body := range agent.Bodies {
		t.body(body)
	}
	t.choices()
	for wildcard, paths := range agent.Wildcards() {
		for _, path := range paths {
			t.state.At(path).Feed(t.state.At(wildcard))
		}
	}
	for i := range agent.Paths.Paths {
		t.published(agent.Paths.Paths[i].Name)
	}
	return t.Graph
}

type tracer struct {
	*Graph
	declared map[source.Span]*cell // the origins, by the place that a program.Write gives for what they write
	caller   *cell                 // of a guard
	payload  *cell                 // of the handler that is being walked
}

// connect enters writes in the graph. For those of a tool, it is given the tool.
func (t *tracer) connect(writes []program.Write, tool *ast.Tool) {
	for _, write := range writes {
		target := t.state.At(write.Path)
		if origin := t.declared[write.Span]; origin != nil {
			target.Feed(origin)
		}
		for _, e := range write.From {
			target.Feed(t.reads(e, tool))
		}
		if write.Kind == program.Effected {
			target.Feed(t.cell(key{role: called, name: tool.Name.Text}))
		}
	}
}

// reason makes an origin of each field. What is reported of the answer as a whole, such as `reason.degraded`, comes from them all.
func (t *tracer) reason(reason *ast.Reason) {
	all := &cell{}
	for _, f := range reason.Fields {
		t.declared[f.Name.Span] = t.enter(Origin{Span: f.Name.Span, Name: f.Name.Text, Sources: value.FromLLM, Asker: reason, Field: f})
		all.Feed(t.declared[f.Name.Span])
	}
	t.declared[reason.Span] = all
	t.connect(t.agent.Writes(reason), nil)
}

// published gives its origin to a path that the runtime or another agent fills.
func (t *tracer) published(path string) {
	root, _, dotted := strings.Cut(path, ".")
	switch {
	case root == "SHARED" && dotted:
		t.state.At(path).Feed(t.enter(Origin{Name: root, Sources: value.FromShared}))
	case root == "clock" || root == "treasury" || root == "strategy" || root == "lineage":
		if _, ok := t.agent.Published(path); !ok {
			break
		}
		o := Origin{Name: root, Sources: value.FromRuntime}
		if path == "lineage.lessons" {
			o.Name, o.Sources = path, o.Sources|value.FromExternal
		}
		t.state.At(path).Feed(t.enter(o))
	}
}

func (t *tracer) tool(tool *ast.Tool) {
	name := tool.Name.Text
	trigger := t.cell(key{role: called, name: name})
	trigger.Feed(t.reads(tool.Requires, tool))
	if t.agent.IsGuard {
		trigger.Feed(t.caller)
		return // its result goes back to the caller, and nothing here reads it
	}
	for _, output := range tool.Outputs {
		t.declared[output.Name.Span] = t.enter(Origin{Span: tool.Name.Span, Name: name, Sources: value.FromTool})
	}
	t.connect(program.DeclaredWrites(tool), tool)

	// The planner calls a tool that has effects, for the sake of its aims and with the arguments that it finds.
	if !t.Planned(tool) {
		return
	}
	for _, aim := range t.agent.Planner.Achieve {
		trigger.Feed(t.reads(aim, nil))
	}
	for _, goal := range t.agent.Goals {
		trigger.Feed(t.reads(goal.Cond, nil))
	}
	for _, input := range tool.Inputs {
		bound := input.Name.Text
		if input.Bind != nil {
			bound = input.Bind.Name
		}
		t.argument(name, input.Name.Text).Feed(t.state.Read(bound))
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
		t.cell(key{role: started, name: plan.Name.Text}).Feed(choice)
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
		t.state.At("payload").Feed(t.payload)
		control.Feed(t.payload)
	} else if body.Kind == program.PlanBody {
		control.Feed(t.cell(key{role: started, name: body.Name.Text}))
	}
	t.walk(body.Stmts, Join(control, t.value(body.When)))
}

// value is reads for a statement. In a handler, a name that nothing else sets may be a key of the payload.
func (t *tracer) value(e ast.Expr) *cell {
	c := t.reads(e, nil)
	for path := range ast.Reads(e) {
		if t.payload != nil && t.agent.Paths.Written(path.Name) == 0 {
			c.Feed(t.payload)
		}
	}
	return c
}

func (t *tracer) walk(stmts []ast.Stmt, control *cell) {
	for _, stmt := range stmts {
		switch s := stmt.(type) {
		case *ast.Assign:
			t.assign(s, control)
		case *ast.Queue:
			t.cell(key{role: started, name: s.Plan.Text}).Feed(control)
		case *ast.Call:
			t.call(s, control)
		case *ast.Then:
			t.walk(s.Body, control)
		case *ast.If:
			inside := Join(control, t.value(s.Cond))
			t.walk(s.Then, inside)
			t.walk(s.Else, inside)
		case *ast.Verify:
			t.walk(s.OnFail, Join(control, t.value(s.Cond)))
		case *ast.Loop:
			t.walk(s.Body, Join(control, t.value(s.Until)))
		case *ast.Foreach:
			t.assign(s, control)
			t.walk(s.Body, Join(control, t.value(s.Source)))
		case *ast.Ask:
			t.declared[s.Who.Span] = t.enter(Origin{Span: s.Who.Span, Name: s.Who.Text, Sources: value.FromHuman})
			t.connect(t.agent.Writes(s), nil)
		case *ast.Delegate:
			t.delegate(s, control)
		case *ast.Reason, *ast.Rollback:
			// What models and tools write is connected already.
		case *ast.Message, *ast.Retry, *ast.Escalate, *ast.Phase:
			// These write nothing in this agent.
		}
	}
}

// assign connects a statement that copies the program's own values. What decides that it runs has a say in them too.
func (t *tracer) assign(stmt ast.Stmt, control *cell) {
	for _, write := range t.agent.Writes(stmt) {
		t.state.At(write.Path).Feed(control)
		for _, e := range write.From {
			t.state.At(write.Path).Feed(t.value(e))
		}
	}
}

func (t *tracer) call(call *ast.Call, control *cell) {
	tool := t.agent.ToolNamed[call.Tool.Text]
	if tool == nil {
		return
	}
	t.cell(key{role: called, name: tool.Name.Text}).Feed(control)
	for arg, input := range program.Arguments(call, tool) {
		if input != nil {
			t.argument(tool.Name.Text, input.Name.Text).Feed(t.value(arg.Value))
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
	t.declared[s.Span] = other
	t.connect(t.agent.Writes(s), nil)
	t.cell(key{role: called, name: name}).Feed(control)
	for _, path := range s.Input {
		t.argument(name, path.Name).Feed(t.value(path))
	}
	for _, grant := range s.Grant {
		t.cell(key{role: called, name: grant.Name}).Feed(control, other)
		if tool := t.agent.ToolNamed[grant.Name]; tool != nil {
			for _, input := range tool.Inputs {
				t.argument(grant.Name, input.Name.Text).Feed(other)
			}
		}
	}
}
