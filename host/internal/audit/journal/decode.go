package journal

import (
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// Decode reads a record of one of this package's kinds. Its withheld values are at hand, unless it has been erased.
func Decode(tx *store.Tx, record audit.Record) (Body, error) {
	body, sealed, err := decoders[record.Kind](record.Body)
	for i := 0; i < len(sealed) && err == nil && record.ErasedBy == 0; i++ {
		err = sealed[i].reveal(tx)
	}
	if err != nil {
		return nil, unreadable(record, err)
	}
	return body, nil
}
