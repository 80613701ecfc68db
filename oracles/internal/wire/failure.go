package wire

import (
	"cmp"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
)

// Kind says what a failure means for the run.
type Kind uint8

// The kinds of failure. All but Declined are outages, so a failure that nobody foresaw is one too.
const (
	// Faulty is not retried. It may be about this request alone, so other records still get their turn.
	Faulty Kind = iota
	// Unusable is a model's reply that holds no answer.
	Unusable
	// Down and Limited pass with time, and are retried.
	Down
	Limited
	// Rejected is a failure that every request will meet.
	Rejected
	// Unfit is Rejected, by a server that lacks something which the oracle needs.
	Unfit
	// Declined is the service's word that it will not answer this input. The fields are missing, and that is all.
	Declined
)

// Failure is an attempt that brought no reply.
type Failure struct {
	Kind  Kind
	Cause string
	// Wait is how long the service asked to be left alone, or zero.
	Wait time.Duration

	complaint string
}

// Problem is the answer behind a Failure.
type Problem struct {
	Status int
	// Error is the error object of a JSON body, or the body itself. It is undefined for a page.
	Error   value.Value
	Message string
}

// names reports whether the error's code or type holds one of the words. Servers disagree on which of them has it.
func (p Problem) names(words ...string) bool {
	for _, label := range Each(p.Error, "code", "type", "error_type", "status") {
		if Mentions(label.Str(), words...) {
			return true
		}
	}
	return false
}

// Mentions reports whether text holds one of the phrases, which are in lower case.
func Mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// errorIn finds an error in a body. Gateways put one under the status 200, and OpenRouter also into a choice.
func errorIn(body value.Value) value.Value {
	for _, found := range []value.Value{At(body, "error"), At(body, "choices", "error")} {
		if len(found.Fields()) > 0 || found.Str() != "" {
			return found
		}
	}
	return value.Value{}
}

func (c *Client) problemOf(status int, body []byte) Problem {
	parsed, err := value.ParseJSON(body)
	if err != nil {
		return Problem{Status: status, Message: c.pageText(body)}
	}
	problem := Problem{Status: status, Error: cmp.Or(errorIn(parsed), parsed.Field("detail"), parsed)}
	problem.Message = messageOf(problem.Error)
	if status/100 == 2 {
		// The true status is in the error, if anywhere.
		problem.Status = http.StatusBadGateway
		if code, _ := oracle.Number(problem.Error.Field("code")); code >= 400 && code < 600 {
			problem.Status = int(code)
		}
	}
	return problem
}

func (c *Client) diagnose(response *http.Response, body []byte) *Failure {
	problem := c.problemOf(response.StatusCode, body)
	failure := &Failure{Kind: kindOf(problem), Wait: RetryAfter(response.Header)}
	if c.Service.Diagnose != nil {
		c.Service.Diagnose(failure, problem)
	}
	if response.Header.Get("X-Should-Retry") == "false" && (failure.Kind == Down || failure.Kind == Limited) {
		failure.Kind = Faulty
	}
	if slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}, problem.Status) {
		// A validation error names the parameter beside its message.
		failure.complaint = oracle.Join("invalid", problem.Message, problem.Error.Field("param").Str(), places(problem.Error))
	}
	failure.Cause = fmt.Sprintf("HTTP %d", response.StatusCode)
	if problem.Message != "" {
		failure.Cause += ": " + c.Quote(problem.Message)
	}
	if failure.Kind == Rejected && (problem.Status == http.StatusUnauthorized || problem.names("authentication_error")) {
		failure.Cause = fmt.Sprintf("the key was rejected, check %s (%s)", c.Endpoint.KeyVariable, failure.Cause)
	}
	// "Not found" alone does not say what to mend. The address is not quoted, since it may hold a password.
	if problem.Status == http.StatusNotFound && !c.AtVendor() && !Mentions(problem.Message, "model") {
		failure.Cause += fmt.Sprintf("; check the path in %s, as in %s", c.Endpoint.BaseVariable, c.Service.BaseURL)
	}
	return failure
}

// kindOf knows the errors of every service at once, since gateways pass on one vendor's error in another's format.
func kindOf(p Problem) Kind {
	switch {
	case p.names("insufficient_quota", "spend_limit", "credit_balance", "billing_error", "authentication_error", "model_not_found"):
		return Rejected
	case p.Status == http.StatusTooManyRequests:
		return Limited
	case p.Status == http.StatusUnauthorized, p.Status == http.StatusPaymentRequired:
		return Rejected
	case declines(p):
		return Declined
	case p.Status >= 500, p.Status == http.StatusRequestTimeout, p.Status == http.StatusConflict, p.Status == http.StatusTooEarly:
		return Down
	case p.Status == http.StatusNotFound, p.Status/100 == 3: // the model or the address
		return Rejected
	}
	return Faulty
}

// declines recognises the errors that are about the input: it is too long, or moderation refuses it.
func declines(p Problem) bool {
	if !p.Error.Defined() { // a proxy's page, whose limit may be too low for every request
		return false
	}
	if p.names("context_length_exceeded", "exceed_context_size", "max_tokens_exceeded", "request_too_large") {
		return true
	}
	if p.names("content_filter", "content_policy_violation", "invalid_prompt") {
		return p.Status/100 == 4 && !p.names("content_filter_") // a longer name, or a 5xx, says that the filter itself has failed
	}
	switch p.Status {
	case http.StatusRequestEntityTooLarge:
		return !p.names("rate_limit") // an account's allowance, which the limit on the reply alone may pass
	case http.StatusForbidden:
		return len(At(p.Error, "metadata", "reasons").Items()) > 0
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return Mentions(p.Message, "prompt is too long", "maximum context length",
			"exceeds the maximum number of tokens", "exceeds the available context size", "exceeds the context length")
	}
	return false
}

func places(validation value.Value) string {
	var found []string
	for _, item := range validation.Items() {
		found = append(found, item.Field("loc").Text())
	}
	return oracle.Join(found...)
}

var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<[^<>]*>`)
})

// pageText returns the words of a body that is not JSON, such as a proxy's page.
func (c *Client) pageText(body []byte) string {
	const enough = 64 << 10
	text := c.hideKey(string(body))
	text = markup().ReplaceAllString(text[:min(len(text), enough)], " ")
	return strings.Join(strings.Fields(html.UnescapeString(text)), " ")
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

// RetryAfter returns how long a response asks its client to wait, or 0.
func RetryAfter(header http.Header) time.Duration {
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

// Quote makes a service's words fit for a trace: short, on one line, and without the key, which services echo.
func (c *Client) Quote(text string) string {
	const longest = 300
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	return strings.Map(printable, source.Shorten(c.hideKey(text), longest))
}

func (c *Client) hideKey(text string) string {
	const shortestKey = 4
	var keys secret.Set
	for _, key := range []string{c.Endpoint.Key, c.Token} {
		if len(key) >= shortestKey {
			keys.Add(key, secret.Origin{StandIn: hiddenKey, OnlyInMessages: true})
		}
	}
	return keys.Hide(text)
}
