package scaffold

// This file puts a guard in front of the servers that an MCP client already uses. Each entry of the client's file becomes a
// confined server (guard_server.go, guard_access.go), with its package installed (guard_install.go) and its secrets kept apart
// (guard_variables.go). The servers' tools are imported into a new program (guard_draft.go, guard_program.go). The files are
// written only once that passes `check`, and then the client's new entry is worded (guard_entry.go).

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/dev/scaffold/internal/clientfile"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// GuardTemplate is the name of the template that StartGuard writes.
const GuardTemplate = "guard"

// What a new guard keeps in its folder, besides its own files.
const (
	serversFolder = "servers"
	dataFolder    = "data"
)

// GuardRequest says what to guard, and where.
type GuardRequest struct {
	Dir string
	// Client is the JSON in which a client lists its servers. ClientPath is where it is kept, and is empty for a pasted text.
	Client     *source.File
	ClientPath string
	// Skip names the servers to leave out, and Unconfined those that keep all the user's rights.
	Skip, Unconfined []string
	// State is where the guard is to keep its state. It defaults as for any command.
	State string
	// Workflow is written with the guard, if there is one.
	Workflow Workflow
	// Announce is told before each download.
	Announce func(string)
}

// NewGuard is what StartGuard has made.
type NewGuard struct {
	Name string `json:"name"`
	// Program is the path of the guard's file, and Files are the slash-separated names of all that were written beside it.
	Program string   `json:"program"`
	Files   []string `json:"files"`
	// Variables is the private file that holds the values which may be secrets. It is empty if there are none.
	Variables string          `json:"variables,omitempty"`
	Servers   []GuardedServer `json:"servers"`
	// Notes say what was left out, and what the user has yet to do.
	Notes []string `json:"notes"`
	// Paste takes the place of the guarded servers in the client's file.
	Paste ClientConfig `json:"paste"`
}

// GuardedServer is a server behind a new guard.
type GuardedServer struct {
	Name   string   `json:"name"`  // in the client's file
	Table  string   `json:"table"` // in the host file
	Tools  int      `json:"tools"`
	Access string   `json:"access"`
	Notes  []string `json:"notes"`
}

// guardBuilder is one StartGuard under way.
type guardBuilder struct {
	GuardRequest
	guard     NewGuard
	variables *variables
	upstreams []*upstream
	made      creation
	// entryName is the guard's name in the client's file, which no entry there has.
	entryName string
}

// StartGuard writes a guard that holds every call for a human. It replaces nothing, and leaves nothing behind if it fails.
func StartGuard(ctx context.Context, request GuardRequest) (*NewGuard, error) {
	b := &guardBuilder{GuardRequest: request, guard: NewGuard{Notes: []string{}}}
	b.variables = &variables{kept: map[string]string{}, passed: map[string]string{}}
	if err := b.build(ctx); err != nil {
		return nil, errors.Join(err, b.made.undo())
	}
	return &b.guard, nil
}

func (b *guardBuilder) build(ctx context.Context) error {
	client, err := clientfile.Parse(b.Client)
	if err != nil {
		return err
	}
	if len(client.Projects) > 0 {
		b.notef("%s", client.ProjectsAdvice())
	}
	if err := b.locate(ctx); err != nil {
		return err
	}
	if err := b.choose(client.Servers); err != nil {
		return err
	}
	if err := b.made.folder(b.Dir, 0o777); err != nil {
		return err
	}
	for _, u := range b.upstreams {
		if err := b.prepare(ctx, u); err != nil {
			return b.about(u, err)
		}
	}
	variablesFile, err := b.keepVariables()
	if err != nil {
		return err
	}
	b.guard.Variables = variablesFile
	files, err := b.draft(ctx)
	if err != nil {
		return err
	}
	const ignored = "\n# What the servers are made of, and what they keep.\n/servers/*/*\n!/servers/*/package*.json\n/data/\n"
	if b.guard.Files, err = b.made.starter(b.Dir, files, b.Workflow, ignored); err != nil {
		return err
	}
	if self, _ := os.Executable(); strings.Contains(self, "go-build") {
		b.notef("`go run` removes this copy of agentl; run `go install ./cmd/agentl`, and name that program in the entry's `command`")
	}
	b.guard.Paste, err = b.clientConfig(client.Path)
	return err
}

// locate makes every place absolute, and names the guard after its folder.
func (b *guardBuilder) locate(ctx context.Context) (err error) {
	if b.Dir, err = filepath.Abs(b.Dir); err != nil {
		return err
	}
	if b.State, err = store.Locate(b.State); err != nil {
		return err
	}
	// A client reads relative paths from the folder that it has open. That holds its file, or a folder such as .vscode with the file.
	if b.variables.workspace, err = filepath.Abs(filepath.Dir(b.ClientPath)); err != nil {
		return err
	}
	if b.ClientPath != "" && strings.HasPrefix(filepath.Base(b.variables.workspace), ".") {
		b.variables.workspace = filepath.Dir(b.variables.workspace)
	}

	name := slug(filepath.Base(b.Dir), GuardTemplate)
	if spelt(name) != name {
		name = "guard_" + name
	}
	if err := requireAbsent(b.Dir, name+".agent", name+hostfile.Suffix); err != nil {
		return err
	}
	taken, err := b.agentsInState(ctx)
	if err != nil {
		return err
	}
	b.guard.Name = unusedName(name, func(name string) bool { return slices.Contains(taken, name) })
	b.guard.Program = filepath.Join(b.Dir, b.guard.Name+".agent")
	return nil
}

