package bind

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
)

// appender adds lines to one file, exactly once for each key.
//
// A line holds only the arguments, so the keys go into a journal beside the file (journal.go), where a retry looks.
// Lines that arrive while a batch is being synced share the next batch.
//
// Other programs may append to the file too, and take no lock. So a batch is one write with O_APPEND, and the file is never cut.
type appender struct {
	sandbox *sandbox.Sandbox
	path    string

	mutex   sync.Mutex
	waiting []*line
	writing bool

	// synced is the entry of the last line that this appender has synced. It belongs to whoever is writing.
	synced entry
}

type line struct {
	// wanted ends when the caller stops waiting, after which the line must not be written.
	wanted context.Context
	key    string
	text   []byte
	retry  bool
	report chan gate.Result
}

func (a *appender) append(ctx context.Context, r *request) gate.Result {
	l := &line{
		wanted: ctx,
		key:    r.Agent + "\x00" + r.Key,
		text:   append(r.json(), '\n'),
		retry:  r.Retry,
		report: make(chan gate.Result, 1),
	}
	a.mutex.Lock()
	a.waiting = append(a.waiting, l)
	if !a.writing {
		a.writing = true
		go a.drain()
	}
	a.mutex.Unlock()
	select {
	case report := <-l.report:
		return report
	case <-ctx.Done():
		return unknown(context.Cause(ctx))
	}
}

func (a *appender) drain() {
	for {
		a.mutex.Lock()
		batch := a.waiting
		a.waiting, a.writing = nil, len(batch) > 0
		a.mutex.Unlock()
		if len(batch) == 0 {
			return
		}
		report := a.write(batch)
		for _, l := range batch {
			if l.wanted.Err() == nil { // any other may have been left out
				l.report <- report
			}
		}
	}
}

// write opens the files anew for each batch, so that the owner may move the output away between two.
func (a *appender) write(batch []*line) gate.Result {
	file, err := a.sandbox.OpenFile(a.path, os.O_RDWR|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return neverLeft(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return neverLeft(fmt.Errorf("%s is not a plain file", a.path))
	}
	keys, err := a.sandbox.OpenFile(filepath.Join(filepath.Dir(a.path), "."+filepath.Base(a.path)+".keys"), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return neverLeft(err)
	}
	defer keys.Close()
	if err := lock(keys); err != nil {
		return neverLeft(err)
	}
	defer unlock(keys) // closing is not enough while a child that is being started holds a copy
	j := &journal{keys: keys, lines: file}
	end, err := a.recover(j)
	if err != nil {
		return neverLeft(err)
	}
	stillWanted := slices.DeleteFunc(slices.Clone(batch), func(l *line) bool { return l.wanted.Err() != nil })
	text, last, err := j.announce(stillWanted, end)
	if err != nil {
		return neverLeft(err)
	}

	// The lock and the sync may have taken any time, so the sandbox is asked last.
	if err := a.sandbox.Err(); err != nil {
		return neverLeft(err)
	}
	written, err := file.Write(text)
	if err != nil && written == 0 {
		return neverLeft(err)
	}
	if err != nil {
		return unknown(err)
	}
	if err := file.Sync(); err != nil {
		return unknown(err)
	}
	a.synced = last
	return gate.Result{Ending: gate.Done}
}

// recover puts right what the last batch may have left undone, and returns the size of the output.
func (a *appender) recover(j *journal) (end int64, err error) {
	batch, format, err := j.lastBatch()
	if err != nil {
		return 0, err
	}
	end, err = a.endLastLine(j.lines, batch)
	if err != nil {
		return 0, err
	}
	if end == 0 || j.entries == 0 {
		syncFolders(filepath.Dir(a.path))
	}
	if end == 0 { // the output is new, so the keys are of no more use
		j.entries = 0
		return 0, j.keys.Truncate(0)
	}
	// A process that died before its sync has left lines that can be read, and that a power cut would still take.
	if len(batch) > 0 && batch[len(batch)-1].entry != a.synced {
		if err := j.lines.Sync(); err != nil {
			return 0, err
		}
	}
	return end, j.settle(batch, format)
}

// endLastLine sees to it that what is appended next starts a line, and returns the size of the file.
func (a *appender) endLastLine(file *os.File, batch []intention) (end int64, err error) {
	end, whole, err := awaitLineBreak(file)
	if err != nil || whole {
		return end, err
	}
	for _, last := range slices.Backward(batch) {
		if last.offset >= end {
			continue
		}
		torn, err := isTorn(file, last.entry, end)
		if err != nil {
			return 0, err
		}
		if torn {
			return end, a.blank(file, last.offset, end)
		}
		break
	}
	_, err = file.WriteString("\n")
	return end + 1, err
}

// awaitLineBreak gives a program that is in the middle of a line a moment to finish it.
func awaitLineBreak(file *os.File) (end int64, whole bool, err error) {
	const tries, pause = 20, 5 * time.Millisecond
	for range tries {
		if end, err = file.Seek(0, io.SeekEnd); err != nil {
			return 0, false, err
		}
		if whole, err = startsLine(file, end); err != nil || whole {
			return end, whole, err
		}
		time.Sleep(pause)
	}
	return end, false, nil
}

// startsLine reports whether only spaces stand between an offset and the line break before it.
func startsLine(file *os.File, offset int64) (bool, error) {
	var before [1]byte
	for ; offset > 0; offset-- {
		if _, err := file.ReadAt(before[:], offset-1); err != nil || before[0] != ' ' {
			return before[0] == '\n', err
		}
	}
	return true, nil
}

// isTorn reports whether the file ends in half the line of an entry, and not in one that an editor left without its break.
func isTorn(file *os.File, e entry, end int64) (bool, error) {
	if end > e.offset+int64(e.length) {
		return false, nil
	}
	tail := make([]byte, end-e.offset)
	if _, err := file.ReadAt(tail, e.offset); err != nil {
		return false, err
	}
	// After a power cut, what was not on disk reads as zeros.
	couldBeOurs := tail[0] == '{' || tail[0] == 0 || tail[0] == ' '
	return couldBeOurs && !bytes.Contains(tail, []byte("\n")) && !json.Valid(tail), nil
}

// blank turns half a line into spaces, which JSON allows before the next. Cutting it off could take another program's line with it.
func (a *appender) blank(file *os.File, start, end int64) error {
	inPlace, err := a.sandbox.OpenFile(a.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer inPlace.Close()
	was, wasErr := file.Stat()
	is, isErr := inPlace.Stat()
	if wasErr != nil || isErr != nil || !os.SameFile(was, is) {
		return fmt.Errorf("%s was replaced while it was being written", a.path)
	}
	_, err = inPlace.WriteAt(bytes.Repeat([]byte(" "), int(end-start)), start)
	return err
}
