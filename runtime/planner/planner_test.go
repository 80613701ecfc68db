package planner

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// A problem is played on four switches, so that a world is four bits and every plan can be tried.
const (
	switches = 4
	depth    = 3
)

// setting says that a switch is, or is to be, on or off. The zero setting is absent.
type setting struct {
	used, on bool
	index    int
}

func (s setting) holds(world int) bool { return s.used && (world>>s.index&1 == 1) == s.on }

func (s setting) apply(world int) int {
	if s.on {
		return world | 1<<s.index
	}
	return world &^ (1 << s.index)
}

func (s setting) spell(op string) string {
	return fmt.Sprintf("s.b%d %s %d", s.index, op, map[bool]int{true: 1}[s.on])
}

type lever struct {
	cost, seconds, chance          int // chance of the first outcome, in quarters
	first, second                  setting
	requires, never, deny, approve setting
}

type problem struct {
	start, deadline, target int
	goals                   [2]setting
	worth                   setting
	moves                   []lever
}

func drawProblem(t *rapid.T) problem {
	draw := func(oneIn int) setting {
		return setting{
			rapid.IntRange(1, oneIn).Draw(t, "used") == oneIn, rapid.Bool().Draw(t, "on"), rapid.IntRange(0, switches-1).Draw(t, "switch"),
		}
	}
	number := func(low, high int) int { return rapid.IntRange(low, high).Draw(t, "number") }
	p := problem{
		start: number(0, 1<<switches-1), deadline: number(3, 9), target: number(2, 4), goals: [2]setting{draw(1), draw(1)}, worth: draw(1),
	}
	for i := range p.goals {
		p.goals[i].on = p.start>>p.goals[i].index&1 == 0
	}
	for range number(3, 7) {
		m := lever{number(1, 9), number(0, 3), number(1, 4), draw(1), draw(1), draw(3), draw(4), draw(6), draw(4)}
		if aim := number(0, 2); aim < 2 {
			m.first = p.goals[aim]
		}
		p.moves = append(p.moves, m)
	}
	return p
}

func (p problem) text() string {
	var tools, rules strings.Builder
	for i, m := range p.moves {
		fmt.Fprintf(&tools, "TOOL t%d { COST %d DURATION %ds OUTCOME a WITH %d { %s } OUTCOME b WITH %d { %s }", i, m.cost, m.seconds,
			m.chance, m.first.spell("="), 4-m.chance, m.second.spell("="))
		if m.requires.used {
			fmt.Fprintf(&tools, " REQUIRES %s", m.requires.spell("=="))
		}
		tools.WriteString(" }\n")
		for j, guard := range []setting{m.never, m.deny, m.approve} {
			if guard.used {
				fmt.Fprintf(&rules, "%s t%d WHEN %s\n", []string{"NEVER", "DENY", "REQUIRE APPROVAL FOR"}[j], i, guard.spell("=="))
			}
		}
	}
	return fmt.Sprintf("AGENT a { %s POLICY { %s } UTILITY { %s VALUE 3 } "+
		"PLANNER { ACHIEVE %s ACHIEVE %s MAX_DEPTH %d DEADLINE %ds TARGET_CONFIDENCE %d%% TIME_WEIGHT 0.5 } }",
		&tools, &rules, p.worth.spell("=="), p.goals[0].spell("=="), p.goals[1].spell("=="), depth, p.deadline, 25*p.target)
}

// play follows a plan by the book. It fails if a NEVER applies in any world, a step changes nothing, or the deadline passes.
func (p problem) play(plan []int) (chance, score float64, ok bool) {
	var worlds [1 << switches]float64
	worlds[p.start] = 1
	seconds := 0
	for _, i := range plan {
		m, price, firing := p.moves[i], 0.0, 0.0
		var next [1 << switches]float64
		for world, share := range worlds {
			switch {
			case share == 0:
			case m.requires.used && !m.requires.holds(world):
				next[world] += share
			case m.never.holds(world):
				return 0, 0, false
			case m.deny.holds(world):
				next[world] += share
			default:
				next[m.first.apply(world)] += share * float64(m.chance) / 4
				next[m.second.apply(world)] += share * float64(4-m.chance) / 4
				firing += share
				if m.approve.holds(world) {
					price = 10
				}
			}
		}
		if seconds += m.seconds; next == worlds || seconds > p.deadline {
			return 0, 0, false
		}
		worlds, score = next, score-firing*(price+float64(m.cost)+0.5*float64(m.seconds))
	}
	for world, share := range worlds {
		if p.goals[0].holds(world) && p.goals[1].holds(world) {
			chance += share
		}
		if p.worth.holds(world) {
			score += 3 * share
		}
	}
	return chance, score, true
}

// best tries every plan that starts with the given steps, and returns the best score among those with at least some chance.
func (p problem) best(plan []int, least float64) float64 {
	chance, score, ok := p.play(plan)
	best := math.Inf(-1)
	if ok && chance >= least {
		best = score
	}
	for i := 0; ok && len(plan) < depth && i < len(p.moves); i++ {
		best = max(best, p.best(append(plan, i), least))
	}
	return best
}

func (p problem) search(t *rapid.T) (result Result, plan []int) {
	file, _ := source.New("a.agent", []byte(p.text()))
	tree, faults := syntax.Parse(file)
	if len(faults) > 0 {
		t.Fatalf("%s in\n%s", faults[0].Message, file.Text)
	}
	agent, c := tree.Agents[0], expr.NewCompiler(expr.Scope{})
	planner, rules := Compile(c, agent, agent.Planner.Achieve), policy.Compile(c, file, &agent.Policy)
	state := c.NewState()
	for i := range switches {
		if slot, ok := c.Lookup(fmt.Sprint("s.b", i)); ok {
			state.Set(expr.World, slot, value.Int(int64(p.start>>i&1)), value.FromObserved)
		}
	}
	result = planner.Search(expr.Env{State: state}, func(tool *ast.Tool, _ []policy.Arg) policy.Decision {
		return rules.Decide(expr.Env{State: state, Call: &policy.Call{Name: tool.Name.Text}})
	}, nil)
	for _, step := range result.Steps {
		plan = append(plan, int(step.Tool.Name.Text[1]-'0'))
	}
	return result, plan
}

func TestThePlannerNeverEmitsAForbiddenStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			p := drawProblem(t)
			result, plan := p.search(t)
			if chance, score, ok := p.play(plan); !ok || plan != nil && (chance != result.Chance || score != result.Score) {
				t.Fatalf("the plan %v, said to have chance %g and score %g, plays out as %g, %g, %t in\n%s", plan, result.Chance,
					result.Score, chance, score, ok, p.text())
			}
		}
	})
}

func TestThePlannerMatchesExhaustiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			p := drawProblem(t)
			result, plan := p.search(t)
			want, got := p.best(nil, float64(p.target)/4), math.Inf(-1)
			sufficient := want > got
			if !sufficient {
				want = p.best(nil, tolerance)
			}
			if plan != nil {
				got = result.Score
			}
			if got != want || result.Sufficient != sufficient {
				t.Fatalf("the plan %v scores %g, and the best scores %g, in\n%s", plan, got, want, p.text())
			}
		}
	})
}
