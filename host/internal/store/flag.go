package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// An agent's flag is one word that can be read and changed without the agent's lock. On PostgreSQL it is a row.
// In a folder it is a file, changed in place so that a full disk is no obstacle, which also bears a label.

// ErrNoFlag says that an agent's flag is missing.
var ErrNoFlag = errors.New("the flag is missing")

// flagWidth is the length of a flag file's first line, which never changes.
const flagWidth = 15

// plainFile means nothing to a regular file, but spares package os the four system calls with which it would set the flag and
// clear it again. That matters for the files that are opened at every commit.
const plainFile = syscall.O_NONBLOCK

// Flag reads the agent's flag.
func (s *Store) Flag(ctx context.Context, agent string) (string, error) {
	return s.db.readFlag(ctx, fold(agent))
}

// SetFlag changes the agent's flag, durably and without waiting for any writer.
func (s *Store) SetFlag(ctx context.Context, agent, word string) error {
	return s.explain(s.db.setFlag(ctx, fold(agent), word))
}

// Flag returns the agent's flag as it was at some moment of this transaction.
func (tx *Tx) Flag() (word string, err error) {
	key := fold(tx.agent)
	word, read := tx.flags[key]
	if !read {
		if word, err = tx.store.db.readFlag(tx.ctx, key); err != nil {
			return "", err
		}
		if tx.flags == nil {
			tx.flags = map[string]string{}
		}
		tx.flags[key] = word
	}
	if word == "" {
		return "", ErrNoFlag
	}
	return word, nil
}

// MakeFlag gives the agent a flag, unless it has one. The label is what FlagFolder.Labels will show.
func (tx *Tx) MakeFlag(word, label string) error {
	return tx.store.explain(tx.store.db.makeFlag(tx, word, label))
}

// FlagFolder reaches the flags of the store in a folder without opening its database.
type FlagFolder string

// Labels returns the label of every flag that can be read.
func (dir FlagFolder) Labels() []string {
	folder := filepath.Join(string(dir), agentsFolder)
	entries, _ := os.ReadDir(folder)
	var labels []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".flag" {
			continue
		}
		if text, err := os.ReadFile(filepath.Join(folder, entry.Name())); err == nil {
			_, label, _ := strings.Cut(string(text), "\n")
			labels = append(labels, label)
		}
	}
	return labels
}

// Set changes an agent's flag.
func (dir FlagFolder) Set(agent, word string) error {
	path := agentFile(string(dir), agent, "flag")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(flagLine(word))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		// A file system that copies on write may have no room even for this. A missing flag stops the agent too.
		_ = os.Remove(path)
	}
	return err
}

func flagLine(word string) string { return fmt.Sprintf("%-*s\n", flagWidth, word) }

func (dir FlagFolder) setFlag(_ context.Context, agent, word string) error {
	return dir.Set(agent, word)
}

func (dir FlagFolder) readFlag(_ context.Context, agent string) (string, error) {
	file, err := os.OpenFile(agentFile(string(dir), agent, "flag"), os.O_RDONLY|plainFile, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %w", ErrNoFlag, err)
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	var line [flagWidth]byte
	n, err := file.Read(line[:])
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name(), err)
	}
	return strings.TrimSpace(string(line[:n])), nil
}

func (dir FlagFolder) makeFlag(tx *Tx, word, label string) error {
	return CreateFile(agentFile(string(dir), tx.agent, "flag"), []byte(flagLine(word)+label))
}

// CreateFile makes a private file, whole and durably, unless there is one already.
func CreateFile(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Windows cannot, and need not
		folder.Close()
	}
	return nil
}
