package sandbox

import (
	"fmt"
	"sync"
)

// Level is how far this system can confine a tool.
type Level struct {
	Namespaces bool   `json:"namespaces"`
	Landlock   int    `json:"landlock"` // the kernel's ABI version, or 0
	Obstacle   string `json:"obstacle,omitempty"`
}

// Probe builds an empty jail, once for the process, to see whether that works.
var Probe = sync.OnceValue(probe)

// Confines reports whether tools can be confined. Landlock alone is not enough, since it is no boundary to the network.
func (l Level) Confines() bool { return l.Namespaces }

func (l Level) String() string {
	switch {
	case !l.Namespaces:
		return "none: " + l.Obstacle
	case l.Landlock == 0:
		return "namespaces"
	}
	return fmt.Sprintf("namespaces and Landlock (ABI %d)", l.Landlock)
}
