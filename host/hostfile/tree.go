package hostfile

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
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
	text     string
	children []*node // the entries of a table or the items of an array
	named    map[string]*node
}

func (n *node) isTable() bool { return n.kind == unstable.Table }

// parseTree returns the document's root table, or its first syntax error.
func parseTree(file *source.File) (*node, *diag.Diagnostic) {
	text := []byte(file.Text)
	// Only the decoder finds keys that are defined twice.
	if err := toml.Unmarshal(text, new(struct{})); err != nil {
		return nil, syntaxError(file, err)
	}
	var parser unstable.Parser
	parser.Reset(text)
	root := &node{kind: unstable.Table}
	current := root
	for parser.NextExpression() {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			current.assign(expression)
			continue
		}
		current = root.descend(expression.Key())
		if expression.Kind == unstable.ArrayTable {
			current.kind = unstable.ArrayTable
		}
	}
	return root, nil
}

// descend follows a dotted key, and makes the tables on the way.
func (n *node) descend(key unstable.Iterator) *node {
	for key.Next() {
		name, place := string(key.Node().Data), spanOf(key.Node().Raw)
		if n.named[name] == nil {
			if n.named == nil {
				n.named = map[string]*node{}
			}
			n.named[name] = &node{key: name, keyPlace: place, place: place, kind: unstable.Table}
			n.children = append(n.children, n.named[name])
		}
		n = n.named[name]
	}
	return n
}

func (n *node) assign(pair *unstable.Node) { n.descend(pair.Key()).fill(pair.Value()) }

func (n *node) fill(from *unstable.Node) {
	n.kind = from.Kind
	switch parts := from.Children(); from.Kind {
	case unstable.InlineTable:
		n.kind, n.inline = unstable.Table, true
		for parts.Next() {
			n.assign(parts.Node())
		}
	case unstable.Array:
		for parts.Next() {
			item := &node{key: n.key, keyPlace: n.keyPlace, place: n.place}
			item.fill(parts.Node())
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

func syntaxError(file *source.File, err error) *diag.Diagnostic {
	found := &diag.Diagnostic{Severity: diag.Error, File: file, Message: "this is not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
	placed, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return found
	}
	row, column := placed.Position()
	line := file.Line(min(row, file.Lines()))
	start := min(line.Start+int32(column-1), line.End)
	culprit, size := utf8.DecodeRuneInString(file.Text[start:line.End])
	found.Span = source.Span{Start: start, End: start + int32(size)}
	switch {
	case strings.ContainsRune(file.Text, 0):
		found.Help = "the file looks like UTF-16 with no byte-order mark; save it as UTF-8"
	case !utf8.ValidString(file.Slice(line)):
		found.Help = "the file is not UTF-8; save it as UTF-8"
	case strings.ContainsRune("“”„‘’", culprit):
		found.Help = "this is a curly quote; write a straight one: \""
	case culprit == '\u00a0':
		found.Help = "this is a no-break space; write a plain one"
	case strings.Contains(found.Message, "escape"):
		found.Help = `a backslash starts an escape; write a path with / or in single quotes: 'C:\data'`
	}
	return found
}
