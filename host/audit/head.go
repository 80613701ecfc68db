package audit

import (
	"context"

	"github.com/agentl-dev/agentl/host/store"
)

// HeadStatus is how the end of a chain stands. It says nothing of the records before it: Verify does.
type HeadStatus struct {
	Head
	// Checkpoint is the one on this machine, or nil if there is none that can be trusted.
	Checkpoint *Checkpoint
	Key        string
	// Behind is nil if the chain holds what its checkpoint vouches for.
	Behind *BehindError
}

// CheckHead holds the end of an agent's chain against its checkpoint, at a cost that does not grow with the chain.
func CheckHead(ctx context.Context, s *store.Store, agent string) (HeadStatus, error) {
	found, err := surveyChain(ctx, s, agent)
	return HeadStatus{found.tip.Head, found.kept, found.public, found.behind}, err
}

// Withholds reports whether the transaction's agent has ever had a value kept out of its chain.
func Withholds(tx *store.Tx) (bool, error) {
	return store.One[bool](tx, `SELECT EXISTS (SELECT 1 FROM audit_withheld WHERE agent = $1)`, tx.Agent())
}
