package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/program"
)

// Program is a compiled file. It may be run any number of times, also at once.
type Program struct {
	agents []*agent
	// trees holds every agent whose rules may judge a call, delegates included.
	trees   []*program.Agent
	secrets expr.Secrets
	needs   Needs
	// judgments numbers the oracle fields of all agents by name.
	judgments map[string]int
}

// Config is what Compile takes besides the program. The zero Config is the usual one.
type Config struct {
	// Current is the newest version of a program whose run resumes under an older source.
	// Its policies then decide on every action as well, on the run's own state.
	Current *program.Program
	// Claims makes runs monitor the PROVE blocks, and report the claims that break.
	Claims bool
	// Extend may compile further expressions over the state of each agent of the file, for a Watcher.
	Extend func(*expr.Compiler)
}

// Needs is what a program asks of its World, its delegates included.
type Needs struct {
	Oracle bool
	// Probabilities says that a question has ABSTAIN BELOW, or that a `p` or a confidence is read.
	Probabilities bool
	Clock         bool
	Events        bool
	// Sensors lists the observed paths, and Tools the tools and function delegates that can be called, each sorted.
	Sensors, Tools []string
}

// Compile prepares a program that has passed the checker.
func Compile(checked *program.Program, config Config) *Program {
	p := &Program{judgments: map[string]int{}}
	tools, sensors := map[string]bool{}, map[string]bool{}
	for _, root := range checked.Agents {
		f := newFamily(p, root, config)
		a := f.compile(root)
		if config.Extend != nil {
			config.Extend(a.exprs)
		}
		for _, member := range f.members {
			member.finish()
			p.needs.Clock = p.needs.Clock || member.asksTime
			for path := range member.sensorAt {
				sensors[path] = true
			}
		}
		for _, path := range f.secrets.Paths() {
			p.secrets.Add(path)
		}
		maps.Copy(tools, a.callable)
		p.needs.Events = p.needs.Events || len(root.Events) > 0
		p.agents = append(p.agents, a)
	}
	p.needs.Tools, p.needs.Sensors = slices.Sorted(maps.Keys(tools)), slices.Sorted(maps.Keys(sensors))
	return p
}

// Needs says what the program asks of its World.
func (p *Program) Needs() Needs { return p.needs }

// Secrets holds every NEVER SEND path of the file and its delegates, under all the names that a program can read it by.
// A tool's outputs stand at `result.TOOL`, an oracle field at its name and a payload at `payload`.
// An argument that must be withheld carries value.FromSecret.
func (p *Program) Secrets() expr.Secrets { return p.secrets }

// Policy returns the policy of the first agent.
func (p *Program) Policy() *policy.Policy { return p.agents[0].policy }

// family is an agent of the file with all that it delegates to. They share sensors and an oracle, and so their secrets.
type family struct {
	program     *Program
	config      Config
	root        *program.Agent
	secrets     expr.Secrets
	parameters  map[string]bool
	current     map[string]*program.Agent // the delegates' newest versions, by name
	currentRoot *program.Agent
	compiled    map[*program.Agent]*agent
	members     []*agent
}

func newFamily(p *Program, root *program.Agent, config Config) *family {
	f := &family{program: p, config: config, root: root, parameters: map[string]bool{}, compiled: map[*program.Agent]*agent{}}
	agents := descendants(root)
	if config.Current != nil {
		f.currentRoot, f.current = successor(root, config.Current), map[string]*program.Agent{}
		for _, a := range descendants(f.currentRoot) {
			f.current[a.Name.Text], agents = a, append(agents, a)
		}
	}
	for _, a := range agents {
		for name := range a.Parameters {
			f.parameters[name] = true
		}
	}
	f.secrets = secretsOf(agents)
	p.trees = append(p.trees, agents...)
	return f
}

// successor finds an agent in the newest version of its file. One that is gone may do nothing more.
func successor(old *program.Agent, current *program.Program) *program.Agent {
	for _, a := range current.Agents {
		if len(current.Agents) == 1 || strings.EqualFold(a.Name.Text, old.Name.Text) {
			return a
		}
	}
	return &program.Agent{Agent: &ast.Agent{Policy: ast.Policy{Default: ast.Name{Text: "DENY"}}}, Paths: &program.Table{}}
}

// descendants lists an agent and every agent that it delegates to, at any depth.
func descendants(root *program.Agent) []*program.Agent {
	all, seen := []*program.Agent{root}, map[*program.Agent]bool{root: true}
	for i := 0; i < len(all); i++ {
		for d := range program.StatementsOf[*ast.Delegate](all[i]) {
			if child := all[i].Delegates[d]; child != nil && !seen[child] {
				all, seen[child] = append(all, child), true
			}
		}
	}
	return all
}

func (f *family) scope(a *program.Agent) expr.Scope {
	return expr.Scope{
		Variable: expr.Variables(a), Parameters: f.parameters, Treasury: a.Treasury, Secrets: f.secrets, Protections: a.Protections(),
		IsField: a.IsField, IsObserved: a.IsObserved,
	}
}
