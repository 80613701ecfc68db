package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
)

func wantCalls(t *testing.T, world *script, want string) {
	t.Helper()
	if got := strings.Join(world.calls, " "); got != want {
		t.Errorf("calls: %s\nwant:  %s", got, want)
		for _, e := range world.trace {
			t.Log(e)
		}
	}
}

func wantError(t *testing.T, report Report, want string) {
	t.Helper()
	if got := fmt.Sprint(report.Errors); want == "" && report.ErrorCount > 0 || !strings.Contains(got, want) {
		t.Errorf("errors: %s\nwant:   %q", got, want)
	}
}

// Each program shows what it saw through the tool `see`.
func TestMeaning(t *testing.T) {
	for name, c := range map[string]struct {
		sections, sensors, calls, fault string
		events                          []Event
	}{
		"a record answers for its fields, and a belief for its own path alone": {
			sections: `OBSERVE { order } BELIEF { order.note = none }
				LOOP MAX 1 { OBSERVE UPDATE_BELIEFS see([order.buyer.name, order.note, order.confidence]) }`,
			sensors: `{"order": {"buyer": {"name": "Ada"}, "note": "x"}}`, calls: `see(["Ada", none, 0.95])`,
		},
		"an older belief hides a reading until beliefs are updated": {
			sections: `OBSERVE { a.b } BELIEF { a.b = 1 } LOOP MAX 1 { OBSERVE see(a.b) UPDATE_BELIEFS see(a.b) }`, sensors: `{"a.b": 2}`,
			calls: "see(1) see(2)",
		},
		"silence keeps a declared belief, which re-perception erases": {
			sections: `OBSERVE { a.b } BELIEF { a.b = 1 } LOOP MAX 1 { OBSERVE see(a.b) VERIFY a.b == 1, see(a.b) }`,
			calls:    "see(1) see(undefined)",
		},
		"FOREACH projects a record and cleans up": {
			sections: `OBSERVE { q.all }
				LOOP MAX 1 { OBSERVE FOREACH v IN q.all { see([v.index, v.id, v.to.city, v.tags.count, v.tags]) } see(v.id) }`,
			sensors: `{"q.all": [{"id": "a", "to": {"city": "Oslo"}, "tags": [1, 2]}]}`,
			calls:   "see([0, a, Oslo, 2, [1, 2]]) see(undefined)",
		},
		"FOREACH without MAX refuses a long list": {
			sections: `OBSERVE { q.all } LOOP MAX 1 { OBSERVE FOREACH v IN q.all { see(v) } }`,
			sensors:  `{"q.all": [` + strings.Repeat("0,", 200) + `0]}`, fault: "has 201 elements",
		},
		"a plan is queued, not called": {
			sections: `PLAN second { see(2) } PLAN first WHEN yes { second, second, see(1) } LOOP MAX 1 { }`, calls: "see(1) see(2)",
		},
		"RETRY replays the plan, and the handler runs last": {
			sections: `ON VERIFY.FAIL { see(still_failed) RETRY 2 }
				PLAN p WHEN yes { see(still_failed) VERIFY 1 > 2, see(0) } LOOP MAX 1 { }`,
			calls: "see(false) see(false) see(false) see(true)",
		},
		"ON FAIL runs outside a plan, and ends only its entry point": {
			sections: `LOOP MAX 1 { IF yes THEN { VERIFY { 1 > 2 ON FAIL { RETRY 3 see(1) } } see(2) } see(3) }`, calls: "see(1) see(3)",
		},
		"a payload lasts one tick, and its plan has the origin event": {
			sections: `POLICY { ALLOW see WHEN action.origin == event OR x == 0 }
				EVENT ping { p } PLAN p { see([n, payload.n, event.source]) }
				LOOP MAX 2 { SELECT_PLAN EXECUTE IF payload.n == 7 THEN see(1) ELSE see(0) }`,
			events: []Event{{Source: "ping", Payload: json(`{"n": 7}`)}}, calls: `see([7, 7, "ping"]) see(0)`,
		},
		"a payload cannot take over a constant or a runtime fact": {
			sections: `OBSERVE { bay } TOOL swing { }
				POLICY { NEVER swing WHEN bay == occupied } EVENT ping { swing() see([yes, tools.see.ok, message]) } LOOP MAX 1 { }`,
			sensors: `{"bay": "occupied"}`, calls: `see([yes, undefined, "hi"])`,
			events: []Event{{
				Source:  "ping",
				Payload: json(`{"occupied": 1, "yes": "no", "tools": {"see": {"ok": true}}, "tools.see.ok": true, "message": "hi"}`),
			}},
		},
		"THEN in a handler is its branch, so a RETRY there counts and an empty one gives way": {
			sections: `ON VERIFY.FAIL { THEN { RETRY 1 see(2) } }
				PLAN p WHEN yes { see(1) VERIFY { 1 > 2 ON FAIL THEN { } } } LOOP MAX 1 { }`,
			calls: "see(1) see(1) see(2)",
		},
		"a payload keeps its everyday names": {
			sections: `EVENT ping { see([message.body, event.level, event.source, reason.text, reason.kind, urgent == yes]) }
				PLAN p { REASON { PRODUCE { kind IN [urgent, normal] } } } LOOP MAX 1 { }`,
			events: []Event{{Source: "ping", Payload: json(`{"message": {"body": "hi"}, "event.level": 2, "event.source": "x",
				"reason.text": "late", "reason.kind": "normal", "urgent": true}`)}},
			calls: `see(["hi", 2, "ping", "late", undefined, true])`,
		},
		"an OUTCOME makes the clock the program's own": {
			sections: `TOOL wind { OUTCOME wound { clock.hour = 0 } } LOOP MAX 1 { see(clock.date) }`, calls: "see(undefined)",
		},
		"control carries provenance into what it sets": {
			sections: `LOOP MAX 1 { REASON { PRODUCE { f: Int DEFAULT 1 } }
				IF f == 1 THEN SET a.b = 2, SET a.c = 3, see([ORIGIN(a.b), UNTRUSTED(a.c)]) }`,
			calls: "see([[DECLARED, LLM], false])",
		},
		"an effect that perception contradicts is an error, and loses confidence": {
			sections: `OBSERVE { d.s } MEMORY { LONG_TERM effect_drift } TOOL shut { EFFECT { d.s = closed } }
				LOOP MAX 2 { OBSERVE UPDATE_BELIEFS shut() see(CONFIDENCE(d.s))
					FOREACH d IN effect_drift { see([d.tool, d.contradicted]) } }`,
			sensors: `{"d.s": "open"}`, calls: "shut() see(0.8) shut() see(0.25) see([shut, 1])",
			fault: "the effect of `shut` did not hold",
		},
		"memory skips a repeat of its last record": {
			sections: `BELIEF { n.v = 0 } MEMORY { SHORT_TERM log WRITE { STORE { half } INTO SHORT_TERM.log } }
				LOOP MAX 4 { n.v = n.v + 1, half = n.v > 2, UPDATE_MEMORY see(len(log)) }`, calls: "see(1) see(1) see(2) see(2)",
		},
		"the clock is read in the world's zone": {
			sections: `LOOP MAX 1 { see([clock.date, clock.hour, clock.weekday, 2031-04-12 < clock.now + 3d]) }`,
			calls:    `see(["2031-04-09", 23, wednesday, true])`,
		},
		"a plan that queues itself ends at the limit": {
			sections: `PLAN p WHEN yes { p }`, fault: "more than the limit of 1000000 statements",
		},
		"phases that run one another end at the limit": {
			sections: `PLAN p WHEN yes { p EXECUTE }`, fault: "limit of 200 levels",
		},
		"a list that doubles ends at the limit": {
			sections: `LOOP MAX 1 { a.x = 1 LOOP MAX 99 { a.x = [a.x, a.x] } }`, fault: "past the limit of 16 MiB",
		},
	} {
		t.Run(name, func(t *testing.T) {
			world := &script{events: c.events, now: time.Date(2031, 4, 9, 23, 0, 0, 0, time.FixedZone("", -5*3600))}
			if c.sensors != "" {
				world.sensors = readings(c.sensors)
			}
			report, _ := Compile(resolve(t, "AGENT a { TOOL { see(x) } "+c.sections+" }"), Config{}).Run(world, Options{})
			wantCalls(t, world, c.calls)
			wantError(t, report, c.fault)
		})
	}
}

