package bind

// This file is what every kind of binding shares in telling the four endings of a call apart, and in trying again.
// The rule behind it: a call is Declined or Unavailable only where it is sure that nothing was carried out.

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/oracles"
)

func neverLeft(err error) gate.Result {
	return gate.Result{Ending: gate.Unavailable, Detail: err.Error()}
}

func unknown(err error) gate.Result { return gate.Result{Ending: gate.Unknown, Detail: err.Error()} }

// malformed is a call that cannot be made from its values, today or later.
func malformed(err error) gate.Result {
	return gate.Result{Ending: gate.Declined, Detail: err.Error(), Malformed: true}
}

// endingOf reads an HTTP answer other than 2xx. Keyed says that the request carried an idempotency key.
func endingOf(response *http.Response, keyed bool) gate.Result {
	result := endingOfStatus(response, keyed)
	// The header says whether to try again, and never what has happened: an unknown ending stays unknown.
	switch strings.ToLower(response.Header.Get("Stripe-Should-Retry")) {
	case "true":
		result.Lasting = false
		if result.Ending == gate.Declined {
			result.Ending = gate.Unavailable
		}
	case "false":
		result.Lasting, result.RetryAfter = true, 0
	}
	return result
}

func endingOfStatus(response *http.Response, keyed bool) gate.Result {
	result := gate.Result{Ending: gate.Unknown, RetryAfter: oracles.RetryAfter(response.Header)}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		result.Ending, result.Lasting = gate.Unavailable, true
	case status == http.StatusRequestTimeout, status == http.StatusTooEarly, status == http.StatusTooManyRequests:
		result.Ending = gate.Unavailable
	case status == http.StatusConflict && keyed:
		// This is how a service says that it is still working on a request with the same key.
	case status/100 == 4:
		result.Ending = gate.Declined
	case status/100 == 3:
		result.Lasting = true
	}
	return result
}

// endingByReply holds what would be a success to the binding's `success` and `declined`. Any other ending stands whatever its
// reply holds, since a service also writes "ok": false beside a 500 or a 429.
func endingByReply(report gate.Result, b *hostfile.Binding) gate.Result {
	if report.Ending != gate.Done {
		return report
	}
	if report.Detail != "" {
		return gate.Result{Ending: gate.Unknown, Detail: report.Detail, Said: report.Said}
	}
	reply := report.Outputs
	succeeded, declined := b.Success.Holds(reply), b.Declined.Holds(reply)
	doubt := gate.Result{Ending: gate.Unknown, Outputs: reply, Said: testedFields(reply, b)}
	switch {
	case succeeded && declined:
		doubt.Detail = "the reply matches both `success` and `declined`"
	case declined:
		return endingOfDecline(reply, b.Declined)
	case succeeded || b.Success == nil:
		return report
	case b.Declined == nil:
		doubt.Detail = "the reply does not match `success`"
	default:
		doubt.Detail = "the reply matches neither `success` nor `declined`"
	}
	return doubt
}

// blocked is the ending of a program whose every connection the proxy refused. What it says of itself does not count,
// since many programs take the proxy's error page for an answer.
func blocked(program *sandbox.Program, refusal error) gate.Result {
	result := gate.Result{Ending: gate.Unavailable, Detail: "none of its connections was made: " + refusal.Error()}
	result.Lasting = sandbox.Forbidden(refusal)
	if !program.ActsOnlyByProxy() {
		result.Ending = gate.Unknown
		result.Detail += "; it can write files, so it may have done a part of its work"
	}
	return result
}

const (
	mostRetries = 3
	firstWait   = 100 * time.Millisecond
	// mostWaiting is no longer than a call may take by default, so a retry rests on readings as fresh as a slow call's.
	mostWaiting = 30 * time.Second
)

// Patience says how long to wait before a call is tried again, and when to give up. The zero Patience is for a new call.
type Patience struct {
	// OnlyIfAsked is for a call that has used up its patience before. It is retried only as Retry-After asks.
	OnlyIfAsked bool

	retries int
	waited  time.Duration
}

// Next is given each attempt that did not succeed. Whether it is safe to send the call again is for the caller to know.
func (p *Patience) Next(failure gate.Result) (wait time.Duration, again bool) {
	wait = failure.RetryAfter
	if wait == 0 {
		if failure.Lasting || p.OnlyIfAsked {
			return 0, false
		}
		wait = firstWait << p.retries
	}
	if p.retries == mostRetries || p.waited+wait > mostWaiting {
		return 0, false
	}
	p.retries++
	p.waited += wait
	return wait, true
}

// longWait tells the owner of a Retry-After that is too long to sit out.
func longWait(result gate.Result) string {
	if result.RetryAfter <= mostWaiting {
		return ""
	}
	return fmt.Sprintf(" (it asks for a wait of %v)", result.RetryAfter.Round(time.Second))
}
