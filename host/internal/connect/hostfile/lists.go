package hostfile

// `x IN y` is false of almost anything that is not the list which was meant: a table's rows, an error object, a text.
// In a NEVER that lets the call through. So what a sensor must hold is settled here, before it is read.

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Shape is what a sensor must hold at one path.
type Shape struct {
	// Field is the path below the sensor's name. It is empty for the whole reading.
	Field string
	// Type is TypeList for a list of values, or TypeString. With TypeAny, IN only looks for a written text there.
	Type value.Type
	// Declared says that `types` gives the Type.
	Declared bool
	// Headings are names that the program has for the values, and that a table's header may be.
	Headings []string
	// Siblings are all the fields of the sensor that the program reads, if Field is one.
	Siblings []string
	// MayGather says that the program observes a path above the Field, so that the rest of it may go through a list.
	MayGather bool
	// Reliance sums up the uses on the right of IN.
	Reliance
	// Searches has one for each IN by which the list bars.
	Searches []Search

	file *source.File
	at   source.Span // of a use on the right of IN
}

// Search says how an IN spells its two sides.
type Search struct {
	// Seeker is the function that gives the left side, or nil if there is none.
	Seeker *builtin.Function
	// Rewrites are applied to each value of the list, in this order.
	Rewrites []*builtin.Function
}

// CanFind reports whether some left side equals a value of the list.
func (s Search) CanFind(listed string) bool {
	for _, rewrite := range s.Rewrites {
		listed = rewrite.NormalForm(listed)
	}
	return s.Seeker == nil || s.Seeker.NormalForm(listed) == listed
}

func (s Search) equal(other Search) bool {
	return s.Seeker == other.Seeker && slices.Equal(s.Rewrites, other.Rewrites)
}

// IsTrimmed reports whether each IN by which the list bars takes the spaces off its values.
func (s Shape) IsTrimmed() bool {
	isTrim := func(f *builtin.Function) bool { return f.ID == builtin.Trim }
	return !slices.ContainsFunc(s.Searches, func(search Search) bool { return !slices.ContainsFunc(search.Rewrites, isTrim) })
}

// Shapes lists, for each sensor, the paths that stand on the right of IN or that `types` names. A nil program has no IN.
func (f *File) Shapes(p *program.Program) map[string][]Shape {
	found := shapes{file: f, bySensor: map[string][]Shape{}}
	for name, sensor := range f.Sensors {
		if whole := sensor.declaredType(""); whole != value.TypeAny {
			found.bySensor[name] = []Shape{{Type: whole, Declared: true}}
		}
	}
	if p == nil {
		return found.bySensor
	}
	agents := Agents(p)
	found.agents, found.copies, found.observed = agents, copiesIn(agents), observedBy(agents)
	for _, agent := range agents {
		for _, test := range listTestsOf(agent) {
			found.addTest(test)
		}
	}
	return found.bySensor
}

// In returns what the program finds at the shape's path in a reading.
func (s Shape) In(reading value.Value) value.Value {
	if s.Field == "" {
		return reading
	}
	return value.Calculator{Narrow: !s.MayGather}.Reach(reading, s.Field)
}

// Equal reports whether two shapes ask the same of a reading.
func (s Shape) Equal(other Shape) bool {
	return s.Field == other.Field && s.Type == other.Type && s.Bars == other.Bars && s.MayGather == other.MayGather &&
		slices.EqualFunc(s.Searches, other.Searches, Search.equal)
}

type shapes struct {
	file     *File
	bySensor map[string][]Shape
	copies   map[string][]string
	observed []string
	agents   []*program.Agent
}

func (s *shapes) addTest(test listTest) {
	operand, rewrites := builtin.Rewritten(test.Y)
	holder, ok := operand.(*ast.Path)
	if !ok {
		return
	}
	literal, _ := test.X.(*ast.Literal)
	seeksText := literal != nil && literal.Value.IsText()
	var headings []string
	for read := range ast.Reads(test.X) {
		headings = append(headings, s.sourcesOf(read.Name)...)
	}
	for _, path := range s.sourcesOf(holder.Name) {
		origin := s.file.OriginOf(path)
		if origin.From != FromSensor || !covered(path, s.observed) {
			continue
		}
		sensor := s.file.Sensors[origin.Name]
		declared := sensor.declaredType(origin.Rest)
		shape := Shape{
			Field: origin.Rest, Type: declared, Declared: declared != value.TypeAny, Headings: headings,
			Reliance: test.reliance, file: test.file, at: holder.Span,
		}
		if !shape.Declared && (!seeksText || sensor.hasRows()) {
			shape.Type = value.TypeList
		}
		if shape.Bars {
			shape.Searches = []Search{{Seeker: seekerOf(test.X), Rewrites: rewrites}}
		}
		if shape.Field != "" {
			shape.Siblings = append(FieldsRead(s.agents, origin.Name), shape.Field)
			shape.MayGather = !slices.Contains(s.observed, path)
		}
		s.add(origin.Name, shape)
	}
}

