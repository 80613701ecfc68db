package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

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

func takeOverFlag() cli.Flag {
	return &cli.BoolFlag{Name: "take-over", Usage: "hand the agent, with its keys and parked runs, over to this file from another"}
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
