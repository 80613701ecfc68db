package journal

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/internal/store/storetest"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

const planted = "zelda"

// plantedText surrounds the planted word with what could mislead a reader of JSON, or of a reason.
func plantedText() *rapid.Generator[string] {
	around := rapid.SampledFrom([]string{"", " ", `"`, `\`, `","tool":"`, "` (a.agent:1): ", "}", "\n", "é", "; ", `{"$money":"`})
	return rapid.Custom(func(t *rapid.T) string { return around.Draw(t, "before") + planted + around.Draw(t, "after") })
}

func drawValue(t *rapid.T, depth int) value.Value {
	text := plantedText().Draw(t, "text")
	switch rapid.IntRange(0, min(depth, 1)*3+1).Draw(t, "shape") {
	case 0:
		return value.String(text)
	case 1:
		return value.Symbol(text)
	case 2:
		return value.List(value.Bool(true), drawValue(t, depth-1))
	case 3:
		return value.Record(value.Field{Name: text, Value: value.Bool(true)})
	}
	name := rapid.SampledFrom([]string{"tool", "name", "withheld", "$money", "treasury"}).Draw(t, "name")
	return value.Record(value.Field{Name: name, Value: drawValue(t, depth-1)})
}

func drawBodies(t *rapid.T) []Body {
	text, v := plantedText().Draw(t, "text"), drawValue(t, 2)
	exchange := Exchange{
		Context: value.Exact{Value: value.Record(value.Field{Name: "tool", Value: v})},
		Answers: []Answer{{Field: "gist", Answer: Plain(v)}}, Silence: text, Fault: text,
	}
	reason := rapid.SampledFrom([]string{
		"", "`NEVER mail` (a.agent:3): to = ", "$9.00 is above $5.00; ", "the owner approved: `REQUIRE APPROVAL FOR mail` (a.agent:3): ",
	}).Draw(t, "reason")
	return []Body{
		Started{Key: text, Input: Plain(v)},
		Sensed{Path: "note", Reading: Plain(v), Fault: text, Excused: text},
		SensorOutage{Fault: text},
		Figured{Figures: Totals[policy.Figures]{Shown: &policy.Figures{Balance: value.Dollar, Lessons: text}}},
		Received{Events: []Event{{Source: "door.rang", Payload: Plain(v)}}},
		Replied{Question: text, Reply: Plain(v)},
		Noticed{Text: text},
		Consulted{Exchange: exchange},
		Decided{Tool: "mail", Args: []Arg{{Name: "to", Sealed: Plain(v)}}, Verdict: gate.Permitted, Why: reason + text},
		Concluded{Outputs: Plain(v), Detail: text},
		Stopped{
			Status: Done, Why: text, Errors: []string{text},
			Judgments: []Judgment{{Value: value.Exact{Value: v}}}, Remembered: []Memory{{Records: Plain(v)}},
		},
	}
}

func TestErasingLeavesNoOutsideTextAndRecordsThatCanBeRead(t *testing.T) {
	s, runs := storetest.Open(t), ""
	rapid.Check(t, func(rt *rapid.T) {
		runs += "r"
		run, bodies, marksAmounts := runs, drawBodies(rt), rapid.Bool().Draw(rt, "marksAmounts")
		var left []audit.Record
		var entries []Entry
		err := s.Update(t.Context(), "a", func(tx *store.Tx) (err error) {
			for _, body := range bodies {
				if err := write(tx, run, body, marksAmounts); err != nil {
					return err
				}
			}
			if _, err := Erase(tx, []string{run}); err != nil {
				return err
			}
			if left, err = audit.OfRun(tx, run); err != nil {
				return err
			}
			entries, err = Read(tx, run)
			return err
		})
		if account := AccountOf(run, entries); err != nil || account.Status != Done || account.Calls[0].Tool != "mail" {
			rt.Fatalf("%+v, %v", account, err)
		}
		for _, record := range left {
			if bytes.Contains(record.Body, []byte(planted)) {
				rt.Fatalf("%s keeps %s", record.Kind, record.Body)
			}
		}
	})
}
