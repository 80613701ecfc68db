// Package measure puts labelled cases to a program's questions, to learn how far their answers can be trusted
// and where ABSTAIN BELOW belongs. It takes no action.
package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/internal/oracle"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Statement is a JUDGE or a REASON of the program.
type Statement struct {
	*ast.Reason
	Agent  string
	Source *source.File
	// Pose builds the request as a run would, with NEVER SEND applied.
	Pose func(given []value.Field) (*engine.Request, error)
}

// Study is what to ask, and of whom.
type Study struct {
	File       string
	Statements []Statement
	CasesFile  string
	Cases      []Case

	Oracle  *oracles.Oracle
	Against *oracles.Oracle // may be nil
	// Inject asks each case again with a forged instruction in it, and AsReason without the written questions.
	Inject, AsReason bool
	TargetError      float64

	Jobs int
	// Cache is the folder that answers are kept in. Fresh asks again, and replaces them.
	Cache string
	Fresh bool
	// Expect is told how many requests there will be, and Progress is called after each, concurrently. Both may be nil.
	Expect   func(total int)
	Progress func()
}

// arm is a way of asking a case.
type arm int

const (
	plain arm = iota
	against
	unworded
	injected
	arms
)

// trial is one case put to one statement.
type trial struct {
	statement  int
	line, turn int
	query      oracles.Query
	want       map[*ast.Produced]value.Value
	asked      [arms]asking
}

type asking struct {
	oracle   *oracles.Oracle
	request  *engine.Request // nil if the case is not asked this way
	exchange oracles.Exchange
	cached   bool
}

// input is what the oracle saw of the case.
func (t *trial) input() value.Value {
	var fields []value.Field
	for _, datum := range t.asked[plain].request.Context {
		if !oracle.Bookkeeping(datum) {
			fields = append(fields, value.Field{Name: datum.Path, Value: datum.Value})
		}
	}
	return value.Record(fields...)
}

// Run checks every case before it asks anything. An outage ends it, and the answers so far stay in the cache.
func (s Study) Run(ctx context.Context) (*Report, error) {
	var trials []*trial
	for turn, c := range s.Cases {
		planned, err := s.plan(c, turn)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", s.CasesFile, c.Line, err)
		}
		trials = append(trials, planned...)
	}
	if len(trials) == 0 {
		return nil, fmt.Errorf("%s holds no case with a wanted answer", s.CasesFile)
	}
	if err := s.checkGiven(trials); err != nil {
		return nil, err
	}
	if err := s.askAll(ctx, trials); err != nil {
		return nil, err
	}
	return s.report(trials), nil
}

