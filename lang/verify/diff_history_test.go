package verify_test

// This file draws pairs of policies with tallies, and holds `diff` against the gate on the figures of history.Scan.

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/history"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// past is the history of a fixedWorld, in which a call is made every 20 minutes.
type past struct {
	calls []history.Call
	// frozen keeps the run's own calls out, so that two versions decide on the same figures.
	frozen bool
}

func (p *past) now() time.Time {
	return time.Unix(0, 0).Add(time.Duration(len(p.calls)) * 20 * time.Minute)
}

func (p *past) answer(questions []history.Question) history.Answers {
	answers := history.Answers{}
	for _, q := range questions {
		answers[q.Tally] = history.Scan(p.calls, q, history.Asker{Run: "this", Now: p.now()})
	}
	return answers
}

func (p *past) append(call history.Call) {
	call.Time, call.Began = p.now(), int64(2*len(p.calls)+1)
	if call.State != history.Pending {
		call.Ended = call.Began + 1
	}
	p.calls = append(slices.Clip(p.calls), call)
}

func (p *past) add(action *engine.Action, leeway int, outputs value.Value) {
	if p.frozen {
		return
	}
	var inputs []value.Field
	for _, arg := range action.Args {
		inputs = append(inputs, value.Field{Name: arg.Name, Value: arg.Value})
	}
	call := history.Call{Tool: action.Name, Run: "this", State: history.Refused, Inputs: value.Record(inputs...)}
	if leeway >= withHuman {
		call.State, call.Approved, call.Outputs = history.Succeeded, leeway == withHuman, outputs
	}
	p.append(call)
}

// drawPast has calls that only may count: some are pending, and some spell a label in another case.
func drawPast(a *author) (p past) {
	states := []history.State{history.Succeeded, history.Succeeded, history.Succeeded, history.Succeeded, history.Refused, history.Pending}
	for range a.IntN(9) {
		who := value.Field{Name: "who", Value: value.String(a.pick("ann", "ann", "bob", "Ann"))}
		size := value.Field{Name: "size", Value: value.Int(int64(a.IntN(5) - 1))}
		p.append(history.Call{
			Tool: a.pick("open", "shut", "send"), Run: a.pick("this", "earlier"), State: states[a.IntN(len(states))],
			Approved: a.chance(3), Inputs: value.Record(who, size),
		})
	}
	return p
}

// Whatever the gate answers, this agent tries the same calls.
const talliedAgent = `AGENT random {
  TOOL open { INPUT { who: String, size: Int } }
  TOOL shut { INPUT { who: String, size: Int } }
  TOOL send { INPUT { who: String, size: Int } }
  PLAN go WHEN yes { %s }
  POLICY { %s }
}`

// drafter writes a text in two versions. About one choice in twelve is [a|b], which is a in the first and b in the second.
type drafter struct{ *author }

var drafts = regexp.MustCompile(`\[(.*?)\|(.*?)\]`)

func (d drafter) either(from ...string) string {
	if d.chance(12) {
		return "[" + d.pick(from...) + "|" + d.pick(from...) + "]"
	}
	return d.pick(from...)
}

func (d drafter) pattern() string {
	selection := d.either("", "", "", "", "", "REFUSED ", "APPROVED ")
	tools := d.either("open", "shut", "send", "{ open, send }", "{ shut, open }", "*")
	return selection + tools + d.either("", "", "", "(who: who)", `(who: "ann")`, "(who: who, size: size)")
}

func (d drafter) figure() string {
	span := d.either("", " WITHIN 1h", " WITHIN 60m", " WITHIN 2h", " WITHIN RUN",
		" SINCE shut", " SINCE { shut, send }", " SINCE open(who: who)")
	return fmt.Sprintf(d.pick("CALLS(%s%s)", "CALLS(%s%s)", "TOTAL(%s.size%s)", "DISTINCT(%s.who%s)"), d.pattern(), span)
}

