package verify_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
)

// A story is a plan with a claim that is only just true, or only just false. Each turns on something that statements drawn
// one by one seldom bring together: a delegate's calls, an earlier run's memory, a wait for a human, `resolve` or a ROLLBACK.
type story struct {
	declarations, steps, claim string
}

func (a *author) story() story {
	limit := a.pick("1", "2", "3")
	switch a.IntN(7) {
	case 0:
		return story{
			steps: `DELEGATE helper { AGENT "helper.agent" INPUT { count } EXPECT { mode } GRANT { act } MAX_TICKS 2 }`,
			claim: a.pick("NEVER CALL act WHEN action.args.x > "+limit, "AT MOST "+limit+" CALL act"),
		}
	case 1:
		return story{
			declarations: "MEMORY { LONG_TERM { seen } WRITE { WHEN told == yes STORE s.level INTO LONG_TERM.seen } }",
			steps:        a.pick("IF len(seen) > 0 THEN finish(1)", "finish(len(seen))"),
			claim:        a.pick("AT MOST 0 CALL finish", "NEVER CALL finish WHEN y > 0", "NEVER CALL finish WHEN y < 0"),
		}
	case 2:
		return story{
			declarations: "POLICY { REQUIRE APPROVAL FOR finish " + a.pick("", "NEVER finish WHEN s.level > "+limit) + " }",
			steps:        "IF s.level <= " + limit + " THEN finish(" + a.pick("1", "s.level") + ")",
			claim:        "NEVER CALL finish WHEN " + a.pick("s.level", "y") + " > " + limit,
		}
	case 3:
		return story{
			steps: "look(1), IF tools.look.ok THEN { IF look.n > " + limit + " THEN ESCALATE ELSE finish(1) }",
			claim: "NEVER CALL finish WHEN look.n > " + a.pick(limit, "2"),
		}
	case 4:
		return story{
			declarations: "TOOL begin { INPUT { y: Number } UNDO finish }",
			steps:        "begin(" + a.pick("1", "s.level") + "), VERIFY { s.flag == yes ON FAIL { ROLLBACK } }",
			claim:        a.pick("AT MOST 0 CALL finish", "AT MOST 1 CALL finish", "NEVER CALL finish WHEN y > "+limit),
		}
	case 5:
		if a.pays {
			return story{steps: fmt.Sprintf(`pay("ann", %s, "story")`, a.pick("$1", "$900", "$900")), claim: "AT MOST 9 CALL pay"}
		}
	}
	return story{
		declarations: "POLICY { ALLOW finish WHEN y < " + limit + " }",
		steps:        "finish(" + a.pick("0", "2", "3", "s.level") + ")",
		claim:        "NEVER CALL finish WHEN y > 1",
	}
}

// withStory puts a story in front of a program's plans, so that it runs first and once.
func (a *author) withStory(program string) string {
	s := a.story()
	text := fmt.Sprintf("  BELIEF { told = no }\n  TOOL finish { INPUT { y: Number } }\n  %s\n"+
		"  PLAN story WHEN told == no { SET told = yes, %s }\n  PROVE { %s }\n", s.declarations, s.steps, s.claim)
	return strings.Replace(program, "  PLAN p0", text+"  PLAN p0", 1)
}

// stage has all that a story needs and no more, so that many can be tried in a moment.
const stage = `AGENT random {
  OBSERVE { s.level, s.other, s.flag, s.mode }
  BELIEF { count = 0 }
  STRATEGY work { BUDGET $100 }
  TOOL act { INPUT { x: Number, size: Any? } }
  TOOL look { INPUT { x } OUTPUT { n: Int } }
  TOOL pay { INPUT { to: String, total: Money, bill } PAYS total TO to FOR bill CATEGORY hosting STRATEGY work }
  PLAN p0 WHEN count > 0 { }
}`

// tryStories returns the first contradiction among so many stories.
func tryStories(t *testing.T, stories uint64) error {
	for seed := range stories {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 7)), pays: true}
		files := map[string][]byte{"random.agent": []byte(nameClaims(a.withStory(stage))), "helper.agent": []byte(helperAgent)}
		p, err := project.FromFiles("random.agent", files)
		if err != nil || p.Err() != nil {
			t.Fatal(err, p.Err())
		}
		if err := trialOf(p, a.Rand, seed, tally{}); err != nil {
			return err
		}
	}
	return nil
}

func TestNoStoryContradictsAVerdict(t *testing.T) {
	if err := tryStories(t, 120); err != nil {
		t.Fatal(err)
	}
}

// TestAResolveWithoutOutputsIsNoticed lets the owner leave out outputs that the program reads.
func TestAResolveWithoutOutputsIsNoticed(t *testing.T) {
	defer func() { outputsRead = (*program.Agent).OutputsRead }()
	outputsRead = func(*program.Agent, *ast.Tool, []*ast.Path) []*ast.Field { return nil }
	if tryStories(t, 120) == nil {
		t.Error("no run contradicted a proof that counts on a tool's outputs")
	}
}
