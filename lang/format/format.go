// Package format lays out programs and constitutions in one style.
//
// It works on the tokens and the roles that the parser gave them, so every word, literal and comment
// comes out as it was written. It decides spacing, indentation, commas and separators. The author decides
// whether a block is on one line, where a long item breaks, and where a blank line stands.
package format

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// Result is a formatted file.
type Result struct {
	Text     string
	original *ast.File
}

// Source formats a file. For one that does not parse, it returns the syntax errors instead.
func Source(file *source.File) (Result, diag.List) {
	tree, tokens, faults := syntax.ParseTokens(file)
	if syntax.Broken(faults) {
		return Result{}, slices.DeleteFunc(faults, func(d diag.Diagnostic) bool { return d.Code != syntax.CodeSyntax })
	}
	return Result{Text: layOut(tree, tokens), original: tree}, nil
}

// Changed reports whether the text differs from the file's bytes, its encoding and line ends included.
func (r Result) Changed() bool { return r.Text != string(r.original.Source.Raw) }

// Verify parses the text again, and fails unless it has the tree and the comments of the original.
// Call it before the text replaces anything.
func (r Result) Verify() error {
	if r.Text == r.original.Source.Text {
		return nil
	}
	file, err := source.New(r.original.Source.Name, []byte(r.Text))
	if err != nil {
		return err
	}
	tree, faults := syntax.Parse(file)
	if syntax.Broken(faults) || !slices.Equal(comments(r.original), comments(tree)) ||
		!same(reflect.ValueOf(r.original.Agents), reflect.ValueOf(tree.Agents)) ||
		!same(reflect.ValueOf(r.original.Constitution), reflect.ValueOf(tree.Constitution)) {
		return errors.New("formatting would change what the file means, so it is left as it is")
	}
	return nil
}

func comments(tree *ast.File) []string {
	texts := make([]string, len(tree.Comments))
	for i, comment := range tree.Comments {
		texts[i] = commentText(tree.Source, comment)
	}
	return texts
}

func commentText(file *source.File, comment source.Span) string {
	return strings.TrimRight(file.Slice(comment), " \t")
}

// same compares two pieces of a tree without regard to where they stand.
func same(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() {
		return a.IsValid() == b.IsValid()
	}
	if a.Type() != b.Type() {
		return false
	}
	var parts int
	var part func(reflect.Value, int) reflect.Value
	switch kind := a.Kind(); {
	case a.Type() == reflect.TypeFor[source.Span]():
		return true
	case kind == reflect.Pointer || kind == reflect.Interface:
		return same(a.Elem(), b.Elem())
	case kind == reflect.Struct:
		parts, part = a.NumField(), reflect.Value.Field
	case kind == reflect.Slice && a.Len() == b.Len():
		parts, part = a.Len(), reflect.Value.Index
	default:
		return kind != reflect.Slice && a.Equal(b)
	}
	for i := range parts {
		if !same(part(a, i), part(b, i)) {
			return false
		}
	}
	return true
}
