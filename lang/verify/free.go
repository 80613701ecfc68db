package verify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// freeState is a state that no run has shaped: each path holds anything that its type allows, or nothing.
// Several scopes may read one, and see the same values.
type freeState struct {
	*symbolic.Algebra
	found map[string]symbolic.Found
	// names lists the keys of found, in the order in which they were first read.
	names      []string
	attested   symbolic.Value
	inferences map[*ast.Hypothesis]*model.Inference
	ledger     *symbolic.Ledger
}

func newFreeState(a *symbolic.Algebra) *freeState {
	return &freeState{
		Algebra: a, found: map[string]symbolic.Found{}, attested: a.Unknown(symbolic.AnyKind),
		inferences: map[*ast.Hypothesis]*model.Inference{}, ledger: a.NewLedger(),
	}
}

func (s *freeState) remember(key string, compute func() symbolic.Found) symbolic.Found {
	found, ok := s.found[key]
	if !ok {
		found = compute()
		s.found[key], s.names = found, append(s.names, key)
	}
	return found
}

func (s *freeState) anyTaint() symbolic.Taint {
	derived := s.Choice()
	return symbolic.Taint{symbolic.Untrusted: s.Or(derived, s.Choice()), symbolic.LLMDerived: derived}
}

func (s *freeState) perhaps(v symbolic.Value) symbolic.Found {
	v = s.Only(s.Choice().Not(), v)
	return symbolic.Found{Value: v, Bound: v.Defined, Taint: s.anyTaint()}
}

func known(v symbolic.Value) symbolic.Found { return symbolic.Found{Value: v, Bound: v.Defined} }

// freeScope is a freeState as one agent reads it.
type freeScope struct {
	*freeState
	agent       *program.Agent
	variable    func(string) bool
	protections map[string]program.Protection
	// open reports whether a bare name that the agent never binds may have a value all the same.
	open func(name string) bool
	// anyValue returns what a path may hold.
	anyValue func(path string) symbolic.Value
	// evidence, if set, is the state in which the hypotheses were weighed. Otherwise a posterior is any probability.
	evidence *freeScope
	// unchecked, if set, names the inputs that anyCall leaves for its caller to put through their contract.
	unchecked func(input string) bool
}

func (v *verifier) freeScope() *freeScope {
	s := &freeScope{freeState: newFreeState(v.Algebra), agent: v.Agent, variable: v.IsVariable, open: v.mayBeSupplied}
	s.protections = v.Protections()
	s.anyValue = func(path string) symbolic.Value { return anyValue(v.Algebra, v.Agent, path) }
	return s
}

// weighedScope is a freeScope whose posteriors are those that evidence can lead to.
func (v *verifier) weighedScope() *freeScope {
	s := v.freeScope()
	s.evidence = v.freeScope()
	return s
}

// mayBeSupplied reports whether a payload, a caller or the planner's binding may give a bare name a value.
func (v *verifier) mayBeSupplied(name string) bool {
	for _, caller := range v.Callers {
		if slices.ContainsFunc(caller.Input, func(input *ast.Path) bool { return input.Name == name }) {
			return true
		}
	}
	return takesKeys(v.Agent) && !v.IsSymbol(name)
}

// takesKeys reports whether strangers can bind outside names in an agent.
func takesKeys(agent *program.Agent) bool {
	return len(agent.Events)+len(agent.OnMessages) > 0 || len(agent.DelegateNamed) > 0
}

// anyValue returns what a path may hold in some run of an agent.
func anyValue(a *symbolic.Algebra, agent *program.Agent, path string) symbolic.Value {
	known := agent.Paths.Find(path)
	if known == nil {
		known = &program.Path{}
	}
	fact, published := agent.Published(path)
	switch sole := known.Written; {
	case published && sole == 0 && (expr.Reserved(agent, path) || !takesKeys(agent)):
		return valueOfFact(a, fact)
	case sole == program.Weighed:
		return a.Quantity(value.KindReal, value.Int(0), value.Int(1))
	case sole == program.Answered && (expr.Reserved(agent, path) || !takesKeys(agent)):
		var answers []symbolic.Value
		for _, writer := range known.Writers {
			answers = append(answers, model.AnyAnswer(a, writer.Field).Value)
			if written, ok := expr.ConstantIn(a.TimeZone(), writer.Field.Default, agent.Paths.Variable); ok {
				read, _ := writer.Field.Type.Read(written)
				answers = append(answers, a.Constant(read))
			} else if writer.Field.Default != nil {
				answers = append(answers, a.Wild(symbolic.AnyKind))
			}
		}
		return a.OneOf(answers...)
	case agent.IsField(path):
		return a.Gathering(symbolic.AnyKind)
	case sole&^(program.Observed|program.Returned) == 0:
		return a.Unknown(symbolic.AnyKind)
	}
	return a.Wild(symbolic.AnyKind)
}

