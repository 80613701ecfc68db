package journal

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
)

const (
	// shortestEcho keeps a secret such as 1 from blanking every text that holds that digit. In quotes it is still hidden.
	shortestEcho = 4
	// mostEchoes bounds the cost of scrubbing a text. A run keeps its first secrets and its latest;
	// those in between are still withheld by their paths and provenance.
	mostEchoes = 1024
)

// echoes are the spellings in which a message, a tool or a server may repeat a secret.
type echoes []string

func (e *echoes) note(secret value.Value) {
	text := secret.Text()
	if text == "" || text == expr.Withheld {
		return
	}
	spellings := []string{strconv.Quote(text), value.String(text).String()}
	if len(text) >= shortestEcho {
		for i, quoted := range spellings {
			spellings[i] = quoted[1 : len(quoted)-1]
		}
		query := url.QueryEscape(text)
		spellings = append(spellings, text, url.PathEscape(text), query, strings.ReplaceAll(query, "+", "%20"))
	}
	for _, spelling := range slices.Compact(spellings) {
		e.add(spelling)
	}
}

func (e *echoes) add(spelling string) {
	const first = mostEchoes / 2
	at := slices.Index(*e, spelling)
	switch {
	case at >= first:
		*e = slices.Delete(*e, at, at+1)
	case at >= 0:
		return
	case len(*e) == mostEchoes:
		*e = slices.Delete(*e, first, first+1)
	}
	*e = append(*e, spelling)
}

// scrub finds every secret before it replaces any, so that one which lies within another leaves nothing of that.
func (e echoes) scrub(text string) string {
	var hidden []bool
	for _, secret := range e {
		for end := 0; ; {
			at := strings.Index(text[end:], secret)
			if at < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			end += at + len(secret)
			for i := end - len(secret); i < end; i++ {
				hidden[i] = true
			}
		}
	}
	if hidden == nil {
		return text
	}
	var shown strings.Builder
	for i, hide := range hidden {
		if !hide {
			shown.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			shown.WriteString(expr.Withheld)
		}
	}
	return shown.String()
}
