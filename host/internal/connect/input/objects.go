package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/lang/value"
)

// objects reads JSON objects.
type objects struct {
	framer
	layout Layout
	key    []int
	cells  []value.Value
	last   plainRecord
	// lastText is last as it is written, and is valid until the next row.
	lastText []byte
	// above is the latest object that was a record.
	above value.Value
	kinds kindsAbove
}

// openObjects goes by the content rather than the file's name, since lists get saved as .jsonl and lines as .json.
func openObjects(text *bufio.Reader, layout Layout, key []int, namedJSON bool) (rows, error) {
	o := &objects{layout: layout, key: key, cells: make([]value.Value, len(layout.Columns))}
	start, err := firstLine(text)
	if err != nil {
		return nil, err
	}
	switch first := bytes.TrimSpace(start); {
	case bytes.IndexByte(first[:min(len(first), 4)], 0) >= 0:
		return nil, errors.New("this is not text, or is UTF-16 with no byte-order mark; save it as UTF-8")
	case len(first) == 0 && namedJSON:
		return nil, errors.New("the file is empty")
	case opensList(first) || string(first) == "{" || namedJSON && !bytes.HasSuffix(first, []byte("}")):
		o.framer = &bracketFramer{reader: text, line: 1}
	default:
		buffered, _ := text.Peek(text.Buffered())
		o.framer = &lineFramer{lines: lines{text: text, end: lineEnd(buffered)}}
	}
	return o, nil
}

// opensList tells the start of a list of records from a stray line such as [1, 2].
func opensList(line []byte) bool {
	rest, found := bytes.CutPrefix(line, []byte("["))
	rest = bytes.TrimSpace(rest)
	return found && (len(rest) == 0 || rest[0] == '{' || rest[0] == ']')
}

// firstLine looks ahead to the end of the first line with text on it, and waits for no more of a stream than that.
func firstLine(text *bufio.Reader) ([]byte, error) {
	for {
		_, err := text.Peek(text.Buffered() + 1)
		ahead, _ := text.Peek(text.Buffered())
		line, _, ended := bytes.Cut(bytes.TrimLeft(ahead, " \t\r\n"), []byte("\n"))
		if before, after, found := bytes.Cut(line, []byte("\r")); found {
			line, ended = before, ended || len(after) > 0
		}
		if ended || errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
			return line, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (o *objects) convention() convention { return alwaysPoint }

func (o *objects) heading(column string) string { return column }

func (o *objects) latest() untyped { return o.last }

func (o *objects) next() (row, error) {
	text, line, err := o.frame()
	if err != nil {
		return row{}, err
	}
	r := row{line: line, cells: o.cells, fault: errTooLarge}
	if !text.over {
		r.fault = o.fill(&r, text.bytes)
	}
	return r, nil
}

func (o *objects) fill(r *row, text []byte) error {
	if !IsText(text, o.layout.Encoding != nil) {
		return ErrNotUTF8
	}
	object, err := value.ParseJSON(text)
	if placed, ok := errors.AsType[*value.JSONError](err); ok && placed.Line > 1 {
		placed.Line += r.line - 1
	}
	if err != nil {
		return err
	}
	if object.Kind() != value.KindRecord {
		return fmt.Errorf("a record must be a JSON object, and this is of kind %s", object.Kind())
	}
	for i, column := range o.layout.Columns {
		if o.cells[i], err = lookUp(object, column.Name); err != nil {
			return err
		}
	}
	if o.layout.KeepOthers {
		r.others = slices.DeleteFunc(slices.Clone(object.Fields()), func(f value.Field) bool { return o.layout.index(f.Name) >= 0 })
	} else if err := o.checkNotWrapper(object); err != nil {
		return err
	}
	o.last.Value, o.lastText = object, text
	if o.layout.spooled { // it has lost the spelling of 1.10, so such a number cannot be a key
		o.lastText = nil
	}
	r.isTotal = o.isTotal(object)
	if r.isTotal {
		return nil
	}
	for _, i := range o.key {
		part, err := keyText(o.cells[i], o.layout.Columns[i].Name, o.lastText)
		if err != nil {
			r.key = nil
			return err
		}
		r.key = append(r.key, part)
	}
	if r.key == nil {
		r.content = value.AppendJSON(make([]byte, 0, len(text)), object)
	}
	return nil
}

// checkNotWrapper keeps {"tickets": […]} from passing as one record in which every sensor is silent.
func (o *objects) checkNotWrapper(object value.Value) error {
	if len(o.cells) == 0 || slices.ContainsFunc(o.cells, value.Value.Defined) {
		return nil
	}
	for _, field := range object.Fields() {
		if items := field.Value.Items(); len(items) > 0 && items[0].Kind() == value.KindRecord {
			return fmt.Errorf("the object has no field `%s`; if the records are the list under %.60q, save that list alone",
				o.layout.Columns[0].Name, field.Name)
		}
	}
	return nil
}

// lookUp follows a path by its exact spelling, and failing that as a header would be matched.
func lookUp(object value.Value, path string) (value.Value, error) {
	if found := object.At(path); found.Defined() {
		return found, nil
	}
	var found value.Value
	wanted := fold(path)
	head, _, _ := strings.Cut(wanted, ".")
	for _, field := range object.Fields() {
		var err error
		switch name := fold(field.Name); {
		case name != wanted && name != head:
			continue
		case found.Defined():
			err = fmt.Errorf("the field `%s` is there twice, in different spellings", path)
		case name == wanted:
			found = field.Value
		default:
			found, err = lookUp(field.Value, path[strings.IndexByte(path, '.')+1:])
		}
		if err != nil {
			return value.Value{}, err
		}
	}
	return found, nil
}

// keyText returns a key as it is written, since 1.10 and 1.1 are two keys.
func keyText(key value.Value, name string, object []byte) (string, error) {
	switch key.Kind() {
	case value.KindUndefined, value.KindNull:
		return "", nil
	case value.KindString, value.KindInt:
		return key.Text(), nil
	case value.KindReal:
		for field, written := range gjson.ParseBytes(object).ForEach {
			if fold(field.Str) == fold(name) && written.Num == key.Real() {
				return written.Raw, nil
			}
		}
	}
	return "", fmt.Errorf("the key `%s` must be a text or a whole number, and is of kind %s", name, key.Kind())
}
