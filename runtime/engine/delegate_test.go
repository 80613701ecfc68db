package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestADelegateStartsFreshAndReturnsWhatIsExpected(t *testing.T) {
	world := &script{sensors: readings(`{"s.n": 20}`)}
	report := world.run(Compile(resolve(t, `AGENT a { TOOL { see(x) } LOOP MAX 2 {
		SET job.step = 1, SET job.private = 1
		DELEGATE d { AGENT "c" TASK "add" INPUT job.step EXPECT { total, seen } MAX_TICKS 3 }
		see([d.total, d.seen, ORIGIN(total)]) } }`,
		`AGENT c { OBSERVE { s.n } BELIEF { total = 0 }
			PLAN p WHEN yes { total = total + s.n + job.step, seen = [delegate.task, job.private] } LOOP { } }`), Config{}), Options{})
	wantCalls(t, world, strings.TrimSpace(strings.Repeat(`d(1) see([63, ["add", undefined], [DELEGATE]]) `, 2)))
	wantError(t, report, "")
}

func TestDelegationsEndAtMaxDepth(t *testing.T) {
	const link = `AGENT n { LOOP MAX 1 { DELEGATE d { AGENT "n" MAX_DEPTH %d } } }`
	world := &script{}
	report := world.run(Compile(resolve(t, fmt.Sprintf(link, 2), fmt.Sprintf(link, 9), fmt.Sprintf(link, 9), `AGENT last { }`), Config{}),
		Options{})
	wantCalls(t, world, "d() d()")
	wantError(t, report, "MAX_DEPTH allows no further delegation")
}

// A call by the last of a chain of delegates gets through exactly when every level grants it and would be let make it itself.
func TestADelegateNeverExceedsItsParent(t *testing.T) {
	const calls = "x(1) x(9) y(1) y(9)"
	guards := []string{"", "WHEN n > 5", "WHEN own.limit < n", "WHEN action.risk >= HIGH", "WHEN own.unset == 1", "WHEN UNTRUSTED(n)"}
	rapid.Check(t, func(t *rapid.T) {
		allowed, asked, depth := strings.Fields(calls), []string{}, rapid.IntRange(1, 3).Draw(t, "depth")
		var chain []string
		for level := range depth + 1 {
			rules := rapid.SampledFrom([]string{"", "", "DEFAULT DENY ALLOW d\n"}).Draw(t, "default")
			for range rapid.IntRange(0, 2).Draw(t, "rules") {
				rules += fmt.Sprintln(rapid.SampledFrom([]string{"NEVER", "DENY", "ALLOW", "REQUIRE APPROVAL FOR"}).Draw(t, "kind"),
					rapid.SampledFrom([]string{"x", "y", "{ x, y }"}).Draw(t, "target"), rapid.SampledFrom(guards).Draw(t, "guard"))
			}
			agent := fmt.Sprintf(`AGENT a%d { BELIEF { own.limit = %d } TOOL x { INPUT { n } RISK %s } TOOL { y(n) }
				POLICY { %s } LOOP MAX 1 { %%s } }`,
				level, rapid.IntRange(0, 10).Draw(t, "limit"), rapid.SampledFrom([]string{"LOW", "HIGH"}).Draw(t, "risk"), rules)
			alone := &script{}
			alone.run(Compile(resolve(t, fmt.Sprintf(agent, calls)), Config{}), Options{})
			body, granted := calls, "x y"
			if level < depth {
				granted = rapid.SampledFrom([]string{"x y", "x y", "x", ""}).Draw(t, "grant")
				body = `DELEGATE d { AGENT "next" MAX_DEPTH 9 GRANT { ` + granted + ` } }`
			}
			allowed = slices.DeleteFunc(allowed, func(call string) bool {
				return !slices.Contains(alone.calls, call) || !strings.Contains(granted, call[:1])
			})
			for _, call := range allowed {
				once := &script{}
				once.run(Compile(resolve(t, fmt.Sprintf(agent, call)), Config{}), Options{})
				if once.approved != nil {
					asked = append(asked, call)
				}
			}
			chain = append(chain, fmt.Sprintf(agent, body))
		}
		world := &script{}
		world.run(Compile(resolve(t, chain[0], chain[1:]...), Config{}), Options{})
		needApproval := slices.DeleteFunc(slices.Clone(allowed), func(call string) bool { return !slices.Contains(asked, call) })
		got := slices.DeleteFunc(world.calls, func(call string) bool { return call == "d()" })
		if !slices.Equal(got, allowed) || len(world.approved) != len(needApproval) {
			t.Fatalf("calls %v with approvals %v, want %v with %v, in\n%s", got, world.approved, allowed, needApproval,
				strings.Join(chain, "\n"))
		}
	})
}
