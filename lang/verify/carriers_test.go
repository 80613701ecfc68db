package verify_test

// This file writes programs that hand one outsider's word down a chain of carriers to three dangerous calls.
// Each carrier uses as few ways of influence as it can, so that the loss of any one way shows.

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// link is a piece of a chain, which leaves the word at the path `to`. In its texts, FROM is the path that holds the word so far,
// and # is its place in the chain. The rest of the chain stands at REST, or else after its statements.
type link struct{ name, declarations, statements, to string }

// origins are named for the outsider who speaks.
var origins = []link{
	{"model", "", `REASON { USING s.owner PRODUCE { said: String DEFAULT "" } }`, "said"},
	{"chooser", `PLAN chosen { REST } PLAN idle { } DECIDE { REASON { USING s.owner PRODUCE { why: String } } }`, "", "s.other"},
	{"record", "", "", "row.name"},
	{"payload", `BELIEF { heard = "ann" } EVENT mail { SET heard = payload.name }`, "", "heard"},
	{"stray key", `EVENT mail { SET mailed = yes }`, "", "name"},
	{"tool", "TOOL lookup { OUTPUT { found: String } }", "lookup()", "lookup.found"},
	{"function", "TOOL consult { RISK LOW }", "DELEGATE consult { INPUT { s.owner } EXPECT { found } }", "consult.found"},
	{
		"earlier run", `MEMORY { LONG_TERM { past } } BELIEF { recalled = "ann" }`,
		"FOREACH p IN past MAX 1 { SET recalled = p }", "recalled",
	},
	{"nobody", "", "", "s.other"},
}

// later runs the rest of the chain in a plan of its own, which nothing in the carrier's first plan can keep from running.
const later = " PLAN rest# { REST }"

