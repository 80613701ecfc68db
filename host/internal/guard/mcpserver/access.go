package mcpserver

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Token is the secret that a client over HTTP must show. Only its hash is kept, and the zero Token admits nobody.
type Token struct{ hash [sha256.Size]byte }

// NewToken refuses a text that could be guessed, or that cannot stand in a header.
func NewToken(text string) (Token, error) {
	const shortest, fewestKinds = 24, 8
	kinds := map[rune]bool{}
	for _, c := range text {
		if c <= ' ' || c > '~' {
			return Token{}, errors.New("holds a space or a character outside ASCII")
		}
		kinds[c] = true
	}
	switch {
	case text == "":
		return Token{}, errors.New("is not set")
	case len(text) < shortest:
		return Token{}, fmt.Errorf("is shorter than %d characters", shortest)
	case len(kinds) < fewestKinds:
		return Token{}, fmt.Errorf("has fewer than %d different characters", fewestKinds)
	}
	return Token{hash: sha256.Sum256([]byte(text))}, nil
}

// admits compares hashes, so that its time tells nothing of the token, nor of its length.
func (t Token) admits(r *http.Request) bool {
	scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	hash := sha256.Sum256([]byte(strings.TrimSpace(shown)))
	return subtle.ConstantTimeCompare(hash[:], t.hash[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// Listen takes a port with no host for one of the loopback address, where Go would take it for every address.
func Listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	return net.Listen("tcp", address)
}

// fromElsewhere names the header by which a request shows that a web page of another site has made it, or returns "".
// Such a page can have its own name resolve to this machine, but cannot change the name that its requests bear.
func fromElsewhere(r *http.Request) (header string) {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if local != nil && local.IP.IsLoopback() && !isLoopback(r.Host) {
		return "Host"
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		page, err := url.Parse(origin)
		if err != nil || !isLoopback(page.Host) {
			return "Origin"
		}
	}
	return ""
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
