package input

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// UsageOf follows each use in a program back to the paths that its value may come from. A nil program uses nothing.
func UsageOf(host *hostfile.File, p *program.Program) Usage {
	if p == nil {
		return Usage{}
	}
	agents := hostfile.Agents(p)
	u := Usage{passed: host.PlaceholderPaths(p)}
	for _, agent := range agents {
		u.addExpressions(agent)
		u.addArguments(agent)
	}
	from := sourcesIn(agents)
	return Usage{
		read: from.all(slices.Concat(u.read, u.passed)), amounts: from.all(u.amounts),
		references: from.all(u.references), passed: from.all(u.passed), converted: from.all(u.converted),
		whole: from.all(u.read),
		times: loopsIn(agents).all(u.times), // what else goes into a time may be a duration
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
			if test, ok := part.(*ast.Binary); ok {
				u.addTest(agent, test)
			}
		}
	}
}

func (u *Usage) addTest(agent *program.Agent, test *ast.Binary) {
	if test.Op == ast.In {
		u.passed = append(u.passed, namesIn(test.X)...)
	}
	if (test.Op == ast.Mul || test.Op == ast.Div) && slices.ContainsFunc(namesIn(test), namesExchangeRate) {
		u.converted = append(u.converted, namesIn(test)...)
	}
	if !test.Op.Orders() {
		return
	}
	for _, name := range namesIn(test) {
		if path := agent.Paths.Find(name); path != nil && path.Moment {
			u.times = append(u.times, name)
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
	from := loopsIn(agents)
	for _, agent := range agents {
		for _, path := range agent.Paths.Paths {
			for _, writer := range path.Writers {
				if writer.Value != nil {
					from[path.Name] = append(from[path.Name], namesIn(writer.Value)...)
				}
			}
		}
	}
	return from
}

// loopsIn holds only the variables of loops.
func loopsIn(agents []*program.Agent) sources {
	from := sources{}
	for _, agent := range agents {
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
