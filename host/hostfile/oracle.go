package hostfile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/oracles"
)

// Oracle is the [oracle] table.
type Oracle struct {
	Use     string
	Script  string
	Model   string
	Writer  string
	Price   *Price // nil when model use is no expense
	Timeout time.Duration
	Network []string // private addresses that a provider's host name may resolve to
}

// Price is what model use costs for a million tokens.
type Price = oracles.Price

// Config configures the named oracle, or the table's own if the name is empty.
// The table's model and price belong to its own oracle, and do not carry over to another.
func (o Oracle) Config(name string) oracles.Config {
	config := oracles.Config{Name: cmp.Or(name, o.Use), Script: o.Script, Writer: o.Writer, Timeout: o.Timeout}
	kind, _, _ := strings.Cut(config.Name, ":")
	switch own, model, _ := strings.Cut(o.Use, ":"); own {
	case "", "script": // these have no model, so the settings are meant for whichever oracle is named
		config.Model, config.Price = o.Model, o.Price
	case kind:
		config.Model, config.Price = cmp.Or(model, o.Model), o.Price
	}
	return config
}

func (o *Oracle) decode(t *table) {
	o.Use = t.oracleName(t.take("use"), "script", "jev", "gemini", "openai", "anthropic", "hybrid")
	o.Script = t.path(t.take("script"))
	o.Model = t.word(t.take("model"), "")
	o.Writer = t.oracleName(t.take("writer"), "gemini", "openai", "anthropic")
	o.Timeout = t.duration(t.take("timeout"), DefaultTimeout)
	o.Network = t.network()
	switch price := t.take("price"); {
	case price == nil:
	case !price.isTable():
		t.fail(price.place, `write price = { input = "0.30", output = "2.50" }, in dollars for a million tokens`,
			"`price` must say what it is the price of")
	default:
		t.within(price, "`price`", func(t *table) {
			o.Price = &Price{Input: t.money(t.take("input")), Output: t.money(t.take("output"))}
		})
	}
}

// oracleName reads a name that may carry a model or a file after a colon.
func (d *decoder) oracleName(n *node, known ...string) string {
	written := d.word(n, "")
	if name, _, _ := strings.Cut(written, ":"); written != "" && !slices.Contains(known, name) {
		d.fail(n.place, choices(name, known), "`%s` cannot be `%s`", n.key, name)
	}
	return written
}
