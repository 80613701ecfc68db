package hostfile

// Braces are common in a command: `jq '{id}'`, `awk '{print}'`, `find -exec {}`. So {name} is a placeholder there only if it is a
// whole argument, names an input, and does not stand where a program expects code. Data must never become code.

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// argumentRole is what a program does with one of its arguments, as far as that is known.
type argumentRole uint8

const (
	dataArgument argumentRole = iota
	// codeArgument is the program itself, or a script in which {name} has no meaning.
	codeArgument
	// bracedArgument is a script in a language that has such braces of its own. It is left as it is written.
	bracedArgument
)

// commandArgument is an argument of a command that has something like a placeholder in it.
type commandArgument struct {
	index    int
	role     argumentRole
	template Template
	pieces   []string // as decoder.pieces cuts them
}

// interpreter describes a program whose first operand is a script, or the name of one.
type interpreter struct {
	names []string
	// valued are the options that take values, and how many. The one that takes a script is not among them.
	valued map[string]int
	// braces says that {name} means something in its scripts, and filter that it is a whole script too.
	braces, filter bool
	// joins says that all its operands together make up the script.
	joins bool
}

var interpreters = []interpreter{
	{names: []string{"sh", "bash", "dash", "ash", "ksh", "zsh", "fish", "csh", "tcsh"}, valued: map[string]int{"-o": 1, "-O": 1}},
	{names: []string{"cmd", "powershell", "pwsh", "ssh", "su", "watch"}, joins: true},
	{
		names:  []string{"python", "node", "nodejs", "deno", "bun", "ruby", "perl", "php", "lua", "rscript", "osascript"},
		valued: map[string]int{"-W": 1, "-X": 1, "run": 0, "eval": 0}, braces: true,
	},
	{
		names: []string{"jq", "gojq", "jaq", "yq"}, braces: true, filter: true,
		valued: map[string]int{"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1, "-L": 1},
	},
	{names: []string{"awk", "gawk", "mawk", "nawk", "sed"}, valued: map[string]int{"-v": 1, "-F": 1}, braces: true, filter: true},
}

// launchers start another program, which one of their arguments names.
var launchers = []string{
	"env", "sudo", "doas", "nice", "nohup", "setsid", "timeout", "stdbuf", "xargs", "busybox",
	"docker", "podman", "uv", "npx", "poetry", "pipenv", "conda", "bundle",
}

// runners take the first `--` for themselves, and hand what follows to a program that reads options, as in `npm run x -- --force`.
var runners = []string{"npm", "pnpm", "yarn", "cargo", "dotnet"}

// programName makes `python` of `/usr/bin/python3.12` and of `Python.exe`.
func programName(argument string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(argument, `\`, "/")))
	return strings.TrimRight(strings.TrimSuffix(name, ".exe"), "0123456789.")
}

func interpreterNamed(argument string) *interpreter {
	name := programName(argument)
	for i := range interpreters {
		if slices.Contains(interpreters[i].names, name) {
			return &interpreters[i]
		}
	}
	return nil
}

// rolesOf goes by the command as it is written, so that `check` and a run agree.
func rolesOf(command []string) []argumentRole {
	roles := make([]argumentRole, len(command))
	roles[0] = codeArgument
	start := 0
	if slices.Contains(launchers, programName(command[0])) {
		// The launched program is the first argument that is no option, setting or length of time.
		isProgram := func(argument string) bool {
			return !strings.Contains(argument, "=") && strings.IndexAny(argument, "-0123456789") != 0
		}
		roles[1+slices.IndexFunc(command[1:], isProgram)] = codeArgument
		start = max(0, slices.IndexFunc(command, func(argument string) bool { return interpreterNamed(argument) != nil }))
	}
	if interpreterNamed(command[start]) == nil {
		start = firstGivenScript(command)
	}
	if program := interpreterNamed(command[start]); program != nil {
		program.markScripts(command[start:], roles[start:])
	}
	return roles
}

// firstGivenScript finds an interpreter that any other program starts, as in `find -exec sh -c …`, or returns 0.
// Its name alone would not do, since `kubectl get node` starts none.
func firstGivenScript(command []string) int {
	for i, argument := range command[:len(command)-1] {
		rest := command[i+1:]
		if interpreterNamed(argument) != nil && strings.HasPrefix(rest[0], "-") && slices.ContainsFunc(rest, scriptOption().MatchString) {
			return i
		}
	}
	return 0
}

// scriptOption matches the options after which interpreters take a script, such as -c, -euc and --eval.
var scriptOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(-[a-zA-Z]*[ceE]|-[pr]|--eval|--expression)$`) })

