package hostfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Provided names the tools and sensors that an embedding Go program supplies as functions.
type Provided struct{ Tools, Sensors []string }

// covered reports whether path is one of the names or stands below one.
func covered(path string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return value.Under(path, name) })
}

func (f *File) answers(path string, provided Provided) bool {
	return f.OriginOf(path).From != FromNowhere || covered(path, provided.Sensors)
}

// Check finds the entries of the file that do not fit the program. Unbound finds what the file lacks.
func (f *File) Check(p *program.Program, provided Provided) diag.List {
	d := &decoder{file: f}
	arguments := Parameters(p)
	for _, tool := range sorted(f.Tools) {
		if _, declared := arguments[tool.Name]; !declared {
			d.fail(tool.entry.keyPlace, choices(tool.Name, slices.Sorted(maps.Keys(arguments))), "the program has no tool `%s`", tool.Name)
			continue
		}
		d.checkPlaceholders(tool, arguments[tool.Name], provided)
		d.checkRequest(tool, arguments[tool.Name], provided)
		d.checkTool(tool, arguments[tool.Name], declarationsOf(p, tool.Name))
	}
	cycles := cycleFinder{file: f, done: map[*Binding]bool{}}
	for _, sensor := range sorted(f.Sensors) {
		d.checkPlaceholders(sensor, nil, provided)
		d.checkRequest(sensor, sensor.ArgumentNames(), provided)
		if looped := cycles.from(sensor); looped != nil {
			d.fail(looped.entry.keyPlace, "", "the sensor `%s` needs its own value to fill a placeholder", looped.Name)
		}
	}
	d.checkTypes(p)
	d.checkLists(p)
	d.checkQuestions(p)
	d.faults.Sort()
	return d.faults
}

func (d *decoder) checkPlaceholders(b *Binding, arguments []string, provided Provided) {
	for _, template := range b.templates() {
		for _, name := range template.Names() {
			if !covered(name, arguments) && !d.file.answers(name, provided) {
				help := cmp.Or(diag.DidYouMean(name, arguments), "write {{"+name+"}} for the text itself")
				d.fail(template.place, help, "`{%s}` is neither an argument of `%s` nor a sensor", name, b.Name)
			}
		}
	}
}

// checkTypes reports a type for a column that nothing reads: the column that was meant would go untyped.
func (d *decoder) checkTypes(p *program.Program) {
	input := d.file.Input
	if input == nil || len(input.Types) == 0 {
		return
	}
	columns := slices.Clone(input.Key)
	for _, path := range d.file.Sensed(p) {
		if origin := d.file.OriginOf(path); origin.From == FromInput {
			if origin.Rest == "" {
				return
			}
			columns = append(columns, origin.Rest)
		}
	}
	for _, typed := range input.Types {
		if !slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, typed.Column) }) {
			d.fail(typed.place, choices(typed.Column, columns[len(input.Key):]), "the program observes no column `%s`", typed.Column)
		}
	}
}

// cycleFinder searches the sensors depth first. A sensor is in done, as false, while it is being searched.
type cycleFinder struct {
	file *File
	done map[*Binding]bool
}

func (c cycleFinder) from(sensor *Binding) *Binding {
	if done, met := c.done[sensor]; done {
		return nil
	} else if met {
		return sensor
	}
	c.done[sensor] = false
	defer func() { c.done[sensor] = true }()
	for _, name := range sensor.Placeholders() {
		if origin := c.file.OriginOf(name); origin.From == FromSensor {
			if looped := c.from(c.file.Sensors[origin.Name]); looped != nil {
				return looped
			}
		}
	}
	return nil
}

// Unbound finds each observed path with no source and each callable tool with no binding, PAYS tools aside.
// Its diagnostics stand in the program, and their help is the line to add.
func (f *File) Unbound(p *program.Program, provided Provided) diag.List {
	var faults diag.List
	reported := map[string]bool{}
	for _, agent := range Agents(p) {
		for _, sensor := range agent.Sensors {
			if path := sensor.Path.Name; !f.answers(path, provided) && !reported[path] {
				reported[path] = true
				faults = append(faults,
					fault(agent.Source, sensor.Path.Span, f.sourceToAdd(path), "the observed path `%s` has no source", path))
			}
		}
	}
	clear(reported)
	for _, agent := range p.Agents {
		report := func(name ast.Name, what, binding string) {
			if f.Tools[name.Text] == nil && !slices.Contains(provided.Tools, name.Text) && !reported[name.Text] {
				reported[name.Text] = true
				help := fmt.Sprintf("under [tools] in %s, add: %s = { %s }", f.Source.Name, Key(name.Text), fmt.Sprintf(binding, name.Text))
				faults = append(faults, fault(agent.Source, name.Span, help, "the %s `%s` has no binding", what, name.Text))
			}
		}
		used := usesOf(agent)
		for _, tool := range agent.Tools {
			if used.tools[tool.Name.Text] && tool.Pays == nil {
				report(tool.Name, "tool", likelyBinding(tool))
			}
		}
		for _, function := range used.functions {
			report(function.Name, "delegate", `command = ["./%s"]`)
		}
	}
	faults.Sort()
	return faults
}

func (f *File) sourceToAdd(path string) string {
	root, _, _ := strings.Cut(path, ".")
	return fmt.Sprintf(`under [sensors] in %s, add: %s = { file = %q }; or under [facts]: %s = "…"`,
		f.Source.Name, Key(root), root+".json", Key(path))
}

// likelyBinding returns a format that takes the tool's name.
func likelyBinding(tool *ast.Tool) string {
	switch {
	case tool.Name.Text == Amend || tool.Name.Text == Reproduce:
		return `builtin = "%s"`
	case len(tool.Outputs) > 0:
		return `command = ["./%s"]`
	}
	return `append = "out/%s.jsonl"`
}

// Key spells a name as a key of a host file, in quotes if it needs them.
func Key(name string) string {
	if name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") == "" {
		return name
	}
	return string(value.AppendJSONString(nil, name))
}

// SilentTools reports each tool with an OUTPUT that is bound to `append`, which returns nothing: every call would act and then fail.
func (f *File) SilentTools(p *program.Program) diag.List {
	d := &decoder{file: f}
	for _, agent := range p.Agents {
		for _, tool := range agent.Tools {
			if b := f.Tools[tool.Name.Text]; b != nil && b.Kind == KindAppend && len(tool.Outputs) > 0 {
				d.fail(b.entry.keyPlace, "remove the OUTPUT, or bind the tool to something that answers",
					"`append` returns nothing, and `%s` declares the output `%s`", b.Name, tool.Outputs[0].Name.Text)
			}
		}
	}
	return d.faults
}

// Reader returns a test for the paths that the file itself reads: its placeholders, the input's key, and the records above them.
func (f *File) Reader() func(path string) bool {
	read := map[string]bool{}
	for _, names := range f.Bindings().Needs {
		for _, name := range names {
			for ; name != ""; name = parent(name) {
				read[name] = true
			}
		}
	}
	return func(path string) bool {
		origin := f.OriginOf(path)
		isKey := func(column string) bool { return strings.EqualFold(column, origin.Rest) }
		return read[path] || origin.From == FromInput && slices.ContainsFunc(f.Input.Key, isKey)
	}
}
