package metrics

import (
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// HandlerAt serves both pages on the listener of a --metrics flag. Off loopback, the operator has chosen the network that may read them.
func (m Monitor) HandlerAt(address net.Addr) http.Handler {
	if isLoopback(address.String()) {
		return OnlyFromHere(m.Handler())
	}
	return m.Handler()
}

// OnlyFromHere refuses a peer on another machine, a request that a proxy on this one has passed on, and one that was addressed
// to another name, as after DNS rebinding.
func OnlyFromHere(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isProxied(r) || !isLoopback(r.RemoteAddr) || !isLoopback(r.Host) {
			http.Error(w, "this path answers only on the machine itself, at 127.0.0.1 or localhost", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isProxied looks for the traces of a proxy. By default nginx adds no header and rewrites Host, but it speaks HTTP/1.0,
// which no browser and no scraper does.
func isProxied(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	return !r.ProtoAtLeast(1, 1)
}

// isLoopback takes a host with or without a port.
func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
