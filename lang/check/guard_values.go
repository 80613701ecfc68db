package check

// What an ON CALL works out is there for the calls of its own tool, and for no other.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// entryWrites holds the first write of each path in an ON CALL.
type entryWrites map[string]program.Write

func (p *pass) writtenBy(entry *ast.Handler) entryWrites {
	written := entryWrites{}
	for stmt := range ast.Statements(entry.Body[:len(entry.Body)-1]) {
		for _, write := range p.Writes(stmt) {
			if _, seen := written[write.Path]; !seen {
				written[write.Path] = write
			}
		}
	}
	return written
}

// holds reports whether a path, or a record above it, is written.
func (w entryWrites) holds(name string) bool {
	for prefix := range expr.Prefixes(name) {
		if _, ok := w[prefix]; ok {
			return true
		}
	}
	return false
}

// otherCallsValues reports E154: a call reads what only the ON CALL of another tool gives a value.
func otherCallsValues(p *pass) {
	type reading struct {
		use            program.Use
		lacks          *ast.Tool // the first tool for whose call the path is not written
		sometimesHolds bool
	}
	readings, order := map[*ast.Path]*reading{}, []*ast.Path{}
	for _, entry := range p.Entries {
		tool, written := p.ToolNamed[entry.Name.Text], p.writtenBy(entry)
		for _, use := range p.ReadsFor(entry) {
			if claim, ok := use.Owner.(*ast.Claim); ok && claim.Kind == ast.Always {
				continue
			}
			if firstRead(use.Expr, func(name string) bool { return p.preparedAt(name) != nil }) == nil {
				continue
			}
			_, paths := p.decisiveReads(use.Expr, tool)
			for _, path := range paths {
				if p.preparedAt(path.Name) == nil || program.InputNamed(tool, rootOf(path.Name)) != nil {
					continue
				}
				if readings[path] == nil {
					readings[path], order = &reading{use: use}, append(order, path)
				}
				r := readings[path]
				if written.holds(path.Name) {
					r.sometimesHolds = true
				} else if r.lacks == nil {
					r.lacks = tool
				}
			}
		}
	}
	for _, path := range order {
		r, prepared := readings[path], p.preparedAt(path.Name)
		// A belief is the value for the tools whose ON CALL leaves it alone.
		hasDefault := prepared.Written&(program.Believed|program.Observed) != 0
		if r.lacks != nil && (!hasDefault || !r.sometimesHolds) {
			p.reportOtherCallsValue(path, r.use, r.lacks, prepared)
		}
	}
}

// inOnCall holds the ways in which an ON CALL gives a path a value.
const inOnCall = program.Assigned | program.Answered | program.Weighed | program.Iterated

// preparedAt returns the path, at or above a name, that some ON CALL writes. It is nil if there is none.
func (p *pass) preparedAt(name string) *program.Path {
	for prefix := range expr.Prefixes(name) {
		path := p.Paths.Find(prefix)
		switch {
		case path == nil || path.Written == 0:
		case path.Written&inOnCall != 0:
			return path
		default:
			return nil
		}
	}
	return nil
}

func (p *pass) reportOtherCallsValue(path *ast.Path, use program.Use, tool *ast.Tool, prepared *program.Path) {
	writer := prepared.Writers[slices.IndexFunc(prepared.Writers, func(w program.Writer) bool { return w.Kind&inOnCall != 0 })]
	name, verb := ast.FormatName(tool.Name.Text), "sets"
	help := fmt.Sprintf("set it in `ON CALL %s`, or leave `%[1]s` out here; "+
		"for what another call did, count over a window, as in `CALLS(tool WITHIN 1h) > 0`", name)
	if writer.Field != nil {
		verb, help = "asks for", fmt.Sprintf("ask the question in `ON CALL %s`, or leave `%[1]s` out here", name)
	}
	p.report("E154", path, "nothing %s `%s` when `%s` is called", verb, path.Name, tool.Name.Text).within(use.Owner).
		note(writer.Span, "this is for the calls of another tool, and nothing lasts from one call to the next").help("%s", help)
}

// decisiveReads works out what a condition comes to by the tool alone, and lists the paths that may still decide it.
// So `action.tool == send AND judge.private == yes` reads nothing for any other tool.
func (p *pass) decisiveReads(e ast.Expr, tool *ast.Tool) (value.Truth, []*ast.Path) {
	if not, ok := e.(*ast.Unary); ok && not.Op == ast.Not {
		truth, paths := p.decisiveReads(not.X, tool)
		return truth.Not(), paths
	}
	if join, ok := e.(*ast.Binary); ok && (join.Op == ast.And || join.Op == ast.Or) {
		x, inX := p.decisiveReads(join.X, tool)
		y, inY := p.decisiveReads(join.Y, tool)
		switch settles := value.TruthOf(join.Op == ast.Or); {
		case x == settles || y == settles:
			return settles, nil
		case x == y:
			return x, append(inX, inY...)
		}
		return value.Unknown, append(inX, inY...)
	}
	facts := factsOf(tool)
	if firstRead(e, func(name string) bool { return facts[name].Defined() }) != nil {
		if truth := expr.Trial(p.imports.Zone(), e, p.mayHoldInRule, facts); truth != value.Unknown {
			return truth, nil
		}
	}
	return value.Unknown, slices.Collect(ast.Reads(e))
}
