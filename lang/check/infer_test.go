package check_test

import (
	"fmt"
	"testing"

	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

func sensorUnder(t *testing.T, statements string) *program.Path {
	t.Helper()
	p := load(t, `AGENT a {
		OBSERVE { s.x, s.y }
		TOOL { pay(total: Money) count(n: Int) scale(n: Number) say(text: String) loose(limit) }
		POLICY { NEVER loose WHEN limit > $5 }
		EVENT e { `+statements+` }
	}`)
	if err := p.Err(); err != nil {
		t.Fatal(err)
	}
	return p.Program.Agents[0].Paths.Find("s.x")
}

func TestSensorsTakeTheirTypeFromTheirUses(t *testing.T) {
	for statements, want := range map[string]value.Type{
		`pay(s.x)`:                                 value.TypeMoney,
		`a = s.x  b = a  c = b  pay(c)`:            value.TypeMoney,
		`pay(s.x * 2)`:                             value.TypeMoney,
		`pay($2 * s.x)`:                            value.TypeNumber,
		`loose(s.x)`:                               value.TypeMoney,
		`IF s.x > $5 OR s.x < 0 THEN ESCALATE`:     value.TypeMoney,
		`IF s.x > s.y THEN pay(s.y)`:               value.TypeMoney,
		`IF s.x - s.y > $1 THEN ESCALATE`:          value.TypeMoney,
		`count(s.x)`:                               value.TypeInt,
		`count(s.x) scale(s.x)`:                    value.TypeNumber,
		`IF s.x + 1 > 3 THEN ESCALATE`:             value.TypeNumber,
		`IF s.x == 7 THEN say(s.x)`:                value.TypeString,
		`IF s.x == yes THEN ESCALATE`:              value.TypeBool,
		`IF s.x IN [yes, maybe] THEN ESCALATE`:     value.TypeAny,
		`IF s.x == none OR s.x > 3 THEN ESCALATE`:  value.TypeAny,
		`IF s.x OR len(s.x) > 3 THEN ESCALATE`:     value.TypeAny,
		`IF s.x >= HIGH THEN ESCALATE`:             value.TypeAny,
		`count(s.x) say(s.x)`:                      value.TypeAny,
		`IF s.x + 3d < clock.now THEN ESCALATE`:    value.TypeAny,
		`IF UNTRUSTED(s.x) == yes THEN count(s.y)`: value.TypeAny,
	} {
		if got := sensorUnder(t, statements).Type; got != want {
			t.Errorf("%s: the type is %s, want %s", statements, got, want)
		}
	}
}

func TestMoments(t *testing.T) {
	for condition, want := range map[string]bool{
		`s.x < 2031-01-01`: true, `s.x < clock.now + 3d`: true, `clock.now - s.x > 2h`: true, `s.x + 3d < clock.date`: true,
		`s.x - clock.now > 0`: true, `s.x < s.y AND s.y < clock.now`: true,
		`clock.now + s.x > s.y`: false, `s.x > 3d`: false, `s.x > clock.hour`: false,
	} {
		if got := sensorUnder(t, "IF "+condition+" THEN ESCALATE").Moment; got != want {
			t.Errorf("%s: Moment is %t", condition, got)
		}
	}
}

func TestWordsAndDomains(t *testing.T) {
	if got := fmt.Sprint(sensorUnder(t, `IF s.x IN [red, "Green"] OR red != s.x OR s.x == s.y THEN ESCALATE`).Words); got != "[red Green]" {
		t.Errorf("the words are %s", got)
	}
	paths := load(t, `AGENT a { EVENT e {
		REASON { PRODUCE { hue IN [red, blue] DEFAULT grey, size: Number IN [0, 5], free IN [a, b] } }
		SET hue = black  SET size = 9  SET free = payload.free
	} }`).Program.Agents[0].Paths
	for name, want := range map[string]string{
		"hue": "{[black red blue grey] false}", "reason.hue": "{[red blue grey] false}", "size": "{[0 9] true}", "free": "{[] false}",
	} {
		if got := fmt.Sprint(paths.Find(name).Domain); got != want {
			t.Errorf("the domain of %s is %s, want %s", name, got, want)
		}
	}
}
