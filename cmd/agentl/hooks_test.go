package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["post-hook"] = postHook
	scriptCommands["fetch"] = fetch
}

// hookSecret is base64 after its prefix, so that it suits every sender.
const hookSecret = "whsec_b3BlbiBzZXNhbWUsIG9wZW4gc2VzYW1l"

// delivery is a webhook as its sender signs it.
type delivery struct {
	sender, secret, id, body string
	signed                   time.Time
}

func (d delivery) mac(prefix string) []byte {
	key := []byte(d.secret)
	if d.sender == "standard" {
		key, _ = base64.StdEncoding.DecodeString(strings.TrimPrefix(d.secret, "whsec_"))
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(prefix + d.body))
	return mac.Sum(nil)
}

func (d delivery) header() http.Header {
	header := http.Header{}
	seconds, date := strconv.FormatInt(d.signed.Unix(), 10), d.signed.UTC().Format(time.RFC3339)
	switch d.sender {
	case "standard":
		header.Set("webhook-id", d.id)
		header.Set("webhook-timestamp", seconds)
		header.Set("webhook-signature", "v1,"+base64.StdEncoding.EncodeToString(d.mac(d.id+"."+seconds+".")))
	case "stripe":
		header.Set("Stripe-Signature", fmt.Sprintf("t=%s,v1=%x", seconds, d.mac(seconds+".")))
	case "github":
		header.Set("X-GitHub-Delivery", d.id)
		header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", d.mac("")))
	case "slack":
		header.Set("X-Slack-Request-Timestamp", seconds)
		header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", d.mac("v0:"+seconds+":")))
	case "zendesk":
		header.Set("X-Zendesk-Webhook-Invocation-Id", d.id)
		header.Set("X-Zendesk-Webhook-Signature-Timestamp", date)
		header.Set("X-Zendesk-Webhook-Signature", base64.StdEncoding.EncodeToString(d.mac(date)))
	}
	return header
}

func (d delivery) request(address, agent string) (*http.Request, error) {
	request, err := http.NewRequest(http.MethodPost, "http://"+address+"/hooks/"+agent, strings.NewReader(d.body))
	if err == nil {
		request.Header = d.header()
	}
	return request, err
}

// postHook runs `post-hook [-as SENDER] [-secret TEXT] [-age DURATION] [-pad BYTES] AGENT ID BODY`, which delivers to $ADDRESS.
func postHook(ts *testscript.TestScript, _ bool, args []string) {
	flags := flag.NewFlagSet("post-hook", flag.ContinueOnError)
	sender, secret := flags.String("as", "standard", ""), flags.String("secret", hookSecret, "")
	age, pad := flags.Duration("age", 0, ""), flags.Int("pad", 0, "")
	ts.Check(flags.Parse(args))
	body := flags.Arg(2) + strings.Repeat(" ", *pad)
	d := delivery{sender: *sender, secret: *secret, id: flags.Arg(1), body: body, signed: time.Now().Add(-*age)}
	request, err := d.request(ts.Getenv("ADDRESS"), flags.Arg(0))
	ts.Check(err)
	if traceparent := ts.Getenv("SEND_TRACEPARENT"); traceparent != "" {
		request.Header.Set("Traceparent", traceparent)
		request.Header.Set("Tracestate", "a=planted")
	}
	if *pad > 0 { // or the refusal could race with the rest of the body
		request.Header.Set("Expect", "100-continue")
	}
	printReply(ts, request)
}

// fetch runs `fetch PATH [HEADER VALUE]…`, which asks $ADDRESS.
func fetch(ts *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(http.MethodGet, "http://"+ts.Getenv("ADDRESS")+args[0], nil)
	ts.Check(err)
	for i := 1; i < len(args); i += 2 {
		request.Header.Set(args[i], args[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	printReply(ts, request)
}

// printReply prints the status and the body, and then the headers.
func printReply(ts *testscript.TestScript, request *http.Request) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}}
	reply, err := client.Do(request)
	ts.Check(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "%d %s\n", reply.StatusCode, body)
	ts.Check(reply.Header.Write(ts.Stdout()))
}
