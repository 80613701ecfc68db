package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/value"
)

// checkSecrets waits for a project with no other error, since one of those may be why a path seems to name nothing.
func (p *Project) checkSecrets(from folder) {
	if p.Diagnostics.HasErrors() {
		return
	}
	found := check.Secrets(hostfile.Agents(p.Program), func(path string) value.Truth { return p.hostHas(from, path) })
	if found != nil {
		p.Diagnostics = slices.Concat(p.Diagnostics, found).Distinct()
	}
}

// hostHas says whether the host file gives a value to a path that the program never mentions.
func (p *Project) hostHas(from folder, path string) value.Truth {
	touches := func(other string) bool { return value.Under(path, other) || value.Under(other, path) }
	origin := p.Host.OriginOf(path)
	switch {
	case slices.ContainsFunc(p.Host.Sensed(p.Program), touches), origin.From == hostfile.FromFact:
		return value.True
	case origin.From == hostfile.FromSensor:
		return value.Unknown
	case origin.From == hostfile.FromNowhere:
		return value.False
	}
	files, onDisk := from.(disk)
	if !onDisk || origin.Rest == "" || slices.Contains(p.Host.Input.Key, origin.Rest) {
		return value.True // a source that was signed or submitted has been checked beside its input
	}
	file := filepath.FromSlash(strings.ReplaceAll(p.Host.Input.File, `\`, "/"))
	if !filepath.IsAbs(file) {
		file = files.show(file)
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return value.Unknown
	}
	return input.HasColumn(file, origin.Rest)
}
