package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
)

// Every connection is checked twice. The destination as it is written must be on the caller's list, before any name is
// resolved. Then each address that it resolves to must be public or listed itself, and that very address is dialled.

// ErrNotAllowed is wrapped by the error for a destination that the owner did not list.
var ErrNotAllowed = errors.New("is not listed in `network`")

// allowList is where one tool, or one of the host's own callers, may connect.
type allowList []hostfile.Destination

func allowing(entries ...string) allowList {
	var list allowList
	for _, entry := range entries {
		if destination, ok := hostfile.ParseDestination(entry); ok {
			list = append(list, destination)
		}
	}
	return list
}

func (l allowList) has(port uint16, matches func(hostfile.Destination) bool) bool {
	return slices.ContainsFunc(l, func(d hostfile.Destination) bool { return (d.Port == 0 || d.Port == port) && matches(d) })
}

func (l allowList) hasAddress(address netip.Addr, port uint16) bool {
	return l.has(port, func(d hostfile.Destination) bool { return d.Range.Contains(address.Unmap().WithZone("")) })
}

// admit checks a destination as it is written, before any name is resolved: a query would itself carry data out.
func (l allowList) admit(hostAndPort string) (hostfile.Destination, error) {
	wanted, ok := hostfile.ParseDestination(hostAndPort)
	switch {
	case !ok || wanted.Port == 0 || strings.Contains(wanted.Name, "*"):
	case wanted.Name == "" && l.hasAddress(wanted.Range.Addr(), wanted.Port):
		return wanted, nil
	case wanted.Name != "" && l.has(wanted.Port, func(d hostfile.Destination) bool {
		suffix, wildcard := strings.CutPrefix(d.Name, "*")
		return d.Name == wanted.Name || wildcard && strings.HasSuffix(wanted.Name, suffix)
	}):
		return wanted, nil
	}
	return wanted, fmt.Errorf("%.100q %w", hostAndPort, ErrNotAllowed)
}

// reserved holds what is not the public internet, beyond the ranges that netip knows.
var reserved = sync.OnceValue(func() allowList {
	return allowing("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b:1::/48",
		"2002::/16", "fec0::/10")
})

func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	raw := address.As16()
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) { // NAT64 carries an IPv4 address
		address = netip.AddrFrom4([4]byte(raw[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !reserved().hasAddress(address, 0)
}

// addresses resolves an admitted name, and keeps what is public or was listed itself.
func (s *Sandbox) addresses(ctx context.Context, list allowList, wanted hostfile.Destination) ([]netip.Addr, error) {
	switch wanted.Name {
	case "":
		return []netip.Addr{wanted.Range.Addr()}, nil
	case "localhost": // to list this name is to list the address
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	found, err := s.network.Resolve(ctx, "ip", wanted.Name)
	if err != nil {
		return nil, err
	}
	allowed := slices.DeleteFunc(slices.Clone(found), func(a netip.Addr) bool { return !isPublic(a) && !list.hasAddress(a, wanted.Port) })
	if len(allowed) == 0 {
		return nil, fmt.Errorf("%s resolves to the private address %v, which %w", wanted.Name, found, ErrNotAllowed)
	}
	return allowed, nil
}

// nextAddressAfter keeps one address that never answers from using up a whole call's time.
const nextAddressAfter = 3 * time.Second

// dial connects to the very address that it checked, so that a name cannot change in between.
func (s *Sandbox) dial(ctx context.Context, list allowList, hostAndPort string) (net.Conn, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := s.Within(ctx)
	defer cancel()
	wanted, err := list.admit(hostAndPort)
	if err != nil {
		return nil, err
	}
	addresses, err := s.addresses(ctx, list, wanted)
	for i, address := range addresses {
		limit := nextAddressAfter
		if i == len(addresses)-1 {
			limit = hostfile.DefaultTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, limit)
		conn, failure := s.network.Dial(attempt, "tcp", net.JoinHostPort(address.Unmap().String(), strconv.Itoa(int(wanted.Port))))
		cancel()
		if failure == nil {
			return s.track(conn)
		} else if i == 0 {
			err = failure
		}
	}
	return nil, err
}

// trackedConn is a connection that Cut closes.
type trackedConn struct {
	net.Conn
	release func()
}

func (s *Sandbox) track(conn net.Conn) (net.Conn, error) {
	release, err := s.hold(func() {
		if tcp, ok := conn.(*net.TCPConn); ok && !s.closing.Load() {
			_ = tcp.SetLinger(0) // what the kernel has not sent yet is dropped
		}
		conn.Close()
	})
	if err != nil {
		return nil, err
	}
	return &outwardConn{trackedConn: trackedConn{Conn: conn, release: release}, sandbox: s}, nil
}

// outwardConn is a connection to the world, on which nothing is written without the sandbox's leave.
type outwardConn struct {
	trackedConn
	sandbox *Sandbox
}

func (c *outwardConn) Write(p []byte) (int, error) {
	return fencedWriter{WriteCloser: c.Conn, sandbox: c.sandbox}.Write(p)
}

func (c *trackedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *trackedConn) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
