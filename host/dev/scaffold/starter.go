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

// Write creates the template's files in dir, and returns their slash-separated names. It replaces nothing,
// and leaves nothing behind if it fails.
func (t Template) Write(dir string, workflow Workflow) ([]string, error) {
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
	names, err := made.starter(dir, files, workflow, "")
	if err != nil {
		return nil, errors.Join(err, made.undo())
	}
	return names, nil
}

// commonFiles are those that serve any agent, with further lines for .gitignore.
func commonFiles(workflow Workflow, ignored string) (map[string][]byte, error) {
	gitignore, err := templates.ReadFile("templates/gitignore")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{".gitignore": append(gitignore, ignored...)}
	if workflow != (Workflow{}) {
		files[workflowPath], err = workflow.text()
	}
	return files, err
}

// starter writes an agent's own files and the common ones. A folder that has a common one already keeps its own.
func (c *creation) starter(dir string, own map[string][]byte, workflow Workflow, ignored string) ([]string, error) {
	if err := requireAbsent(dir, slices.Sorted(maps.Keys(own))...); err != nil {
		return nil, err
	}
	common, err := commonFiles(workflow, ignored)
	if err != nil {
		return nil, err
	}
	files := maps.Clone(own)
	for name, text := range common {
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
