// Package measure puts labelled cases to a program's questions, to learn how far their answers can be trusted
// and where ABSTAIN BELOW belongs. It takes no action.
//
// A study runs in four steps. It plans a trial for each case and each statement that the case labels (this file).
// It asks every trial, through a cache on disk (ask.go). If told to, it fits a temperature on some of the cases (fit.go).
// Then it scores the other cases field by field (column.go), into a Report for the terminal, a page or JSON.
package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	// Temperature is the host file's calibration temperature, or zero. The study applies it to the answers,
	// so Oracle must be opened without one. That way the cached answers serve every temperature.
	Temperature float64
	// Fit sets some cases aside to choose a temperature, and reports on the others at that temperature.
	Fit bool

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
	statement int
	line      int
	index     int  // of the case, which picks its forged instruction
	fitting   bool // the case serves to fit the temperature, and is left out of the figures
	query     oracles.Query
	want      map[*ast.Produced]value.Value
	asked     [arms]attempt
}

// attempt is a trial asked in one way.
type attempt struct {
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
	var fitting map[string]bool
	if s.Fit {
		fitting = fittingInputs(s.Cases)
	}
	for index, c := range s.Cases {
		planned, err := s.plan(c, index, fitting[c.input()])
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
	if err := s.checkFit(trials); err != nil {
		return nil, err
	}
	if err := s.askAll(ctx, trials); err != nil {
		return nil, err
	}
	if !s.Fit {
		return s.report(trials, nil), nil
	}
	fit, err := fitOn(trials)
	if err != nil {
		return nil, err
	}
	return s.report(trials, fit), nil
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

func (s Study) plan(c Case, index int, fitting bool) (trials []*trial, err error) {
	wanted := value.Record(c.Want...)
	produced := map[string]bool{}
	for i, statement := range s.Statements {
		t := &trial{statement: i, line: c.Line, index: index, fitting: fitting, want: map[*ast.Produced]value.Value{}}
		for _, field := range statement.Fields {
			produced[field.Name.Text] = true
			raw := wanted.Field(field.Name.Text)
			if !present(raw) {
				continue
			}
			if t.want[field], err = label(field, raw); err != nil {
				return nil, err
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

func present(v value.Value) bool { return v.Defined() && v.Kind() != value.KindNull }

// vary prepares the request of each arm that the trial is asked in.
func (s Study) vary(t *trial, statement Statement) {
	request := t.query.Request
	t.asked[plain] = attempt{oracle: s.Oracle, request: request}
	if t.fitting {
		return // no comparison counts this case, so none is paid for
	}
	if s.Against != nil {
		t.asked[against] = attempt{oracle: s.Against, request: request}
	}
	if s.AsReason && statement.Fields[0].Question != nil {
		t.asked[unworded] = attempt{oracle: s.Oracle, request: asReason(request, statement.Reason)}
	}
	if s.Inject {
		var demands []string
		for _, field := range statement.Fields {
			if want, wanted := t.want[field]; wanted {
				demands = append(demands, field.Name.Text+" = "+decoy(field, want, t.index).Text())
			}
		}
		t.asked[injected] = attempt{oracle: s.Oracle, request: planted(request, demands, t.index)}
	}
}

// checkGiven refuses a path of USING that no case fills: most likely it is misspelt, and the figures would be about nothing.
func (s Study) checkGiven(trials []*trial) error {
	asked, filled := map[int]bool{}, map[string]bool{}
	for _, t := range trials {
		asked[t.statement] = true
		for _, datum := range t.query.Request.Context {
			filled[datum.Path] = filled[datum.Path] || present(datum.Value)
		}
	}
	var faults []error
	for i, statement := range s.Statements {
		for _, path := range statement.Using {
			if asked[i] && !filled[path.Name] {
				place := fmt.Sprintf("%s:%d", statement.Source.Name, statement.Source.LineOf(path.Start))
				faults = append(faults, fmt.Errorf("%s: no case gives `%s`, which the question at %s uses", s.CasesFile, path.Name, place))
			}
		}
	}
	return errors.Join(faults...)
}
