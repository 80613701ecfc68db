package verify_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// author writes random programs over a few paths, so that their parts often bear on each other.
type author struct {
	*rand.Rand
	// conditions holds those written so far. Rules and claims reuse them, and so are often only just true.
	conditions []string
	plans      int
	plan       int // the one being written, or -1
	handlers   bool
	pays       bool
	delegates  bool
	planner    bool
	judges     bool
	// records says that the paths under `s` are the columns of an input, whose empty cells equal "".
	records bool
}

func (a *author) pick(from ...string) string { return from[a.IntN(len(from))] }
func (a *author) chance(in int) bool         { return a.IntN(in) == 0 }

func (a *author) number() string {
	if a.chance(10) {
		return a.pick("sum(order.lines.n)", "sum(order.lines.n)", "sum(s.items)", "sum([count, s.level])", "order.lines.n", "s.items.n",
			"len(order.lines.n)", "box.n", "box.lines.n", "sum(box.lines.n)", "sum(item.lines.n)", "look.extra", "extra")
	}
	if a.chance(6) {
		return a.pick("s.level + 1", "count + s.level", "count * 2", "len(s.items)", "abs(s.level)", "min(count, 2)", "size", "look.n", "n",
			"item", "P(odd)", "order.total", "payload.n", "reason.missing", "tools.act.failures")
	}
	return a.pick("s.level", "s.level", "count", "count", "s.other")
}

func (a *author) test() string {
	switch a.IntN(16) {
	case 14:
		return "present(" + a.pick("s.level", "spare", "kind", "extra", "look.extra", "order.total", "order.lines.n", "box.n") + ")"
	case 15:
		return a.pick("count IN order.lines.n", "NOT (1 IN s.items.n)", "order.lines.n", "order.lines.n IN s.items", "spare IN [1, 2]",
			"order.lines.n == [1]", "box == { n: 1 }", "{ n: s.level } != { n: count }")
	case 0, 1, 2, 3:
		return a.number() + a.pick(" < ", " <= ", " > ", " >= ", " == ", " != ") + a.pick("0", "1", "2", "3", "1.5", "count", "s.other")
	case 4, 5, 6:
		return a.pick("done", "done", "s.flag", "spare") + a.pick(" == ", " == ", " != ") + a.pick("yes", "no")
	case 7, 8:
		return a.pick("mode", "mode", "s.mode", "kind") + a.pick(" == red", " != red", " == blue", " IN [red, green]", a.emptiness())
	case 9:
		if a.judges {
			return a.pick("judge.kind.p >= 0.9", "judge.kind.p < 0.9", "judge.kind == red", "urgent", "reason.degraded",
				"judge.size.p > 0.5")
		}
	case 10:
		return a.pick("tools.act.ok", "tools.act.denied", "last_action.blocked", "still_failed", "sensors.s.level.available",
			"tools.mark.unapproved",
			"CONFIDENCE(s.mode) > 0.9", "UNTRUSTED(mode)", "ATTESTED(s.level, look)", "goal.satisfied", "odd.supported", "s.flag.dirty",
			"answer == yes", "len(notes) > 0", "helper.mode == red",
			"clock.hour < 12", "SHARED.log.count > 0", "result.n > 1", "event.source == \"ping\"", "tools.act.refused_by == policy",
			"planner.exhausted", "item.n > 1")
	case 11, 12:
		return a.textTest(a.pick("mode", "s.mode", "s.mode"))
	}
	return a.pick("s.flag", "done", "s.level > 1", "s.flag", "done", "s.level > 1",
		a.pick("s.level IN s.items", "mode IN s.mode", "count IN s.mode", `"1" IN item`, "NOT (count IN s.items)"))
}

func (a *author) textTest(subject string) string {
	return fmt.Sprintf(a.pick(`lower(%s) == "red"`, `upper(trim(%s)) != "RED"`, `starts_with(%s, "r")`, `starts_with(lower(%s), "re")`,
		`ends_with(%s, "d")`, `matches(%s, "[rb].*e.?")`, `domain(%s) == "red.test"`, `domain(%s) IN ["red.test", "blue.test"]`,
		`"${%s}!" == "red!"`, `"${%s}${count}" == "red0"`, `starts_with(%s, s.mode)`), subject)
}

