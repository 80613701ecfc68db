package engine

import (
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// changes is a Watcher that notes, for each statement, the paths that have changed since the one before.
type changes struct {
	paths  []program.Path
	exprs  *expr.Compiler // which numbers the paths in its own way
	env    *expr.Env
	before []string
	by     map[source.Span][]string
}

func (c *changes) Begin(env *expr.Env) { c.env, c.before = env, c.snapshot(env) }
func (c *changes) Called()             {}
func (c *changes) Handled(string)      {}
func (c *changes) Enough() bool        { return false }
func (c *changes) End()                {}

func (c *changes) Sample(_ int, after source.Span) {
	now := c.snapshot(c.env)
	for i, path := range c.paths {
		if now[i] != c.before[i] {
			c.by[after] = append(c.by[after], path.Name)
		}
	}
	c.before = now
}

func (c *changes) snapshot(env *expr.Env) []string {
	held := make([]string, len(c.paths))
	for i, path := range c.paths {
		slot, known := c.exprs.Lookup(path.Name)
		if !known {
			continue
		}
		for space := range expr.Outside + 1 {
			if v, ok := env.State.Get(space, slot); ok {
				held[i] += v.Value.String()
			}
			held[i] += ";"
		}
	}
	return held
}

// The checker and the amendment validator believe program.Writes, so a run must write nothing that it leaves out.
func TestStatementsWriteOnlyWhatTheyAreSaidTo(t *testing.T) {
	checked := resolve(t, `AGENT a {
	  TOOL look { INPUT { x } OUTPUT { k } SIDE_EFFECT { disk } EFFECT { seen.last = x } UNDO forget }
	  TOOL forget { EFFECT { seen.last = 0 } }
	  TOOL see { INPUT { x } }
	  PLAN p WHEN yes {
	    SET n = 1
	    look(2)
	    REASON { PRODUCE { f DEFAULT 1 } }
	    JUDGE { j: NOUL "Is it?" DEFAULT no }
	    ASK operator { QUESTION "Well?" }
	    DELEGATE helper { TASK "Help." EXPECT { e } }
	    ROLLBACK
	  }
	  PLAN reader { see([n, k, look.k, result.k, result.look.k, disk.dirty, seen.last, f, reason.f, reason.missing, reason.degraded,
	    j, judge.j, judge.j.p, answer, answer.operator, e, helper.e, helper.k, tools.look.ok, tools.helper.ok, last_action.blocked]) }
	  LOOP MAX 1 { }
	}`)
	agent := checked.Agents[0]
	watcher := &changes{paths: agent.Paths.Paths, by: map[source.Span][]string{}}
	compiled := Compile(checked, Config{Extend: func(c *expr.Compiler) { watcher.exprs = c }})
	(&script{outputs: json(`{"k": 1, "e": 2}`)}).run(compiled, Options{Watcher: watcher})

	for _, stmt := range agent.PlanNamed["p"].Body() {
		var said []string
		for _, write := range agent.Writes(stmt) {
			said = append(append(said, write.Path), agent.Wildcards()[write.Path]...)
		}
		text, changed := agent.Source.Slice(stmt.Where()), watcher.by[stmt.Where()]
		if len(changed) == 0 {
			t.Errorf("`%s` changed nothing", text)
		}
		for _, path := range changed {
			// A record changes with any of its fields.
			if !slices.ContainsFunc(said, func(write string) bool { return value.Under(path, write) || value.Under(write, path) }) {
				t.Errorf("`%s` changed `%s`, and is said to write only %q", text, path, said)
			}
		}
	}
}

func TestAnUnknownStatementStopsTheRun(t *testing.T) {
	type novel struct{ *ast.Escalate }
	checked := resolve(t, `AGENT a { TOOL see { } LOOP MAX 1 { ESCALATE see() } }`)
	body := checked.Agents[0].Loop.Body
	body[0] = novel{body[0].(*ast.Escalate)}
	if writes := checked.Agents[0].Writes(body[0]); len(writes) != 1 || writes[0].Path != program.AnyPath {
		t.Errorf("it is said to write %v", writes)
	}
	world := &script{}
	wantError(t, world.run(Compile(checked, Config{}), Options{}), "cannot run a statement")
	wantCalls(t, world, "")
}
