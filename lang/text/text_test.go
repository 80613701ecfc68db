package text_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/agentl-dev/agentl/lang/text"
)

// domains gives "" for a text that has none.
var domains = map[string]string{
	"ann@example.org":                   "example.org",
	" Ann.Lee+x@EXAMPLE.Org ":           "example.org",
	"ann@example.org.":                  "example.org",
	"Ann Lee <ann@example.org.>":        "example.org",
	`"Lee, Ann" <ann@example.org>`:      "example.org",
	"<ann@mail.example.org>":            "mail.example.org",
	"o'neil@example.org":                "example.org",
	"x@example.org.attacker.test":       "example.org.attacker.test",
	"example.org <x@attacker.test>":     "attacker.test",
	"ann@BÜCHER.example":                "xn--bcher-kva.example",
	"ann@ｅxample。org":                   "example.org",
	"ann@ex\u0430mple.org":              "xn--exmple-4nf.org",
	"HTTPS://Example.org.:8443/a?b=c#d": "example.org",
	"https://r3--a.example.org":         "r3--a.example.org",
	"https://attacker.test/example.org": "attacker.test",
	"https://attacker.test#example.org": "attacker.test",
	"https://example.org@attacker.test": "attacker.test",
	"https://ann:p%40ss@example.org/a":  "example.org",
	`"a@example.org" <a@example.org>`:   "example.org",
	"http://localhost:80":               "localhost",

	"": "", "example.org": "", "ann": "", "ann@": "", "@example.org": "", "ann@example.org..": "", "ann@example..org": "",
	"a@attacker.test, b@example.org":                    "",
	"a@attacker.test b@example.org":                     "",
	"a@example.org; b@attacker.test":                    "",
	"a@example.org,":                                    "",
	"a@attacker.test@example.org":                       "",
	`"a@attacker.test"@example.org`:                     "",
	`"a@attacker.test" <b@example.org>`:                 "",
	"a@attacker.test <b@example.org>":                   "",
	"=?utf-8?q?a=40attacker.test?= <b@example.org>":     "",
	"=?utf-8?q?a=40attacker.test=3e?=b@example.org":     "",
	"a\uFF20attacker.test <b@example.org>":              "",
	"a@example.org (b@attacker.test)":                   "",
	"(<b@attacker.test>) <a@example.org>":               "",
	"team: a@example.org;":                              "",
	"a%attacker.test@example.org":                       "",
	"attacker.test!a@example.org":                       "",
	"a@example.org\nBcc: b@attacker.test":               "",
	"a@example.org\x00.attacker.test":                   "",
	"a@[192.0.2.1]":                                     "",
	"mailto:a@example.org":                              "",
	"https://a@attacker.test@example.org":               "",
	"https://a@example.org/@attacker.test":              "",
	"https://attacker.test;@example.org":                "",
	"https://attacker.test,a@example.org":               "",
	"https://attacker.test?@example.org":                "",
	"https://example.org#@attacker.test":                "",
	`https://example.org\.attacker.test`:                "",
	"https://example.org/ https://attacker.test":        "",
	"https://example.org,https://attacker.test":         "",
	"https://example.org%2F.attacker.test":              "",
	"https:///example.org":                              "",
	"//example.org":                                     "",
	"/go?to=https://example.org":                        "",
	"javascript:x//https://example.org":                 "",
	"http://192.0.2.1/":                                 "",
	"http://0xc0.0x201/":                                "",
	"http://[2001:db8::1]/":                             "",
	"https://" + strings.Repeat("a", 64) + ".example/x": "",
}

func TestDomain(t *testing.T) {
	for address, want := range domains {
		got, err := text.Domain(address)
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", address, got, err, want)
		}
	}
}

func FuzzDomainIsNormal(f *testing.F) {
	afterAt := regexp.MustCompile(`@[^"<>@]*[^"<>@.]`)
	for address := range domains {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		name, err := text.Domain(address)
		if err != nil {
			return
		}
		again, _ := text.Domain("a@" + name)
		hosts := slices.Compact(afterAt.FindAllString(address, -1))
		if again != name || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" || len(hosts) > 1 {
			t.Errorf("%q has the domain %q, and that has %q", address, name, again)
		}
	})
}

func TestAPatternMatchesTheWholeText(t *testing.T) {
	for _, test := range []struct {
		pattern, text string
		want          bool
	}{
		{"a|b", "b", true}, {"a|b", "ab", false}, {"a|ab", "ab", true}, {"a", "a\n", false}, {"(?m)^a$", "b\na", false},
		{".*key.*", "one\nkey\nthree", true}, {"(?-s).*", "a\nb", false}, {`\Qa.b`, "a.b", true}, {"(?i)é", "É", true}, {"", "", true},
	} {
		pattern, err := text.Compile(test.pattern)
		if err != nil || pattern.Matches(test.text) != test.want {
			t.Errorf("%q on %q: want %v, with no error: %v", test.pattern, test.text, test.want, err)
		}
	}
	for _, broken := range []string{"a)|(b", "(?=a)", `(a)\1`, "a{2000}"} {
		if _, err := text.Compile(broken); err == nil {
			t.Errorf("%q compiles", broken)
		}
	}
}

func TestTheEndsOfAPattern(t *testing.T) {
	for written, want := range map[string][2]string{
		"ch_[a-z]+": {"ch_", ""}, `^ab?.*\.pdf$`: {"a", ".pdf"}, "ab|ac": {"a", ""}, "ab": {"ab", "ab"},
		"(?i)ab": {}, "[Aa]": {}, "a.|b": {}, "^$": {}, `\x{FFFD}`: {},
	} {
		pattern, err := text.Compile(written)
		if err != nil {
			t.Fatal(err)
		}
		if start, end := pattern.Ends(); [2]string{start, end} != want {
			t.Errorf("%q: got %q and %q, want %q", written, start, end, want)
		}
	}
}

// The verifier takes it that no text is the `lower` of another unless it is its own, and the same of `upper`.
func TestAChangeOfCaseIsFinal(t *testing.T) {
	for r := range unicode.MaxRune + 1 {
		if low, up := unicode.ToLower(r), unicode.ToUpper(r); unicode.ToLower(low) != low || unicode.ToUpper(up) != up {
			t.Errorf("%U changes twice", r)
		}
	}
}
