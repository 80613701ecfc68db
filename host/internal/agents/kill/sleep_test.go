package kill

import (
	"errors"
	"testing"
	"time"
)

func TestSleepIsAllowedOnlyOnRequestAndOnlyForward(t *testing.T) {
	var w Watcher
	if err := w.heedClock(time.Hour, time.Second); !errors.Is(err, ErrClockJump) {
		t.Errorf("a jump forward gave %v", err)
	}
	w.AllowSleep()
	if forward, back := w.heedClock(time.Hour, time.Second), w.heedClock(-time.Hour, time.Second); forward != nil || back == nil {
		t.Errorf("with sleep allowed, a jump forward gave %v and one back %v", forward, back)
	}
}
