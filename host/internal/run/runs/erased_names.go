package runs

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// The tables know a record by names: its slot, its fingerprint and a hash of its key. Each shows the record, or lets a guess at it
// be tested. So an erasure replaces each with a digest under a random secret, which the agent's first erasure makes and its heirs
// inherit. A name is looked up in each spelling that it can have. An agent that has erased nothing has no secret, and so looks once.

const erasedPrefix = "erased "

func isErased(name string) bool { return strings.HasPrefix(name, erasedPrefix) }

// erasureSecrets are an agent's. It has several only if it is the heir of several ids that have erased.
var erasureSecrets = &store.Hot[[]string]{
	Load: func(tx *store.Tx) ([]string, error) {
		return store.All[string](tx, `SELECT secret FROM run_erasure_secrets WHERE agent = $1 ORDER BY secret`, tx.Agent())
	},
}

// erasureSecret returns the secret under which the agent erases names, and makes one if it has none.
func erasureSecret(tx *store.Tx) (string, error) {
	secrets, err := erasureSecrets.Get(tx)
	if err != nil {
		return "", err
	}
	if len(secrets) > 0 {
		return secrets[0], nil
	}
	secret := rand.Text()
	addErasureSecret(tx, secret)
	return secret, nil
}

func addErasureSecret(tx *store.Tx, secret string) {
	tx.Queue(`INSERT INTO run_erasure_secrets (agent, secret) VALUES ($1, $2) ON CONFLICT DO NOTHING`, tx.Agent(), secret)
	erasureSecrets.Forget(tx)
}

// erasedName returns what an erasure leaves of a name.
func erasedName(secret, name string) string {
	if name == "" || isErased(name) {
		return name
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(name))
	return erasedPrefix + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:16])
}

// nameToStore returns how to store a further name of the record in a slot, which may have been erased before it got that name.
func nameToStore(tx *store.Tx, slot, name string) (string, error) {
	if !isErased(slot) {
		return name, nil
	}
	secret, err := erasureSecret(tx)
	return erasedName(secret, name), err
}

// spellingsOf returns each way in which the tables may hold a name. The name itself comes last, so that an erasure prevails.
func spellingsOf(tx *store.Tx, name string) ([]string, error) {
	if isErased(name) {
		return []string{name}, nil
	}
	secrets, err := erasureSecrets.Get(tx)
	spellings := make([]string, 0, len(secrets)+1)
	for _, secret := range secrets {
		spellings = append(spellings, erasedName(secret, name))
	}
	return append(spellings, name), err
}

// findByName is store.Find for a query whose $1 is the agent, and whose $2 is a name that may have been erased.
func findByName[Row any](tx *store.Tx, query, name string, more ...any) (row Row, found bool, err error) {
	spellings, err := spellingsOf(tx, name)
	if err != nil {
		return row, false, err
	}
	for _, spelling := range spellings {
		row, found, err = store.Find[Row](tx, query, append([]any{tx.Agent(), spelling}, more...)...)
		if err != nil || found {
			break
		}
	}
	return row, found, err
}
