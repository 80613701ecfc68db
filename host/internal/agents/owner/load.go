package owner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// LoadFor is Load for an act on one agent, or on the whole store if agent is empty.
// It makes a key only if there is no owner yet, since a new one would be of no use and could be taken for the real one.
func LoadFor(ctx context.Context, s *store.Store, agent string) (*Key, error) {
	path, err := Path()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return Open(path)
	}
	known, err := store.Read(ctx, s, agent, knownOwner)
	if err != nil {
		return nil, err
	}
	if known == "" {
		return Open(path)
	}
	owned := "this store's agents have an owner"
	if agent != "" {
		owned = fmt.Sprintf("agent `%s` belongs to the key %s", agent, known.Fingerprint())
	}
	return nil, fmt.Errorf("%s, and there is no key at %s; AGENTL_OWNER_KEY names the key to use", owned, path)
}

// MadeNotice tells the owner of a key that loading has made.
func MadeNotice(path string) string {
	return fmt.Sprintf("made the owner's key %s; keep a copy, since no other key can sign or approve for its agents", path)
}

// knownOwner also knows of an owner that a restored database has forgotten.
func knownOwner(tx *store.Tx) (PublicKey, error) {
	if tx.Agent() == "" {
		key, _, err := store.Find[PublicKey](tx, `SELECT public_key FROM owner_keys LIMIT 1`)
		return key, err
	}
	key, _, err := store.Find[PublicKey](tx, `SELECT public_key FROM owner_keys WHERE lower(agent) = lower($1)`, tx.Agent())
	if err != nil {
		return "", err
	}
	for serial := 1; ; serial++ {
		_, claim, found, err := keptRotation(rotationFile(tx.Store(), tx.Agent(), serial))
		if !found {
			return key, err
		}
		if key == "" || key == claim.From {
			key = claim.To
		}
	}
}
