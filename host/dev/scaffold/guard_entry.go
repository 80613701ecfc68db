package scaffold

// A client starts a server from any folder, and with few of the user's variables or none. So the guard's entry names every place in full.

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// ClientConfig is a client's file with the guard as its one server.
type ClientConfig = json.RawMessage

type clientEntry struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

// inherited are the variables by which agentl finds programs, the owner's key and its own files.
var inherited = []string{"PATH", "HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "AppData", "SystemRoot", "PATHEXT"}

// keepVariables writes the private file, and returns its path. That is "" if there is nothing to keep.
func (b *guardBuilder) keepVariables() (string, error) {
	kept := maps.Clone(b.variables.kept)
	if store.IsURL(b.State) {
		kept["AGENTL_STATE"] = b.State // it may hold a password
	}
	if len(kept) == 0 {
		return "", nil
	}
	folder, err := hostfile.VariablesFolder()
	if err != nil {
		return "", err
	}
	pathOf := func(name string) string { return filepath.Join(folder, name+".json") }
	path := pathOf(unusedName(b.guard.Name, func(name string) bool { return exists(pathOf(name)) }))
	text, err := indented(kept)
	if err != nil {
		return "", err
	}
	return path, b.made.file(path, text, 0o600)
}

// clientConfig words the guard's entry under the keys that the client's own list stood under.
func (b *guardBuilder) clientConfig(keys []string) (ClientConfig, error) {
	self, err := ownPath()
	if err != nil {
		return nil, err
	}
	entry := clientEntry{Command: self, Args: []string{"guard", b.guard.Program}}
	if entry.Env, err = b.environment(); err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		keys = []string{"mcpServers"}
	}
	if slices.Contains(keys, "servers") {
		entry.Type = "stdio" // as VS Code writes it
	}
	config, err := indented(map[string]clientEntry{b.entryName: entry})
	for _, key := range slices.Backward(keys) {
		if err == nil {
			config, err = indented(map[string]json.RawMessage{key: config})
		}
	}
	return config, err
}

func (b *guardBuilder) environment() (map[string]string, error) {
	env := maps.Clone(b.variables.passed)
	for _, name := range inherited {
		if content := os.Getenv(name); content != "" {
			env[name] = content
		}
	}
	folders := slices.DeleteFunc(filepath.SplitList(env["PATH"]), func(folder string) bool { return !filepath.IsAbs(folder) })
	env["PATH"] = strings.Join(folders, string(filepath.ListSeparator))

	for _, name := range []string{"AGENTL_OWNER_KEY", "AGENTL_LOCAL_STATE"} {
		if os.Getenv(name) == "" {
			continue
		}
		path, err := filepath.Abs(os.Getenv(name))
		if err != nil {
			return nil, err
		}
		env[name] = path
	}
	if !store.IsURL(b.State) {
		env["AGENTL_STATE"] = b.State
	}
	if b.guard.Variables != "" {
		env[hostfile.VariablesSetting] = b.guard.Variables
	}
	return env, nil
}

// ownPath prefers the name on the PATH to the file that it links to, which an upgrade may remove.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath("agentl"); err == nil && filepath.IsAbs(named) && isSameFile(self, named) {
		return named, nil
	}
	return self, nil
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func indented[T any](content T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(content)
	return text.Bytes(), err
}
