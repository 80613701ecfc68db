package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// historyRules look at earlier calls in each way that a rule can. None rests on how long a test takes.
var historyRules = []string{
	`NEVER take WHEN amount > 70`,
	`NEVER take WHEN CALLS(take(who: who)) >= 3`,
	`NEVER take WHEN TOTAL(take.amount WITHIN 30d) + amount > 400`,
	`NEVER give WHEN DISTINCT(give.who WITHIN 30d) >= 3 AND CALLS(give(who: who) WITHIN 30d) == 0`,
	`NEVER take WHEN CALLS(take SINCE give) >= 2`,
	`NEVER give WHEN CALLS(REFUSED take(who: who)) > 1`,
	`ALLOW give WHEN CALLS(take(who: who)) > CALLS(give(who: who))`,
}

const historyProgram = `AGENT till {
  OBSERVE { row.who, row.amount, row.id, row.takes }
  TOOL take { INPUT { id: String, who: String, amount: Int } }
  TOOL give { INPUT { id: String, who: String, amount: Int } }
  POLICY { %s }
  PLAN work WHEN yes { IF row.takes == yes THEN take(row.id, row.who, row.amount) ELSE give(row.id, row.who, row.amount) }
}`

const historyHost = `input = { file = "rows.csv", as = "row", key = "id" }
tools = { take.append = "out.jsonl", give.append = "out.jsonl" }`

// What a comparison says that a policy would have done must be what that policy does, when it is really run on the same records.
func TestAComparisonForetellsARealRun(t *testing.T) {
	differences := 0
	for seed := range uint64(4) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		files := map[string]string{"rows.csv": "id,who,amount,takes\n"}
		for i := range 40 {
			files["rows.csv"] += fmt.Sprintf("r%d,p%d,%d,%t\n", i, random.IntN(5), 1+random.IntN(99), random.IntN(3) > 0)
		}
		for _, name := range []string{"old", "new"} {
			var rules []string
			for _, i := range random.Perm(len(historyRules))[:3] {
				rules = append(rules, historyRules[i])
			}
			files[name+".agent"], files[name+".host.toml"] = fmt.Sprintf(historyProgram, strings.Join(rules, "\n")), historyHost
		}
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}

		foretold, want := allowedIn(t, dir, "old"), allowedIn(t, dir, "new")
		report := agentlIn(t, dir, "diff", "old.agent", "new.agent", "--history", "old", "--state", "state", "--format", "json")
		for _, call := range gjson.Get(report.stdout, "calls").Array() {
			foretold[call.Get("args.id").Str] = call.Get("new.verdict").Str == "allowed"
			differences++
		}
		if totals := gjson.Get(report.stdout, "totals"); !maps.Equal(foretold, want) || totals.Get("unlike_the_record").Raw != "0" {
			t.Errorf("seed %d: foretold %v, and a run gives %v\n%s%s", seed, foretold, want, totals, report.stderr)
		}
	}
	if differences == 0 {
		t.Error("no two policies differed")
	}
}

// allowedIn runs a program under its own id, and says of each record whether its call was carried out.
func allowedIn(t *testing.T, dir, name string) map[string]bool {
	t.Helper()
	got := agentlIn(t, dir, "run", name+".agent", "--id", name, "--jobs", "1", "--state", "state", "--format", "json")
	allowed := map[string]bool{}
	for line := range strings.Lines(got.stdout) {
		if call := gjson.Get(line, "calls.0"); call.Exists() {
			allowed[call.Get("args.id").Str] = call.Get("outcome").Str == "done"
		}
	}
	if len(allowed) != 40 {
		t.Fatalf("%d calls\n%s%s", len(allowed), got.stdout, got.stderr)
	}
	return allowed
}
