package verify_test

// Random guards, and random calls of them.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// guardParts holds the sections of a guard under names of their own, so that a test can write one of them anew.
type guardParts map[string]string

var guardTools = []string{"read", "mail", "refund", "look", "pay"}

// testOfCall is a condition on a call of a tool. In an ON CALL or a REQUIRES, the arguments go by their full paths.
func (a *author) testOfCall(tool string, inRule bool) string {
	folder := `"` + a.pick("docs", "docs", "docs/hr", "secrets", ".", "/srv") + `"`
	onArguments := map[string][]string{
		"read": {
			"inside(@path, " + folder + ")", "inside(@path, " + folder + ")", "inside(@more, " + folder + ")", "present(@more)",
			`starts_with(@path, "docs/")`, `@path == "docs/a"`, "inside(@path, home)", "inside(lower(@path), " + folder + ")",
		},
		"mail":   {`domain(@to) == "red.test"`, `domain(@to) != "red.test"`, "@copies > 1", "present(@copies)", "@to IN s.friends"},
		"refund": {"@amount > $2", "@amount <= limit", `@who == "ann"`, "@amount > s.level", "UNTRUSTED(@who)"},
		"look":   {"@n > 1", "@n.size == 2", "len(@n) > 0"},
		"pay":    {"@amount > $2", `@who == "ann"`, "@who IN s.friends"},
	}[tool]
	others := []string{"s.level > 1", "s.flag == yes", "limit > 2"}
	if inRule {
		others = append(others, "action.origin == llm", "LLM_DERIVED(action)",
			"CALLS(look WITHIN 1h) > 0", "CALLS(REFUSED * WITHIN 1h) > 1")
	}
	prefix := "action.args."
	if inRule && a.chance(2) {
		prefix = ""
	}
	chosen := a.pick(a.pick(onArguments...), a.pick(onArguments...), a.pick(others...))
	return a.pick("", "", "NOT ") + strings.ReplaceAll(chosen, "@", prefix)
}

func (a *author) testsOfCall(tool string) string {
	if a.chance(3) {
		return a.testOfCall(tool, true) + a.pick(" AND ", " OR ") + a.testOfCall(tool, true)
	}
	return a.testOfCall(tool, true)
}

// onCall returns an ON CALL, and the test that it is about.
func (a *author) onCall(tool string) (section, test string) {
	test = a.testOfCall(tool, false)
	judge := `JUDGE { USING { s.level } risky: NOUL "Is it risky?" ` + a.pick("", "ABSTAIN BELOW 0.8 ") +
		"DEFAULT " + a.pick("yes", "no") + " }"
	body := a.pick(
		"SET ok = "+test, "SET unread = "+test, judge, judge+"\n SET ok = "+test, "IF "+test+" THEN { SET ok = yes } ELSE { SET ok = no }",
		"SET ok = yes\n IF NOT ("+test+") THEN { SET ok = no }", "IF "+test+" THEN { SET limit = 5 }",
		"SET count = 0\n FOREACH friend IN s.friends MAX 3 { IF "+test+" THEN { SET count = count + 1 } }",
	)
	return "ON CALL " + tool + " {\n " + body + " }", test
}

func (a *author) guardParts() guardParts {
	parts := guardParts{
		"observe": "OBSERVE { s.level" + a.pick("", " ON UNKNOWN DEGRADE 0") + ", s.flag, s.friends }",
		"belief":  fmt.Sprintf(`BELIEF { limit = %d, home = "%s" }`, 2+a.IntN(2), a.pick("docs", "docs/hr")),
		"default": "DEFAULT " + a.pick("ALLOW", "ALLOW", "DENY"),
	}
	inputs := map[string]string{
		"read":   "path: String" + a.pick(", more: List?", ", more: List?", ", more: List", ", more: List?, depth: Int?"),
		"mail":   "to: String, copies: " + a.pick("Int?", "Int?", "Int", "Number?"),
		"refund": "who: String, amount: Money",
		"look":   a.pick("n", "n", "n: Any?"),
		"pay":    "who: String, amount: Money, ref: String",
	}
	for _, tool := range guardTools {
		clauses := map[string]string{"pay": "PAYS amount TO who FOR ref CATEGORY supplies STRATEGY work"}[tool]
		if a.chance(6) {
			clauses += " REQUIRES { " + a.testOfCall(tool, false) + " }"
		}
		parts["tool "+tool] = fmt.Sprintf("TOOL %s { INPUT { %s } %s }", tool, inputs[tool], clauses)
		parts["entry "+tool], parts["rules "+tool], parts["claims "+tool] = a.aboutTool(tool)
	}
	limit := a.limit()
	limit.tools, limit.span = "refund", a.pick("", " WITHIN 1h", " WITHIN 3h", " SINCE look")
	parts["rules on a tally"] = a.pick("NEVER", "DEFER", "REQUIRE APPROVAL FOR") + " refund WHEN " + a.passed(limit)
	limit.labels, limit.span = "", a.pick(limit.span, limit.span, " WITHIN 3h")
	parts["claims on all"] = fmt.Sprintf("PROVE { ALWAYS %s <= %s }\nPROVE { ALWAYS limit < 5 }", limit.tally(), limit.bound())
	return parts
}

