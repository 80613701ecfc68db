package bind

// A service that reports failures inside a success says "ok": false to a call that it refuses, and also to a token that has expired.
// A decline is final for its record, so the second would use up a whole batch. The words of the error tell the two apart.

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/text"
	"github.com/agentl-dev/agentl/lang/value"
)

// outage is a kind of failure that is not about the call. It ends the call as its HTTP status would have.
type outage struct {
	about    string
	statuses []int
	words    *regexp.Regexp
	ending   gate.Ending
	lasting  bool
}

var outages = sync.OnceValue(func() []outage {
	// A card, too, has an authorization, a token and a date on which it expires, so none of those words counts alone.
	const (
		credential = `(auth|(access|auth|api|bearer|bot|oauth|refresh) token|api ?key|access key|credentials?|session( id)?|jwt)`
		spoilt     = `(invalid|expired|revoked|missing|bad|incorrect|wrong|disabled|not valid|required)`
	)
	anyOf := func(phrases ...string) *regexp.Regexp {
		return regexp.MustCompile(`\b(` + strings.Join(phrases, "|") + `)\b`)
	}
	return []outage{
		{
			// This comes first, since a service that broke down may have done a part of the work.
			about: "a breakdown of the service", ending: gate.Unknown,
			statuses: []int{
				http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
			},
			words: anyOf(
				`(internal|fatal|server|backend|system) (error|failure)`, `^internal$`, `bad gateway`,
				`timed? ?out`, `deadline exceeded`,
			),
		},
		{
			about: "the credential", ending: gate.Unavailable, lasting: true,
			statuses: []int{http.StatusUnauthorized, http.StatusForbidden},
			words: anyOf(
				spoilt+` (or \w+ )?`+credential, credential+` (\w+ ){0,2}`+spoilt,
				`^(the |your )?token (\w+ ){0,2}`+spoilt, spoilt+` (or \w+ )?token`, `token type`,
				`not (authed|authenticated|logged in)`, `unauthenticated`, `^unauthori[sz]ed$`, `^forbidden$`,
				`auth(entication)? (error|failed|failure)`, `o ?auth exception`, `invalid (grant|client)$`,
				`(missing|insufficient|invalid) (scopes?|permissions?)`, `no permission`, `(access|permission) (denied|not granted)`,
				`login required`, `two factor setup`, `accesslimited`, `^account inactive$`,
			),
		},
		{
			about: "the load on the service", ending: gate.Unavailable,
			statuses: []int{http.StatusTooManyRequests},
			words: anyOf(
				`rate ?limit(ed|s)?`, `too many (requests|calls)`, `throttl(ed|ing)`, `slow down`, `(request|query) limit`,
				`quota (exceeded|exhausted)`, `resource exhausted`, `(service|server|temporarily) (is )?(unavailable|busy)`,
				`^unavailable$`, `overloaded`, `(under|for) maintenance`, `^maintenance( mode)?$`, `try again later`,
			),
		},
	}
})

// endingOfDecline ends a call whose reply matches `declined`. An error that `declined` itself names is the owner's word, and stands.
func endingOfDecline(reply value.Value, declined hostfile.Match) gate.Result {
	result := gate.Result{Ending: gate.Declined, Detail: "the reply matches `declined`", Said: string(value.AppendJSON(nil, reply))}
	causes := causesIn(reply, "")
	for _, kind := range outages() {
		i := slices.IndexFunc(causes, func(c cause) bool { return kind.isTold(c.value) })
		if i < 0 {
			continue
		}
		// After a breakdown the work may have been done, whatever else the reply says.
		isRefusal := kind.ending != gate.Unknown && slices.ContainsFunc(causes, cause.blamesRecord)
		if isRefusal || namesCause(declined, reply, causes) {
			return result
		}
		result.Ending, result.Lasting = kind.ending, kind.lasting
		result.Detail = fmt.Sprintf("the reply's `%s` is about %s, and not about this call", causes[i].path, kind.about)
		return result
	}
	return result
}

func (o outage) isTold(said value.Value) bool {
	status, err := strconv.Atoi(said.Text())
	if err == nil {
		return slices.Contains(o.statuses, status)
	}
	words := strings.Join(text.Words(said.Str()), " ")
	return o.words.MatchString(quotaOfRecord().ReplaceAllString(words, "allowance"))
}

// quotaHolders are what a record is about. A user, an account or a project may be the caller, whose quota holds for every record.
const quotaHolders = `(customer|buyer|member|subscriber|employee|recipient|payee|mailbox|card|cardholder|coupon|voucher)`

// quotaOfRecord finds a quota that is no limit on the caller. It does not prevail over a 429 beside it, as refusalWords would.
var quotaOfRecord = text.LazyRegexp(`\b` + quotaHolders + `( s)? ((daily|monthly|refund|storage|credit|spending) )*quota\b|` +
	`\bquota (exceeded|exhausted) for (the |this )?` + quotaHolders + `\b`)

// cause is a field in which a reply says why it failed.
type cause struct {
	path  string
	value value.Value
}

// refusalWords are about the record, and prevail over the words of an outage beside them: "Card declined. Try again later."
// A text is matched without its digits, so "3D Secure" is "d secure".
var refusalWords = text.LazyRegexp(`\b(` + strings.Join([]string{
	`(card|payment|charge|transaction) (\w+ ){0,2}declined`, `(expired|invalid|lost|stolen) card`, `card (auth )?(has )?expired`,
	`insufficient funds`, `do not honou?r`, `d ?s(ecure)? authentication`, `(payment|checkout) session (\w+ )?expired`,
	`(item|product|seat|room) (is )?temporarily unavailable`, `for this (order|charge|card|item|product|address)`,
}, "|") + `)\b`)

func (c cause) blamesRecord() bool {
	return refusalWords().MatchString(strings.Join(text.Words(c.value.Str()), " "))
}

// causeWords end the name of such a field, or of a record that holds some.
var causeWords = []string{
	"error", "errors", "err", "errcode", "errmsg", "code", "type", "status", "reason",
	"message", "msg", "description", "detail", "extensions",
}

// causesIn does not look into the rest of a reply, which may repeat what the record said.
func causesIn(v value.Value, path string) (causes []cause) {
	if v.IsText() || v.Kind() == value.KindInt {
		return []cause{{path: path, value: v}}
	}
	for _, item := range v.Items() {
		causes = append(causes, causesIn(item, path)...)
	}
	for _, field := range v.Fields() {
		words := text.Words(field.Name)
		if len(words) > 0 && slices.Contains(causeWords, words[len(words)-1]) {
			causes = append(causes, causesIn(field.Value, strings.TrimPrefix(path+"."+field.Name, "."))...)
		}
	}
	return causes
}

// namesCause reports whether `declined` goes by the particular error, and not by a word such as "failed" that any error has.
func namesCause(declined hostfile.Match, reply value.Value, causes []cause) bool {
	general := []string{"error", "err", "fail", "failed", "failure", "false", "nok", "ko", "0", "1", "-1"}
	return slices.ContainsFunc(declined, func(condition hostfile.Condition) bool {
		found := condition.Path.In(reply)
		isCause := slices.ContainsFunc(causes, func(c cause) bool { return value.Identical(c.value, found) })
		return isCause && !slices.Contains(general, strings.ToLower(found.Text()))
	})
}
