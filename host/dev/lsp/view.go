package lsp

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// view is a document with its names resolved. It is built even from a file that does not parse.
type view struct {
	*document
	*checked
	tree    *ast.File
	tokens  []syntax.Token
	broken  bool
	indexes []*index // one for each agent
}

func newView(d *document) (*view, error) {
	c, err := d.check()
	if err != nil {
		return nil, err
	}
	tree, tokens, faults := syntax.ParseTokens(c.Source)
	tokens = syntax.SplitTexts(c.Source, tokens)
	v := &view{document: d, checked: c, tree: tree, tokens: tokens, broken: syntax.Broken(faults)}
	resolved := c.Program
	if v.broken {
		resolved = check.Resolve(tree)
	}
	for _, agent := range resolved.Agents {
		v.indexes = append(v.indexes, newIndex(agent, tokens))
	}
	return v, nil
}

func covers(span source.Span, offset int32) bool { return span.Start <= offset && offset <= span.End }

// indexAt returns the index of the last agent that begins before offset, or nil.
func (v *view) indexAt(offset int32) *index {
	for _, x := range slices.Backward(v.indexes) {
		if x.Start <= offset {
			return x
		}
	}
	return nil
}

// mentionAt returns the name under the cursor, or nil.
func (v *view) mentionAt(at position) (*index, *mention) {
	offset := offsetOf(v.Source, at)
	x := v.indexAt(offset)
	if x == nil {
		return nil, nil
	}
	if i := slices.IndexFunc(x.mentions, func(m mention) bool { return covers(m.Span, offset) }); i >= 0 {
		return x, &x.mentions[i]
	}
	return nil, nil
}

func (v *view) locations(mentions []mention, wanted func(mention) bool) []location {
	found := []location{}
	for _, m := range mentions {
		if wanted(m) {
			found = append(found, location{v.uri, rangeOf(v.Source, m.Span)})
		}
	}
	return found
}

func (v *view) references(at position, withDeclarations bool) []location {
	x, m := v.mentionAt(at)
	if m == nil {
		return nil
	}
	return v.locations(x.of(m.symbol), func(m mention) bool { return withDeclarations || !m.declares })
}

func (v *view) definitions(at position) []location {
	x, m := v.mentionAt(at)
	if m == nil {
		return v.namedFile(offsetOf(v.Source, at))
	}
	mentions := x.of(m.symbol)
	if m.path != "" && !slices.ContainsFunc(mentions, declares) {
		mentions = x.of(x.declaredAbove(m.path))
	}
	if !m.declares && m.owner != nil && slices.ContainsFunc(mentions, func(d mention) bool { return d.declares && d.owner == m.owner }) {
		return v.locations(mentions, func(d mention) bool { return d.declares && d.owner == m.owner })
	}
	return v.locations(mentions, declares)
}

func declares(m mention) bool { return m.declares }

// namedFile returns the constitution or the delegate whose path is under the cursor.
func (v *view) namedFile(offset int32) []location {
	x := v.indexAt(offset)
	if x == nil || v.path == "" {
		return nil
	}
	names := []ast.Name{x.Constitution}
	for delegate := range program.StatementsOf[*ast.Delegate](x.Agent) {
		names = append(names, delegate.Agent)
	}
	for _, name := range names {
		if name.Text != "" && covers(name.Span, offset) {
			return []location{{URI: uriOf(filepath.Join(v.Dir, name.Text))}}
		}
	}
	return nil
}

// The protocol's kinds of symbol.
const (
	symbolModule   = 2
	symbolMethod   = 6
	symbolFunction = 12
	symbolConstant = 14
	symbolEvent    = 24
)

func (v *view) outline() []documentSymbol {
	symbols := []documentSymbol{}
	if c := v.tree.Constitution; c != nil {
		symbols = append(symbols, v.symbol(c.Span, c.Name, "CONSTITUTION", symbolModule))
	}
	for _, a := range v.tree.Agents {
		kind := "AGENT"
		if a.IsGuard {
			kind = "GUARD"
		}
		agent := v.symbol(a.Span, a.Name, kind, symbolModule)
		add := func(span source.Span, name ast.Name, keyword string, kind int) {
			agent.Children = append(agent.Children, v.symbol(span, name, keyword, kind))
		}
		for _, s := range a.Goals {
			add(s.Span, s.Name, "GOAL", symbolConstant)
		}
		for _, s := range a.Tools {
			add(s.Span, s.Name, "TOOL", symbolFunction)
		}
		for _, s := range a.Plans {
			add(s.Span, s.Name, "PLAN", symbolMethod)
		}
		for _, s := range a.Events {
			add(s.Span, s.Name, "EVENT", symbolEvent)
		}
		for _, s := range a.OnMessages {
			add(s.Span, s.Name, "ON MESSAGE", symbolEvent)
		}
		for _, s := range a.OnCalls {
			add(s.Span, s.Name, "ON CALL", symbolEvent)
		}
		for _, s := range a.Hypotheses {
			add(s.Span, s.Name, "HYPOTHESIS", symbolConstant)
		}
		for _, s := range a.Scenarios {
			add(s.Span, s.Name, "SCENARIO", symbolMethod)
		}
		slices.SortFunc(agent.Children, func(a, b documentSymbol) int { return a.Range.Start.Line - b.Range.Start.Line })
		symbols = append(symbols, agent)
	}
	return symbols
}

func (v *view) symbol(span source.Span, name ast.Name, keyword string, kind int) documentSymbol {
	if name.End == 0 {
		name.Span = span
	}
	return documentSymbol{
		Name: cmp.Or(strings.TrimSpace(name.Text), keyword), Detail: keyword, Kind: kind,
		Range: rangeOf(v.Source, span), Selection: rangeOf(v.Source, name.Span),
	}
}
