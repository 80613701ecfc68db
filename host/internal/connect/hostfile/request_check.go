package hostfile

// What the gate has judged is a tool's arguments. These checks see to it that they are also what the other side gets.

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// checkRequest looks at a sensor's or a tool's placeholders. Inputs are a tool's, or the keys of a sensor's `args`.
func (d *decoder) checkRequest(b *Binding, inputs []string, provided Provided) {
	for _, argument := range b.arguments {
		d.checkCommandArgument(argument, inputs, provided)
	}
	if b.Endpoint == nil {
		return
	}
	ownHeaders := []string{"Host", "Idempotency-Key", "Content-Length", "Transfer-Encoding", "Connection"}
	for _, header := range b.Endpoint.FilledHeaders {
		if len(header.Content.placeholders) > 0 && slices.Contains(ownHeaders, http.CanonicalHeaderKey(header.Name)) {
			d.fail(header.Content.place, "", "the header `%s` cannot hold a placeholder, since no call may choose it", header.Name)
		}
	}
}

func (d *decoder) checkCommandArgument(argument commandArgument, inputs []string, provided Provided) {
	named, place := argument.inputsNamed(inputs), argument.template.place
	only, alone := argument.template.Only()
	switch {
	case len(named) > 0 && argument.role == codeArgument:
		help := fmt.Sprintf(`pass it on, as in ["sh", "-c", 'echo "$1"', "sh", "%s"], or write {%[1]s} for the text itself`, named[0])
		d.fail(place, help, "`%s` stands where the command takes a program or a script, and an input must not become code", named[0])
	case len(named) > 0 && !alone:
		help := fmt.Sprintf(`give it an argument of its own, as in "--name", "%s", or write {%[1]s} for the text itself`, named[0])
		d.fail(place, help, "`%s` is only a part of an argument, and in a command a placeholder must be a whole one", named[0])
	case len(named) == 0 && alone && strings.Contains(only.Name, ".") && d.file.answers(only.Name, provided):
		d.fail(place, "make it an input of the tool, or an entry of the sensor's `args`, and name that",
			"`%s` is a sensor, and a placeholder in a command can only name an input", only)
	}
}

// checkTool looks at a tool's binding. A function behind a DELEGATE has inputs and no declaration.
func (d *decoder) checkTool(b *Binding, inputs []string, declarations []*ast.Tool) {
	before := len(d.faults)
	d.checkFormats(b, inputs)
	d.checkUnsent(b, inputs)
	if len(d.faults) > before {
		return
	}
	for _, input := range b.Dropped(inputs) {
		key := b.placeForArguments()
		help := fmt.Sprintf(`add %s = "{%s}" to `+"`%s`", Key(input), input, key)
		if !slices.ContainsFunc(declarations, func(tool *ast.Tool) bool { return decidesPayment(tool, input) }) {
			help += fmt.Sprintf(`, or unsent = [%q] to the binding if only the program needs it`, input)
		}
		d.fail(b.entry.keyPlace, help, "the binding of `%s` drops the argument `%s`", b.Name, input)
	}
	for _, tool := range declarations {
		d.checkUnits(b, tool, inputs)
		d.checkOutputs(b, tool)
		if tool.Pays != nil {
			d.checkPayment(b, tool, inputs)
		}
	}
}

func (b *Binding) placeForArguments() string {
	switch {
	case b.Body == nil:
		return "query"
	case b.Endpoint != nil && b.Endpoint.Form:
		return "form"
	}
	return "json"
}

func decidesPayment(tool *ast.Tool, input string) bool {
	return tool.Pays != nil && (input == tool.Pays.Amount.Text || input == tool.Pays.Payee.Text)
}

