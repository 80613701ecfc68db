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

	pace pace
}

// Call is a request to the service.
type Call struct {
	Path   string
	Header http.Header
	Body   value.Value
}

// Post sends a call. It returns the reply, or an undefined value and an exchange that says why there is none.
func (c *Client) Post(ctx context.Context, call Call) (value.Value, oracle.Exchange) {
	exchange := oracle.Exchange{Model: c.Model}
	body := value.AppendJSON(nil, call.Body)
	var reply value.Value
	failure := c.pace.retry(ctx, func() (failure *Failure) {
		exchange.Calls++
		reply, failure = c.attempt(ctx, call, body)
		return failure
	})
	if failure == nil {
		return reply, exchange
	}
	cause := c.Service.Name + ": " + failure.Cause
	if exchange.Calls > 1 {
		cause += fmt.Sprintf(" (tried %d times)", exchange.Calls)
	}
	if failure.Kind == Unanswered {
		exchange.Reply.Silence = cause
	} else {
		exchange.Reply.Fault = cause
	}
	exchange.Outage, exchange.Rejected = failure.Kind >= Down, failure.Kind == Rejected
	return value.Value{}, exchange
}

// Meter records the model that answered and its token counts, any of which a service may leave out.
func (c *Client) Meter(exchange *oracle.Exchange, model value.Value, input, output []value.Value) {
	exchange.Model = cmp.Or(c.Quote(model.Str()), exchange.Model)
	exchange.InputTokens, exchange.OutputTokens = tokens(input), tokens(output)
	exchange.Cost = c.Price.Of(exchange.InputTokens, exchange.OutputTokens)
}

func tokens(counts []value.Value) (sum int) {
	const plausible = 1 << 28
	for _, count := range counts {
		n, _ := oracle.Number(count)
		sum += int(min(max(n, 0), plausible))
	}
	return sum
}

func (c *Client) attempt(ctx context.Context, call Call, body []byte) (value.Value, *Failure) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Endpoint.BaseURL+call.Path, bytes.NewReader(body))
	if err != nil {
		return value.Value{}, &Failure{Kind: Rejected, Cause: c.describe(err)}
	}
	if call.Header != nil {
		request.Header = call.Header.Clone()
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "agentl")
	if credential := cmp.Or(c.Token, c.Endpoint.Key); credential != "" {
		request.Header.Set(c.Endpoint.Header, c.Endpoint.Prefix+credential)
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return value.Value{}, &Failure{Kind: Down, Cause: c.describe(err)}
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(io.LimitReader(response.Body, value.MaxBytes+1))
	switch {
	case response.StatusCode/100 != 2:
		return value.Value{}, c.diagnose(response, raw)
	case err != nil:
		return value.Value{}, &Failure{Kind: Down, Cause: c.describe(err)}
	}
	return c.decode(raw)
}

func (c *Client) decode(raw []byte) (value.Value, *Failure) {
	if len(raw) > value.MaxBytes {
		return value.Value{}, &Failure{Kind: Unanswered, Cause: fmt.Sprintf("the reply is larger than the limit of %d MiB", value.MaxBytes>>20)}
	}
	reply, err := value.ParseJSON(raw)
	// A short key is a local server's placeholder, and may be an ordinary word of an answer.
	const shortestRealKey = 12
	if key := []byte(c.Endpoint.Key); err == nil && len(key) >= shortestRealKey {
		// Spelled anew, the reply has lost any escapes that could hide the key.
		if plain := value.AppendJSON(nil, reply); bytes.Contains(plain, key) {
			reply, err = value.ParseJSON(bytes.ReplaceAll(plain, key, []byte(hiddenKey)))
		}
	}
	if err != nil {
		return value.Value{}, &Failure{Kind: Unanswered, Cause: "the reply is not JSON: " + c.Quote(err.Error())}
	}
	return reply, nil
}

// describe leaves out the address, which may hold a credential.
func (c *Client) describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no reply within %s", c.Timeout)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return c.Quote(err.Error())
}
