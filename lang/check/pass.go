package check

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// pass is the checking of one agent: its tables, and what several checks want to know of it.
type pass struct {
	*program.Agent
	reporter
	checked *Checked
	imports Importer

	read     map[string]bool // what a run reads, and every prefix of that
	roots    map[string]bool // the first segments of what is observed, believed or assigned
	sensed   map[string]bool // what a sensor reads afresh, and every prefix of that; nil until asked for
	outsider map[string]bool // bare names that a payload or a delegating agent may be meant to supply

	definableNames func() []string
	signatures     func() map[string]*signature // only once the delegates are linked
	summaries      map[*ast.Tool]*summary
}

func newPass(agent *program.Agent, checked *Checked, imports Importer) *pass {
	p := &pass{
		Agent: agent, reporter: reporter{file: agent.Source}, checked: checked, imports: imports,
		read: make(map[string]bool, len(agent.Paths.Paths)), roots: map[string]bool{}, outsider: expr.Subjects(agent),
		summaries: map[*ast.Tool]*summary{},
	}
	p.signatures = sync.OnceValue(func() map[string]*signature { return signaturesOf(agent) })
	p.definableNames = sync.OnceValue(func() []string {
		return append(pathsWhere(agent, func(path *program.Path) bool { return path.Written != 0 }), agent.PublishedPaths()...)
	})
	for i := range agent.Paths.Paths {
		if path := &agent.Paths.Paths[i]; path.Written&(program.Observed|program.Believed|program.Assigned) != 0 {
			p.roots[rootOf(path.Name)] = true
		}
	}
	for _, use := range agent.Uses {
		if fact, ok := use.Owner.(*ast.Fact); ok && bare(fact.Path.Name) {
			p.outsider[fact.Path.Name] = true
		}
		if !use.Role.Runs() {
			continue
		}
		for path := range ast.Reads(use.Expr) {
			for name := path.Name; name != "" && !p.read[name]; name = parentOf(name) {
				p.read[name] = true
			}
		}
	}
	return p
}

// constant evaluates an expression in which every name surely stands for its own symbol.
func (p *pass) constant(e ast.Expr) (value.Value, bool) {
	return expr.ConstantIn(p.imports.Zone(), e, func(name string) bool {
		return holdsValue(p.Agent, name) || p.Parameters[name] != 0 || p.outsider[name]
	})
}

// anyNameMayHold reports whether a payload or a delegate's result could bind a bare name that the program never declares.
func (p *pass) anyNameMayHold() bool { return p.TakesKeys() }

// declared reports whether a bare name is one that the agent declares, be it only as the start of a path or as a parameter.
func (p *pass) declared(name string) bool { return p.Parameters[name] != 0 || p.declaredInState(name) }

func (p *pass) declaredInState(name string) bool {
	return p.roots[name] || name == "payload" && len(p.OnMessages) > 0 ||
		p.Paths.Written(name)&(program.Returned|program.Answered|program.Delegated) != 0
}

// summary is what the checks of a call need of its tool, worked out once for all its calls.
type summary struct {
	inputs    []string
	attested  map[string]bool // the inputs that another one ATTESTS
	carried   []program.Write // the outputs and effects that something reads, and that may hold untrusted data
	footprint []string        // its effects, side effects and outputs
	visible   []string        // those of them that a sensor reads; nil until asked for
}

func (p *pass) summaryOf(tool *ast.Tool) *summary {
	if s := p.summaries[tool]; s != nil {
		return s
	}
	s := &summary{inputs: inputNames(tool), attested: map[string]bool{}}
	for _, input := range tool.Inputs {
		s.attested[input.Attests.Text] = true
	}
	for fact := range program.Effects(tool) {
		s.footprint = append(s.footprint, fact.Path.Name)
	}
	for _, path := range tool.SideEffects {
		s.footprint = append(s.footprint, path.Name)
	}
	for _, output := range tool.Outputs {
		s.footprint = append(s.footprint, output.Name.Text)
	}
	s.footprint = slices.Compact(s.footprint)
	varies := func(name string) bool { return !bare(name) || p.Paths.Written(name) != 0 || p.Parameters[name] != 0 }
	for _, write := range program.DeclaredWrites(tool) {
		if p.read[write.Path] && (write.Kind == program.Returned || firstRead(write.Value, varies) != nil) {
			s.carried = append(s.carried, write)
		}
	}
	p.summaries[tool] = s
	return s
}

