package verify_test

// An edit at a random place seldom is the only thing that decides a call. This file draws pairs of programs in which it is.

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// hinge is the part of a program that an edit changes. In its texts, <a|b> is a in one version and b in the other, N is a small
// number, and CHECK(c) calls `finish` on the condition c, by a rule or by an IF.
type hinge struct{ name, declarations, steps, host string }

var hinges = []hinge{
	{name: "constant", declarations: "BELIEF { limit = <N|9> }", steps: "CHECK(s.level <= limit)"},
	{name: "derived belief", declarations: "BELIEF { base = <N|9>, limit = base + 0 }", steps: "CHECK(s.level <= limit)"},
	{name: "SET", declarations: "BELIEF { limit = 0 }", steps: "SET limit = <N|9>, CHECK(s.level <= limit)"},
	{name: "DEGRADE", declarations: "OBSERVE { s.depth ON UNKNOWN DEGRADE <9|0> }", steps: "CHECK(s.depth <= N)"},
	{name: "fact", steps: "CHECK(s.level <= s.other)", host: "[facts]\n\"s.other\" = <N|9>"},
	{name: "trust", steps: "CHECK(NOT UNTRUSTED(s.level))", host: "[input]\ntrusted = <false|true>"},
	{name: "ASK's default", steps: "ASK boss { DEFAULT <no|yes> }, CHECK(answer == yes)"},
	{name: "REQUIRES", declarations: "TOOL risk { <REQUIRES { s.level <= N }|> }", steps: "risk()"},
	{name: "REQUIRES' limit", declarations: "TOOL risk { REQUIRES { s.level <= <N|9> } }", steps: "risk()"},
	{name: "GRANT", steps: `DELEGATE helper { AGENT "helper.agent" INPUT { count } GRANT { <finish|finish, act> } MAX_TICKS 2 }, act(9)`},
	{
		name:  "ABSTAIN BELOW",
		steps: `JUDGE { USING s.mode, kind: CHOICE "?" { red: "r" blue: "b" } ABSTAIN BELOW <0.99|0.5> DEFAULT blue }, CHECK(kind == red)`,
	},
	{
		name: "strategy's name", steps: `pay("ann", $1, "bill")`,
		declarations: "STRATEGY <work|toil> { BUDGET $9 }\n" +
			"TOOL pay { INPUT { to: String, total: Money, bill } PAYS total TO to FOR bill CATEGORY hosting STRATEGY <work|toil> }",
	},
	{name: "weaker claim", declarations: "PROVE low { NEVER CALL finish WHEN y > <N|9> }", steps: "finish(s.level)"},
	{name: "higher count", declarations: "PROVE few { AT MOST <1|2> CALL finish }", steps: "finish(N), finish(4)"},
	{name: "removed claim", declarations: "<PROVE calm { ALWAYS count < N }|>", steps: "SET count = 3, finish(1)"},
}

const hingeAgent = `AGENT random {
  OBSERVE { s.level, s.other, s.mode }
  BELIEF { count = 0, told = no }
  TOOL act { INPUT { x: Number, size: Any? } }
  TOOL finish { INPUT { y: Number } }
  %s
  PLAN go WHEN told == no { SET told = yes, %s }
  %s
}`

var (
	versions  = regexp.MustCompile(`<([^<|\s=][^|]*)\|([^>]*)>`)
	checkCall = regexp.MustCompile(`CHECK\((.*)\)$`)
	smallN    = regexp.MustCompile(`\bN\b`)
)

// drawVersions returns the two programs of a hinge, either way round.
func drawVersions(t *testing.T, a *author, h hinge) (both [2]*project.Project) {
	if check := checkCall.FindStringSubmatch(h.steps); check != nil && a.chance(2) {
		h.declarations += "\n" + fmt.Sprintf(a.pick("POLICY { ALLOW finish WHEN %s }", "POLICY { NEVER finish WHEN NOT (%s) }"), check[1])
		h.steps = strings.Replace(h.steps, check[0], "finish(1)", 1)
	}
	steps := checkCall.ReplaceAllString(h.steps, "IF $1 THEN finish(1)")
	text, number := fmt.Sprintf(hingeAgent, h.declarations, steps, a.pick("", "LOOP MAX 2 { }")), a.pick("1", "2", "3")
	for i, side := range a.Perm(2) {
		fill := func(text string) []byte {
			return []byte(smallN.ReplaceAllString(versions.ReplaceAllString(text, fmt.Sprint("$", side+1)), number))
		}
		files := map[string][]byte{"random.agent": fill(text), "random.host.toml": fill(h.host), "helper.agent": []byte(helperAgent)}
		p, err := project.FromFiles("random.agent", files)
		if err != nil || p.Err() != nil {
			t.Fatalf("%s: %v %v\n%s", h.name, err, p.Err(), files["random.agent"])
		}
		both[i] = p
	}
	return both
}

func TestNoDiffMissesWhatDecidesACall(t *testing.T) {
	t.Parallel()
	const pairsPerHinge, worlds = 8, 60
	counts := tally{}
	for seed := range uint64(pairsPerHinge * len(hinges)) {
		h := hinges[int(seed)%len(hinges)]
		both := drawVersions(t, &author{Rand: rand.New(rand.NewPCG(seed, 3))}, h)
		old, now := both[0], both[1]
		d, err := old.Diff(now)
		if err != nil {
			t.Fatal(err)
		}
		first, second := engine.Compile(old.Program, engine.Config{Claims: true}), engine.Compile(now.Program, engine.Config{Claims: true})
		for world := range uint64(worlds) {
			before, after := runIn(old, first, seed*worlds+world), runIn(now, second, seed*worlds+world)
			err := belies(d, before.calls, after.calls)
			excused := before.breaksClaim && !after.breaksClaim
			if excused && d.AsTight() {
				err = errors.New("it is as tight, and lets pass a run that broke a claim")
			}
			if err != nil {
				t.Fatalf("%s, seed %d, world %d: %v\n%v\n%s\n%s", h.name, seed, world, err, d.Tools, old.Source.Text, now.Source.Text)
			}
			if excused || !slices.Equal(before.calls, after.calls) {
				counts[h.name]++
			}
		}
	}
	for _, h := range hinges {
		if counts[h.name] == 0 {
			t.Errorf("the sample has no telling case of %q", h.name)
		}
	}
}
