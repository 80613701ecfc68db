package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Layout says what to read from a file.
type Layout struct {
	Columns []Column
	Key     []string // the columns that tell records apart, if any
	// KeepOthers keeps the columns that are not listed, untyped and under their own names.
	KeepOthers bool
	hostfile.Conventions
	// Secrets names the columns under NEVER SEND. An empty name is the whole record.
	Secrets []string
	// Sensor names the sensor whose entry in the host file settles doubts. Without one, [input] does.
	Sensor string

	usage     Usage
	agentZone *time.Location
	// spooled says that the records are the items of a Spool, and not the lines that someone wrote.
	spooled bool
}

// Column is a column of a table or a field of an object. Its name matches in any letter case,
// and whether words are parted by spaces, hyphens or underscores.
type Column struct {
	Name     string
	Type     value.Type // TypeAny leaves a cell as the text that it is
	Date     bool       // it is read into an ISO date or time
	Words    []string   // spellings that a symbol is brought to when only its letter case differs
	Optional bool       // a table may lack it
	// Unobserved marks a column that only NEVER SEND names. It is no part of a record, or of what a record is known by.
	Unobserved bool

	declared bool // `types` gives its type
}

// LayoutOf lists the columns that a program reads from its [input], with the types that the checker
// inferred and the host file overrides.
func LayoutOf(host *hostfile.File, p *program.Program) Layout {
	if host.Input == nil {
		return Layout{}
	}
	layout := Layout{Key: host.Input.Key, usage: UsageOf(host, p).ofInput(host)}
	agents := hostfile.Agents(p)
	for _, path := range host.Sensed(p) {
		switch origin := host.OriginOf(path); {
		case origin.From != hostfile.FromInput:
		case origin.Rest == "":
			layout.KeepOthers = true
		default:
			layout.Columns = append(layout.Columns, ColumnOf(origin.Rest, path, agents...))
		}
	}
	if layout.KeepOthers {
		layout.addFieldsRead(host.Input.As, agents)
	}
	layout.addSecrets(host.Input.As, agents)
	layout.addUnobservedSecrets(host, agents)
	layout.follow(host, host.Input.Cells)
	return layout
}

// SensorLayout is LayoutOf for a sensor's table, whose columns a program reads in a FOREACH.
func SensorLayout(host *hostfile.File, sensor *hostfile.Binding, p *program.Program) Layout {
	layout := Layout{KeepOthers: true, Sensor: sensor.Name, usage: UsageOf(host, p).OfSensor(host, sensor.Name)}
	if p != nil {
		for _, agent := range hostfile.Agents(p) {
			for loop := range program.StatementsOf[*ast.Foreach](agent) {
				if list, ok := loop.Source.(*ast.Path); ok && list.Name == sensor.Name {
					layout.addFieldsRead(loop.Var.Text, []*program.Agent{agent})
					layout.addSecrets(loop.Var.Text, []*program.Agent{agent})
				}
			}
		}
		layout.addSecrets(sensor.Name, hostfile.Agents(p))
		layout.Columns = slices.DeleteFunc(layout.Columns, func(c Column) bool { return c.Name == "index" }) // the loop's own
	}
	layout.follow(host, sensor.Cells)
	return layout
}

// WrittenAs makes the layout one for a file with these conventions.
func (l *Layout) WrittenAs(host *hostfile.File, conventions hostfile.Conventions) {
	l.Conventions, l.agentZone = conventions, host.Timezone
}

func (l *Layout) follow(host *hostfile.File, cells hostfile.Cells) {
	l.WrittenAs(host, cells.Conventions)
	for _, typed := range cells.Types {
		i := l.ensure(typed.Column)
		l.Columns[i].Type, l.Columns[i].Date, l.Columns[i].declared = typed.Type, typed.Date, true
		if typed.Type == value.TypeMoney && !holds(l.usage.amounts, typed.Column) {
			l.usage.amounts = append(l.usage.amounts, typed.Column)
		}
	}
}

// entry is the place in the host file for a key that settles a doubt.
func (l *Layout) entry() string {
	if l.Sensor == "" {
		return "[input]"
	}
	return "the sensor `" + l.Sensor + "`"
}

