package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/store"
)

// A hash chain alone cannot show that its last records are gone, as they are after an older database is restored. So a signed
// checkpoint of its end is kept in a file outside the database (keeper.go). Before a process first appends to a chain, it checks
// that the chain holds the checkpoint's record. After that it checks for its own last record, whenever another has written.
// A chain that fails is refused, and with it every action of the agent, until the owner records the gap through Reopen.

// BehindError says that a store does not hold what its checkpoint vouches for, or that this cannot be known.
type BehindError struct {
	Agent string
	Fault
}

func (e *BehindError) Error() string {
	return fmt.Sprintf("the store is refused for `%s`: %s; "+
		"if it was restored from a backup, the owner's `agentl audit recover %s` records the gap",
		e.Agent, e.Problem, e.Agent)
}

// tip is what the next checkpoint will say.
type tip struct {
	Head
	AgentState
	key *key
}

var (
	tips = store.Hot[tip]{Load: loadTip, Save: saveTip}
	// agentStates exists so that a commit writes the row once, and only if it changed. It is never read.
	agentStates = store.Hot[AgentState]{Save: saveAgentState}
)

// storedLink is what a checkpoint is held against.
type storedLink struct {
	Hash   Hash
	Format int
}

// readTip also looks one record up, in the same round trip.
func readTip(tx *store.Tx, number int64) (tip, storedLink, error) {
	row, _, err := store.Find[struct {
		Tip  tip
		Link storedLink
	}](tx, `SELECT r.number, r.time, r.hash, r.format, s.ended, s.balance, s.spent_today, s.spent_total, s.violations,
			s.last_pause, s.last_resume, s.last_rotation, s.new_owner, vouched.hash, vouched.format
		FROM (SELECT number, time, hash, format FROM audit_records WHERE agent = $1 ORDER BY number DESC LIMIT 1) r
		LEFT JOIN audit_standing s ON s.agent = $1
		LEFT JOIN audit_records vouched ON vouched.agent = $1 AND vouched.number = $2`, tx.Agent(), number)
	row.Tip.dropBeyond(row.Tip.Number)
	return row.Tip, row.Link, err
}

// loadTip refuses a writer a chain that has lost records: those in the checkpoint, or those that this process wrote.
func loadTip(tx *store.Tx) (tip, error) {
	if !tx.Writable() {
		t, _, err := readTip(tx, 0)
		return t, err
	}
	chain, known := keeperOf(tx.Store()).known(tx.Agent())
	if !known {
		return admit(tx)
	}
	t, err := tipHolding(tx, chain.tip.checkpoint(tx.Agent()))
	t.key = chain.key
	return t, err
}

// admit checks a chain that this process has not written to yet.
func admit(tx *store.Tx) (tip, error) {
	s, agent := tx.Store(), tx.Agent()
	k, err := loadKey(tx)
	// An approval or a kill may come from a machine that is not part of the fleet.
	if err != nil && (s.Pool() == nil || !errors.Is(err, ErrNoKey)) {
		return tip{}, err
	}
	signed, c, keptErr := Kept(s, agent)
	t, err := tipAgainst(tx, signed, c, keptErr)
	t.key = k
	if err != nil || k == nil || keptErr == nil {
		return t, err
	}
	// The file comes before the first record, so that a chain without one is never an accident.
	if signed, err = k.sign(Checkpoint{Agent: agent}); err != nil {
		return t, err
	}
	return t, store.CreateFile(checkpointFile(s, agent), padded(signed))
}

