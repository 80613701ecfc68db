//go:build integration && unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestSubmitQueuesAServicesListWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	var expired, killing, hanging atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.URL.RawQuery == "":
			w.Header().Set("Link", "<?page=2>; rel=next")
			fmt.Fprint(w, `[{"id": "a", "supplier": "acme", "total": 1}]`)
		case expired.Load():
			w.WriteHeader(http.StatusUnauthorized)
		case killing.Load():
			hanging.Store(true)
			<-request.Context().Done()
		default:
			fmt.Fprint(w, `[{"id": "b", "supplier": "acme", "total": 1}]`)
		}
	}))
	defer service.Close()
	const source = "[input]\nhttp = \"${BILLS_URL}\"\ntimeout = \"10m\""
	r.write("payer.host.toml", strings.Replace(fmt.Sprintf(fleetHostFile, r.shopURL), "[input]", source, 1))
	r.endow("payer")
	r.worker()
	t.Setenv("BILLS_URL", service.URL) // the worker has started without it

	expired.Store(true)
	r.agentl(2, "submit", "payer.agent")
	expired.Store(false)
	r.demand(r.agentl(0, "submit", "payer.agent", "--wait"), "2 done, 0 skipped")
	r.demand(r.agentl(0, "submit", "payer.agent", "--wait"), "0 done, 2 skipped")

	killing.Store(true)
	submit := r.command("submit", "payer.agent")
	err := submit.Start()
	if err != nil {
		t.Fatal(err)
	}
	r.until("it waits for the second page", hanging.Load)
	r.agentl(0, "kill", "payer")
	err = submit.Wait()
	if submit.ProcessState.ExitCode() != 4 {
		t.Errorf("submit ended with %v", err)
	}
}
