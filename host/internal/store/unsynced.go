package store

import (
	"context"
	"errors"
	"os"
	"runtime"
)

// UpdateUnsynced is Update for a write that must outlast the process, and may be lost in a power cut. In a folder, and with nobody
// to share a commit with, it returns without waiting for the disk. The next synced commit of any process covers it, as does Sync.
func (s *Store) UpdateUnsynced(ctx context.Context, agent string, fn func(*Tx) error) error {
	return s.write(ctx, &request{agents: []string{agent}, fn: fn, unsynced: true})
}

// Sync puts on disk what this process's UpdateUnsynced has left off it.
// It must come before anything outside the database vouches for a commit of this process.
func (s *Store) Sync() error {
	db, inFolder := s.db.(*sqliteDB)
	if !inFolder {
		return nil
	}
	db.syncing.Lock()
	defer db.syncing.Unlock()
	if !db.behind.Swap(false) {
		return nil
	}
	err := db.syncLog()
	if err != nil {
		db.behind.Store(true)
	}
	return s.explain(err)
}

// SyncAll is Sync for the commits of every process. It must come after reading, and before vouching for what was read.
func (s *Store) SyncAll() error {
	db, inFolder := s.db.(*sqliteDB)
	if !inFolder {
		return nil
	}
	return s.explain(db.syncLog())
}

// syncLog is all that it takes, since SQLite syncs whatever it moves out of the log.
func (db *sqliteDB) syncLog() error {
	access := os.O_RDONLY // an auditor may have no other
	if runtime.GOOS == "windows" {
		access = os.O_RDWR // it syncs no file without that
	}
	// SQLite holds no lock on its log that closing this file could release.
	log, err := os.OpenFile(db.logPath, access, 0)
	if err != nil {
		return err
	}
	return errors.Join(log.Sync(), log.Close())
}

// chooseSync says whether the leader's next commit may skip its sync. It returns what must follow such a commit, or nil if it
// will be synced.
func (s *Store) chooseSync(maySkip bool) (afterCommit func()) {
	db, inFolder := s.db.(*sqliteDB)
	if !inFolder {
		return nil
	}
	db.skipNext = maySkip
	if !maySkip {
		return nil
	}
	return func() { db.behind.Store(true) }
}

// applySync tells the writer's connection of that choice, which SQLite takes only between transactions.
func (db *sqliteDB) applySync(ctx context.Context) error {
	if db.writer == nil || db.skipNext == db.skips {
		return nil
	}
	setting := "PRAGMA synchronous = FULL"
	if db.skipNext {
		setting = "PRAGMA synchronous = NORMAL"
	}
	if err := db.writer.script(ctx, setting); err != nil {
		return err
	}
	db.skips = db.skipNext
	return nil
}
