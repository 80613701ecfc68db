package passkey

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-webauthn/webauthn/protocol"
)

// Site is where a passkey works. A browser uses it nowhere else.
type Site struct {
	// RPID is the site's host name, which WebAuthn calls the relying party's id.
	RPID   string `json:"rp_id"`
	Origin string `json:"origin"`
}

// ParseOrigin reads the address of a site, and spells its host as a browser does: in lower case, and without a default port.
func ParseOrigin(address string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("%q is no address such as https://desk.example.com", address)
	}
	origin := &url.URL{Scheme: parsed.Scheme, Host: parsed.Host}
	if *parsed != *origin {
		return nil, fmt.Errorf("the console needs a host name to itself, so its address must be just %s", origin)
	}
	if strings.ContainsFunc(origin.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil, fmt.Errorf("write the name in %q as a browser sends it, with xn--", address)
	}
	port := origin.Port()
	if number, err := strconv.ParseUint(port, 10, 16); port != "" && (err != nil || number == 0 || port[0] == '0') {
		return nil, fmt.Errorf("%q has no port from 1 to 65535", address)
	}
	if port == "" || origin.Scheme == "http" && port == "80" || origin.Scheme == "https" && port == "443" {
		origin.Host = strings.TrimSuffix(origin.Host, ":"+port)
	}
	origin.Host = strings.ToLower(origin.Host)
	return origin, nil
}

// SiteAt returns the site at an address, or says why no browser would use a passkey there.
func SiteAt(address string) (Site, error) {
	origin, err := ParseOrigin(address)
	if err != nil {
		return Site{}, err
	}
	name := origin.Hostname()
	if net.ParseIP(name) != nil {
		return Site{}, fmt.Errorf("a passkey belongs to a host name, and %s is an IP address; on one machine, use localhost", name)
	}
	if origin.Scheme != "https" && name != "localhost" {
		return Site{}, fmt.Errorf("a browser uses passkeys only over https or on localhost, and %s is neither", origin)
	}
	if err := protocol.ValidateRPID(name); err != nil {
		return Site{}, fmt.Errorf("a passkey cannot belong to the name %s: %w", name, err)
	}
	return Site{RPID: name, Origin: origin.String()}, nil
}
