// Command agentl checks, tests, verifies and runs agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/lang/source"
)

// version is set by `make dist`.
var version = "devel"

// status is an exit status. As an error, it ends a command that has already printed its report.
type status int

const (
	statusFindings    status = 1
	statusCannotStart status = 2
	statusParked      status = 3
	statusKilled      status = 4
)

func (s status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Headings under which `agentl help` lists commands.
const (
	groupAuthoring = "Write and check"
	groupRunning   = "Run"
	groupOwner     = "Own and approve"
	groupEvidence  = "Look and audit"
)

// commands is filled by the init function of each command's file.
var commands []*cli.Command

func main() {
	os.Exit(run(context.Background(), os.Args))
}

// run returns the exit status. An error that carries no status means that the command could not start.
func run(ctx context.Context, args []string) int {
	app := &cli.App{
		Name:           "agentl",
		Usage:          "check, test, verify and run agents that can be trusted with actions and money",
		Version:        version,
		Commands:       commands,
		Suggest:        true,
		Action:         unknownCommand,
		ExitErrHandler: func(*cli.Context, error) {},
	}
	err := app.RunContext(ctx, flagsFirst(commands, args))
	if err == nil {
		return 0
	}
	code, found := errors.AsType[status](err)
	if !found {
		code = statusCannotStart
	}
	if _, reported := err.(status); !reported { //nolint:errorlint // only a bare status has nothing to say
		printError(err)
	}
	return int(code)
}

func unknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	return fmt.Errorf("there is no command `%s`; `agentl help` lists them", c.Args().First())
}

// exitWith makes err end the program with the given status.
func exitWith(code status, err error) error { return &statusError{err, code} }

type statusError struct {
	error
	code status
}

func (e *statusError) Unwrap() []error { return []error{e.code, e.error} }

func printError(err error) {
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = source.Printable(line)
	}
	fmt.Fprintf(color.Error, "%s %s\n", color.New(color.FgRed, color.Bold).Sprint("error:"), strings.Join(lines, "\n"))
}
