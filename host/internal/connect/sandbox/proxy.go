package sandbox

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// proxy is a program's only way out. Each process that runs at the same time has a fork of its own.
type proxy struct {
	sandbox   *Sandbox
	list      allowList
	model     bool
	transport *http.Transport
	traffic   atomic.Pointer[traffic] // of the process that it serves now
}

const (
	modelPath = "/model/"
	// maxConnections bounds the host's memory against a program that opens connections without end.
	maxConnections = 256
)

func (s *Sandbox) newProxy(network []string, model bool) *proxy {
	p := &proxy{sandbox: s, list: allowing(network...), model: model}
	p.transport = s.transport(p.list, callIdleTime)
	p.transport.DisableCompression = true
	return p
}

// fork shares the connections that are open.
func (p *proxy) fork() *proxy {
	forked := &proxy{sandbox: p.sandbox, list: p.list, model: p.model, transport: p.transport}
	forked.traffic.Store(new(traffic))
	return forked
}

// environment tells a program that finds the proxy at address how to use it.
func (p *proxy) environment(address string) []string {
	url := "http://" + address
	env := []string{"HTTP_PROXY=" + url, "HTTPS_PROXY=" + url, "http_proxy=" + url, "https_proxy=" + url, "NODE_USE_ENV_PROXY=1"}
	if !p.model {
		return env
	}
	for _, provider := range p.sandbox.config.Providers {
		env = append(env, provider.BaseVariable+"="+url+modelPath+provider.Provider, provider.KeyVariable+"="+p.sandbox.token)
	}
	return append(env, "NO_PROXY="+address, "no_proxy="+address)
}

func (p *proxy) serve(listener net.Listener) *http.Server {
	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(&limitedListener{Listener: listener}) }()
	return server
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	own, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	switch toProxy := !r.URL.IsAbs() || r.URL.Host == own.String(); {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case toProxy:
		p.toModel(w, r)
	default:
		p.forward(w, r)
	}
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request) {
	counted := p.traffic.Load()
	counted.ask()
	var connected atomic.Bool
	r = r.WithContext(NoteConnection(r.Context(), &connected))
	p.relay(w, r, p.transport, func(*httputil.ProxyRequest) {}, func(err error) {
		if !connected.Load() {
			counted.refuse(err)
		}
	})
}

func (p *proxy) toModel(w http.ResponseWriter, r *http.Request) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, modelPath), "/")
	for _, provider := range p.sandbox.models().providers {
		if p.model && provider.Provider == name {
			var via http.RoundTripper = p.sandbox.models()
			if meter := p.sandbox.config.Meter; meter != nil {
				via = meter(name, via)
			}
			p.relay(w, r, via, func(request *httputil.ProxyRequest) {
				request.Out.URL.Path, request.Out.URL.RawPath = "/"+rest, ""
				request.SetURL(provider.base)
			}, func(error) {})
			return
		}
	}
	http.Error(w, "this tool has no model: it needs `model = true`, and the agent an oracle", http.StatusForbidden)
}

func (p *proxy) relay(
	w http.ResponseWriter, r *http.Request, via http.RoundTripper, rewrite func(*httputil.ProxyRequest), failed func(error),
) {
	(&httputil.ReverseProxy{
		Transport:     via,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			failed(err)
			p.refuse(w, err)
		},
		Rewrite: func(request *httputil.ProxyRequest) {
			rewrite(request)
			NeverResend(request.Out)
		},
	}).ServeHTTP(w, r)
}

func (p *proxy) refuse(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if Forbidden(err) {
		status = http.StatusForbidden
	}
	http.Error(w, p.sandbox.config.Host.Secrets().Hide(err.Error()), status)
}

func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	counted := p.traffic.Load()
	counted.ask()
	outside, err := p.sandbox.dial(r.Context(), p.list, r.Host)
	if err != nil {
		counted.refuse(err)
		p.refuse(w, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer inside.Close()
	if _, err := io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	var outward sync.WaitGroup
	outward.Go(func() {
		if _, err := io.Copy(outside, buffered); err != nil || closeWrite(outside) != nil {
			outside.Close()
		}
		// A server that stays silent after the program has gone must not hold the tunnel for ever.
		_ = outside.SetReadDeadline(time.Now().Add(time.Minute))
	})
	_, _ = io.Copy(inside, outside)
	inside.Close()
	outward.Wait()
}

// limitedListener turns away connections past maxConnections.
type limitedListener struct {
	net.Listener
	open atomic.Int32
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		counted := &trackedConn{Conn: conn, release: sync.OnceFunc(func() { l.open.Add(-1) })}
		if l.open.Add(1) <= maxConnections {
			return counted, nil
		}
		counted.Close()
	}
}