func TestTheBreakerOpensAndLetsOneCallThrough(t *testing.T) {
	var reached []int
	tick := 0
	world := &script{act: func(a *Action) (Result, bool) {
		tick++
		if !a.Tripped {
			reached = append(reached, tick)
		}
		return Result{Outcome: Failed}, !a.Tripped
	}}
	world.run(Compile(resolve(t, `AGENT a { TOOL { pump } LOOP MAX 14 { pump() } }`), Config{}), Options{})
	if want := []int{1, 2, 3, 8, 13}; !slices.Equal(reached, want) {
		t.Errorf("the tool was reached at ticks %v, want %v", reached, want)
	}
}

func TestSecretsReachNoRequestTraceOrReport(t *testing.T) {
	p := Compile(resolve(t, `AGENT a {
		OBSERVE { user, vault.pin } BELIEF { door.code = 1 }
		MEMORY { WRITE { STORE { vault.pin } } }
		TOOL open { INPUT { code: Int } OUTPUT { token: String } EFFECT { door.code = code } }
		TOOL { note(text: Int) }
		POLICY { NEVER SEND vault.pin, user.cards.number, token  NEVER note WHEN vault.pin > 1 }
		EVENT ping { SET seen.it = payload.token }
		PLAN p WHEN vault.pin > 0 {
			SET copy.pin = vault.pin + 0
			open(copy.pin) note(1) note(result.token)
			IF user.cards != none THEN
		REASON { USING { user, copy.pin, result, open.token, user.name } PRODUCE { guess DEFAULT vault.pin } }
			REASON { PRODUCE { other } }
			MESSAGE m { TO a PAYLOAD { k = vault.pin } }
			VERIFY vault.pin == 0
		}
		LOOP MAX 1 { } }`), Config{})
	world := &script{
		sensors: readings(`{"vault.pin": 4711, "user": {"name": "Ada", "cards": [{"number": "4711-c", "kind": "visa"}]}}`),
		outputs: json(`{"token": "4711-t"}`), events: []Event{{Source: "ping", Payload: json(`{"token": "4711-e"}`)}},
	}
	report := world.run(p, Options{})
	wantCalls(t, world, "open(4711)")
	shown := fmt.Sprint(world.trace, *world.requests[0], *world.requests[1], report.Errors, report.Judgments)
	if at := strings.Index(shown, "4711"); at >= 0 {
		t.Errorf("a secret is shown: …%s", shown[max(0, at-120):at+10])
	}
	const want = `{name: "Ada", cards: [{number: "[withheld]", kind: "visa"}]}`
	if got := world.requests[0].Context[1].Value.String(); got != want {
		t.Errorf("the record is sent as %s, want %s", got, want)
	}
	if !report.Memory[0].Secret {
		t.Error("the memory that holds the secret is not marked")
	}
}

