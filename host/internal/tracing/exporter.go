package tracing

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/cenkalti/backoff/v5"
	sdk "go.opentelemetry.io/otel/sdk/trace"
)

// exporter sends spans by OTLP over HTTP. The official one links gRPC and protobuf, which would slow the start of every command.
type exporter struct {
	settings
	client *http.Client
	warn   func(string)
	// failing keeps an outage to one warning.
	failing atomic.Bool
	// abandoned ends once the process waits no longer, and cuts off a request that is still under way.
	abandoned context.Context
	abandon   context.CancelFunc
}

func newExporter(s settings, warn func(string)) *exporter {
	e := &exporter{settings: s, warn: warn}
	e.abandoned, e.abandon = context.WithCancel(context.Background())
	// A redirect could take the headers to another host.
	e.client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return e
}

// ExportSpans returns no error, which the SDK would print by itself for each batch.
func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := e.export(ctx, spans)
	if err == nil {
		e.failing.Store(false)
	} else if e.abandoned.Err() == nil {
		e.report(err)
	}
	return nil
}

// Shutdown has nothing to flush, since the exporter keeps no spans.
func (*exporter) Shutdown(context.Context) error { return nil }

func (e *exporter) report(cause error) {
	if !e.failing.Swap(true) {
		e.warn("spans are being lost: " + cause.Error())
	}
}

func (e *exporter) export(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	body, err := e.encode(requestOf(spans))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.abandoned, cancel)()
	if e.timeout > 0 { // zero sets no limit
		ctx, cancel = context.WithTimeout(ctx, e.timeout)
		defer cancel()
	}
	var last error
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		last = e.post(ctx, body)
		return struct{}{}, last
	})
	if refusal, refused := errors.AsType[*statusError](last); refused {
		return refusal // which says more than that the time for retries is up
	}
	return err
}

func (e *exporter) encode(request exportRequest) (body []byte, err error) {
	if e.json {
		body, err = json.Marshal(request)
	} else {
		body = request.proto()
	}
	if err != nil || !e.gzip {
		return body, err
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if _, err := writer.Write(body); err != nil {
		return nil, err
	}
	err = writer.Close()
	return compressed.Bytes(), err
}

// post makes one attempt. A collector that cannot be reached gets no second one, or it would hold up the end of each short run.
func (e *exporter) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(withoutURL(err))
	}
	request.Header = e.header.Clone()
	request.Header.Set("User-Agent", "agentl")
	request.Header.Set("Content-Type", "application/x-protobuf")
	if e.json {
		request.Header.Set("Content-Type", "application/json")
	}
	if e.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := e.client.Do(request)
	if err != nil {
		return backoff.Permanent(fmt.Errorf("the collector did not answer: %w", withoutURL(err)))
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // only so that the connection can be used again
	return errorOf(response)
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// statusError has nothing else of the reply, which may repeat the credential that was turned down.
type statusError struct{ status int }

func (e *statusError) Error() string {
	return fmt.Sprintf("the collector answered %d %s", e.status, http.StatusText(e.status))
}

// errorOf asks for another attempt after the statuses that OTLP names for that.
func errorOf(response *http.Response) error {
	if response.StatusCode/100 == 2 {
		return nil
	}
	refusal := &statusError{response.StatusCode}
	passing := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	if !slices.Contains(passing, response.StatusCode) {
		return backoff.Permanent(refusal)
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil && seconds > 0 {
		return errors.Join(refusal, backoff.RetryAfter(seconds))
	}
	return refusal
}
