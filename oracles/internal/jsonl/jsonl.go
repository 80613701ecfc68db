// Package jsonl reads the JSON Lines files that people write for oracles: scripts and cases.
package jsonl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Read hands each line that is not blank to take, and stops at the first error, to which it adds the place.
func Read(path string, take func(line int, entry value.Value) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(source.Decoder(file))
	lines.Buffer(nil, value.MaxBytes)
	number := 1
	for ; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		entry, err := value.ParseJSON(lines.Bytes())
		if err != nil {
			return fmt.Errorf("%s:%d: each line must be one whole JSON object: %w", path, number, err)
		}
		if err := take(number, entry); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%s:%d: the line is longer than the limit of %d MiB", path, number, value.MaxBytes>>20)
	}
	return lines.Err()
}

// Only demands an object with no other members than the given ones, so that a misspelt one is not lost.
func Only(entry value.Value, names ...string) error {
	known := `"` + strings.Join(names, `", "`) + `"`
	if entry.Kind() != value.KindRecord {
		return fmt.Errorf("expected an object with the members %s", known)
	}
	for _, field := range entry.Fields() {
		if !slices.Contains(names, field.Name) {
			return fmt.Errorf("unknown member %q; the members are %s", field.Name, known)
		}
	}
	return nil
}
