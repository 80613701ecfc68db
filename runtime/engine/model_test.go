package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/lang/value"
)

// This file holds conditions and the policy against a slow model that shares no logic with the engine.
// The model's values are nil (undefined), float64, bool, string and symbol.

type symbol string

type logic int

const (
	ordinaryLogic logic = iota
	strictLogic
	guardLogic
)

// answer is what a condition comes to. The last two end an evaluation.
type answer int

const (
	no answer = iota
	unknown
	yes
	metBlank
	unevaluable
)

func answerOf(b bool) answer {
	if b {
		return yes
	}
	return no
}

// term is an expression: a leaf with its text, or an operator with its operands.
type term struct {
	op    string
	parts []term
}

func (t term) String() string {
	switch {
	case len(t.parts) == 0:
		return t.op
	case t.op == "NOT":
		return fmt.Sprintf("(NOT %s)", t.parts[0])
	case t.op == "IN":
		return fmt.Sprintf("(%s IN [%s, %s])", t.parts[0], t.parts[1], t.parts[2])
	}
	return fmt.Sprintf("(%s %s %s)", t.parts[0], t.op, t.parts[1])
}

// The model's program observes s.a and s.b, leaves `blank` unanswered, and sets `later` only after it has looked.
var (
	literals = map[string]any{"0": 0.0, "2": 2.0, "2.5": 2.5, `"2"`: "2", `"red"`: "red", `"no"`: "no", `""`: ""}
	leaves   = []string{
		"s.a", "s.b", "s.a", "s.b", "blank", "later", "red", "yes", "false", "LOW", "high", "0", "2", "2.5", `"2"`, `"red"`, `"no"`, `""`,
	}
	sensed = []any{
		nil, 0.0, 2.0, 3.0, true, false, "2", "red", "true", "Low", symbol("red"), symbol("no"), symbol("HIGH"), symbol("unknown"),
	}
)

func drawOperand(t *rapid.T) term {
	leaf := func() term { return term{op: rapid.SampledFrom(leaves).Draw(t, "leaf")} }
	if rapid.IntRange(0, 5).Draw(t, "arithmetic") < 5 {
		return leaf()
	}
	return term{rapid.SampledFrom([]string{"+", "/"}).Draw(t, "operator"), []term{leaf(), leaf()}}
}

func drawCondition(t *rapid.T, depth int) term {
	ops := []string{"", "==", "!=", "<", ">=", "IN", "NOT", "AND", "OR", "NOT", "AND", "OR"}
	if depth == 0 {
		ops = ops[:6]
	}
	switch op := rapid.SampledFrom(ops).Draw(t, "connective"); op {
	case "":
		return drawOperand(t)
	case "NOT":
		return term{op, []term{drawCondition(t, depth-1)}}
	case "AND", "OR":
		return term{op, []term{drawCondition(t, depth-1), drawCondition(t, depth-1)}}
	case "IN":
		return term{op, []term{drawOperand(t), {op: "red"}, {op: "s.b"}}}
	default:
		return term{op, []term{drawOperand(t), drawOperand(t)}}
	}
}

type model struct {
	logic   logic
	sensors map[string]any
}

func textOf(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case symbol:
		return string(v), true
	}
	return "", false
}

func numberOf(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case bool:
		return map[bool]float64{true: 1}[v], true
	case string:
		x, err := strconv.ParseFloat(v, 64)
		return x, err == nil
	}
	return 0, false
}

func modelEqual(a, b any) bool {
	truth := func(v any) any {
		text, _ := textOf(v)
		if b, ok := map[string]bool{"yes": true, "true": true, "no": false, "false": false}[text]; ok {
			return b
		}
		return v
	}
	x, xText := textOf(a)
	y, yText := textOf(b)
	_, aBool := a.(bool)
	_, bBool := b.(bool)
	if (xText || aBool) && (yText || bBool) {
		return truth(a) == truth(b) || xText && yText && x == y
	}
	m, mOK := numberOf(a)
	n, nOK := numberOf(b)
	return mOK && nOK && m == n
}

func rankOf(v any) (float64, bool) {
	text, _ := textOf(v)
	rank, ok := map[string]float64{"LOW": 2, "HIGH": 4}[strings.ToUpper(text)]
	return rank, ok
}

// value returns an operand, whether it is an unbound bare name, and what stopped its evaluation if anything did.
func (m model) value(t term) (v any, word bool, stopped answer) {
	literal, isLiteral := literals[t.op]
	switch {
	case len(t.parts) > 0:
		var operands [2]any
		for i := range operands {
			if operands[i], _, stopped = m.value(t.parts[i]); stopped != no {
				return nil, false, stopped
			}
		}
		_, xBool := operands[0].(bool)
		_, yBool := operands[1].(bool)
		x, xOK := numberOf(operands[0])
		y, yOK := numberOf(operands[1])
		if !xOK || !yOK || xBool || yBool || t.op == "/" && y == 0 {
			return nil, false, unevaluable
		}
		return map[string]float64{"+": x + y, "/": x / y}[t.op], false, no
	case isLiteral:
		return literal, false, no
	case strings.Contains(t.op, "."):
		return m.sensors[t.op], false, no
	case t.op == "blank" && m.logic == ordinaryLogic:
		return nil, false, metBlank
	case t.op == "blank", t.op == "later" && m.logic == guardLogic:
		return nil, false, no
	}
	return symbol(t.op), true, no
}

func (m model) ignorance() answer {
	return map[bool]answer{true: no, false: unknown}[m.logic == ordinaryLogic]
}

