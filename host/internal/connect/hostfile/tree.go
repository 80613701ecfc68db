package hostfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// node is a TOML value that knows where it stands, which the library's own decoder forgets.
type node struct {
	key      string
	keyPlace source.Span
	place    source.Span
	kind     unstable.Kind // Table for every kind of table
	inline   bool          // a table in braces
	defined  bool          // by a key or a heading of its own
	text     string
	children []*node // the entries of a table or the items of an array
	named    map[string]*node
}

func (n *node) isTable() bool { return n.kind == unstable.Table }

// treeBuilder finds the keys that are given twice. The library's decoder would, in quadratic time.
type treeBuilder struct{ repeated *node }

// parseTree returns the document's root table, or its first syntax error.
func parseTree(file *source.File) (*node, *diag.Diagnostic) {
	text := []byte(file.Text)
	var parser unstable.Parser
	var b treeBuilder
	root := &node{kind: unstable.Table}
	current := root
	for parser.Reset(text); b.repeated == nil && parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			b.assign(current, expression)
		} else {
			current = b.define(root, expression.Key(), true)
			current.kind = expression.Kind
		}
	}
	if b.repeated != nil {
		return nil, new(fault(file, b.repeated.keyPlace, "", "this is not valid TOML: `%s` is given twice", b.repeated.key))
	}
	if wrong, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		return nil, syntaxError(file, int32(min(len(text), cap(text)-cap(wrong.Highlight))), wrong.Message)
	}
	return root, nil
}

// define follows a dotted key, and makes the tables on the way. A heading may name a table that was only passed through before.
func (b *treeBuilder) define(n *node, key unstable.Iterator, heading bool) *node {
	for key.Next() {
		name, place := string(key.Node().Data), spanOf(key.Node().Raw)
		fresh := &node{key: name, keyPlace: place, place: place, kind: unstable.Table}
		switch known := n.named[name]; {
		case known == nil:
			if n.named == nil {
				n.named = map[string]*node{}
			}
			n.named[name], n.children = fresh, append(n.children, fresh)
		case !known.isTable() || known.inline || key.IsLast() && (known.defined || !heading):
			b.repeated = cmp.Or(b.repeated, fresh)
			return fresh
		}
		n = n.named[name]
	}
	n.defined = true
	return n
}

func (b *treeBuilder) assign(table *node, pair *unstable.Node) {
	b.fill(b.define(table, pair.Key(), false), pair.Value())
}

func (b *treeBuilder) fill(n *node, from *unstable.Node) {
	n.kind = from.Kind
	parts := from.Children()
	switch from.Kind { //nolint:exhaustive // every other kind is a scalar, whose text is kept
	case unstable.InlineTable:
		n.kind, n.inline = unstable.Table, true
		for parts.Next() {
			b.assign(n, parts.Node())
		}
	case unstable.Array:
		for parts.Next() {
			item := &node{key: n.key, keyPlace: n.keyPlace, place: n.place}
			b.fill(item, parts.Node())
			n.children = append(n.children, item)
		}
	default:
		n.text = string(from.Data)
		if from.Raw.Length > 0 {
			n.place = spanOf(from.Raw)
		}
	}
}

func spanOf(r unstable.Range) source.Span {
	return source.Span{Start: int32(r.Offset), End: int32(r.Offset + r.Length)}
}

func syntaxError(file *source.File, start int32, cause string) *diag.Diagnostic {
	found := &diag.Diagnostic{Severity: diag.Error, File: file, Message: "this is not valid TOML: " + cause}
	start = max(start, 0)
	line := file.Line(file.LineOf(start))
	culprit, size := utf8.DecodeRuneInString(file.Text[start:line.End])
	found.Span = source.Span{Start: start, End: start + int32(size)}
	if size > 1 {
		// The parser takes the first byte of a character for the whole, and so names one that is not in the file.
		firstByte := fmt.Sprintf("%#U", file.Text[start])
		found.Message = strings.Replace(found.Message, firstByte, fmt.Sprintf("%#U", culprit), 1)
	}
	switch {
	case strings.ContainsRune(file.Text, 0):
		found.Help = "the file looks like UTF-16 with no byte-order mark; save it as UTF-8"
	case !utf8.ValidString(file.Slice(line)):
		found.Help = "the file is not UTF-8; save it as UTF-8"
	case strings.ContainsRune("“”„‘’", culprit):
		found.Help = "this is a curly quote; write a straight one: \""
	case culprit == '\u00a0' || culprit == '\u202f':
		found.Help = "this is a no-break space; write a plain one"
	case size > 1 && unicode.IsSpace(culprit):
		found.Help = "this is a special kind of space; write a plain one"
	case unicode.Is(unicode.Cf, culprit):
		found.Help = "this is an invisible character; take it out"
	case strings.Contains(found.Message, "escape"):
		found.Help = backslashHelp
	}
	return found
}

const backslashHelp = `a backslash starts an escape; write a path with / or in single quotes: 'C:\data'`
