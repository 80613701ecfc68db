package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/oracles"
)

// pretendNetwork resolves from a table, and connects every address to the one loopback server.
type pretendNetwork struct {
	names           map[string]string
	server          *httptest.Server
	resolved, tried []string
}

func (n *pretendNetwork) network() *Network {
	return &Network{
		Resolve: func(_ context.Context, _, name string) (found []netip.Addr, _ error) {
			n.resolved = append(n.resolved, name)
			for _, address := range strings.Fields(n.names[name]) {
				found = append(found, netip.MustParseAddr(address))
			}
			return found, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			n.tried = append(n.tried, address)
			return net.Dial("tcp", n.server.Listener.Addr().String())
		},
	}
}

func echoServer(t *testing.T, start func(http.Handler) *httptest.Server) *httptest.Server {
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL.RequestURI(), " ", r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return server
}

func TestWhereAConnectionMayGo(t *testing.T) {
	server := echoServer(t, httptest.NewServer)
	for _, c := range []struct{ listed, wanted, resolvesTo, dialled string }{
		{"shop.example", "SHOP.example.:443", "203.0.113.5", "203.0.113.5:443"},
		{"*.shop.example", "a.shop.example:80", "203.0.113.5", "203.0.113.5:80"},
		{"*.shop.example", "evilshop.example:80", "", ""},
		{"shop.example:443", "shop.example:22", "", ""},
		{"shop.example", "203.0.113.5:443", "", ""},
		{"shop.example", "shop.example:80", "127.0.0.1", ""},
		{"shop.example", "shop.example:80", "10.1.2.3 192.168.0.1 172.16.0.1 100.64.0.1 0.0.0.0", ""},
		{"shop.example", "shop.example:80", "169.254.7.7 fe80::1 fd00::1 ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 224.0.0.1", ""},
		{"shop.example", "shop.example:80", "10.1.2.3 203.0.113.5", "203.0.113.5:80"},
		{"shop.example 10.1.2.3", "shop.example:80", "10.9.9.9 10.1.2.3", "10.1.2.3:80"},
		{"shop.example 10.0.0.0/8", "shop.example:80", "10.9.9.9", "10.9.9.9:80"},
		{"shop.example 10.1.2.3:81", "shop.example:80", "10.1.2.3", ""},
		{"localhost:8080", "localhost:8080", "", "127.0.0.1:8080"},
		{"", "localhost:8080", "", ""},
	} {
		name, _, _ := net.SplitHostPort(strings.ToLower(c.wanted))
		n := &pretendNetwork{names: map[string]string{strings.TrimSuffix(name, "."): c.resolvesTo}, server: server}
		w := newWorld(t, Config{Network: n.network()})
		_, err := w.dial(context.Background(), allowing(strings.Fields(c.listed)...), c.wanted)
		if strings.Join(n.tried, " ") != c.dialled || errors.Is(err, ErrNotAllowed) != (c.dialled == "") {
			t.Errorf("%+v: dialled %v, with the error %v", c, n.tried, err)
		}
		if c.resolvesTo == "" && n.resolved != nil {
			t.Errorf("%+v: a name was resolved before it was admitted", c)
		}
	}
}

func fetch(client *http.Client, target, key string) string {
	request, _ := http.NewRequest(http.MethodGet, target, nil)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func TestTheHostsOwnCallsPassTheSameChecks(t *testing.T) {
	n := &pretendNetwork{names: map[string]string{"inner.example": "10.0.0.7"}, server: echoServer(t, httptest.NewServer)}
	w := newWorld(t, Config{Network: n.network()})
	listed := w.Client("http://inner.example/", []string{"10.0.0.7"})
	for _, c := range [][2]string{
		{fetch(w.Client("http://inner.example/", nil), "http://inner.example/a", "k"), "private address [10.0.0.7]"},
		{fetch(listed, "http://inner.example/a", "k"), "200 /a Bearer k"},
		{fetch(listed, "http://10.0.0.7/a", "k"), "is not listed"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	w.Cut()
	if !strings.Contains(fetch(listed, "http://inner.example/a", "k"), ErrCut.Error()) {
		t.Error("a call got through after the cut")
	}
}

func providerAt(server *httptest.Server) []oracles.Endpoint {
	return []oracles.Endpoint{
		{
			Provider:     "acme",
			BaseURL:      server.URL + "/v1",
			Header:       "Authorization",
			Prefix:       "Bearer ",
			Key:          "real-key",
			KeyVariable:  "MODEL_KEY",
			BaseVariable: "MODEL_URL",
		},
	}
}

func TestTheTokenStandsForTheKeyUntilTheCut(t *testing.T) {
	server := echoServer(t, httptest.NewServer)
	w := newWorld(t, Config{Providers: providerAt(server)})
	tool := w.tool(hostfile.Process{Model: true}, "env", "MODEL_URL", "env", "MODEL_KEY")
	output, err := tool.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
	given := strings.Fields(string(output))
	if err != nil || len(given) != 2 || given[1] != w.Token() {
		t.Fatalf("the tool was given %q, %v", given, err)
	}
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	check := func(client *http.Client, target, key, want string) {
		t.Helper()
		if got := fetch(client, target, key); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s, want %s", target, got, want)
		}
	}
	for base, client := range map[string]*http.Client{server.URL + "/v1": w.ModelClient(), given[0]: direct} {
		check(client, base+"/chat?a=1", w.Token(), "200 /v1/chat?a=1 Bearer real-key")
		check(client, base+"/chat", "guess", "401")
		check(client, base+"/../admin", w.Token(), "401")
	}
	w.Cut()
	check(w.ModelClient(), server.URL+"/v1/chat", w.Token(), "401")
	check(direct, given[0]+"/chat", w.Token(), "401")
}

func TestTunnel(t *testing.T) {
	listed, other := echoServer(t, httptest.NewTLSServer), echoServer(t, httptest.NewTLSServer)
	w := newWorld(t, Config{})
	tool := w.tool(hostfile.Process{Network: []string{listed.Listener.Addr().String()}}, "env", "HTTPS_PROXY")
	output, err := tool.Run(context.Background(), Call{Variable: "KEY=k"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	proxy, _ := url.Parse(strings.TrimSpace(string(output)))
	client := listed.Client()
	client.Transport.(*http.Transport).Proxy = http.ProxyURL(proxy)
	if got := fetch(client, listed.URL+"/a", "k"); got != "200 /a Bearer k" {
		t.Errorf("a listed server gives %s", got)
	}
	if got := fetch(client, other.URL+"/a", "k"); !strings.Contains(got, "Forbidden") {
		t.Errorf("another server gives %s", got)
	}
}
