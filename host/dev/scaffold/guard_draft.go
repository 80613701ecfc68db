package scaffold

// This file asks a new guard's servers for their tools, and makes its two files in memory.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
)

// draft returns the program and the host file, by name.
func (b *guardBuilder) draft(ctx context.Context) (map[string][]byte, error) {
	host := hostHeading(b.guard.Variables)
	for _, u := range b.upstreams {
		host += u.table()
	}
	empty, err := b.load(emptyGuard(b.guard.Name), host)
	if err != nil {
		return nil, err
	}
	servers, err := b.listTools(ctx, empty)
	if err != nil {
		return nil, err
	}
	plan, err := planImport(empty, servers, nil, heldUntilRated(servers))
	if err != nil {
		return nil, err
	}
	for _, reason := range plan.Skipped {
		b.notef("skipped %s", reason)
	}
	if len(plan.added) == 0 {
		return nil, errors.New(strings.Join(append([]string{"the servers offer no tool to guard"}, b.guard.Notes...), "\n"))
	}
	b.describe(plan)
	_, bound, err := plan.result()
	if err != nil {
		return nil, err
	}
	program, err := guardProgram(b.guard.Name, plan, servers)
	if err != nil {
		return nil, err
	}
	whole, err := b.load(program, bound.Text)
	if err != nil {
		return nil, err
	}
	if faults := whole.Check().Errors(); len(faults) > 0 {
		return nil, fmt.Errorf("the guard would not pass `check`, so nothing was written: %s; "+
			"list the tool at fault under `disabledTools` in its server's entry", faults[0].Message)
	}
	return whole.Files, nil
}

// load checks the two texts as if they were in the guard's folder.
func (b *guardBuilder) load(program, host string) (*project.Project, error) {
	texts := map[string]string{b.guard.Program: program, hostfile.NameFor(b.guard.Program): host}
	p, err := project.LoadOverlay(b.guard.Program, func(path string) ([]byte, bool) {
		text, isOurs := texts[path]
		return []byte(text), isOurs
	})
	if err == nil && p.BadHost {
		at := slices.IndexFunc(p.Diagnostics, func(d diag.Diagnostic) bool { return d.File == p.Host.Source })
		err = fmt.Errorf("%s does not fit a host file, so nothing was written: %s", b.Client.Name, p.Diagnostics[max(at, 0)].Message)
	}
	return p, err
}

// listTools starts each server as the guard will, and leaves out the tools that the user has turned off.
func (b *guardBuilder) listTools(ctx context.Context, p *project.Project) (servers []Server, _ error) {
	config, err := confinement(p, b.State, b.variables.lookup)
	if err != nil {
		return nil, fmt.Errorf("%s does not fit a host file, so nothing was written: %s", b.Client.Name, b.variables.hide(err.Error()))
	}
	for _, u := range b.upstreams {
		if folder := u.writableAbove(config.Host, b.Dir); folder != "" {
			err := fmt.Errorf("it may write in %s, and so could rewrite a guard in %s; name a folder elsewhere", folder, b.Dir)
			return nil, b.about(u, err)
		}
		if b.ClientPath != "" && u.writableAbove(config.Host, b.ClientPath) != "" {
			u.notef("it can write the client's own file, %s, and so take the guard away; allow no call on that path", b.ClientPath)
		}
		offered, err := bind.ListTools(ctx, config, u.name)
		if err != nil {
			if u.command != nil && !u.unconfined {
				err = fmt.Errorf("%w\nit was tried %s; to change that, name other folders in its entry's `args`", err, u.access())
			}
			return nil, b.about(u, cmp.Or(context.Cause(ctx), err))
		}
		offered = slices.DeleteFunc(offered, func(tool bind.RemoteTool) bool { return !u.entry.Offers(tool.Name) })
		for i := range offered {
			offered[i].Schema = offered[i].Whole // a guard shows descriptions to a model, so it pins those too
		}
		servers = append(servers, Server{Name: u.name, Tools: withBindings(offered, nil)})
	}
	return servers, nil
}

func (b *guardBuilder) describe(plan *Import) {
	tools := map[string]int{}
	for _, binding := range plan.added {
		tools[binding.Remote.Server]++
		if binding.Name != binding.Remote.Tool {
			b.notef("`%s` of `%s` is offered as `%s`", binding.Remote.Tool, binding.Remote.Server, binding.Name)
		}
	}
	for _, u := range b.upstreams {
		b.guard.Servers = append(b.guard.Servers, GuardedServer{
			Name: u.entry.Name, Table: u.name, Tools: tools[u.name], Access: u.access(), Notes: append([]string{}, u.notes...),
		})
	}
}
