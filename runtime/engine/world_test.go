package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/check"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// resolve reads a program. Each further text is the agent that the one before it delegates to.
func resolve(t failer, text string, children ...string) *program.Program {
	t.Helper()
	file, _ := source.New("test.agent", []byte(text))
	tree, faults := syntax.Parse(file)
	if len(faults) > 0 {
		t.Fatalf("%s at %v in\n%s", faults[0].Message, file.Position(faults[0].Span.Start), text)
	}
	p := check.Resolve(tree)
	root := p.Agents[0]
	if len(children) > 0 {
		child := resolve(t, children[0], children[1:]...).Agents[0]
		root.Delegates = map[*ast.Delegate]*program.Agent{}
		for d := range program.StatementsOf[*ast.Delegate](root) {
			root.Delegates[d] = child
		}
	}
	return p
}

// script is a World that answers from maps, applies the policy alone, and grants every approval.
type script struct {
	sensors  map[string]value.Value
	answers  map[string]value.Value
	outputs  value.Value
	events   []Event
	now      time.Time
	step     func() error
	act      func(*Action) (Result, bool) // may answer in the policy's place
	calls    []string
	approved []string
	requests []*Request
	notices  []string
	trace    []event.Event
}

func (s *script) run(p *Program, options Options) Report {
	options.Trace = func(e event.Event) { s.trace = append(s.trace, e) }
	report, _ := p.Run(s, options)
	return report
}

func (s *script) called(tool string) bool {
	return slices.ContainsFunc(s.calls, func(call string) bool { return strings.HasPrefix(call, tool+"(") })
}

func (s *script) Step() error {
	if s.step != nil {
		return s.step()
	}
	return nil
}

func (s *script) Tick(string, int) error             { return nil }
func (s *script) Now() (time.Time, error)            { return s.now, nil }
func (s *script) Figures() (policy.Figures, error)   { return policy.Figures{}, nil }
func (s *script) Ask(Question) (Reading, error)      { return Reading{}, nil }
func (s *script) Sense(path string) (Reading, error) { return Reading{Value: s.sensors[path]}, nil }

func (s *script) Notify(text string) error {
	s.notices = append(s.notices, text)
	return nil
}

func (s *script) Events(string) ([]Event, error) {
	events := s.events
	s.events = nil
	return events, nil
}

func (s *script) Consult(request *Request) (Reply, error) {
	s.requests = append(s.requests, request)
	var reply Reply
	for _, field := range request.Fields {
		reply.Answers = append(reply.Answers, Answer{Field: field.Name, Value: s.answers[field.Name]})
	}
	return reply, nil
}

func (s *script) Act(a *Action) (Result, error) {
	if s.act != nil {
		if result, ok := s.act(a); ok {
			return result, nil
		}
	}
	verdict := a.Policies.Decide(nil).Verdict
	switch {
	case a.Breach != "":
		return Result{By: policy.StageContract, Why: a.Breach}, nil
	case verdict == policy.Denied:
		return Result{By: policy.StagePolicy, Why: a.Policies.Explain(nil).String()}, nil
	case a.Tripped:
		return Result{By: policy.StageTool}, nil
	case verdict == policy.NeedsApproval:
		s.approved = append(s.approved, a.Name)
	}
	args := make([]string, len(a.Args))
	for i, arg := range a.Args {
		args[i] = arg.Value.String()
	}
	s.calls = append(s.calls, a.Name+"("+strings.Join(args, ", ")+")")
	return Result{Outcome: Done, Outputs: s.outputs}, nil
}

func json(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

// readings turns a JSON object into values by path.
func readings(text string) map[string]value.Value {
	values := map[string]value.Value{}
	for _, field := range json(text).Fields() {
		values[field.Name] = field.Value
	}
	return values
}
