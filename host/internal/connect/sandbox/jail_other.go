//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

type jails struct{}

func probe() Level { return Level{Obstacle: "confinement needs Linux"} }

func (p *Program) executeJailed(context.Context, Call, standardFiles, *traffic) (exit, error) {
	return exit{}, notStarted(errors.ErrUnsupported)
}
