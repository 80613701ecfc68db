package tally

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
)

// Call is a call of the agent. Once digested it holds no outside text, so it can outlast an erasure. It is stored as JSON.
type Call struct {
	history.Call
	// Action is its number in its run.
	Action int
	// Digested stands in for the inputs and outputs. Their paths and their keys are digests.
	Digested map[string]history.Field `json:",omitempty"`

	// read remembers fields, since every decision asks for those of every pending call.
	read []fieldAt
}

type fieldAt struct {
	path  string
	field history.Field
}

// place orders calls as they became known.
func (c *Call) place() int64 { return max(c.Began, c.Ended) }

// field reads an input or an output, with its keys as digests. The secret must be the same each time.
func (c *Call) field(secret Secret, path string) history.Field {
	field, known := c.remembered(path)
	if !known {
		field = c.digestField(secret, path)
		c.read = append(slices.Clip(c.read), fieldAt{path: path, field: field})
	}
	return field
}

func (c *Call) remembered(path string) (history.Field, bool) {
	for i := range c.read {
		if c.read[i].path == path {
			return c.read[i].field, true
		}
	}
	return history.Field{}, false
}

// forgetOutputs follows the call's end. What it remembers of its inputs stays true, unless an output has brought a secret.
func (c *Call) forgetOutputs() {
	isAwaited := func(read fieldAt) bool { return read.field.Awaited }
	if len(c.Secrets) > 0 || slices.ContainsFunc(c.read, isAwaited) {
		c.read = nil
	}
}

func (c *Call) digestField(secret Secret, path string) history.Field {
	if len(c.Digested) > 0 {
		if field, found := c.Digested[secret.text(path)]; found {
			return field
		}
	}
	field := c.Field(path)
	for i, key := range field.Keys {
		field.Keys[i] = secret.key(key)
	}
	return field
}

// smallNumber bounds the plain numbers that outlast an erasure although no rule adds them up. A larger one may be a telephone's.
const smallNumber = 10_000

// digested keeps what any rule could ask about the call. Totalled lists the paths that a rule is known to add up.
func (c *Call) digested(secret Secret, totalled []string) Call {
	fields := map[string]history.Field{}
	maps.Copy(fields, c.Digested)
	paths := map[string]bool{}
	notePaths(paths, "", c.Inputs)
	notePaths(paths, "", c.Outputs)
	for path := range paths {
		field, known := c.remembered(path)
		if !known {
			field = c.digestField(secret, path) // a call may have too many fields to remember
		}
		mayNameSomebody := !field.Most.Money && (field.Secret || field.Most.Whole >= smallNumber)
		if mayNameSomebody && !slices.Contains(totalled, path) {
			field.Least, field.Most = history.Sum{}, history.Sum{Unbounded: true}
		}
		name := secret.text(path)
		if _, known := fields[name]; !known && !field.Awaited {
			fields[name] = field
		}
	}
	digested := *c
	digested.read = nil
	digested.Inputs, digested.Outputs, digested.Secrets, digested.Digested = value.Value{}, value.Value{}, nil, fields
	return digested
}

// notePaths notes the path of each field at any depth. The elements of a list share their paths.
func notePaths(paths map[string]bool, prefix string, v value.Value) {
	for _, field := range v.Fields() {
		paths[prefix+field.Name] = true
		notePaths(paths, prefix+field.Name+".", field.Value)
	}
	for _, item := range v.Items() {
		notePaths(paths, prefix, item)
	}
}

// Secret is what an agent's digests are keyed with. It must stay out of every export.
type Secret string

// SecretOf returns the agent's secret. It makes one if there is none, which lasts only if the transaction can write.
func SecretOf(tx *store.Tx) (Secret, error) {
	secret, found, err := store.Find[Secret](tx, `SELECT secret FROM tally_keys WHERE agent = $1`, tx.Agent())
	if err != nil || found {
		return secret, err
	}
	// The agents of a store share one if they can, so that each can inherit the calls of any other.
	secret, found, err = store.Find[Secret](tx, `SELECT secret FROM tally_keys ORDER BY agent LIMIT 1`)
	if !found {
		secret = Secret(rand.Text())
	}
	if err == nil && tx.Writable() {
		secret.save(tx)
	}
	return secret, err
}

func (s Secret) save(tx *store.Tx) {
	tx.Queue(`INSERT INTO tally_keys (agent, secret) VALUES ($1, $2) ON CONFLICT (agent) DO UPDATE SET secret = $2`, tx.Agent(), s)
}

// digest is half of a SHA-256, which cannot be extended as a whole one can.
type digest [16]byte

func digestOf(prefix, text string) digest {
	var room [128]byte
	sum := sha256.Sum256(append(append(room[:0], prefix...), text...))
	return digest(sum[:len(digest{})])
}

func (s Secret) text(text string) string {
	sum := digestOf(string(s), text)
	var room [2 * len(sum)]byte
	return string(base64.RawStdEncoding.AppendEncode(room[:0], sum[:]))
}

// key begins both digests alike, so that the series of a value's two spellings are neighbours (see seriesName).
func (s Secret) key(key history.Key) history.Key {
	loose := s.text(key.Loose)
	if key.Exact == key.Loose {
		return history.Key{Exact: loose, Loose: loose, Form: key.Form}
	}
	return history.Key{Exact: loose[:neighbourhood] + s.text(key.Exact)[neighbourhood:], Loose: loose, Form: key.Form}
}
