package program

import "strings"

// IsField reports whether a path can only be a part of some value above it, since neither the agent nor the runtime writes it.
// Only such a path goes through a list or into a belief. So a list called `queue` never hides the sensor `queue.size`.
func (a *Agent) IsField(path string) bool {
	if a.Language < Language2 || !strings.Contains(path, ".") || a.Paths.Written(path) != 0 {
		return false
	}
	_, published := a.Published(path)
	return !published
}

// IsObserved reports whether a sensor has exactly this path. The fields of its reading answer from the world, and not from its belief.
func (a *Agent) IsObserved(path string) bool { return a.Paths.Written(path)&Observed != 0 }
