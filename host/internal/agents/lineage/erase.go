package lineage

import "github.com/agentl-dev/agentl/host/internal/store"

// EraseProposals removes the lessons and amendments that a finished run proposed. One that took effect is a signed layer by now.
func EraseProposals(tx *store.Tx, run string) {
	tx.Queue(`DELETE FROM lineage_proposals WHERE agent = $1 AND run = $2`, tx.Agent(), run)
}
