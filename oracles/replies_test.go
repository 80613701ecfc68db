package oracles_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/oracletest"
	"github.com/agentl-dev/agentl/runtime/engine"
)

func TestJevSendsQuestionsAsWritten(t *testing.T) {
	server := start(t, "jev", oracletest.Options{})
	consult(t, open(t, oracles.Config{Name: "jev"}, server), about("Cold.", trade, urgency, unsafe))
	sent := string(value.AppendJSON(nil, server.Requests()[0].Body))
	expect(t, "body", sent, `{"model":"jev-latest","state":{"tick":1,"request.text":"Cold."},"questions":{`+
		`"trade":{"type":"choice","instructions":{"question":"Which trade is needed?","context":"Sort a repair request"},`+
		`"criteria":{"water":"pipes","heat":"boilers","other":null}},`+
		`"urgency":{"type":"score","instructions":{"question":"How urgent is it?","context":"Sort a repair request"},`+
		`"criteria":["it can wait","this week","now"]},`+
		`"unsafe":{"type":"noul","instructions":{"question":"Is anyone in danger?","context":"Sort a repair request"}}}}`)
}

func TestJevAnswers(t *testing.T) {
	choice := func(choice, probabilities string) string {
		return `{"type":"choice","choice":"` + choice + `","confidence":1,"probabilities":{` + probabilities + `}}`
	}
	score := func(score, probabilities string) string {
		return `{"type":"score","score":` + score + `,"probabilities":{` + probabilities + `}}`
	}
	for _, c := range []struct {
		field        engine.Field
		answer, want string
	}{
		{unsafe, `{"type":"noul","noul":0.5}`, "unsafe=true@0.5/0.50"},
		{unsafe, `{"type":"noul","noul":0.07,"new":[]}`, "unsafe=false@0.93/0.93"},
		{unsafe, `{"type":"noul","noul":0}`, "unsafe=false@1/1.00"},
		{unsafe, `{"type":"noul"}`, "`noul` is not a probability"},
		{unsafe, `{"type":"noul","noul":null}`, "`noul` is not a probability"},
		{unsafe, `{"type":"noul","noul":"0.9"}`, "`noul` is not a probability"},
		{unsafe, `{"type":"noul","noul":1.01}`, "`noul` is not a probability"},
		{unsafe, `{"type":"box","noul":0.9}`, "not of the type noul"},
		{trade, choice("heat", `"other":0.12,"heat":0.82,"water":0.05`), "trade=heat@0.82/0.73"},
		{trade, choice("water", `"water":1,"heat":0,"other":0`), "trade=water@1/1.00"},
		{trade, choice("water", `"water":0.49,"heat":0.5,"other":0.01`), "trade=water@0.49/0.25"},
		{trade, choice("water", `"water":0.2,"heat":0.8,"other":0`), "not the likeliest"},
		{trade, choice("gas", `"water":0.2,"heat":0.8,"other":0`), "not one of the options"},
		{trade, choice("water", `"water":0,"heat":0,"other":0`), "add up to 0, not 1"},
		{trade, choice("water", `"water":0.95,"heat":0.05,"other":0.05`), "add up to 1.05, not 1"},
		{trade, choice("water", `"water":1.2,"heat":-0.2,"other":0`), "`water` is not a number from 0 to 1"},
		{trade, choice("water", `"water":0.9,"heat":0.1`), "2 probabilities for 3 options"},
		{trade, choice("water", `"water":0.9,"heat":0.1,"gas":0`), "`other` is not a number"},
		{urgency, score("1.64", `"0":0.06,"1":0.24,"2":0.7`), "urgency=1.64@0.7/0.46"},
		{urgency, score("1", `"0":0.5,"1":0,"2":0.5`), "@0/0.00"},
		{urgency, score("0.5", `"0":0.6,"1":0.3,"2":0.1`), "urgency=0.5@0.6/"},
		{urgency, score("1.99", `"0":0,"1":0,"2":1`), "urgency=1.99@1/1.00"},
		{urgency, score("2.1", `"0":0,"1":0,"2":1`), "not a number from 0 to 2"},
	} {
		body := fmt.Sprintf(`{"usage":{"input_tokens":null},"answers":{%q:%s}}`, c.field.Name, c.answer)
		reply := consult(t, replying(t, "jev", body), about(note, c.field)).Reply
		expectIn(t, spell(reply)+reply.Silence, c.want)
		expect(t, c.answer+" is both answered and missing", len(reply.Answers) > 0 && reply.Silence != "", false)
	}
}

