package bind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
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
	// shape is what the whole file must hold, if the program or the host file says.
	shape hostfile.Shape
	// barring holds the fields by which the file bars.
	barring []hostfile.Shape
	// typesColumn says that `types` names a column, so that a table has a header.
	typesColumn bool
	// ownLog says that the agent appends to the file, which so starts as an empty list.
	ownLog bool
	last   atomic.Pointer[fileContent]
}

func (s *Set) fileSensor(b *hostfile.Binding) *fileSensor {
	f := &fileSensor{
		sandbox: s.sandbox, path: b.Path, table: input.SensorLayout(s.host, b, s.program),
		typesColumn: len(b.Cells.Types) > 0, ownLog: s.host.AppendsTo(b.Name),
	}
	for _, shape := range s.shapes[b.Name] {
		if shape.Field == "" {
			f.shape = shape
			f.shape.Headings = append(slices.Clip(shape.Headings), b.Name)
		} else if shape.Bars && !f.ownLog {
			f.barring = append(f.barring, shape)
		}
	}
	return f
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
		if strings.EqualFold(filepath.Ext(f.path), ".jsonl") && (f.shape.Type != value.TypeList || f.ownLog) {
			return value.List(), nil
		}
		return value.Value{}, nil
	}
	settled := time.Since(info.ModTime()) > settleTime && info.Size() > 0 // a file of /proc has no size, and changes unstamped
	content, err := f.parse(file)
	r.foundEmptyFile = err == nil && !content.Defined() // as a table of nothing but separators is
	if err == nil && content.Defined() && settled && !strings.HasPrefix(f.path, "/sys/") {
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
// A list of values has the cells in place of the records.
func (f *fileSensor) parse(file *os.File) (value.Value, error) {
	name := filepath.Base(file.Name())
	extension := strings.ToLower(filepath.Ext(name))
	isList, isTable := f.shape.Type == value.TypeList, extension == ".csv" || extension == ".tsv"
	var content value.Value
	var err error
	switch {
	case isTable && (!isList || f.typesColumn):
		content, err = records(file, f.table)
	case extension == ".jsonl" && !isList:
		content, err = records(file, input.Layout{KeepOthers: true, Sensor: f.table.Sensor, Conventions: f.table.Conventions})
	default:
		content, err = f.parseWhole(file, extension)
		if err != nil {
			err = fmt.Errorf("%s: %w", name, f.table.WithEncodingAdvice(err))
		}
	}
	if err != nil {
		return content, err
	}
	if !isList {
		return content, f.checkBarringFields(content, name)
	}
	content, err = cellsOf(content)
	if err == nil && f.shape.Bars && extension != ".json" && extension != ".jsonl" {
		err = checkNoComments(content)
	}
	if err == nil && f.shape.Bars && !f.ownLog {
		err = checkPlainlySpelled(content, f.shape)
	}
	if err != nil {
		return value.Value{}, fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

func (f *fileSensor) checkBarringFields(content value.Value, name string) error {
	for _, shape := range f.barring {
		if err := checkPlainlySpelled(shape.In(content), shape); err != nil {
			return fmt.Errorf("%s, `%s`: %w", name, shape.Field, err)
		}
	}
	return nil
}

func (f *fileSensor) parseWhole(file *os.File, extension string) (value.Value, error) {
	if err := f.table.CheckEncoding(file); err != nil {
		return value.Value{}, err
	}
	text, err := io.ReadAll(io.LimitReader(f.table.Decoder(file), value.MaxBytes+1))
	switch {
	case err != nil:
		return value.Value{}, err
	case len(text) > value.MaxBytes:
		return value.Value{}, value.ErrTooLarge
	case !input.IsText(text, f.table.Encoding != nil):
		return value.Value{}, input.ErrNotUTF8
	case (extension == ".csv" || extension == ".tsv") && startsLikeDocument(string(text)):
		return value.Value{}, errDocument
	case extension == ".csv" || extension == ".tsv":
		return input.OneColumn(text, input.Header{Names: f.shape.Headings, Likely: !f.shape.Bars})
	case extension == ".jsonl":
		return jsonLines(text)
	case extension == ".json":
		return value.ParseJSON(text)
	}
	return f.parseText(text)
}

// parseText takes a text for JSON if it is that, unless `types` says otherwise. A list of one line, such as 42, is JSON too.
func (f *fileSensor) parseText(text []byte) (value.Value, error) {
	plain := strings.TrimSpace(string(text))
	content, err := value.ParseJSON(text)
	isJSON := err == nil && (!f.shape.Declared || f.shape.Type == value.TypeList && hasParts(content))
	switch {
	case isJSON || errors.Is(err, value.ErrTooLarge):
		return content, err
	case f.shape.Declared && strings.ContainsRune(plain, 0):
		return value.Value{}, input.ErrNotUTF8
	case plain == "":
		return value.Value{}, nil
	case f.shape.Type != value.TypeList:
		return value.String(plain), nil
	case !f.shape.Declared:
		return value.Value{}, errors.New(`it is a text file; give the sensor types = "List" for its lines, or types = "String"`)
	case startsLikeDocument(plain):
		return value.Value{}, errDocument
	}
	return input.Lines(plain), nil
}

var errDocument = errors.New("it starts like a web page or JSON, and is no list with one value a line")

// startsLikeDocument recognises what a download that failed leaves in place of a list. A GUID in braces is a value.
func startsLikeDocument(text string) bool {
	text = strings.TrimSpace(text)
	afterBrace, inBraces := strings.CutPrefix(text, "{")
	isObject := inBraces && strings.IndexAny(strings.TrimSpace(afterBrace), `"'}`) == 0
	return isObject || strings.HasPrefix(text, "<") || strings.HasPrefix(text, `["`)
}

// jsonLines reads a value from each line that has text on it. A whole list gets saved under such a name too.
func jsonLines(text []byte) (value.Value, error) {
	if list, err := value.ParseJSON(text); err == nil && list.Kind() == value.KindList {
		return list, nil
	}
	var items []value.Value
	for i, line := range input.Lines(string(text)).Items() {
		item, err := value.ParseJSON([]byte(line.Str()))
		if err != nil {
			return value.Value{}, fmt.Errorf("value %d: %w", i+1, err)
		}
		items = append(items, item)
	}
	if items == nil {
		return value.Value{}, nil
	}
	return value.List(items...), nil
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
