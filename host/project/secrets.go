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
	found := check.Secrets(hostfile.Agents(p.Program), func(path string) check.Presence { return p.presenceOf(from, path) })
	if found != nil {
		p.Diagnostics = slices.Concat(p.Diagnostics, found).Distinct()
	}
}

func (p *Project) presenceOf(from folder, path string) check.Presence {
	origin := p.Host.OriginOf(path)
	// To read the whole input record says nothing of its columns.
	touches := func(read string) bool {
		isWholeRecord := origin.From == hostfile.FromInput && read == origin.Name
		return value.Under(path, read) && !isWholeRecord || value.Under(read, path)
	}
	if slices.ContainsFunc(p.Host.Sensed(p.Program), touches) {
		return check.Present
	}
	switch origin.From {
	case hostfile.FromFact:
		return check.Present
	case hostfile.FromSensor:
		return check.Possible
	case hostfile.FromInput:
		return p.presenceOfColumn(from, origin.Rest)
	case hostfile.FromNowhere:
	}
	return check.Unbound
}

func (p *Project) presenceOfColumn(from folder, column string) check.Presence {
	files, onDisk := from.(disk)
	if !onDisk || column == "" || slices.Contains(p.Host.Input.Key, column) {
		return check.Present // a source that was signed or submitted has been checked beside its input
	}
	file := filepath.FromSlash(strings.ReplaceAll(p.Host.Input.File, `\`, "/"))
	if !filepath.IsAbs(file) {
		file = files.show(file)
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return check.Possible
	}
	has := input.HasColumn(file, column)
	switch {
	case has == value.True:
		return check.Present
	case has == value.Unknown:
		return check.Possible
	case p.Host.Input.As == "" || strings.Contains(column, "."):
		return check.Unbound // the path need not be meant for a column
	}
	return check.Absent
}
