package verify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// signal is a message on its way to one agent, or a key of SHARED.
type signal struct {
	name string
	at   ast.Node // where it is first awaited
	// needs links it to the contexts that emit it.
	node
}

// context is a body or a shared WRITE.
type context struct {
	agent   *program.Agent
	order   int // of the agent in the file
	at      ast.Node
	what    string
	handler bool
	sets    bool
	deaf    bool // it is a handler in an agent that never runs RECEIVE
	entries []*way
	emits   []*signal
	node
}

// way is an entry to a context, which is open once all that it awaits has come.
type way struct {
	to      *context
	awaits  []*node
	missing int
}

// node is a signal or a context in the graph of who waits for whom.
type node struct {
	signal  *signal
	context *context
	needs   []*node
	opens   []*way
	live    bool
}

// society is the graph of a file's agents.
type society struct {
	*Theorem
	agents   []*program.Agent
	algebra  *symbolic.Algebra
	signals  []*signal
	named    map[string]*signal
	contexts []*context
}

// noDeadlock is T8.
func noDeadlock(p *program.Program, zone *time.Location) *Theorem {
	names := make([]string, len(p.Agents))
	for i, agent := range p.Agents {
		names[i] = agent.Name.Text
	}
	file := p.Agents[0].Source
	t := &Theorem{
		File: file.Name, Agent: strings.Join(names, ", "), ID: "T8", Title: "Whatever an agent waits for can be sent to it",
		Verdict: Proved, Findings: []*Finding{}, source: file,
	}
	s := &society{Theorem: t, agents: p.Agents, algebra: symbolic.New(), named: map[string]*signal{}}
	s.algebra.InZone(zone)
	for order := range p.Agents {
		s.addAgent(order)
	}
	s.spread()
	s.reportStarved()
	s.reportEchoes()
	s.reportKeys()
	if i := slices.IndexFunc(p.Agents, func(a *program.Agent) bool { return a.Decide.Reason != nil }); i >= 0 && t.Verdict != Refuted {
		t.find("V136", diag.Warning, Undecided, p.Agents[i].Decide.Reason,
			"the model picks the plans of `%s`, so what it will send is not known", names[i])
	}
	if !slices.ContainsFunc(s.signals, func(sig *signal) bool { return sig.at != nil }) {
		t.notApplicable("no agent waits for a message or a shared key")
	} else if len(t.Findings) == 0 {
		t.inform("V134", p.Agents[0].Name, "every message and shared key that an agent waits for can come")
	}
	t.conclude("all that is waited for can come", "something that is waited for never comes")
	return t
}

func (s *society) signal(key, name string) *signal {
	if s.named[key] == nil {
		sig := &signal{name: name}
		sig.signal, s.named[key], s.signals = sig, sig, append(s.signals, sig)
	}
	return s.named[key]
}

func (s *society) message(name string, to *program.Agent) *signal {
	return s.signal(name+"\x00"+to.Name.Text, fmt.Sprintf("the message `%s` to `%s`", name, to.Name.Text))
}

func (s *society) key(name string) *signal { return s.signal(name, "`SHARED."+name+"`") }

func (s *society) newContext(order int, at ast.Node, what string) *context {
	c := &context{agent: s.agents[order], order: order, at: at, what: what + " of `" + s.agents[order].Name.Text + "`"}
	c.context, s.contexts = c, append(s.contexts, c)
	return c
}

func (c *context) enter(at ast.Node, awaits ...*node) {
	w := &way{to: c, awaits: awaits, missing: len(awaits)}
	c.entries, c.needs = append(c.entries, w), append(c.needs, awaits...)
	for _, n := range awaits {
		n.opens = append(n.opens, w)
		if n.signal != nil && n.signal.at == nil {
			n.signal.at = at
		}
	}
}

func (c *context) emit(sig *signal) {
	c.emits, sig.needs = append(c.emits, sig), append(sig.needs, &c.node)
}

