package console

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/internal/store/storetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// certify writes a new certificate for desk.example to the endpoint's files.
func certify(t *testing.T, e Endpoint) *x509.Certificate {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	wanted := &x509.Certificate{DNSNames: []string{"desk.example"}, NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, wanted, wanted, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	check(t, os.WriteFile(e.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	check(t, os.WriteFile(e.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	parsed, err := x509.ParseCertificate(certificate)
	check(t, err)
	return parsed
}

func secureEndpoint(t *testing.T) Endpoint {
	dir := t.TempDir()
	return Endpoint{
		Address: "127.0.0.1:0", PublicURL: "https://desk.example", CertFile: filepath.Join(dir, "cert"), KeyFile: filepath.Join(dir, "key"),
	}
}

func TestTheConsoleSpeaksTLS(t *testing.T) {
	endpoint, roots := secureEndpoint(t), x509.NewCertPool()
	roots.AddCert(certify(t, endpoint))
	server, err := Open(endpoint, Config{Store: storetest.Open(t)})
	check(t, err)
	served := make(chan error)
	go func() { served <- server.Serve(t.Context()) }()
	t.Cleanup(func() { check(t, <-served) })

	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "desk.example"}, DisableKeepAlives: true}
	token := strings.TrimPrefix(server.URL(), "https://desk.example/#token=")
	for bearer, want := range map[string]int{token: http.StatusOK, "": http.StatusUnauthorized} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+server.listener.Addr().String()+"/inbox", nil)
		check(t, err)
		request.Host = "desk.example"
		request.Header.Set("Authorization", "Bearer "+bearer)
		reply, err := transport.RoundTrip(request)
		check(t, err)
		reply.Body.Close()
		if reply.StatusCode != want {
			t.Errorf("with the token %q the status is %d", bearer, reply.StatusCode)
		}
	}

	endpoint.PublicURL = "https://other.example"
	if _, err := endpoint.Listen(); !strings.Contains(fmt.Sprint(err), "does not fit --public-url") {
		t.Errorf("a certificate for another name gives %v", err)
	}
}

func TestARenewedCertificateIsTakenUpOnceItIsWhole(t *testing.T) {
	files := &certificateFiles{endpoint: secureEndpoint(t), name: "desk.example"}
	demand := func(want *x509.Certificate) {
		t.Helper()
		files.readAt = time.Time{}
		got, err := files.current(nil)
		check(t, err)
		if !got.Leaf.Equal(want) {
			t.Error("another certificate is in use")
		}
	}
	first := certify(t, files.endpoint)
	demand(first)
	check(t, os.WriteFile(files.endpoint.KeyFile, nil, 0o600))
	demand(first)
	demand(certify(t, files.endpoint))
}

func TestBehindAProxyOnlyTheStatedAddressGetsIn(t *testing.T) {
	server, err := Open(Endpoint{Address: "127.0.0.1:0", PublicURL: "https://Desk.example:443/"}, Config{Store: storetest.Open(t)})
	check(t, err)
	defer server.listener.Close()
	local := server.listener.Addr().String()
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"desk.example", "https://desk.example", http.StatusOK},
		{local, "https://desk.example", http.StatusOK},
		{"desk.example", "http://desk.example", http.StatusForbidden},
		{"desk.example", "https://other.example", http.StatusForbidden},
		{"desk.example", "", http.StatusForbidden},
		{"other.example", "https://desk.example", http.StatusForbidden},
	} {
		request, reply := httptest.NewRequest(http.MethodPost, "http://"+c.host+"/sign-in/challenge", nil), httptest.NewRecorder()
		request.Header.Set("Origin", c.origin)
		server.Handler().ServeHTTP(reply, request)
		if reply.Code != c.want {
			t.Errorf("%s from %q got the status %d, and should get %d", c.host, c.origin, reply.Code, c.want)
		}
	}
}
