package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/source"
)

// folder is where a project's files come from. A name is slash-separated, and relative to the main file's folder.
type folder interface {
	read(name string) (*source.File, error)
	// show returns what diagnostics call the file.
	show(name string) string
	// resolve returns the file's path with its links resolved.
	resolve(name string) string
}

type disk struct {
	dir, main string
	unsaved   func(path string) ([]byte, bool)
}

func (d disk) show(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

func (d disk) read(name string) (*source.File, error) {
	place := d.show(name)
	if d.unsaved != nil {
		if text, ok := d.unsaved(place); ok {
			return source.New(name, text)
		}
	}
	// The user may name a pipe, but a program must not be able to make us wait on one.
	if info, err := os.Stat(place); err == nil && name != d.main && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return source.Read(os.DirFS(filepath.Dir(place)), filepath.Base(place))
}

func (d disk) resolve(name string) string {
	place, err := filepath.Abs(d.show(name))
	if err != nil {
		return d.show(name)
	}
	return resolveLinks(place)
}

// resolveLinks resolves as much of an absolute path as exists.
func resolveLinks(place string) string {
	if resolved, err := filepath.EvalSymlinks(place); err == nil {
		return resolved
	}
	if parent := filepath.Dir(place); parent != place {
		return filepath.Join(resolveLinks(parent), filepath.Base(place))
	}
	return place
}

type held map[string][]byte

func (held) show(name string) string    { return name }
func (held) resolve(name string) string { return name }

func (h held) read(name string) (*source.File, error) {
	raw, ok := h[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return source.New(name, raw)
}

type mounted struct {
	files fs.FS
	main  string
}

func (m mounted) show(name string) string                { return path.Join(path.Dir(m.main), name) }
func (m mounted) resolve(name string) string             { return m.show(name) }
func (m mounted) read(name string) (*source.File, error) { return source.Read(m.files, m.show(name)) }

// Expand turns a command's operands into files. A folder stands for the programs and constitutions in it at any depth,
// hidden folders and node_modules aside. No operand stands for the current folder.
func Expand(paths []string) ([]string, error) { return expand(paths, ".agent", ".constitution") }

// withPrograms puts its program in the place of each host file, which is checked with that.
func withPrograms(paths []string) []string {
	paths = slices.Clone(paths)
	for i, operand := range paths {
		if stem, isHost := strings.CutSuffix(operand, hostfile.Suffix); isHost {
			if _, err := os.Stat(operand); err == nil { // or it is reported as missing
				paths[i] = stem + ".agent"
			}
		}
	}
	return paths
}

// Programs is Expand for a command that has no use for the constitutions in a folder.
func Programs(paths []string) ([]string, error) { return expand(paths, ".agent") }

func expand(paths []string, extensions ...string) ([]string, error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	var files []string
	for _, operand := range paths {
		info, err := os.Stat(operand)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", operand, errors.Unwrap(err))
		}
		found := []string{filepath.Clean(operand)}
		if info.IsDir() {
			if found, err = filesIn(operand, extensions); err != nil {
				return nil, err
			}
		}
		files = append(files, found...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		repeated := seen[file]
		seen[file] = true
		return repeated
	}), nil
}

func filesIn(dir string, extensions []string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("in %s: %w", dir, err)
		case name != "." && strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules":
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains(extensions, strings.ToLower(path.Ext(name))):
			files = append(files, filepath.Join(dir, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there is no %s file in %s; `agentl init` writes one to start from", strings.Join(extensions, " or "), dir)
	}
	return files, err
}