// agentsInState lists the ids that a new guard must not take, since it would be refused another file's history.
func (b *guardBuilder) agentsInState(ctx context.Context) (ids []string, _ error) {
	if !store.IsURL(b.State) && !exists(b.State) {
		return nil, nil
	}
	opened, err := store.Open(ctx, b.State)
	if err != nil {
		return nil, err
	}
	agents, err := store.Read(ctx, opened, "", registry.List)
	for _, agent := range agents {
		ids = append(ids, strings.ToLower(agent.ID))
	}
	return ids, errors.Join(err, opened.Close())
}

func (b *guardBuilder) notef(format string, args ...any) {
	b.guard.Notes = append(b.guard.Notes, fmt.Sprintf(format, args...))
}

// choose picks the entries that go behind the guard.
func (b *guardBuilder) choose(entries []clientfile.Server) error {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	for _, name := range slices.Concat(b.Skip, b.Unconfined) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no server `%s`; it has %s", b.Client.Name, name, diag.Enumerate(names))
		}
	}
	b.entryName = unusedName(b.guard.Name, func(name string) bool { return slices.Contains(names, name) })
	isTaken := func(name string) bool {
		return slices.ContainsFunc(b.upstreams, func(u *upstream) bool { return u.name == name })
	}
	for _, entry := range entries {
		switch {
		case entry.Disabled:
			b.notef("`%s` is disabled, and was left out", entry.Name)
		case isGuard(entry):
			b.notef("`%s` is a guard already; keep its entry as it is", entry.Name)
		case slices.Contains(b.Skip, entry.Name):
			b.notef("`%s` was skipped; while its entry stays, the client reaches it with no guard", entry.Name)
		default:
			b.upstreams = append(b.upstreams, &upstream{
				entry: entry, name: unusedName(slug(entry.Name, "server"), isTaken),
				variables: b.variables, unconfined: slices.Contains(b.Unconfined, entry.Name),
			})
		}
	}
	if len(b.upstreams) == 0 {
		return fmt.Errorf("%s has no server left to guard:\n%s", b.Client.Name, strings.Join(b.guard.Notes, "\n"))
	}
	return nil
}

func isGuard(entry clientfile.Server) bool {
	return len(entry.Command) > 1 && strings.HasPrefix(programName(entry.Command[0]), "agentl") && slices.Contains(entry.Command, "guard")
}

// about names the server that an error is of, and the ways around it.
func (b *guardBuilder) about(u *upstream, err error) error {
	ways := fmt.Sprintf("--skip %q leaves it out", u.entry.Name)
	if u.entry.Command != nil && !u.unconfined {
		ways += fmt.Sprintf(", and --unconfined %q runs it with all your rights", u.entry.Name)
	}
	lines := slices.Concat([]string{fmt.Sprintf("cannot guard `%s`: %s", u.entry.Name, b.variables.hide(err.Error()))}, u.notes)
	return fmt.Errorf("%s\nnothing was written; %s", strings.Join(lines, "\n"), ways)
}

// prepare works out how the server is reached, and installs it if it must be.
func (b *guardBuilder) prepare(ctx context.Context, u *upstream) error {
	if u.entry.Command == nil {
		return u.readEndpoint()
	}
	if err := u.readEnvironment(); err != nil {
		return err
	}
	command := u.entry.Command
	if u.unconfined {
		u.passHome()
	} else {
		var err error
		if command, err = b.fitForJail(ctx, u); err != nil {
			return err
		}
	}
	program, err := u.findProgram(command[0])
	if err != nil {
		return err
	}
	u.command = []fileValue{program}
	if err := u.readArguments(command[1:]); err != nil {
		return err
	}
	if u.unconfined {
		u.notes = nil // they are all about its jail
		return nil
	}
	return u.grantMemory(b.Dir, &b.made)
}

// fitForJail returns a command that does the same as the entry's, and needs neither a cache nor a download.
func (b *guardBuilder) fitForJail(ctx context.Context, u *upstream) ([]string, error) {
	if level := sandbox.Probe(); !level.Confines() {
		return nil, fmt.Errorf("this system cannot confine a server (%s)", level.Obstacle)
	}
	if name := programName(u.entry.Command[0]); name == "docker" || name == "podman" {
		return nil, fmt.Errorf("`%s` cannot run confined; its container is then all that confines the server", name)
	}
	launch, err := launchOf(u.entry.Command)
	if err != nil {
		return nil, err
	}
	if launch == nil {
		return u.withoutUvRun(u.entry.Command)
	}
	in := installer{launch: launch, folder: filepath.Join(b.Dir, serversFolder, u.name), made: &b.made, announce: b.Announce}
	program, err := in.install(ctx)
	return append([]string{program}, launch.args...), err
}
