package text

// A rule on a folder is only as good as the agreement between this reading and that of the tool which gets the path.
// That tool may run on any system, and its working folder is not known. So a path is inside or outside only where
// every usual reading says so, since an ALLOW rests on the one answer and a NEVER on the other.

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These name no part of the text, which may be a secret.
var (
	errNoPath        = errors.New("the path is empty")
	errAmbiguousPath = errors.New("the path can be read in more than one way")
	errAboveRoot     = errors.New("the path climbs above its root")
	errOtherStart    = errors.New("the path and the folder do not start from the same place")
	errMayBeSame     = errors.New("a name in the path may be another spelling of one in the folder")
	errPattern       = errors.New("a folder is written without `*`, and includes all that is below it")
)

// Path is a cleaned path: it has no `.`, no empty name, and `..` only at its start.
type Path struct {
	root  string // "/", "~/", a drive such as "C:/", or "" for a relative path
	ups   int    // how many `..` lead a relative path
	names []string
}

// Inside reports whether a path is a folder or lies below it. It fails where that depends on who reads the path.
func Inside(path, folder string) (bool, error) {
	parent, err := ParseFolder(folder)
	if err != nil {
		return false, err
	}
	return parent.Holds(path)
}

// ParseFolder cleans the path of a folder.
func ParseFolder(written string) (Path, error) {
	if strings.Contains(written, "*") {
		return Path{}, errPattern
	}
	return parsePath(written)
}

// Holds is Inside, for a folder that has been parsed.
func (folder Path) Holds(written string) (bool, error) {
	path, err := parsePath(written)
	if err != nil {
		return false, err
	}
	// `/srv/secrets` and `../srv/secrets` may both be `secrets`.
	if path.root != folder.root || path.ups != folder.ups {
		return false, errOtherStart
	}
	for i, wanted := range folder.names {
		switch {
		case i == len(path.names):
			return false, nil
		case path.names[i] == wanted:
		case standsForOthers(path.names[i]) || standsForOthers(wanted) || stem(path.names[i]) == stem(wanted):
			return false, errMayBeSame
		default:
			return false, nil
		}
	}
	return true, nil
}

func parsePath(written string) (Path, error) {
	if written == "" {
		return Path{}, errNoPath
	}
	if !isPlainPath(written) {
		return Path{}, errAmbiguousPath
	}
	root, rest := cutRoot(written)
	path := Path{root: root}
	for name := range strings.SplitSeq(rest, "/") {
		if err := path.follow(name); err != nil {
			return Path{}, err
		}
	}
	return path, nil
}

// isPlainPath is false for a text that some programs trim, unquote, decode or cut short, or take for a share on a network.
func isPlainPath(written string) bool {
	isTrimmed := func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '\'' || r == '\uFEFF' }
	return utf8.ValidString(written) &&
		!strings.ContainsFunc(written, breaksLine) &&
		strings.TrimFunc(written, isTrimmed) == written &&
		!hasPercentEscape(written) &&
		!strings.HasPrefix(written, "//")
}

func hasPercentEscape(written string) bool {
	const hex = "0123456789abcdefABCDEF"
	_, rest, found := strings.Cut(written, "%")
	for found {
		// Some servers also read `%u002e`.
		digits := strings.TrimPrefix(strings.TrimPrefix(rest, "u"), "U")
		if len(digits) >= 2 && strings.Trim(digits[:2], hex) == "" {
			return true
		}
		_, rest, found = strings.Cut(rest, "%")
	}
	return false
}

func cutRoot(written string) (root, rest string) {
	first, rest, hasSlash := strings.Cut(written, "/")
	isDrive := hasSlash && len(first) == 2 && first[1] == ':' && unicode.IsLetter(rune(first[0]))
	if first == "" || first == "~" || isDrive {
		return first + "/", rest
	}
	return "", written
}

// follow takes one step along a path.
func (p *Path) follow(name string) error {
	switch {
	case name == "" || name == ".":
		return nil
	case name == "..":
		return p.climb()
	case mayLeave(name), p.root == "" && len(p.names) == 0 && mayBeRoot(name):
		return errAmbiguousPath
	}
	p.names = append(p.names, name)
	return nil
}

func (p *Path) climb() error {
	last := len(p.names) - 1
	switch {
	case last < 0 && p.root != "":
		// The system stays at its root, but a server that puts its own folder before the path does not.
		return errAboveRoot
	case last < 0:
		p.ups++
	case standsForOthers(p.names[last]) || strings.Contains(p.names[last], "#"):
		// `**` may be several names or none, and a URL ends at `?` or `#`.
		return errAmbiguousPath
	default:
		p.names = p.names[:last]
	}
	return nil
}

// mayLeave reports whether some program reads a name as `.` or `..`, or as several names.
func mayLeave(name string) bool {
	folded := Fold(name)
	isDotPattern := strings.HasPrefix(folded, ".") && standsForOthers(name)
	isAlternatives := strings.Contains(name, "{") && strings.Contains(name, ",")
	return stem(name) == "" || strings.ContainsAny(folded, `/\`) || isDotPattern || isAlternatives
}

// mayBeRoot reports whether the first name of a relative path may be a home, a variable, a drive or the scheme of a URL.
func mayBeRoot(name string) bool {
	folded := Fold(name)
	return strings.IndexAny(folded, "~$%") == 0 || strings.Contains(folded, ":")
}

// standsForOthers reports whether a name may be a pattern, hold a variable, or be a short name of Windows, such as `SECRET~1`.
func standsForOthers(name string) bool {
	tilde := strings.LastIndexByte(name, '~')
	isShortName := tilde >= 0 && strings.IndexAny(name[tilde+1:], "0123456789") == 0
	return isShortName || strings.ContainsAny(name, "*?[{$") || strings.Count(name, "%") > 1
}

// stem is what all the spellings of one name share. macOS and Windows ignore letter case, and macOS the Unicode form.
// Windows drops the dots and spaces that end a name, and begins a stream at `:`. A web server ends a name at `;` or `#`.
func stem(name string) string {
	folded := Fold(name)
	if end := strings.IndexAny(folded, ":;#"); end >= 0 {
		folded = folded[:end]
	}
	return strings.TrimRight(folded, ".")
}
