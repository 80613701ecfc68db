package hostfile

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// decoder turns nodes into a File. Its messages quote only what is written, never what a variable holds.
type decoder struct {
	file   *File
	lookup func(string) (string, bool) // nil leaves ${NAME} as it is written
	faults diag.List
	// inputFaults is how many of the faults are those of [input].
	inputFaults int
}

func (d *decoder) fail(at source.Span, help, format string, args ...any) {
	d.faults = append(d.faults, fault(d.file.Source, at, help, format, args...))
}

func fault(file *source.File, at source.Span, help, format string, args ...any) diag.Diagnostic {
	return diag.Diagnostic{Severity: diag.Error, File: file, Span: at, Message: fmt.Sprintf(format, args...), Help: help}
}

// expect reports whether n is present and of the given kind, and complains of another kind.
func (d *decoder) expect(n *node, kind unstable.Kind, what string) bool {
	if n != nil && n.kind != kind {
		d.fail(n.place, "", "`%s` must be %s", n.key, what)
	}
	return n != nil && n.kind == kind
}

// table hands out the entries of a table, and remembers which keys were asked for.
type table struct {
	*decoder
	node  *node
	known []string
}

// within decodes a table, which may be absent, and then reports the keys that decode did not ask for.
func (d *decoder) within(n *node, title string, decode func(*table)) {
	if !d.expect(n, unstable.Table, "a table") {
		n = &node{}
	}
	t := &table{decoder: d, node: n}
	decode(t)
	for _, entry := range n.children {
		if !slices.Contains(t.known, entry.key) {
			d.fail(entry.keyPlace, choices(entry.key, t.known), "%s has no key `%s`", title, entry.key)
		}
	}
}

func (t *table) take(key string) *node {
	t.known = append(t.known, key)
	return t.node.named[key]
}

// choices words the help for a name that is not among the known ones.
func choices(name string, known []string) string {
	if nearest := diag.DidYouMean(name, known); nearest != "" || len(known) == 0 {
		return nearest
	}
	return "choose from " + diag.Enumerate(known)
}

// word reads a string that is recorded or checked, and so cannot come from the environment.
func (d *decoder) word(n *node, otherwise string) string {
	if !d.expect(n, unstable.String, "a string in quotes") {
		return otherwise
	}
	return variables().ReplaceAllStringFunc(n.text, func(match string) string {
		if !strings.HasPrefix(match, "$$") {
			d.fail(n.place, "write `$"+match+"` for the text itself", "`%s` cannot read the environment", n.key)
		}
		return match[1:]
	})
}

func (d *decoder) oneOf(n *node, otherwise string, known ...string) string {
	word := d.word(n, otherwise)
	if word != otherwise && !slices.Contains(known, word) {
		d.fail(n.place, choices(word, known), "`%s` cannot be `%s`", n.key, word)
	}
	return word
}

func (d *decoder) text(n *node) string {
	if !d.expect(n, unstable.String, "a string in quotes") {
		return ""
	}
	return d.expand(n, n.text)
}