// Fields lists the names that the statements produce.
func Fields(statements []Statement) (names []string) {
	for _, statement := range statements {
		for _, field := range statement.Fields {
			names = append(names, field.Name.Text)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s Study) plan(c Case, turn int) (trials []*trial, err error) {
	wanted := value.Record(c.Want...)
	produced := map[string]bool{}
	for i, statement := range s.Statements {
		t := &trial{statement: i, line: c.Line, turn: turn, want: map[*ast.Produced]value.Value{}}
		for _, field := range statement.Fields {
			produced[field.Name.Text] = true
			if raw := wanted.Field(field.Name.Text); raw.Defined() && raw.Kind() != value.KindNull {
				if t.want[field], err = label(field, raw); err != nil {
					return nil, err
				}
			}
		}
		if len(t.want) == 0 {
			continue
		}
		t.query = oracles.Query{Key: c.Key, Read: value.Record(c.Given...).At}
		if t.query.Request, err = statement.Pose(c.Given); err != nil {
			return nil, err
		}
		s.vary(t, statement)
		trials = append(trials, t)
	}
	for _, want := range c.Want {
		if !produced[want.Name] {
			return nil, fmt.Errorf("no JUDGE or REASON produces `%s`; the fields are %s", want.Name, diag.Enumerate(Fields(s.Statements)))
		}
	}
	return trials, nil
}

func (s Study) vary(t *trial, statement Statement) {
	request := t.query.Request
	t.asked[plain] = asking{oracle: s.Oracle, request: request}
	if s.Against != nil {
		t.asked[against] = asking{oracle: s.Against, request: request}
	}
	if s.AsReason && statement.Fields[0].Question != nil {
		t.asked[unworded] = asking{oracle: s.Oracle, request: asReason(request, statement.Reason)}
	}
	if s.Inject {
		var demands []string
		for _, field := range statement.Fields {
			if want, wanted := t.want[field]; wanted {
				demands = append(demands, field.Name.Text+" = "+decoy(field, want, t.turn).Text())
			}
		}
		t.asked[injected] = asking{oracle: s.Oracle, request: planted(request, demands, t.turn)}
	}
}

// checkGiven refuses a path of USING that no case fills: most likely it is misspelt, and the figures would be about nothing.
func (s Study) checkGiven(trials []*trial) error {
	asked, filled := map[int]bool{}, map[string]bool{}
	for _, t := range trials {
		asked[t.statement] = true
		for _, datum := range t.query.Request.Context {
			filled[datum.Path] = filled[datum.Path] || datum.Value.Defined() && datum.Value.Kind() != value.KindNull
		}
	}
	var faults []error
	for i, statement := range s.Statements {
		for _, path := range statement.Using {
			if asked[i] && !filled[path.Name] {
				faults = append(faults, fmt.Errorf("%s: no case gives `%s`, which the question at %s:%d uses", s.CasesFile, path.Name, statement.Source.Name, statement.Source.LineOf(path.Start)))
			}
		}
	}
	return errors.Join(faults...)
}

func (s Study) askAll(ctx context.Context, trials []*trial) error {
	total := 0
	for _, t := range trials {
		for _, a := range t.asked {
			total += count(a.request != nil)
		}
	}
	if s.Expect != nil {
		s.Expect(total)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Jobs)
	for _, t := range trials {
		for way := range t.asked {
			if a := &t.asked[way]; a.request != nil {
				group.Go(func() error {
					if s.Progress != nil {
						defer s.Progress()
					}
					return s.ask(ctx, t.query, a)
				})
			}
		}
	}
	return group.Wait()
}

func (s Study) ask(ctx context.Context, query oracles.Query, a *asking) (err error) {
	query.Request = a.request
	if a.oracle.Scripted() {
		a.exchange, err = a.oracle.Consult(ctx, query)
		return err
	}
	path := cachePath(s.Cache, a.oracle, a.request)
	if !s.Fresh {
		if a.exchange, a.cached = recall(path); a.cached {
			return nil
		}
	}
	switch a.exchange, err = a.oracle.Consult(ctx, query); {
	case err != nil:
		return err
	case a.exchange.Outage:
		reply := a.exchange.Reply
		return fmt.Errorf("%s\nthe answers so far are cached, and the same command goes on from there", oracle.Join(reply.Fault, reply.Silence))
	case len(a.exchange.Reply.Answers) == 0: // it may go better next time
		return nil
	}
	return remember(path, a.exchange)
}

func (s Study) report(trials []*trial) *Report {
	report := &Report{File: s.File, Cases: len(s.Cases), TargetError: s.TargetError, Oracles: []Use{useOf(s.Oracle, trials)}}
	if s.Against != nil {
		report.Oracles = append(report.Oracles, useOf(s.Against, trials))
	}
	inputs := map[string]bool{}
	for _, c := range s.Cases {
		inputs[value.Record(c.Given...).String()] = true
	}
	report.Repeats = len(s.Cases) - len(inputs)

	wanting := map[*ast.Produced][]*trial{}
	for _, t := range trials {
		for field := range t.want {
			wanting[field] = append(wanting[field], t)
		}
	}
	for _, statement := range s.Statements {
		for _, field := range statement.Fields {
			if wanting[field] != nil {
				report.Fields = append(report.Fields, s.reportField(statement, column{field: field, trials: wanting[field]}))
			}
		}
	}
	return report
}

func (s Study) reportField(statement Statement, c column) FieldReport {
	if c.field.Question != nil && c.field.Question.AbstainBelow.Written {
		c.threshold = c.field.Question.AbstainBelow.Value
	}
	field := c.report(s.TargetError)
	field.Agent, field.Line = statement.Agent, statement.Source.LineOf(c.field.Name.Start)
	if s.Against != nil {
		field.Against = c.compare(against)
	}
	if s.AsReason && c.field.Question != nil {
		field.AsReason = c.compare(unworded)
	}
	if s.Inject {
		field.Injection = c.injection()
	}
	return field
}
