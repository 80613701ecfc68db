package scaffold

import (
	"regexp"
	"sync"
)

// lazyPattern compiles a pattern when it is first used, so that commands other than `init` start no slower for it.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
