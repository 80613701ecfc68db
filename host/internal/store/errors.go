package store

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// What can be wrong with a store. Test for them with errors.Is.
var (
	ErrFull     = errors.New("the disk is full")
	ErrReadOnly = errors.New("it cannot be written")
	ErrDamaged  = errors.New("it is damaged")
	ErrBusy     = errors.New("another process has kept it locked for too long")
	ErrTooNew   = errors.New("it was written by a later version of agentl")
	ErrClosed   = errors.New("the store is closed")
	// ErrUnreachable is a lost connection. If it was lost during a commit, the writes may have been kept.
	ErrUnreachable = errors.New("the database cannot be reached")
	// ErrConflict is a statement that broke a constraint, such as a unique key.
	ErrConflict = errors.New("a row conflicts with another")
	// ErrNoRow is the answer of One to a query that finds nothing.
	ErrNoRow = errors.New("the store has no such row")
)

// Error is a failure of the store itself, as opposed to an error of the function that it ran.
type Error struct {
	Store string
	Kind  error // one of this package's errors, or nil
	Cause error
}

func (e *Error) Error() string {
	if e.Kind == nil {
		return fmt.Sprintf("the store at %s: %v", e.Store, e.Cause)
	}
	return fmt.Sprintf("the store at %s: %v: %v", e.Store, e.Kind, e.Cause)
}

// Is matches the Kind.
func (e *Error) Is(target error) bool { return target == e.Kind }

func (e *Error) Unwrap() error { return e.Cause }

// explain names the store and the kind of a failure.
func (s *Store) explain(err error) error {
	if _, explained := errors.AsType[*Error](err); explained || err == nil || s.name == "" {
		return err
	}
	var kind error
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		kind = ErrFull
	case errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		kind = ErrReadOnly
	case s.db != nil:
		kind = s.db.classify(err)
	}
	return &Error{Store: s.name, Kind: kind, Cause: err}
}