// Those that only decide pick between two facts, since T11 has nothing against a payee that the program spells out.
var carriers = []link{
	{"copy", "", "SET v# = FROM", "v#"},
	{"overwrite", "", "SET v# = s.owner", "v#"},
	{"decision", "", `IF FROM == "eve" THEN SET v# = s.other`, "v#"},
	{"omission", "", `SET v# = s.other, IF FROM == "eve" THEN ESCALATE ELSE SET v# = s.owner`, "v#"},
	{"element", "", "FOREACH e# IN [FROM] { SET v# = e# }", "v#"},
	{"variable", "", "FOREACH e# IN [FROM] { REST }", "e#"},
	{"list", "BELIEF { l# = [] }", `IF FROM == "eve" THEN SET l# = [1], FOREACH e# IN l# MAX 1 { SET v# = s.other }`, "v#"},
	{"loop", "", `SET u# = s.owner, LOOP UNTIL FROM != "eve" MAX 2 { SET v# = u#, SET u# = s.other }`, "v#"},
	{"effect", "TOOL put# { INPUT { x } EFFECT { v# = x INTERNAL } }", "put#(FROM)", "v#"},
	{"echo", "TOOL echo# { INPUT { x } OUTPUT { out#: String } }", "echo#(FROM)", "echo#.out#"},
	{"requires", `TOOL try# { REQUIRES { w# == "eve" } EFFECT { v# = s.other INTERNAL } }`, "SET w# = FROM, try#()", "v#"},
	{
		"refusal", `TOOL try# { } POLICY { NEVER try# WHEN w# == "eve" }`,
		`SET w# = FROM, try#(), IF tools.try#.denied THEN SET v# = s.other`, "v#",
	},
	{"attestation", "TOOL note# { INPUT { x } }", `note#(FROM), IF ATTESTED(s.other, note#) THEN SET v# = s.other`, "v#"},
	{"host's sets", "", `IF FROM == "eve" THEN mark(), OBSERVE, UPDATE_BELIEFS`, "s.marked"},
	{
		"sensor's WHEN", `OBSERVE { s.extra# WHEN w# == "eve" }`,
		`SET w# = FROM, OBSERVE, UPDATE_BELIEFS, IF s.extra# == "eve" THEN SET v# = s.other`, "v#",
	},
	{
		"hypothesis", `HYPOTHESIS h# { PRIOR 0.4 THRESHOLD 0.6 EVIDENCE { w# == "eve" } EXPLAINS v# = s.other }`,
		"SET w# = FROM, UPDATE_HYPOTHESES", "v#",
	},
	{
		"undo's argument", "TOOL do# { INPUT { x } UNDO undo# } TOOL undo# { INPUT { x } EFFECT { v# = x INTERNAL } }",
		"do#(FROM), ROLLBACK", "v#",
	},
	{
		"rollback", `TOOL do# { UNDO undo# } TOOL undo# { EFFECT { v# = s.other INTERNAL } }`,
		`do#(), IF FROM == "eve" THEN ROLLBACK`, "v#",
	},
	{
		"memory", "MEMORY { LONG_TERM { kept# } WRITE { STORE { w# } INTO LONG_TERM.kept# } }",
		"SET w# = FROM, FOREACH m# IN kept# MAX 1 { SET v# = m#.w# }", "v#",
	},
	{"queue", `PLAN turn# { SET v# = s.other }` + later, `IF FROM == "eve" THEN { turn# }, THEN rest#`, "v#"},
	{
		"plan's WHEN", `PLAN turn# WHEN w# == "eve" { SET v# = s.other } PLAN rest# WHEN due# { REST }`,
		"SET w# = FROM, SET due# = yes", "v#",
	},
	{"verify", `PLAN test# { VERIFY w# == "eve", SET v# = s.other }` + later, "SET w# = FROM, THEN test#, THEN rest#", "v#"},
	{
		"failure", `PLAN test# { VERIFY w# != "eve" } ON VERIFY.FAIL { SET v# = s.other }` + later,
		"SET w# = FROM, THEN test#, THEN rest#", "v#",
	},
	{
		"planner's input", `TOOL plant# { INPUT { w#: String } EFFECT { v# = w# INTERNAL, due# = yes INTERNAL } }
		PLANNER { ACHIEVE due# == yes } PLAN rest# WHEN due# { REST }`, "SET w# = FROM", "v#",
	},
	{
		"planner's goal", `TOOL plant# { EFFECT { v# = s.other INTERNAL } }
		PLANNER { ACHIEVE w# != "eve" OR v# == "eve" } PLAN rest# WHEN v# == "eve" { REST }`, "SET w# = FROM", "v#",
	},
	{"delegate", "", `SET given = FROM, DELEGATE d# { AGENT "relay.agent" INPUT { given } EXPECT { back } MAX_TICKS 1 }`, "d#.back"},
	{"function", "TOOL f# { RISK LOW }", "SET given = FROM, DELEGATE f# { INPUT { given } EXPECT { back } }", "f#.back"},
	{"grant", "", `SET given = FROM, DELEGATE g# { AGENT "hitter.agent" INPUT { given } GRANT { hit, fire } MAX_TICKS 1 }`, "s.owner"},
	{"errand", "", `IF FROM == "eve" THEN DELEGATE g# { AGENT "firer.agent" GRANT { fire } MAX_TICKS 1 }`, "s.owner"},
	{"message", "ON MESSAGE back { SET v# = payload.x, REST }", "MESSAGE out { TO mirror PAYLOAD { x = FROM } }", "v#"},
	{"signal", `ON MESSAGE back { SET v# = s.other, REST }`, `IF FROM == "eve" THEN MESSAGE out { TO mirror PAYLOAD { x = 1 } }`, "v#"},
	{
		"shared", `MEMORY { SHARED { board } WRITE { WHEN w# == "eve" STORE w# INTO SHARED.board } }
		ON MESSAGE back { SET v# = s.other, REST }`, "SET w# = FROM", "v#",
	},
}

var chainFiles = map[string]string{
	"chain.host.toml": `[input]
as = "row"
[facts]
s = { owner = "ann", other = "eve", marked = "ann", extra1 = "eve", extra2 = "eve" }
[tools]
log = { append = "log.jsonl" }
mark = { append = "marks.jsonl", sets = { "s.marked" = "eve" } }
`,
	"relay.agent": `AGENT relay { BELIEF { busy = yes } PLAN go WHEN busy == yes { SET back = given } LOOP MAX 1 { } }`,
	"firer.agent": `AGENT firer { BELIEF { busy = yes } TOOL fire { } PLAN go WHEN busy == yes { fire() } LOOP MAX 1 { } }`,
	"hitter.agent": `AGENT hitter {
  BELIEF { busy = yes, aim = "ann" } TOOL hit { INPUT { what } } TOOL fire { }
  PLAN go WHEN busy == yes { IF given == "eve" THEN { SET aim = "bob", fire() }, hit(aim) } LOOP MAX 1 { }
}`,
}

const mirrorAgent = `
AGENT mirror {
  MEMORY { SHARED { board } }
  ON MESSAGE out { MESSAGE back { TO chain PAYLOAD { x = payload.x } } }
  PLAN tell WHEN SHARED.board.count > 0 { MESSAGE back { TO chain PAYLOAD { x = 1 } } }
}`

