package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// maxDelegateFiles bounds a project, in which linked folders could give one file endless names.
const maxDelegateFiles = 1000

// loader reads each file of a project once, so that what is checked is what Files holds.
type loader struct {
	folder    folder
	sources   map[string]*source.File
	checked   map[string]*check.Checked
	open      map[string]bool // the files that are being checked, with links resolved
	main      string
	host      *hostfile.File
	hostReads func(path string) bool
	language  program.Language
}

func load(from folder, name string, language program.Language) (*Project, error) {
	l := &loader{
		folder: from, sources: map[string]*source.File{}, checked: map[string]*check.Checked{}, open: map[string]bool{}, main: name,
		language: language,
	}
	src, err := l.read(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", from.show(name), err)
	}
	p := &Project{Name: name, Files: map[string][]byte{}, Source: src, Host: hostfile.Empty(from.show(hostfile.NameFor(name)))}
	file, parsed := l.parse(src)
	if file.Constitution == nil {
		l.readHost(p)
	}
	l.host, l.hostReads = p.Host, p.Host.Reader()
	checked := l.check(name, file, parsed)
	p.Program, p.Diagnostics = checked.Program, slices.Concat(checked.Diagnostics, p.Diagnostics)
	p.dropHanded(from)
	p.checkSecrets(from)
	if p.HasHost {
		p.Diagnostics = append(p.Diagnostics, coded("E131", p.Host.SilentTools(p.Program))...)
		p.Diagnostics.Sort()
		markCells(p.Program, p.Host)
	}
	for name, src := range l.sources {
		p.Files[name] = src.Raw
	}
	return p, nil
}

func (l *loader) read(name string) (*source.File, error) {
	if src := l.sources[name]; src != nil {
		return src, nil
	}
	src, err := l.folder.read(name)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err
	} else if err != nil {
		return nil, err
	}
	src.Name = l.folder.show(name)
	l.sources[name] = src
	return src, nil
}

func (l *loader) parse(src *source.File) (*ast.File, diag.List) {
	if l.language < program.Language2 {
		return syntax.ParsePlainStrings(src)
	}
	return syntax.Parse(src)
}

func (l *loader) check(name string, file *ast.File, parsed diag.List) *check.Checked {
	identity := l.folder.resolve(name)
	l.open[identity] = true
	defer delete(l.open, identity)
	l.checked[name] = check.File(file, parsed, importer{loader: l, dir: path.Dir(name), name: name})
	return l.checked[name]
}

func (l *loader) readHost(p *Project) {
	name := hostfile.NameFor(p.Name)
	var faults diag.List
	src, err := l.read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return
	case err != nil:
		faults = diag.List{{Severity: diag.Error, File: p.Host.Source, Message: "cannot read the host file: " + err.Error()}}
	default:
		p.Host, faults = hostfile.Parse(src)
	}
	p.HasHost, p.BadHost = true, len(faults) > 0
	p.Diagnostics = coded("E130", faults)
}

// importer serves one program of a project, which stands in dir.
type importer struct {
	*loader
	dir, name string
}

// Steady knows nothing of a delegate's sensors, which the effects of the agents above it may change.
func (i importer) Steady(path string) bool { return i.name == i.main && i.host.Steady(path) }

func (i importer) HostReads(path string) bool { return i.hostReads(path) }

func (i importer) Zone() *time.Location { return i.host.Timezone }

var errAbsolute = errors.New("the path is absolute, and must be relative to this file")

func absolute(written string) bool { return path.IsAbs(written) || filepath.IsAbs(written) }

func (i importer) Delegate(written string) (*check.Checked, error) {
	if absolute(written) {
		return nil, errAbsolute
	}
	name := path.Join(i.dir, written)
	identity := i.folder.resolve(name)
	inside, err := filepath.Rel(i.folder.resolve(i.dir), identity)
	switch {
	case err != nil || !filepath.IsLocal(inside):
		return nil, errors.New("the path leaves this file's folder")
	case i.open[identity]:
		return nil, errors.New("the delegations go round in a cycle")
	case i.checked[name] != nil:
		return i.checked[name], nil
	case len(i.sources) >= maxDelegateFiles:
		return nil, fmt.Errorf("the project is past the limit of %d files", maxDelegateFiles)
	}
	src, err := i.read(name)
	if err != nil {
		return nil, err
	}
	file, parsed := i.parse(src)
	return i.check(name, file, parsed), nil
}

// Constitution lets the path leave the folder, so that the agents of a repository can share one.
func (i importer) Constitution(written string) (*ast.File, diag.List, error) {
	if absolute(written) {
		return nil, nil, errAbsolute
	}
	src, err := i.read(path.Join(i.dir, written))
	if err != nil {
		return nil, nil, err
	}
	file, parsed := i.parse(src)
	return file, parsed, nil
}
