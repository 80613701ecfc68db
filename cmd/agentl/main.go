// Command agentl checks, tests, verifies and runs agents.
//
// Each command has a file, which parses its flags, calls package host, admin or project, and prints what comes back.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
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
	out := &output{to: os.Stdout}
	args, err := arrange(args)
	if err == nil {
		err = host.LoadVariables()
	}
	if err == nil {
		err = newApp(out).RunContext(ctx, args)
	}
	_, reported := err.(status) //nolint:errorlint // a bare status says that the report was printed
	if (err == nil || reported) && out.lost != nil {
		err = out.lost
	}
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

const helpTemplate = `{{.Name}}: {{.Usage}}

Usage: {{.Name}} COMMAND [FLAGS] [OPERANDS]
{{range $group := .Metadata.groups}}
{{$group}}:{{range $.VisibleCommands}}{{if eq .Category $group}}
   {{printf "%-12s" .Name}}{{.Usage}}{{end}}{{end}}
{{end}}
Start with "{{.Name}} init DIR". "{{.Name}} help COMMAND" lists a command's flags, and "{{.Name}} --version" prints the version.
`

func newApp(out io.Writer) *cli.App {
	prepare(commands)
	return &cli.App{
		Name:                  "agentl",
		Usage:                 "check, test, verify and run agents that can be trusted with actions and money",
		Version:               version,
		Commands:              commands,
		Writer:                out,
		CustomAppHelpTemplate: helpTemplate,
		Metadata:              map[string]any{"groups": []string{groupAuthoring, groupRunning, groupOwner, groupEvidence}},
		OnUsageError:          usageError,
		ExitErrHandler:        func(*cli.Context, error) {},
	}
}

// prepare gives every command the same manners.
func prepare(commands []*cli.Command) {
	for _, command := range commands {
		command.HideHelpCommand = true // or a folder or an agent called `help` or `h` would get help, and status 0
		command.OnUsageError = usageError
		if command.Category == groupRunning {
			command.Before = prepareToRun
		} else if command.Category != "" && command.Before == nil { // a subcommand has no category, and keeps its parent's pace
			command.Before = paceOnceCollected
		}
		for _, flag := range command.Flags {
			if toggle, ok := flag.(*cli.BoolFlag); ok {
				toggle.DisableDefaultText = true
			}
		}
		prepare(command.Subcommands)
	}
}

// usageError keeps the library from printing the whole help on standard output, where a script expects results.
func usageError(_ *cli.Context, err error, _ bool) error { return err }

// prepareToRun comes before each command that runs agents.
func prepareToRun(c *cli.Context) error {
	outliveClosedPipe()
	paceOnceRunning(c.Command.Name)
	return nil
}

// outliveClosedPipe makes `agentl run | head` a failed write. The signal would end the process amid its actions, and leave them in doubt.
func outliveClosedPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// output remembers a failed write, so that no command whose report was lost ends with status 0.
type output struct {
	to   io.Writer
	once sync.Once
	lost error
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.to.Write(p)
	if err != nil {
		o.once.Do(func() { o.lost = err })
	}
	return n, err
}

// exitWith makes err end the program with the given status.
func exitWith(code status, err error) error { return &statusError{err, code} }

type statusError struct {
	error
	code status
}

func (e *statusError) Unwrap() []error { return []error{e.code, e.error} }

func printError(err error) {
	message := err.Error()
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		message = strings.Replace(message, failed.Error(), "cannot "+failed.Error(), 1)
	}
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		lines[i] = source.Printable(line)
	}
	fmt.Fprintf(color.Error, "%s %s\n", color.New(color.FgRed, color.Bold).Sprint("error:"), strings.Join(lines, "\n"))
}
