package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/dev/scaffold"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

var errNoClientFile = errors.New(`--template guard needs --from FILE, the JSON in which your MCP client lists its servers, or -
  Claude Code     .mcp.json in the project, or ~/.claude.json
  Claude Desktop  claude_desktop_config.json, in ~/Library/Application Support/Claude or %APPDATA%\Claude
  Cursor          .cursor/mcp.json, in the project or in your home folder
  Gemini CLI      ~/.gemini/settings.json
  VS Code         .vscode/mcp.json in the project
  Windsurf        ~/.codeium/windsurf/mcp_config.json`)

// guardOperands returns the guard's folder and the client's file. The file needs no --from, since a folder cannot be mistaken for it.
func guardOperands(c *cli.Context) (dir, from string, err error) {
	from = c.String("from")
	for _, operand := range c.Args().Slice() {
		switch {
		case from == "" && namesClientFile(operand):
			from = operand
		case dir == "":
			dir = operand
		default:
			return "", "", errors.New("usage: agentl init [DIR] --template guard --from FILE")
		}
	}
	return filepath.Clean(cmp.Or(dir, ".")), from, nil
}

// namesClientFile also holds for a JSON file that is missing, so that the error says so.
func namesClientFile(operand string) bool {
	info, err := os.Stat(operand)
	if err != nil {
		return operand == "-" || strings.EqualFold(filepath.Ext(operand), ".json")
	}
	return !info.IsDir()
}

func initGuard(c *cli.Context, workflow scaffold.Workflow) error {
	dir, from, err := guardOperands(c)
	if err != nil {
		return err
	}
	request := scaffold.GuardRequest{
		Dir: dir, Skip: *c.Generic("skip").(*repeated), Unconfined: *c.Generic("unconfined").(*repeated), State: c.String("state"),
		Workflow: workflow,
		Announce: func(text string) { fmt.Fprintln(c.App.ErrWriter, source.Printable(text)) },
	}
	if request.Client, request.ClientPath, err = readClientFile(from); err != nil {
		return err
	}
	// An interrupt must leave nothing half made.
	ctx, stop := untilInterrupted(c.Context)
	defer stop()
	guard, err := scaffold.StartGuard(ctx, request)
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(c, guard)
	}
	if err := printNewGuard(c.App.Writer, dir, guard); err != nil {
		return err
	}
	adviseOnWorkflow(c)
	return nil
}

func readClientFile(from string) (file *source.File, path string, err error) {
	switch from {
	case "":
		return nil, "", errNoClientFile
	case "-":
		file, err = source.ReadFrom("standard input", os.Stdin)
		return file, "", err
	}
	if strings.ContainsAny(from, "\"\n") {
		return nil, "", errors.New("--from takes a file's name, and not its text; give the text on standard input, with --from -")
	}
	opened, err := os.Open(from)
	if err != nil {
		return nil, "", err
	}
	defer opened.Close()
	file, err = source.ReadFrom(from, opened)
	if info, statErr := opened.Stat(); statErr != nil || !info.Mode().IsRegular() {
		return file, "", err // a pipe is as good as a pasted text
	}
	return file, from, err
}

func printNewGuard(w io.Writer, dir string, guard *scaffold.NewGuard) error {
	out := bufio.NewWriter(w)
	say := func(format string, args ...any) { fmt.Fprintln(out, source.Printable(fmt.Sprintf(format, args...))) }
	for _, name := range guard.Files {
		say("wrote %s", filepath.Join(dir, name))
	}
	if guard.Variables != "" {
		say("wrote %s, which holds the values that may be secrets, and which only you can read", guard.Variables)
	}
	say("")
	var names []string
	for _, server := range guard.Servers {
		names = append(names, server.Name)
		say("%s: %s, %s", server.Name, diag.Plural(server.Tools, "tool"), server.Access)
		for _, note := range server.Notes {
			say("  %s", note)
		}
	}
	for _, note := range guard.Notes {
		say("note: %s", note)
	}
	program := filepath.Join(dir, filepath.Base(guard.Program))
	say("")
	say("In your client's file, put this entry in the place of %s, and restart the client:", diag.Enumerate(names))
	fmt.Fprintf(out, "\n%s\n", source.PrintableLines(string(guard.Paste)))
	say("Every call now waits for you: `agentl approvals` lists them, and `agentl approve` lets one through.")
	say("To let a tool run by itself, change its RISK line in %s.", program)
	hostFile := strings.TrimSuffix(program, ".agent") + ".host.toml"
	say("A server that calls a service needs its host in `network`, and other paths go into `reads` or `writes`, in %s.", hostFile)
	return out.Flush()
}
