package inbox

import "github.com/agentl-dev/agentl/host/internal/store"

// Erase removes all that a finished run has posted, with the answers and what the notify hook had still to be told.
func Erase(tx *store.Tx, run string) {
	tx.Queue(`DELETE FROM inbox WHERE agent = $1 AND run = $2`, tx.Agent(), run)
}
