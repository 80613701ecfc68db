package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags before its operands, because urfave/cli stops reading flags at the first operand.
func flagsFirst(commands []*cli.Command, args []string) []string {
	var command *cli.Command
	next := 1
	for ; next < len(args); next++ {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[next]) })
		if i < 0 {
			break
		}
		command, commands = commands[i], commands[i].Subcommands
	}
	if command == nil || len(commands) > 0 {
		return args
	}
	ordered, operands := slices.Clone(args[:next]), []string{"--"}
	for rest := args[next:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			return slices.Concat(ordered, operands, rest[1:])
		case !looksLikeFlag(arg):
			operands = append(operands, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			ordered = append(ordered, arg)
		case len(rest) == 1:
			return append(ordered, arg) // so that the missing value is reported
		default:
			ordered, rest = append(ordered, arg, rest[1]), rest[1:]
		}
	}
	if len(operands) == 1 {
		return ordered
	}
	return append(ordered, operands...)
}

// looksLikeFlag leaves out "-", which is standard input, and negative numbers.
func looksLikeFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && (arg[1] < '0' || arg[1] > '9')
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// formatFlag offers text, JSON and any further formats.
func formatFlag(more ...string) cli.Flag {
	formats := append([]string{"text", "json"}, more...)
	return &cli.StringFlag{
		Name:  "format",
		Value: "text",
		Usage: "report as `FORMAT`: " + strings.Join(formats, ", "),
		Action: func(_ *cli.Context, format string) error {
			if !slices.Contains(formats, format) {
				return fmt.Errorf("there is no format `%s`; choose from %s", format, strings.Join(formats, ", "))
			}
			return nil
		},
	}
}

func wantsJSON(c *cli.Context) bool { return c.String("format") == "json" }

// printJSON writes report as one line on standard output.
func printJSON[Report any](c *cli.Context, report Report) error {
	encoder := json.NewEncoder(c.App.Writer)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

// operands returns the command's operands, which must number from least to most.
func operands(c *cli.Context, least, most int) ([]string, error) {
	if c.NArg() < least || c.NArg() > most {
		return nil, fmt.Errorf("usage: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
	}
	return c.Args().Slice(), nil
}
