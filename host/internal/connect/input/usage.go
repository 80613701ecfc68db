package input

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Usage says what a program does with the fields of a record or a reply, as paths below it.
// A path goes through a list to each of its elements: `line.price` in `FOREACH line IN order.lines` is `order.lines.price`.
type Usage struct {
	// read holds what some expression reads. To observe a path is not yet to read it.
	read []string
	// amounts holds what is read as Money, or goes into an amount.
	amounts []string
	// references holds what names a payment or its payee.
	references []string
	// passed holds what goes to a tool or a sensor, or is looked for in a list.
	passed []string
}

// UsageOf follows each use in a program back to the paths that its value may come from. A nil program uses nothing.
func UsageOf(host *hostfile.File, p *program.Program) Usage {
	if p == nil {
		return Usage{}
	}
	agents := hostfile.Agents(p)
	var u Usage
	for _, bindings := range []map[string]*hostfile.Binding{host.Sensors, host.Tools} {
		for _, binding := range bindings {
			u.passed = append(u.passed, binding.Placeholders()...)
		}
	}
	for _, agent := range agents {
		u.addExpressions(agent)
		u.addArguments(agent)
	}
	from := sourcesIn(agents)
	return Usage{
		read: from.all(slices.Concat(u.read, u.passed)), amounts: from.all(u.amounts),
		references: from.all(u.references), passed: from.all(u.passed),
	}
}

func (u *Usage) addExpressions(agent *program.Agent) {
	for _, use := range agent.Uses {
		if !use.Role.Runs() {
			continue
		}
		for _, name := range namesIn(use.Expr) {
			u.read = append(u.read, name)
			if path := agent.Paths.Find(name); path != nil && path.Type == value.TypeMoney {
				u.amounts = append(u.amounts, name)
			}
		}
		for part := range ast.Subexpressions(use.Expr) {
			if test, ok := part.(*ast.Binary); ok && test.Op == ast.In {
				u.passed = append(u.passed, namesIn(test.X)...)
			}
		}
	}
}

func (u *Usage) addArguments(agent *program.Agent) {
	for call := range program.StatementsOf[*ast.Call](agent) {
		if tool := agent.ToolNamed[call.Tool.Text]; tool != nil {
			for arg, input := range program.Arguments(call, tool) {
				u.addArgument(tool, input, arg.Value)
			}
		}
	}
	for _, tool := range agent.Tools {
		for _, input := range tool.Inputs {
			if input.Bind != nil || agent.Planner != nil {
				u.addArgument(tool, input, input.Source())
			}
		}
	}
	for delegate := range program.StatementsOf[*ast.Delegate](agent) {
		for _, input := range delegate.Input {
			u.passed = append(u.passed, input.Name)
		}
	}
}

func (u *Usage) addArgument(tool *ast.Tool, input *ast.Input, arg ast.Expr) {
	names := namesIn(arg)
	switch {
	case input == nil:
	case input.Type == value.TypeMoney:
		u.amounts = append(u.amounts, names...)
	case input.Type == value.TypeNumber: // an exponent is an honest way to write one
		u.read = append(u.read, names...)
	case tool.Pays != nil && (input.Name.Text == tool.Pays.Reference.Text || input.Name.Text == tool.Pays.Payee.Text):
		u.references = append(u.references, names...)
		u.passed = append(u.passed, names...)
	default:
		u.passed = append(u.passed, names...)
	}
}

func namesIn(e ast.Expr) (names []string) {
	for path := range ast.Reads(e) {
		names = append(names, path.Name)
	}
	return names
}

// sources maps each variable to the paths that it is given, or whose elements it is given.
type sources map[string][]string

func sourcesIn(agents []*program.Agent) sources {
	from := sources{}
	for _, agent := range agents {
		for _, path := range agent.Paths.Paths {
			for _, writer := range path.Writers {
				if writer.Value != nil {
					from[path.Name] = append(from[path.Name], namesIn(writer.Value)...)
				}
			}
		}
		for loop := range program.StatementsOf[*ast.Foreach](agent) {
			from[loop.Var.Text] = append(from[loop.Var.Text], namesIn(loop.Source)...)
		}
	}
	return from
}

