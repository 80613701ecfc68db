// Package wire is the one HTTP layer under every model service: credentials, limits, retries and prices.
//
// Client.Post sends a call and tries it again while that may help (pace.go). What is not a reply is sorted in failure.go,
// under one rule: a failure is an outage unless the service says, in so many words, that it declines this input.
// Client.Meter then books the reply's tokens (meter.go).
package wire

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// Service is what a vendor documents about its API.
type Service struct {
	Name           string
	BaseURL        string
	BaseVariable   string
	KeyVariables   []string // the first one that is set wins
	Header, Prefix string
	// Compatible says that other servers speak this format, and may need no key.
	Compatible bool
	// Model is used unless the host file or ModelVariable names another.
	Model, ModelVariable string
	// Price is the list price at BaseURL, where one price covers every model.
	Price Price
	// Diagnose refines what the status alone says about an error.
	Diagnose func(*Failure, Problem)
}

// Endpoint is where a provider is called, and with which key.
type Endpoint struct {
	Provider string
	BaseURL  string // without a final slash
	// Header carries Prefix followed by Key. It is left out when a local server has no key.
	Header, Prefix, Key string
	// KeyVariable and BaseVariable are where the vendor's own clients look for Key and BaseURL.
	KeyVariable, BaseVariable string
}

// Locate reads the service's address and key from the environment.
func (s Service) Locate(getenv func(string) string) (Endpoint, error) {
	endpoint := Endpoint{
		Provider: s.Name, BaseURL: s.BaseURL, Header: s.Header, Prefix: s.Prefix,
		KeyVariable: s.KeyVariables[len(s.KeyVariables)-1], BaseVariable: s.BaseVariable,
	}
	if base := getenv(s.BaseVariable); base != "" {
		endpoint.BaseURL = strings.TrimRight(base, "/")
	}
	// The address is not quoted, since it may hold a password.
	address, err := url.Parse(endpoint.BaseURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return Endpoint{}, fmt.Errorf("%s must be an address that starts with https:// or http://", s.BaseVariable)
	}
	for _, variable := range s.KeyVariables {
		if key := getenv(variable); key != "" {
			if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
				return Endpoint{}, fmt.Errorf("%s holds a character that no key has", variable)
			}
			endpoint.Key = key
			return endpoint, nil
		}
	}
	switch {
	case !s.Compatible:
		return Endpoint{}, fmt.Errorf("the oracle `%s` needs a key: set %s", s.Name, endpoint.KeyVariable)
	case endpoint.BaseURL == s.BaseURL:
		return Endpoint{}, fmt.Errorf("the oracle `%s` needs a key: set %s, or %s for a local server",
			s.Name, endpoint.KeyVariable, s.BaseVariable)
	}
	return endpoint, nil
}

// Host returns the endpoint's host name, in lower case.
func (e Endpoint) Host() string {
	address, err := url.Parse(e.BaseURL)
	if err != nil {
		return ""
	}
	return strings.ToLower(address.Hostname())
}

// Nearby reports whether the endpoint is on this machine or its network, where a server works on few requests at a time.
func (e Endpoint) Nearby() bool {
	host := e.Host()
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsPrivate()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".internal")
}
