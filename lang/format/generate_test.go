package format_test

import (
	"strings"

	"pgregory.net/rapid"
)

// grammar gives the forms of each <rule>, the plainest first. After a rule, ? makes it optional,
// * repeats it, and ,* repeats it with optional commas. ~ is an optional separator.
var grammar = map[string][]string{
	"file": {
		"AGENT <name> { <section>* }", "AGENT a { <section>* } AGENT b { <section>* }", "CONSTITUTION <name> { <article>,* }",
		"GUARD <name> { <guarding>* }",
	},
	"guarding": {
		"TOOL <name> { <tool>,* }", "ON CALL <name> <block>", "SCENARIO <name> { <call> <call>,* }", "GIVEN CALL <word> ( <label>,* )",
		"POLICY { <rule>,* DEFER <word> WHEN CALLS ( <word> ( <label>,* ) WITHIN 1h ) > 1 }", "PROVE <name> { NEVER CALL a , <word> }",
	},
	"call": {
		"CALL <word> EXPECT DONE", "CALL <word> ( <label>,* ) EXPECT BLOCKED BY policy",
		"CALL <word> ( <label>,* ) 2 TIMES AFTER 1h WITH { <posed>,* } EXPECT HELD",
	},
	"label": {"<word> : <expr>", "<word> = <expr>"},
	"word":  {"<id>", `"get-sum"`, `"TO"`},
	"section": {
		"VERSION ~ 1.50", "DESCRIPTION ~ <str>", "CONSTITUTION <str>", "GOAL <id>? { <goal>,* }", "BELIEF { <belief>,* }",
		"OBSERVE { <sensor>,* }", "OBSERVE <path> DESCRIPTION <str>", "MEMORY { <memory>,* }", "TOOL { <brief>,* }",
		"TOOL <name> { <tool>,* }",
		"POLICY { <rule>,* }", "PLAN <name> <when>? <block>", "PLAN <name> <when>? <block>", "PLAN <name> { <step> <step>* }",
		"EVENT <path> { <when>? <stmt>,* }", "ON MESSAGE <name> <block>", "ON VERIFY . FAIL <block>", "<loop>",
		"DECIDE { RULES { <if>,* } <if>,* <reason>? }", "HYPOTHESIS <name> { <hypothesis>,* }",
		"PLANNER { ENABLE , ACHIEVE ~ <expr> DEADLINE ~ 5m }", "UTILITY { <expr> VALUE ~ - 4 <expr> VALUE 2 }",
		"SCENARIO <name> { <case>,* EXPECT NO ERROR }", "GIVEN { <posed>,* }", "STRATEGY <name> { BUDGET ~ $20 }",
		"PROVE <name> { <claim> <claim>,* }",
	},
	"article": {
		"VERSION ~ <str>", "PRINCIPLES ~ [ <str>,* ]", "CAPS { ACTION ~ $1 DAY 5 }", "CATEGORIES { <name>,* }", "FORBID { <path>,* }",
		"POLICY { <rule>,* }", "FITNESS { PROFIT ~ - 1 , VIOLATION 10 }", "LINEAGE { SURPLUS $2 CHILDREN ~ 3 }",
	},
	"goal":   {"WEIGHT ~ 2", "MAINTAIN ~ <expr>", "<expr>", "TARGET ~ <expr>", "TARGET ~ { <expr>,* }"},
	"belief": {"<path> ~ <expr>", "<path> ~ <expr> CONFIDENCE ~ 80% SOURCE ~ <name> UPDATED ~ 2031-01-02"},
	"sensor": {"<path>", "<path> <when>", "<path> ON ~ UNKNOWN ~ ESCALATE", "<path> ON UNKNOWN DEGRADE ~ <expr>"},
	"memory": {"<path>", "SHARED <paths>", "WRITE { <when> STORE ~ <paths> INTO ~ LONG_TERM . k }"},
	"paths":  {"<path>", "{ <path>,* }"},
	"brief":  {"<name>", "<name> ( <field>,* )"},
	"field":  {"<name>", "<name> : <name>"},
	"input":  {"<field>", "<name> : String ?", "<field> BIND ~ <path> ATTESTS ~ <name>"},
	"tool": {
		"COST ~ 2", "INPUT { <input>,* }", "OUTPUT { <field>,* }", "SIDE_EFFECT <paths>", "RISK ~ HIGH", "RISK ~ { <name> ~ low , a b }",
		"REQUIRES ~ <expr>", "REQUIRES ~ { <expr> }", "EFFECT ~ { <fact>,* }", "OUTCOME <name> WITH ~ 10% { <fact>,* }",
		"PAYS a TO b FOR c", "UNDO ~ <path>", "CATEGORY <name>",
	},
	"fact":  {"<path> ~ <expr>", "<path> ~ <expr> INTERNAL"},
	"posed": {"<fact>", "<path> ~ <expr> UNTRUSTED", "<path> ~ <expr> THEN SILENT THEN <expr>"},
	"rule": {
		"ALLOW *", "DEFAULT ~ DENY", "NEVER SEND ~ <path> , ~ <path>", "NEVER <path> <when>?", "DENY { a <path>,* } IF ~ <expr>",
		"REQUIRE APPROVAL FOR * <when>?",
	},
	"claim": {"NEVER CALL <path> <when>?", "AT MOST 1 CALL { a b }", "NEVER CALL a , b", "ALWAYS ~ <expr>"},
	"hypothesis": {
		"PRIOR ~ 0.2", "PRIOR FROM LONG_TERM WHERE ~ <expr>", "EVIDENCE ~ { <clue>,* }", "EXPLAINS ~ <path>", "EXPLAINS <path> : <expr>",
	},
	"clue": {"<expr>", "<expr> LIKELIHOOD ~ 0.7", "GROUP <name> { <clue>,* }"},
	"case": {
		"WITHIN ~ 2", "GIVEN { <posed>,* }", "GIVEN MESSAGE <path> FROM <name> { <fact>,* }", "EXPECT { <expr>,* }",
		"EXPECT never call <path>", "EXPECT BLOCKED <path> BY caps",
	},
	"when":   {"WHEN ~ <expr>"},
	"step":   {"STEP <name> ~ <block>", "STEP <name> ~ <stmt>,*"},
	"block":  {"{ <stmt>,* }"},
	"branch": {"<stmt>", "<block>"},
	"if":     {"IF <expr> THEN <branch>", "IF <expr> THEN <branch> ELSE <branch>", "IF <expr> THEN <branch> ELSE <if>"},
	"loop":   {"LOOP <block>", "LOOP UNTIL <expr> MAX 3 <block>"},
	"reason": {"REASON <str>? { USING ~ <paths> PRODUCE ~ { <produced>,* } }"},
	"stmt": {
		"<path>", "<path> ( <arg>,* )", "SET <path> ~ <expr>", "<path> = <expr>", "THEN <branch>", "<if>", "<if>", "<loop>", "<reason>",
		"JUDGE <str>? { <question>,* }", "FOREACH <name> IN <expr> <block>", "VERIFY", "VERIFY <str>? <expr>",
		"VERIFY <str>? { CONDITION ~ <expr> ON FAIL ~ <branch> }", "ASK <name> { REASON ~ <name> DEFAULT ~ <expr> }",
		"DELEGATE <name> { INPUT ~ <paths> }", "MESSAGE <name> { BROADCAST PAYLOAD ~ { <name> ~ <expr> } }", "RETRY", "RETRY 2", "OBSERVE",
	},
	"produced": {"<field>", "<field> IN [ <member>,* ] DEFAULT ~ <expr>", "<field> DEFAULT <expr> IN [ <member>,* ]"},
	"member":   {"<name>", "- 4", "- $1", "NOT", "OR", "CONFIDENCE"},
	"question": {
		"<name> ~ NOUL <str> ABSTAIN BELOW ~ 0.6", "<name> ~ CHOICE <str> { <option>,* } DEFAULT <expr>",
		"<name> ~ SCORE <str> [ <str>,* ]",
	},
	"option": {"<name> ~ <str>"},
	"arg":    {"<expr>", "<id> : <expr>", "<id> = <expr>"},
	"expr": {
		"<path>", "<path>", "<literal>", "<literal>", "( <expr> )", "[ <expr>,* ]", "<path> ( <arg>,* )", "CONFIDENCE ( <path> )",
		"SHARED . k",
		"- <path>", "- - 1", "NOT <path>", "<expr> AND <expr>", "<expr> OR <expr>", "<path> - <literal>", "<literal> * ( <expr> )",
		"( <path> >= - <literal> )", "( { } )", `[ { a : <expr> , "b" : <expr> c : { d : <expr> , } } ]`,
		"( <path> IN [ <expr>,* ] )",
	},
	"literal": {"1", "007", "2.50", "5%", "3min", "$1.25", "2031-04-09", "<str>"},
	"path":    {"<id>", "<id>", "<id> . <name>", "<id> . <name> . <name>"},
	"name": {
		"<id>", "<id>", "<id>", "<id>", "<str>", "10", "2.0", "VALUE", "IN", "DEFAULT", "STEP", "ON", "NOT", "ELSE", "VERIFY", "BIND",
	},
	"id":  {"a", "b", "c", "d", "e", "f", "g", "h", "total", "if", "UNTRUSTED", "PAYS", "SILENT"},
	"str": {`"x"`, `"é // 魚"`, `"a\"b"`, "\"two\n  lines\"", `"\${x} $${ a.b+1 }"`, `"${f("}", "${c}")} // {"`},
}

