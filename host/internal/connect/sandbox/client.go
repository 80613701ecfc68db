package sandbox

import (
	"cmp"
	"context"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/tracing"
	"github.com/agentl-dev/agentl/oracles"
)

const (
	maxIdleConnections = 256
	// A request that meets a server closing an idle connection is in doubt, so we close first. The hastiest common servers wait 2 s.
	callIdleTime  = 1500 * time.Millisecond
	modelIdleTime = 90 * time.Second
)

// Client returns a client for the host's own calls. It reaches the host and port of target and no other, and
// a private address only if target is that address or network lists it. It follows no redirect.
func (s *Sandbox) Client(target string, network []string) *http.Client {
	return clientOver(s.transportTo(target, network, callIdleTime))
}

// ModelClient returns the client for oracle calls, which exchanges Token for the provider's key.
// Without a token that is in force, the answer is 401 and nothing is sent.
func (s *Sandbox) ModelClient() *http.Client { return clientOver(s.models()) }

func clientOver(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (s *Sandbox) transport(list allowList, idle time.Duration) *http.Transport {
	return &http.Transport{
		DialContext:            func(ctx context.Context, _, address string) (net.Conn, error) { return s.dial(ctx, list, address) },
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idle,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

func (s *Sandbox) transportTo(target string, network []string, idle time.Duration) *http.Transport {
	parsed, err := url.Parse(target)
	if err != nil {
		return s.transport(nil, idle)
	}
	only := allowing(hostAndPort(parsed))
	list := append(allowing(network...), only...)
	var upstream *url.URL
	if s.network.Upstream != nil {
		upstream, err = s.network.Upstream(&http.Request{URL: parsed})
	}
	if upstream != nil { // the owner's own proxy, wherever it is, resolves the name
		list = allowing(hostAndPort(upstream), "0.0.0.0/0", "::/0")
	}
	transport := s.transport(list, idle)
	transport.Proxy = func(request *http.Request) (*url.URL, error) {
		_, refusal := only.admit(hostAndPort(request.URL))
		return upstream, cmp.Or(s.Err(), refusal, err)
	}
	return transport
}

// SameOrigin reports whether two URLs have one scheme, host and port, whether or not they spell out the usual port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(hostAndPort(a), hostAndPort(b))
}

func hostAndPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

// exchange is the only holder of the providers' keys.
type exchange struct {
	sandbox   *Sandbox
	providers []provider
}

type provider struct {
	oracles.Endpoint
	base      *url.URL
	transport http.RoundTripper
}

func (s *Sandbox) newExchange() *exchange {
	e := &exchange{sandbox: s}
	for _, endpoint := range s.config.Providers {
		if base, err := url.Parse(strings.TrimSuffix(endpoint.BaseURL, "/")); err == nil {
			transport := s.transportTo(endpoint.BaseURL, s.config.Host.Oracle.Network, modelIdleTime)
			e.providers = append(e.providers, provider{Endpoint: endpoint, base: base, transport: transport})
		}
	}
	return e
}

func (e *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	for _, p := range e.providers {
		presented := request.Header.Get(p.Header)
		hasToken := subtle.ConstantTimeCompare([]byte(presented), []byte(p.Prefix+e.sandbox.token)) == 1
		if !p.serves(request.URL) || !hasToken || e.sandbox.Err() != nil {
			continue
		}
		request = request.Clone(request.Context())
		tracing.PassOn(request)
		request.Header.Del(p.Header)
		if p.Key != "" {
			request.Header.Set(p.Header, p.Prefix+p.Key)
		}
		return p.transport.RoundTrip(request)
	}
	if request.Body != nil {
		request.Body.Close()
	}
	return &http.Response{
		Status: "401 Unauthorized", StatusCode: http.StatusUnauthorized, Request: request,
		Header: http.Header{"Content-Type": {"application/json"}}, ContentLength: -1,
		Body: io.NopCloser(strings.NewReader(`{"error":{"message":"the agent's model token is wrong or has been revoked"}}`)),
	}, nil
}

func (p provider) serves(u *url.URL) bool {
	return u.Scheme == p.base.Scheme && u.Host == p.base.Host && strings.HasPrefix(path.Clean(u.Path)+"/", p.base.Path+"/")
}

// NeverResend keeps Go's transport from sending a request again by itself, which it does for one that has an
// Idempotency-Key unless it cannot rewind the body. The header does not prove that the server honours it.
func NeverResend(request *http.Request) {
	if request.Header.Get("Idempotency-Key") == "" {
		return
	}
	request.GetBody = nil
	if request.Body == nil || request.Body == http.NoBody {
		request.Body = io.NopCloser(strings.NewReader(""))
	}
}

// NoteConnection returns a context whose request sets connected once it has a connection. Until then, nothing has left.
func NoteConnection(ctx context.Context, connected *atomic.Bool) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
}
