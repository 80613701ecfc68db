package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Kind says what a failure means for the run.
type Kind uint8

// The kinds of failure.
const (
	// Faulty is a request that the service calls wrong. It is an error of the run.
	Faulty Kind = iota
	// Unanswered is a failure that the input may have provoked. The fields are missing, and that is all.
	Unanswered
	// Down and Limited pass with time, and are retried.
	Down
	Limited
	// Rejected is a failure that every request will meet.
	Rejected
)

// Failure is an attempt that brought no reply.
type Failure struct {
	Kind  Kind
	Cause string
	// Wait is how long the service asked to be left alone, or zero.
	Wait time.Duration
}

// Problem is the answer behind a Failure. Its Body is undefined unless it is JSON.
type Problem struct {
	Status int
	Body   value.Value
}

func (c *Client) diagnose(response *http.Response, body []byte) *Failure {
	parsed, _ := value.ParseJSON(body) // an error page need not be JSON
	problem := Problem{response.StatusCode, parsed}
	failure := &Failure{Kind: kindOf(problem), Wait: retryAfter(response.Header)}
	if c.Service.Diagnose != nil {
		c.Service.Diagnose(failure, problem)
	}
	failure.Cause = fmt.Sprintf("HTTP %d", problem.Status)
	switch message := c.Quote(messageOf(parsed)); {
	case message != "":
		failure.Cause += ": " + message
	case problem.Status == http.StatusForbidden && !parsed.Defined():
		failure.Cause += ": a firewall refused the content"
	}
	if failure.Kind == Rejected && (problem.Status == http.StatusUnauthorized || problem.Status == http.StatusForbidden) {
		failure.Cause = fmt.Sprintf("the key was rejected, check %s (%s)", c.Endpoint.KeyVariable, failure.Cause)
	}
	return failure
}

func kindOf(p Problem) Kind {
	switch status := p.Status; {
	case status == http.StatusTooManyRequests:
		return Limited
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooEarly:
		return Down
	case status == http.StatusRequestEntityTooLarge, status == http.StatusForbidden && !p.Body.Defined():
		return Unanswered
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return Faulty
	}
	return Rejected // the key, the credit, the model or the address
}

// messageOf finds the sentence in an error's body, in the places where the services put it.
// It leaves out a validation error's `input`, which repeats the request.
func messageOf(v value.Value) string {
	switch v.Kind() {
	case value.KindString:
		return v.Str()
	case value.KindList:
		if items := v.Items(); len(items) > 0 {
			return messageOf(items[0])
		}
	case value.KindRecord:
		return cmp.Or(messageOf(v.Field("error")), messageOf(v.Field("detail")),
			v.Field("message").Str(), v.Field("msg").Str(), v.Field("error_type").Str())
	}
	return ""
}

func retryAfter(header http.Header) time.Duration {
	after := header.Get("Retry-After")
	if date, err := http.ParseTime(after); err == nil {
		return max(0, time.Until(date))
	}
	return cmp.Or(span(header.Get("Retry-After-Ms"), time.Millisecond), span(after, time.Second))
}

func span(text string, unit time.Duration) time.Duration {
	count, err := strconv.ParseFloat(text, 64)
	if err != nil || !(count >= 0) {
		return 0
	}
	return max(time.Millisecond, time.Duration(min(count*float64(unit), float64(24*time.Hour))))
}

// Quote makes a service's words fit for a trace: short, and without the key, which services echo.
func (c *Client) Quote(text string) string {
	const longest, shortestSecret = 300, 4
	for _, secret := range []string{c.Endpoint.Key, c.Token} {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, hiddenKey)
		}
	}
	return source.Shorten(text, longest)
}
