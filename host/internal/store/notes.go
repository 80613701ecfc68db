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
type Notes struct{ agent, path string }

// Notes returns the agent's file of notes on a topic.
func (tx *Tx) Notes(topic string) Notes {
	return Notes{agent: tx.agent, path: tx.store.AgentFile(tx.agent, topic)}
}

// Add appends a line. It may be cut short by a crash or a full disk, so a reader must be able to tell a whole one.
func (n Notes) Add(line string) error {
	file, err := os.OpenFile(n.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		// The line's end comes first, so that a write which was cut short spoils no later one.
		_, err = file.WriteString("\n" + line)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("noting an act of `%s` outside the database: %w", n.agent, err)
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
