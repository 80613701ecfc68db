package history

import "time"

// Clock is what the times of an agent's records show of a clock that may have been set back.
type Clock struct {
	// Latest is the furthest that it has come, and Last is what it showed last.
	Latest, Last time.Time
	// Repeated is how long it has run while it was behind Latest. That time has passed too, though no date shows it.
	Repeated time.Duration `json:",omitempty"`
}

// Advance returns the clock after it has shown a further time.
func (c Clock) Advance(now time.Time) Clock {
	repeatedTo := now
	if now.After(c.Latest) {
		repeatedTo = c.Latest
	}
	if repeatedTo.After(c.Last) {
		c.Repeated += repeatedTo.Sub(c.Last)
	}
	if now.After(c.Latest) || c.Latest.IsZero() {
		c.Latest = now
	}
	c.Last = now
	return c
}

// Date gives a call the time at which the clock stands. No call is dated earlier than one before it.
func (c Clock) Date(call *Call) { call.Time, call.Repeated = c.Latest, c.Repeated }

// SteadyTime is the call's time on a clock that is never set back, and never stands still either.
func (c *Call) SteadyTime() time.Time { return c.Time.Add(c.Repeated) }

// Window returns the steady time after which a call surely is within a duration, and the time after which it may be.
// They differ once the clock has been set back, which must neither make room under a limit nor keep a prerequisite fresh.
// A call that is dated after now is within it.
func (a Asker) Window(length time.Duration) (surely, maybe time.Time) {
	clock := a.Clock.Advance(a.Now)
	return clock.Latest.Add(clock.Repeated).Add(-length), a.Now.Add(-length)
}