func TestAnInputNamedLikeASecretsParentIsShown(t *testing.T) {
	world := &script{sensors: readings(`{"post.id": "p-1"}`)}
	world.run(Compile(resolve(t, `AGENT a { OBSERVE { post.id } TOOL { reply(post) }
		POLICY { NEVER SEND post.author NEVER reply WHEN post != "" } LOOP MAX 1 { OBSERVE reply(post.id) } }`), Config{}), Options{})
	if shown := fmt.Sprint(world.trace); strings.Contains(shown, Withheld) || !strings.Contains(shown, `post = "p-1"`) {
		t.Errorf("the trace is %s", shown)
	}
}

func TestACallIsJudgedAgainOnFreshReadings(t *testing.T) {
	p := Compile(resolve(t, `AGENT a {
		OBSERVE { order, shop.state, stock.left, batch.ids }
		TOOL pay { INPUT { total, id } REQUIRES stock.left > 0 } TOOL { after }
		POLICY { NEVER pay WHEN shop.state == closed OR clock.hour > 17 }
		LOOP MAX 1 { OBSERVE UPDATE_BELIEFS SET due = order.total * 2  FOREACH id IN batch.ids MAX 1 { pay(due, id) } after() } }`),
		Config{})
	for _, c := range []struct {
		change, calls, fault string
		hour                 int
	}{
		{change: `{"order": {"total": 5, "seen": true}, "batch.ids": [8, 7]}`, calls: "pay(10, 7) after()"},
		{change: `{"shop.state": "closed"}`, calls: "after()"},
		{change: `{"shop.state": null}`, calls: "after()"},
		{change: `{"stock.left": 0}`, calls: "after()"},
		{change: `{}`, hour: 18, calls: "after()"},
		{change: `{"order": {"total": 6}}`, fault: "`order.total`, which an argument came from, changed"},
		{change: `{"batch.ids": [8]}`, fault: "the element of `batch.ids`"},
	} {
		world := &script{
			sensors: readings(`{"order": {"total": 5}, "shop.state": "open", "stock.left": 1, "batch.ids": [7]}`),
			now:     time.Unix(0, 0).UTC(),
		}
		world.act = func(a *Action) (Result, bool) {
			for path, v := range readings(c.change) {
				world.sensors[path] = v
			}
			world.now = time.Unix(int64(c.hour)*3600, 0).UTC()
			return Result{Outcome: Recheck}, a.Name == "pay" && !a.Fresh
		}
		report := world.run(p, Options{})
		wantCalls(t, world, c.calls)
		wantError(t, report, c.fault)
	}
}

