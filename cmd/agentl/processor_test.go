package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["processor"] = startProcessor }

// processor is a card processor that keeps the first answer for each idempotency key and replays it, even a 500, as Stripe does.
// The charge of a refund says how it goes.
type processor struct {
	mutex   sync.Mutex
	path    string
	log     []byte
	answers map[string]processorAnswer
	locked  bool
}

type processorAnswer struct {
	status      int
	shouldRetry string
	body        string
}

// startProcessor runs `processor`. It starts one at $PROCESSOR, which notes each request in processor.log as what it did
// (acted, replayed or locked), the key and the form.
func startProcessor(ts *testscript.TestScript, _ bool, _ []string) {
	server := httptest.NewServer(&processor{path: ts.MkAbs("processor.log"), answers: map[string]processorAnswer{}})
	ts.Defer(server.Close)
	ts.Setenv("PROCESSOR", server.URL)
}

func (p *processor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	shown, _ := url.QueryUnescape(string(body))
	key := r.Header.Get("Idempotency-Key")
	p.mutex.Lock()
	defer p.mutex.Unlock()

	did, answer := p.answer(key, form)
	p.log = fmt.Appendf(p.log, "%s %s %s\n", did, key, shown)
	if os.WriteFile(p.path, p.log, 0o600) != nil {
		answer.status = http.StatusInsufficientStorage
	}
	if did == "acted" && form.Get("charge") == "ch_lost" {
		panic(http.ErrAbortHandler)
	}
	if answer.shouldRetry != "" {
		w.Header().Set("Stripe-Should-Retry", answer.shouldRetry)
	}
	w.WriteHeader(answer.status)
	fmt.Fprint(w, answer.body)
}

func (p *processor) answer(key string, form url.Values) (did string, answer processorAnswer) {
	if first, known := p.answers[key]; known {
		return "replayed", first
	}
	status, currency := "succeeded", "usd"
	switch form.Get("charge") {
	case "ch_locked":
		if !p.locked {
			p.locked = true
			return "locked", processorAnswer{status: http.StatusBadRequest, shouldRetry: "true", body: `{"error":{"code":"lock_timeout"}}`}
		}
	case "ch_broken":
		p.answers[key] = processorAnswer{status: http.StatusInternalServerError, shouldRetry: "false", body: `{"status":"failed"}`}
		return "acted", p.answers[key]
	case "ch_failed":
		status = "failed"
	case "ch_pending":
		status = "pending"
	case "ch_yen":
		currency = "jpy"
	}
	const refund = `{"id":"re_of_%s","amount":%s,"currency":%q,"status":%q}`
	reply := fmt.Sprintf(refund, form.Get("charge"), form.Get("amount"), currency, status)
	p.answers[key] = processorAnswer{status: http.StatusOK, body: reply}
	return "acted", p.answers[key]
}