func (m model) stop(why answer) answer {
	return map[bool]answer{true: unknown, false: why}[m.logic == guardLogic]
}

func (m model) truth(t term) answer {
	switch t.op {
	case "NOT":
		if x := m.truth(t.parts[0]); x <= yes {
			return yes - x
		}
		return m.truth(t.parts[0])
	case "AND", "OR":
		x, y := m.truth(t.parts[0]), m.truth(t.parts[1])
		switch {
		case x > yes, x == answerOf(t.op == "OR"):
			return x
		case y > yes, t.op == "OR":
			return max(x, y)
		}
		return min(x, y)
	case "IN":
		return max(m.compare("==", t.parts[0], t.parts[1]), m.compare("==", t.parts[0], t.parts[2]))
	case "==", "!=", "<", ">=":
		return m.compare(t.op, t.parts[0], t.parts[1])
	}
	v, word, stopped := m.value(t)
	switch {
	case stopped != no:
		return m.stop(stopped)
	case v == nil, word && t.op != "yes" && t.op != "false":
		return m.ignorance()
	}
	text, isText := textOf(v)
	return answerOf(v != 0.0 && v != false && (!isText || !slices.Contains([]string{"", "no", "false", "unknown"}, text)))
}

func (m model) compare(op string, left, right term) answer {
	a, aWord, stopped := m.value(left)
	b, bWord, alsoStopped := m.value(right)
	switch {
	case stopped != no:
		return m.stop(stopped)
	case alsoStopped != no:
		return m.stop(alsoStopped)
	case m.logic == ordinaryLogic && op == "!=" && (a == nil) != (b == nil):
		return yes
	case a == nil || b == nil, m.logic == guardLogic && aWord && bWord:
		return m.ignorance()
	case op == "==" || op == "!=":
		return answerOf(modelEqual(a, b) == (op == "=="))
	}
	for _, read := range []func(any) (float64, bool){rankOf, numberOf} {
		x, xOK := read(a)
		if y, yOK := read(b); xOK && yOK {
			return answerOf(x < y == (op == "<"))
		}
	}
	return m.ignorance()
}

func drawSensors(t *rapid.T) (map[string]any, *script) {
	forModel, world := map[string]any{}, &script{sensors: map[string]value.Value{}}
	for _, path := range []string{"s.a", "s.b"} {
		forModel[path] = rapid.SampledFrom(sensed).Draw(t, path)
		switch v := forModel[path].(type) {
		case float64:
			world.sensors[path] = value.Real(v)
		case bool:
			world.sensors[path] = value.Bool(v)
		case string:
			world.sensors[path] = value.String(v)
		case symbol:
			world.sensors[path] = value.Symbol(string(v))
		}
	}
	return forModel, world
}

func modelProgram(t *rapid.T, policy, body string) *Program {
	return Compile(resolve(t, `AGENT a { OBSERVE { s.a, s.b } TOOL { act, other } POLICY { `+policy+` }
		LOOP MAX 1 { OBSERVE, UPDATE_BELIEFS, REASON { PRODUCE { blank } }, THEN { `+body+` }, SET later = 1 } }`), Config{})
}

func TestConditionsAgreeWithTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			cond := drawCondition(t, 3)
			for logic, body := range []string{"IF %s THEN act()", "VERIFY { %s } act()"} {
				sensors, world := drawSensors(t)
				report := world.run(modelProgram(t, "", fmt.Sprintf(body, cond)), Options{})
				want := model{logicOf(logic), sensors}.truth(cond)
				if world.called("act") != (want == yes) || (report.ErrorCount > 0) != (want == unevaluable) {
					t.Fatalf(body+" on %v: calls %v and errors %v, but the model says %d", cond, sensors, world.calls, report.Errors, want)
				}
			}
		}
	})
}

func logicOf(i int) logic { return []logic{ordinaryLogic, strictLogic}[i] }

func TestThePolicyAgreesWithTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			sensors, world := drawSensors(t)
			denyByDefault := rapid.Bool().Draw(t, "deny by default")
			rules, truths := map[bool]string{true: "DEFAULT DENY\n"}[denyByDefault], map[string][]answer{}
			for range rapid.IntRange(0, 4).Draw(t, "rules") {
				kind := rapid.SampledFrom([]string{"NEVER", "DENY", "ALLOW", "ALLOW", "REQUIRE APPROVAL FOR"}).Draw(t, "kind")
				target, guard := rapid.SampledFrom([]string{"act", "*", "{ other, act }", "other"}).Draw(t, "target"), drawCondition(t, 2)
				rules += fmt.Sprintf("%s %s WHEN %s\n", kind, target, guard)
				if target != "other" {
					truths[kind] = append(truths[kind], model{guardLogic, sensors}.truth(guard))
				}
			}
			applies := func(kind string) bool {
				return slices.Contains(truths[kind], yes) || slices.Contains(truths[kind], unknown)
			}
			permitted := slices.Contains(truths["ALLOW"], yes) || truths["ALLOW"] == nil && !denyByDefault
			passes := permitted && !applies("NEVER") && !applies("DENY")

			report := world.run(modelProgram(t, rules, "act()"), Options{})
			if world.called("act") != passes || (world.approved != nil) != (passes && applies("REQUIRE APPROVAL FOR")) ||
				report.ErrorCount > 0 {
				t.Fatalf("%son %v: calls %v, approvals %v, errors %v; the model's guards are %v", rules, sensors, world.calls,
					world.approved, report.Errors, truths)
			}
		}
	})
}