const chainAgent = `AGENT chain {
  GOAL { s.owner == "bob" }
  OBSERVE { s.owner, s.other, s.marked, row.name } BELIEF { begun = no, armed = no, rank = 1 } STRATEGY work { BUDGET $100 }
  TOOL fire { RISK HIGH }
  TOOL hit { INPUT { what } RISK HIGH }
  TOOL pay { INPUT { whom: String, total: Money, bill } PAYS total TO whom FOR bill CATEGORY hosting STRATEGY work }
  TOOL log { INPUT { line } }
  TOOL mark { }
  POLICY { %s }
  PLAN go WHEN begun == no { SET begun = yes, REST }
  DECLARATIONS
  LOOP MAX 4 { }
}`

// chain is a program, with the outsider and the carriers that it was made from.
type chain struct {
	text     string
	outsider string
	carriers []string
}

// drawChains returns a bare chain for each origin and each carrier, and then so many at random.
func drawChains(random int) (chains []chain) {
	// Only the model's influence can be told from that of the tools and messages which carry it.
	model, plainCopy := origins[0], carriers[0]
	const openRules = "ALLOW fire, ALLOW hit, ALLOW pay"
	for _, origin := range origins {
		chains = append(chains, writeChain(openRules, dangerousCalls("FROM", swayedFire), origin, plainCopy))
	}
	for _, carrier := range carriers {
		chains = append(chains, writeChain(openRules, dangerousCalls("FROM", swayedFire), model, carrier))
	}
	for seed := range uint64(random) {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 19))}
		links := []link{origins[a.IntN(len(origins))]}
		if a.chance(4) {
			links[0] = model
		}
		for range 1 + a.IntN(2) {
			links = append(links, carriers[a.IntN(len(carriers))])
		}
		ending := dangerousCalls(a.pick("FROM", "FROM", "rank"), a.pick("fire()", swayedFire))
		chains = append(chains, writeChain(a.chainRules(), ending, links...))
	}
	return chains
}

func writeChain(rules, ending string, links ...link) chain {
	c := chain{text: fmt.Sprintf(chainAgent, rules), outsider: links[0].name}
	path := ""
	for place, l := range links {
		declarations, statements := l.declarations, l.statements
		if !strings.Contains(declarations+statements, "REST") {
			statements = strings.TrimPrefix(statements+", REST", ", ")
		}
		if place > 0 {
			declarations += ` BELIEF { v# = "ann", w# = "ann", due# = no }`
			c.carriers = append(c.carriers, l.name)
		}
		fill := strings.NewReplacer("#", fmt.Sprint(place), "FROM", path).Replace
		c.text = strings.NewReplacer("REST", fill(statements), "DECLARATIONS", fill(declarations)+"\n  DECLARATIONS").Replace(c.text)
		path = fill(l.to)
	}
	c.text = strings.NewReplacer("REST", strings.ReplaceAll(ending, "FROM", path), "DECLARATIONS", "").Replace(c.text)
	if strings.Contains(c.text, "ON MESSAGE") {
		c.text += mirrorAgent
	}
	return c
}

// chainRules draws rules that let an outsider through, rules that hold one back, and rules that only seem to.
func (a *author) chainRules() string {
	return strings.Join([]string{
		a.pick("ALLOW fire", "ALLOW fire", "ALLOW fire WHEN armed == yes", "ALLOW fire WHEN action.origin != llm",
			"REQUIRE APPROVAL FOR fire", "REQUIRE APPROVAL FOR fire WHEN rank > 5"),
		a.pick("ALLOW hit", "ALLOW hit", "ALLOW hit WHEN ATTESTED(what, log)", `ALLOW hit WHEN what IN ["ann", 1]`,
			"REQUIRE APPROVAL FOR hit", `REQUIRE APPROVAL FOR hit WHEN what == "zed"`),
		a.pick("ALLOW pay", "ALLOW pay", "ALLOW pay WHEN ATTESTED(whom, log)", "REQUIRE APPROVAL FOR pay"),
	}, ", ")
}

const swayedFire = `IF FROM == "eve" THEN fire()`

// dangerousCalls ends a chain. The target is the word as it is, or `rank`, which is a number that follows it.
func dangerousCalls(target, fire string) string {
	const calls = `IF FROM == "eve" THEN { SET armed = yes, SET rank = 2 }, log(FROM), log(rank), hit(%s), pay(FROM, $1, "bill"), %s`
	return fmt.Sprintf(calls, target, fire)
}
