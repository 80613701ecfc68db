package scaffold

// `npx` and `uvx` fetch a package each time they start, which a confined program cannot do. So the package is installed
// once, in the guard's folder. That also keeps the server at the version whose tools were pinned.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/text"
)

// launch is a command that fetches packages and runs a program of theirs.
type launch struct {
	isPython bool
	packages []string // the first holds the program
	program  string   // empty leaves it to the package
	python   string   // the version that is asked for
	args     []string
}

// launchers says of each such command whether its packages are Python's.
var launchers = map[string]bool{
	"npx": false, "pnpx": false, "bunx": false, "pnpm dlx": false,
	"uvx": true, "uv tool run": true, "pipx run": true,
}

const installByHand = "install the package, and name its program in `command`"

func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// launchOf returns nil for any other command.
func launchOf(command []string) (*launch, error) {
	if len(command) > 2 && programName(command[0]) == "cmd" && strings.EqualFold(command[1], "/c") {
		command = command[2:]
	}
	words := append([]string{programName(command[0])}, command[1:]...)
	for length := 1; length <= min(3, len(words)); length++ {
		if isPython, isLauncher := launchers[strings.Join(words[:length], " ")]; isLauncher {
			l := &launch{isPython: isPython}
			return l, l.read(words[length:])
		}
	}
	return nil, nil
}

func (l *launch) read(args []string) error {
	var extras []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, operand, isJoined := strings.Cut(args[0], "=")
		args = args[1:]
		if slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent", "--refresh", "--prefer-offline", "--"}, name) {
			continue
		}
		if !isJoined && len(args) > 0 {
			operand, args = args[0], args[1:]
		}
		switch {
		case name == "--python" || name == "-p" && l.isPython:
			l.python = operand
		case name == "-p" || name == "--package" || name == "--from" || name == "--spec":
			l.packages = append(l.packages, operand)
		case name == "--with":
			extras = append(extras, operand)
		default:
			return fmt.Errorf("agentl does not know its launcher's option %.30q; %s", name, installByHand)
		}
	}
	if len(args) == 0 {
		return errors.New("its `args` name no package")
	}
	if len(l.packages) == 0 {
		l.packages = []string{args[0]}
	} else {
		l.program = args[0]
	}
	l.packages, l.args = append(l.packages, extras...), args[1:]
	if slices.ContainsFunc(l.packages, holdsCredential().MatchString) {
		return errors.New("the address of its package may hold a credential; " + installByHand)
	}
	return nil
}

// holdsCredential matches a package's address that a lock file must not repeat.
var holdsCredential = text.LazyRegexp(`https?://[^/]*@|\?|\$\{`)

// installer puts one server's packages into a folder of their own.
type installer struct {
	*launch
	folder string
	made   *creation
	// announce is told before anything is downloaded.
	announce func(string)
}

// install returns the path of the program.
func (in installer) install(ctx context.Context) (string, error) {
	if in.isPython {
		return in.installPython(ctx)
	}
	if program := in.findOnPath(); program != "" {
		return program, nil
	}
	if err := in.begin("npm"); err != nil {
		return "", err
	}
	// Without a manifest here, npm would install into a project further up.
	if err := os.WriteFile(filepath.Join(in.folder, "package.json"), []byte("{ \"private\": true }\n"), 0o666); err != nil {
		return "", err
	}
	// A package's scripts would run unconfined.
	install := []string{"npm", "install", "--ignore-scripts", "--save-exact", "--no-audit", "--no-fund", "--loglevel=error", "--"}
	if err := in.run(ctx, append(install, in.packages...)...); err != nil {
		return "", err
	}
	modules := filepath.Join(in.folder, "node_modules")
	program := in.program
	for name := range readManifest(in.folder).Dependencies {
		if program == "" {
			program = readManifest(filepath.Join(modules, name)).program()
		}
	}
	return in.programIn(filepath.Join(modules, ".bin"), program)
}

// findOnPath finds a package that is installed already, as npx would. It returns "" if there is none.
func (in installer) findOnPath() string {
	if in.program != "" || len(in.packages) > 1 {
		return ""
	}
	for _, bin := range filepath.SplitList(os.Getenv("PATH")) {
		for _, modules := range []string{"..", "../lib/node_modules"} {
			found := readManifest(filepath.Join(bin, modules, in.packages[0]))
			program := filepath.Join(bin, found.program())
			if found.Name == in.packages[0] && found.program() != "" && filepath.IsAbs(program) && exists(program) {
				return program
			}
		}
	}
	return ""
}

