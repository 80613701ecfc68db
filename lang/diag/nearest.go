package diag

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestGuess bounds the names that are compared, since a comparison costs the product of their lengths.
const longestGuess = 128

// Nearest returns the candidate that name is most likely a slip for, or "" when none is near. The first wins a tie.
func Nearest(name string, candidates []string) string {
	nearest, allowed := "", min(len(name)/3, 3)
	for _, candidate := range candidates {
		if gap := len(candidate) - len(name); candidate == name || max(gap, -gap) > allowed {
			continue
		}
		if edits := Edits(name, candidate); edits <= allowed {
			nearest, allowed = candidate, edits-1
		}
	}
	return nearest
}

// DidYouMean words the nearest candidate as help, or returns "".
func DidYouMean(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return fmt.Sprintf("did you mean `%s`?", nearest)
	}
	return ""
}

// Edits counts the slips between two names. Letter case does not count, and two swapped neighbours count as one.
func Edits(a, b string) int {
	if longer := max(len(a), len(b)); longer > longestGuess {
		return longer
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	edits := levenshtein.ComputeDistance(a, b)
	if edits == 2 && len(a) == len(b) {
		i := 0
		for a[i] == b[i] {
			i++
		}
		if i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
			return 1
		}
	}
	return edits
}

// Enumerate words names as "`a`, `b` and `c`", and cuts a long list short.
func Enumerate(names []string) string {
	const most = 12
	switch last := len(names) - 1; {
	case last < 1:
		return "`" + strings.Join(names, "") + "`"
	case last >= most:
		return fmt.Sprintf("`%s` and %d more", strings.Join(names[:most], "`, `"), len(names)-most)
	default:
		return fmt.Sprintf("`%s` and `%s`", strings.Join(names[:last], "`, `"), names[last])
	}
}

// Plural words a count: "1 error", "2 errors".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
