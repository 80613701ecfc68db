package hostfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentl-dev/agentl/lang/source"
)

// VariablesSetting is the environment variable that names a file of further variables. It serves a process that another
// program starts with a bare environment, as an MCP client starts a guard.
const VariablesSetting = "AGENTL_VARIABLES"

// VariablesFolder returns where such files are kept, outside any project.
func VariablesFolder() (string, error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(config, "agentl", "variables"), nil
}

// ReadVariables reads such a file. Its errors quote nothing of it.
func ReadVariables(path string) (map[string]string, error) {
	file, err := source.Read(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	if err != nil {
		return nil, fmt.Errorf("%s names %s: %w", VariablesSetting, path, err)
	}
	var variables map[string]string
	if json.Unmarshal([]byte(file.Text), &variables) != nil {
		return nil, fmt.Errorf(`%s names %s, which is not a JSON object of texts, such as {"NAME": "value"}`, VariablesSetting, path)
	}
	return variables, nil
}