// all returns the paths with all that they come from, sorted.
func (s sources) all(paths []string) (found []string) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		found = append(found, s.of(path)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (s sources) of(path string) []string {
	// `SET a = a.next` would lead to longer and longer paths.
	const most = 64
	paths := []string{path}
	for i := 0; i < len(paths) && i < most; i++ {
		for end := len(paths[i]); end > 0; end = strings.LastIndexByte(paths[i][:end], '.') {
			for _, source := range s[paths[i][:end]] {
				if earlier := source + paths[i][end:]; !slices.Contains(paths, earlier) {
					paths = append(paths, earlier)
				}
			}
		}
	}
	return paths
}

// OfSensor narrows the usage of a whole program to a sensor's reading.
func (u Usage) OfSensor(host *hostfile.File, name string) Usage {
	return u.narrow(func(path string) (string, bool) {
		origin := host.OriginOf(path)
		return origin.Rest, origin.From == hostfile.FromSensor && origin.Name == name
	})
}

// OfTool narrows it to the amounts in a tool's reply. A tool's own ids have been through no spreadsheet.
func (u Usage) OfTool(p *program.Program, name string) Usage {
	if p == nil {
		return Usage{}
	}
	outputs := map[string]string{} // by each path that one is published under
	for _, agent := range hostfile.Agents(p) {
		if tool := agent.ToolNamed[name]; tool != nil {
			for _, output := range tool.Outputs {
				for _, path := range program.OutputPaths(name, output.Name.Text) {
					outputs[path] = output.Name.Text
				}
			}
		}
	}
	return Usage{read: u.read, amounts: u.amounts}.narrow(func(path string) (string, bool) {
		for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
			if output, found := outputs[path[:end]]; found {
				return output + path[end:], true
			}
		}
		return "", false
	})
}

func (u Usage) ofInput(host *hostfile.File) Usage {
	return u.narrow(func(path string) (string, bool) {
		origin := host.OriginOf(path)
		return origin.Rest, origin.From == hostfile.FromInput
	})
}

// narrow keeps the paths for which below finds a field, and puts the field in their place.
func (u Usage) narrow(below func(path string) (field string, found bool)) Usage {
	fields := func(paths []string) (kept []string) {
		for _, path := range paths {
			field, found := below(path)
			if found && !slices.Contains(kept, field) {
				kept = append(kept, field)
			}
		}
		return kept
	}
	return Usage{read: fields(u.read), amounts: fields(u.amounts), references: fields(u.references), passed: fields(u.passed)}
}

// Check refuses a reply in which the program would misread an amount or an id. It quotes nothing but a currency's code.
func (u Usage) Check(reply value.Value) error {
	err := u.checkCurrencies(reply)
	if err != nil {
		return err
	}
	return u.checkIDs(reply)
}

// IsEmpty reports whether Check would pass every reply.
func (u Usage) IsEmpty() bool { return len(u.amounts)+len(u.passed) == 0 }

func holds(paths []string, path string) bool {
	path = fold(path)
	return slices.ContainsFunc(paths, func(other string) bool { return fold(other) == path })
}

// step is a record on the way to a field.
type step struct {
	fields []value.Field
	prefix string // the record's path and a dot, or nothing for the outermost
	name   string // of the field by which the way goes on
}

// eachAt visits the values at a path, in any spelling of its names and through any lists, with the records that lead to each.
func eachAt(v value.Value, path string, visit func(found value.Value, way []step) error) error {
	var walk func(v value.Value, rest string, way []step) error
	walk = func(v value.Value, rest string, way []step) error {
		for _, item := range v.Items() {
			err := walk(item, rest, way)
			if err != nil {
				return err
			}
		}
		if rest == "" && v.Kind() != value.KindList {
			return visit(v, way)
		}
		prefix := ""
		if last := len(way) - 1; last >= 0 {
			prefix = way[last].prefix + way[last].name + "."
		}
		for _, field := range v.Fields() {
			below, found := strings.CutPrefix(rest, fold(field.Name)+".")
			if !found {
				continue
			}
			err := walk(field.Value, below, append(way, step{fields: v.Fields(), prefix: prefix, name: field.Name}))
			if err != nil {
				return err
			}
		}
		return nil
	}
	if path == "" {
		return walk(v, "", nil)
	}
	return walk(v, fold(path)+".", nil)
}
