package hostfile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// Remotes returns the sensors and tools that are bound to an MCP server, in written order.
func (f *File) Remotes(server string) []*Binding {
	var found []*Binding
	for _, b := range append(sorted(f.Sensors), sorted(f.Tools)...) {
		if b.Remote != nil && b.Remote.Server == server {
			found = append(found, b)
		}
	}
	return found
}

// Pin returns the edit that pins an MCP binding to a schema, and leaves the rest of the file as it is written.
func (f *File) Pin(b *Binding, schema string) diag.Edit {
	if pinned := b.entry.named["schema"]; pinned != nil {
		return diag.Edit{Span: pinned.place, Text: fmt.Sprintf("%q", schema)}
	}
	last := cmp.Or(b.entry.named["name"], b.entry.named["mcp"])
	if b.entry.inline {
		return diag.Edit{Span: source.Span{Start: last.place.End, End: last.place.End}, Text: fmt.Sprintf(", schema = %q", schema)}
	}
	// What stands before a key on its line is indentation, or the first parts of a dotted key.
	key := last.keyPlace
	line := f.Source.Line(f.Source.LineOf(key.Start))
	before := f.Source.Text[line.Start:key.Start]
	return diag.Edit{Span: source.Span{Start: line.End, End: line.End}, Text: fmt.Sprintf("\n%sschema = %q", before, schema)}
}

// AddRemotes returns the edit that binds more tools, by name, at the end of the file.
func (f *File) AddRemotes(bindings []*Binding) diag.Edit {
	var text strings.Builder
	if len(bindings) > 0 && !strings.HasSuffix(f.Source.Text, "\n") {
		text.WriteString("\n")
	}
	for _, b := range bindings {
		fmt.Fprintf(&text, "\n[tools.%s]\nmcp = %q\n", Key(b.Name), b.Remote.Server)
		if b.Remote.Tool != b.Name {
			fmt.Fprintf(&text, "name = %q\n", b.Remote.Tool)
		}
		fmt.Fprintf(&text, "schema = %q\n", b.Remote.Schema)
	}
	end := int32(len(f.Source.Text))
	return diag.Edit{Span: source.Span{Start: end, End: end}, Text: text.String()}
}
