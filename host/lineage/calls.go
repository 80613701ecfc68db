package lineage

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// call notes two sites: that the tool is called there, and what its arguments can bear on.
// So the arguments may change unless a guard depends on an output, or on an effect that is no constant.
func (s *surveyor) call(under *site, node ast.Node, name string) {
	made := s.add(s.condition(under, node, name), aCall, "tools."+name, "last_action")
	made.reads = nil
	if s.guarded[name] || s.guarded[ast.EveryTool] {
		made.writes = append(made.writes, s.amidPhases(callsPath)...)
	}
	if binding := s.host.Tools[name]; binding != nil {
		for _, fact := range binding.Sets {
			made.writes = append(made.writes, fact.Path)
		}
	}
	tool := s.ToolNamed[name]
	if tool == nil {
		return
	}
	made.reads = readsOf(tool.Requires)
	for _, path := range tool.SideEffects {
		made.writes = append(made.writes, path.Name+".dirty")
	}
	results := s.add(s.condition(under, node, name, node), aWrite)
	results.reads = append(results.reads, s.reads[tool]...)
	for _, output := range tool.Outputs {
		results.writes = append(results.writes, program.OutputPaths(name, output.Name.Text)...)
	}
	isVariable := func(path string) bool {
		return parentOf(path) != "" || s.Paths.Variable(path) || program.InputNamed(tool, path) != nil
	}
	for fact := range program.Effects(tool) {
		writer := made
		if slices.ContainsFunc(readsOf(fact.Value), isVariable) {
			writer = results
		}
		writer.writes = append(writer.writes, fact.Path.Name)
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
	results := s.write(under, stmt)
	for _, path := range stmt.Expect {
		results.writes = append(results.writes, path.Name, stmt.Name.Text+"."+path.Name)
	}
	if delegate := s.Delegates[stmt]; delegate != nil && (len(delegate.Delegates) > 0 || len(guardsOf(delegate).paths) > 0) {
		results.writes = append(results.writes, delegatedPath)
	}
}
