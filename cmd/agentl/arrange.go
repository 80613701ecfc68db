package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/lang/diag"
)

// arrange checks a command line, and puts its flags before its operands, because urfave/cli stops reading flags at the first operand.
func arrange(args []string) ([]string, error) {
	program, rest := args[:1:1], args[1:]
	if len(rest) == 0 || isFlag(rest[0], cli.VersionFlag) {
		return args, nil
	}
	if rest[0] == "help" {
		rest = append(slices.Clone(rest[1:]), "--help")
	}
	path, command := []string{"agentl"}, &cli.Command{Subcommands: commands}
	for command.Action == nil && len(rest) > 0 && !isFlag(rest[0], cli.HelpFlag) {
		next := command.Command(rest[0])
		if next == nil {
			return nil, noSuchCommand(path, rest[0], command.Subcommands)
		}
		path, command, rest = append(path, rest[0]), next, rest[1:]
	}
	if command.Action == nil && len(rest) == 0 {
		return nil, fmt.Errorf("usage: %s %s …", strings.Join(path, " "), strings.Join(commandNames(command.Subcommands), "|"))
	}
	rest, err := flagsFirst(strings.Join(path, " "), command.Flags, rest)
	return slices.Concat(program, path[1:], rest), err
}

func noSuchCommand(path []string, name string, choices []*cli.Command) error {
	if looksLikeFlag(name) {
		flag, _, _ := strings.Cut(name, "=")
		return fmt.Errorf("the command comes before its flags: %s COMMAND %s", strings.Join(path, " "), flag)
	}
	help := slices.Insert(slices.Clone(path), 1, "help")
	return fmt.Errorf("there is no command `%s`; %s", strings.Join(slices.Concat(path[1:], []string{name}), " "),
		cmp.Or(diag.DidYouMean(name, commandNames(choices)), "`"+strings.Join(help, " ")+"` lists them"))
}

func commandNames(commands []*cli.Command) (names []string) {
	for _, command := range commands {
		names = append(names, command.Name)
	}
	return names
}

func flagsFirst(command string, flags []cli.Flag, args []string) ([]string, error) {
	ordered, operands := []string{}, []string{"--"}
	for ; len(args) > 0; args = args[1:] {
		name, text, joined := strings.Cut(args[0], "=")
		switch at := slices.IndexFunc(flags, func(flag cli.Flag) bool { return isFlag(name, flag) }); {
		case args[0] == "--":
			return slices.Concat(ordered, operands, args[1:]), nil
		case !looksLikeFlag(args[0]):
			operands = append(operands, args[0])
		case isFlag(name, cli.HelpFlag):
			return []string{"--help"}, nil
		case at < 0:
			return nil, noSuchFlag(command, name, flags)
		case !flags[at].(cli.DocGenerationFlag).TakesValue():
			ordered = append(ordered, args[0])
		default:
			if !joined && len(args) > 1 {
				text, args = args[1], args[1:]
			}
			if need := unmetNeed(flags[at], text); need != "" {
				return nil, fmt.Errorf("%s needs %s", name, need)
			}
			ordered = append(ordered, name, text)
		}
	}
	return append(ordered, operands...), nil
}

func noSuchFlag(command, name string, flags []cli.Flag) error {
	var known []string
	for _, flag := range flags {
		known = append(known, "--"+flag.Names()[0])
	}
	return fmt.Errorf("`%s` has no flag `%s`; %s", command, name, cmp.Or(diag.DidYouMean(name, known), "`"+command+" --help` lists them"))
}

// unmetNeed says what a flag's value should have been. An empty one is most often a variable that
// was not set, and must not stand for the default: `--state "$TRIAL"` would mean the real store.
func unmetNeed(flag cli.Flag, text string) string {
	if text == "" {
		return "a value"
	}
	switch flag.(type) {
	case *cli.IntFlag:
		if _, err := strconv.Atoi(text); err != nil {
			return fmt.Sprintf("a whole number, and got %q", text)
		}
	case *cli.DurationFlag:
		if _, err := time.ParseDuration(text); err != nil {
			return fmt.Sprintf("a time with its unit, such as 30s, 5m or 24h, and got %q", text)
		}
	}
	return ""
}

// looksLikeFlag leaves out "-", which is standard input, and negative numbers.
func looksLikeFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && (arg[1] < '0' || arg[1] > '9')
}

func isFlag(arg string, flag cli.Flag) bool {
	return looksLikeFlag(arg) && slices.Contains(flag.Names(), strings.TrimPrefix(arg[1:], "-"))
}
