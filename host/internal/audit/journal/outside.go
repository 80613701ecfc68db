package journal

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/audit"
)

// This file says which parts of a run's record are outside text, which an erasure removes. It goes by the names of fields,
// and every string counts unless its field is listed here, so a new field is erasable until somebody decides otherwise.
// Each record keeps the answer that it was given, so these rules can change without a new format.

// isOurWord reports whether a field holds only words of the program, the host file or agentl itself.
func isOurWord(field string) bool {
	switch field {
	case "source", "functions", "path", "sensor", "now", "oracle", "task", "untrusted", "field", "cost", "agent", "tool", "name",
		"from", "sources", "verdict", "by", "request", "outcome", "status", "run", "word", "stage", "rule", "signed", "model",
		"confirmed", "unconfirmed", "room_at", "whom", "quorum", "quorums", "vote", "credential", "proof":
		return true
	}
	return false
}

// ruleFirst matches the start of a reason that gives a rule or an amount. The values that the rule read come after it.
var ruleFirst = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^((the owner (approved|said no)|the approvers agreed|an approver said no): )?(no ALLOW holds, such as )?" +
		"(`(?i:ALLOW|NEVER|DENY|DEFER|REQUIRE|DEFAULT) [^`]*`( \\([^`:]*:[0-9]+\\))?(, whose guard is unknown)?|\\$[0-9][^;\\\\]*)[:;]?")
})

// parts is what a walk through a body finds.
type parts struct {
	// withAmounts has the amounts marked too.
	withAmounts bool

	audit.Removable
	withheld []string // the digests of values that are kept out of the chain
}

func partsOf(body []byte) parts {
	var p parts
	p.walk("", gjson.ParseBytes(body))
	return p
}

func removable(body []byte, withAmounts bool) audit.Removable {
	p := parts{withAmounts: withAmounts}
	p.walk("", gjson.ParseBytes(body))
	return p.Removable
}

func (p *parts) walk(field string, v gjson.Result) {
	switch {
	case field == "withheld" && v.Type == gjson.String:
		p.withheld = append(p.withheld, v.Str)
	case field == "treasury" || field == "figures":
		p.walkTotals(v)
	case field == "tallies" && p.withAmounts:
		v.ForEach(func(_, tallied gjson.Result) bool {
			if figure := tallied.Get("value"); figure.Exists() && showsTotal(tallied) {
				p.markAmount(spanOf(figure))
			}
			return true
		})
	case field == "tallies": // like the treasury's totals, their figures stay
		if strings.Contains(v.Raw, `"withheld"`) { // which spares most decisions a walk through every figure
			p.walk("withheld", v.Get("#.withheld"))
		}
	case field == "reasons" && !p.withAmounts:
		// Whoever signs an answer does not know what its run may still learn. The decision has the same amounts.
		p.withAmounts = true
		p.walk(field, v)
		p.withAmounts = false
	case field == "value":
		p.takeValue(v)
	case field == "context":
		// Each path is a piece of its own, so that a large reading is the same piece here as in the sensor's record.
		v.ForEach(func(_, shown gjson.Result) bool {
			p.takeValue(shown)
			return true
		})
	case isOurWord(field):
	case v.IsObject():
		v.ForEach(func(name, part gjson.Result) bool {
			p.walk(name.Str, part)
			return true
		})
	case v.IsArray():
		v.ForEach(func(_, item gjson.Result) bool {
			p.walk(field, item)
			return true
		})
	case field == "why" && v.Str != "":
		p.takeReason(v)
	case v.Str != "":
		p.take(v)
	}
}

// walkTotals leaves the treasury's figures, which are amounts, but not the lessons that come with them.
func (p *parts) walkTotals(totals gjson.Result) {
	p.walk("withheld", totals.Get("withheld"))
	p.walk("", totals.Get("value.Lessons"))
}

// moneyMark opens the spelling of an amount.
const moneyMark = `{"$money":"`

// takeValue leaves a value that can name nobody. A number can: it may be a telephone's or a customer's.
func (p *parts) takeValue(v gjson.Result) {
	switch v.Raw {
	case "true", "false", "null", "{}", "[]", `""`:
		return
	}
	amount, isMoney := strings.CutPrefix(v.Raw, moneyMark)
	if isMoney && strings.TrimLeft(amount, "-.0123456789") == `"}` {
		p.markAmount(spanOf(v))
		return
	}
	p.take(v)
}

func (p *parts) takeReason(why gjson.Result) {
	reason := why.Raw[1 : len(why.Raw)-1]
	rule := ruleFirst().FindString(reason)
	values := reason[len(rule):]
	if values != "" && (rule == "" || len(values) == 1 || values[0] != ' ') {
		p.take(why)
		return
	}
	start := why.Index + len(`"`)
	beforeRule, _, _ := strings.Cut(rule, "`")
	if sign := strings.IndexByte(beforeRule, '$'); sign >= 0 { // it gives an amount, and no rule
		p.markAmount(audit.Span{Start: start + sign, End: start + len(rule)})
	}
	if values != "" {
		p.Text = append(p.Text, audit.Span{Start: start + len(rule) + len(" "), End: start + len(reason)})
	}
}

func (p *parts) take(v gjson.Result) { p.Text = append(p.Text, spanOf(v)) }

func (p *parts) markAmount(amount audit.Span) {
	if p.withAmounts {
		p.Amounts = append(p.Amounts, amount)
	}
}

func spanOf(v gjson.Result) audit.Span { return audit.Span{Start: v.Index, End: v.Index + len(v.Raw)} }