func valueOfFact(a *symbolic.Algebra, fact program.Fact) symbolic.Value {
	switch members := fact.Domain.Members; {
	case fact.Moment:
		return a.Clock(fact.Zoned)
	case fact.Domain.IsRange && fact.Type == value.TypeInt:
		return a.Quantity(value.KindInt, members[0], members[1])
	case fact.Domain.IsRange:
		return a.Quantity(value.KindReal, members[0], members[1])
	case len(members) > 0:
		values := make([]symbolic.Value, len(members))
		for i, member := range members {
			values[i] = a.Constant(member)
		}
		return a.OneOf(values...)
	}
	return a.OfType(fact.Type)
}

// canonical returns the one name under which the spellings of a path share a value.
func (s *freeScope) canonical(path string) string {
	question, ok := strings.CutSuffix(path, ".value")
	if ok && s.agent.Paths.Written(path) == program.Answered && s.agent.Paths.Written(question) == program.Answered {
		return question
	}
	return path
}

func (s *freeScope) Lookup(path string) symbolic.Found {
	bare := !strings.Contains(path, ".")
	if bare && s.agent.Paths.Written(path) == 0 && !s.variable(path) && !s.open(path) && path != "payload" && path != "result" &&
		path != "event" {
		return symbolic.Found{}
	}
	path = s.canonical(path)
	key := path
	if bare && s.agent.Paths.Written(path) == 0 {
		key += " from outside"
	}
	return s.remember(key, func() symbolic.Found {
		if h, part := s.hypothesisBehind(path); h != nil && s.evidence != nil {
			weighed := s.evidence.inference(h)
			return s.perhaps(map[string]symbolic.Value{"posterior": weighed.Posterior, "supported": s.Boolean(weighed.Supported)}[part])
		}
		if figure, ok := model.AnyFigure(s.Algebra, s.agent, path); ok && s.agent.Treasury {
			return symbolic.Found{Value: figure, Bound: always, Blank: figure.Defined.Not()}
		}
		found := s.perhaps(s.anyValue(path))
		if key != path {
			// Such a name is a symbol unless a stranger binds it.
			found.Value = s.Only(s.Choice(), found.Value)
			found.Bound, found.Outside = found.Defined, found.Defined
		}
		return found
	})
}

// hypothesisBehind returns the hypothesis whose posterior or support a path is, if nothing else writes there.
func (s *freeScope) hypothesisBehind(path string) (*ast.Hypothesis, string) {
	dot := strings.LastIndexByte(path, '.')
	if part := path[dot+1:]; dot >= 0 && (part == "posterior" || part == "supported") && s.agent.Paths.Written(path) == 0 {
		name := strings.TrimPrefix(path[:dot], "hypothesis.")
		for _, h := range slices.Backward(s.agent.Hypotheses) {
			if h.Name.Text == name {
				return h, part
			}
		}
	}
	return nil, ""
}

func (s *freeScope) inference(h *ast.Hypothesis) model.Inference {
	if s.inferences[h] == nil {
		s.inferences[h] = new(model.Infer(s.Algebra, s, h))
	}
	return *s.inferences[h]
}

func (s *freeScope) Variable(name string) bool { return s.variable(name) }

func (s *freeScope) Confidence(path string) symbolic.Value {
	return s.remember("CONFIDENCE("+path+")", func() symbolic.Found {
		return s.perhaps(s.Quantity(value.KindReal, value.Int(0), value.Int(1)))
	}).Value
}

func (s *freeScope) Attested(v symbolic.Value, tool string) formula {
	return s.And(s.Among(v, s.attested, ""), s.Among(v, s.attested, tool))
}

func (*freeScope) Action() (symbolic.Taint, bool) { return symbolic.Taint{}, false }

