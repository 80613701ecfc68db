package lsp

import (
	"context"
	"maps"
	"slices"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/format"
	"github.com/agentl-dev/agentl/lang/source"
)

// publish sends the diagnostics of the open files and of those that they name, and clears any that are gone.
func (s *server) publish(ctx context.Context, conn *jsonrpc2.Conn) {
	documents, found := s.snapshot(), map[string][]diagnostic{}
	for _, uri := range slices.Sorted(maps.Keys(documents)) {
		for target, diagnostics := range documents[uri].diagnostics() {
			// An open file speaks for itself, and one that two programs name is reported once.
			if target == uri || documents[target] == nil && found[target] == nil {
				found[target] = diagnostics
			}
		}
	}
	for uri := range s.shown {
		if found[uri] == nil {
			found[uri] = []diagnostic{}
		}
	}
	clear(s.shown)
	for uri, diagnostics := range found {
		report := published{URI: uri, Diagnostics: diagnostics}
		if d := documents[uri]; d != nil {
			report.Version = d.version
		}
		if len(diagnostics) > 0 {
			s.shown[uri] = true
		}
		if conn.Notify(ctx, "textDocument/publishDiagnostics", report) != nil {
			return // the editor has gone, which Serve is about to see
		}
	}
}

// diagnostics returns what checking d finds, by the URI of the file at fault.
func (d *document) diagnostics() map[string][]diagnostic {
	found := map[string][]diagnostic{d.uri: {}}
	c, err := d.check()
	if err != nil {
		found[d.uri] = []diagnostic{{Severity: severities[diag.Error], Source: "agentl", Message: err.Error()}}
		return found
	}
	for i := range c.found {
		uri := d.uriOf(c.found[i].File)
		found[uri] = append(found[uri], d.convert(&c.found[i]))
	}
	return found
}

var severities = map[diag.Severity]int{diag.Error: 1, diag.Warning: 2, diag.Info: 3}

func (d *document) convert(found *diag.Diagnostic) diagnostic {
	out := diagnostic{
		Range: rangeOf(found.File, found.Span), Severity: severities[found.Severity], Code: string(found.Code),
		Source: "agentl", Message: found.Message,
	}
	for _, note := range found.Notes {
		if note.File == nil {
			out.Message += "\nnote: " + note.Message
		} else {
			out.Related = append(out.Related, related{location{d.uriOf(note.File), rangeOf(note.File, note.Span)}, note.Message})
		}
	}
	if found.Help != "" {
		out.Message += "\nhelp: " + found.Help
	}
	return out
}

// quickFixes offers the repairs of the diagnostics on the given lines. Editors apply a preferred one
// unasked, so a repair that could let more actions through is never preferred, and says so.
func (v *view) quickFixes(within textRange) []codeAction {
	actions := []codeAction{}
	for i, found := range v.found {
		if found.File != v.Source || v.Source.LineOf(found.Span.End) <= within.Start.Line ||
			v.Source.LineOf(found.Span.Start) > within.End.Line+1 {
			continue
		}
		for _, fix := range found.Fixes {
			action := codeAction{
				Title: fix.Title, Kind: "quickfix", Diagnostics: []diagnostic{v.convert(&v.found[i])},
				IsPreferred: !fix.Widens && len(found.Fixes) == 1, Edit: v.edit(fix.Edits),
			}
			if fix.Widens {
				action.Title += " (may let more actions through)"
			}
			actions = append(actions, action)
		}
	}
	return actions
}

func (v *view) edit(edits []diag.Edit) workspaceEdit {
	changes := make([]textEdit, len(edits))
	for i, e := range edits {
		changes[i] = textEdit{rangeOf(v.Source, e.Span), e.Text}
	}
	return workspaceEdit{map[string][]textEdit{v.uri: changes}}
}

// format changes nothing in a file that does not parse: its diagnostics already say why.
func (v *view) format() ([]textEdit, error) {
	result, faults := format.Source(v.Source)
	if len(faults) > 0 || result.Text == v.Source.Text {
		return []textEdit{}, nil
	}
	if err := result.Verify(); err != nil {
		return nil, err
	}
	return []textEdit{{rangeOf(v.Source, source.Span{End: int32(len(v.Source.Text))}), result.Text}}, nil
}