// seekerOf returns the function that decides how a value is spelled. `trim` leaves that to a function inside it.
func seekerOf(sought ast.Expr) *builtin.Function {
	f, args := builtin.Called(sought)
	if f != nil && f.ID == builtin.Trim {
		return cmp.Or(seekerOf(args[0]), f)
	}
	return f
}

// FieldsRead lists the paths below a sensor that the agents name.
func FieldsRead(agents []*program.Agent, sensor string) (fields []string) {
	for _, agent := range agents {
		for _, path := range agent.Paths.Paths {
			if field, below := strings.CutPrefix(path.Name, sensor+"."); below {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// add lets the stricter of two uses of one path count.
func (s *shapes) add(sensor string, shape Shape) {
	known := s.bySensor[sensor]
	i := slices.IndexFunc(known, func(other Shape) bool { return other.Field == shape.Field })
	if i < 0 {
		s.bySensor[sensor] = append(known, shape)
		return
	}
	headings := slices.Concat(known[i].Headings, shape.Headings)
	searches := slices.Concat(known[i].Searches, shape.Searches)
	reliance := known[i].with(shape.Reliance)
	if known[i].Type == value.TypeAny || known[i].file == nil && shape.file != nil {
		known[i] = shape
	}
	known[i].Headings, known[i].Searches, known[i].Reliance = headings, searches, reliance
}

// sourcesOf lists a path, and every path whose value may have been copied to it unchanged.
func (s *shapes) sourcesOf(path string) []string {
	// `SET a = a.next` would lead to longer and longer paths.
	const most = 64
	paths := []string{strings.TrimPrefix(path, "action.args.")}
	for i := 0; i < len(paths) && i < most; i++ {
		for above := paths[i]; above != ""; above = parent(above) {
			for _, from := range s.copies[above] {
				if copied := from + paths[i][len(above):]; !slices.Contains(paths, copied) {
					paths = append(paths, copied)
				}
			}
		}
	}
	return paths
}

// copiesIn maps each variable, and each input that can take a list, to the paths that are given to it as they are.
// A delegate's INPUT keeps its name, and so needs no entry.
func copiesIn(agents []*program.Agent) map[string][]string {
	copies := map[string][]string{}
	note := func(name string, from ast.Expr) {
		if path, ok := from.(*ast.Path); ok && !slices.Contains(copies[name], path.Name) {
			copies[name] = append(copies[name], path.Name)
		}
	}
	for _, agent := range agents {
		for _, path := range agent.Paths.Paths {
			for _, writer := range path.Writers {
				note(path.Name, writer.Value)
			}
		}
		for call := range program.StatementsOf[*ast.Call](agent) {
			tool := agent.ToolNamed[call.Tool.Text]
			if tool == nil {
				continue
			}
			for arg, input := range program.Arguments(call, tool) {
				if input != nil && (input.Type == value.TypeList || input.Type == value.TypeAny) {
					note(input.Name.Text, arg.Value)
				}
			}
		}
	}
	return copies
}

func observedBy(agents []*program.Agent) (paths []string) {
	for _, agent := range agents {
		for _, sensor := range agent.Sensors {
			paths = append(paths, sensor.Path.Name)
		}
	}
	return paths
}

// declaredType returns what `types` says of a field, or of the whole reading if the field is empty. That may also go by the
// sensor's own name, except in a table, where every name is a column's.
func (b *Binding) declaredType(field string) value.Type {
	if field == "" && b.Type != value.TypeAny || b.hasRows() {
		return b.Type
	}
	for _, typed := range b.Cells.Types {
		isNamed := typed.Column == field || field == "" && typed.Column == b.Name
		if isNamed && (typed.Type == value.TypeList || typed.Type == value.TypeString) {
			return typed.Type
		}
	}
	return value.TypeAny
}

// AppendsTo reports whether one of the agent's own tools writes a sensor's file.
func (f *File) AppendsTo(sensor string) bool {
	read := f.Sensors[sensor]
	for _, tool := range f.Tools {
		if read != nil && tool.Kind == KindAppend && tool.Path == read.Path {
			return true
		}
	}
	return false
}

func (b *Binding) extension() string {
	if b.Kind != KindFile {
		return ""
	}
	return strings.ToLower(filepath.Ext(b.Path))
}

func (b *Binding) hasRows() bool { return b.IsTable() || b.extension() == ".jsonl" }

// isText reports whether a sensor reads a file whose name gives it no structure. A name from the environment is not known yet.
func (b *Binding) isText() bool {
	return b.Kind == KindFile && !b.hasRows() && b.extension() != ".json" && !strings.HasSuffix(b.Path, "}")
}
