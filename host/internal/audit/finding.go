package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// Only a full check finds a fault in the middle of a chain, so what it found is kept for those who read less.
// That is a file beside the agent's checkpoint: whoever can edit the database's rows cannot take the warning away with them.

// Subject is what a full check has read. It is also the extension of the file.
type Subject string

// The subjects.
const (
	OfChain  Subject = "chain-fault"
	OfLedger Subject = "ledger-fault"
)

// Finding is the fault that the latest full check on this machine found.
type Finding struct {
	Fault
	Found time.Time `json:"found"`
}

// KeepFinding replaces the last finding. A nil fault says that the check has passed.
func KeepFinding(s *store.Store, agent string, subject Subject, fault *Fault) error {
	path := s.AgentFile(agent, string(subject))
	if fault == nil {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return os.Remove(path)
	}
	text, err := json.Marshal(Finding{Fault: *fault, Found: s.Now()})
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// LastFinding is nil unless the latest full check failed. A file that cannot be read still says that much.
func LastFinding(s *store.Store, agent string, subject Subject) *Finding {
	text, err := os.ReadFile(s.AgentFile(agent, string(subject)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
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
