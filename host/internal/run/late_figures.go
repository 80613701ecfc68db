package run

// A tally knows a figure for a secret only if the run knew as it made the call. This file deals with one that the run learns later.
// An export then withholds the call's figures, and the metrics must not give them away in a sum.

import (
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

func (p *playback) noteFigures(d *journal.Decided, c *journal.Concluded) {
	for _, arg := range d.Args {
		p.noteFigure(arg.Shown.Value)
	}
	for _, output := range c.Outputs.Shown.Fields() {
		p.noteFigure(output.Value)
	}
}

func (p *playback) noteFigure(shown value.Value) {
	if shown.IsNumber() || shown.Kind() == value.KindMoney {
		p.openFigures = append(p.openFigures, shown)
	}
}

func (r *liveRun) withholdSums(late *secret.Set) {
	if len(r.openFigures) == 0 || r.started.DryRun {
		return
	}
	if _, found := late.FindIn(value.List(r.openFigures...)); found {
		r.log.Later(audit.WithholdSums)
	}
}
