package bind

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/lang/value"
)

// mostInputBytes bounds what the pages of an input may hold together. They wait on disk, not in memory.
const mostInputBytes = 1 << 30

// InputError says why the list of an [input] with `http` could not be read to its end.
type InputError struct {
	Cause string
	// MayPass says that the same host file may do on another try, as after an outage or with a new token.
	MayPass bool
	// RetryAfter is the wait that the service asks for, if that was too long to sit out.
	RetryAfter time.Duration
}

func (e *InputError) Error() string { return "the input cannot be read whole: " + e.Cause }

// OpenForInput returns a Set that serves only to read the input of a resolved host file.
func OpenForInput(host *hostfile.File) *Set { return newSet(Config{Host: host}) }

// ReadInput hands keep the records of an [input] with `http`, a page at a time. None may be run unless it returns without an error,
// which is an *InputError. The name that it returns stands for the list in messages, and holds no credential.
// holdsSecrets says that a record has fields under NEVER SEND.
// With `since`, the reading begins at the cursor if that is one of this list, and moves the cursor to its end.
func (s *Set) ReadInput(
	ctx context.Context, holdsSecrets bool, cursor *input.Cursor, keep func([]value.Value) error,
) (name string, err error) {
	b := s.host.Input.HTTP
	service := s.endpoint(b.Endpoint)
	defer service.client.CloseIdleConnections()
	call := withVerdict(quotingNoRecord(service.call), b)
	attempting := func(call target) target {
		return func(ctx context.Context, r *request) gate.Result { return s.attempt(ctx, call, b.Timeout, r) }
	}
	readFirst, readLater := attempting(call), attempting(forLaterPages(call, holdsSecrets))

	first := &request{}
	err = first.fill(b, func(name string) (value.Value, error) { return value.Value{}, fmt.Errorf("`{%s}` %w", name, errSilent) })
	if err != nil {
		return "", &InputError{Cause: s.host.Secrets().Hide(err.Error())}
	}
	pages := pager{Paging: b.Paging, read: readLater, mostBytes: mostInputBytes, keep: keep}
	list := fmt.Sprintf("%x", sha256.Sum256([]byte(first.url+" "+b.Paging.SinceParameter)))
	whole := *first
	if address, err := url.Parse(first.url); err == nil && cursor.List == list {
		first.url = withParameter(address, b.Paging.SinceParameter, string(cursor.Position)).String()
	}
	report := readPatiently(ctx, readFirst, first)
	if report.Ending == gate.Declined && first.url != whole.url { // the cursor may have expired, and keys keep records from a second run
		first = &whole
		report = readPatiently(ctx, readFirst, first)
	}
	report = pages.run(ctx, first, report)
	if answered(report) {
		*cursor = input.Cursor{List: list, Position: []byte(pages.since)}
		return service.shown(), nil
	}
	// A later page may be refused because its cursor has expired. The first is refused for what the host file asks.
	mayPass := !report.Malformed
	if report.Ending == gate.Declined {
		mayPass = pages.pages > 1
	}
	return "", &InputError{Cause: brief(s.host.Secrets().Hide(report.Detail)), MayPass: mayPass, RetryAfter: report.RetryAfter}
}

// noteSince passes over a page that has no value there, as an empty one often has not.
func (p *pager) noteSince(current page) error {
	if p.Since == nil {
		return nil
	}
	switch position := p.Since.In(current.reply); {
	case marksEnd(position):
	case position.IsText() || position.Kind() == value.KindInt:
		p.since = position.Text()
	default:
		return fmt.Errorf("`since` names `%s`, which is of kind %s, and no text or whole number", p.Since.Written, position.Kind())
	}
	return nil
}

// quotingNoRecord leaves a reply that cannot be read out of the message, since it may hold what is under NEVER SEND.
func quotingNoRecord(call target) target {
	return func(ctx context.Context, r *request) gate.Result {
		report := call(ctx, r)
		if report.Ending == gate.Done {
			report.Said = ""
		}
		return report
	}
}