// formatted matches {name:word}. Unless the name is an input, that is ordinary text, as in a query language.
var formatted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^{])\{(` + namePattern + `):( *\pL+)\}`) })

func (d *decoder) checkFormats(b *Binding, inputs []string) {
	for _, template := range b.templates() {
		for _, match := range formatted().FindAllStringSubmatch(template.Written, -1) {
			name, format := match[1], match[2]
			isUnit := ":"+format == centsSuffix || ":"+format == dollarsSuffix
			if !isUnit && covered(name, inputs) {
				d.fail(template.place, fmt.Sprintf("write {%s} or {%[1]s:cents}", name), "a placeholder has no format `:%s`", format)
			}
		}
	}
}

func (d *decoder) checkUnsent(b *Binding, inputs []string) {
	for i, name := range b.Unsent {
		place := b.entry.named["unsent"].children[i].place
		if !slices.Contains(inputs, name) {
			d.fail(place, choices(name, inputs), "`%s` has no input `%s`", b.Name, name)
		} else if namesInput(b.named(inputs), name) {
			d.fail(place, "", "`%s` is listed under `unsent`, and a placeholder sends it", name)
		}
	}
}

// checkUnits refuses `:cents` and `:dollars` on a number, which may count cents already.
func (d *decoder) checkUnits(b *Binding, tool *ast.Tool, inputs []string) {
	templates := b.templates()
	for i, argument := range b.arguments {
		if _, filled := argument.placeholder(inputs); filled {
			templates = append(templates, &b.arguments[i].template)
		}
	}
	for _, template := range templates {
		for _, placeholder := range template.placeholders {
			if placeholder.Unit == "" {
				continue
			}
			i := slices.IndexFunc(tool.Inputs, func(input *ast.Input) bool { return input.Name.Text == placeholder.Name })
			switch {
			case i >= 0 && !mayBeMoney(tool.Inputs[i].Type):
				d.fail(template.place, "declare it as Money, or send it as it is",
					"`%s` needs an amount, and the input `%s` is of type %s", placeholder, placeholder.Name, tool.Inputs[i].Type)
			case tool.Pays != nil && !covered(placeholder.Name, inputs):
				d.fail(template.place, fmt.Sprintf("write {%s%s}", tool.Pays.Amount.Text, placeholder.Unit),
					"`%s` would send an amount that the gate has not seen", placeholder)
			}
		}
	}
}

func mayBeMoney(declared value.Type) bool {
	return declared == value.TypeMoney || declared == value.TypeAny
}

func (d *decoder) checkOutputs(b *Binding, tool *ast.Tool) {
	declared := make([]string, len(tool.Outputs))
	for i, output := range tool.Outputs {
		declared[i] = output.Name.Text
	}
	for _, output := range b.Outputs {
		switch i := slices.Index(declared, output.Name); {
		case i < 0:
			d.fail(output.place, choices(output.Name, declared), "`%s` declares no output `%s`", b.Name, output.Name)
		case output.Cents && !mayBeMoney(tool.Outputs[i].Type):
			d.fail(output.place, "declare it as Money, or read it as it is",
				"`:cents` gives an amount, and the output `%s` is of type %s", output.Name, tool.Outputs[i].Type)
		}
	}
}

func (d *decoder) checkPayment(b *Binding, tool *ast.Tool, inputs []string) {
	for i, name := range b.Unsent {
		if decidesPayment(tool, name) {
			d.fail(b.entry.named["unsent"].children[i].place, "send it, if only as a note or as metadata",
				"`%s` cannot be `unsent`: the other side must get the amount and the payee that the gate has seen", name)
		}
	}
	amount := tool.Pays.Amount.Text
	if b.sendsAll() || !namesInput(b.named(inputs), amount) {
		return
	}
	isAmount := func(p Placeholder) bool { return p.Name == amount }
	standsApart := func(template *Template) bool { return template.setsApart(amount) }
	if !slices.ContainsFunc(b.commandPlaceholders(inputs), isAmount) && !slices.ContainsFunc(b.templates(), standsApart) {
		d.fail(b.entry.keyPlace, fmt.Sprintf(`give it a value of its own, as in %s = "{%s}"`, Key(amount), amount),
			"`%s` sends its amount only inside a text, so the other side may pay another than the gate has seen", b.Name)
	}
}

// setsApart reports whether the named amount is a value of its own: the whole text, a segment of a path or a value in a query.
// Its currency may stand beside it.
func (t Template) setsApart(amount string) bool {
	const delimiters = "/=&?"
	for i, placeholder := range t.placeholders {
		before := strings.TrimSuffix(strings.TrimRight(t.literals[i], " "), "USD")
		after := strings.TrimPrefix(strings.TrimLeft(t.literals[i+1], " "), "USD")
		opens := before == "" && i == 0 || strings.TrimRight(before, delimiters) != before
		closes := after == "" && i == len(t.placeholders)-1 || strings.TrimLeft(after, delimiters) != after
		if placeholder.Name == amount && opens && closes {
			return true
		}
	}
	return false
}

// declarationsOf lists what the program's agents declare of a tool.
func declarationsOf(p *program.Program, name string) (tools []*ast.Tool) {
	for _, agent := range p.Agents {
		if tool := agent.ToolNamed[name]; tool != nil {
			tools = append(tools, tool)
		}
	}
	return tools
}