func TestJevsListPrice(t *testing.T) {
	exchange := consult(t, replying(t, "jev", `{"usage":{"input_tokens":390,"output_tokens":60}}`), judgment())
	expect(t, "cost", exchange.Cost.String(), "$0.000017")
}

func TestJevRoutesAReason(t *testing.T) {
	server := start(t, "jev", saying(map[string]oracletest.Answer{
		"last_cost": {Value: value.String("$1,240.50"), P: 0.9}, "floor": {Value: value.String("3"), P: 0.8},
		"day": {Value: value.String("monday")},
	}))
	query := about(note, summary,
		engine.Field{Name: "day", Type: value.TypeSymbol, Domain: symbols("monday", "unknown")},
		engine.Field{Name: "is_leaking", Type: value.TypeBool},
		engine.Field{Name: "last_cost", Type: value.TypeMoney},
		engine.Field{Name: "floor", Type: value.TypeInt},
		engine.Field{Name: "risk", Type: value.TypeNumber, Domain: between(0, 1)},
		engine.Field{Name: "confidence", Type: value.TypeNumber, Domain: between(0, 1)},
		engine.Field{Name: "last_cost_confidence", Type: value.TypeNumber},
	)
	query.Request.Task = "Read the request. is_leaking: water escapes now. Be literal."
	reply := consult(t, open(t, oracles.Config{Name: "jev"}, server), query).Reply
	expect(t, "answers", spell(reply),
		"day=monday@0.95/0.90 is_leaking=true@0.95/0.95 last_cost=$1240.50@0.9/0.85 floor=3@0.8/0.60 "+
			"confidence=0.8 last_cost_confidence=0.9")
	expectIn(t, reply.Silence, "`summary`: jev answers only closed questions")
	expectIn(t, reply.Silence, "`risk`: jev answers only closed questions")
	sent := string(value.AppendJSON(nil, server.Requests()[0].Body))
	expectIn(t, sent, `"field":"is leaking","definition":"water escapes now"`)
	expectIn(t, sent, `"criteria":{"monday":null,"unknown":"the state does not say"}`)
}

func TestJevReadsNumerals(t *testing.T) {
	for _, c := range []struct {
		t          value.Type
		text, want string
	}{
		{value.TypeNumber, "from 1,200.50 to -3, then .5 and 15%.", "1200.5 -3 0.5 15"},
		{value.TypeNumber, "2.5k items, 4kg, 10-12 days, 7 and 7", "2500 4 10 12 7"},
		{value.TypeNumber, "12,50 or 1.2.3 or 1,20,000", ""},
		{value.TypeInt, "3.5 hours, 40 seats, 99999999999999999999 stars", "40"},
		{value.TypeMoney, "$19.99, -$5, €30, 8 €, 10%, $0.0000001 and 12", "19.99 -5 12"},
	} {
		var offered []string
		server := start(t, "jev", oracletest.Options{Answer: func(q oracletest.Question) oracletest.Answer {
			offered = q.Options
			return oracletest.Answer{Value: value.String(q.Options[len(offered)-1])}
		}})
		reply := consult(t, open(t, oracles.Config{Name: "jev"}, server), about(c.text, engine.Field{Name: "n", Type: c.t})).Reply
		expect(t, "answer when none fits", spell(reply), "")
		var read []string
		for _, option := range offered[:max(0, len(offered)-1)] {
			picking := start(t, "jev", saying(map[string]oracletest.Answer{"n": {Value: value.String(option)}}))
			picked := consult(t, open(t, oracles.Config{Name: "jev"}, picking), about(c.text, engine.Field{Name: "n", Type: c.t}))
			v := picked.Reply.Answers[0].Value
			x := map[value.Kind]float64{
				value.KindInt: float64(v.Int()), value.KindReal: v.Real(), value.KindMoney: float64(v.Money()) / 1e6,
			}[v.Kind()]
			read = append(read, fmt.Sprint(x))
		}
		expect(t, c.text, strings.Join(read, " "), c.want)
	}
}

func chat(content string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":%s},"finish_reason":null}]}`, value.AppendJSONString(nil, content))
}

