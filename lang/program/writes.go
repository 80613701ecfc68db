package program

// This file is the one answer to "what does this write, and from what". Each Write is an edge of the agent's data flow.
// The checker fills the path table and follows untrusted data along these edges, package flow joins them into the graph
// that the editor and the pictures show, and package impact slices that graph. So a new statement, or a new
// name under which the runtime publishes something, is entered here and nowhere else.
//
// The answer is what a node may write, on some run. A test in the engine holds it against what runs do write.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Write says that a path, and with it all below it, may be given a value or lose one.
type Write struct {
	Writer
	Path string
	// From holds the program's expressions that the value is made from. What comes from outside is told by the Kind.
	From []ast.Expr
}

// A Write may have one of these wildcards for its path. No program can spell them without quotes.
const (
	// AnyPath is written by a node that this file does not know, so that it never passes for harmless.
	AnyPath = "any path"
	// LastResult stands for `result.KEY` of every tool, since each call replaces the result of the one before.
	LastResult = "the last result"
	// OutsideNames stands for the bare names of all outputs, since a function of the host returns what keys it likes.
	OutsideNames = "the outside names"
)

// Wildcards returns the paths that LastResult and OutsideNames stand for in this agent.
func (a *Agent) Wildcards() map[string][]string {
	paths := map[string][]string{}
	for _, tool := range a.Tools {
		for _, output := range tool.Outputs {
			paths[LastResult] = append(paths[LastResult], "result."+output.Name.Text)
			paths[OutsideNames] = append(paths[OutsideNames], output.Name.Text)
		}
	}
	for delegate := range StatementsOf[*ast.Delegate](a) {
		for _, key := range delegate.Expect {
			paths[OutsideNames] = append(paths[OutsideNames], key.Name)
		}
	}
	return paths
}

// Writes lists what a statement writes, apart from the statements inside it.
// A phase, and a VERIFY that reads its sensors again, only carry out the writes of declarations.
func (a *Agent) Writes(stmt ast.Stmt) []Write {
	var w writes
	switch s := stmt.(type) {
	case *ast.Assign:
		w.set(Assigned, s.Target, s.Value)
	case *ast.Foreach:
		w.add(Writer{Span: s.Var.Span, Kind: Iterated}, []ast.Expr{s.Source}, s.Var.Text)
	case *ast.Ask:
		w.add(Writer{Span: s.Who.Span, Kind: Replied}, []ast.Expr{s.Default}, "answer", "answer."+s.Who.Text)
	case *ast.Reason:
		w.reason(s)
	case *ast.Call:
		return a.CallWrites(s.Tool.Text)
	case *ast.Rollback:
		for _, tool := range a.Tools {
			if tool.Undo.Text != "" {
				w = append(w, a.CallWrites(tool.Undo.Text)...)
			}
		}
	case *ast.Delegate:
		w.delegate(s, a.ToolNamed[s.Name.Text])
	case *ast.Verify:
		w.report(s.Span, nil, "still_failed")
	case *ast.Message:
		w.message(s)
	case *ast.Then, *ast.If, *ast.Loop, *ast.Queue, *ast.Retry, *ast.Escalate, *ast.Phase:
		// These decide only what runs, and when.
	default:
		w.report(stmt.Where(), nil, AnyPath)
	}
	return w
}

// CallWrites lists what a call of the named tool writes, whoever makes it.
func (a *Agent) CallWrites(name string) []Write {
	var w writes
	w.attempt(name)
	if tool := a.ToolNamed[name]; tool != nil {
		w.tool(tool)
	}
	return w
}

// DeclaredWrites lists what is written on behalf of one of the nodes that Declarations returns.
func DeclaredWrites(declaration ast.Node) []Write {
	var w writes
	switch d := declaration.(type) {
	case *ast.Sensor:
		w.add(Writer{Span: d.Path.Span, Kind: Observed}, []ast.Expr{d.Degrade}, d.Path.Name)
		w.report(source.Span{}, nil, "sensors."+d.Path.Name)
	case *ast.Belief:
		w.set(Believed, d.Path, d.Value)
	case *ast.Store:
		w.remember(*d, nil)
	case *ast.Write:
		from := []ast.Expr{d.When}
		for _, path := range d.Store {
			from = append(from, path)
		}
		w.remember(d.Into, from)
	case *ast.Hypothesis:
		w.hypothesis(d)
	case *ast.Goal:
		w.report(d.Span, append([]ast.Expr{d.Cond}, d.Targets...), "goals."+d.Name.Text, "goal.score", "goal.satisfied")
	case *ast.Tool:
		w.tool(d)
	default:
		w.report(declaration.Where(), nil, AnyPath)
	}
	return w
}

// Declarations returns the nodes outside the bodies that write something, kind by kind and then in written order.
func (a *Agent) Declarations() []ast.Node {
	keys := make([]*ast.Store, len(a.Memory.Keys))
	for i := range keys {
		keys[i] = &a.Memory.Keys[i]
	}
	return slices.Concat(
		nodes(a.Sensors), nodes(a.Beliefs), nodes(keys), nodes(a.Memory.Writes), nodes(a.Goals), nodes(a.Hypotheses), nodes(a.Tools),
	)
}

