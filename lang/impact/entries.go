package impact

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// entry surveys what a guard does with the calls of one tool. Each call is a run of its own, so what the ON CALL writes reaches
// no other tool. All of it bears on this one, since a statement that cannot be evaluated refuses the call.
func (s *surveyor) entry(body *program.Body) {
	name := body.Name.Text
	tool, onCall := s.ToolNamed[name], body.Stmts[:len(body.Stmts)-1]

	judged := s.add(s.condition(nil, body, name, onCall), aWrite, calledPath(name))
	judged.words = "the ON CALL of `" + name + "`"
	for stmt := range ast.Statements(onCall) {
		judged.reads = append(judged.reads, s.reads[stmt]...)
		if reason, asks := stmt.(*ast.Reason); asks {
			s.request(judged, len(reason.Using) == 0)
		}
	}
	if !s.whole {
		// An ON CALL is a part of the rules, which no amendment may touch.
		judged.writes = append(judged.writes, program.AnyPath)
		return
	}

	made := s.named("the declaration of `"+name+"`", s.workings(tool), calledPath(name), talliedPath(name))
	made.call = &callSite{running: running{home: body, onDemand: true}, tool: name, pays: tool.Pays != nil}
	made.reads = slices.Concat(s.reads[tool], []string{calledPath(name), ruledPath(name), ruledPath(ast.EveryTool)})
	made.writes = append(made.writes, s.host.Sets[name]...)
	for _, path := range tool.SideEffects {
		made.writes = append(made.writes, path.Name)
	}
	if tool.Pays != nil || tool.Earns.Text != "" {
		made.reads, made.writes = append(made.reads, fundsPath), append(made.writes, booksPath)
	}
}