// markScripts marks the first operand. That may turn out to be the value of an option that is not known here, as in
// `bash -xo pipefail -c …`, so it goes on to mark what follows a scriptOption until it has met a script or the name of a file.
func (program *interpreter) markScripts(command []string, roles []argumentRole) {
	isFirst := true
	for i := 1; i < len(command); i++ {
		values, isKnown := program.valued[command[i]]
		if isKnown || strings.HasPrefix(command[i], "-") {
			i += values
			continue
		}
		isScript := scriptOption().MatchString(command[i-1])
		if isFirst || isScript || program.joins {
			roles[i] = program.roleOf(command[i])
		}
		mayBeValue := !isScript && strings.HasPrefix(command[i-1], "-") && !strings.ContainsAny(command[i], "./")
		takesSeveral := program.joins || isScript && i+1 < len(command) && command[i+1] == "-e"
		if !mayBeValue && !takesSeveral {
			return
		}
		isFirst = false
	}
}

func (program *interpreter) roleOf(script string) argumentRole {
	isPlaceholder := braces().FindString(script) == script
	if program.filter || !isPlaceholder && (program.braces || callsBracedLanguage(script)) {
		return bracedArgument
	}
	return codeArgument
}

// callsBracedLanguage reports whether a shell's script hands its braces on, as `jq '{id}' | tee log` does.
func callsBracedLanguage(script string) bool {
	words := strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" \t\r\n|;&()`", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		program := interpreterNamed(word)
		return program != nil && program.braces
	})
}

// commandArguments finds the arguments of a sensor's or a tool's command that a call may change.
func (d *decoder) commandArguments(list *node) (found []commandArgument) {
	written := make([]string, len(list.children))
	for i, item := range list.children {
		written[i] = item.text
	}
	if len(written) == 0 {
		return nil
	}
	for i, role := range rolesOf(written) {
		pieces := d.reread(list.children[i])
		if role != bracedArgument && len(pieces) > 1 {
			found = append(found, commandArgument{index: i, role: role, pieces: pieces, template: templateOf(list.children[i], pieces)})
		}
	}
	return found
}

// inputsNamed lists the placeholders in the argument that name an input.
func (a commandArgument) inputsNamed(inputs []string) []Placeholder {
	return slices.DeleteFunc(slices.Clone(a.template.placeholders), func(p Placeholder) bool { return !covered(p.Name, inputs) })
}

// placeholder returns what the argument stands for, if a call fills it.
func (a commandArgument) placeholder(inputs []string) (Placeholder, bool) {
	placeholder, alone := a.template.Only()
	return placeholder, alone && a.role == dataArgument && covered(placeholder.Name, inputs)
}

// unescaped turns {{name}} into {name} where it names an input. Other double braces may be the program's own.
func (a commandArgument) unescaped(inputs []string) string {
	pieces := slices.Clone(a.pieces)
	for i := 1; i < len(pieces); i += 2 {
		if placeholder, escaped := readBraces(pieces[i]); escaped && covered(placeholder.Name, inputs) {
			pieces[i] = placeholder.String()
		}
	}
	return strings.Join(pieces, "")
}

func (b *Binding) commandPlaceholders(inputs []string) (found []Placeholder) {
	for _, argument := range b.arguments {
		if placeholder, filled := argument.placeholder(inputs); filled {
			found = append(found, placeholder)
		}
	}
	return found
}

// followsEndOfOptions reports whether `--` stands before an argument, with nothing but placeholders between.
// One that stands further off may be another program's, as in `env -- rm {file}`.
func (b *Binding) followsEndOfOptions(index int, inputs []string) bool {
	for _, argument := range slices.Backward(b.arguments) {
		_, filled := argument.placeholder(inputs)
		if filled && argument.index == index-1 {
			index--
		}
	}
	command := b.Process.Command
	isRunner := func(argument string) bool { return slices.Contains(runners, programName(argument)) }
	isTaken := slices.ContainsFunc(command[:index], isRunner) && slices.Index(command, "--") == index-1
	return command[index-1] == "--" && !isTaken
}

// mostArgumentBytes is what the placeholders of one command may come to. Windows allows 32,767 characters for the whole line.
const mostArgumentBytes = 30_000

// CommandFor returns the command for one call, or nil if that is the command as it is written.
// Inputs are the names that the lookup knows: a tool's inputs, or the keys of a sensor's `args`.
func (b *Binding) CommandFor(inputs []string, lookup Lookup) ([]string, error) {
	if len(b.arguments) == 0 {
		return nil, nil
	}
	command, size := slices.Clone(b.Process.Command), 0
	for _, argument := range b.arguments {
		placeholder, filled := argument.placeholder(inputs)
		if !filled {
			command[argument.index] = argument.unescaped(inputs)
			continue
		}
		text, err := placeholder.Text(lookup)
		size += len(text)
		switch {
		case err != nil:
			return nil, err
		case strings.HasPrefix(text, "-") && !b.followsEndOfOptions(argument.index, inputs):
			return nil, fmt.Errorf("`%s` begins with `-`, so the command would take it for an option; put \"--\" just before it",
				placeholder)
		case strings.ContainsRune(text, 0):
			return nil, fmt.Errorf("`%s` holds a NUL character, which an argument of a command cannot", placeholder)
		case size > mostArgumentBytes:
			return nil, fmt.Errorf("`%s` takes the command over the limit of %d bytes; read it from standard input",
				placeholder, mostArgumentBytes)
		}
		command[argument.index] = text
	}
	return command, nil
}