func TestWrittenAnswers(t *testing.T) {
	for content, want := range map[string]string{
		`{"trade":"HEAT","urgency":2,"unsafe":false,"extra":1}`: "trade=heat urgency=2 unsafe=false",
		`{"trade":"gas","urgency":2.5,"unsafe":"no"}`:           "",
		`{"trade":null,"urgency":"1","unsafe":0}`:               "",
		`{"trade":{"value":"heat","p":0.99},"unsafe":true}`:     "unsafe=true",
		`{"trade":"heat","trade.p":0.99,"p":0.99}`:              "trade=heat",
		`{"trade":"heat","trade":"water"}`:                      "",
		`{"trade":"heat","urg`:                                  "",
		`["heat"]`:                                              "",
	} {
		expect(t, content, spell(consult(t, replying(t, "openai", chat(content)), judgment()).Reply), want)
	}
}

func TestAnEchoedKeyIsHidden(t *testing.T) {
	reply := consult(t, replying(t, "openai", chat(`{"summary":"got `+oracletest.Key+`"}`)), about(note, summary)).Reply
	expect(t, "answers", spell(reply), "summary=got [key]")
}

func TestAgree(t *testing.T) {
	says := func(field engine.Field, v value.Value) engine.Reply {
		return engine.Reply{Answers: []engine.Answer{{Field: field.Name, Value: v}}}
	}
	for _, c := range []struct {
		field engine.Field
		a, b  value.Value
		want  bool
	}{
		{trade, value.Symbol("heat"), value.String("heat"), true},
		{trade, value.Symbol("heat"), value.Symbol("water"), false},
		{unsafe, value.Bool(true), value.String("yes"), true},
		{urgency, value.Real(1.64), value.Int(2), true},
		{urgency, value.Real(1.4), value.Int(2), false},
		{summary, value.Amount(12*value.Dollar + 50*value.Cent), value.Real(12.5), true},
	} {
		expect(t, fmt.Sprint(c.a, c.b), oracles.Agree(c.field, says(c.field, c.a), says(c.field, c.b)), c.want)
	}
	expect(t, "one is missing", oracles.Agree(unsafe, says(unsafe, value.Bool(false)), engine.Reply{}), false)
}

// FuzzReply demands that whatever a service sends, an answer that gets through is within its field's domain.
func FuzzReply(f *testing.F) {
	f.Add(`{"answers":{"trade":{"type":"choice","choice":"heat","probabilities":{"water":0,"heat":1,"other":0}},
		"unsafe":{"type":"noul","noul":0.2},
		"urgency":{"type":"score","score":1.5,"probabilities":{"0":0,"1":0.5,"2":0.5}}},"usage":{"input_tokens":-1e30}}`, "-$1,200.5k 3%")
	f.Add(chat(`{"trade":"heat","urgency":1,"unsafe":true,"count":3}`), note)
	f.Add(`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"{\"urgency\":1}"}]}}]}`, "")
	f.Add(`{"stop_reason":"end_turn","content":[{"type":"text","text":"{\"trade\":\"heat\"}"}]}`, "")
	f.Add(firstToken(map[string]float64{"A": 0.5, "B)": 0.25}), note)
	f.Add(chat("<think></think>```json\n{\"unsafe\":true}```"), "")
	f.Fuzz(func(t *testing.T, body, text string) {
		fields := []engine.Field{trade, urgency, unsafe, {Name: "count", Type: value.TypeInt}}
		for _, provider := range append(oracletest.Providers(), "logprobs") {
			exchange := consult(t, replying(t, provider, body), about(text, fields...))
			if exchange.Cost < 0 || exchange.InputTokens < 0 || exchange.OutputTokens < 0 {
				t.Errorf("%s: negative usage %+v", provider, exchange.Usage)
			}
			for _, answer := range exchange.Reply.Answers {
				field := fields[slices.IndexFunc(fields, func(f engine.Field) bool { return f.Name == answer.Field })]
				_, readable := field.Type.Read(answer.Value)
				measured := answer.P != nil && *answer.P >= 0 && *answer.P <= 1
				measures := provider == "jev" || provider == "logprobs"
				if !readable || !field.Domain.Admits(answer.Value) || measured != measures || (answer.P != nil) != measures {
					t.Errorf("%s let through %s", provider, spell(exchange.Reply))
				}
			}
		}
	})
}
