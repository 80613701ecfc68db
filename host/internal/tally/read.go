package tally

import (
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file turns the chain's decisions and results, and the carried calls, into calls.

// A call begins and ends at places. A record's place is its number, shifted to leave room for adopted calls before the next.
const placeBits = 28

func placeOf(number int64) int64 { return number << placeBits }

const pageSize = 256

var startKind, decisionKind, resultKind = journal.Started{}.Kind(), journal.Decided{}.Kind(), journal.Concluded{}.Kind()

// reader goes through an agent's history in the order of places. A copy of it can go on without changing the original.
type reader struct {
	// place is how far it has read.
	place int64
	clock history.Clock

	pending []*Call
	// realRuns are the latest runs that were found to be no dry runs.
	realRuns []string
	// noted is the call of the latest decision that this process has noted, whose record need not be decoded.
	noted *Call
}

// readOn reads to the end of the history, and gives each call to visit as it ends.
func (r *reader) readOn(tx *store.Tx, withCarried bool, visit func(*Call) error) error {
	_, err := r.readUpTo(tx, math.MaxInt64, withCarried, visit)
	return err
}

// readUpTo stops after so many decisions and results, and then reports that there may be more.
func (r *reader) readUpTo(tx *store.Tx, records int64, withCarried bool, visit func(*Call) error) (more bool, err error) {
	carried := carriedAfter{place: r.place, spent: !withCarried}
	for ; records > 0; records -= pageSize {
		size := int(min(records, pageSize))
		page, err := audit.OfTwoKinds(tx, decisionKind, resultKind, r.place>>placeBits, size)
		if err != nil {
			return false, err
		}
		if err := r.takeAll(tx, page, &carried, visit); err != nil {
			return false, err
		}
		if len(page) < size {
			return false, r.takeCarried(tx, &carried, never, visit)
		}
	}
	return true, nil
}

// takeAll takes records of any kinds, and the carried calls that come before each.
func (r *reader) takeAll(tx *store.Tx, records []audit.Record, carried *carriedAfter, visit func(*Call) error) error {
	for _, record := range records {
		if err := r.takeCarried(tx, carried, placeOf(record.Number), visit); err != nil {
			return err
		}
		if err := r.takeRecord(tx, record, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) advance(place int64, at time.Time) {
	r.place, r.clock = place, r.clock.Advance(at)
}

func (r *reader) takeCarried(tx *store.Tx, carried *carriedAfter, upTo int64, visit func(*Call) error) error {
	return carried.upTo(tx, upTo, func(call *Call) error {
		r.place = call.place()
		return r.take(call, visit)
	})
}

func (r *reader) takeRecord(tx *store.Tx, record audit.Record, visit func(*Call) error) error {
	if record.Kind == startKind {
		r.noteStart(record)
	}
	if record.Kind != decisionKind && record.Kind != resultKind {
		return nil
	}
	r.advance(placeOf(record.Number), record.Time)
	if record.ErasedBy != 0 {
		return nil // its call is among the carried
	}
	if record.Kind == resultKind {
		result, err := journal.DecodeResult(tx, record)
		if err != nil {
			return err
		}
		return r.conclude(record, result, visit)
	}
	if r.noted != nil && r.noted.Began == r.place {
		return r.begin(tx, *r.noted, visit)
	}
	decided, err := journal.DecodeCall(tx, record)
	if err != nil {
		return err
	}
	if decided.Retry && decided.Verdict == gate.Permitted {
		return r.resend(record, decided, visit)
	}
	call := callOf(record, decided, record.Time)
	if call == nil {
		return nil
	}
	return r.begin(tx, *call, visit)
}

// begin takes the call of a decision, unless that was made in a dry run.
func (r *reader) begin(tx *store.Tx, call Call, visit func(*Call) error) error {
	r.clock.Date(&call.Call)
	if dry, err := r.isDry(tx, call.Run); dry || err != nil {
		return err
	}
	return r.take(&call, visit)
}

// resend notes a further attempt at a pending call.
func (r *reader) resend(record audit.Record, decided *journal.Decided, visit func(*Call) error) error {
	pending := r.release(record.Run, decided.Action)
	if pending == nil {
		return nil
	}
	call := *pending
	if record.Time.After(call.Resent) {
		call.Resent = record.Time
	}
	return r.take(&call, visit)
}

// take puts a call in place of any earlier attempt at its action.
func (r *reader) take(call *Call, visit func(*Call) error) error {
	earlier := r.release(call.Run, call.Action)
	if earlier != nil && earlier.Began == call.Began && earlier.Resent.After(call.Resent) {
		call.Resent = earlier.Resent // the record of that attempt is lost (see dateResends)
	}
	if call.State == history.Pending {
		r.pending = append(slices.Clip(r.pending), call)
		return nil
	}
	return visit(call)
}

// release removes a pending call and returns it, or nil.
func (r *reader) release(run string, action int) *Call {
	at := slices.IndexFunc(r.pending, func(c *Call) bool { return c.Run == run && c.Action == action })
	if at < 0 {
		return nil
	}
	call := r.pending[at]
	r.pending = slices.Concat(r.pending[:at], r.pending[at+1:])
	return call
}

// callOf returns the call that a decision begins, or nil.
func callOf(record audit.Record, decided *journal.Decided, at time.Time) *Call {
	if decided.Retry || decided.Verdict == gate.Held || decided.By == policy.StageLapsed {
		return nil
	}
	call := &Call{Action: decided.Action}
	call.Tool, call.Run, call.Time, call.Began = decided.Tool, record.Run, at, placeOf(record.Number)
	call.Approved = decided.Verdict == gate.Permitted && decided.Request != ""
	inputs := make([]value.Field, len(decided.Args))
	for i, arg := range decided.Args {
		inputs[i] = value.Field{Name: arg.Name, Value: arg.Value()}
		if arg.Withheld != "" {
			call.Secrets = append(call.Secrets, arg.Name)
		}
	}
	call.Inputs = value.Record(inputs...)
	if decided.Verdict != gate.Permitted {
		call.State, call.Ended = history.Refused, call.Began
	} else if decided.Delegation {
		call.State, call.Ended = history.Succeeded, call.Began
	}
	return call
}

func (r *reader) conclude(record audit.Record, result *journal.Concluded, visit func(*Call) error) error {
	if result.Outcome == journal.CallInDoubt {
		return nil
	}
	pending := r.release(record.Run, result.Action)
	if pending == nil {
		return nil // it is a dry run's
	}
	call := *pending
	switch {
	case result.Outcome == journal.CallDone:
		call.State = history.Succeeded
	case result.Outcome == journal.CallRefused:
		call.State = history.Refused
	case result.Unanswered:
		call.State = history.Unanswered
	default:
		return nil // it never left, or was withdrawn
	}
	call.Ended, call.Outputs = placeOf(record.Number), result.Outputs.Value()
	for _, output := range call.Outputs.Fields() {
		withheld := result.Outputs.Withheld != "" && !value.Identical(output.Value, result.Outputs.Shown.Field(output.Name))
		if withheld && !call.Inputs.Field(output.Name).Defined() {
			call.Secrets = append(slices.Clip(call.Secrets), output.Name)
		}
	}
	call.forgetOutputs()
	return visit(&call)
}

func (r *reader) isDry(tx *store.Tx, run string) (bool, error) {
	if slices.Contains(r.realRuns, run) {
		return false, nil
	}
	first, err := audit.FirstOfRun(tx, run)
	if err != nil {
		return false, err
	}
	r.noteStart(first[0])
	return !slices.Contains(r.realRuns, run), nil
}

// noteStart takes the first record of a run.
func (r *reader) noteStart(record audit.Record) {
	if gjson.GetBytes(record.Body, "dry_run").Bool() {
		return
	}
	const mostRemembered = 256
	if len(r.realRuns) == mostRemembered {
		r.realRuns = r.realRuns[1:]
	}
	r.realRuns = append(r.realRuns, record.Run)
}

// readAll gives visit every call that has ended, and then the pending ones.
func readAll(tx *store.Tx, visit func(*Call) error) error {
	var r reader
	if err := r.readOn(tx, true, visit); err != nil {
		return err
	}
	for _, call := range r.pending {
		if err := visit(call); err != nil {
			return err
		}
	}
	return nil
}
