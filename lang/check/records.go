package check

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// droppedPaths reports E025. No contract refuses what is undefined in these two places, so a slip of the pen would go unnoticed.
func droppedPaths(p *pass) {
	optional := map[ast.Expr]string{}
	for call := range program.StatementsOf[*ast.Call](p.Agent) {
		tool := p.ToolNamed[call.Tool.Text]
		if tool == nil {
			continue
		}
		for arg, input := range program.Arguments(call, tool) {
			if input != nil && input.Optional {
				optional[arg.Value] = input.Name.Text
			}
		}
	}
	for _, use := range p.Uses {
		if input, isOptional := optional[use.Expr]; isOptional {
			p.checkDropped(use, use.Expr, "the input `"+input+"`")
		}
		for record := range partsOf[*ast.Apply](use.Expr) {
			if !record.IsRecord() {
				continue
			}
			for _, field := range record.Args {
				p.checkDropped(use, field.Value, "the field `"+field.Label.Text+"`")
			}
		}
	}
}

func (p *pass) checkDropped(use program.Use, e ast.Expr, what string) {
	path, isPath := e.(*ast.Path)
	if isPath && !bare(path.Name) && !p.mayDefine(use, path) {
		p.report("E025", path, "nothing defines `%s`, so %s would always be left out", path.Name, what).within(use.Expr).
			help("observe it or set it first").suggest(path.Name, p.definableNames)
	}
}

// splitRecords reports E026.
func splitRecords(p *pass) {
	const stores = program.Observed | program.Believed | program.Assigned | program.Effected
	for i := range p.Paths.Paths {
		field := &p.Paths.Paths[i]
		if field.Written&stores == 0 {
			continue
		}
		for above := parentOf(field.Name); above != ""; above = parentOf(above) {
			record := recordStoredAt(p.Paths.Find(above))
			if record == nil {
				continue
			}
			p.report("E026", field.Writers[0], "`%s` has a value of its own, and `%s` is given a record", field.Name, above).
				note(record, "the record is written here").help("write the whole record each time, or give it another name")
		}
	}
}

// recordStoredAt returns a record that the program writes out and stores at a path, or nil.
func recordStoredAt(path *program.Path) *ast.Apply {
	for _, writer := range path.Writers {
		if record, isCall := writer.Value.(*ast.Apply); isCall && record.IsRecord() {
			return record
		}
	}
	return nil
}
