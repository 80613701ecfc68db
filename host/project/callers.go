package project

import (
	"bytes"
	"os"
	"path"
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// dropHanded withdraws what the checker said of each path that a caller hands over, since nothing in a file says that it is a delegate.
// The verifier keeps its finding on such a goal, because that holds when the file is run by itself.
func (p *Project) dropHanded(from folder) {
	files, onDisk := from.(disk)
	if !onDisk || !slices.ContainsFunc(p.Diagnostics, check.WantsInput) {
		return
	}
	handed := slices.Concat(files.inputsFrom("."), files.inputsFrom(".."))
	p.Diagnostics = slices.DeleteFunc(p.Diagnostics, func(d diag.Diagnostic) bool { return check.Hands(handed, d) })
}

// inputsFrom lists what the programs in a folder hand to the main file. What cannot be read hands over nothing.
func (d disk) inputsFrom(dir string) (inputs []*ast.Path) {
	entries, err := os.ReadDir(d.show(dir))
	if err != nil {
		return nil
	}
	for _, entry := range entries {
		if path.Ext(entry.Name()) != ".agent" {
			continue
		}
		src, err := d.read(path.Join(dir, entry.Name()))
		if err != nil || !bytes.Contains(src.Raw, []byte(d.main)) {
			continue
		}
		file, _ := syntax.Parse(src)
		for _, agent := range check.Resolve(file).Agents {
			for s := range program.StatementsOf[*ast.Delegate](agent) {
				if d.resolve(path.Join(dir, s.Agent.Text)) == d.resolve(d.main) {
					inputs = append(inputs, s.Input...)
				}
			}
		}
	}
	return inputs
}
