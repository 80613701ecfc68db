package sandbox

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/sandbox/internal/warden"
)

//go:embed node_fetch.cjs
var nodeFetch string

const nodeFetchPath = "/.agentl-fetch.cjs"

// preloadForNode makes `fetch` use the proxy in a Node that would not. Every jail gets it, since any program may start Node.
func (p *Program) preloadForNode() {
	const variable = "NODE_OPTIONS="
	options := ""
	for _, setting := range p.env {
		if own, isSet := strings.CutPrefix(setting, variable); isSet {
			options = own
		}
	}
	// Under its own permission model Node may not read the file, and would not start.
	isPermission := func(arg string) bool { return arg == "--permission" || arg == "--experimental-permission" }
	if slices.ContainsFunc(slices.Concat(p.process.Command, strings.Fields(options)), isPermission) {
		return
	}
	if p.view.above(nodeFetchPath) >= warden.Read { // the root is the machine's own, in which no file can be made
		return
	}
	p.view.put(warden.Mount{Path: nodeFetchPath, Access: warden.Text, Target: nodeFetch})
	p.env = append(p.env, strings.TrimSpace(variable+"--require "+nodeFetchPath+" "+options))
}
