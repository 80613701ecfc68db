package kill

import (
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/lang/diag"
)

// Tell puts the report into words: what became of the agent, and all else that its owner should know.
func (r *Report) Tell() (headline string, notes []string) {
	switch {
	case r.State == registry.Moved:
		headline = r.Agent + " was moved to another store, and must be killed there"
	case r.Already:
		headline = fmt.Sprintf("%s was %s already", r.Agent, r.State)
	default:
		headline = r.Agent + " is killed"
	}
	note := func(format string, items ...string) {
		for _, item := range items {
			if item != "" {
				notes = append(notes, fmt.Sprintf(format, item))
			}
		}
	}
	note("confirmed by %s", r.Confirmed...)
	note("not confirmed by %s; it can record no further action", r.Unconfirmed...)
	if r.Voided > 0 {
		note("voided %s", diag.Plural(r.Voided, "pending request"))
	}
	if r.Stranded > 0 {
		note("%s will never run, though the sender was told 200", diag.Plural(int(r.Stranded), "queued webhook"))
	}
	note("could not recall: %s", r.Unrecalled...)
	if r.HookFailed != "" {
		note("%s", r.HookFailed, "to run it again: `agentl kill "+r.Agent+"`")
	}
	if r.HookMended {
		note("%s", "the [kill] command no longer fails")
	}
	note("the audit chain does not show all of this yet; kill it again once this is mended: %s", r.Unrecorded)
	note("living descendants, which --descendants kills too: %s", strings.Join(r.Living, ", "))
	return headline, notes
}