func TestARepeatedReadingLeavesAnExplanationStanding(t *testing.T) {
	world := &script{sensors: readings(`{"fault.kind": "unclear"}`)}
	world.act = func(a *Action) (Result, bool) { return Result{Outcome: Recheck}, !a.Fresh }
	report := world.run(Compile(resolve(t, `AGENT a { OBSERVE fault.kind TOOL { mend(kind) } LOOP MAX 1 { }
		HYPOTHESIS leak { PRIOR 0.95 EXPLAINS fault.kind } PLAN p WHEN yes { mend(fault.kind) } }`), Config{}), Options{})
	wantCalls(t, world, "mend(leak)")
	wantError(t, report, "")
}

func TestTheCurrentPolicyDecidesOnAnOldRun(t *testing.T) {
	const text = `AGENT a { OBSERVE { s.level } TOOL { first, second, third }
		POLICY { %s } LOOP MAX 1 { OBSERVE SET a.b = 1 first() second() third() } }`
	old, current := resolve(t, fmt.Sprintf(text, "NEVER third")),
		resolve(t, fmt.Sprintf(text, "NEVER first WHEN a.b != 1  NEVER second WHEN s.level > 2 AND tools.first.ok"))
	world := &script{sensors: readings(`{"s.level": 3}`)}
	world.run(Compile(old, Config{Current: current}), Options{})
	wantCalls(t, world, "first()")
}

func TestNothingCatchesAHalt(t *testing.T) {
	killed := errors.New("killed")
	p := Compile(resolve(t, `AGENT a { TOOL { act } ON VERIFY.FAIL { RETRY 9 act() }
		PLAN p WHEN yes { LOOP MAX 2 { DELEGATE d { AGENT "c" GRANT act MAX_TICKS 2 } }
			VERIFY { 1 > 2 ON FAIL { RETRY 1 act() } } } LOOP MAX 2 { } }`,
		`AGENT c { TOOL { act } PLAN p WHEN yes { FOREACH n IN [1, 2] { act() } } }`), Config{})
	for halt := 1; ; halt++ {
		steps, callsAtHalt := 0, 0
		world := &script{}
		world.step = func() error {
			if steps++; steps == halt {
				callsAtHalt = len(world.calls)
				return killed
			}
			return nil
		}
		_, err := p.Run(world, Options{})
		if steps < halt {
			return
		}
		if !errors.Is(err, killed) || steps != halt || len(world.calls) != callsAtHalt {
			t.Fatalf("halted at step %d, the run went on to step %d and ended with %v", halt, steps, err)
		}
	}
}

// endlessSearch has no plan, and more worlds than any search could visit.
const endlessSearch = `AGENT a { BELIEF { n.a = 0  n.b = 0 } GOAL { n.a < 0 }
	PLANNER { MAX_DEPTH 1000000 MAX_NODES 1000000000 } LOOP MAX 1 { SYNTHESIZE see(planner.exhausted) }
	TOOL { see(x) } TOOL a { EFFECT { n.a = n.a + 1 } } TOOL b { OUTCOME up { n.b = n.b + 1 } OUTCOME twice { n.b = n.b * 2 } } }`

func TestASearchEndsAtItsLimitOrAtAHalt(t *testing.T) {
	p, world := Compile(resolve(t, endlessSearch), Config{}), &script{}
	world.run(p, Options{})
	wantCalls(t, world, "see(true)")

	killed, steps := errors.New("killed"), 0
	world = &script{step: func() error {
		if steps++; steps == 5 { // more than the tick and its statements take
			return killed
		}
		return nil
	}}
	if _, err := p.Run(world, Options{}); !errors.Is(err, killed) || steps != 5 {
		t.Errorf("the run took %d steps and ended with %v", steps, err)
	}
	wantCalls(t, world, "")
}

