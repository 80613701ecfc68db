// Package warden is the first process of a jail. The host starts its own executable again in new namespaces,
// and this package's init function takes over, so that it also works in any program or test that embeds the host.
//
// The warden builds the jail once. It then runs the jail's program on each request, and ends whatever that left
// running. When the warden dies the kernel ends every process in the jail, and the warden dies when the host does.
//
// It imports little, so that it starts before the heavy packages of the executable are initialised.
package warden

import (
	"slices"
	"strings"
)

// Name is the argv[0] that makes an executable a warden.
const Name = "agentl-warden"

// ProxyAddress is where a jailed program finds the host's proxy.
const ProxyAddress = "127.0.0.1:3128"

// MaxMessage bounds a message between the host and a warden.
const MaxMessage = 128 << 10

// Plan is the host's first message. The reply is a Reply, with the socket that listens on ProxyAddress.
// Each later message is a Call, with the program's three standard files, and is answered when it ends.
type Plan struct {
	Mounts  []Mount // parents first
	Dir     string
	Program string
	Args    []string
	Env     []string
}

// Call is what differs between two runs of one program.
type Call struct {
	Variable string   // one more, as NAME=value
	Trace    string   // another, unless it is empty
	Command  []string // in place of the usual one, unless it is empty; the program that is started stays the same
}

// Environment returns the usual variables with those of the call.
func (c Call) Environment(usual []string) []string {
	all := append(slices.Clip(usual), c.Variable)
	if c.Trace != "" {
		all = append(all, c.Trace)
	}
	return all
}

// separator can stand in no variable and in no argument.
const separator = "\x00"

// Message spells the call for a warden. JSON would change the bytes that are not UTF-8.
func (c Call) Message() []byte {
	return []byte(strings.Join(append([]string{c.Variable, c.Trace}, c.Command...), separator))
}

// ParseCall reads a Message.
func ParseCall(message []byte) Call {
	parts := strings.Split(string(message), separator)
	return Call{Variable: parts[0], Trace: parts[1], Command: parts[2:]}
}

// CommandOr returns the call's own command, or else the usual one.
func (c Call) CommandOr(usual []string) []string {
	if len(c.Command) == 0 {
		return usual
	}
	return c.Command
}

// Access is what a jail holds at a path.
type Access uint8

// The kinds of access, from the weakest.
const (
	Empty Access = iota // an empty, read-only folder
	Blank               // an empty file
	Text                // a file that the warden writes
	Scratch
	Link
	Read
	Write
)

// Mount is one path of a jail. It is the same path outside, and has no symbolic link in it.
type Mount struct {
	Path   string
	Access Access
	Target string `json:",omitempty"` // of a Link, or the content of a Text
}

// Reply says how the building of a jail, or a run of its program, ended.
type Reply struct {
	Fault  string `json:",omitempty"` // nothing was started
	Code   int
	Signal int
	Clean  bool // the program left nothing behind, so the jail may run it again
}

// Devices are the only ones in a jail.
var Devices = [...]string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}
