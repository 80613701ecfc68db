package bind

// Some services leave out what is empty: the list when it has no entries, and the next page's address or cursor on the last page.
// A misspelt path finds nothing too. This file tells the two apart by what else the reply holds, and refuses where it cannot.

import (
	"fmt"
	"slices"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/value"
)

const omissionAdvice = "say `omits_empty = true` if the service leaves out what is empty"

// judgeMissingList is given what stands in the place of the list. It answers if that may pass for a list with no entries.
func (p *pager) judgeMissingList(reply, found value.Value) gate.Result {
	lists := envelopeLeaves(reply, "").paths(func(n neighbour) bool { return n.value.Kind() == value.KindList })
	hint := ""
	if len(lists) > 0 {
		hint = "; it has a list at " + firstFew(lists)
	}
	switch {
	case reply.Kind() > value.KindNull && p.Items == nil:
		return unpageable(fmt.Errorf("the reply is of kind %s, and no `items` says where its list is%s", reply.Kind(), hint))
	case found.Kind() > value.KindNull:
		return unpageable(fmt.Errorf("`items` names `%s`, which is of kind %s and no list%s", p.Items.Written, found.Kind(), hint))
	case reply.Kind() == value.KindList:
		return unpageable(fmt.Errorf("`items` names `%s`, which an entry of the reply lacks", p.Items.Written))
	case len(lists) > 0 && !found.Defined():
		return unpageable(fmt.Errorf("`items` names `%s`, which the reply lacks%s", p.Items.Written, hint))
	case p.OmitsEmpty:
		return gate.Result{Ending: gate.Done}
	}
	// The host file may well be right, so the next reading may succeed.
	return unreadable(fmt.Errorf("the reply has no list, not even `[]`; %s", omissionAdvice))
}

// checkPathToNext looks at a first page in which `next` or `cursor` finds nothing at all. On a later page the path has proved right.
func (p *pager) checkPathToNext(current page) error {
	key, path := "next", p.Next
	if p.Cursor != nil {
		key, path = "cursor", p.Cursor
	}
	if path == nil || p.pages > 1 || path.In(current.reply).Defined() || p.cursorIsOfAnItem(current) {
		return nil
	}
	mayLeadOn := func(n neighbour) bool { return n.path != current.field && n.mayLeadOn() }
	others := envelopeLeaves(current.reply, "").paths(mayLeadOn)
	if hint := diag.DidYouMean(path.Dotted(), others); hint != "" {
		return fmt.Errorf("`%s` names `%s`, which it lacks; %s", key, path.Written, hint)
	}
	// An empty cursor under another name is no proof, since it shows that the path is misspelt.
	isLastPage := func(n neighbour) bool { return n.flag() != value.Unknown && n.deniesMore() }
	if len(others) == 0 || p.OmitsEmpty || current.envelope.find(isLastPage) != "" {
		return nil
	}
	return fmt.Errorf("`%s` names `%s`, which it lacks, and it has %s; mend the path, or %s",
		key, path.Written, firstFew(others), omissionAdvice)
}

// mayLeadOn reports whether a field could hold the address or the cursor of a next page, as `offset` and `page` do for some services.
func (n neighbour) mayLeadOn() bool {
	isFigure := n.sign == totalSign || n.sign == pagesSign || n.sign == sizeSign
	return n.value.Truthy() && n.value.Kind() != value.KindBool && !isFigure && !slices.Contains(descriptiveFields, n.name)
}

// envelopeLeaves lists the fields of a record and of the records inside it, at any depth. It does not look into a list.
func envelopeLeaves(record value.Value, prefix string) (leaves envelope) {
	for _, field := range record.Fields() {
		if field.Value.Kind() == value.KindRecord {
			leaves = append(leaves, envelopeLeaves(field.Value, prefix+field.Name+".")...)
			continue
		}
		kind, _ := nameOf(field.Name).sign(nil)
		leaves = append(leaves, neighbour{path: prefix + field.Name, name: plainName(field.Name), value: field.Value, sign: kind})
	}
	return leaves
}

// paths returns the path of each field that passes a test.
func (e envelope) paths(test func(neighbour) bool) (found []string) {
	for _, n := range e {
		if test(n) {
			found = append(found, n.path)
		}
	}
	return found
}

func firstFew(paths []string) string { return diag.Enumerate(paths[:min(len(paths), 3)]) }
