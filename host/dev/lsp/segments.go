package lsp

import (
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// prefixes are those under which the runtime publishes something by its name.
var prefixes = []struct {
	text  string
	space space
}{
	{"judge.", values}, {"reason.", values}, {"action.args.", values}, {"hypothesis.", values}, {"sensors.", values},
	{"SHARED.", values}, {"shared.", values}, {"LONG_TERM.", values}, {"SHORT_TERM.", values}, {"KNOWLEDGE.", values},
	{"tools.", tools}, {"scenario.outcome.", tools}, {"scenario.refuse.", tools}, {"scenario.fail.", tools},
	{"result.", values}, {"strategy.", strategies}, {"goals.", goals},
}

// addPath notes the symbol of each segment. Only the last can be a declaration.
func (x *index) addPath(path *ast.Path, declares bool) {
	if path == nil || path.End == 0 {
		return
	}
	segments, spans := strings.Split(path.Name, "."), x.segmentSpans(path.Span)
	if len(spans) != len(segments) { // a quoted segment holds a dot, or a default key is not written
		x.add(values, nameOf(path), declares, nil)
		return
	}
	start, s := x.afterPrefix(path.Name)
	if end := x.toolAt(segments, start, s); end > start {
		x.refer(tools, ast.Name{Span: spans[start].To(spans[end-1]), Text: strings.Join(segments[start:end], ".")})
		x.values(segments, spans, end, s == values, false)
		return
	}
	if s != values {
		x.refer(s, ast.Name{Span: spans[start], Text: segments[start]})
		x.values(segments, spans, start+1, false, false)
		return
	}
	x.values(segments, spans, start, true, declares)
}

// values notes the segments from start on, as a path of their own or else as part of the whole.
func (x *index) values(segments []string, spans []source.Span, start int, own, declares bool) {
	for i := start; i < len(segments); i++ {
		written := strings.Join(segments[:i+1], ".")
		name := written
		if own {
			name = strings.Join(segments[start:i+1], ".")
		}
		x.mentions = append(x.mentions,
			mention{Span: spans[i], symbol: symbol{values, name}, declares: declares && i == len(segments)-1, path: written})
	}
}

// afterPrefix returns the index of the segment that follows a prefix, and the space of its name.
// A program may have a value of its own that is called `reason` or `result`.
func (x *index) afterPrefix(path string) (int, space) {
	for _, prefix := range prefixes {
		if strings.HasPrefix(path, prefix.text) && x.Paths.Written(path)&program.Observed == 0 &&
			x.Paths.Written(strings.TrimSuffix(prefix.text, ".")) == 0 {
			return strings.Count(prefix.text, "."), prefix.space
		}
	}
	return 0, values
}

// toolAt returns where the name of a tool or delegate that begins at a segment ends, or start if there is none.
func (x *index) toolAt(segments []string, start int, s space) int {
	for end := len(segments); end > start; end-- {
		name := strings.Join(segments[start:end], ".")
		if x.ToolNamed[name] == nil && x.DelegateNamed[name] == nil {
			continue
		}
		output := strings.Join(segments[:min(end+1, len(segments))], ".")
		if s == tools || segments[0] == "result" && x.Paths.Written(strings.Join(segments[:end], ".")) == 0 ||
			end < len(segments) && x.Paths.Written(output)&(program.Returned|program.Delegated) != 0 {
			return end
		}
	}
	return start
}

func (x *index) segmentSpans(path source.Span) (spans []source.Span) {
	for _, t := range x.tokensOf(path) {
		if t.Kind != syntax.Punct {
			spans = append(spans, t.Span)
		}
	}
	return spans
}