// tipAgainst checks the chain against what Kept returned before the transaction could see it, or under its lock.
func tipAgainst(tx *store.Tx, signed Signed, c Checkpoint, keptErr error) (tip, error) {
	public, err := PublicKey(tx)
	if err != nil {
		return tip{}, err
	}
	path := checkpointFile(tx.Store(), tx.Agent())
	refuse := func(problem string) error {
		return &BehindError{Agent: tx.Agent(), Fault: Fault{Problem: "its checkpoint, " + path + ", " + problem}}
	}
	switch {
	case errors.Is(keptErr, fs.ErrNotExist):
		t, _, err := readTip(tx, 0)
		if err == nil && t.Number > 0 && tx.Store().Pool() == nil { // on PostgreSQL, this is a new machine
			err = refuse("is missing")
		}
		return t, err
	case keptErr != nil:
		return tip{}, refuse("cannot be used: " + keptErr.Error())
	case !strings.EqualFold(c.Agent, tx.Agent()):
		return tip{}, refuse("is that of `" + c.Agent + "`")
	}
	t, err := tipHolding(tx, c)
	if err == nil && t.Number > 0 && signed.Key != public {
		err = refuse("is not signed by the store's key")
	}
	return t, err
}

func tipHolding(tx *store.Tx, c Checkpoint) (tip, error) {
	t, vouched, err := readTip(tx, c.Records)
	switch {
	case err != nil:
		return t, err
	case t.Number < c.Records:
		return t, &BehindError{Agent: tx.Agent(), Fault: *lostTail(t.Number, c)}
	case !c.vouchesFor(vouched.Hash, vouched.Format):
		return t, &BehindError{Agent: tx.Agent(), Fault: *rewritten(c)}
	}
	t.catchUp(c.Marks)
	return t, nil
}

func saveTip(tx *store.Tx, t tip) error {
	k, agent := keeperOf(tx.Store()), tx.Agent()
	tx.AfterCommit(func() { k.committed(agent, t) })
	return k.retry(agent)
}

func saveAgentState(tx *store.Tx, s AgentState) error {
	tx.Queue(`INSERT INTO audit_standing
		(agent, ended, balance, spent_today, spent_total, violations, last_pause, last_resume, last_rotation, new_owner)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (agent) DO UPDATE SET ended = $2, balance = $3, spent_today = $4, spent_total = $5, violations = $6,
			last_pause = $7, last_resume = $8, last_rotation = $9, new_owner = $10`,
		tx.Agent(), s.Ended, s.Balance, s.SpentToday, s.SpentTotal, s.Violations, s.LastPause, s.LastResume, s.LastRotation, s.NewOwner)
	return nil
}

// Gap is what a store was found to have lost.
type Gap struct {
	Problem string  `json:"problem"`
	Records int64   `json:"records"`              // that the store still had
	Lost    *Signed `json:"checkpoint,omitempty"` // nil if the checkpoint itself was lost
	// Kept is the state that the checkpoint vouched for, or else the store's own.
	Kept AgentState `json:"kept"`
}

// Reopen lets the transaction append to a chain that is refused, and returns what was wrong, or nil if nothing was.
// The caller must record the gap. Once that is committed, a new checkpoint replaces the old.
// With newKey, a store whose key is not on this machine gets another.
func Reopen(tx *store.Tx, newKey bool) (*Gap, error) {
	s, agent := tx.Store(), tx.Agent()
	var problem string
	k, err := loadKey(tx)
	if errors.Is(err, ErrNoKey) && newKey {
		problem = "the checkpoint key was lost, and the store has a new one"
		if _, err = tx.Exec(`DELETE FROM audit_key`); err == nil {
			k, err = loadKey(tx)
		}
	}
	if err != nil {
		return nil, err
	}
	signed, c, keptErr := Kept(s, agent)
	_, err = tipAgainst(tx, signed, c, keptErr)
	if behind, refused := errors.AsType[*BehindError](err); refused {
		problem = strings.TrimPrefix(problem+"; "+behind.Problem, "; ")
	} else if err != nil || problem == "" {
		return nil, err
	}
	t, _, err := readTip(tx, 0)
	t.key = k
	tips.Set(tx, t)
	gap := &Gap{Problem: problem, Records: t.Number, Kept: t.AgentState}
	if keptErr == nil && strings.EqualFold(c.Agent, agent) {
		gap.Lost, gap.Kept = &signed, c.AgentState
	}
	tx.AfterCommit(func() { os.Remove(checkpointFile(s, agent)) }) // if it stays, so does the refusal
	return gap, err
}
