package text

// A rule on a domain is only as good as the agreement between this reading and that of the tool which gets the text.
// Mailers and HTTP clients differ on the odd forms, so each of those is refused here, and none is guessed at.

import (
	"errors"
	"net/mail"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// These name no part of the text, which may be a secret.
var (
	errNoAddress = errors.New("the text is not one mail address or URL")
	errAmbiguous = errors.New("the address can be read in more than one way")
	errNoDomain  = errors.New("the address has no valid domain name")
)

// atSigns holds `@` and the characters that Unicode normalisation turns into it.
const atSigns = "@\uFF20\uFE6B"

// Domain returns the domain of one mail address or URL, in the form of NormalDomain.
func Domain(address string) (string, error) {
	address = strings.Trim(address, " ")
	if strings.Contains(address, `\`) || strings.ContainsFunc(address, breaksLine) || !utf8.ValidString(address) {
		return "", errAmbiguous
	}
	hostOf := mailHost
	if strings.Contains(address, "://") {
		hostOf = urlHost
	}
	host, err := hostOf(address)
	if err != nil {
		return "", err
	}
	return NormalDomain(host)
}

func breaksLine(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }

func urlHost(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme == "" {
		return "", errNoAddress
	}
	// Wherever an `@` stands, some client takes what follows it for the host, and a mailer does so always.
	// So the only one allowed is that before the host.
	rest := address
	if parsed.User != nil {
		rest = strings.Replace(address, "@", "", 1)
	}
	if strings.ContainsAny(rest, atSigns) || strings.ContainsFunc(address, unicode.IsSpace) || !isPlainUser(parsed.User) {
		return "", errAmbiguous
	}
	return parsed.Hostname(), nil
}

// isPlainUser is false for a user's name and password that may be taken for a host, as in `https://a.test;@b.test`.
func isPlainUser(user *url.Userinfo) bool { return !strings.ContainsAny(user.String(), ";,") }

func mailHost(address string) (string, error) {
	// The parser refuses the dot that may end a domain.
	if rest, bracketed := strings.CutSuffix(address, ".>"); bracketed {
		address = rest + ">"
	} else if !strings.HasSuffix(address, ">.") {
		address = strings.TrimSuffix(address, ".")
	}
	parsed, err := mail.ParseAddress(address)
	if err != nil {
		return "", errNoAddress
	}
	// Comments, groups and quoted mailboxes are all spelt otherwise than the parser gives them back.
	name, bracketed := strings.CutSuffix(address, "<"+parsed.Address+">")
	// Some mailers give the address itself as the name of someone who has none.
	namesItself := strings.TrimSpace(name) == `"`+parsed.Address+`"`
	if address != parsed.Address && (!bracketed || !namesItself && strings.ContainsAny(name+parsed.Name, atSigns+"<>")) {
		return "", errAmbiguous
	}
	// A relay may pass `a%b.test@c.test` and `b.test!a@c.test` on to b.test, and a mailer may decode `=?…?=`.
	mailbox, host, _ := strings.Cut(parsed.Address, "@")
	if strings.ContainsAny(mailbox, atSigns+"%!") || strings.Contains(mailbox, "=?") || strings.ContainsFunc(mailbox, unicode.IsSpace) {
		return "", errAmbiguous
	}
	return host, nil
}

// lookup is the mapping of browsers, under which a label may hold two hyphens in a row.
var lookup = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true), idna.CheckHyphens(false))

// maxHostBytes is more than any spelling of a name of 253 characters needs. Encoding a label takes quadratic time.
const maxHostBytes = 2048

// NormalDomain spells a domain name in lower-case ASCII, with other scripts as `xn--` labels and no dot at its end.
// An IP address is no domain name.
func NormalDomain(host string) (string, error) {
	if len(host) > maxHostBytes {
		return "", errNoDomain
	}
	name, err := lookup.ToASCII(strings.TrimSuffix(host, "."))
	if err != nil {
		return "", errNoDomain
	}
	// To a resolver, a name whose last label begins with a digit may be an address, as `0x7f.1` is.
	last := name[strings.LastIndexByte(name, '.')+1:]
	if last == "" || last[0] < 'a' || last[0] > 'z' {
		return "", errNoDomain
	}
	// The verifier relies on a normal form being its own.
	again, err := lookup.ToASCII(name)
	if err != nil || again != name {
		return "", errNoDomain
	}
	return name, nil
}