func TestMemoryIsHandedFromRunToRun(t *testing.T) {
	p := Compile(resolve(t, `AGENT a { OBSERVE { s.n } TOOL { see(x) } MEMORY { KNOWLEDGE seen WRITE { STORE { s.n } INTO KNOWLEDGE.seen } }
		LOOP MAX 1 { OBSERVE see([len(seen), UNTRUSTED(seen)]) UPDATE_MEMORY } }`), Config{})
	var memory []Remembered
	world := &script{}
	for _, n := range []int64{1, 2, 2, 3} {
		world.sensors = map[string]value.Value{"s.n": value.Int(n)}
		memory = append(memory, world.run(p, Options{Memory: memory}).Memory...)
	}
	wantCalls(t, world, "see([0, false]) see([1, true]) see([2, true]) see([2, true])")
	if len(memory) != 3 || memory[2].Compartment != ast.Knowledge || len(memory[2].Records) != 1 {
		t.Errorf("the additions are %v", memory)
	}
}

func TestAgentsExchangeMessagesAndMemory(t *testing.T) {
	world := &script{}
	report := world.run(Compile(resolve(t, `
		AGENT early { TOOL { see(x) }
			ON MESSAGE pong { see([message.from, n, SHARED.log.count, SHARED.log.last.s.n, SHARED.other.version]) }
			PLAN p WHEN sent.ping != yes { SET sent.ping = yes MESSAGE ping { TO LATE PAYLOAD { n = 1 } } } }
		AGENT late { TOOL { see(x) } MEMORY { SHARED log WRITE { STORE { s.n } INTO SHARED.log } }
			ON MESSAGE ping { WHEN n == 2 see(never) }
			ON MESSAGE ping { SET s.n = n + 1 see(UNTRUSTED(n)) MESSAGE pong { BROADCAST PAYLOAD { n = s.n } } } }`), Config{}), Options{})
	wantCalls(t, world, `see(true) see(["late", 2, 1, 2, 0])`)
	wantError(t, report, "")
	if report.Ticks != 2 {
		t.Errorf("the agents took %d rounds, want 2", report.Ticks)
	}
}

func TestAMessageStormEndsAtTheLimit(t *testing.T) {
	const echo = `{ ON MESSAGE m { MESSAGE m { BROADCAST } MESSAGE m { BROADCAST } } PLAN p WHEN yes { MESSAGE m { BROADCAST } } }`
	report, _ := Compile(resolve(t, "AGENT a "+echo+" AGENT b "+echo), Config{}).Run(&script{}, Options{Ticks: 100})
	wantError(t, report, "more than the limit of 10000 messages")
}

func TestRunsShareNothing(t *testing.T) {
	p := Compile(resolve(t, `AGENT a { OBSERVE { s.n } TOOL see { INPUT { x } } POLICY { NEVER see WHEN ATTESTED(x) }
		MEMORY { log WRITE { STORE { s.n } INTO LONG_TERM.log } }
		PLAN p WHEN s.n > 0 { see([s.n, left.over, len(log)]) SET left.over = s.n } LOOP MAX 1 { } }`), Config{})
	var group sync.WaitGroup
	for n := range int64(8) {
		group.Go(func() {
			for range 50 {
				world := &script{sensors: map[string]value.Value{"s.n": value.Int(n + 1)}}
				world.run(p, Options{})
				wantCalls(t, world, fmt.Sprintf("see([%d, undefined, 0])", n+1))
			}
		})
	}
	group.Wait()
}

func TestNeeds(t *testing.T) {
	got := Compile(resolve(t,
		`AGENT a { OBSERVE { s.b } TOOL { granted, idle, unbook } TOOL book { UNDO unbook } EVENT e { book() ROLLBACK }
		PLAN p { DELEGATE d { AGENT "c" GRANT { granted, idle } } } }`,
		`AGENT c { OBSERVE { s.a } TOOL { granted, own }
			PLAN p WHEN clock.hour > 1 { JUDGE { f: NOUL "?" ABSTAIN BELOW 0.5 } granted() own() } }`), Config{}).Needs()
	want := Needs{
		Oracle: true, Probabilities: true, Clock: true, Events: true, Sensors: []string{"s.a", "s.b"},
		Tools: []string{"book", "granted", "unbook"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
