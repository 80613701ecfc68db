package audit

// A record may repeat a secret that its run learned only later. The store keeps it whole, since a replay needs that.
// Whoever else is shown it gets the spelling that it would have if it were erased, which has the same hash (text.go).
// Anybody could do that to a line of an export, so the export's checkpoint vouches for the lines that were censored.

import (
	"crypto/sha256"
	"hash"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/secret"
)

// Censor withholds the outside text of the records that hold a late secret of their run.
type Censor struct {
	// SecretsOf returns those that a run of the transaction's agent has learned since it began, or nil.
	SecretsOf func(tx *store.Tx, run string) (*secret.Set, error)
	// FollowsFromSecret, if set, reports whether a record gives a secret away without repeating it.
	FollowsFromSecret func(tx *store.Tx, r *Record) (bool, error)

	byRun map[string]*secret.Set
}

// Apply takes the outside text out of a record that holds such a secret, and the amounts too if it is one of them.
func (c *Censor) Apply(tx *store.Tx, r *Record) error {
	if !r.whole() || r.Run == "" {
		return nil
	}
	secrets, err := c.SecretsFor(tx, r)
	if secrets == nil {
		return err
	}
	inText := holdsSecret(r.Body, r.text, secrets)
	if !inText && len(r.amounts) == 0 {
		return nil
	}
	shown := *r
	shown.dropText()
	inAmounts := shown.dropSecretAmounts(secrets)
	if inText || inAmounts {
		shown.censored = true
		*r = shown
	}
	return nil
}

// dropSecretAmounts takes the amounts out of a record that has lost its text, if one is a secret. The others may follow from that one.
func (r *Record) dropSecretAmounts(secrets *secret.Set) (dropped bool) {
	if !holdsSecret(r.Body, r.amounts, secrets) {
		return false
	}
	r.dropAmounts()
	return true
}

func holdsSecret(body []byte, pieces []Span, secrets *secret.Set) bool {
	return fits(pieces, body) && slices.ContainsFunc(pieces, func(piece Span) bool {
		_, found := secrets.Find(string(body[piece.Start:piece.End]))
		return found
	})
}

// Censored reports whether a Censor has taken the record's text out.
func (r Record) Censored() bool { return r.censored }

// SecretsFor returns the secrets to look for in a record of a run, or nil.
func (c *Censor) SecretsFor(tx *store.Tx, r *Record) (*secret.Set, error) {
	if c.FollowsFromSecret != nil {
		follows, err := c.FollowsFromSecret(tx, r)
		if err != nil {
			return nil, err
		}
		if follows {
			return secret.Unknown(), nil
		}
	}
	return c.secretsOf(tx, r.Run)
}

func (c *Censor) secretsOf(tx *store.Tx, run string) (*secret.Set, error) {
	if secrets, isKnown := c.byRun[run]; isKnown {
		return secrets, nil
	}
	// A run's records lie close together, so the runs that are forgotten here are seldom met again.
	const mostRuns = 256
	if c.byRun == nil || len(c.byRun) == mostRuns {
		c.byRun = map[string]*secret.Set{}
	}
	secrets, err := c.SecretsOf(tx, run)
	if err == nil {
		c.byRun[run] = secrets
	}
	return secrets, err
}

// censoredLines adds up the censored lines of an export, as an erasure does the erased ones.
type censoredLines struct {
	records int64
	lines   hash.Hash
}

func (c *censoredLines) add(line []byte) {
	if c.lines == nil {
		c.lines = sha256.New()
	}
	sum := sha256.Sum256(line)
	c.lines.Write(sum[:])
	c.records++
}

func (c *censoredLines) sum() Erasure {
	if c.lines == nil {
		return Erasure{}
	}
	return Erasure{Records: c.records, Lines: Hash(c.lines.Sum(nil))}
}