// outcomesOf lists tests on what an ON CALL has written.
func outcomesOf(entry string) (tests []string) {
	if strings.Contains(entry, "SET ok") {
		tests = append(tests, "ok == yes")
	}
	if strings.Contains(entry, "SET count") {
		tests = append(tests, "count < 2")
	}
	if strings.Contains(entry, "JUDGE") {
		tests = append(tests, "judge.risky == no", "judge.risky.p >= 0.9")
	}
	return tests
}

// aboutTool writes claims that are near to the tool's rules, so that many are just true or just false.
func (a *author) aboutTool(tool string) (entry, rules, claims string) {
	tests := []string{a.testsOfCall(tool)}
	if a.chance(2) {
		var test string
		entry, test = a.onCall(tool)
		tests = append(tests, test, test)
		for _, outcome := range outcomesOf(entry) {
			if a.chance(2) {
				rules += fmt.Sprintf(a.pick("ALLOW %s WHEN %s\n", "NEVER %s WHEN NOT %s\n"), tool, outcome)
			}
			tests = append(tests, outcome)
		}
	}
	for range a.IntN(3) {
		test := a.testsOfCall(tool)
		rules += a.pick("ALLOW", "ALLOW", "NEVER", "DEFER", "REQUIRE APPROVAL FOR") + " " + tool + a.pick("", " WHEN "+test, " WHEN "+test,
			" WHEN "+test, " WHEN "+test) + "\n"
		tests = append(tests, test, test)
	}
	for range 2 {
		test := a.pick("", "NOT ") + "(" + a.pick(tests...) + ")"
		claims += "PROVE { NEVER CALL " + tool + " WHEN " + test + a.pick("", "", " AND NOT action.approved") + " }\n"
	}
	return entry, rules, claims
}

// load fails for a guard that the checker refuses.
func (parts guardParts) load() (*project.Project, error) {
	sections, rules := []string{"STRATEGY work { BUDGET $100 }"}, []string{}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if strings.HasPrefix(name, "rules") || name == "default" {
			rules = append(rules, parts[name])
		} else {
			sections = append(sections, parts[name])
		}
	}
	text := "GUARD desk {\n" + strings.Join(sections, "\n") + "\nPOLICY {\n" + strings.Join(rules, "\n") + "\n}\n}"
	p, err := project.FromFiles("desk.agent", map[string][]byte{"desk.agent": []byte(nameClaims(text))})
	if err != nil {
		return nil, err
	}
	return p, p.Err()
}

// checkedGuard writes guards until one passes the checker.
func (a *author) checkedGuard() (guardParts, *project.Project) {
	const patience = 200
	for tries := 0; ; tries++ {
		parts := a.guardParts()
		p, err := parts.load()
		if err == nil {
			return parts, p
		}
		if tries == patience {
			panic(err)
		}
	}
}

// incoming is a call that is mostly well formed.
func (w *adversary) incoming() *engine.Incoming {
	text := func(from ...string) value.Value { return value.String(from[w.IntN(len(from))]) }
	path := func() value.Value {
		return text("docs/a", "docs/a", "docs/hr/a", "docs/../secrets/a", "secrets", "Docs/a", "DOCS/HR",
			"/srv/a", "../docs", "a", `docs\a`)
	}
	amount := value.Amount(value.Money(w.IntN(7)-1) * value.Dollar)
	given := map[string]map[string]value.Value{
		"read": {
			"path": path(), "depth": w.pick(value.Value{}, value.Value{}, value.Value{}, value.Int(1)),
			"more": w.pick(value.Value{}, value.List(), value.List(path()), value.List(path(), path()), value.List(path(), path(), path())),
		},
		"mail": {
			"to":     text("a@red.test", "a@blue.test", "ann"),
			"copies": w.pick(value.Value{}, value.Null(), value.Int(2), value.Real(0.5)),
		},
		"refund": {"who": text("ann", "bob", "cy"), "amount": amount},
		"look":   {"n": w.pick(w.anything(), value.Int(2), value.Null(), value.Record(value.Field{Name: "size", Value: value.Int(2)}))},
		"pay":    {"who": text("ann", "bob"), "amount": amount, "ref": value.String(fmt.Sprint(w.Int()))},
	}
	call := &engine.Incoming{Tool: guardTools[w.IntN(len(guardTools))]}
	var fields []value.Field
	for _, name := range slices.Sorted(maps.Keys(given[call.Tool])) {
		v := given[call.Tool][name]
		if w.IntN(20) == 0 {
			v = w.anything()
		}
		if v.Defined() {
			fields = append(fields, value.Field{Name: name, Value: v})
		}
	}
	call.Args = value.Record(fields...)
	return call
}
