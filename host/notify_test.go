package host_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestEachRunTellsTheHookWhatItHasNotTaken(t *testing.T) {
	var mu sync.Mutex
	var keys []string
	status := http.StatusServiceUnavailable
	hook := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, request.Header.Get("Idempotency-Key"))
		reply.WriteHeader(status)
	}))
	defer hook.Close()
	program := strings.Replace(frozenSender, "LOOP", "POLICY { REQUIRE APPROVAL FOR send } LOOP", 1)
	r := newRig(t, program, `approvals.notify = "`+hook.URL+`"`)
	r.record("send")
	attempts := func(batch host.Batch, answer int) []string {
		mu.Lock()
		keys, status = nil, answer
		mu.Unlock()
		r.run(batch)
		mu.Lock()
		defer mu.Unlock()
		return keys
	}

	if failed := attempts(host.Batch{}, http.StatusServiceUnavailable); len(failed) == 0 {
		t.Fatal("the hook was not tried")
	}
	if dry := attempts(host.Batch{Options: host.Options{DryRun: true}}, http.StatusOK); len(dry) > 0 {
		t.Errorf("a dry run told the hook of %v", dry)
	}
	if told := attempts(host.Batch{}, http.StatusOK); len(told) != 1 || told[0] != r.request().ID {
		t.Errorf("once it was well, the hook was told of %v", told)
	}
	if again := attempts(host.Batch{}, http.StatusOK); len(again) > 0 {
		t.Errorf("the hook was told again of %v", again)
	}
}

// The hook answers only once the run has made the call that follows its notice.
func TestASlowHookHoldsNoRun(t *testing.T) {
	called := make(chan struct{})
	answered := make(chan struct{}, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		select {
		case <-called:
			answered <- struct{}{}
		case <-request.Context().Done():
		}
	}))
	defer hook.Close()
	r := newRig(t, strings.Replace(frozenSender, "send() }", `ESCALATE send() }`, 1), `approvals.notify = "`+hook.URL+`"`)
	r.config.Tools["send"] = func(context.Context, host.Order) (value.Value, error) {
		close(called)
		return value.Value{}, nil
	}
	r.config.Warn = func(text string) { t.Error(text) }
	r.runOnce("done send:done")
	if len(answered) != 1 {
		t.Error("the hook was not told")
	}
}
