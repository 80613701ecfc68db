package main

// This file plays the services around examples/refund_desk.

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["desk-services"] = startDeskServices }

// deskServices are a help desk, a shop and the door to Stripe. They serve a script's own files, which it can change:
// `tickets/N.json` is a page of tickets, `orders/ID.json` an order, and the file `NAME.down` makes `NAME.json` an outage.
// Each request that changes something becomes a line of `helpdesk.log` or `stripe.log`.
type deskServices struct {
	dir     string
	logging sync.Mutex
}

// startDeskServices runs `desk-services`, and sets the variables that the example reads.
// Refunds go on to STRIPE_URL if that is set, and otherwise all succeed.
func startDeskServices(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) > 0 {
		ts.Fatalf("usage: desk-services")
	}
	s := &deskServices{dir: ts.MkAbs(".")}
	serve := func(name, token, route string, handler http.Handler) {
		routes := http.NewServeMux()
		routes.Handle(route, needingToken(token, handler))
		server := httptest.NewServer(routes)
		ts.Defer(server.Close)
		ts.Setenv(name, server.URL)
	}

	var stripe http.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id":"re_1","status":"succeeded"}`)
	})
	if address := ts.Getenv("STRIPE_URL"); address != "" {
		mock, err := url.Parse(address)
		ts.Check(err)
		stripe = httputil.NewSingleHostReverseProxy(mock)
	}
	helpDesk := http.NewServeMux()
	helpDesk.HandleFunc("GET /tickets", s.listTickets)
	helpDesk.Handle("PUT /tickets/{id}", s.logged("helpdesk.log", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "{}")
	})))

	ts.Setenv("HELPDESK_TOKEN", "helpdesk-token")
	ts.Setenv("SHOP_TOKEN", "shop-token")
	ts.Setenv("STRIPE_KEY", "sk_test_123")
	serve("HELPDESK_URL", "helpdesk-token", "/", helpDesk)
	serve("SHOP_URL", "shop-token", "GET /orders/{id}", http.HandlerFunc(s.showOrder))
	serve("STRIPE_URL", "sk_test_123", "POST /v1/refunds", s.logged("stripe.log", s.overridden(stripe)))
}

func needingToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *deskServices) listTickets(w http.ResponseWriter, r *http.Request) {
	number, err := strconv.Atoi(r.FormValue("page"))
	if err != nil {
		number = 1
	}
	tickets, found := s.read(w, fmt.Sprintf("tickets/%d", number))
	if !found {
		return
	}
	next := json.RawMessage("null")
	if s.has(fmt.Sprintf("tickets/%d.json", number+1)) {
		next = fmt.Appendf(nil, `"http://%s/tickets?status=open&page=%d"`, r.Host, number+1)
	}
	fmt.Fprintf(w, `{"tickets":%s,"next_page":%s}`, tickets, next)
}

func (s *deskServices) showOrder(w http.ResponseWriter, r *http.Request) {
	order, found := s.read(w, "orders/"+url.PathEscape(r.PathValue("id")))
	if found {
		fmt.Fprintf(w, "%s", order)
	}
}

// overridden answers with `refunds/CHARGE.json` where there is such a file, since stripe-mock lets every refund succeed.
func (s *deskServices) overridden(stripe http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // `logged` has put it in memory
		form, _ := url.ParseQuery(string(body))
		reply, err := os.ReadFile(s.dir + "/refunds/" + url.PathEscape(form.Get("charge")) + ".json")
		if err == nil {
			fmt.Fprintf(w, "%s", reply)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		stripe.ServeHTTP(w, r)
	})
}

func (s *deskServices) has(name string) bool {
	_, err := os.Stat(s.dir + "/" + name)
	return err == nil
}

// read returns a file's content, or answers the request with why it cannot.
func (s *deskServices) read(w http.ResponseWriter, name string) (content []byte, found bool) {
	if s.has(name + ".down") {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusServiceUnavailable)
		return nil, false
	}
	content, err := os.ReadFile(s.dir + "/" + name + ".json")
	if err != nil {
		w.WriteHeader(http.StatusNotFound)
		return nil, false
	}
	w.Header().Set("Content-Type", "application/json")
	return content, true
}

func (s *deskServices) logged(name string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = s.appendLine(name, r.URL.Path+" "+strings.TrimSpace(string(body)))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		next.ServeHTTP(w, r)
	})
}

func (s *deskServices) appendLine(name, line string) error {
	s.logging.Lock()
	defer s.logging.Unlock()
	log, err := os.OpenFile(s.dir+"/"+name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = fmt.Fprintln(log, line)
	return err
}
