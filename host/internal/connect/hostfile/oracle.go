package hostfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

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
	// Orders and CalibrationTemperature are zero unless the file gives them. See oracles.Config.
	Orders                 int
	CalibrationTemperature float64
	Network                []string // private addresses that a provider's host name may resolve to
}

// Price is what model use costs for a million tokens.
type Price = oracles.Price

// Config configures the named oracle, or the table's own if the name is empty.
// The table's model, price and temperature belong to its own oracle, and do not carry over to another.
func (o Oracle) Config(name string) oracles.Config {
	config := oracles.Config{Name: cmp.Or(name, o.Use), Script: o.Script, Writer: o.Writer, Timeout: o.Timeout, Orders: o.Orders}
	kind, model, _ := strings.Cut(config.Name, ":")
	ownKind, ownModel, _ := strings.Cut(o.Use, ":")
	switch ownKind {
	case "", "script": // these have no model, so the settings are meant for whichever oracle is named
		config.Model = o.Model
	case kind:
		config.Model = cmp.Or(ownModel, o.Model)
	default:
		return config
	}
	config.Price = o.Price
	// A temperature that was fitted on one model would make another's probabilities wrong.
	if model == "" || config.Model == "" || model == config.Model {
		config.CalibrationTemperature = o.CalibrationTemperature
	}
	return config
}

func (o *Oracle) decode(t *table) {
	o.Use = t.oracleName(t.take("use"), oracles.Names()...)
	o.Script = t.path(t.take("script"))
	o.Model = t.word(t.take("model"), "")
	o.Writer = t.oracleName(t.take("writer"), oracles.Writers()...)
	o.Timeout = t.duration(t.take("timeout"), DefaultTimeout)
	o.Network = t.network()
	o.Orders = t.orders(t.take("orders"))
	o.CalibrationTemperature = t.temperature(t.take("calibration_temperature"))
	price := t.take("price")
	switch {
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

func (d *decoder) orders(n *node) int {
	if n == nil || !d.expect(n, unstable.Integer, "a whole number") {
		return 0
	}
	orders, err := strconv.Atoi(n.text)
	if err != nil || orders < 1 {
		d.fail(n.place, "write 1 to ask in the written order alone, or leave it out for the default", "`%s` must be at least 1", n.key)
	}
	return orders
}

func (d *decoder) temperature(n *node) float64 {
	if n == nil {
		return 0
	}
	temperature, err := strconv.ParseFloat(n.text, 64)
	if err != nil || !(temperature >= oracles.MinTemperature && temperature <= oracles.MaxTemperature) {
		d.fail(n.place, "`agentl eval --fit` prints the line to write",
			"`%s` must be a number from %g to %g", n.key, oracles.MinTemperature, oracles.MaxTemperature)
	}
	return temperature
}

// oracleName reads a name that may carry a model or a file after a colon.
func (d *decoder) oracleName(n *node, known ...string) string {
	written := d.word(n, "")
	if name, _, _ := strings.Cut(written, ":"); written != "" && !slices.Contains(known, name) {
		d.fail(n.place, choices(name, known), "`%s` cannot be `%s`", n.key, name)
	}
	return written
}

// LendsModel reports whether any tool, sensor or MCP server has `model = true`.
func (f *File) LendsModel() bool {
	var processes []*Process
	for _, bindings := range []map[string]*Binding{f.Tools, f.Sensors} {
		for _, b := range bindings {
			processes = append(processes, b.Process)
		}
	}
	for _, server := range f.Servers {
		processes = append(processes, server.Process)
	}
	return slices.ContainsFunc(processes, func(p *Process) bool { return p != nil && p.Model })
}

// LendsModelTo reports whether a binding, which may be nil, runs a program that has `model = true`.
func (f *File) LendsModelTo(b *Binding) bool {
	_, process := f.WayOf(b)
	return process != nil && process.Model
}
