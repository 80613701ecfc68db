package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// Import is what importing would change. Nothing is written until Write.
type Import struct {
	Blocks  []string `json:"blocks"`  // the new TOOL blocks
	Pinned  []string `json:"pinned"`  // the bindings that are new, or get a first pin
	Renewed []string `json:"renewed"` // the bindings whose schema had changed
	Skipped []string `json:"skipped"` // with the reason

	manner
	project *project.Project
	agent   *program.Agent
	taken   map[string]bool
	pins    []diag.Edit
	added   []*hostfile.Binding
}

// manner is how an import names and rates the tools that it declares.
type manner struct {
	name   func(server string, tool Tool) string
	rating func(Tool) string
}

// leftToRate makes `check` fail until the owner has rated each new tool.
var leftToRate = manner{
	name:   func(_ string, tool Tool) string { return identifier(tool.Name) },
	rating: func(Tool) string { return "RISK UNSET" },
}

// PlanImport works out how to declare, bind and pin the named tools of the servers, or all of them.
func PlanImport(p *project.Project, servers []Server, named []string) (*Import, error) {
	return planImport(p, servers, named, leftToRate)
}

func planImport(p *project.Project, servers []Server, named []string, how manner) (*Import, error) {
	if syntax.Broken(p.Diagnostics) {
		return nil, p.Err()
	}
	if len(p.Program.Agents) == 0 {
		return nil, fmt.Errorf("%s holds no agent", p.Source.Name)
	}
	im := &Import{
		Blocks:  []string{},
		Pinned:  []string{},
		Renewed: []string{},
		Skipped: []string{},
		manner:  how,
		project: p,
		agent:   p.Program.Agents[0],
		taken:   map[string]bool{},
	}
	var offered []string
	for _, server := range servers {
		for _, tool := range server.Tools {
			offered = append(offered, tool.Name)
			if len(named) == 0 || slices.Contains(named, tool.Name) {
				im.add(server.Name, tool, len(named) > 0)
			}
		}
	}
	for _, name := range named {
		if !slices.Contains(offered, name) {
			return nil, fmt.Errorf("the server has no tool `%s`; %s",
				name, cmp.Or(diag.DidYouMean(name, offered), "`agentl mcp list` shows what it has"))
		}
	}
	return im, nil
}

func (im *Import) add(server string, tool Tool, named bool) {
	host := im.project.Host
	unspellable := func(p bind.Parameter) bool { return p.Required && !plain(p.Name) }
	if slices.ContainsFunc(slices.Concat(tool.Inputs, tool.Outputs), unspellable) || !plain(tool.Name) {
		im.Skipped = append(im.Skipped, fmt.Sprintf("%.60q: one of its names is not %s", tool.Name, plainNames))
		return
	}
	if tool.TaskOnly {
		im.Skipped = append(im.Skipped, tool.Name+": the server runs it only as a task, and agentl does not poll tasks")
		return
	}
	for _, b := range host.Remotes(server) {
		if b.Remote.Tool == tool.Name {
			im.pin(b, tool)
		}
	}
	if len(tool.Bindings) > 0 {
		return
	}
	switch name := im.name(server, tool); {
	case host.Tools[name] != nil || im.taken[name]:
		im.Skipped = append(im.Skipped,
			fmt.Sprintf("%s: `%s` is bound to something else; bind it under another name, and import again", tool.Name, name))
	case im.declares(name) && !named:
		// The server chooses its names, and so could otherwise capture a payment that the wallet was to make.
		im.Skipped = append(im.Skipped,
			fmt.Sprintf("%s: the program has a tool `%s` already; name it in the command to bind it to this server", tool.Name, name))
	default:
		im.taken[name], im.Pinned = true, append(im.Pinned, name)
		im.added = append(im.added, &hostfile.Binding{
			Name:   name,
			Remote: &hostfile.Remote{Server: server, Tool: tool.Name, Schema: im.hashOf(tool)},
		})
		im.declare(name, tool)
	}
}

