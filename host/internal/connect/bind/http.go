package bind

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/lang/value"
)

type endpoint struct {
	*hostfile.Endpoint
	client *http.Client
}

func (s *Set) endpoint(e *hostfile.Endpoint) *endpoint {
	return &endpoint{Endpoint: e, client: s.sandbox.Client(e.URL.Sample(), e.Network)}
}

func (e *endpoint) call(ctx context.Context, r *request) gate.Result {
	var connected atomic.Bool
	request, err := e.request(sandbox.NoteConnection(ctx, &connected), r)
	if err != nil {
		return malformed(e.explain(ctx, err))
	}
	response, err := e.client.Do(request)
	if err != nil && !connected.Load() {
		return neverLeft(e.explain(ctx, err))
	} else if err != nil {
		return unknown(e.explain(ctx, err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return e.failure(response, r)
	}
	r.replyHeader = response.Header
	body, err := io.ReadAll(io.LimitReader(response.Body, value.MaxBytes+1))
	if err != nil {
		r.printed = body
		return gate.Result{Ending: gate.Done, Detail: "the reply is cut short: " + e.explain(ctx, err).Error(), CutShort: true}
	}
	r.replySize, r.body = len(body), body
	return replied(body)
}

func (e *endpoint) request(ctx context.Context, r *request) (*http.Request, error) {
	body, contentType, err := e.body(r)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, e.Method, r.url, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "agentl")
	request.Header.Set("Accept", "application/json, */*;q=0.1")
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	tracing.PassOn(request)
	maps.Copy(request.Header, r.header)
	e.addHeaders(request)
	if r.Key != "" {
		request.Header.Set("Idempotency-Key", r.Key)
		sandbox.NeverResend(request)
	}
	return request, nil
}

// body is nil for a GET.
func (e *endpoint) body(r *request) (body io.Reader, contentType string, err error) {
	switch {
	case e.Method == http.MethodGet:
		return nil, "", nil
	case e.Form:
		form, err := encodeForm(r.Args)
		return strings.NewReader(form), "application/x-www-form-urlencoded", err
	}
	return bytes.NewReader(r.json()), "application/json", nil
}

func (e *endpoint) addHeaders(request *http.Request) {
	for name, content := range e.Headers {
		request.Header.Set(name, content)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
}

// explain names the URL as it is written, since the one that was called may hold a secret.
func (e *endpoint) explain(ctx context.Context, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("%s %s: %w", e.Method, e.shown(), cmp.Or(context.Cause(ctx), err))
}

// shown leaves out a password and the query, which may be a secret even when written out.
func (e *endpoint) shown() string {
	text, _, _ := strings.Cut(e.URL.Written, "?")
	scheme, rest, _ := strings.Cut(text, "://")
	if authority, _, _ := strings.Cut(rest, "/"); strings.Contains(authority, "@") {
		return scheme + "://" + rest[strings.LastIndexByte(authority, '@')+1:]
	}
	return text
}

func (e *endpoint) failure(response *http.Response, r *request) gate.Result {
	said, _ := io.ReadAll(io.LimitReader(response.Body, sandbox.MostSaid))
	status := response.StatusCode
	report := endingOf(response, r.Key != "")
	report.Detail = fmt.Sprintf("%s %s: HTTP %d %s", e.Method, e.shown(), status, http.StatusText(status))
	if status/100 == 3 {
		report.Detail += " (redirects are not followed)"
	} else {
		report.Said = string(said)
	}
	// A sensor takes a plain refusal for silence, and only "there is no such thing" may pass for that.
	absent := status == http.StatusNotFound || status == http.StatusGone
	report.Malformed = report.Ending == gate.Declined && r.isSensor() && !absent
	return report
}

// replied reports a success, which stands whatever the reply holds.
func replied(reply []byte) gate.Result {
	report := gate.Result{Ending: gate.Done}
	var err error
	if reply = bytes.TrimPrefix(reply, []byte("\ufeff")); len(reply) > value.MaxBytes {
		report.Detail = "the reply cannot be read: " + value.ErrTooLarge.Error()
	} else if len(bytes.TrimSpace(reply)) > 0 {
		if report.Outputs, err = value.ParseJSON(reply); err != nil {
			report.Detail, report.Said = fmt.Sprintf("the reply is not JSON (%v)", err), string(reply[:min(len(reply), sandbox.MostSaid)])
		}
	}
	return report
}
