package console

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
)

// Endpoint says where a process listens, and how browsers on other machines reach it.
type Endpoint struct {
	// Address is a host and a port, as for net.Listen.
	Address string
	// PublicURL is the https address that those browsers open. Unless there is a certificate, it states that a proxy
	// with TLS stands in front. Without it, the console is for this machine only.
	PublicURL string
	// CertFile and KeyFile hold a certificate chain and its key, in PEM.
	CertFile, KeyFile string
}

// Listener is an Endpoint that has its port.
type Listener struct {
	net.Listener
	scheme string
	public *url.URL // nil if the console is for this machine only
}

// IsPublic reports whether browsers on other machines are expected.
func (l *Listener) IsPublic() bool { return l.public != nil }

// Port is the one that is listened on.
func (l *Listener) Port() int { return l.Addr().(*net.TCPAddr).Port }

// Listen checks the endpoint and opens it.
func (e Endpoint) Listen() (*Listener, error) {
	public, err := e.parsePublicURL()
	if err != nil {
		return nil, err
	}
	secure, err := e.tlsConfig(public)
	if err != nil {
		return nil, err
	}
	plain, err := net.Listen("tcp", e.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", e.Address, err)
	}
	if secure == nil {
		return &Listener{Listener: plain, scheme: "http", public: public}, nil
	}
	return &Listener{Listener: tls.NewListener(plain, secure), scheme: "https", public: public}, nil
}

func (e Endpoint) parsePublicURL() (*url.URL, error) {
	if e.PublicURL == "" {
		return nil, nil
	}
	public, err := passkey.ParseOrigin(e.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("--public-url: %w", err)
	}
	if public.Scheme != "https" {
		return nil, fmt.Errorf("--public-url must begin with https://, since %s would carry the console's tokens in the clear", public)
	}
	return public, nil
}

// tlsConfig returns nil for plain HTTP.
func (e Endpoint) tlsConfig(public *url.URL) (*tls.Config, error) {
	switch {
	case e.CertFile == "" && e.KeyFile == "":
		return nil, nil
	case e.CertFile == "" || e.KeyFile == "":
		return nil, errors.New("--tls-cert and --tls-key go together")
	case public == nil:
		return nil, errors.New("with a certificate, also give the address that browsers open, with --public-url https://…")
	}
	files := &certificateFiles{endpoint: e, name: public.Hostname()}
	if err := files.read(); err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: files.current}, nil
}

// certificateRest is how long a certificate is used before its files are read again, so that a renewal needs no restart.
const certificateRest = time.Minute

type certificateFiles struct {
	endpoint Endpoint
	name     string // which the certificate must be for

	mu          sync.Mutex
	certificate *tls.Certificate
	readAt      time.Time
}

func (f *certificateFiles) read() error {
	f.readAt = time.Now()
	certificate, err := tls.LoadX509KeyPair(f.endpoint.CertFile, f.endpoint.KeyFile)
	if err != nil {
		return fmt.Errorf("%s and %s are no certificate with its key: %w", f.endpoint.CertFile, f.endpoint.KeyFile, err)
	}
	if err := certificate.Leaf.VerifyHostname(f.name); err != nil {
		return fmt.Errorf("%s does not fit --public-url: %w", f.endpoint.CertFile, err)
	}
	f.certificate = &certificate
	return nil
}

func (f *certificateFiles) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= certificateRest {
		_ = f.read() // a renewal may have written only one of the files so far, and the last good pair then stays in use
	}
	return f.certificate, nil
}
