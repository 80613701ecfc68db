package main

import (
	"fmt"
	"os"

	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/lang/source"
)

// ownerKey loads the owner's key, and says so if it had to make one.
func ownerKey() (*owner.Key, error) {
	key, err := owner.Load()
	if err == nil && key.Created != "" {
		fmt.Fprintf(os.Stderr, "made an owner's key at %s; keep a copy, for only it can sign and approve for your agents\n", source.Printable(key.Created))
	}
	return key, err
}
