package run

import (
	"errors"
	"fmt"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/lang/secret"
)

// ErrDiverged says that a program, given its recorded answers, did something else than its records say.
var ErrDiverged = errors.New("the run differs from its records")

// script feeds a run its recorded answers, until they run out.
type script struct {
	entries []journal.Entry
	// known is taught the secrets that the entries say the run has learned.
	known *secret.Set
	// inForce names the version whose rules held at the last entry taken.
	inForce journal.Resumed
	number  int64 // of the last entry taken
	// atPause holds the readings that were taken as a pause began, until the sensor is read again or the run acts.
	atPause map[string]*journal.Sensed
}

func (s *script) noteAtPause(sensed *journal.Sensed) {
	if s.atPause == nil {
		s.atPause = map[string]*journal.Sensed{}
	}
	s.atPause[sensed.Path] = sensed
}

// peek returns the next record that the program was given or that it caused, or nil.
func (s *script) peek() journal.Body {
	for ; len(s.entries) > 0; s.entries = s.entries[1:] {
		if sensed, ok := s.entries[0].Body.(*journal.Sensed); ok && sensed.AtPause {
			s.noteAtPause(sensed)
			continue
		}
		switch body := s.entries[0].Body.(type) {
		case *journal.Started:
			s.inForce = body.InForce()
		case *journal.Resumed:
			s.inForce = *body
		case *journal.Learned:
			body.Teach(s.known)
		case *journal.Outage, *journal.SensorOutage, *journal.Shadowed, *journal.Filled, *journal.Stopped:
		case *journal.Asked, *journal.Answered:
		default:
			s.number = s.entries[0].Number
			return body
		}
	}
	return nil
}

func (s *script) next() journal.Body {
	body := s.peek()
	if body != nil {
		s.entries = s.entries[1:]
	}
	return body
}

func (s *script) spent() bool { return s.peek() == nil }

// recorded takes the next record, which must be a B that fits. It returns nil once the records have run out.
func recorded[B journal.Body](s *script, wanted string, fits func(B) bool) (B, error) {
	var none B
	next := s.next()
	if next == nil {
		return none, nil
	}
	if body, ok := next.(B); ok && (fits == nil || fits(body)) {
		return body, nil
	}
	return none, s.diverged("the program asks for %s, which that record, of kind `%s`, does not hold", wanted, next.Kind())
}

func (s *script) diverged(format string, args ...any) error {
	return fmt.Errorf("%w at record %d: %s", ErrDiverged, s.number, fmt.Sprintf(format, args...))
}