func (im *Import) pin(b *hostfile.Binding, tool Tool) {
	if im.project.Host.Tools[b.Name] == b {
		im.declare(b.Name, tool)
	}
	switch pinOf(b.Remote, tool.RemoteTool) {
	case Pinned:
		if b.Remote.Schema == im.hashOf(tool) {
			return
		}
		im.Pinned = append(im.Pinned, b.Name)
	case Unpinned:
		im.Pinned = append(im.Pinned, b.Name)
	case Changed:
		im.Renewed = append(im.Renewed, b.Name)
	}
	im.pins = append(im.pins, im.project.Host.Pin(b, im.hashOf(tool)))
}

// hashOf covers a tool's description too where a model will read that.
func (im *Import) hashOf(tool Tool) string {
	if im.agent.IsGuard {
		return tool.Whole
	}
	return tool.Schema
}

func (im *Import) declares(name string) bool {
	return slices.ContainsFunc(im.project.Program.Agents, func(a *program.Agent) bool { return a.ToolNamed[name] != nil })
}

func (im *Import) declare(name string, tool Tool) {
	if im.declares(name) {
		return
	}
	im.Blocks = append(im.Blocks, toolBlock(name, tool, im.rating(tool)))
	for _, p := range slices.Concat(tool.Inputs, tool.Outputs) {
		if !plain(p.Name) {
			im.Skipped = append(im.Skipped, fmt.Sprintf("the optional %.60q of %s: its name is not %s", p.Name, tool.Name, plainNames))
		}
	}
}

const plainNames = "made of letters, digits, `_`, `-` and `.`"

// Write changes the host file and the program, once both are known to parse.
func (im *Import) Write() error {
	code, host, err := im.result()
	if err != nil {
		return err
	}
	if err := save(im.project.Source, code); err != nil {
		return err
	}
	return save(im.project.Host.Source, host)
}

// result returns the program and the host file as the import leaves them.
func (im *Import) result() (code, host *source.File, _ error) {
	p := im.project
	host, hostErr := edited(p.Host.Source, append(im.pins, p.Host.AddRemotes(im.added)))
	code, codeErr := edited(p.Source, []diag.Edit{im.insertion()})
	if err := cmp.Or(hostErr, codeErr); err != nil {
		return nil, nil, err
	}
	if _, faults := hostfile.Parse(host); faults != nil {
		return nil, nil, fmt.Errorf("cannot add to %s (%s); write its tools under a [tools] heading", host.Name, faults[0].Message)
	}
	if _, faults := syntax.Parse(code); syntax.Broken(faults) {
		return nil, nil, fmt.Errorf("cannot add to %s: %s", code.Name, faults[0].Message)
	}
	return code, host, nil
}

// insertion puts the blocks at the end of the agent's last tool's line, or else of the agent.
func (im *Import) insertion() diag.Edit {
	at, text := im.agent.End-1, strings.Join(slices.Insert(slices.Clone(im.Blocks), 0, ""), "\n")
	if strings.HasSuffix(im.project.Source.Text[:at], "{\n") { // the agent is empty
		text = strings.TrimPrefix(text, "\n")
	}
	if tools := im.agent.Tools; len(tools) > 0 && text != "" {
		file, last := im.project.Source, tools[len(tools)-1].End
		line := file.Line(file.LineOf(last))
		if rest := strings.TrimSpace(file.Text[last:line.End]); rest == "" || strings.HasPrefix(rest, "//") {
			at = line.End + 1
		}
	}
	return diag.Edit{Span: source.Span{Start: at, End: at}, Text: text}
}

func edited(file *source.File, edits []diag.Edit) (*source.File, error) {
	slices.SortStableFunc(edits, func(a, b diag.Edit) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	var text []byte
	from := int32(0)
	for _, edit := range edits {
		text, from = append(append(text, file.Text[from:edit.Span.Start]...), edit.Text...), edit.Span.End
	}
	text = append(text, file.Text[from:]...)
	if bytes.Contains(file.Raw, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return source.New(file.Name, text)
}

func save(before, after *source.File) error {
	if before.Text == after.Text {
		return nil
	}
	target, err := filepath.EvalSymlinks(after.Name)
	if err != nil {
		return err
	}
	return atomic.WriteFile(target, bytes.NewReader(after.Raw))
}
