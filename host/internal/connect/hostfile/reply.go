package hostfile

// This file holds what a binding says of its replies: where a value stands in one, and which of them mean yes or no.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// ReplyPath leads to a value inside a reply, as `error.code`, `data[0].id` and `data[-1].id` do. A name that meets a list
// is taken from each of its elements, and `.` is the whole reply.
type ReplyPath struct {
	Written string
	steps   []string // names and positions
}

var position = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[(-?\d+)\]`) })

func (d *decoder) replyPath(written string, place source.Span) ReplyPath {
	if written == "." {
		return ReplyPath{Written: written}
	}
	dotted := position().ReplaceAllString(written, ".$1")
	if strings.HasPrefix(written, "[") {
		dotted = strings.TrimPrefix(dotted, ".")
	}
	steps := strings.Split(dotted, ".")
	if slices.Contains(steps, "") || strings.ContainsAny(dotted, "[]{}") || steps[0] == "$" || len(steps) > value.MaxDepth {
		d.fail(place, `write it as "id", "error.code" or "data[0].id"`, "`%s` is not a path into a reply", written)
	}
	return ReplyPath{Written: written, steps: steps}
}

// Dotted spells the path with its positions as names, as in `data.0.id`.
func (p ReplyPath) Dotted() string { return strings.Join(p.steps, ".") }

// In returns the value at the path, which is undefined if the reply has none there.
func (p ReplyPath) In(reply value.Value) value.Value { return follow(reply, p.steps) }

// ListIn returns the dotted path of the first list that the path meets in a reply, or "" if no field on the way is one.
func (p ReplyPath) ListIn(reply value.Value) string {
	for end := range p.steps {
		if follow(reply, p.steps[:end+1]).Kind() == value.KindList {
			return strings.Join(p.steps[:end+1], ".")
		}
	}
	return ""
}

func follow(v value.Value, steps []string) value.Value {
	if len(steps) == 0 {
		return v
	}
	if v.Kind() == value.KindList {
		return followList(v.Items(), steps)
	}
	// A field's own name may hold dots, as `@odata.nextLink` does. The longest name comes first.
	for end := len(steps); end > 0 && v.Kind() == value.KindRecord; end-- {
		if found := follow(v.Field(strings.Join(steps[:end], ".")), steps[end:]); found.Defined() {
			return found
		}
	}
	return value.Value{}
}

func followList(items []value.Value, steps []string) value.Value {
	if index, err := strconv.Atoi(steps[0]); err == nil {
		if index < 0 {
			index += len(items)
		}
		if index < 0 || index >= len(items) {
			return value.Value{}
		}
		return follow(items[index], steps[1:])
	}
	found := make([]value.Value, len(items))
	for i, item := range items {
		found[i] = follow(item, steps)
		if !found[i].Defined() {
			return value.Value{} // a part of the list must not pass for the whole
		}
	}
	return value.List(found...)
}

// Output is an entry of `outputs`: a name for the value at a path.
type Output struct {
	Name string
	Path ReplyPath
	// Cents says that the reply has a whole number of cents there, which is read as an amount.
	Cents bool

	place source.Span
}

// PathBefore returns where a path of the program stands in the reply, before the outputs are picked from that.
func PathBefore(outputs []Output, path string) string {
	for _, output := range outputs {
		if value.Under(path, output.Name) {
			return strings.TrimPrefix(output.Path.Dotted()+path[len(output.Name):], ".")
		}
	}
	return path
}

// Match is a `success` or a `declined`. A reply matches if it meets every condition.
type Match []Condition

// Condition says that a reply has one of some values at a path.
type Condition struct {
	Path   ReplyPath
	Values []value.Value
}

// Holds reports whether a reply matches. No reply matches a Match that was not given.
func (m Match) Holds(reply value.Value) bool {
	fails := func(c Condition) bool { return !c.admits(c.Path.In(reply)) }
	return len(m) > 0 && !slices.ContainsFunc(m, fails)
}

// admits converts nothing but 1.0 to 1, since a loose reading could free money that was paid.
func (c Condition) admits(found value.Value) bool {
	return slices.ContainsFunc(c.Values, func(wanted value.Value) bool {
		return value.Identical(found, wanted) || found.IsNumber() && wanted.IsNumber() && value.Equal(found, wanted)
	})
}

// implies reports whether every reply that matches m also matches other.
func (m Match) implies(other Match) bool {
	for _, wide := range other {
		isOutside := func(v value.Value) bool { return !wide.admits(v) }
		isNarrower := func(c Condition) bool {
			return slices.Equal(c.Path.steps, wide.Path.steps) && !slices.ContainsFunc(c.Values, isOutside)
		}
		if !slices.ContainsFunc(m, isNarrower) {
			return false
		}
	}
	return len(other) > 0
}

// decodeReply reads the keys of a binding that gets an answer.
func (b *Binding) decodeReply(t *table) {
	t.paths(t.take("outputs"), func(*node) bool { return false }, func(name string, entry *node) {
		written, cents := strings.CutSuffix(t.word(entry, "."), centsSuffix)
		b.Outputs = append(b.Outputs, Output{Name: name, Path: t.replyPath(written, entry.place), Cents: cents, place: entry.keyPlace})
	})
	declined := t.take("declined")
	b.Success, b.Declined = t.match(t.take("success")), t.match(declined)
	if b.Success.implies(b.Declined) || b.Declined.implies(b.Success) {
		t.fail(declined.keyPlace, "give them different values for one field",
			"`success` and `declined` cannot be told apart: every reply that matches one of them matches the other")
	}
}

func (d *decoder) match(n *node) (m Match) {
	if n != nil && n.isTable() && len(n.children) == 0 {
		d.fail(n.keyPlace, "say what such a reply holds, as in { ok = true }", "`%s` is empty", n.key)
	}
	d.paths(n, (*node).isTable, func(path string, entry *node) {
		choices := []*node{entry}
		if entry.kind == unstable.Array {
			choices = entry.children
		}
		isCompound := func(choice *node) bool { return choice.isTable() || choice.kind == unstable.Array }
		if len(choices) == 0 || slices.ContainsFunc(choices, isCompound) {
			d.fail(entry.place, "", "`%s` must be a text, a number or a boolean, or a list of those to choose from", path)
			return
		}
		condition := Condition{Path: d.replyPath(path, entry.keyPlace)}
		for _, choice := range choices {
			condition.Values = append(condition.Values, d.constant(choice))
		}
		m = append(m, condition)
	})
	return m
}
