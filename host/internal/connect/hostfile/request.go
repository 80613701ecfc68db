package hostfile

// This file reads the keys that shape a request: `form`, `json`, `query`, `headers` and `unsent`.

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/value"
)

// Header is a header that holds a placeholder.
type Header struct {
	Name    string
	Content Template
}

// decodeRequest reads what a sensor's or a tool's endpoint has beyond that of a hook or an MCP server.
func (e *Endpoint) decodeRequest(t *table) {
	e.Query = t.tableTemplate(t.take("query"))
	t.noteParameters(e.Query)
	headers := t.node.named["headers"]
	if headers == nil {
		return
	}
	for _, entry := range headers.children {
		if pieces := t.reread(entry); len(pieces) > 1 {
			delete(e.Headers, entry.key)
			e.FilledHeaders = append(e.FilledHeaders, Header{Name: entry.key, Content: templateOf(entry, pieces)})
		}
	}
}

// decodeBody reads what a tool sends in place of its arguments.
func (b *Binding) decodeBody(t *table) {
	b.Unsent = t.list(t.take("unsent"), func(item *node) string { return t.word(item, "") })
	json := t.take("json")
	b.Body = t.valueTemplate(json)
	if b.Kind == KindHTTP {
		b.decodeHTTPBody(t, json)
	} else if b.Kind != KindCommand && json != nil && !json.isTable() && !isLonePlaceholder(b.Body) {
		t.fail(json.place, "", "`json` must be a table here, or a placeholder that stands for a record")
	}
	t.noteParameters(b.Body)
}

func isLonePlaceholder(t *ValueTemplate) bool {
	_, alone := t.text.Only()
	return alone
}

func (b *Binding) decodeHTTPBody(t *table, json *node) {
	form := t.take("form")
	switch body := cmp.Or(form, json); {
	case form != nil && json != nil:
		t.fail(form.keyPlace, "keep one", "`%s` has both `form` and `json`, and a request has one body", b.Name)
	case body != nil && b.Endpoint.Method == http.MethodGet:
		t.fail(body.keyPlace, "write `query` in its place", "a GET has no body, so `%s` would not be sent", body.key)
	case form != nil:
		b.Body, b.Endpoint.Form = t.tableTemplate(form), true
	case json != nil && json.kind == unstable.String && !isLonePlaceholder(b.Body):
		t.fail(json.place, `write it as TOML, as in json = { text = "{text}" }`, "`json` is a text, and would be sent as one JSON string")
	}
	b.Endpoint.checkContentType(t)
}

// checkContentType refuses a header that calls a form JSON, or JSON a form, in which the `&` of a text would begin another field.
func (e *Endpoint) checkContentType(t *table) {
	headers := t.node.named["headers"]
	if headers == nil || e.Method == http.MethodGet {
		return
	}
	for _, header := range headers.children {
		switch content := strings.ToLower(header.text); {
		case !strings.EqualFold(header.key, "Content-Type"):
		case !e.Form && strings.Contains(content, "x-www-form-urlencoded"):
			t.fail(header.place, `give the fields as in form = { id = "{id}" }`, "the header names a form, and the body is JSON")
		case e.Form && strings.Contains(content, "json"):
			t.fail(header.place, "remove the header, or write `json` in place of `form`", "the header names JSON, and the body is a form")
		}
	}
}

// templates lists the texts whose placeholders stand for an argument or a sensor. Those of a command can only name an input.
func (b *Binding) templates() []*Template {
	var templates []*Template
	values := b.Body.strings()
	if b.Endpoint != nil {
		templates = append(templates, &b.Endpoint.URL)
		for i := range b.Endpoint.FilledHeaders {
			templates = append(templates, &b.Endpoint.FilledHeaders[i].Content)
		}
		values = append(values, b.Endpoint.Query.strings()...)
	}
	for _, part := range values {
		templates = append(templates, &part.text)
	}
	return templates
}

// Placeholders returns the name in every {name} that an argument or a sensor must fill.
func (b *Binding) Placeholders() []string {
	var names []string
	for _, template := range b.templates() {
		names = append(names, template.Names()...)
	}
	return names
}

// sendsAll reports whether a tool's arguments are sent as they are, whatever its placeholders name.
func (b *Binding) sendsAll() bool {
	return b.Body == nil && (b.Endpoint == nil || b.Endpoint.Method != http.MethodGet)
}

// Dropped returns those of a tool's inputs that its binding neither sends nor lists under `unsent`.
func (b *Binding) Dropped(inputs []string) (dropped []string) {
	if b.sendsAll() {
		return nil
	}
	named := b.named(inputs)
	for _, input := range inputs {
		if !slices.Contains(b.Unsent, input) && !namesInput(named, input) {
			dropped = append(dropped, input)
		}
	}
	return dropped
}

// named returns the names in all the placeholders of a tool, those of its command included.
func (b *Binding) named(inputs []string) []string {
	names := b.Placeholders()
	for _, placeholder := range b.commandPlaceholders(inputs) {
		names = append(names, placeholder.Name)
	}
	return names
}

// namesInput reports whether one of the names is the input, or a field of it.
func namesInput(names []string, input string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return value.Under(name, input) })
}

// These keys shape a request, and say how its reply is read.
var (
	requestKeys = []string{"form", "json", "query", "args", "unsent"}
	replyKeys   = []string{"outputs", "success", "declined", "cursor"}
)

// AsksLike reports whether two bindings shape a request in the same way.
func (b *Binding) AsksLike(other *Binding) bool {
	differs := func(key string) bool { return spell(b.entry.named[key]) != spell(other.entry.named[key]) }
	return !slices.ContainsFunc(requestKeys, differs) && b.spellFilledHeaders() == other.spellFilledHeaders()
}

func (b *Binding) spellFilledHeaders() string {
	if b.Endpoint == nil {
		return ""
	}
	var lines []string
	for _, header := range b.Endpoint.FilledHeaders {
		lines = append(lines, http.CanonicalHeaderKey(header.Name)+": "+header.Content.Written)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
