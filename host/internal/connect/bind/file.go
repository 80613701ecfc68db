package bind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// fileSensor parses its file again only when that has changed, so that a large one costs a batch little.
type fileSensor struct {
	sandbox *sandbox.Sandbox
	path    string
	table   input.Layout
	last    atomic.Pointer[fileContent]
}

type fileContent struct {
	info    os.FileInfo
	content value.Value
}

// settleTime is more than any file system's step in time. A younger file could change again and keep its stamp.
const settleTime = 3 * time.Second

func (f *fileSensor) read(_ context.Context, r *request) gate.Result {
	content, err := f.content(r)
	if err != nil {
		return neverLeft(err)
	}
	return gate.Result{Ending: gate.Done, Outputs: content}
}

func (f *fileSensor) content(r *request) (value.Value, error) {
	file, err := f.sandbox.OpenFile(f.path, os.O_RDONLY)
	if err != nil {
		return value.Value{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch last := f.last.Load(); {
	case err != nil:
		return value.Value{}, err
	case !info.Mode().IsRegular():
		return value.Value{}, fmt.Errorf("%s is not a plain file", info.Name())
	case info.Size() > value.MaxBytes:
		return value.Value{}, fmt.Errorf("%s: %w", info.Name(), value.ErrTooLarge)
	case last != nil && os.SameFile(last.info, info) && last.info.Size() == info.Size() && last.info.ModTime().Equal(info.ModTime()):
		return last.content, nil
	}
	if isBlank(file) {
		r.foundEmptyFile = true
		if strings.EqualFold(filepath.Ext(f.path), ".jsonl") {
			return value.List(), nil
		}
		return value.Value{}, nil
	}
	settled := time.Since(info.ModTime()) > settleTime && info.Size() > 0 // a file of /proc has no size, and changes unstamped
	content, err := f.parse(file)
	if err == nil && settled && !strings.HasPrefix(f.path, "/sys/") {
		f.last.Store(&fileContent{info: info, content: content})
	}
	return content, err
}

// isBlank reports whether a file holds nothing but what an editor leaves in an empty one. It does not move the file's offset.
func isBlank(file *os.File) bool {
	const longest = 4096
	text, err := io.ReadAll(source.Decoder(io.NewSectionReader(file, 0, longest)))
	if err != nil || strings.TrimSpace(string(text)) != "" {
		return false
	}
	_, err = file.ReadAt(make([]byte, 1), longest)
	return errors.Is(err, io.EOF)
}

// parse reads a table or JSON Lines as a list of records, and any other file as JSON or, unless it is named .json, as text.
func (f *fileSensor) parse(file *os.File) (value.Value, error) {
	name := filepath.Base(file.Name())
	extension := strings.ToLower(filepath.Ext(name))
	switch extension {
	case ".csv", ".tsv":
		return records(file, f.table)
	case ".jsonl":
		return records(file, input.Layout{KeepOthers: true})
	}
	text, err := io.ReadAll(io.LimitReader(source.Decoder(file), value.MaxBytes+1))
	if err != nil {
		return value.Value{}, err
	}
	content, err := value.ParseJSON(text)
	switch plain := strings.TrimSpace(string(text)); {
	case err == nil:
		return content, nil
	case extension == ".json" || errors.Is(err, value.ErrTooLarge):
		return value.Value{}, fmt.Errorf("%s: %w", name, err)
	case !utf8.ValidString(plain):
		return value.Value{}, fmt.Errorf("%s is not UTF-8", name)
	case plain == "":
		return value.Value{}, nil
	default:
		return value.String(plain), nil
	}
}

func records(file *os.File, layout input.Layout) (value.Value, error) {
	reader, err := input.Read(file, layout)
	var items []value.Value
	var recorded []byte // a table's rows each repeat its header there
	for err == nil {
		var record input.Record
		if record, err = reader.Next(); err == nil {
			items, err = append(items, record.Value), record.Err
			recorded = append(value.AppendJSON(recorded, record.Value), ',')
		}
		if len(recorded) > value.MaxBytes {
			err = fmt.Errorf("%s, as JSON: %w", filepath.Base(file.Name()), value.ErrTooLarge)
		}
	}
	if !errors.Is(err, io.EOF) {
		return value.Value{}, err
	}
	return value.List(items...), nil
}
