// Package project loads a program together with its delegates, its constitution and its host file,
// and offers check, test, verify, mutate and diff on the whole.
package project

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
)

// Project is a checked program or constitution. It is fit to test, verify or run only when Err is nil.
type Project struct {
	Name string // of the main file, as a key of Files
	Dir  string // the folder of the main file; empty unless it was loaded from the disk
	// Files holds the exact bytes of every file that was read, by its slash-separated name relative to Dir.
	// FromFiles gives the same project from them.
	Files map[string][]byte

	Source  *source.File
	Program *program.Program // it has no agents when the main file is a constitution
	// Diagnostics holds, in order, what is wrong with the program, its constitution and the host file by itself.
	Diagnostics diag.List

	Host    *hostfile.File // empty when there is none
	HasHost bool
	BadHost bool // some of Diagnostics are about the host file
}

// Load reads and checks the program or constitution at path. It fails only when that one file cannot be read.
// Sources are named by their paths from the current folder.
func Load(path string) (*Project, error) { return LoadOverlay(path, nil) }

// LoadOverlay is Load for an editor: unsaved returns the text to use in place of the file at a path, if there is any.
func LoadOverlay(path string, unsaved func(path string) ([]byte, bool)) (*Project, error) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	p, err := load(disk{dir, name, unsaved}, name, program.CurrentLanguage)
	if err != nil {
		return nil, err
	}
	p.Dir = dir
	return p, nil
}

// FromFiles checks the named one of the given files, and reads nothing else. Sources are named by their keys.
func FromFiles(name string, files map[string][]byte) (*Project, error) {
	return load(held(files), name, program.CurrentLanguage)
}

// FromStored is FromFiles for the source of a stored run, which keeps the meaning that it had under its version of the language.
// The diagnostics are today's.
func FromStored(name string, files map[string][]byte, language program.Language) (*Project, error) {
	if language > program.CurrentLanguage {
		return nil, errors.New("it was stored by a newer version of agentl")
	}
	p, err := load(held(files), name, language)
	if err != nil {
		return nil, err
	}
	for _, agent := range hostfile.Agents(p.Program) {
		agent.Migrate(language)
	}
	return p, nil
}

// FromFS checks the named file of a file system, such as an embed.FS.
func FromFS(files fs.FS, name string) (*Project, error) {
	return load(mounted{files, name}, filepath.Base(name), program.CurrentLanguage)
}

// Err returns nil when there is no error among the diagnostics, and otherwise an error that lists them.
func (p *Project) Err() error {
	if !p.Diagnostics.HasErrors() {
		return nil
	}
	var lines []string
	for _, d := range p.Diagnostics.Errors() {
		lines = append(lines, d.String())
	}
	return errors.New(strings.Join(lines, "\n"))
}

// Constitution returns the constitution that an agent runs under.
func (p *Project) Constitution(agent *program.Agent) *constitution.Constitution {
	resolved, _ := constitution.Resolve(agent.Charter) // its faults are among the diagnostics
	return resolved
}

// HostFaults returns where the host file does not fit the program, and what it leaves without a source or a binding.
// It returns nothing while there are errors that would lead to others here.
func (p *Project) HostFaults(provided hostfile.Provided) diag.List {
	if p.Diagnostics.HasErrors() {
		return nil
	}
	return slices.Concat(coded("E131", p.Host.Check(p.Program, provided)), coded("E132", p.Host.Unbound(p.Program, provided)))
}

// Check returns all that `agentl check` reports: the diagnostics, and the faults of the host file if there is one.
func (p *Project) Check() diag.List {
	if !p.HasHost {
		return p.Diagnostics
	}
	return slices.Concat(p.Diagnostics, p.HostFaults(hostfile.Provided{})).Distinct()
}

func coded(code diag.Code, faults diag.List) diag.List {
	for i := range faults {
		faults[i].Code = code
	}
	return faults
}

// Trusts reports whether a sensor's readings are free of the provenance EXTERNAL. As in scenarios,
// they are unless there is a host file, which must then say so.
func (p *Project) Trusts(sensor string) bool { return !p.HasHost || p.Host.Trusted(sensor) }
