package value

// Sources is the provenance of a value: the set of places that it came from.
type Sources uint32

// The sources, in alphabetical order.
const (
	FromDeclared Sources = 1 << iota
	FromDelegate
	FromEffect
	FromEvent
	FromExternal
	FromFallback
	FromHuman
	FromInferred
	FromLLM
	FromMemory
	FromMessage
	FromObserved
	FromRuntime
	FromSecret
	FromShared
	FromTool
	FromUnknown
)

var sourceNames = [...]string{
	"DECLARED", "DELEGATE", "EFFECT", "EVENT", "EXTERNAL", "FALLBACK", "HUMAN", "INFERRED", "LLM",
	"MEMORY", "MESSAGE", "OBSERVED", "RUNTIME", "SECRET", "SHARED", "TOOL", "UNKNOWN",
}

// UntrustedSources holds every source that makes a value untrusted.
const UntrustedSources = FromTool | FromLLM | FromEvent | FromMessage | FromDelegate | FromShared | FromMemory | FromExternal | FromUnknown

// Has reports whether s holds any of the given sources.
func (s Sources) Has(some Sources) bool { return s&some != 0 }

// Untrusted reports whether s is empty or holds an untrusted source.
func (s Sources) Untrusted() bool { return s == 0 || s.Has(UntrustedSources) }

// Names lists the sources in alphabetical order.
func (s Sources) Names() []string {
	var names []string
	for i, name := range sourceNames {
		if s.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// Labelled is a value with its provenance.
type Labelled struct {
	Value   Value
	Sources Sources
}
