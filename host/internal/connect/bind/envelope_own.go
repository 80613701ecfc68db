package bind

// A lesson has a `next` one, and a place on a map has a `marker`. This file takes such fields of a record's own out of a reply,
// so that they are not read as signs of more pages.

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

var (
	plainWord = text.LazyRegexp(`^\p{Lu}?\p{Ll}{2,15}$`)
	// opaqueToken is too long for a word or a date, and has no space.
	opaqueToken = text.LazyRegexp(`^[\w+/=-]{12,}$`)
)

// notPagingKey is the line of the host file which says that a field is the record's own.
func notPagingKey(path string) string { return fmt.Sprintf("not_paging = [%q]", path) }

// notPagingAdvice ends a message that blames the field at the path. It is empty for a header, which is no record's own.
func notPagingAdvice(reply value.Value, path string) string {
	if !reply.At(path).Defined() {
		return ""
	}
	return "; if that field is not about the list, say " + notPagingKey(path)
}

// withoutFields returns a reply without the fields at the dotted paths.
func withoutFields(reply value.Value, paths []string) value.Value {
	if len(paths) == 0 || reply.Kind() != value.KindRecord {
		return reply
	}
	var kept []value.Field
	for _, field := range reply.Fields() {
		if slices.Contains(paths, field.Name) && field.Value.Kind() != value.KindList {
			continue
		}
		var below []string
		for _, path := range paths {
			if rest, found := strings.CutPrefix(path, field.Name+"."); found {
				below = append(below, rest)
			}
		}
		kept = append(kept, value.Field{Name: field.Name, Value: withoutFields(field.Value, below)})
	}
	return value.Record(kept...)
}

// ownPointers names the `next` and `marker` of a record whose values show that they lead to no page of the list.
func ownPointers(record, list value.Value) (names []string) {
	for _, field := range record.Fields() {
		if !nameOf(field.Name).is("next", "marker") || !field.Value.IsText() {
			continue
		}
		content := field.Value.Str()
		// A cursor may be the name of the last entry, but never that of an earlier one.
		last := len(list.Items()) - 1
		isLast := last >= 0 && entryHolds(list.Items()[last], content)
		isEarlier := slices.ContainsFunc(list.Items(), func(item value.Value) bool { return entryHolds(item, content) })
		isOfThing := hasID(record) && (plainWord().MatchString(content) || isAddressOfSibling(content, idOf(record).Text()))
		if !isLast && (isEarlier && plainWord().MatchString(content) || isOfThing) {
			names = append(names, field.Name)
		}
	}
	return names
}

func entryHolds(item value.Value, content string) bool {
	return item.Str() == content || slices.ContainsFunc(item.Fields(), func(field value.Field) bool { return field.Value.Str() == content })
}

// isAddressOfSibling recognises `/lessons/8` in the record whose id is 7. Page 2 of the record 1 would look the same, so 2 is none.
func isAddressOfSibling(address, id string) bool {
	steps := strings.Split(address, "/")
	if !isAddress(address) || strings.Contains(address, "?") || slices.Contains(steps, id) || nameOf(address).has(pagingWords...) {
		return false
	}
	other, stem := steps[len(steps)-1], strings.TrimRightFunc(id, unicode.IsDigit)
	number, isAlike := strings.CutPrefix(other, stem)
	return isAlike && other != "2" && figureOf(value.String(number)) == figureOf(value.String(id[len(stem):]))+1
}

// settleTokens takes a `next` or a `marker` for a cursor if it holds a token, in a record that has no id for it to follow on.
func (e envelope) settleTokens(record value.Value) {
	for i, n := range e {
		content := n.value.Str()
		isToken := opaqueToken().MatchString(content) && strings.ContainsFunc(content, unicode.IsDigit)
		if isToken && (n.name == "next" || n.name == "marker") && !hasID(record) {
			e[i].doubtful = false
		}
	}
}
