package lsp

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// word returns the part of a symbol's name that a rename replaces, and what stands before it.
func (s symbol) word() (before, word string) {
	if s.space != values {
		return "", s.name
	}
	dot := strings.LastIndexByte(s.name, '.')
	return s.name[:dot+1], s.name[dot+1:]
}

func (v *view) prepareRename(at position) (*textRange, error) {
	_, m, err := v.renamable(at)
	if err != nil {
		return nil, err
	}
	return new(rangeOf(v.Source, m.Span)), nil
}

// renamable refuses whenever some use of the name could be left behind, since a rule that reads the old name would silently stop applying.
func (v *view) renamable(at position) (*index, *mention, error) {
	x, m := v.mentionAt(at)
	switch {
	case v.broken:
		return nil, nil, errors.New("fix the syntax errors first, so that every use can be found")
	case m == nil:
		return nil, nil, errors.New("there is nothing to rename here")
	}
	_, word := m.word()
	switch {
	case m.space == values && hasMeaning(m.name) || !slices.ContainsFunc(x.mentions, m.declaredBy):
		return nil, nil, fmt.Errorf("`%s` is not declared in this agent, so it cannot be renamed", m.name)
	case x.spelledInString(m.name):
		return nil, nil, fmt.Errorf("the string %q may stand for `%s`; write it as a word first", m.name, m.name)
	}
	if stray, found := x.unresolved(word); found {
		line := x.Source.LineOf(stray.Start)
		return nil, nil, fmt.Errorf("`%s` on line %d may or may not be the same name, so rename it by hand", word, line)
	}
	whole := regexp.MustCompile(`\b` + regexp.QuoteMeta(word) + `\b`)
	for _, name := range slices.Sorted(maps.Keys(v.Files)) {
		if name != v.Name && name != hostfile.NameFor(v.Name) && (m.space == values || m.space == tools || m.space == strategies) &&
			whole.Match(v.Files[name]) {
			return nil, nil, fmt.Errorf("%s also mentions `%s`, so rename it by hand in both files", name, word)
		}
	}
	return x, m, nil
}

// unresolved finds a word that the index knows nothing of, such as the key of a payload.
func (x *index) unresolved(word string) (syntax.Token, bool) {
	next := 0
	for _, t := range x.tokensOf(x.Span) {
		for next < len(x.mentions) && x.mentions[next].End <= t.Start {
			next++
		}
		if t.Kind == syntax.Ident && x.Source.Slice(t.Span) == word && (next == len(x.mentions) || x.mentions[next].Start > t.Start) {
			return t, true
		}
	}
	return syntax.Token{}, false
}

// declaredBy reports whether d declares s, or a path below it.
func (s symbol) declaredBy(d mention) bool {
	return d.declares && d.space == s.space && (d.name == s.name || s.space == values && value.Under(d.name, s.name))
}

// hasMeaning reports whether the language itself gives a bare word a meaning.
func hasMeaning(word string) bool {
	_, level := value.LevelNamed(word)
	return level || slices.Contains(strings.Fields(`yes no true false null unknown action answer clock confidence event goal goals
		hypotheses hypothesis item judge last_action lineage llm message operator payload planner reason result scenario sensors
		shared still_failed strategy tools treasury`), word)
}

func (x *index) spelledInString(name string) bool {
	for _, use := range x.Uses {
		for e := range ast.Subexpressions(use.Expr) {
			if literal, ok := e.(*ast.Literal); ok && literal.Value.Kind() == value.KindString && literal.Value.Str() == name {
				return true
			}
		}
	}
	return false
}

func (v *view) rename(at position, to string) (*workspaceEdit, error) {
	x, m, err := v.renamable(at)
	if err != nil {
		return nil, err
	}
	before, _ := m.word()
	renamed := symbol{m.space, before + to}
	switch {
	case !syntax.IsIdent(to):
		return nil, fmt.Errorf("`%s` cannot be a name: use letters, digits and `_`, and no reserved word", to)
	case len(x.of(renamed)) > 0 || x.spelledInString(renamed.name) || m.space == values && hasMeaning(renamed.name):
		return nil, fmt.Errorf("`%s` is already in use", renamed.name)
	}
	var edits []diag.Edit
	for _, mention := range x.of(m.symbol) {
		edits = append(edits, diag.Edit{Span: mention.Span, Text: to})
	}
	return new(v.edit(edits)), nil
}
