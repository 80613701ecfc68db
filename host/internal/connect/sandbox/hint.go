package sandbox

// A program that confinement has stopped seldom knows why. This file says what the host knows, and what to do.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
)

// hint names what confinement kept from a program that failed and said so, if anything is known.
func (p *Program) hint(counted *traffic, said string) string {
	if advice := p.InstallAdvice(); advice != "" {
		return advice
	}
	if refusal := counted.forbidden(); refusal != nil {
		return refusal.Error()
	}
	if advice := p.proxyAdvice(counted, said); advice != "" {
		return advice
	}
	for _, arg := range p.process.Command[1:] {
		path := trace(absolute(arg, p.workDir())).real
		if _, err := os.Stat(path); err == nil && p.view != nil && arg != "" && !p.view.shows(path) {
			return fmt.Sprintf("a confined tool sees %q only if `reads` or `writes` lists it", arg)
		}
	}
	return ""
}

const (
	installWithNpm = "install the package with `npm install`, and name its program in `command`, as in [\"node_modules/.bin/NAME\"]"
	installWithPip = "install the package in a virtual environment, and name its program in `command`, as in [\".venv/bin/NAME\"]"
)

// launchers are the commands that fetch a package and run it, each with what to do instead.
var launchers = map[string]string{
	"npx": installWithNpm, "pnpx": installWithNpm, "bunx": installWithNpm,
	"npm exec": installWithNpm, "npm x": installWithNpm, "pnpm dlx": installWithNpm, "yarn dlx": installWithNpm, "bun x": installWithNpm,
	"uvx": installWithPip, "uv tool": installWithPip, "uv run": installWithPip, "pipx run": installWithPip,
}

// InstallAdvice says what to do if a confined program is one that fetches its package as it starts. Otherwise it is empty.
func (p *Program) InstallAdvice() string {
	if p.view == nil {
		return ""
	}
	words := slices.Clone(p.process.Command[:min(2, len(p.process.Command))])
	words[0] = filepath.Base(words[0])
	for _, launcher := range []string{words[0], strings.Join(words, " ")} {
		if remedy, known := launchers[launcher]; known {
			return fmt.Sprintf("a confined `%s` has neither your cache of packages nor a way to download one; %s", launcher, remedy)
		}
	}
	return ""
}

// noRoute matches how Node and the C library report a connection that was tried without the proxy.
var noRoute = text.LazyRegexp(`(?i)ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|fetch failed|` +
	`connection refused|network is unreachable|failure in name resolution`)

func (p *Program) proxyAdvice(counted *traffic, said string) string {
	if p.view == nil || counted.used() || !noRoute().MatchString(said) {
		return ""
	}
	return "a confined tool can connect only through the proxy in HTTPS_PROXY, and this one did not ask it; " +
		"have its client use that proxy, as Node's `http` does from 22.21 and 24.5"
}

// ProxyAdvice says what to do if said tells of a connection that went around the proxy. Otherwise, or for a nil Process, it is empty.
func (p *Process) ProxyAdvice(said string) string {
	if p == nil {
		return ""
	}
	return p.program.proxyAdvice(&p.traffic, said)
}
