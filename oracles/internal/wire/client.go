package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
)

const hiddenKey = "[key]"

// Client calls one model of one service. It is safe for concurrent use, and its callers share one rate limit.
type Client struct {
	Service  Service
	Endpoint Endpoint
	Model    string
	Price    Price
	Token    string        // sent in place of the key
	Timeout  time.Duration // of one attempt
	HTTP     *http.Client
	Queues   *Queues

	pace pace
}

// AtVendor reports whether the client calls the vendor's own address, and not a server that imitates it.
func (c *Client) AtVendor() bool { return c.Endpoint.BaseURL == c.Service.BaseURL }

// Call is a request to the service.
type Call struct {
	Path   string
	Header http.Header
	Body   value.Value
	// Prompt is the part of Body that the model must read in full.
	Prompt string
	// Rereads is how many more times than once the service may read the prompt.
	Rereads int
	// MostOutput bounds the tokens of the reply.
	MostOutput int
}

// Result is what came of a call.
type Result struct {
	oracle.Exchange
	// Body is the reply. It is undefined after a failure, whose cause is in the Exchange.
	Body value.Value
	// Complaint is the service's message, when it calls the request invalid or forbids it. Another wording may then get through.
	Complaint string

	call Call
}

// Post sends a call, with retries.
func (c *Client) Post(ctx context.Context, call Call) Result {
	result := Result{call: call}
	body := value.AppendJSON(nil, call.Body)
	failure := c.pace.retry(ctx, func() (failure *Failure) {
		result.Calls++
		result.Body, failure = c.attempt(ctx, call, body)
		return failure
	})
	if failure == nil {
		return result
	}
	if result.Calls > 1 {
		failure.Cause += fmt.Sprintf(" (tried %d times)", result.Calls)
	}
	result.Complaint = failure.complaint
	c.Fail(&result, failure.Kind, failure.Cause)
	return result
}

// Fail records that a call has no answer. A service's own words in cause must have been through Quote.
func (c *Client) Fail(result *Result, kind Kind, cause string) {
	result.Body = value.Value{}
	cause = c.Service.Name + ": " + cause
	if kind == Declined {
		result.Declined, result.Reply.Silence = true, cause
		return
	}
	result.Outage, result.Reply.Fault = true, cause
	result.Unusable = kind == Unusable
	result.Unfit = kind == Unfit
	result.Rejected = kind == Rejected || kind == Unfit
}

func (c *Client) attempt(ctx context.Context, call Call, body []byte) (value.Value, *Failure) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Endpoint.BaseURL+call.Path, bytes.NewReader(body))
	if err != nil {
		return value.Value{}, &Failure{Kind: Rejected, Cause: c.describe(ctx, err)}
	}
	queue := c.Queues.at(request.URL.Host)
	ctx, leave := queue.join(ctx, c.Timeout)
	defer leave()
	if call.Header != nil {
		request.Header = call.Header.Clone()
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "agentl")
	if credential := cmp.Or(c.Token, c.Endpoint.Key); credential != "" {
		request.Header.Set(c.Endpoint.Header, c.Endpoint.Prefix+credential)
	}
	response, err := c.HTTP.Do(request.WithContext(ctx))
	if err != nil {
		return value.Value{}, &Failure{Kind: Down, Cause: c.describe(ctx, err)}
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(io.LimitReader(response.Body, value.MaxBytes+1))
	switch {
	case response.StatusCode/100 != 2:
		return value.Value{}, c.diagnose(response, raw)
	case err != nil:
		return value.Value{}, &Failure{Kind: Down, Cause: c.describe(ctx, err)}
	}
	queue.advance()
	reply, failure := c.decode(raw)
	if failure != nil {
		failure.Wait = RetryAfter(response.Header)
		return value.Value{}, failure
	}
	if errorIn(reply).Defined() {
		return value.Value{}, c.diagnose(response, raw)
	}
	return reply, nil
}

func (c *Client) decode(raw []byte) (value.Value, *Failure) {
	if len(raw) > value.MaxBytes {
		cause := fmt.Sprintf("the reply is larger than the limit of %d MiB", value.MaxBytes>>20)
		return value.Value{}, &Failure{Kind: Faulty, Cause: cause}
	}
	if len(bytes.TrimSpace(raw)) == 0 {
		return value.Value{}, &Failure{Kind: Down, Cause: "the reply is empty"}
	}
	reply, err := value.ParseJSON(raw)
	// A short key is a local server's placeholder, and may be an ordinary word of an answer.
	const shortestRealKey = 12
	if err == nil && len(c.Endpoint.Key) >= shortestRealKey {
		// Spelled anew, the reply has lost any escapes that could hide the key.
		plain, key := value.AppendJSON(nil, reply), []byte(c.Endpoint.Key)
		if bytes.Contains(plain, key) {
			reply, err = value.ParseJSON(bytes.ReplaceAll(plain, key, []byte(hiddenKey)))
		}
	}
	if err != nil {
		return value.Value{}, &Failure{Kind: Down, Cause: "the reply is not JSON: " + c.Quote(c.pageText(raw))}
	}
	return reply, nil
}

// describe leaves out the address, which may hold a credential.
func (c *Client) describe(ctx context.Context, err error) string {
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return fmt.Sprintf("no reply within %s", c.Timeout)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return c.Quote(err.Error())
}