// path reads a file name, which is relative to the host file. A backslash parts folders on every system.
func (d *decoder) path(n *node) string {
	name := filepath.FromSlash(strings.ReplaceAll(d.text(n), `\`, "/"))
	switch {
	case name != "" && strings.ContainsFunc(n.text, unicode.IsControl):
		d.fail(n.place, backslashHelp, "`%s` holds a line break or another control character", n.key)
	case name == "~" || strings.HasPrefix(filepath.ToSlash(name), "~/"):
		d.fail(n.place, "write ${HOME}", "`%s` starts with `~`, which only a shell understands", n.key)
	case n != nil && n.kind == unstable.String && name == "":
		d.fail(n.place, "", "`%s` names no file", n.key)
	case name == "" || d.lookup == nil:
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	default:
		return filepath.Join(d.file.Dir, name)
	}
	return name
}

func (d *decoder) list(n *node, item func(*node) string) []string {
	if !d.expect(n, unstable.Array, `a list, such as ["a", "b"]`) {
		return nil
	}
	items := make([]string, len(n.children))
	for i, child := range n.children {
		items[i] = item(child)
	}
	return items
}

func (d *decoder) flag(n *node, otherwise bool) bool {
	if !d.expect(n, unstable.Bool, "`true` or `false`, without quotes") {
		return otherwise
	}
	return n.text == "true"
}

func (d *decoder) count(n *node, otherwise int) int {
	if !d.expect(n, unstable.Integer, "a whole number") {
		return otherwise
	}
	count, err := strconv.ParseInt(n.text, 0, 32)
	if err != nil || count < 0 {
		d.fail(n.place, "", "`%s` must be from 0 to %d", n.key, math.MaxInt32)
	}
	return int(count)
}

func (d *decoder) duration(n *node, otherwise time.Duration) time.Duration {
	if n == nil {
		return otherwise
	}
	length, err := time.ParseDuration(n.text)
	if err != nil || length <= 0 {
		d.fail(n.place, "", "`%s` must be a length of time above zero, with its unit, such as \"30s\" or \"2m\"", n.key)
	}
	return length
}

func (d *decoder) money(n *node) value.Money {
	if n == nil {
		return 0
	}
	amount, err := value.MoneyOf(d.constant(n))
	if err != nil {
		d.fail(n.place, "", "`%s`: %v", n.key, err)
	} else if amount < 0 {
		d.fail(n.place, "", "`%s` cannot be negative", n.key)
	}
	return amount
}

// constant reads any TOML value as a value of the language.
func (d *decoder) constant(n *node) value.Value {
	switch n.kind { //nolint:exhaustive // the parser's other kinds are syntax, not values
	case unstable.String:
		return value.String(d.word(n, ""))
	case unstable.Bool:
		return value.Bool(n.text == "true")
	case unstable.Integer:
		if whole, err := strconv.ParseInt(n.text, 0, 64); err == nil {
			return value.Int(whole)
		}
	case unstable.Float:
		if number, ok := value.ParseNumber(strings.ReplaceAll(n.text, "_", "")); ok {
			return number
		}
	case unstable.Array:
		items := make([]value.Value, len(n.children))
		for i, child := range n.children {
			items[i] = d.constant(child)
		}
		return value.List(items...)
	case unstable.Table:
		fields := make([]value.Field, len(n.children))
		for i, child := range n.children {
			fields[i] = value.Field{Name: child.key, Value: d.constant(child)}
		}
		return value.Record(fields...)
	case unstable.LocalDate, unstable.LocalTime, unstable.LocalDateTime, unstable.DateTime:
		return value.String(strings.ToUpper(strings.Replace(n.text, " ", "T", 1)))
	}
	d.fail(n.place, "", "`%s` must be a text, a finite number, a boolean, a date or a list", n.key)
	return value.Value{}
}

// paths visits the entries of a table whose keys are paths. TOML reads the unquoted a.b as a table
// inside a table, so it goes down for as long as isBranch holds.
func (d *decoder) paths(n *node, isBranch func(*node) bool, visit func(path string, entry *node)) {
	if !d.expect(n, unstable.Table, "a table") {
		return
	}
	seen := map[string]bool{}
	var walk func(prefix string, depth int, branch *node)
	walk = func(prefix string, depth int, branch *node) {
		for _, entry := range branch.children {
			switch path := prefix + entry.key; {
			case depth > value.MaxDepth:
				d.fail(entry.keyPlace, "", "the path has more than the limit of %d parts", value.MaxDepth)
			case len(entry.children) > 0 && isBranch(entry):
				walk(path+".", depth+1, entry)
			case seen[path]:
				d.fail(entry.keyPlace, "", "`%s` is given twice", path)
			default:
				seen[path] = true
				visit(path, entry)
			}
		}
	}
	walk("", 1, n)
}

func (d *decoder) facts(n *node) (facts []Fact) {
	d.paths(n, (*node).isTable, func(path string, entry *node) {
		d.file.kept[path] = true
		facts = append(facts, Fact{Path: path, Value: d.constant(entry)})
	})
	return facts
}

// placeOf returns where the first of the nodes that is present stands.
func placeOf(nodes ...*node) source.Span { return cmp.Or(nodes...).place }
