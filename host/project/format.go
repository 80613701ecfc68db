package project

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/agentl-dev/agentl/lang/format"
	"github.com/agentl-dev/agentl/lang/source"
)

// ReadSource reads one file and nothing that it names. The path "-" stands for stdin.
func ReadSource(path string, stdin io.Reader) (*source.File, error) {
	if path == "-" {
		return source.ReadFrom("<stdin>", stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	defer f.Close()
	return source.ReadFrom(path, f)
}

// Rewrite replaces the file at path with its formatted text, whole or not at all, once that is known to mean the same.
// A link stays a link, and the file keeps its permissions.
func Rewrite(path string, formatted format.Result) error {
	if err := formatted.Verify(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	// Renaming would replace even a file that may not be written.
	probe, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	probe.Close()
	return atomic.WriteFile(target, strings.NewReader(formatted.Text))
}
