package store

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Notes are lines in a file beside an agent's checkpoint. They outlive a restore of the database, and only a recovery
// reads them. The file is not synced, so a note costs one write.
type Notes struct {
	session     *session
	agent, path string
}

// Notes returns the agent's file of notes on a topic. It is valid until the transaction's AfterCommit functions have run.
func (tx *Tx) Notes(topic string) Notes {
	return Notes{session: tx.session, agent: tx.agent, path: tx.store.AgentFile(tx.agent, topic)}
}

// Add appends a line. It may be cut short by a crash or a full disk, so a reader must be able to tell a whole one.
func (n Notes) Add(line string) error {
	file, err := n.session.notes.open(n.path)
	if err == nil {
		// The line's end comes first, so that a write which was cut short spoils no later one.
		_, err = file.WriteString("\n" + line)
	}
	if err != nil {
		return fmt.Errorf("noting an act of `%s` outside the database: %w", n.agent, err)
	}
	return nil
}

// noteFiles are the files that a transaction has open, by their paths. Opening one costs several times what a note does,
// so those who share a commit share that too.
type noteFiles map[string]*os.File

func (files *noteFiles) open(path string) (*os.File, error) {
	if file, isOpen := (*files)[path]; isOpen {
		return file, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|plainFile, 0o600)
	if err != nil {
		return nil, err
	}
	if *files == nil {
		*files = noteFiles{}
	}
	(*files)[path] = file
	return file, nil
}

// close must come before the commit, since some file systems report a failed write only then.
func (files noteFiles) close() (err error) {
	for _, file := range files {
		err = errors.Join(err, file.Close())
	}
	clear(files)
	if err != nil {
		return fmt.Errorf("noting an act outside the database: %w", err)
	}
	return nil
}

// Each calls fn with every line, the oldest first.
func (n Notes) Each(fn func(line string)) error {
	file, err := os.Open(n.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	// A power cut can leave a long stretch of zeros.
	const longestLine = 1 << 30
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		fn(lines.Text())
	}
	return lines.Err()
}
