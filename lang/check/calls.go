package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/builtin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// calls reports E001 and E013, and E104 for an argument and for ATTESTS.
func calls(p *pass) {
	for call := range program.StatementsOf[*ast.Call](p.Agent) {
		if p.IsGuard {
			break // the calls that it forwards fit their tools, and any other is E150
		}
		name := call.Tool.Text
		if tool := p.ToolNamed[name]; tool != nil {
			if p.fits(call, tool) {
				p.constantArguments(call, tool)
			}
			continue
		}
		f := p.report("E001", call.Tool, "there is no tool `%s`", name)
		switch {
		case builtin.Named(name) != nil:
			f.help("`%s` is a function; keep its result with `SET name = %s(…)`", name, name)
		case p.PlanNamed[name] != nil:
			f.help("`%s` is a plan, which is queued by its name alone, without parentheses", name)
		default:
			f.help("declare it with `TOOL %s { … }`", name).orKeyword(name).suggest(name, p.toolNames)
		}
	}
	for _, tool := range p.Tools {
		inputs := inputNames(tool)
		for _, input := range tool.Inputs {
			if attested := input.Attests; attested.Text != "" && !slices.Contains(inputs, attested.Text) {
				p.report("E104", attested, "`%s` attests `%s`, which is no input of `%s`",
					input.Name.Text, attested.Text, tool.Name.Text).
					suggest(attested.Text, fixed(inputs...))
			}
		}
	}
}

func inputNames(tool *ast.Tool) []string {
	names := make([]string, len(tool.Inputs))
	for i, input := range tool.Inputs {
		names[i] = input.Name.Text
	}
	return names
}

// fits reports the first way in which a call does not fit its tool's inputs.
func (p *pass) fits(call *ast.Call, tool *ast.Tool) bool {
	misfit := func(at ast.Node, format string, args ...any) finding {
		f := p.report("E013", at, format, args...)
		if len(tool.Inputs) == 0 {
			return f.note(tool.Name, "it has no inputs")
		}
		return f.note(tool.Name, "it takes %s", diag.Enumerate(p.summaryOf(tool).inputs))
	}
	filled := make(once[*ast.Input], len(call.Args))
	for arg, input := range program.Arguments(call, tool) {
		switch label := arg.Label; {
		case input == nil && label.Text == "":
			misfit(arg.Value, "too many arguments for `%s`", tool.Name.Text).label("no input is left for this")
		case input == nil:
			misfit(label, "`%s` has no input `%s`", tool.Name.Text, label.Text).suggest(label.Text, fixed(p.summaryOf(tool).inputs...))
		case !filled.first(input):
			misfit(arg.Value, "the input `%s` of `%s` is given twice", input.Name.Text, tool.Name.Text).
				help("arguments without a name fill the inputs from the first, wherever the named ones stand")
		default:
			continue
		}
		return false
	}
	lacking := slices.DeleteFunc(slices.Clone(tool.Inputs), func(input *ast.Input) bool { return filled[input] || input.Optional })
	if len(lacking) == 0 {
		return true
	}
	missing := lacking[0]
	f := misfit(call, "the call of `%s` leaves out `%s`", tool.Name.Text, missing.Name.Text)
	if more := len(lacking) - 1; more > 0 {
		f.Message += " and " + diag.Plural(more, "other input")
	}
	if missing.Bind != nil {
		f.help("BIND serves only the planner; a written call gives every input")
	}
	return false
}

func (p *pass) constantArguments(call *ast.Call, tool *ast.Tool) {
	// An agent with no facts of its own is written to be delegated to, and any name may be an INPUT of its caller.
	supplied := p.anyNameMayHold() || len(p.Sensors)+len(p.Beliefs)+len(p.Scenarios) == 0
	for arg, input := range program.Arguments(call, tool) {
		if input.Type == value.TypeAny {
			continue
		}
		constant, ok := p.constant(arg.Value)
		if !ok || supplied && firstRead(arg.Value, func(name string) bool { return !isTruthWord(name) }) != nil {
			continue
		}
		if _, accepted := input.Type.Accept(constant); accepted {
			continue
		}
		f := p.report("E104", arg.Value, "the input `%s` of `%s` is of type %s, and refuses `%s`",
			input.Name.Text, tool.Name.Text, input.Type, p.text(arg.Value)).
			label("this call would always be blocked").note(input, "the input is declared here")
		if word, ok := bareName(arg.Value); ok {
			f.help("nothing sets `%s`, so it stands for the word itself", word.Name).suggest(word.Name, p.definableNames)
		}
	}
}

func isTruthWord(word string) bool {
	return value.TruthWord(word) == value.True || value.FalseWord(word)
}

// planReferences reports E002.
func planReferences(p *pass) {
	for queue := range program.StatementsOf[*ast.Queue](p.Agent) {
		name := queue.Plan.Text
		if p.PlanNamed[name] != nil {
			continue
		}
		f := p.report("E002", queue.Plan, "there is no plan `%s`", name)
		if p.ToolNamed[name] != nil {
			f.label("a name by itself queues a plan").help("to call the tool, write `%s(…)`", name)
		} else {
			f.orKeyword(name).suggest(name, func() []string { return sortedKeys(p.PlanNamed) })
		}
	}
}

// orKeyword adds a note when an unknown name is a keyword in lower case, which parses as a name.
func (f finding) orKeyword(name string) finding {
	if upper := strings.ToUpper(name); syntax.Reserved(upper) {
		f.Notes = append(f.Notes, diag.Note{Message: fmt.Sprintf("keywords are upper case; if you mean that one, write `%s`", upper)})
	}
	return f
}
