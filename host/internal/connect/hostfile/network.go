package hostfile

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Destination is an entry of `network`: a name, `*.` and a name, an address or a range, each but the last with an optional port.
type Destination struct {
	Name  string       // in lower case; empty for an address or a range
	Range netip.Prefix // an address is a range of one
	Port  uint16       // 0 stands for every port
}

// ParseDestination reads an entry of `network`.
func ParseDestination(entry string) (Destination, bool) {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return Destination{Range: prefix.Masked()}, true
	}
	var found Destination
	if host, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return found, false
		}
		entry, found.Port = host, uint16(number)
	}
	if address, err := netip.ParseAddr(strings.Trim(entry, "[]")); err == nil {
		found.Range = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return found, true
	}
	found.Name = strings.TrimSuffix(strings.ToLower(entry), ".")
	name := strings.TrimPrefix(found.Name, "*.")
	return found, name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

func (t *table) network() []string {
	return t.list(t.take("network"), func(n *node) string {
		before := len(t.faults)
		entry := t.text(n)
		if _, ok := ParseDestination(entry); !ok && len(t.faults) == before && !t.pending(n) {
			t.fail(n.place, `write "shop.example", "shop.example:443", "*.shop.example", "10.0.0.7" or "10.0.0.0/8"`,
				"`%s` is not a host's name or address", n.text)
		}
		return entry
	})
}

// url reads a URL, in which only the path and the query may hold placeholders.
func (d *decoder) url(n *node) Template {
	before := len(d.faults)
	template := d.template(n)
	d.noteVariablesOfQuery(n.text)
	beginsFragment := func(literal string) bool { return strings.Contains(literal, "#") }
	if slices.ContainsFunc(template.literals[:len(template.placeholders)], beginsFragment) {
		d.fail(n.place, "write %23 for the character itself", "a placeholder stands after `#`, and that part of a URL is never sent")
	}
	if len(d.faults) > before || d.pending(n) {
		return template
	}
	parsed, err := url.Parse(template.Sample())
	_, afterScheme, _ := strings.Cut(template.Prefix(), "://")
	switch {
	case len(template.Names()) > 0 && !strings.ContainsAny(afterScheme, "/?"):
		d.fail(n.place, "", "a placeholder can stand only in the path or the query of a URL")
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		d.fail(n.place, "", "`%s` is not a URL that starts with http:// or https://", n.text)
	}
	return template
}

func (d *decoder) forbidPlaceholders(n *node, url Template) {
	if len(url.Names()) > 0 {
		d.fail(n.place, "", "`%s` cannot hold a placeholder", n.key)
	}
}
