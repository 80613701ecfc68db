package hostfile

// This file reads the keys that say how an HTTP service hands out a list.

import (
	"cmp"
	"net/http"
	"slices"
)

// DefaultMaxPages is how many pages a list may have unless `max_pages` says otherwise.
const DefaultMaxPages = 1000

// Paging says where a reply holds its list, and how it names the next page. With neither Next nor Cursor, a Link header does.
type Paging struct {
	Items *ReplyPath // nil if the reply itself is the list
	Next  *ReplyPath // leads to the URL of the next page
	// Cursor leads to the value that asks for the next page, as the query's Parameter.
	Cursor    *ReplyPath
	Parameter string
	// Since leads to the value that asks for what is new at the next reading, as SinceParameter. Only an input has one.
	Since          *ReplyPath
	SinceParameter string
	HasMore        *ReplyPath // leads to true or false
	MaxPages       int
	// FirstPageOnly says that the owner wants no more than the first reply holds.
	FirstPageOnly bool
	// OmitsEmpty says that the service leaves out a list with no entries, and the next page's URL or cursor where there is none.
	OmitsEmpty bool
	// NotPaging holds the dotted paths of fields that only seem to speak of a list's pages. Any kind of sensor may have some.
	NotPaging []string
}

func (p *Paging) decode(t *table) {
	items, next, cursor, hasMore := t.take("items"), t.take("next"), t.take("cursor"), t.take("has_more")
	p.Items, p.Next, p.HasMore = t.optionalPath(items), t.optionalPath(next), t.optionalPath(hasMore)
	p.Parameter, p.Cursor = t.parameterFromReply(cursor, `{ starting_after = "data[-1].id" }`)

	limit, faults := t.take("max_pages"), len(t.faults)
	p.MaxPages = t.count(limit, DefaultMaxPages)
	if p.MaxPages == 0 && len(t.faults) == faults {
		t.fail(limit.place, "", "`max_pages` must be at least 1")
	}
	p.FirstPageOnly = t.flag(t.take("first_page_only"), false)
	p.OmitsEmpty = t.flag(t.take("omits_empty"), false)
	p.decodeNotPaging(t)

	switch onward := cmp.Or(next, cursor, hasMore); {
	case next != nil && cursor != nil:
		t.fail(cursor.keyPlace, "keep one", "`next` and `cursor` are two ways to ask for the next page")
	case p.FirstPageOnly && cmp.Or(onward, limit) != nil:
		idle := cmp.Or(onward, limit)
		t.fail(idle.keyPlace, "remove one of the two", "`%s` is for further pages, and `first_page_only` reads none", idle.key)
	case onward != nil && items == nil:
		t.fail(onward.keyPlace, `say where the list is, as in items = "data", or items = "." for a reply that is the list`,
			"`%s` needs `items`", onward.key)
	}
}

func (p *Paging) decodeNotPaging(t *table) {
	p.NotPaging = t.list(t.take("not_paging"), func(n *node) string { return t.optionalPath(n).Dotted() })
}

// parameterFromReply reads a table that names a parameter, and the path in a reply that gives its value.
func (d *decoder) parameterFromReply(n *node, example string) (string, *ReplyPath) {
	if n == nil {
		return "", nil
	}
	if !n.isTable() || len(n.children) != 1 || n.children[0].key == "" {
		d.fail(n.keyPlace, "write it as "+n.key+" = "+example,
			"`%s` must name one parameter, and the path in the reply that gives its value", n.key)
		return "", nil
	}
	return n.children[0].key, d.optionalPath(n.children[0])
}

func (d *decoder) optionalPath(n *node) *ReplyPath {
	if n == nil {
		return nil
	}
	return new(d.replyPath(d.word(n, "."), n.place))
}

// decodeHTTP reads an [input] whose records a service lists.
func (in *Input) decodeHTTP(t *table, url *node) {
	b := &Binding{Name: "input", Kind: KindHTTP, Endpoint: t.endpoint(url, http.MethodGet), entry: t.node}
	in.HTTP = b
	b.Endpoint.decodeRequest(t)
	b.Timeout = t.duration(t.take("timeout"), DefaultTimeout)
	b.Success = t.match(t.take("success"))
	b.Paging.decode(t)
	since := t.take("since")
	b.Paging.SinceParameter, b.Paging.Since = t.parameterFromReply(since, `{ cursor = "after_cursor" }`)
	if since != nil && in.Repeat {
		t.fail(since.keyPlace, "remove one of the two", "`repeat = true` runs the whole list each time, and `since` reads only what is new")
	}

	for _, template := range b.templates() {
		for _, name := range slices.Compact(template.Names()) {
			t.fail(template.place, "write {{"+name+"}} for the text itself, or ${NAME} for a variable of the environment",
				"`{%s}` has no value in [input], which is read before any run", name)
		}
	}
	if file := t.node.named["file"]; file != nil {
		t.fail(file.keyPlace, "keep one; --input reads a file in place of the service", "[input] has both `file` and `http`")
	}
	// Without a key a record is known by its content, so a ticket that is edited between two runs would be acted on twice.
	if t.node.named["key"] == nil && !in.Repeat {
		t.fail(url.keyPlace, "name the field that tells them apart, as in key = \"id\", or say `repeat = true` to run them all each time",
			"[input] with `http` needs a `key`, since a service's records change between runs")
	}
}
