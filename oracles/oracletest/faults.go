package oracletest

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
)

// Fault is something that a service is known to do in place of answering.
type Fault string

// Errors, each with the vendor's own status and body.
const (
	BadKey       Fault = "bad-key"
	NoCredit     Fault = "no-credit"
	UnknownModel Fault = "unknown-model"
	Invalid      Fault = "invalid"
	TooLong      Fault = "too-long"
	RateLimit    Fault = "rate-limit"
	Overloaded   Fault = "overloaded"
)

// Faults of the network, and of what stands in front of a service.
const (
	Gateway     Fault = "gateway"      // a 502 in HTML
	Firewall    Fault = "firewall"     // a 403 in HTML
	HTMLPage    Fault = "html-page"    // a 200 in HTML
	Blank       Fault = "blank"        // a 200 with no body
	ErrorInside Fault = "error-inside" // a 200 that holds an error object
	Redirect    Fault = "redirect"
	Truncated   Fault = "truncated" // half of the JSON, delivered whole
	Cut         Fault = "cut"       // the connection drops halfway
	Endless     Fault = "endless"
	Hang        Fault = "hang"
)

// Faults in a reply that is otherwise sound.
const (
	MissingAnswer Fault = "missing-answer" // the first question has none
	WrongKind     Fault = "wrong-kind"     // the first answer is an array
	Empty         Fault = "empty"
	// Refusal, Blocked and MaxTokens are for the services that write. Where they can, they come with text that looks usable.
	Refusal   Fault = "refusal"
	Blocked   Fault = "blocked"
	MaxTokens Fault = "max-tokens"
	// NoLogprobs answers a request for log-probabilities without them.
	NoLogprobs Fault = "no-logprobs"
)

// Ways in which servers of chat completions wrap an answer that is right.
const (
	Fenced   Fault = "fenced"
	Thoughts Fault = "thoughts"
	Parts    Fault = "parts"
)

// Faults lists them all.
func Faults() []Fault {
	return []Fault{
		BadKey, NoCredit, UnknownModel, Invalid, TooLong, RateLimit, Overloaded,
		Gateway, Firewall, HTMLPage, Blank, ErrorInside, Redirect, Truncated, Cut, Endless, Hang,
		MissingAnswer, WrongKind, Empty, Refusal, Blocked, MaxTokens, NoLogprobs,
		Fenced, Thoughts, Parts,
	}
}

func deliver(w http.ResponseWriter, r *http.Request, fault Fault, reply string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After-Ms", "1") // keeps retries quick
	switch fault {
	case Gateway, Firewall, HTMLPage:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(map[Fault]int{Gateway: http.StatusBadGateway, Firewall: http.StatusForbidden, HTMLPage: http.StatusOK}[fault])
		fmt.Fprint(w, "<!doctype html><title>Attention required</title>")
	case Blank:
	case ErrorInside:
		fmt.Fprint(w, `{"error":{"code":502,"message":"the provider is overloaded"}}`)
	case Redirect:
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	case Cut:
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		fallthrough
	case Truncated:
		fmt.Fprint(w, reply[:len(reply)/2])
	case Endless:
		for spaces := bytes.Repeat([]byte{' '}, 1<<16); r.Context().Err() == nil; {
			if _, err := w.Write(spaces); err != nil {
				return
			}
		}
	case Hang:
		<-r.Context().Done()
	default:
		fmt.Fprint(w, reply)
	}
}