func nodes[N ast.Node](list []N) []ast.Node {
	all := make([]ast.Node, len(list))
	for i, node := range list {
		all[i] = node
	}
	return all
}

type writes []Write

func (w *writes) add(writer Writer, from []ast.Expr, paths ...string) {
	for _, path := range paths {
		*w = append(*w, Write{Writer: writer, Path: path, From: from})
	}
}

func (w *writes) set(kind WriterKind, path *ast.Path, to ast.Expr) {
	w.add(Writer{Span: path.Span, Kind: kind, Value: to}, []ast.Expr{to}, path.Name)
}

func (w *writes) report(span source.Span, from []ast.Expr, paths ...string) {
	w.add(Writer{Span: span, Kind: Reported}, from, paths...)
}

func (w *writes) remember(store ast.Store, from []ast.Expr) {
	w.add(Writer{Span: store.Span, Kind: Remembered, Type: value.TypeList}, from, memoryPath(store))
	if store.Compartment == ast.Shared {
		w.report(store.Span, nil, "shared."+store.Key)
	}
}

func (w *writes) hypothesis(h *ast.Hypothesis) {
	evidence := []ast.Expr{h.PriorWhere}
	if h.PriorFrom != nil {
		evidence = append(evidence, &ast.Path{Span: h.PriorFrom.Span, Name: memoryPath(*h.PriorFrom)})
	}
	for _, clue := range h.Clues {
		evidence = append(evidence, clue.Test)
	}
	w.report(h.Span, evidence, h.Name.Text, "hypothesis."+h.Name.Text, "hypotheses")
	if h.Explains == nil {
		return
	}
	explanation := h.ExplainsValue
	if explanation == nil {
		explanation = &ast.Literal{Span: h.Name.Span, Value: value.Symbol(h.Name.Text)}
	}
	w.add(Writer{Span: h.Explains.Span, Kind: Explained, Value: explanation}, append(slices.Clip(evidence), explanation), h.Explains.Name)
}

// attempt adds what the runtime says of every call and delegation, be it refused.
func (w *writes) attempt(name string) {
	w.report(source.Span{}, nil, "tools."+name, "last_action", LastResult)
}

func (w *writes) tool(tool *ast.Tool) {
	for _, output := range tool.Outputs {
		w.add(Writer{Span: output.Name.Span, Kind: Returned, Type: output.Type}, nil, OutputPaths(tool.Name.Text, output.Name.Text)...)
	}
	for _, path := range tool.SideEffects {
		w.add(Writer{Span: path.Span, Kind: Dirtied, Type: value.TypeBool}, nil, path.Name+".dirty")
	}
	for fact := range Effects(tool) {
		w.set(Effected, fact.Path, fact.Value)
	}
}

func (w *writes) reason(s *ast.Reason) {
	for _, field := range s.Fields {
		answer := Writer{Span: field.Name.Span, Kind: Answered, Type: field.Type, Field: field}
		w.add(answer, []ast.Expr{field.Default}, AnswerPaths(field.Name.Text, field.Question != nil)...)
		w.add(Writer{Span: field.Name.Span, Kind: Weighed, Type: value.TypeNumber, Field: field}, nil, DoubtPaths(field)...)
	}
	w.report(s.Span, nil, "reason.missing", "reason.degraded")
}

// delegate is given the TOOL of the delegation's name, if there is one. The calls that it grants write the delegate's own state.
func (w *writes) delegate(s *ast.Delegate, declared *ast.Tool) {
	name := s.Name.Text
	w.attempt(name)
	for _, key := range s.Expect {
		w.add(Writer{Span: key.Span, Kind: Delegated}, nil, key.Name, name+"."+key.Name)
	}
	if s.Agent.Text == "" {
		w.report(s.Span, nil, name, OutsideNames)
	}
	if declared != nil {
		for _, path := range declared.SideEffects {
			w.report(path.Span, nil, path.Name+".dirty")
		}
	}
}

func (w *writes) message(s *ast.Message) {
	sent := Writer{Span: s.Span, Kind: Sent}
	w.add(sent, nil, "message")
	for _, arg := range s.Payload {
		w.add(sent, []ast.Expr{arg.Value}, arg.Label.Text, "payload."+arg.Label.Text)
	}
}

// memoryPath returns the path by which an expression reads a list in memory.
func memoryPath(store ast.Store) string {
	if store.Compartment == ast.Shared {
		return "SHARED." + store.Key
	}
	return store.Key
}

// AnswerPaths lists the names under which the value of a REASON field, or of a JUDGE field, is published.
func AnswerPaths(name string, judged bool) []string {
	if !judged {
		return []string{name, "reason." + name}
	}
	return []string{name, "reason." + name, "judge." + name, "judge." + name + ".value"}
}

// DoubtPaths lists the paths that say how sure the oracle was of a field. A REASON field has none.
func DoubtPaths(field *ast.Produced) []string {
	if field.Question == nil {
		return nil
	}
	return []string{"judge." + field.Name.Text + ".p", "judge." + field.Name.Text + ".confidence"}
}

// OutputPaths lists the names under which a tool's output is published.
func OutputPaths(tool, key string) []string {
	full := "result." + tool + "." + key
	return []string{key, full[len("result."):], full, "result." + key}
}
