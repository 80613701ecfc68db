package oracles_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/oracletest"
	"github.com/agentl-dev/agentl/runtime/engine"
)

func TestHybridAsksBothAtOnce(t *testing.T) {
	// Neither server answers until the other has been asked.
	var asked sync.WaitGroup
	asked.Add(2)
	meeting := oracletest.Options{Answer: func(oracletest.Question) oracletest.Answer {
		asked.Done()
		asked.Wait()
		return oracletest.Answer{}
	}}
	oracle := open(t, oracles.Config{Name: "hybrid", Writer: "anthropic"}, start(t, "jev", meeting), start(t, "anthropic", meeting))
	exchange := consult(t, oracle, about(note, summary, unsafe, engine.Field{Name: "confidence", Type: value.TypeNumber}))
	expect(t, "answers", spell(exchange.Reply), "unsafe=true@0.95/0.95 confidence=0.95 summary=text from a stand-in server")
	expect(t, "model", exchange.Model, "jev-stand-in + anthropic-stand-in")
	expect(t, "usage", exchange.Usage, oracles.Usage{Calls: 2, InputTokens: 800, OutputTokens: 40})
}

func TestNoClosedQuestionReachesTheWriter(t *testing.T) {
	t.Parallel()
	closed := []engine.Field{
		trade, urgency, unsafe, {Name: "floor", Type: value.TypeInt}, {Name: "wet", Type: value.TypeBool},
		{Name: "confidence", Type: value.TypeNumber},
	}
	unsure := map[string]oracletest.Answer{"trade": {P: 0.34}, "unsafe": {P: 0.5}, "floor": {Value: value.String("none")}}
	for _, fault := range append(oracletest.Faults(), "") {
		if fault == oracletest.Hang || fault == oracletest.Cut { // these wait between tries, and end as Gateway does
			continue
		}
		judge := start(t, "jev", saying(unsure))
		judge.Play(fault, oracletest.Always)
		writer := start(t, "gemini", oracletest.Options{Answer: func(q oracletest.Question) oracletest.Answer {
			expect(t, string(fault)+": the field put to the writer", q.Field, "summary")
			return oracletest.Answer{}
		}})
		oracle := open(t, oracles.Config{Name: "hybrid"}, judge, writer)
		consult(t, oracle, about("no numerals here", closed...))
		expect(t, string(fault)+": requests to the writer", len(writer.Requests()), 0)

		reply := consult(t, oracle, about(note, append(slices.Clone(closed), summary)...)).Reply
		expectIn(t, spell(reply), "summary=")
		expect(t, string(fault)+": fault", reply.Fault, "")
	}
}

func TestHybridReportsTheWritersOutage(t *testing.T) {
	writer := start(t, "gemini", oracletest.Options{})
	writer.Play(oracletest.Overloaded, oracletest.Always)
	oracle := open(t, oracles.Config{Name: "hybrid"}, start(t, "jev", oracletest.Options{}), writer)
	exchange := consult(t, oracle, about(note, unsafe, summary))
	expect(t, "answers", spell(exchange.Reply), "unsafe=true@0.95/0.95")
	expect(t, "outage", exchange.Outage, true)
	expectIn(t, exchange.Reply.Silence, "gemini: HTTP 503")
}