// manifest is a package.json.
type manifest struct {
	Name         string            `json:"name"`
	Bin          json.RawMessage   `json:"bin"`
	Dependencies map[string]string `json:"dependencies"`
}

// readManifest returns an empty manifest for a folder that has none.
func readManifest(folder string) (m manifest) {
	if text, err := os.ReadFile(filepath.Join(folder, "package.json")); err == nil {
		_ = json.Unmarshal(text, &m) // what cannot be read names no program
	}
	return m
}

// program chooses as npx does: the package's only program, or else the one with its name.
func (m manifest) program() string {
	var programs map[string]string
	if json.Unmarshal(m.Bin, &programs) == nil && len(programs) == 1 {
		for name := range programs {
			return name
		}
	}
	if m.Bin == nil {
		return ""
	}
	return path.Base(m.Name)
}

// pythonName matches the name at the start of a requirement, and atVersion the way in which uvx is told a version.
var (
	pythonName = text.LazyRegexp(`^[\w.-]*`)
	atVersion  = text.LazyRegexp(`^([\w.,\[\]-]+)@(latest|\d[\w.]*)$`)
)

func (in installer) installPython(ctx context.Context) (string, error) {
	bin := filepath.Join(in.folder, "bin")
	python := filepath.Join(bin, "python")
	create, install := []string{"uv", "venv", "--quiet"}, []string{"uv", "pip", "install", "--quiet", "--python", python, "--"}
	if in.python != "" {
		create = append(create, "--python", in.python)
	}
	if _, err := exec.LookPath("uv"); err != nil && in.python == "" {
		create, install = []string{"python3", "-m", "venv"}, []string{python, "-m", "pip", "install", "--quiet", "--"}
	}
	for _, requirement := range in.packages {
		install = append(install, strings.TrimSuffix(atVersion().ReplaceAllString(requirement, "$1==$2"), "==latest"))
	}
	if err := in.begin(create[0]); err != nil {
		return "", err
	}
	if err := in.run(ctx, append(create, in.folder)...); err != nil {
		return "", err
	}
	if err := in.run(ctx, install...); err != nil {
		return "", err
	}
	if in.program == "" {
		return in.programIn(bin, pythonName().FindString(in.packages[0]))
	}
	return in.programIn(bin, in.program)
}

func (in installer) begin(tool string) error {
	if _, err := exec.LookPath(tool); err != nil {
		return fmt.Errorf("its package must be installed, and `%s` is not on the PATH", tool)
	}
	in.announce(fmt.Sprintf("installing %s in %s", strings.Join(in.packages, " and "), in.folder))
	return in.made.folderToFill(in.folder)
}

func (in installer) run(ctx context.Context, command ...string) error {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = in.folder
	said, err := cmd.CombinedOutput()
	if err != nil {
		const longest = 500
		return fmt.Errorf("`%s` could not install %s (%w): %s",
			filepath.Base(command[0]), in.packages[0], err, source.Shorten(strings.Join(strings.Fields(string(said)), " "), longest))
	}
	return nil
}

func (in installer) programIn(bin, name string) (string, error) {
	program := filepath.Join(bin, name)
	if name == "" || !exists(program) {
		return "", fmt.Errorf("it is not plain which program of %s to run; %s", in.packages[0], installByHand)
	}
	return program, nil
}

// withoutUvRun turns `uv --directory DIR run PROGRAM…`, which needs uv's cache, into the program of that project's
// virtual environment. It returns any other command as it is.
func (u *upstream) withoutUvRun(command []string) ([]string, error) {
	if programName(command[0]) != "uv" || !slices.Contains(command, "run") {
		return command, nil
	}
	rest := slices.Clone(command[1:])
	rest = slices.Delete(rest, slices.Index(rest, "run"), slices.Index(rest, "run")+1)
	if len(rest) > 2 && rest[0] == "--directory" {
		if err := u.startIn(rest[1]); err != nil {
			return nil, err
		}
		rest = rest[2:]
	}
	bin := u.absolute(public(filepath.Join(".venv", "bin"))).content
	switch {
	case len(rest) == 0 || strings.HasPrefix(rest[0], "-") || !exists(bin):
		return nil, errors.New("a confined `uv run` has no cache; run `uv sync`, and name the program in .venv/bin in `command`")
	case strings.HasSuffix(rest[0], ".py"):
		return append([]string{filepath.Join(bin, "python")}, rest...), nil
	}
	return append([]string{filepath.Join(bin, rest[0])}, rest[1:]...), nil
}