func (a *author) emptiness() string {
	if !a.records {
		return " == red"
	}
	return a.pick(` == ""`, ` != ""`, ` IN ["", red]`, " == s.other")
}

func (a *author) condition() string {
	if len(a.conditions) > 0 && a.chance(2) {
		return fmt.Sprintf(a.pick("%s", "%s", "NOT (%s)"), a.conditions[a.IntN(len(a.conditions))])
	}
	text := a.test()
	if a.chance(4) {
		text = "(" + text + a.pick(" AND ", " OR ", " AND NOT ") + a.test() + ")"
	}
	a.conditions = append(a.conditions, text)
	return text
}

func (a *author) guard() string {
	if a.chance(8) {
		return a.pick("present(size)", "NOT present(size)", "size > 1", "present(size) AND size > 1", "size.n == 1", "present(order.total)",
			"present(action.args.size)", "x != 1", "order.lines.n != 1", "sum(order.lines.n) > 2")
	}
	if a.chance(4) {
		return a.pick("action.args.x > 1", "action.args.x <= 2", "UNTRUSTED(action)", "LLM_DERIVED(action)", "action.origin == event",
			"action.origin != llm",
			"action.amount > $2", "confidence < 0.9", "action.payee_is_new", "x == s.level", "treasury.balance < $95",
			"order.total > 1")
	}
	return a.condition()
}

func (a *author) call() string {
	if a.pays && a.chance(3) {
		return fmt.Sprintf(`pay(%s, %s, %s)`, a.pick(`"ann"`, "s.mode", "kind"), a.pick("$1", "$7", "s.level", "s.other * 3"),
			a.pick("count", "s.level"))
	}
	if a.chance(6) {
		return a.pick("act(1, size: s.level)", "act(count, size: extra)", "act(order.lines.n)", "mark(size: s.other)", "ship(box)",
			"ship({ total: s.level, lines: [{ n: count }, { n: s.other }] })", "ship({ total: spare, lines: s.items })")
	}
	return a.pick("act(s.level)", "act(count)", "act(2)", "act(s.other)", "mark()", "mark()", "look(s.level)", "ship(order)")
}

func (a *author) block(depth int) string {
	var statements []string
	for range 1 + a.IntN(3) {
		statements = append(statements, a.statement(depth))
	}
	return "{ " + strings.Join(statements, ", ") + " }"
}

func (a *author) statement(depth int) string {
	switch kind := a.IntN(20); {
	case kind < 6:
		return a.call()
	case kind < 10:
		return "SET " + a.pick("done = yes", "done = yes", "done = no", "count = count + 1", "count = count + 1", "count = 0",
			"count = s.level", "mode = blue",
			a.pick("box = { n: s.level, lines: order.lines }", "box = { lines: [{ n: count }] }", "spare = order.lines.n", "box = s.items"),
			"mode = lower(s.mode)", `mode = "${s.mode}"`, `mode = "a@${mode}.test"`,
			"mode = s.mode", "mode = kind", "spare = yes", "s.level = 2", "s.flag = no", "spare = s.flag")
	case kind < 14 && depth > 0:
		text := "IF " + a.condition() + " THEN " + a.block(depth-1)
		if a.chance(3) {
			text += " ELSE " + a.block(depth-1)
		}
		return text
	case kind == 14 && a.judges:
		return judgeStatement(a.pick("", "ABSTAIN BELOW 0.9"), a.pick("", "DEFAULT green"))
	case kind == 15 && depth > 0:
		return a.pick("FOREACH item IN s.items MAX 5 ", "FOREACH item IN [1, 3] ",
			a.pick("FOREACH item IN order.lines.n ", "FOREACH item IN [order, box] "),
			"LOOP MAX 2 ", "LOOP UNTIL "+a.condition()+" MAX 6 ") +
			a.block(depth-1)
	case kind == 16:
		return fmt.Sprintf("VERIFY { %s %s }",
			a.condition(), a.pick("", "", "ON FAIL { RETRY 1 }", "ON FAIL { RETRY 5, mark() }", "ON FAIL { ROLLBACK, SET done = no }"))
	case kind == 17, kind == 19 && a.handlers:
		// A plan that queues an earlier one counts its turns, as a run that never ends takes long to replay.
		if next := a.IntN(a.plans); next > a.plan {
			return fmt.Sprintf("THEN p%d", next)
		} else if a.chance(2) {
			return fmt.Sprintf("IF turns < 2 THEN { SET turns = turns + 1, p%d }", next)
		}
	case kind == 18:
		return a.pick("OBSERVE", "UPDATE_BELIEFS", "ASK boss { DEFAULT no }", "ASK boss { DEFAULT kind }", "ROLLBACK",
			`REASON { USING s.level PRODUCE { n: Int IN [0, 2] DEFAULT 1 } }`)
	case kind == 19 && a.delegates:
		return a.pick(`DELEGATE helper { AGENT "helper.agent" INPUT { count } EXPECT { mode } GRANT { act } MAX_TICKS 2 }`,
			`DELEGATE outside { INPUT { s.level } EXPECT { n } }`)
	}
	return a.call()
}

