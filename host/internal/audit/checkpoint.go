package audit

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/agentl-dev/agentl/lang/source"
)

// Checkpoint is what a store's key vouches for: the end of an agent's chain, and the agent's state there.
type Checkpoint struct {
	Agent   string    `json:"agent"`
	Records int64     `json:"records"`
	Head    Hash      `json:"head"`
	Time    time.Time `json:"time"`             // of the last record
	Format  int       `json:"format,omitempty"` // of the last record
	AgentState
	// MoneyWithheld says that the amounts are left at zero, because they could give a secret payment away.
	MoneyWithheld bool `json:"money_withheld,omitempty"`
	// Censored is set at the end of an export, and says which of its lines come without their text.
	Censored Erasure `json:"withheld,omitzero"`
}

// Signed is a checkpoint with its signature, as a file or the last line of an export holds it.
type Signed struct {
	Format int    `json:"v"`
	Note   string `json:"checkpoint"` // in the signed-note format of Go's checksum database
	Key    string `json:"key"`        // the public key that it claims
}

// A checkpoint has a version of its own, and vouches for records of any format.
const (
	checkpointFormat = 1
	noteTitle        = "agentl audit checkpoint 1\n"
)

// ErrTooNew is evidence in a format that this program does not know.
var ErrTooNew = errors.New("it was written by a later version of agentl")

// MarshalText spells the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads a hash in hex.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hexLength {
		return errors.New("a hash has 64 digits")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

func (t tip) checkpoint(agent string) Checkpoint {
	return Checkpoint{Agent: agent, Records: t.Number, Head: t.Hash, Time: t.Time, Format: t.Format, AgentState: t.AgentState}
}

func (k *key) sign(c Checkpoint) (Signed, error) {
	text, err := json.Marshal(c)
	if err != nil {
		return Signed{}, err
	}
	signed, err := note.Sign(&note.Note{Text: noteTitle + string(text) + "\n"}, k.signer)
	return Signed{Format: checkpointFormat, Note: string(signed), Key: k.public}, err
}

// Line spells the checkpoint as one line of JSON, with its end.
func (s Signed) Line() []byte {
	line, _ := json.Marshal(s) // it is only strings and a number
	return append(line, '\n')
}

// Open checks the signature against s.Key, which the caller must have a reason to trust.
func (s Signed) Open() (Checkpoint, error) {
	verifier, err := note.NewVerifier(s.Key)
	if err != nil {
		return Checkpoint{}, errors.New("its key is not a public key")
	}
	if _, err := note.Open([]byte(s.Note), note.VerifierList(verifier)); err != nil {
		return Checkpoint{}, errors.New("its signature is wrong")
	}
	return s.claim()
}

// claim returns what the note says, whoever signed it.
func (s Signed) claim() (c Checkpoint, err error) {
	text, titled := bytes.CutPrefix([]byte(s.Note), []byte(noteTitle))
	text, _, _ = bytes.Cut(text, []byte("\n"))
	if !titled || json.Unmarshal(text, &c) != nil {
		return c, errors.New("it is not a checkpoint")
	}
	return c, nil
}

func parseSigned(text []byte) (s Signed, err error) {
	switch err := json.Unmarshal(text, &s); {
	case s.Format > checkpointFormat:
		return s, fmt.Errorf("%w (format %d)", ErrTooNew, s.Format)
	case err != nil || s.Format != checkpointFormat || s.Note == "":
		return s, errors.New("it is not a checkpoint")
	}
	return s, nil
}

const maxCheckpointSize = 64 << 10

// ReadSigned reads a checkpoint's file, and checks its signature against the key in it.
func ReadSigned(r io.Reader) (s Signed, c Checkpoint, err error) {
	text, err := io.ReadAll(io.LimitReader(source.Decoder(r), maxCheckpointSize))
	if err == nil {
		s, err = parseSigned(text)
	}
	if err == nil {
		c, err = s.Open()
	}
	return s, c, err
}
