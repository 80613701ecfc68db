package host

import (
	"fmt"
	"os"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
)

// LoadVariables sets the environment variables in the JSON file that AGENTL_VARIABLES names, if it names one.
// The agentl command does so before anything else.
func LoadVariables() error {
	path := os.Getenv(hostfile.VariablesSetting)
	if path == "" {
		return nil
	}
	variables, err := hostfile.ReadVariables(path)
	if err != nil {
		return err
	}
	for name, content := range variables {
		if err := os.Setenv(name, content); err != nil {
			return fmt.Errorf("%s: cannot set %q: %w", path, name, err)
		}
	}
	return nil
}
