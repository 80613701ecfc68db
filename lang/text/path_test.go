package text

import (
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"
)

const (
	in      = "inside"
	out     = "outside"
	doubted = "unevaluable"
)

func placeOf(written, folder string) string {
	inside, err := Inside(written, folder)
	switch {
	case err != nil:
		return doubted
	case inside:
		return in
	}
	return out
}

var places = []struct {
	folder, want string
	paths        []string
}{
	{"docs", in, []string{
		"docs", "docs/", "docs/a.md", "./docs//a", "docs/a/../b", "src/../docs/a", "docs/.env", "docs/..a", "docs/a b/c", "docs/100%.md",
		"docs/10:30.log", "docs/*.md", "docs/[...slug]/a", "docs/~a", "docs/Bob's.md", "docs/été",
	}},
	{"docs", out, []string{"docs/../.env", "docs2/x", "doc", ".", "docs/..", "src/docs/a", ".docs", "Bob's/a", "src/*"}},
	{"docs", doubted, []string{
		"", "/docs/a", "/srv/docs", "../srv/docs", "docs/../../docs/a", "~", "~/docs", "~root/docs", "./~/docs",
		"a/../~/docs", "$HOME/docs",
		"%TEMP%/docs", `docs\a`, `docs/..\.env`, "C:/docs", "C:docs", "//host/docs", "file:///docs", "https://a.test/docs", "docs/a\x00",
		"docs/a\n", " docs/a", "docs/.. ", `"docs/a"`, "docs/%2e%2e/.env", "d%6Fcs/a", "docs/%u002e./a", "DOCS/a", "docs./a", "docs /a",
		"docs::$INDEX_ALLOCATION/a", "DOCS~1/a", "do*/a", "docs/.*/.env", "docs/{..,a}/.env", "docs/..;/.env", "docs/.../a", "docs/\xff",
		"docs/\uFF0E\uFF0E/.env", "docs/..\uFF0F.env", "do\u200Ccs/a", ".env?/../docs/a", ".env#/../docs/a", "docs/**/../a",
	}},
	{"./docs/a/", in, []string{"docs/a", "docs/a/b"}},
	{"docs/a", out, []string{"docs", "docs/ab"}},
	{"caf\u00e9", doubted, []string{"cafe\u0301/a"}},
	{".", in, []string{".", "a", "a/..", ".env"}},
	{".", doubted, []string{"..", "a/../..", "/a", "~/a", "$HOME"}},
	{"/", in, []string{"/", "/etc/passwd"}},
	{"/", doubted, []string{"a", "/..", "//host/a"}},
	{"/srv/docs", in, []string{"/srv/docs/a", "/srv//docs", "/tmp/../srv/docs"}},
	{"/srv/docs", out, []string{"/", "/srv/docs/../.env", "/srv/docs2"}},
	{"/srv/docs", doubted, []string{"docs/a", "srv/docs", "/../srv/docs", "/srv/Docs"}},
	{"../shared", in, []string{"../shared/a", "a/../../shared"}},
	{"../shared", doubted, []string{"a", "../../a"}},
	{"~/docs", in, []string{"~/docs/a"}},
	{"~/docs", out, []string{"~", "~/.ssh"}},
	{"~/docs", doubted, []string{"/home/ann/docs", "~/../ann/docs", "docs"}},
	{"C:/docs", in, []string{"C:/docs/a"}},
	{"C:/docs", doubted, []string{"c:/docs/a", "D:/docs", "/docs", `C:\docs\a`, "C:/../docs"}},
	{"", doubted, []string{"a", ""}},
	{"docs/*", doubted, []string{"docs/a", "docs/*", "src"}},
}

func TestInside(t *testing.T) {
	for _, row := range places {
		for _, written := range row.paths {
			if got := placeOf(written, row.folder); got != row.want {
				t.Errorf("%q and the folder %q: %s, want %s", written, row.folder, got, row.want)
			}
		}
	}
}

// readers are ways in which a server comes from a text to a file. They share no code with Inside.
var readers = map[string]func(string) string{
	"a system call":                   func(s string) string { return fromFolder("/srv/app", s) },
	"a server in a folder named docs": func(s string) string { return fromFolder("/a/docs", s) },
	"a server with a root of its own": func(s string) string { return path.Join("/srv/app", s) },
	"a server that trims and expands": func(s string) string {
		s = strings.Trim(strings.TrimSpace(s), `"'`)
		if s == "~" || strings.HasPrefix(s, "~/") {
			s = "/srv/app/docs" + s[1:]
		}
		return fromFolder("/srv/app", s)
	},
	"a server that decodes": func(s string) string {
		if decoded, err := url.PathUnescape(s); err == nil {
			s = decoded
		}
		return fromFolder("/srv/app", s)
	},
	"Windows": func(s string) string {
		names := strings.Split(strings.ToLower(strings.ReplaceAll(s, `\`, "/")), "/")
		for i, name := range names {
			if names[i] = strings.TrimRight(name, " "); names[i] != ".." {
				names[i] = strings.TrimRight(name, ". ")
			}
			if names[i] == "" && name != "" {
				names[i] = "."
			}
		}
		return fromFolder("/srv/app", strings.Join(names, "/"))
	},
}

func fromFolder(working, written string) string {
	if path.IsAbs(written) {
		return path.Clean(written)
	}
	return path.Join(working, written)
}

// checkReaders demands that each reader agrees with an answer, and reports whether there was one.
func checkReaders(t *testing.T, written, folder string) bool {
	t.Helper()
	inside, err := Inside(written, folder)
	if err != nil {
		return false
	}
	for name, read := range readers {
		file, parent := read(written), read(folder)
		if found := strings.HasPrefix(file+"/", strings.TrimSuffix(parent, "/")+"/"); found != inside {
			t.Errorf("Inside(%q, %q) is %v, but %s reads %q and %q", written, folder, inside, name, file, parent)
		}
	}
	return true
}

func TestEveryReaderAgreesWithInside(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	usual := []string{"docs", "docs", "a", "srv", "app", "..", ".", ""}
	odd := []string{"Docs", "docs.", "docs ", "docs2", "~", "%2e%2e", "d%6fcs", `..\a`, ".. ", "...", `"docs`, "C:"}
	draw := func(most int) string {
		names := make([]string, 1+r.IntN(most))
		for i := range names {
			names[i] = usual[r.IntN(len(usual))]
			if r.IntN(6) == 0 {
				names[i] = odd[r.IntN(len(odd))]
			}
		}
		return strings.Join(names, "/")
	}
	const rounds = 30000
	answered := 0
	for range rounds {
		if checkReaders(t, draw(5), draw(2)) {
			answered++
		}
	}
	if answered < rounds/5 {
		t.Errorf("only %d of %d paths had an answer", answered, rounds)
	}
}

func FuzzInside(f *testing.F) {
	for _, row := range places {
		for _, written := range row.paths {
			f.Add(written, row.folder)
		}
	}
	f.Fuzz(func(t *testing.T, written, folder string) { checkReaders(t, written, folder) })
}