func (p *pass) toolNames() []string { return sortedKeys(p.ToolNamed) }

func (p *pass) text(node ast.Node) string { return expr.Excerpt(p.Source, node.Where()) }

// uses yields the expressions that have one of the roles.
func (p *pass) uses(roles ...program.Role) iter.Seq[program.Use] {
	return func(yield func(program.Use) bool) {
		for _, use := range p.Uses {
			if slices.Contains(roles, use.Role) && !yield(use) {
				return
			}
		}
	}
}

// gates yields the policy's guards and the tools' preconditions.
func (p *pass) gates() iter.Seq[ast.Expr] {
	return func(yield func(ast.Expr) bool) {
		for use := range p.uses(program.Guard, program.Condition) {
			if _, ofTool := use.Owner.(*ast.Tool); (ofTool || use.Role == program.Guard) && !yield(use.Expr) {
				return
			}
		}
	}
}

// restrictiveReads yields each path that the guard of a NEVER, DENY, DEFER or REQUIRE APPROVAL reads.
func (p *pass) restrictiveReads() iter.Seq2[*ast.Rule, *ast.Path] {
	return p.readsOfRules(func(rule *ast.Rule) bool { return rule.Kind != ast.Allow })
}

func (p *pass) readsOfRules(counts func(*ast.Rule) bool) iter.Seq2[*ast.Rule, *ast.Path] {
	return func(yield func(*ast.Rule, *ast.Path) bool) {
		for _, rule := range p.Policy.Rules {
			for path := range ast.Reads(rule.Guard) {
				if counts(rule) && !yield(rule, path) {
					return
				}
			}
		}
	}
}

// targets maps each target, `*` included, to the first of some rules that names it.
type targets map[string]*ast.Rule

func (p *pass) targetsOf(counts func(*ast.Rule) bool) targets {
	found := targets{}
	for _, rule := range p.Policy.Rules {
		if !counts(rule) {
			continue
		}
		for _, target := range rule.Targets {
			found[target.Text] = cmp.Or(found[target.Text], rule)
		}
	}
	return found
}

func (t targets) cover(tool *ast.Tool) bool {
	return t[tool.Name.Text] != nil || t[ast.EveryTool] != nil
}

// once is a set whose first method is true the first time that it meets a key.
type once[K comparable] map[K]bool

func (o once[K]) first(key K) bool {
	met := o[key]
	o[key] = true
	return !met
}

func sortedKeys[V any](named map[string]V) []string { return slices.Sorted(maps.Keys(named)) }

func fixed(names ...string) func() []string { return func() []string { return names } }

func pathsWhere(a *program.Agent, keep func(*program.Path) bool) []string {
	var names []string
	for i := range a.Paths.Paths {
		if path := &a.Paths.Paths[i]; keep(path) {
			names = append(names, path.Name)
		}
	}
	return names
}

func bareName(e ast.Expr) (*ast.Path, bool) {
	path, ok := e.(*ast.Path)
	return path, ok && bare(path.Name)
}

func binaries(e ast.Expr) iter.Seq[*ast.Binary] { return partsOf[*ast.Binary](e) }

func partsOf[E ast.Expr](e ast.Expr) iter.Seq[E] {
	return func(yield func(E) bool) {
		for part := range ast.Subexpressions(e) {
			if wanted, ok := part.(E); ok && !yield(wanted) {
				return
			}
		}
	}
}

// firstRead returns the first path in e whose name is wanted, or nil.
func firstRead(e ast.Expr, wanted func(name string) bool) *ast.Path {
	for path := range ast.Reads(e) {
		if wanted(path.Name) {
			return path
		}
	}
	return nil
}

// keyword returns the span of the word that a node starts with, or of its first character.
func (r *reporter) keyword(node ast.Node) source.Span {
	span := node.Where()
	if n := strings.IndexFunc(r.file.Slice(span), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }); n > 0 {
		span.End = span.Start + int32(n)
	}
	return span
}

// nameOr returns where a name stands, or the keyword of its declaration if it was left out.
func (r *reporter) nameOr(name ast.Name, declaration ast.Node) source.Span {
	if name.End > name.Start {
		return name.Span
	}
	return r.keyword(declaration)
}

func after(node ast.Node) source.Span {
	return source.Span{Start: node.Where().End, End: node.Where().End}
}