// unit is what the place of a record is counted in.
func (l *Layout) unit() string {
	if l.spooled {
		return "item"
	}
	return "line"
}

// WithEncodingAdvice adds the key that mends it to an ErrNotUTF8, and leaves any other error as it is.
func (l *Layout) WithEncodingAdvice(err error) error {
	if !errors.Is(err, ErrNotUTF8) {
		return err
	}
	if l.Encoding != nil {
		return fmt.Errorf("the text is not in the `encoding` that %s gives", l.entry())
	}
	return fmt.Errorf(`%w; save the file as UTF-8, or add its encoding to %s, as in encoding = "windows-1252"`, err, l.entry())
}

// ColumnOf returns a column that is typed as the first of the agents to know a type types the path.
func ColumnOf(name, path string, agents ...*program.Agent) Column {
	column := Column{Name: name}
	for _, agent := range agents {
		slot, ok := agent.Paths.Lookup(path)
		if !ok {
			continue
		}
		known := agent.Paths.Paths[slot]
		if column.Type == value.TypeAny {
			column.Type = known.Type
		}
		column.Date = column.Date || known.Moment
		column.Words = append(column.Words, known.Words...)
		for _, member := range known.Domain.Members {
			if member.IsText() {
				column.Words = append(column.Words, member.Str())
			}
		}
	}
	return column
}

// addFieldsRead types the fields that a program reads from a record which it observes whole.
func (l *Layout) addFieldsRead(root string, agents []*program.Agent) {
	for _, agent := range agents {
		for _, path := range agent.Paths.Paths {
			if name, below := strings.CutPrefix(path.Name, root+"."); below && l.index(name) < 0 {
				column := ColumnOf(name, path.Name, agents...)
				column.Optional = true
				l.Columns = append(l.Columns, column)
			}
		}
	}
}

// addSecrets also lists a secret that only comes along with the whole record, so that no other spelling of its header escapes the rule.
func (l *Layout) addSecrets(root string, agents []*program.Agent) {
	for _, agent := range agents {
		for _, path := range agent.Policy.NeverSend {
			name, below := strings.CutPrefix(path.Name, root+".")
			switch {
			case root == "":
				l.Secrets = append(l.Secrets, path.Name)
			case value.Under(root, path.Name):
				l.Secrets = append(l.Secrets, "")
			case below:
				l.Secrets = append(l.Secrets, name)
				if l.KeepOthers {
					// A table must have it, or a misspelt path would leave the real column unprotected.
					isOwn := agent.Paths.Written(path.Name)&^program.Observed != 0
					l.addSecret(name, isOwn || strings.Contains(name, "."))
				}
			}
		}
	}
}

func (l *Layout) addSecret(name string, optional bool) {
	if l.index(name) < 0 {
		l.Columns = append(l.Columns, Column{Name: name, Optional: true})
	}
	column := &l.Columns[l.index(name)]
	column.Optional = column.Optional && optional
}

// Withholds reports whether a column is a secret, or holds one.
func (l *Layout) Withholds(column string) bool {
	return slices.ContainsFunc(l.Secrets, func(secret string) bool {
		return secret == "" || value.Under(fold(column), fold(secret)) || value.Under(fold(secret), fold(column))
	})
}

// WithholdsKey reports whether a part of the key is a secret.
func (l *Layout) WithholdsKey() bool { return slices.ContainsFunc(l.Key, l.Withholds) }

func (l *Layout) index(name string) int {
	name = fold(name)
	return slices.IndexFunc(l.Columns, func(c Column) bool { return fold(c.Name) == name })
}

func (l *Layout) ensure(name string) int {
	if i := l.index(name); i >= 0 {
		return i
	}
	l.Columns = append(l.Columns, Column{Name: name})
	return len(l.Columns) - 1
}

// withKey returns a layout in which each part of the key is a column, and the indexes of those columns.
func (l Layout) withKey() (Layout, []int) {
	l.Columns = slices.Clone(l.Columns)
	var key []int
	for _, name := range l.Key {
		i := l.ensure(name)
		l.Columns[i].Optional = false
		key = append(key, i)
	}
	return l, key
}

// fold makes "Order ID", "order-id" and "order_id" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '\ufeff' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
