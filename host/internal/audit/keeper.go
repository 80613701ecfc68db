package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentl-dev/agentl/host/internal/store"
)

const (
	// signWithin is how long a commit that left the AgentState as it was may go without a checkpoint.
	signWithin = 100 * time.Millisecond
	// lockWait is how long a checkpoint's lock is waited for where there will be no later chance.
	lockWait = 2 * time.Second
	// checkpointSize is the file's fixed size, so that rewriting it needs no room.
	checkpointSize = 1024
)

// keeper writes a store's checkpoints. It signs before Update returns if money moved or the agent ended,
// and otherwise within signWithin, since a signature costs as much as a fifth of a commit.
//
// A file is rewritten in place and is not synced: it is written after its commit, so after a crash it can only be too old.
type keeper struct {
	store *store.Store

	mu     sync.Mutex
	chains map[string]*kept
	timer  *time.Timer
}

// kept is what this process knows of a chain that it has checked against its checkpoint.
type kept struct {
	key     *key // nil on a machine that cannot sign
	tip     tip  // the last that it committed
	due     bool
	failure error
}

func keeperOf(s *store.Store) *keeper {
	return store.Attached(s, func(s *store.Store) *keeper { return &keeper{store: s, chains: map[string]*kept{}} })
}

func checkpointFile(s *store.Store, agent string) string { return s.AgentFile(agent, "checkpoint") }

// known returns what the chain must still hold, if this process has written to it.
func (k *keeper) known(agent string) (chain kept, ok bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if found, ok := k.chains[agent]; ok {
		return *found, true
	}
	return chain, false
}

// retry makes a checkpoint that could not be written stop the next commit, unless it can be written now.
func (k *keeper) retry(agent string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	chain := k.chains[agent]
	if chain == nil || chain.failure == nil {
		return nil
	}
	k.write(agent, chain, 0)
	return chain.failure
}

func (k *keeper) committed(agent string, t tip) {
	k.mu.Lock()
	defer k.mu.Unlock()
	chain := k.chains[agent]
	if chain == nil {
		chain = &kept{}
		k.chains[agent] = chain
	}
	urgent := t.AgentState != chain.tip.AgentState
	chain.key, chain.tip, chain.due = t.key, t, t.key != nil
	if urgent {
		k.write(agent, chain, 0)
	}
	k.schedule(chain)
}

func (k *keeper) schedule(chain *kept) {
	if chain.due && k.timer == nil {
		k.timer = time.AfterFunc(signWithin, k.writeDue)
	}
}

func (k *keeper) writeDue() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer = nil
	for agent, chain := range k.chains {
		k.write(agent, chain, 0)
		k.schedule(chain)
	}
}

// Close writes the checkpoints that are due.
func (k *keeper) Close() (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.timer != nil {
		k.timer.Stop()
	}
	for agent, chain := range k.chains {
		k.write(agent, chain, lockWait)
		err = errors.Join(err, chain.failure)
	}
	clear(k.chains)
	return err
}

// write leaves the checkpoint due if another process has its lock.
func (k *keeper) write(agent string, chain *kept, wait time.Duration) {
	if !chain.due {
		return
	}
	signed, err := chain.key.sign(chain.tip.checkpoint(agent))
	if err == nil {
		err = k.store.Sync()
	}
	if err == nil {
		err = withLock(k.store, agent, wait, func() error { return advance(checkpointFile(k.store, agent), signed, chain.tip.Number) })
	}
	switch {
	case err == nil:
		chain.due, chain.failure = false, nil
	case !errors.Is(err, errLocked):
		chain.failure = fmt.Errorf("the checkpoint of `%s` cannot be written: %w", agent, err)
	}
}

var errLocked = errors.New("another process is writing the checkpoint")

func withLock(s *store.Store, agent string, wait time.Duration, fn func() error) error {
	lock := flock.New(s.AgentFile(agent, "lock"))
	locked, err := lock.TryLock()
	if !locked && err == nil && wait > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), wait)
		defer cancel()
		locked, _ = lock.TryLockContext(ctx, time.Millisecond)
	}
	if err != nil {
		return err
	} else if !locked {
		return errLocked
	}
	defer lock.Close()
	return fn()
}

// advance replaces a checkpoint, unless another process has written a later one.
func advance(path string, signed Signed, records int64) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	var old [checkpointSize]byte
	n, err := file.Read(old[:])
	if errors.Is(err, io.EOF) {
		err = nil // the file is new
	}
	if err == nil && claimedRecords(old[:n]) <= records {
		_, err = file.WriteAt(padded(signed), 0)
	}
	return errors.Join(err, file.Close())
}

// claimedRecords is 0 for what is no checkpoint.
func claimedRecords(text []byte) int64 {
	signed, _ := parseSigned(text)
	claimed, _ := signed.claim()
	return claimed.Records
}

func padded(signed Signed) []byte {
	line := bytes.TrimSpace(signed.Line())
	return append(append(line, bytes.Repeat([]byte{' '}, max(0, checkpointSize-1-len(line)))...), '\n')
}

// Kept returns the checkpoint that this machine keeps for an agent. Its error is fs.ErrNotExist if there is none.
func Kept(s *store.Store, agent string) (signed Signed, c Checkpoint, err error) {
	read := func() error {
		text, err := os.ReadFile(checkpointFile(s, agent))
		if err == nil {
			signed, c, err = ReadSigned(bytes.NewReader(text))
		}
		return err
	}
	// Only a reading that went wrong needs the lock: it may have met a write half done.
	if err = read(); err != nil && !errors.Is(err, os.ErrNotExist) && withLock(s, agent, lockWait, read) == nil {
		err = nil
	}
	return signed, c, err
}
