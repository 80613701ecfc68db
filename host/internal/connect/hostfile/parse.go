package hostfile

import (
	"net/url"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that a time zone means the same on a machine that has no zone files

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Parse reads a host file as it is written. The File is never nil, but is fit for use only when
// there are no diagnostics. All of them are errors, and none has a code yet.
func Parse(src *source.File) (*File, diag.List) {
	root, syntaxFault := parseTree(src)
	if syntaxFault != nil {
		empty := Empty(src.Name)
		empty.Source = src
		return empty, diag.List{*syntaxFault}
	}
	d := &decoder{file: &File{Source: src, root: root}}
	d.document(root)
	d.faults.Sort()
	return d.file, d.faults
}

func (d *decoder) document(root *node) {
	f := d.file
	f.kept = map[string]bool{}
	d.within(root, "a host file", func(t *table) {
		f.Timezone = d.timezone(t.take("timezone"))
		d.within(t.take("breaker"), "[breaker]", func(t *table) {
			f.Breaker = Breaker{Failures: d.count(t.take("failures"), 3), Ticks: d.count(t.take("ticks"), 5)}
		})
		d.within(t.take("oracle"), "[oracle]", f.Oracle.decode)
		if n := t.take("input"); n != nil {
			f.Input = &Input{}
			before := len(d.faults)
			d.within(n, "[input]", f.Input.decode)
			d.inputFaults = len(d.faults) - before
		}
		f.Facts = d.facts(t.take("facts"))
		f.Servers = d.servers(t.take("mcp"))
		f.Sensors = d.bindings(t.take("sensors"), sensorRole)
		f.Tools = d.bindings(t.take("tools"), toolRole)
		d.within(t.take("approvals"), "[approvals]", f.Approvals.decode)
		if n := t.take("kill"); n != nil {
			d.within(n, "[kill]", func(t *table) { f.Kill = t.hook() })
		}
		d.within(t.take("wallet"), "[wallet]", f.Wallet.decode)
	})
}

func (d *decoder) timezone(n *node) *time.Location {
	name := d.word(n, "UTC")
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // the machine's own zone would let one signed file mean two things
		d.fail(n.place, `write an IANA name, such as "Europe/Paris"`, "there is no time zone `%s`", name)
		return time.UTC
	}
	return zone
}

func (in *Input) decode(t *table) {
	if file := t.take("file"); file != nil && file.text == "-" {
		in.File = "-"
	} else {
		in.File = t.path(file)
	}
	in.As = t.word(t.take("as"), "")
	in.Key = t.keyColumns(t.take("key"))
	repeat := t.take("repeat")
	in.Repeat = t.flag(repeat, false)
	if in.Repeat && len(in.Key) > 0 {
		t.fail(repeat.place, "remove one of the two", "`repeat = true` runs each record every time, and `key` runs it only once")
	}
	in.Trusted = t.flag(t.take("trusted"), false)
	if url := t.take("http"); url != nil {
		in.decodeHTTP(t, url)
	}
	if sender := t.take("webhook"); sender != nil {
		in.decodeWebhook(t, sender)
	}
	in.decodeConventions(t)
	in.decodeTypes(t, t.take("types"))
}

// keyColumns reads the name of one column, or a list of them.
func (d *decoder) keyColumns(n *node) []string {
	if n == nil || n.kind != unstable.Array {
		if name := d.word(n, ""); name != "" {
			return []string{name}
		}
		return nil
	}
	names := d.list(n, func(item *node) string { return d.word(item, "?") })
	if len(names) == 0 || slices.Contains(names, "") {
		d.fail(n.place, `name its columns, as in ["order", "line"]`, "`key` is empty, or has an empty name")
	}
	return names
}

func (c *Cells) decodeTypes(t *table, types *node) {
	t.paths(types, (*node).isTable, func(column string, entry *node) {
		name := t.word(entry, "Any")
		typed := ColumnType{Column: column, Type: value.TypeNamed(name), Date: strings.EqualFold(name, "Date"), place: entry.keyPlace}
		if typed.Type == value.TypeAny && !typed.Date && !strings.EqualFold(name, "Any") {
			known := []string{"String", "Symbol", "Bool", "Int", "Number", "Money", "Date", "List"}
			t.fail(entry.place, choices(name, known), "there is no type `%s`", name)
		}
		c.Types = append(c.Types, typed)
	})
}

func (a *Approvals) decode(t *table) {
	if hook := t.take("notify"); hook != nil {
		a.Notify = t.endpoint(hook, "POST")
		t.forbidPlaceholders(hook, a.Notify.URL)
	}
	a.Timeout = t.duration(t.take("timeout"), DefaultTimeout)
	if console := t.take("console"); console != nil {
		a.Console = strings.TrimRight(t.word(console, ""), "/")
		if !isPlainAddress(a.Console) {
			t.fail(console.place, "a link is sent to everybody in a chat, so it holds no password, query or `#token`",
				"`console` must be an address such as `http://127.0.0.1:8080`")
		}
	}
}

func isPlainAddress(text string) bool {
	address, err := url.Parse(text)
	if err != nil || strings.ContainsAny(text, "?#<>|@ ") {
		return false
	}
	return address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}
