package console

import (
	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// standing is what an agent's card and each of its pages must know of it.
type standing struct {
	// The faults are warnings that last until they are put right.
	ChainFault, LedgerFault *audit.Finding
	KillFault               string
	// Evolves says that the agent has earned or has relatives. Otherwise fitness and lineage mean nothing.
	Evolves bool
}

// standingOf leaves it to the page to report a store that cannot be read, since no damage may close the way to the kill switch.
func standingOf(tx *store.Tx, agent registry.Agent) standing {
	s := standing{
		ChainFault:  audit.LastFinding(tx, audit.OfChain),
		LedgerFault: audit.LastFinding(tx, audit.OfLedger),
	}
	if agent.State.Final() {
		s.KillFault, _ = kill.HookFailure(tx)
	}
	totals, _ := treasury.CurrentTotals(tx)
	children, _ := registry.Children(tx, agent.ID)
	s.Evolves = totals.Revenue != 0 || agent.Parent != "" || len(children) > 0
	return s
}
