package main

import (
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/dev/lsp"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "lsp",
		Category: groupAuthoring,
		Usage:    "serve an editor over standard input and output",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "stdio", Hidden: true, Usage: "what some editors pass to ask for the only transport there is"},
		},
		Action: func(c *cli.Context) error {
			stream := struct {
				io.ReadCloser
				io.Writer
			}{os.Stdin, c.App.Writer}
			if err := lsp.Serve(c.Context, stream, version); err != nil {
				return exitWith(statusFindings, err)
			}
			return nil
		},
	})
}
