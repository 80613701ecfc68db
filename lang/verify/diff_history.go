package verify

// The rules are compared on one history, but a change also makes another one. This file follows it from a tool whose calls change
// into the tallies that count them.

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/impact"
)

// drift is the set of ways in which a change may move a figure.
type drift uint8

const (
	falls drift = 1 << iota
	rises
	eitherWay = falls | rises
)

func (d drift) reversed() drift { return [...]drift{0, rises, falls, eitherWay}[d] }

// flux is how the calls of one tool may differ under the new version.
type flux struct {
	tool string
	// byRules says that the tool and all that leads to it are as before, and only the gate's answers differ.
	byRules bool
	// tighter says that those answers only hold more calls back, and asksMore that they send some of those to a human.
	tighter, asksMore bool
}

// onPattern is what may become of the number of calls that fit a pattern.
func (f flux) onPattern(p *ast.Pattern) drift {
	switch {
	case p == nil || !p.Covers(f.tool):
		return 0
	case !f.tighter, p.Of == ast.ApprovedCalls && f.asksMore:
		return eitherWay
	case p.Of == ast.RefusedCalls:
		return rises
	}
	return falls
}

// onTally is what may become of a figure in a rule on a tool, leaving out the room that the tool gains in a limit on its own calls.
func (f flux) onTally(tool string, t *ast.Tally) drift {
	counted, markers := f.onPattern(t.Pattern), f.onPattern(t.Since)
	if f.byRules && limits(t.Pattern, tool) {
		counted &^= falls
	}
	if f.tool == tool && t.Since != nil && limits(t.Since, tool) {
		markers &^= falls
	}
	return counted | markers.reversed() // with fewer markers, a SINCE reaches further back
}

// limits reports whether a call of the tool uses up what a pattern counts.
func limits(p *ast.Pattern, tool string) bool { return p.Of != ast.RefusedCalls && p.Covers(tool) }

// fluxes lists the tools whose calls may differ. The function cause words what has changed for a tool, besides the rules.
func (d *Difference) fluxes(change *impact.Change, cause func(tool string) string) (all []flux) {
	for _, t := range d.Tools {
		if !change.Calls(t.Tool) && !change.Drops(t.Tool) {
			continue
		}
		otherCalls := t.answers || cause(t.Tool) != ""
		if otherCalls || t.Change != Same {
			all = append(all, flux{tool: t.Tool, byRules: !otherCalls, tighter: t.Change == Tighter && !otherCalls, asksMore: t.asksMore})
		}
	}
	return all
}

// followIntoTallies doubts each tool that the new history may open, and calls tighter each that it can only close.
// It adds both to the moved rules, and reports whether there were any.
func (d *Difference) followIntoTallies(change *impact.Change, moved *movedRules, cause func(tool string) string) (found bool) {
	if !slices.ContainsFunc(d.Tools, func(t ToolDiff) bool { return len(t.tallies) > 0 }) {
		return false
	}
	fluxes := d.fluxes(change, cause)
	for t := range d.atStake(change) {
		was := t.Change
		t.weigh(fluxes)
		if t.Change != was {
			moved.add(*t)
			found = true
		}
	}
	return found
}

// weigh takes in one changed tool after another, so as to name the first that matters.
func (t *ToolDiff) weigh(fluxes []flux) {
	drifts := map[*ast.Tally]drift{}
	for _, f := range fluxes {
		var counting *ast.Tally
		for _, tally := range t.tallies {
			if more := f.onTally(t.Tool, tally) &^ drifts[tally]; more != 0 {
				drifts[tally] |= more
				counting = tally
			}
		}
		if counting == nil {
			continue
		}
		reads := "its rules read `" + ast.Format(counting) + "`"
		opens, closes := t.under(drifts)
		if opens {
			t.doubt(reads + ", and the calls of `" + f.tool + "` may differ")
			return
		}
		if closes && f.tighter && t.Change == Same {
			t.Change, t.Reason = Tighter, reads+", so the tighter rules of `"+f.tool+"` can only hold it back"
		}
	}
}

// listSharedLimits tells of each tool that is the same, but may use the room which a tighter one leaves.
func (d *Difference) listSharedLimits(change *impact.Change, tighter []string) {
	for t := range d.atStake(change) {
		for _, other := range tighter {
			shared := func(tally *ast.Tally) bool { return limits(tally.Pattern, t.Tool) && tally.Pattern.Covers(other) }
			at := slices.IndexFunc(t.tallies, shared)
			if at >= 0 && t.Change == Same && change.Calls(other) {
				d.noteRefusal(t, "`"+t.Tool+"` may use the room that `"+other+"` leaves in `"+ast.Format(t.tallies[at])+"`")
				break
			}
		}
	}
}
