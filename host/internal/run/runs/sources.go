package runs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Source is the files that a run starts with: the program, its delegates, constitution and host file.
type Source struct {
	Main  string            `json:"main"`
	Files map[string][]byte `json:"files"`
}

// Keep stores the source, and returns the digest by which records name it.
func (s Source) Keep(tx *store.Tx) (string, error) {
	bundle, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	digest := digestOf(bundle)
	tx.Queue(`INSERT INTO run_sources (agent, digest, bundle) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, tx.Agent(), digest, bundle)
	return digest, nil
}

// LoadSource returns the source that a record names, and fails if the store holds other bytes.
func LoadSource(tx *store.Tx, digest string) (source Source, err error) {
	bundle, _, err := store.Find[[]byte](tx, `SELECT bundle FROM run_sources WHERE agent = $1 AND digest = $2`, tx.Agent(), digest)
	if err != nil {
		return source, err
	}
	if digestOf(bundle) != digest {
		return source, fmt.Errorf("the stored source %.12s is missing or has been changed", digest)
	}
	return source, json.Unmarshal(bundle, &source)
}

func digestOf(bundle []byte) string {
	sum := sha256.Sum256(bundle)
	return hex.EncodeToString(sum[:])
}

// Sources returns every source that the agent was opened with, leaving out any that is damaged.
func Sources(tx *store.Tx) (sources []Source, err error) {
	err = store.Each(tx, func(bundle []byte) error {
		var source Source
		if json.Unmarshal(bundle, &source) == nil {
			sources = append(sources, source)
		}
		return nil
	}, `SELECT bundle FROM run_sources WHERE agent = $1`, tx.Agent())
	return sources, err
}
