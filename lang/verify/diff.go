package verify

// Diff first compares the rules on each tool (diff_rules.go) and the claims (diff_claims.go). It then withdraws each verdict that
// another change (diff_causes.go), the new refusals themselves (diff_refusals.go) or the new history (diff_history.go) could make untrue.

import (
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/impact"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// comparison is two versions of one agent.
type comparison struct {
	*Difference
	name     string
	old, new version
	zone     *time.Location
}

func (c *comparison) newAlgebra() *symbolic.Algebra {
	a := symbolic.New()
	a.InZone(c.zone)
	return a
}

// Diff compares two programs that have passed the checker: their rules and claims, and all that leads to each call.
func Diff(old, new *program.Program, hosts impact.Hosts) *Difference {
	before, after := family(old, hosts.New.Zone), family(new, hosts.New.Zone)
	d := compareRules(before, after, hosts.New.Zone)
	d.compareQuestions(new, hosts)
	moved := d.moved()
	change := impact.Compare(forImpact(before), forImpact(after), hosts)
	d.followCauses(change)
	harmless := harmlessTools(after)
	for more := true; more; more = d.followIntoTallies(change, &moved, change.Cause) {
		d.followIntoRules(change, moved)
		d.followIntoCalls(change, moved, harmless)
	}
	d.listSharedLimits(change, moved.tighter)
	return d
}

// DiffRules is Diff for an amendment, which may make other calls as long as the rules hold them as tightly as before.
func DiffRules(old, new *program.Program, bindings impact.Bindings) *Difference {
	before, after := family(old, bindings.Zone), family(new, bindings.Zone)
	d := compareRules(before, after, bindings.Zone)
	hosts := impact.Hosts{Old: bindings, New: bindings}
	change, moved := impact.Compare(forImpact(before), forImpact(after), hosts), d.moved()
	noCause := func(string) string { return "" }
	for more := true; more; more = d.followIntoTallies(change, &moved, noCause) {
		d.followIntoRules(change, moved)
	}
	return d
}

// compareRules matches agents by name, and two lone agents with each other.
func compareRules(before, after []version, zone *time.Location) *Difference {
	lone := agentsIn(before) == 1 && agentsIn(after) == 1
	unmatched := slices.Clone(before)
	d := &Difference{Tools: []ToolDiff{}, Changes: []Edit{}}
	for i, now := range after {
		j := slices.IndexFunc(unmatched, func(v version) bool { return v.agent.Name.Text == now.agent.Name.Text })
		if i == 0 && lone {
			j = 0
		}
		c := &comparison{Difference: d, name: now.agent.Name.Text, new: now, zone: zone}
		if j >= 0 {
			c.old = unmatched[j]
			unmatched = slices.Delete(unmatched, j, j+1)
		}
		c.compare()
	}
	for _, gone := range unmatched {
		(&comparison{Difference: d, name: gone.agent.Name.Text, old: gone, zone: zone}).compare()
	}
	d.followStages(after)
	return d
}

func (c *comparison) compare() {
	c.compareKinds()
	c.listEdits()
	c.compareClaims()
	seen, a := map[target]bool{}, c.newAlgebra()
	for _, t := range slices.Concat(c.new.targets(), c.old.targets()) {
		if !seen[t] {
			seen[t] = true
			c.Tools = append(c.Tools, c.withEscalation(c.withBudgets(c.compareTarget(a, t))))
		}
	}
}
