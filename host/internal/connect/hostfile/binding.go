package hostfile

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/value"
)

// DefaultKeyLifetime is as long as Stripe promises to remember an idempotency key.
const DefaultKeyLifetime = 24 * time.Hour

// role tells sensors from tools.
type role string

const (
	sensorRole role = "sensor"
	toolRole   role = "tool"
)

func (r role) kinds() []string {
	if r == sensorRole {
		return []string{string(KindFile), string(KindHTTP), string(KindCommand), string(KindMCP)}
	}
	return []string{string(KindAppend), string(KindHTTP), string(KindCommand), string(KindMCP), string(KindBuiltin)}
}

func (d *decoder) bindings(n *node, as role) map[string]*Binding {
	bindings := map[string]*Binding{}
	holdsOnlyTables := func(n *node) bool {
		return n.isTable() && !slices.ContainsFunc(n.children, func(child *node) bool { return !child.isTable() })
	}
	d.paths(n, holdsOnlyTables, func(name string, entry *node) {
		kind, ok := d.kindOf(entry, "the "+string(as)+" `"+name+"`", as.kinds())
		if !ok {
			return
		}
		b := &Binding{Name: name, Kind: Kind(kind), Timeout: DefaultTimeout, entry: entry}
		d.within(entry, "the `"+kind+"` "+string(as)+" `"+name+"`", func(t *table) { b.decode(t, as) })
		bindings[name] = b
	})
	return bindings
}

// kindOf returns the one key among kinds that a table must have.
func (d *decoder) kindOf(entry *node, title string, kinds []string) (string, bool) {
	found := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return entry.named[kind] == nil })
	switch len(found) {
	case 1:
		return found[0], true
	case 0:
		d.fail(entry.keyPlace, "give it a table with one of `"+strings.Join(kinds, "`, `")+"`", "%s is bound to nothing", title)
	default:
		d.fail(entry.named[found[1]].keyPlace, "keep one", "%s has both `%s` and `%s`", title, found[0], found[1])
	}
	return "", false
}

func (b *Binding) decode(t *table, as role) {
	target := t.take(string(b.Kind))
	switch b.Kind {
	case KindFile, KindAppend:
		b.Path = t.path(target)
	case KindBuiltin:
		b.Builtin = t.oneOf(target, Amend, Reproduce, Amend)
	case KindHTTP:
		method := http.MethodGet
		if as == toolRole {
			method = t.method()
		}
		b.Endpoint = t.endpoint(target, method)
		b.Endpoint.decodeRequest(t)
		b.Timeout = t.duration(t.take("timeout"), DefaultTimeout)
	case KindCommand:
		b.Process = t.process(target)
		b.arguments = t.commandArguments(target)
		b.Timeout = b.Process.Timeout
	case KindMCP:
		b.decodeRemote(t, target, as)
	}
	if b.Kind == KindHTTP || b.Kind == KindCommand || b.Kind == KindMCP {
		b.decodeReply(t)
		b.Cells.decodeCurrency(t)
	}
	if as == toolRole && b.Kind != KindBuiltin {
		b.decodeBody(t)
	}
	if as == toolRole {
		b.Sets = t.facts(t.take("sets"))
		b.Idempotent = b.Kind != KindBuiltin && t.flag(t.take("idempotent"), false) || b.Kind == KindAppend
		if b.Kind != KindBuiltin && b.Kind != KindAppend {
			b.KeyLifetime = t.duration(t.take("key_lifetime"), DefaultKeyLifetime)
		}
		return
	}
	b.Trusted = t.flag(t.take("trusted"), false)
	if b.Kind == KindFile {
		b.Cells.decodeConventions(t)
		b.checkTimeKeys(t, target)
	}
	if b.Kind == KindHTTP {
		b.Paging.decode(t)
	} else {
		b.Paging.decodeNotPaging(t)
	}
	b.decodeTypes(t)
	if b.Kind == KindCommand || b.Kind == KindMCP {
		b.Body = t.tableTemplate(t.take("args"))
	}
}

// decodeTypes reads a sensor's `types`: one word for the whole reading, or a table of its columns or fields.
func (b *Binding) decodeTypes(t *table) {
	types := t.take("types")
	switch {
	case types == nil || types.kind != unstable.String:
		b.Cells.decodeTypes(t, types)
	case b.hasRows():
		b.Type = value.TypeNamed(t.oneOf(types, "", "List"))
	default:
		b.Type = value.TypeNamed(t.oneOf(types, "", "List", "String"))
	}
}

