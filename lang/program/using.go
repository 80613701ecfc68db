package program

import (
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

// ExpandUsing makes `USING { ticket }` show `ticket.id` and `ticket.body` where the agent defines those and not `ticket` itself,
// since storing `a.b` does not define `a`. Each is then withheld, traced and compared as if it had been listed.
// It needs the writers of every path.
func (a *Agent) ExpandUsing() {
	var parts map[string][]string
	for reason := range a.Reasons() {
		if parts == nil {
			parts = a.Paths.definedParts()
		}
		if reason.Listed == nil {
			reason.Listed = reason.Using
		}
		reason.Using = nil
		for _, listed := range reason.Listed {
			below := parts[listed.Name]
			// A payload or a delegate may still bind the name itself.
			if len(below) == 0 || a.TakesKeys() {
				reason.Using = append(reason.Using, listed)
			}
			for _, name := range below {
				reason.Using = append(reason.Using, &ast.Path{Span: listed.Span, Name: name})
			}
		}
	}
}

// definedParts maps each path that nothing defines, nor any above it, to the highest paths below it that something does.
func (t *Table) definedParts() map[string][]string {
	parts := map[string][]string{}
	for _, path := range t.Paths {
		if path.Written&^Dirtied == 0 || t.definedAbove(path) {
			continue
		}
		if value.Under(path.Name, "result") {
			continue // the runtime binds `result` as a whole
		}
		for above := path.Parent; above != NoSlot; above = t.Paths[above].Parent {
			name := t.Paths[above].Name
			parts[name] = append(parts[name], path.Name)
		}
	}
	return parts
}

func (t *Table) definedAbove(path Path) bool {
	for above := path.Parent; above != NoSlot; above = t.Paths[above].Parent {
		if t.Paths[above].Written != 0 {
			return true
		}
	}
	return false
}