func (d drafter) rule() string {
	guard := d.figure() + d.pick("", "", "", " + size", " * 2", " - "+d.figure()) + d.pick(" > ", " > ", " >= ", " < ", " == ") +
		d.pick(d.either("0", "1", "2"), d.either("0", "1", "2"), d.either("1", "3"), d.figure())
	kind := d.either("NEVER", "NEVER", "DEFER", "ALLOW", "REQUIRE APPROVAL FOR")
	return kind + " " + d.either("open", "shut", "send", "{ open, send }") + " WHEN " + fmt.Sprintf(d.pick("%s", "%s", "NOT (%s)"), guard)
}

// newRule stands only in the second version, where it changes the calls that another rule counts.
func (d drafter) newRule() string {
	return "[|" + d.pick("NEVER ", "NEVER ", "REQUIRE APPROVAL FOR ") + d.pick("open", "shut", "send") + " WHEN size > 0]"
}

// talliedPair returns two versions whose policies differ.
func talliedPair(a *author) (both [2]*project.Project) {
	var calls []string
	for range 10 {
		calls = append(calls, fmt.Sprintf(`%s("%s", %d)`, a.pick("open", "shut", "send"), a.pick("ann", "bob"), a.IntN(4)))
	}
	for {
		d := drafter{a}
		rules := d.rule() + "\n" + d.pick(d.rule(), d.newRule())
		text := fmt.Sprintf(talliedAgent, strings.Join(calls, ", "), rules)
		for i := range both {
			written := drafts.ReplaceAllString(text, fmt.Sprint("$", i+1))
			both[i], _ = project.FromFiles("random.agent", map[string][]byte{"random.agent": []byte(written)})
		}
		if both[0].Err() == nil && both[1].Err() == nil && both[0].Source.Text != both[1].Source.Text {
			return both
		}
	}
}

// countsItself reports whether a rule counts the calls of its own tool, so that a refusal may leave room for a later call.
func countsItself(rule *ast.Rule) bool {
	for tally := range ast.Tallies(rule.Guard) {
		for _, pattern := range tally.Patterns() {
			if slices.ContainsFunc(rule.Targets, func(tool ast.Name) bool { return pattern.Covers(tool.Text) }) {
				return true
			}
		}
	}
	return false
}

// contradicted returns the first tool whose verdict two runs contradict, or "".
func contradicted(d *verify.Difference, before, after []ruledCall) string {
	for _, t := range d.Tools {
		for i, was := range before {
			gained := after[i].leeway - was.leeway
			if was.tool == t.Tool && (t.Change == verify.Same && gained != 0 || t.Change == verify.Tighter && gained > 0) {
				return t.Tool
			}
		}
	}
	return ""
}

func TestNoHistoryContradictsADiff(t *testing.T) {
	t.Parallel()
	const histories = 30
	pairs, counts := 120+2*randomPrograms, tally{}
	for seed := range uint64(pairs) {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 21))}
		both := talliedPair(a)
		old, now := both[0], both[1]
		d, err := old.Diff(now)
		if err != nil {
			t.Fatal(err)
		}
		for _, tool := range d.Tools {
			counts[string(tool.Change)]++
		}
		leavesRoom := slices.ContainsFunc(old.Program.Agents[0].Policy.Rules, countsItself)
		first, second := engine.Compile(old.Program, engine.Config{}), engine.Compile(now.Program, engine.Config{})
		for i := range histories {
			earlier := drawPast(a)
			earlier.frozen = leavesRoom || i%2 == 0
			before, after := runAfter(earlier, old, first, seed).calls, runAfter(earlier, now, second, seed).calls
			if tool := contradicted(d, before, after); tool != "" {
				t.Fatalf("seed %d, %s: %v\n%v\n%v\n%+v\n%s\n%s",
					seed, tool, d.Tools, before, after, earlier, old.Source.Text, now.Source.Text)
			}
			if !earlier.frozen && !slices.Equal(before, after) {
				counts["histories that part"]++
			}
		}
	}
	t.Log(counts)
	for _, kind := range []string{"same", "tighter", "looser", "undecided", "histories that part"} {
		if counts[kind] == 0 {
			t.Errorf("the sample has no case of %q", kind)
		}
	}
}
