package store

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Notes are lines in a file beside an agent's checkpoint. They outlive a restore of the database, and only a recovery
// reads them. The file is not synced, so a commit's notes cost one write.
type Notes struct {
	session      *session
	agent, topic string
}

// Notes returns the agent's file of notes on a topic. It is valid until the transaction's AfterCommit functions have run.
func (tx *Tx) Notes(topic string) Notes {
	return Notes{session: tx.session, agent: tx.agent, topic: topic}
}

// Add appends a line, by the time that the transaction commits or, from an AfterCommit function, by the time that Update returns.
// It may be cut short by a crash or a full disk, so a reader must be able to tell a whole one.
func (n Notes) Add(line string) error {
	file, err := n.session.openNotes(n)
	if err != nil {
		return err
	}
	file.unwritten = append(file.unwritten, line)
	return nil
}

// noteFile is a file of notes that a transaction has open. Those who share a commit also share the opening and the write.
type noteFile struct {
	Notes
	file      *os.File
	unwritten []string
}

func (s *session) openNotes(n Notes) (*noteFile, error) {
	for _, open := range s.notes {
		if open.Notes == n {
			return open, nil
		}
	}
	file, err := os.OpenFile(n.path(), os.O_WRONLY|os.O_APPEND|os.O_CREATE|plainFile, 0o600)
	if err != nil {
		return nil, n.explain(err)
	}
	// The empty line puts a line's end first, so that a write which was cut short spoils no later one.
	opened := &noteFile{Notes: n, file: file, unwritten: []string{""}}
	s.notes = append(s.notes, opened)
	return opened, nil
}

// writeNotes writes the notes that have gathered, and closes their files.
func (s *session) writeNotes() (failure error) {
	for _, open := range s.notes {
		_, err := open.file.WriteString(strings.Join(open.unwritten, "\n"))
		err = errors.Join(err, open.file.Close())
		if err != nil {
			failure = open.explain(err)
		}
	}
	s.notes = nil
	return failure
}

func (n Notes) path() string { return n.session.store.AgentFile(n.agent, n.topic) }

func (n Notes) explain(err error) error {
	return fmt.Errorf("noting an act of `%s` outside the database: %w", n.agent, err)
}

// Each calls fn with every line, the oldest first.
func (n Notes) Each(fn func(line string)) error {
	if err := n.session.writeNotes(); err != nil {
		n.session.broken = err // others who share the commit may have lost a note
		return err
	}
	file, err := os.Open(n.path())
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
