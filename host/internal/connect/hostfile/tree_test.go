package hostfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/source"
)

func TestASyntaxErrorNamesTheCharacterThatIsInTheFile(t *testing.T) {
	for _, odd := range "\u00a0\u202f\u3000\u200b“" {
		for _, line := range []string{`as =%c"row"`, `%cas = "row"`, `as%c= "row"`, `as = "row"%c`, `[input%c]`, `key = ["a",%c"b"]`} {
			text := fmt.Sprintf(line, odd)
			_, faults := Parse(source.OfText("a.host.toml", text))
			if len(faults) != 1 {
				t.Fatalf("%q gives %v", text, faults)
			}
			_, named, namesOne := strings.Cut(faults[0].Message, "U+")
			if faults[0].Help == "" || namesOne && !strings.HasPrefix(named, fmt.Sprintf("%04X", odd)) {
				t.Errorf("%q gives %q, with the help %q", text, faults[0].Message, faults[0].Help)
			}
		}
	}
}
