// Package scaffold writes the parts of a project that nobody should have to type: the first files of a new agent,
// and the TOOL blocks and pinned bindings for what the project's MCP servers offer.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed templates
var templates embed.FS

// Template is an agent to start from, with its host file, sample input and scripted answers.
type Template struct {
	Name string
	// Commands take the agent from its files to its first run.
	Commands []string
}

var all = []Template{
	{"triage", []string{"agentl check", "agentl test", "agentl verify", "agentl run triage.agent"}},
	{"payments", []string{
		"agentl check", "agentl test", "agentl verify",
		"agentl sign payments.agent", "agentl fund payments.agent 25", "agentl run payments.agent",
	}},
}

// TemplateNames lists the templates, the default one first.
func TemplateNames() []string {
	var names []string
	for _, template := range all {
		names = append(names, template.Name)
	}
	return names
}

// FindTemplate returns a template.
func FindTemplate(name string) (Template, error) {
	i := slices.Index(TemplateNames(), name)
	if i < 0 {
		return Template{}, fmt.Errorf("there is no template `%s`; choose from %s", name, strings.Join(TemplateNames(), ", "))
	}
	return all[i], nil
}

// common maps the files that serve any agent to their templates. A folder that has one already keeps its own.
var common = map[string]string{".github/workflows/agentl.yml": "templates/workflow.yml", ".gitignore": "templates/gitignore"}

// Write creates the template's files in dir, and returns their slash-separated names. It replaces nothing,
// and writes nothing if one of the agent's own files is in the way.
func (t Template) Write(dir string) ([]string, error) {
	sources := map[string]string{}
	own, err := fs.Glob(templates, "templates/"+t.Name+"/*")
	if err != nil {
		return nil, err
	}
	for _, source := range own {
		name := filepath.Base(source)
		if exists(filepath.Join(dir, name)) {
			return nil, fmt.Errorf("%s already exists, so nothing was written; name another folder", filepath.Join(dir, name))
		}
		sources[name] = source
	}
	for name, source := range common {
		if !exists(filepath.Join(dir, name)) {
			sources[name] = source
		}
	}
	names := slices.Sorted(maps.Keys(sources))
	for _, name := range names {
		if err := create(filepath.Join(dir, name), sources[name]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func create(path, source string) error {
	text, err := templates.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
