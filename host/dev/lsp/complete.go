package lsp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// The protocol's kinds of completion.
const (
	itemMethod   = 2
	itemFunction = 3
	itemVariable = 6
	itemType     = 7
	itemKeyword  = 14
	itemOption   = 20
)

// offers gathers completions, the likeliest first.
type offers struct {
	items   []completion
	replace textRange
	typed   string // the part of the path before the word that is being typed
	seen    map[string]bool
}

func (o *offers) add(text string, kind int, detail string) {
	label, fits := strings.CutPrefix(text, o.typed)
	if fits && !o.seen[label] {
		o.seen[label] = true
		o.items = append(o.items, completion{label, kind, detail, fmt.Sprintf("%06d", len(o.items)), textEdit{o.replace, label}})
	}
}

func (o *offers) words(kind int, words ...string) {
	for _, word := range words {
		o.add(word, kind, "")
	}
}

const wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

func (v *view) complete(at position) []completion {
	text, offset := v.Source.Text, offsetOf(v.Source, at)
	word := int32(len(strings.TrimRight(text[:offset], wordCharacters)))
	path := int32(len(strings.TrimRight(text[:offset], wordCharacters+".")))
	o := &offers{
		items: []completion{}, replace: rangeOf(v.Source, source.Span{Start: word, End: offset}), typed: text[path:word],
		seen: map[string]bool{},
	}
	if v.inProse(offset) {
		return o.items
	}
	before := v.tokens[:syntax.TokenAt(v.tokens, path)]
	x := v.indexAt(offset)
	if x != nil && x.expected(o, before) {
		return o.items
	}
	keywords, names := syntax.KeywordsAt(v.Source, offset)
	beginsItem := len(before) == 0 || slices.Contains([]string{"{", "}", ","}, v.Source.Slice(before[len(before)-1].Span)) ||
		v.Source.LineOf(before[len(before)-1].End) < at.Line+1 && !joinsOn(v.Source.Slice(before[len(before)-1].Span))
	if beginsItem {
		o.words(itemKeyword, keywords...)
	}
	if x != nil && (names || !beginsItem || o.typed != "") {
		x.names(o, beginsItem)
	}
	if !beginsItem {
		for _, f := range builtin.All() {
			o.add(f.Name, itemFunction, f.Signature())
		}
		o.words(itemKeyword, syntax.Keywords()...)
	}
	return o.items
}

func joinsOn(token string) bool {
	return slices.Contains([]string{"AND", "OR", "NOT", "WHEN", "IF", "UNTIL", "(", "["}, token)
}

func (v *view) inProse(offset int32) bool {
	inside := func(span source.Span) bool { return span.Start < offset && offset < span.End }
	if i := syntax.TokenAt(v.tokens, offset); i < len(v.tokens) && v.tokens[i].Kind == syntax.String && inside(v.tokens[i].Span) {
		return true
	}
	return slices.ContainsFunc(v.tree.Comments, func(c source.Span) bool {
		return inside(c) || offset == c.End && !strings.HasPrefix(v.Source.Slice(c), "/*")
	})
}

// expected offers what the tokens before the cursor call for, and reports whether nothing else fits.
func (x *index) expected(o *offers, before []syntax.Token) bool {
	if len(before) < 2 {
		return false
	}
	if x.inTally(o, before) || x.inQuorum(o, before) || x.IsGuard && x.inGuard(o, before) {
		return true
	}
	last := len(before) - 1
	switch previous := x.Source.Slice(before[last].Span); previous {
	case "NEVER", "DENY", "DEFER", "ALLOW", "CALL", "BLOCKED", "ASKED", "UNDO", "FOR":
		if x.Source.Slice(before[last-1].Span) == "DEFAULT" || previous == "FOR" && before[last-1].Kind != syntax.Keyword {
			return false
		}
		x.toolNames(o)
		if previous == "NEVER" {
			o.words(itemKeyword, "SEND", "CALL")
		}
		return true
	case "RISK":
		o.words(itemOption, "NONE", "INFO", "LOW", "MEDIUM", "HIGH", "SEVERE", "CRITICAL")
		return true
	case "STRATEGY":
		for _, strategy := range x.Strategies {
			o.add(strategy.Name.Text, itemOption, strategy.Budget.Value.String())
		}
		return true
	case ":":
		for t := value.TypeAny; t <= value.TypeList; t++ {
			o.add(t.String(), itemType, "")
		}
	}
	x.options(o, x.subject(before))
	return false
}

// subject returns the path that is being compared or set, as in `a.b ==` or `a.b IN [x,`.
func (x *index) subject(before []syntax.Token) string {
	text := func(i int) string { return x.Source.Slice(before[max(i, 0)].Span) }
	i := len(before) - 1
	for i > 1 && text(i) == "," {
		i -= 2
	}
	if text(i) == "[" {
		i--
	}
	if op := text(i); i < 1 || op != "==" && op != "!=" && op != "=" && op != "IN" {
		return ""
	}
	path := text(i - 1)
	for i -= 2; i > 0 && text(i) == "."; i -= 2 {
		path = text(i-1) + "." + path
	}
	return path
}

func (x *index) options(o *offers, path string) {
	fact, _ := x.typeOf(path)
	switch {
	case path == "action.tool":
		x.toolNames(o)
	case fact.Type == value.TypeBool:
		o.words(itemOption, "yes", "no")
	case !fact.Domain.IsRange:
		for _, member := range fact.Domain.Members {
			o.add(member.String(), itemOption, "option of "+path)
		}
	}
	if known := x.Paths.Find(path); known != nil && fact.Domain.Open() {
		o.words(itemOption, slices.DeleteFunc(slices.Clone(known.Words), func(word string) bool { return !syntax.IsIdent(word) })...)
	}
}

func (x *index) toolNames(o *offers) {
	for _, tool := range x.Tools {
		name := ast.FormatPath(tool.Name.Text)
		if x.IsGuard {
			name = spell(tool.Name.Text)
		}
		o.add(name, itemFunction, signature(tool))
	}
}

func (x *index) names(o *offers, beginsItem bool) {
	if x.IsGuard {
		x.guardNames(o)
		return
	}
	if beginsItem {
		x.toolNames(o)
		for _, plan := range x.Plans {
			o.add(ast.FormatPath(plan.Name.Text), itemMethod, "plan")
		}
	}
	for _, path := range x.Paths.Paths {
		if _, input := x.Parameters[path.Name]; input || len(path.Writers) > 0 {
			o.add(ast.FormatPath(path.Name), itemVariable, path.Type.String())
		}
	}
	for _, path := range x.PublishedPaths() {
		fact, _ := x.Published(path)
		o.add(ast.FormatPath(path), itemVariable, fact.Type.String())
	}
}
