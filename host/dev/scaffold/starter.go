// Package scaffold writes the parts of a project that nobody should have to type: the first files of a new agent,
// and the TOOL blocks and pinned bindings for what the project's MCP servers offer.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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
	return append(names, GuardTemplate)
}

// FindTemplate returns a template other than GuardTemplate, which StartGuard writes.
func FindTemplate(name string) (Template, error) {
	i := slices.IndexFunc(all, func(t Template) bool { return t.Name == name })
	if i < 0 {
		return Template{}, fmt.Errorf("there is no template `%s`; choose from %s", name, strings.Join(TemplateNames(), ", "))
	}
	return all[i], nil
}

// common maps the files that serve any agent to their templates. A folder that has one already keeps its own.
var common = map[string]string{".github/workflows/agentl.yml": "templates/workflow.yml", ".gitignore": "templates/gitignore"}

// Write creates the template's files in dir, and returns their slash-separated names. It replaces nothing,
// and leaves nothing behind if it fails.
func (t Template) Write(dir string) ([]string, error) {
	own, err := fs.Glob(templates, "templates/"+t.Name+"/*")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, source := range own {
		if files[filepath.Base(source)], err = templates.ReadFile(source); err != nil {
			return nil, err
		}
	}
	var made creation
	names, err := made.starter(dir, files, "")
	if err != nil {
		return nil, errors.Join(err, made.undo())
	}
	return names, nil
}

// starter writes an agent's own files and the common ones, with further lines for .gitignore.
func (c *creation) starter(dir string, own map[string][]byte, ignored string) ([]string, error) {
	if err := requireAbsent(dir, slices.Sorted(maps.Keys(own))...); err != nil {
		return nil, err
	}
	files := maps.Clone(own)
	for name, source := range common {
		text, err := templates.ReadFile(source)
		if err != nil {
			return nil, err
		}
		if name == ".gitignore" {
			text = append(text, ignored...)
		}
		if !exists(filepath.Join(dir, name)) {
			files[name] = text
		}
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		if err := c.file(filepath.Join(dir, name), files[name], 0o666); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func requireAbsent(dir string, names ...string) error {
	for _, name := range names {
		if exists(filepath.Join(dir, name)) {
			return fmt.Errorf("%s already exists, so nothing was written; name another folder", filepath.Join(dir, name))
		}
	}
	return nil
}
