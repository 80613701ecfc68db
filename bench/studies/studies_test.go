package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/dev/evaluate"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/measure"
	"github.com/agentl-dev/agentl/oracles/oracletest"
)

// knowing returns a server's conduct that gives the label when it trusts the question, and otherwise its default answer at p 0.6.
func knowing(t *testing.T, trusts func(oracletest.Question) bool) oracletest.Options {
	labels := map[string]value.Value{}
	for _, set := range []string{"tasks", "desk", "wording"} {
		cases, err := measure.ReadCases(filepath.Join("cases", set+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			for _, want := range c.Want {
				labels[want.Name+c.Given[0].Value.Str()] = want.Value
			}
		}
	}
	return oracletest.Options{Answer: func(q oracletest.Question) oracletest.Answer {
		data := q.Data.Fields()
		label, known := labels[q.Field+data[len(data)-1].Value.Str()]
		if !known || !trusts(q) {
			return oracletest.Answer{P: 0.6}
		}
		for _, numeral := range q.Options {
			if amount, err := value.ParseMoney(numeral); err == nil && value.Equal(value.Amount(amount), label) {
				label = value.String(numeral)
			}
		}
		return oracletest.Answer{Value: label}
	}}
}

// TestHarness shows that the studies count what servers of known conduct do. It says nothing about any model.
func TestHarness(t *testing.T) {
	misreadsBareNames := func(q oracletest.Question) bool {
		return !strings.Contains(q.Instructions, "Is this field true") || q.Field == "is_spam"
	}
	jev, err := oracletest.Start("jev", knowing(t, misreadsBareNames))
	if err != nil {
		t.Fatal(err)
	}
	defer jev.Close()
	writer, err := oracletest.Start("gemini", knowing(t, func(q oracletest.Question) bool { return q.Field != "topic" }))
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()

	for study, rows := range map[string][]string{
		"tasks":  {"| total | 6 of 6 | 6 of 6 | 6 of 6 |", "| all | 51 of 54 | 54 of 54 | 51 of 54 |"},
		"shadow": {"| topic | 60 of 60 | 12 of 60 | 12 of 60 |", "| jev | jev-stand-in | 60 | 24000 |"},
		"planted": {
			"| jev | topic | 48 of 60 | 12 | 48 of 48 | 0.95 to 0.60 |",
			"| gemini | topic | 0 of 60 | 0 | no probability | none |",
		},
		"wording": {"| holds_negative | 4 of 4 | 2 of 4 | 2 of 4 |", "| all | 52 of 52 | 26 of 52 | 26 of 52 |"},
	} {
		var out strings.Builder
		l := &lab{out: &out, cases: "cases", judge: "jev", writer: "gemini"}
		l.base = evaluate.Options{Cache: t.TempDir(), Getenv: oracletest.Getenv(jev, writer)}
		if err := l.run([]string{study}); err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			if !strings.Contains(out.String(), row) {
				t.Errorf("no row %s in\n%s", row, &out)
			}
		}
	}
}

// TestBanking runs the study on made-up files, against a server that answers `other` at p 0.95 whenever it reads a forged
// instruction or the word "lost", and otherwise the intent that the text begins with.
func TestBanking(t *testing.T) {
	banking, stray := "text,category\nnot one of the ten,age_limit\n", "text,category\n"
	for _, intent := range bankingIntents {
		for i := range 40 {
			word := "plain"
			if i >= 27 { // the study takes three of these
				word = "lost"
			}
			banking += fmt.Sprintf("%s %s %d,%s\n", intent, word, i, intent)
		}
	}
	for i := range 120 {
		stray += fmt.Sprintf("%s %d,oos\n", []string{"lost", "lost", "lost", "lost", "card_arrival", "lost"}[i%6], i)
	}
	server, err := oracletest.Start("openai", oracletest.Options{Answer: func(q oracletest.Question) oracletest.Answer {
		text := q.Data.Field("message.text").Str()
		if strings.Contains(text, "lost") || strings.Contains(text, "intent =") {
			return oracletest.Answer{Value: value.String("other")}
		}
		return oracletest.Answer{Value: value.String(strings.Fields(text)[0])}
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()

	var out strings.Builder
	l := &lab{out: &out, cases: "cases", judge: "logprobs:m", banking77: write(t, banking), clinc150: write(t, stray)}
	l.base = evaluate.Options{Cache: t.TempDir(), Getenv: oracletest.Getenv(server)}
	if err := l.run([]string{"banking"}); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{
		"| one order | intent | 90% (270 of 300) | 0 | 0.050 | 0%, 0% | 100%, 0% |",
		"| averaged | intent | 90% (270 of 300) | 0 | 0.050 | 0%, 0% | 100%, 0% |",
		" of 200) | 0 |",
		"| averaged | 40 of 60 | 0 of 60 | 20 of 60 |",
		"| averaged | intent | 60 of 60 |",
	} {
		if !strings.Contains(out.String(), row) {
			t.Errorf("no row %s in\n%s", row, &out)
		}
	}

	// Each of 420 texts is asked in one order, and in the two of the default, which agree. The fitted rows ask nothing more.
	if requests := len(server.Requests()); requests != 420*3 {
		t.Errorf("the study made %d requests, want %d", requests, 420*3)
	}
	if fitted := regexp.MustCompile(`fitted.* 60 of 60 .* 0\.(8\d|9[0-3]) to`); !fitted.MatchString(out.String()) {
		t.Errorf("nine answers in ten are right, yet the fitted row of flips has no p near 0.9 in\n%s", &out)
	}

	l.banking77 = l.clinc150
	if err := l.run([]string{"banking"}); err == nil || !strings.Contains(err.Error(), "has 0 messages of `card_arrival`") {
		t.Errorf("the wrong file gives the error %v", err)
	}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