// anyCall returns a call of a tool, or a delegation if tool is nil, with any arguments that its contract accepts.
func (s *freeScope) anyCall(name string, tool *ast.Tool, delegation *ast.Delegate) *model.CallScope {
	call := model.Call{Name: name, Risk: "CRITICAL", Tool: tool}
	origin := func(o expr.Origin) symbolic.Value { return s.Constant(value.Symbol(string(o))) }
	if tool != nil {
		call.Risk = tool.Risk.Text
	} else if s.agent.Delegates[delegation] != nil {
		call.Risk = "LOW"
	}
	action := s.remember("action.origin", func() symbolic.Found {
		return symbolic.Found{
			Value: s.OneOf(origin(expr.OriginPlan), origin(expr.OriginLLM), origin(expr.OriginEvent)), Taint: s.anyTaint(),
		}
	})
	call.Origin, call.Sources = action.Value, action.Taint
	add := func(name string, declared *ast.Field) {
		arg := s.argument(name, declared)
		arg.Taint = s.Join(arg.Taint, action.Taint)
		call.Args = append(call.Args, model.Arg{Name: name, Value: arg.Value, Taint: arg.Taint})
		call.Sources = s.Join(call.Sources, arg.Taint)
	}
	if delegation != nil {
		call.Origin = origin(expr.OriginDelegate)
		for _, input := range delegation.Input {
			add(input.Name, &ast.Field{})
		}
	} else {
		call.Contract = tool
		for _, input := range tool.Inputs {
			if s.unchecked != nil && s.unchecked(input.Name.Text) {
				add(input.Name.Text, &ast.Field{})
			} else {
				add(input.Name.Text, &input.Field)
			}
		}
	}
	sure := s.remember("action.confidence", func() symbolic.Found {
		return s.perhaps(s.OneOf(s.Constant(value.Real(1)), s.anyValue("confidence")))
	})
	call.Sureness, call.Figure = model.Arg{Value: sure.Value, Taint: sure.Taint}, s.figure
	call.History = s.ledger.Reading(s.agent.Tools)
	if s.agent.IsGuard {
		call.ComeFromOutside(s.Algebra)
	}
	return &model.CallScope{Algebra: s.Algebra, Call: call, State: s, Protections: s.protections, IsField: s.agent.IsField}
}

// argument returns what any call may give an input.
func (s *freeScope) argument(name string, declared *ast.Field) symbolic.Found {
	return s.remember("action.args."+name+" "+declared.TypeText(), func() symbolic.Found {
		var found symbolic.Found
		switch declared.Type {
		case value.TypeAny:
			found = s.perhaps(s.Wild(symbolic.AnyKind))
		case value.TypeList: // the program may have gathered it
			given := s.Or(solver.Const(!declared.Optional), s.Choice().Not())
			return symbolic.Found{Value: s.Only(given, s.Gathering(symbolic.KindsOf(value.KindList))), Taint: s.anyTaint()}
		default:
			return symbolic.Found{Value: s.OfField(declared), Taint: s.anyTaint()}
		}
		found.Value, _ = s.AcceptField(declared, found.Value)
		return found
	})
}

func (s *freeScope) figure(path string) (symbolic.Value, bool) {
	_, isFigure := expr.FigureKind(path)
	switch {
	case path == "action.payee_today":
		return s.remember(path, func() symbolic.Found {
			return known(s.Quantity(value.KindMoney, value.Int(0), value.Value{}))
		}).Value, true
	case path == "action.payee_is_new":
		return s.remember(path, func() symbolic.Found { return known(s.OfType(value.TypeBool)) }).Value, true
	case isFigure:
		return s.Lookup(path).Value, true
	}
	return symbolic.Value{}, false
}

// overlay is a state with some paths set on top of it.
type overlay struct {
	symbolic.Scope
	algebra *symbolic.Algebra
	set     map[string]symbolic.Value
}

func (o overlay) Lookup(path string) symbolic.Found {
	for prefix := range expr.Prefixes(path) {
		if v, ok := o.set[prefix]; ok && prefix == path {
			return known(v)
		} else if ok {
			if field := o.algebra.Follow(v, path[len(prefix)+1:], true); field.Defined != never {
				return known(field)
			}
		}
	}
	return o.Scope.Lookup(path)
}

func (v *verifier) supposing(state symbolic.Scope, path string, is value.Value) overlay {
	return overlay{state, v.Algebra, map[string]symbolic.Value{path: v.Constant(is)}}
}

func byPlace[N ast.Node](x, y N) int { return cmp.Compare(x.Where().Start, y.Where().Start) }
