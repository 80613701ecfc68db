package impact

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// callSite is how a statement comes to call a tool.
type callSite struct {
	running
	tool       string
	pays       bool
	inHandler  bool     // it stands in the handler of a message
	args       []string // what its arguments read
	conditions []string // what the conditions that it is written under read
}

// callSite returns nil for a call that the planner or a ROLLBACK makes, and for a GRANT that is used once: the delegate has the statement.
func (s *surveyor) callSite(under *site, node ast.Node, name string) *callSite {
	_, isCall := node.(*ast.Call)
	_, isDelegation := node.(*ast.Delegate)
	repeats := s.inLoop || s.onDemand
	if !isCall && (!isDelegation || !repeats) {
		return nil
	}
	tool := s.ToolNamed[name]
	call := &callSite{running: s.running, tool: name, pays: tool != nil && tool.Pays != nil, args: s.reads[node]}
	call.inHandler = isCall && s.kind == program.MessageBody
	for above := under; above != s.start; above = above.under {
		call.conditions = append(call.conditions, above.reads...)
	}
	return call
}

// call notes two sites: that the tool is called there, and what its arguments can bear on.
// So the arguments may change unless a guard depends on an output, or on an effect that is no constant.
func (s *surveyor) call(under *site, node ast.Node, name string) {
	made := s.add(s.condition(under, node, name), aCall)
	made.call = s.callSite(under, node, name)
	made.reads = nil
	if s.guarded[name] || s.guarded[ast.EveryTool] {
		made.writes = append(made.writes, s.amidPhases(callsPath)...)
	}
	made.writes = append(made.writes, s.host.Sets[name]...)
	results := made
	tool := s.ToolNamed[name]
	if tool != nil {
		made.reads = readsOf(tool.Requires)
		results = s.add(s.condition(under, node, name, node, s.workings(tool)), aWrite)
		results.reads = append(results.reads, s.reads[tool]...)
	}
	results.writes = append(results.writes, talliedPath(name))
	s.wholeCall(node, made, results, name)
	isVariable := func(path string) bool {
		return s.isState(path) || program.InputNamed(tool, path) != nil
	}
	for _, write := range s.CallWrites(name) {
		if write.Kind == program.Returned || slices.ContainsFunc(readsOf(write.From...), isVariable) {
			results.writes = append(results.writes, write.Path)
		} else {
			made.writes = append(made.writes, write.Path)
		}
	}
}

func (s *surveyor) rollback(under *site, stmt *ast.Rollback) {
	for _, tool := range s.Tools {
		if tool.Undo.Text != "" {
			undone := s.condition(under, stmt)
			undone.reads = []string{"tools." + tool.Name.Text}
			s.call(undone, stmt, tool.Undo.Text)
		}
	}
}

// delegate notes a delegation as a call of itself and of all that it grants. Its INPUT is the state that the delegate's own guards read.
func (s *surveyor) delegate(under *site, stmt *ast.Delegate) {
	s.call(under, stmt, stmt.Name.Text)
	for _, granted := range stmt.Grant {
		s.call(under, stmt, granted.Name)
	}
	// The site of the call has what the runtime reports of the attempt, which the rest of the statement has no say in.
	attempt := pathsOf(s.CallWrites(stmt.Name.Text))
	results := s.write(under, stmt, slices.DeleteFunc(s.Writes(stmt), func(write program.Write) bool {
		return write.Kind == program.Reported && slices.Contains(attempt, write.Path)
	}))
	s.handOver(under, stmt, results, attempt)
	if stmt.Agent.Text == "" {
		results.writes = append(results.writes, pacePath) // a function's result may bind any name, so it bears on every call
	} else {
		results.reads = append(results.reads, insidePath)
	}
	if delegate := s.Delegates[stmt]; delegate != nil && (len(delegate.Delegates) > 0 || len(guardsOf(delegate).paths) > 0) {
		results.writes = append(results.writes, delegatedPath)
	}
}

// handOver ties a delegation to its delegate. Whether it is made, and with what, does not depend on what the delegate then does.
func (s *surveyor) handOver(under *site, stmt *ast.Delegate, results *site, attempt []string) {
	name := stmt.Name.Text
	made := &site{under: under, reads: slices.Clone(results.reads), writes: []string{calledPath(name), handedPath}}
	outcome := &site{under: results, writes: append(slices.Clone(attempt), talliedPath(name))}
	// An edit of the statement or of the delegate is a change to the delegation all the same.
	edits := &site{under: results, writes: made.writes, editsOnly: true}
	if s.whole {
		s.found = append(s.found, made, outcome, edits)
	} else {
		results.writes = append(results.writes, made.writes...)
	}
}