func (s *society) addAgent(order int) {
	agent := s.agents[order]
	receives := agent.Loop == nil || len(agent.Loop.Body) == 0
	for phase := range program.StatementsOf[*ast.Phase](agent) {
		receives = receives || phase.Kind == ast.Receive
	}
	contexts, plans := map[*program.Body]*context{}, map[string]*context{}
	for _, body := range agent.Bodies {
		c := s.addBody(order, body, receives)
		contexts[body] = c
		if body.Kind == program.PlanBody {
			plans[body.Name.Text] = c
		}
	}
	for body, stmt := range agent.Statements() {
		c := contexts[body]
		switch stmt := stmt.(type) {
		case *ast.Assign:
			c.sets = true
		case *ast.Queue:
			plans[stmt.Plan.Text].enter(stmt, &c.node)
		case *ast.Message:
			for _, to := range s.agents {
				if stmt.Broadcast && to != agent || !stmt.Broadcast && strings.EqualFold(to.Name.Text, stmt.To.Text) {
					c.emit(s.message(stmt.Name.Text, to))
				}
			}
		case *ast.Ask, *ast.Call, *ast.Delegate, *ast.Escalate, *ast.Foreach, *ast.If, *ast.Loop, *ast.Phase, *ast.Reason, *ast.Retry,
			*ast.Rollback, *ast.Then, *ast.Verify:
		}
	}
	for _, write := range agent.Memory.Writes {
		if write.Into.Compartment == ast.Shared {
			c := s.newContext(order, write, "a WRITE")
			c.enter(write, s.awaitedKeys(agent, write.When)...)
			c.emit(s.key(write.Into.Key))
		}
	}
}

func (s *society) addBody(order int, body *program.Body, receives bool) *context {
	agent := s.agents[order]
	name := "`" + body.Name.Text + "`"
	switch body.Kind {
	case program.PlanBody:
		c := s.newContext(order, body.Name, "the plan "+name)
		if body.When != nil {
			c.enter(body.When, s.awaitedKeys(agent, body.When)...)
		}
		if agent.Decide.Reason != nil {
			c.enter(body)
		}
		return c
	case program.MessageBody:
		c := s.newContext(order, body.Name, "the handler "+name)
		c.handler, c.deaf = true, !receives
		c.enter(body.Name, append(s.awaitedKeys(agent, body.When), &s.message(body.Name.Text, agent).node)...)
		return c
	case program.RuleBody:
		c, rule := s.newContext(order, body, "a rule"), body.Stmts[0].(*ast.If)
		if len(rule.Else) == 0 {
			c.enter(rule.Cond, s.awaitedKeys(agent, rule.Cond)...)
		} else {
			c.enter(body)
		}
		return c
	case program.EventBody, program.FailureBody, program.LoopBody, program.CallBody:
	}
	c := s.newContext(order, body, "a handler")
	c.enter(body, s.awaitedKeys(agent, body.When)...)
	return c
}

func sharedKey(path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, "SHARED.")
	key, _, _ := strings.Cut(rest, ".")
	return key, ok
}

// awaitedKeys lists the shared keys without which a condition cannot hold. A test that one is empty awaits nothing.
func (s *society) awaitedKeys(agent *program.Agent, cond ast.Expr) []*node {
	var awaited []*node
	a := s.algebra
	for path := range ast.Reads(cond) {
		key, ok := sharedKey(path.Name)
		if !ok || slices.Contains(awaited, &s.key(key).node) {
			continue
		}
		state := &freeScope{
			freeState: newFreeState(a), agent: agent, variable: expr.Variables(agent), open: func(string) bool { return takesKeys(agent) },
		}
		state.anyValue = func(string) symbolic.Value { return a.Wild(symbolic.AnyKind) }
		empty, root := overlay{state, a, map[string]symbolic.Value{}}, "SHARED."+key
		for read := range ast.Reads(cond) {
			if value.Under(read.Name, root) {
				empty.set[read.Name] = symbolic.Value{}
			}
		}
		empty.set[root], empty.set[root+".count"], empty.set[root+".version"] = a.List(), a.Constant(value.Int(0)), a.Constant(value.Int(0))
		if answer, _ := a.Check(a.Test(empty, symbolic.Ordinary, cond).True); answer == solver.Impossible {
			awaited = append(awaited, &s.key(key).node)
		} else if answer == solver.Unknown {
			s.giveUp(cond, solverGaveUp)
		}
	}
	return awaited
}

// spread marks the least set of contexts and signals that can happen.
func (s *society) spread() {
	var pending []*node
	wake := func(n *node) {
		if !n.live && (n.context == nil || !n.context.deaf) {
			n.live, pending = true, append(pending, n)
		}
	}
	for _, c := range s.contexts {
		if slices.ContainsFunc(c.entries, func(w *way) bool { return w.missing == 0 }) {
			wake(&c.node)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		for _, w := range n.opens {
			w.missing--
			if w.missing == 0 {
				wake(&w.to.node)
			}
		}
		if n.context != nil {
			for _, sig := range n.context.emits {
				wake(&sig.node)
			}
		}
	}
}