func judgeStatement(abstain, otherwise string) string {
	return fmt.Sprintf(`JUDGE { USING s.mode, kind: CHOICE "Which?" { red: "r" blue: "b" } %s %s, `+
		`urgent: NOUL "Now?", size: SCORE "How big?" ["a", "b", "c"] }`, abstain, otherwise)
}

const helperAgent = `AGENT helper {
  OBSERVE { s.other, s.mode }
  BELIEF { tried = no }
  TOOL act { INPUT { x: Number, size: Any? } }
  POLICY { NEVER act WHEN x > 2 }
  PLAN go WHEN tried == no { act(s.other), SET tried = s.mode, SET mode = s.mode }
}`

const otherAgent = `AGENT other {
  GOAL { s.level == 9 }
  OBSERVE { s.level, s.mode }
  MEMORY { SHARED { log } WRITE { STORE s.level INTO SHARED.log } }
  PLAN talk WHEN s.level > 1 { MESSAGE note { TO random PAYLOAD { n = s.level - 2, spare = s.mode } } }
}`

func (a *author) program() string {
	a.plans, a.handlers, a.pays, a.delegates, a.planner, a.judges = 1+a.IntN(3), a.chance(4), a.chance(4), a.chance(5),
		a.chance(8), a.chance(2)
	var text strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&text, "  "+format+"\n", args...) }
	add("GOAL { %s }", a.pick("done == yes", "s.flag == yes"))
	add("OBSERVE { s.level %s, s.other, s.flag %s, s.mode %s, s.items, order %s }",
		a.pick("", "", "ON UNKNOWN DEGRADE 0"), a.pick("", "", "WHEN count < 2"), a.pick("", "ON UNKNOWN ESCALATE"),
		a.pick("", ", order.total"))
	add("BELIEF { done = no, count = 0, turns = 0, mode = red %s }",
		a.pick(", box = { n: 2, lines: [] }", "", "", ", s.level = 1", ", s.flag = no", ", kind = blue"))
	add("MEMORY { SHORT_TERM { notes } SHARED { log } WRITE { WHEN %s STORE count INTO %s } }",
		a.condition(), a.pick("SHORT_TERM.notes", "SHARED.log"))
	add("HYPOTHESIS odd { PRIOR 0.4 THRESHOLD 0.8 EVIDENCE { s.level > 1, s.flag == yes } %s }", a.pick("", "", "EXPLAINS mode = green"))
	add("TOOL act { INPUT { x: %s, size: %s } %s %s }", a.pick("Number", "Number", "Int", "Any"), a.pick("Int?", "Any?"),
		a.pick("", "", "EFFECT { done = yes INTERNAL }", "EFFECT { count = count + 1 INTERNAL }"), a.pick("", "UNDO mark"))
	add("TOOL mark { INPUT { size: Int? } %s %s }",
		a.pick("", "SIDE_EFFECT s.flag EFFECT { s.flag = yes }", "EFFECT { mode = green INTERNAL }"),
		a.pick("", "", "REQUIRES { "+a.condition()+" }"))
	add("TOOL ship { INPUT { order } }")
	add("TOOL look { INPUT { x } OUTPUT { n: Int, extra: Int? } }")
	if a.pays {
		add("STRATEGY work { BUDGET $100 } TOOL pay { INPUT { to: String, total: Money, bill } " +
			"PAYS total TO to FOR bill CATEGORY hosting STRATEGY work }")
	}
	a.bodies(add)
	a.rulesAndClaims(add)
	company := ""
	if a.handlers && a.chance(3) {
		add("ON MESSAGE note { %s THEN %s }", a.pick("", "WHEN "+a.condition()), a.block(1))
		company = otherAgent
	}
	return "AGENT random {\n" + strings.NewReplacer(a.unpaid()...).Replace(text.String()) + "}\n" + company
}

