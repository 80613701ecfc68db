package audit

import "github.com/agentl-dev/agentl/host/internal/store"

// Marks are the numbers of the latest records that say whether an agent may act and who owns it. Each is 0 if there is none.
// They are part of every checkpoint, so that neither a restore nor an edited row takes back a pause or a rotation.
type Marks struct {
	LastPause    int64 `json:"last_pause,omitempty"`
	LastResume   int64 `json:"last_resume,omitempty"`
	LastRotation int64 `json:"last_rotation,omitempty"`
	// NewOwner is the fingerprint of the key to which that rotation handed the agent.
	NewOwner string `json:"new_owner,omitempty"`
}

// MarksOf returns the agent's marks. They come with the head of the chain, so they cost a writer no statement.
func MarksOf(tx *store.Tx) (Marks, error) {
	t, err := tips.Get(tx)
	return t.Marks, err
}

// Mark changes the agent's marks. The checkpoint is signed before the transaction's Update returns.
func Mark(tx *store.Tx, change func(*Marks)) error {
	return amend(tx, func(s *AgentState) { change(&s.Marks) })
}

// catchUp takes from a checkpoint the marks that are later than these.
func (m *Marks) catchUp(vouched Marks) {
	m.LastPause = max(m.LastPause, vouched.LastPause)
	m.LastResume = max(m.LastResume, vouched.LastResume)
	if vouched.LastRotation >= m.LastRotation {
		m.LastRotation, m.NewOwner = vouched.LastRotation, vouched.NewOwner
	}
}

// dropBeyond drops marks that lie past the end of the chain. Only an edit makes one, and it would hide every later mark.
func (m *Marks) dropBeyond(head int64) {
	if max(m.LastPause, m.LastResume, m.LastRotation) > head {
		*m = Marks{}
	}
}

// LastOfRun returns the number of a run's latest record, or 0. It reads only an index.
func LastOfRun(tx *store.Tx, run string) (int64, error) {
	number, _, err := store.Find[int64](tx, `SELECT number FROM audit_records WHERE agent = $1 AND run = $2
		ORDER BY run DESC, number DESC LIMIT 1`, tx.Agent(), run)
	return number, err
}