func (b *Binding) decodeRemote(t *table, target *node, as role) {
	b.Remote = &Remote{Server: t.word(target, ""), Tool: t.word(t.take("name"), b.Name), Schema: t.word(t.take("schema"), "")}
	var serverMayAsk []string
	if server := t.file.Servers[b.Remote.Server]; server != nil {
		b.Timeout, serverMayAsk = server.Timeout, server.MayAsk
	} else if section := t.file.root.named["mcp"]; section == nil || section.named[b.Remote.Server] == nil {
		help := cmp.Or(choices(b.Remote.Server, slices.Sorted(maps.Keys(t.file.Servers))),
			"add [mcp."+Key(b.Remote.Server)+"] with a `command` or a `url`")
		t.fail(target.place, help, "there is no MCP server `%s`", b.Remote.Server)
	}
	b.Timeout = t.duration(t.take("timeout"), b.Timeout)
	if as == toolRole {
		b.Remote.MayAsk = t.mayAsk(serverMayAsk)
	}
}

func (d *decoder) servers(n *node) map[string]*Server {
	servers := map[string]*Server{}
	d.paths(n, func(*node) bool { return false }, func(name string, entry *node) {
		title := "[mcp." + Key(name) + "]"
		kind, ok := d.kindOf(entry, title, []string{"command", "url"})
		if !ok {
			return
		}
		server := &Server{Name: name}
		servers[name] = server
		d.within(entry, title, func(t *table) {
			target := t.take(kind)
			if kind == "command" {
				server.Process = t.process(target)
				server.Timeout = server.Process.Timeout
				// Many such servers read one request at a time, and nothing in the protocol says which do.
				server.Concurrency = 1
			} else {
				server.Endpoint = t.endpoint(target, http.MethodPost)
				t.forbidPlaceholders(target, server.Endpoint.URL)
				server.Timeout = t.duration(t.take("timeout"), DefaultTimeout)
			}
			server.Concurrency = t.count(t.take("concurrency"), server.Concurrency)
			server.MayAsk = t.mayAsk(nil)
			server.Protocol = t.oneOf(t.take("protocol"), "", "2025-11-25", "2026-07-28")
		})
	})
	return servers
}

func (t *table) method() string {
	n := t.take("method")
	method := strings.ToUpper(t.word(n, http.MethodPost))
	known := []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet}
	if !slices.Contains(known, method) {
		t.fail(n.place, choices(method, known), "there is no method `%s`", method)
	}
	return method
}

func (t *table) endpoint(url *node, method string) *Endpoint {
	endpoint := &Endpoint{URL: t.url(url), Method: method, Network: t.network(), Headers: map[string]string{}}
	t.paths(t.take("headers"), func(*node) bool { return false }, func(name string, entry *node) {
		endpoint.Headers[name] = t.text(entry)
		t.noteHeader(entry.text)
		if Key(name) != name || strings.ContainsFunc(endpoint.Headers[name], unicode.IsControl) {
			t.fail(entry.place, "", "the header `%s` holds a line break or another character that a header cannot", name)
		}
	})
	return endpoint
}

// hook reads the owner's own command, which is never confined.
func (t *table) hook() *Process {
	command := t.take("command")
	if command == nil && t.node.isTable() {
		t.fail(t.node.keyPlace, `add command = ["./revoke-keys"]`, "[%s] has no command", t.node.key)
	}
	return t.command(command)
}

func (t *table) command(list *node) *Process {
	p := &Process{Env: t.environment(t.take("env")), Timeout: t.duration(t.take("timeout"), DefaultTimeout)}
	if list != nil && list.kind == unstable.String {
		t.fail(list.place, `no shell reads it, so write the program and each argument apart: ["./tool", "--flag"]`,
			"`command` must be a list")
	} else if p.Command = t.list(list, t.text); p.Command != nil && len(p.Command) == 0 {
		t.fail(list.place, "", "`command` names no program")
	}
	return p
}

func (t *table) process(command *node) *Process {
	p := t.command(command)
	p.Dir = t.path(t.take("cwd"))
	p.Confine = t.flag(t.take("confine"), true)
	p.Reads = t.list(t.take("reads"), t.path)
	p.Writes = t.list(t.take("writes"), t.path)
	p.Network = t.network()
	p.Model = t.flag(t.take("model"), false)
	return p
}

// environment reads a list of variables to pass on, or a table of variables to set.
func (d *decoder) environment(n *node) (env []string) {
	add := func(entry *node, name, content string) {
		if name == "" || strings.ContainsAny(name, "=$ \x00") {
			d.fail(entry.place, `write env = ["NAME"] or env = { NAME = "value" }`, "`%s` is not the name of a variable", name)
		}
		env = append(env, name+"="+content)
	}
	if n != nil && n.isTable() {
		for _, entry := range n.children {
			add(entry, entry.key, d.text(entry))
		}
	} else if d.expect(n, unstable.Array, `a list of names, such as ["HOME"]`) {
		for _, item := range n.children {
			if !d.expect(item, unstable.String, "a list of names in quotes") {
				continue
			}
			if content, set := d.variable(item.text); set {
				add(item, item.text, content)
			}
		}
	}
	return env
}
