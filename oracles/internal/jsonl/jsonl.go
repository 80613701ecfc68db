// Package jsonl reads the JSON Lines files that people write for oracles: scripts and cases.
package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Read hands each entry to take, and stops at the first error, to which it adds the place.
// The entries stand one on a line, or else in one list or indented, as an editor or jq saves them.
func Read(path string, take func(line int, entry value.Value) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(source.Decoder(file))
	if err != nil {
		return err
	}
	text = []byte(source.OfText(path, string(text)).Text) // with one kind of line end
	read := readLines
	if spansLines().Match(text) {
		read = readValues
	}
	line, err := read(text, take)
	if err != nil {
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return nil
}

// spansLines matches the start of a list of objects, or a brace that is alone on its line.
var spansLines = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(\[\s*[{\]]|\{[ \t]*[\r\n])`) })

// readLines returns the line of its error, as readValues does.
func readLines(text []byte, take func(line int, entry value.Value) error) (number int, err error) {
	for line := range bytes.Lines(text) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if len(line) > value.MaxBytes {
			return number, fmt.Errorf("the line is longer than the limit of %d MiB", value.MaxBytes>>20)
		}
		entry, err := value.ParseJSON(bytes.TrimRight(line, "\r\n"))
		if err != nil {
			return number, fmt.Errorf("each line must be one whole JSON object: %w", err)
		}
		if err := take(number, entry); err != nil {
			return number, err
		}
	}
	return number, nil
}

// readValues reads the elements of a list, or values that follow one another.
func readValues(text []byte, take func(line int, entry value.Value) error) (line int, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	isList := bytes.HasPrefix(bytes.TrimSpace(text), []byte("["))
	if isList {
		_, err = decoder.Token()
	}
	line, counted := 1, 0
	moveToNext := func() {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], ", \t\r\n")
		line += bytes.Count(text[counted:len(text)-len(rest)], []byte("\n"))
		counted = len(text) - len(rest)
	}
	for err == nil && decoder.More() {
		moveToNext()
		err = takeNext(decoder, line, take)
	}
	if err != nil {
		return line, err
	}
	moveToNext()
	switch rest := string(bytes.TrimSpace(text[counted:])); {
	case isList && rest == "":
		return line, errors.New("the file is cut short: its list is not closed")
	case isList && rest != "]" || !isList && rest != "":
		return line, errors.New("text follows the last entry")
	}
	return line, nil
}

func takeNext(decoder *json.Decoder, line int, take func(line int, entry value.Value) error) error {
	var written json.RawMessage
	if err := decoder.Decode(&written); err != nil {
		return fmt.Errorf("the entry that starts here is not valid JSON: %w", err)
	}
	entry, err := value.ParseJSON(written)
	if err != nil {
		return err
	}
	return take(line, entry)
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
