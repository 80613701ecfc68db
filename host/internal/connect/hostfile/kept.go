package hostfile

// The host keeps the facts and the input record for the length of a run. Nothing outside changes them: only a call does,
// by its tool's EFFECT or by its binding's `sets`.

import (
	"path/filepath"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Keeps reports whether a path is a fact or a part of the input record.
func (f *File) Keeps(path string) bool {
	from := f.OriginOf(path).From
	return from == FromFact || from == FromInput
}

// Steady reports whether a path reads the same for a whole run, unless an EFFECT changes it.
func (f *File) Steady(path string) bool {
	for _, tool := range f.Tools {
		if tool.SetsPath(path) {
			return false
		}
	}
	return f.Keeps(path)
}

// Feeds returns the tools whose calls change what a path reads, by `sets` or by appending to the sensor's file,
// and the paths by which its sensor is looked up.
func (f *File) Feeds(path string) (tools, keys []string) {
	var file string
	if origin := f.OriginOf(path); origin.From == FromSensor {
		file = f.Sensors[origin.Name].Path
	}
	for name, tool := range f.Tools {
		if tool.SetsPath(path) || tool.Kind == KindAppend && file != "" && filepath.Clean(tool.Path) == filepath.Clean(file) {
			tools = append(tools, name)
		}
	}
	return tools, f.LookupKeys(path)
}

// AcceptsAll reports whether a tool is bound to something that cannot refuse a call.
func (f *File) AcceptsAll(tool string) bool {
	return f.Tools[tool] != nil && f.Tools[tool].Kind == KindAppend
}

// SetsPath reports whether the binding's `sets` names a path, or one above it. A nil binding sets nothing.
func (b *Binding) SetsPath(path string) bool {
	return b != nil && slices.ContainsFunc(b.Sets, func(fact Fact) bool { return value.Under(path, fact.Path) })
}

// IsTable reports whether a sensor reads a file of rows and cells. A nil one does not.
func (b *Binding) IsTable() bool {
	return b != nil && (b.extension() == ".csv" || b.extension() == ".tsv")
}

// Copied returns a test for the kept paths into which some EFFECT may copy a value, and with it that value's provenance.
// A sensor that is looked up by such a path counts too.
func (f *File) Copied(p *program.Program) func(path string) bool {
	var targets []string
	for _, agent := range p.Agents {
		isConstant := expr.Constants(agent)
		takesAnyName := len(agent.Events)+len(agent.OnMessages)+len(agent.DelegateNamed) > 0
		holdsValue := func(name string) bool {
			return parent(name) != "" || agent.Paths.Written(name) != 0 || agent.Parameters[name] != 0 || takesAnyName && !isConstant(name)
		}
		for _, tool := range agent.Tools {
			for fact := range program.Effects(tool) {
				for read := range ast.Reads(fact.Value) {
					if holdsValue(read.Name) {
						targets = append(targets, fact.Path.Name)
					}
				}
			}
		}
	}
	isCopied := func(path string) bool { return f.Keeps(path) && covered(path, targets) }
	return func(path string) bool { return isCopied(path) || slices.ContainsFunc(f.LookupKeys(path), isCopied) }
}

// WayOf returns the address or the program by which a binding is reached, its own or its MCP server's. A nil one has neither.
func (f *File) WayOf(b *Binding) (*Endpoint, *Process) {
	switch {
	case b == nil:
		return nil, nil
	case b.Remote != nil:
		server := f.Servers[b.Remote.Server]
		return server.Endpoint, server.Process
	}
	return b.Endpoint, b.Process
}
