// Package evaluate measures a program's questions on a file of labelled cases, with the oracle that its host file sets up.
//
// It turns a project into a measure.Study: it lists the program's questions, reads the cases and opens the oracles.
// A table of cases is read as the agent's own input would be (table.go). Package measure does the asking and the statistics.
package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles"
	"github.com/agentl-dev/agentl/oracles/measure"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// Defaults of Options.
const (
	DefaultTargetError = 0.05
	DefaultJobs        = 8
)

// Options says what to measure. Only Cases is required.
type Options struct {
	Cases string // the path of a JSON Lines, CSV or TSV file
	// Oracle and Writer override the host file. Against names a second oracle.
	Oracle, Writer, Against string
	// Orders, Temperature and Timeout override the host file's too, unless they are zero.
	Orders      int
	Temperature float64
	Timeout     time.Duration

	Inject, AsReason bool
	TargetError      float64
	// Fit chooses a calibration temperature from some of the cases, and reports on the others.
	Fit bool

	Jobs int
	// Cache is a folder, by default in the user's cache. Fresh replaces the answers that it holds.
	Cache string
	Fresh bool
	// Getenv reads the providers' variables, and is os.Getenv by default.
	Getenv func(string) string
	// Expect is told how many requests there will be, and Progress is called after each, concurrently.
	Expect   func(total int)
	Progress func()
}

// Run measures a project that has no errors.
func Run(ctx context.Context, p *project.Project, options Options) (*measure.Report, error) {
	if err := p.Err(); err != nil {
		return nil, err
	}
	study := measure.Study{
		File:        p.Source.Name,
		Statements:  statements(p.Program),
		CasesFile:   options.Cases,
		Inject:      options.Inject,
		AsReason:    options.AsReason,
		TargetError: cmp.Or(options.TargetError, DefaultTargetError),
		Fit:         options.Fit,
		Jobs:        cmp.Or(options.Jobs, DefaultJobs),
		Cache:       options.Cache,
		Fresh:       options.Fresh,
		Expect:      options.Expect,
		Progress:    options.Progress,
	}
	if len(study.Statements) == 0 {
		return nil, fmt.Errorf("%s has no JUDGE or REASON to measure", study.File)
	}
	var err error
	if study.Cases, err = readCases(options.Cases, p, study.Statements); err != nil {
		return nil, err
	}
	if study.Cache == "" {
		folder, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		study.Cache = filepath.Join(folder, "agentl", "eval")
	}
	live, err := p.Host.Resolve(p.Dir, os.LookupEnv, "oracle")
	if err != nil {
		return nil, err
	}
	study.Temperature = cmp.Or(options.Temperature, live.Oracle.CalibrationTemperature)
	if study.Oracle, err = open(live.Oracle, options.Oracle, options); err != nil {
		return nil, err
	}
	if options.Against != "" {
		if study.Against, err = open(live.Oracle, options.Against, options); err != nil {
			return nil, err
		}
	}
	return study.Run(ctx)
}

func open(table hostfile.Oracle, name string, options Options) (*oracles.Oracle, error) {
	config := table.Config(name)
	if config.Name == "" {
		return nil, errors.New("no oracle is chosen: pass --oracle, or set `use` under [oracle] in the host file")
	}
	config.Writer = cmp.Or(options.Writer, config.Writer)
	config.Orders = cmp.Or(options.Orders, config.Orders)
	config.Timeout = cmp.Or(options.Timeout, config.Timeout)
	config.Getenv = options.Getenv
	config.CalibrationTemperature = 0 // the study applies it
	return oracles.Open(config)
}

// statements covers the delegates too.
func statements(checked *program.Program) (all []measure.Statement) {
	compiled := engine.Compile(checked, engine.Config{})
	for _, agent := range hostfile.Agents(checked) {
		for reason := range agent.Reasons() {
			all = append(all, measure.Statement{
				Reason: reason, Agent: agent.Name.Text, Source: agent.Source,
				Pose: func(given []value.Field) (*engine.Request, error) {
					for _, path := range reason.Using {
						if record := gather(given, path.Name); record.Kind() == value.KindRecord {
							given = append(given[:len(given):len(given)], value.Field{Name: path.Name, Value: record})
						}
					}
					return compiled.Pose(reason, given)
				},
			})
		}
	}
	return all
}

// gather returns the value given for a path, or else a record of what is given below it,
// so that `USING { ticket }` finds the columns `ticket.subject` and `ticket.body`.
func gather(given []value.Field, path string) value.Value {
	var members []value.Field
	seen := map[string]bool{}
	for _, field := range given {
		if field.Name == path {
			return field.Value
		}
		rest, below := strings.CutPrefix(field.Name, path+".")
		name, _, _ := strings.Cut(rest, ".")
		if below && !seen[name] {
			seen[name] = true
			members = append(members, value.Field{Name: name, Value: gather(given, path+"."+name)})
		}
	}
	if members == nil {
		return value.Value{}
	}
	return value.Record(members...)
}