// unpaid drops what only an agent that pays may say.
func (a *author) unpaid() []string {
	if a.pays {
		return []string{"SIDE_EFFECT s.flag", ""}
	}
	return []string{"action.amount > $2", "done", "action.payee_is_new", "s.flag", "treasury.balance", "s.other"}
}

func (a *author) bodies(add func(string, ...any)) {
	for i := range a.plans {
		when := ""
		if i == 0 && !a.chance(3) {
			a.conditions = append(a.conditions, a.pick("done == no", "count < 3", "s.level > 1", "s.flag != no"))
			when = "WHEN " + a.conditions[len(a.conditions)-1]
		} else if i == 0 || a.chance(2) {
			when = "WHEN " + a.condition()
		}
		a.plan = i
		add("PLAN p%d %s %s", i, when, a.block(2))
	}
	a.plan = -1
	for _, name := range []string{"ping", "ping", "pong"} {
		if a.handlers && !a.chance(3) {
			add("EVENT %s { %s THEN %s }", name, a.pick("", "WHEN "+a.condition()), a.block(1))
		}
	}
	if a.chance(4) {
		add("DECIDE { RULES { IF %s THEN %s %s } %s }",
			a.condition(), a.block(0), a.pick("", "ELSE mark()", "ELSE IF "+a.condition()+" THEN p0"),
			a.pick("", "REASON { USING count PRODUCE { why: String } }"))
	}
	if a.chance(5) {
		add("ON VERIFY.FAIL { %s }", a.pick("RETRY 2", "IF turns < 2 THEN { SET turns = turns + 1, p0 }", "act(1)"))
	}
	if a.planner {
		add("PLANNER { MAX_DEPTH 2 }")
	}
	if a.chance(2) {
		return // with no LOOP, each plan and rule waits for a change
	}
	add("LOOP %s MAX %s { %s }", a.pick("", "", "UNTIL done == yes"), a.pick("1", "2", "3", "4", "4", "20"), a.pick("", "", "",
		"OBSERVE, UPDATE_BELIEFS, SELECT_PLAN, EXECUTE", "OBSERVE, EXECUTE, SELECT_PLAN",
		"OBSERVE, SELECT_PLAN, IF count < 2 THEN { EXECUTE }, "+a.statement(1)))
}

func (a *author) rulesAndClaims(add func(string, ...any)) {
	tools := []string{"act", "act", "mark", "*", a.pick("act", "ship")}
	if a.pays {
		tools = append(tools, "pay")
	}
	for range a.IntN(4) {
		tool, guard := a.pick(tools...), a.guard()
		kind := a.pick("NEVER", "NEVER", "DENY", "ALLOW", "REQUIRE APPROVAL FOR")
		add("POLICY { %s %s WHEN %s }", kind, tool, guard)
		add("PROVE { NEVER CALL %s WHEN %s }", tool, fmt.Sprintf(a.pick("%s", "NOT (%s)", "%s AND NOT action.approved"), guard))
	}
	add("PROVE { NEVER CALL %s WHEN NOT (%s) }", a.pick(tools...), a.conditions[a.IntN(len(a.conditions))])
	add("PROVE { AT MOST %d CALL %s }", 1+a.IntN(3), a.pick(tools...))
	add("PROVE { ALWAYS %s }",
		a.pick("count <= 3", "count >= 0", "mode != green", "done == no OR count < 2", "mode IN [red, blue, green]", a.condition()))
}

// nameClaims gives each PROVE block a name of its own.
func nameClaims(text string) string {
	for i := 0; strings.Contains(text, "PROVE {"); i++ {
		text = strings.Replace(text, "PROVE {", fmt.Sprintf("PROVE c%d {", i), 1)
	}
	return text
}