var gaps = []string{
	" ", " ", " ", " ", " ", " ", " ", " ", " ", " ", " ", " ", "\t", "\n", "\n   ", "\n\n\n",
	" // note \n", "\n# note\n", " /* note */ ", "\n/* two\n lines */", " // agentl:allow W102 reason\n", "\n// MUTATION-OK: reason\n",
}

// program draws a file with any layout. Since parsing is greedy, a few of them do not parse.
func program(t *rapid.T) string {
	g := generator{T: t, spread: rapid.IntRange(1, len(gaps)).Draw(t, "spread")}
	g.expand("<file>", 0)
	return g.text.String()
}

type generator struct {
	*rapid.T
	text   strings.Builder
	spread int
}

// choose draws evenly, where rapid would favour the first choices.
func (g *generator) choose(n int) int {
	return int(rapid.Uint32().Draw(g.T, "choice") * 2654435761 >> 8 % uint32(n))
}

func (g *generator) expand(form string, depth int) {
	for word := range strings.FieldsFuncSeq(form, func(r rune) bool { return r == ' ' && form[0] != '"' }) {
		rule, suffix, isRule := strings.Cut(strings.TrimPrefix(word, "<"), ">")
		switch {
		case word == "~":
			g.expand([]string{"", ":", "="}[g.choose(3)], depth)
		case word == ":" || word == "=" || word == ",":
			g.text.WriteString(" " + word) // not alone on a line, where a waiver would cover nothing
		case !isRule || word[0] != '<':
			g.text.WriteString(gaps[g.choose(g.spread)] + word)
		default:
			g.repeat(grammar[rule], suffix, depth+1)
		}
	}
}

func (g *generator) repeat(forms []string, suffix string, depth int) {
	times := 1
	if suffix == "?" {
		times = g.choose(2)
	} else if suffix != "" {
		times = g.choose(4)
	}
	if depth > 8 {
		forms = forms[:1]
	}
	for range times {
		g.expand(forms[g.choose(len(forms))], depth)
		if suffix == ",*" && g.choose(3) > 0 {
			g.expand(",", depth)
		}
	}
}
