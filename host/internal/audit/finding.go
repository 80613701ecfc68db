package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Only a full check finds a fault in the middle of a chain, so what it found is kept for those who read less.
// It is kept twice. A row tells every machine that shares the store. A file beside the agent's checkpoint tells this one,
// so that whoever can edit the database's rows cannot take the warning away with them.

// Subject is what a full check has read. It is also the extension of the file.
type Subject string

// The subjects.
const (
	OfChain  Subject = "chain-fault"
	OfLedger Subject = "ledger-fault"
)

// Finding is the fault that the latest full check found.
type Finding struct {
	Fault
	Found time.Time `json:"found"`
}

// KeepFinding replaces the last finding. A nil fault says that the check has passed.
func KeepFinding(ctx context.Context, s *store.Store, agent string, subject Subject, fault *Fault) error {
	if fault == nil {
		return dropFinding(ctx, s, agent, subject)
	}
	text, err := json.Marshal(Finding{Fault: *fault, Found: s.Now()})
	if err != nil {
		return err
	}
	fileErr := os.WriteFile(s.AgentFile(agent, string(subject)), text, 0o600)
	rowErr := s.Update(ctx, agent, func(tx *store.Tx) error {
		tx.Queue(`INSERT INTO audit_findings (agent, subject, finding) VALUES ($1, $2, $3)
			ON CONFLICT (agent, subject) DO UPDATE SET finding = $3`, tx.Agent(), subject, text)
		return nil
	})
	return errors.Join(fileErr, rowErr)
}

// dropFinding writes only if there is one, since a store that is checked may be read-only.
func dropFinding(ctx context.Context, s *store.Store, agent string, subject Subject) error {
	path := s.AgentFile(agent, string(subject))
	if _, err := os.Stat(path); err == nil {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	shared, err := store.Read(ctx, s, agent, func(tx *store.Tx) ([]byte, error) { return sharedFinding(tx, subject) })
	if err != nil || shared == nil {
		return err
	}
	return s.Update(ctx, agent, func(tx *store.Tx) error {
		tx.Queue(`DELETE FROM audit_findings WHERE agent = $1 AND subject = $2`, tx.Agent(), subject)
		return nil
	})
}

func sharedFinding(tx *store.Tx, subject Subject) ([]byte, error) {
	text, _, err := store.Find[[]byte](tx, `SELECT finding FROM audit_findings WHERE agent = $1 AND subject = $2`, tx.Agent(), subject)
	return text, err
}

// LastFinding is nil unless the latest full check failed, or the latest on this machine. One that cannot be read still says that much.
func LastFinding(tx *store.Tx, subject Subject) *Finding {
	text, err := os.ReadFile(tx.Store().AgentFile(tx.Agent(), string(subject)))
	if errors.Is(err, fs.ErrNotExist) {
		text, err = sharedFinding(tx, subject)
		if text == nil { // also if the store cannot be read, which is no failed check
			return nil
		}
	}
	finding := new(Finding)
	if err == nil {
		err = json.Unmarshal(text, finding)
	}
	if err != nil {
		finding.Problem = fmt.Sprintf("what the last check found cannot be read: %v", err)
	}
	return finding
}
