package bind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/value"
)

// appender adds lines to one file, exactly once for each key.
//
// A line holds only the arguments, so the keys go into a journal beside the file. The journal says where each line
// is about to stand, and is synced before the line is written. A retry looks there, and then at the file itself.
// Lines that arrive while a batch is being synced share the next batch.
type appender struct {
	sandbox *sandbox.Sandbox
	path    string

	mutex   sync.Mutex
	waiting []*line
	writing bool
}

type line struct {
	key    string
	text   []byte
	retry  bool
	report chan gate.Result
}

func (a *appender) append(ctx context.Context, r *request) gate.Result {
	l := &line{
		key:    r.Agent + "\x00" + r.Key,
		text:   append(value.AppendJSON(nil, r.Args), '\n'),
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
			l.report <- report
		}
	}
}

// write opens the files anew for each batch, so that the owner may move the output away between two.
func (a *appender) write(batch []*line) gate.Result {
	file, err := a.sandbox.OpenFile(a.path, os.O_RDWR|os.O_CREATE)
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
	j := journal{keys: keys, lines: file}
	text, err := j.announce(batch)
	if err := errors.Join(err, a.sandbox.Err()); err != nil {
		return neverLeft(err)
	}
	if _, err := file.WriteAt(text, j.end); err != nil {
		if file.Truncate(j.end) == nil && file.Sync() == nil {
			return neverLeft(err)
		}
		return unknown(err)
	}
	if err := file.Sync(); err != nil {
		return unknown(err)
	}
	return gate.Result{Ending: gate.Done}
}
