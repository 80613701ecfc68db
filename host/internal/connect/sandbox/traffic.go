package sandbox

// A program that cannot connect often exits 0 all the same: curl, for one, prints the proxy's error page and is content.
// So the proxy counts, for each process, the connections that it asked for and those that were not made.

import (
	"errors"
	"sync"
)

// traffic is what one process has asked of its proxy. Requests to its model are left out.
type traffic struct {
	mutex          sync.Mutex
	asked, refused int
	latest         error // the cause of the latest refusal
}

func (t *traffic) ask() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.asked++
}

func (t *traffic) used() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.asked > 0
}

// refuse comes before the program is told, so that it is counted by the time that the program ends.
func (t *traffic) refuse(cause error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.refused++
	t.latest = cause
}

// forbidden returns the latest refusal, if the host file was its cause.
func (t *traffic) forbidden() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if Forbidden(t.latest) {
		return t.latest
	}
	return nil
}

// Forbidden reports whether a connection failed by the owner's word, and not for want of a network.
func Forbidden(err error) bool { return errors.Is(err, ErrNotAllowed) || errors.Is(err, ErrCut) }

// BlockedError is the error of a program that asked for connections and was given none, however it ended.
type BlockedError struct{ Refusal error }

func (e *BlockedError) Error() string { return e.Refusal.Error() }

func (e *BlockedError) Unwrap() error { return e.Refusal }

// Refusals counts the connections that the process has been refused. A nil Process has none.
func (p *Process) Refusals() int {
	if p == nil {
		return 0
	}
	p.traffic.mutex.Lock()
	defer p.traffic.mutex.Unlock()
	return p.traffic.refused
}

// Blocked returns the latest refusal, if the process has been refused every connection that it asked for.
func (p *Process) Blocked() error {
	p.traffic.mutex.Lock()
	defer p.traffic.mutex.Unlock()
	if p.traffic.refused < p.traffic.asked {
		return nil
	}
	return p.traffic.latest
}

// ActsOnlyByProxy reports whether the program can leave no trace but through its proxy.
func (p *Program) ActsOnlyByProxy() bool { return p.view != nil && len(p.process.Writes) == 0 }
