package run

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// version is an agent's files as they stood at one time, compiled.
type version struct {
	digest   string
	language program.Language
	project  *project.Project
	engine   *engine.Program
	needs    engine.Needs
	layout   input.Layout
	origins  map[string]hostfile.Origin // of each observed path
	events   map[string][]string        // by agent, the sources that it handles
	rules    map[string]gate.Rules      // by agent; "" holds the first one's
	signed   bool
	// serial and lessons are those of the signed stack.
	serial  int
	lessons string
	// readsTreasury and remembers spare most programs a read of the store.
	readsTreasury, remembers bool
	// hasTallies spares most programs the notes from which a recovery counts their calls.
	hasTallies bool
	// learnsSecrets says that a run may meet a secret after its start, as one that a sensor or a tool tells.
	learnsSecrets bool
	// namesLateSecret says that NEVER SEND itself names such a secret, and not only another name of one that is known at the start.
	namesLateSecret bool
	// readAhead names the sensors that a run reads for their secrets before its program starts.
	readAhead []string

	sensorNeeds sensorNeeds

	mu    sync.Mutex
	older map[journal.Resumed]*version // those under which runs have resumed
}

// compileVersion compiles a source. With a successor, that one's policy decides on every action as well.
// The source passed the checker of its day, so a run of it replays whatever today's has against it.
func compileVersion(source runs.Source, name journal.Resumed, successor *version) (*version, error) {
	// Loaded from its bytes, a source names its files alike whatever the current folder.
	loaded, err := project.FromStored(source.Main, source.Files, name.Language)
	if err != nil {
		return nil, err
	}
	if loaded.BadHost || syntax.Broken(loaded.Diagnostics) || len(loaded.Program.Agents) == 0 {
		return nil, fmt.Errorf("the stored source %.12s cannot be read: %w", name.Source, loaded.Err())
	}
	v := &version{
		digest: name.Source, language: name.Language, project: loaded, signed: name.Signed,
		origins: map[string]hostfile.Origin{}, events: map[string][]string{},
		rules: map[string]gate.Rules{}, older: map[journal.Resumed]*version{},
	}
	var config engine.Config
	if successor != nil {
		config.Current, v.readsTreasury = successor.project.Program, successor.readsTreasury
	}
	v.hasTallies = hasTallies(loaded) || successor != nil && successor.hasTallies
	v.engine = engine.Compile(loaded.Program, config)
	v.needs = v.engine.Needs()
	v.layout = input.LayoutOf(loaded.Host, loaded.Program)
	for _, path := range v.needs.Sensors {
		v.origins[path] = loaded.Host.OriginOf(path)
	}
	v.learnsSecrets = slices.ContainsFunc(v.engine.Secrets().Paths(), func(path string) bool { return !v.knownAtStart(path) })
	v.namesLateSecret = slices.ContainsFunc(hostfile.Agents(loaded.Program), func(agent *program.Agent) bool {
		return slices.ContainsFunc(agent.Policy.NeverSend, func(path *ast.Path) bool { return !v.knownAtStart(path.Name) })
	})
	v.readAhead = v.sensorsToReadAhead()
	for _, agent := range loaded.Program.Agents {
		v.rules[agent.Name.Text] = gate.Rules{Constitution: loaded.Constitution(agent), Signed: v.signed, Tools: agent.ToolNamed}
		v.readsTreasury = v.readsTreasury || agent.Treasury
		v.remembers = v.remembers || len(agent.Memory.Keys)+len(agent.Memory.Writes) > 0
		for _, handler := range agent.Events {
			v.events[agent.Name.Text] = append(v.events[agent.Name.Text], handler.Name.Text)
		}
	}
	v.rules[""] = v.rules[loaded.Program.Agents[0].Name.Text]
	return v, nil
}

func hasTallies(loaded *project.Project) bool {
	return slices.ContainsFunc(allRules(loaded), func(rule *ast.Rule) bool { return rule.Guard != nil && ast.HasTally(rule.Guard) })
}

// allRules lists the rules of every policy and constitution in a project.
func allRules(loaded *project.Project) (rules []*ast.Rule) {
	for _, agent := range hostfile.Agents(loaded.Program) {
		rules = append(rules, agent.Policy.Rules...)
	}
	for _, agent := range loaded.Program.Agents {
		for _, rule := range loaded.Constitution(agent).Rules {
			rules = append(rules, rule.Rule)
		}
	}
	return rules
}

// name is how a run's records name the version.
func (v *version) name() journal.Resumed {
	return journal.Resumed{Source: v.digest, Signed: v.signed, Language: v.language}
}

// rulesOf returns the rules above the named agent. One that this version no longer has falls under the first agent's.
func (v *version) rulesOf(agent string) gate.Rules {
	if rules, known := v.rules[agent]; known {
		return rules
	}
	return v.rules[""]
}

func (v *version) hasAgent(name string) bool {
	_, known := v.rules[name]
	return known
}

// declaration returns an action's tool as this version declares it, or nil.
func (v *version) declaration(action *engine.Action) *ast.Tool {
	return v.rulesOf(action.Root).Tools[action.Name]
}

func (v *version) origin(path string) hostfile.Origin {
	if origin, known := v.origins[path]; known {
		return origin
	}
	return v.project.Host.OriginOf(path)
}

// knownAtStart reports whether a path is surely a fact or a column. An input with no `as` lays claim to every name.
func (v *version) knownAtStart(path string) bool {
	origin := v.origin(path)
	_, observed := v.origins[path]
	return origin.From == hostfile.FromFact || origin.From == hostfile.FromInput && (origin.Name != "" || observed)
}

// newLog returns a log that knows the facts under NEVER SEND, which even a run's first record may repeat.
func (v *version) newLog() *journal.Log {
	log := journal.NewLog(v.engine.Secrets())
	log.MarksAmounts = v.namesLateSecret
	for _, fact := range v.project.Host.Facts {
		log.Paths().Teach(log.Known(), fact.Path, fact.Value)
	}
	return log
}

func loadVersion(tx *store.Tx, name journal.Resumed, successor *version) (*version, error) {
	source, err := runs.LoadSource(tx, name.Source)
	if err != nil {
		return nil, err
	}
	return compileVersion(source, name, successor)
}

// predecessor returns the source that a run started with, compiled so that this version's policy decides on its actions too.
// The same bytes under an older language version have the same policy, and need no second one.
// A source that compiles and that the checker refuses is returned beside errUnfitSource, and must not be run.
func (v *version) predecessor(tx *store.Tx, digest string, language program.Language) (*version, error) {
	name := journal.Resumed{Source: digest, Signed: v.signed, Language: language}
	if name == v.name() {
		return v, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if known := v.older[name]; known != nil {
		return known, nil
	}
	successor := v
	if name.Source == v.digest {
		successor = nil
	}
	source, err := runs.LoadSource(tx, digest)
	if err != nil {
		return nil, err
	}
	older, err := compileVersion(source, name, successor)
	if err == nil {
		err = older.project.Err()
	}
	if err != nil {
		return older, fmt.Errorf("%w: %w", errUnfitSource, err)
	}
	older.serial, older.lessons = v.serial, v.lessons
	v.older[name] = older
	return older, nil
}

// adopt makes a project the one that runs start with from now on.
func (a *Agent) adopt(ctx context.Context, inForce *project.Project, stack *layers.Stack) error {
	source, digest := runs.Source{Main: inForce.Name, Files: inForce.Files}, ""
	err := a.store.Update(ctx, a.id, func(tx *store.Tx) (err error) {
		digest, err = source.Keep(tx)
		return err
	})
	if err != nil {
		return err
	}
	current, err := compileVersion(source, journal.Resumed{Source: digest, Signed: stack != nil, Language: program.CurrentLanguage}, nil)
	if err != nil {
		return err
	}
	if err := current.project.Err(); err != nil {
		return err
	}
	if before := a.current.Load(); before != nil && !before.connectsLike(current) {
		return fmt.Errorf("`%s` has been signed anew with another host file, other sensors or an oracle; start it again", a.id)
	}
	if stack != nil {
		current.serial, current.lessons = stack.Serial, stack.Lessons()
	}
	a.current.Store(current)
	return nil
}

// refresh takes up layers that were signed since the agent was opened, such as an amendment, unless it has looked within the time given.
func (a *Agent) refresh(ctx context.Context, within time.Duration) error {
	a.looked.Lock()
	defer a.looked.Unlock()
	if time.Since(a.looked.at) < within {
		return nil
	}
	began := time.Now()
	err := a.adoptSigned(context.WithoutCancel(ctx))
	if err != nil {
		a.looked.at = time.Time{}
		return err
	}
	a.looked.at = began
	return nil
}

func (a *Agent) adoptSigned(ctx context.Context) error {
	current := a.current.Load()
	stack, err := store.Read(ctx, a.store, a.id, func(tx *store.Tx) (*layers.Stack, error) {
		if serial, err := layers.Serial(tx); err != nil || serial == current.serial {
			return nil, err
		}
		return layers.Load(tx)
	})
	if stack == nil {
		return err
	}
	signed, err := stack.Project()
	if err != nil {
		return err
	}
	return a.adopt(ctx, signed, stack)
}

// connectsLike reports whether the input, bindings and oracle that were opened for one version will serve another.
func (v *version) connectsLike(other *version) bool {
	hostFile := func(of *version) []byte { return of.project.Files[hostfile.NameFor(of.project.Name)] }
	hasOracle := v.needs.Oracle || !other.needs.Oracle
	shapes := func(of *version) map[string][]hostfile.Shape { return of.project.Host.Shapes(of.project.Program) }
	sameShapes := func(a, b []hostfile.Shape) bool { return slices.EqualFunc(a, b, hostfile.Shape.Equal) }
	sensesAlike := slices.Equal(v.needs.Sensors, other.needs.Sensors) && maps.EqualFunc(shapes(v), shapes(other), sameShapes)
	return bytes.Equal(hostFile(v), hostFile(other)) && sensesAlike && hasOracle && v.isGuard() == other.isGuard()
}

func (v *version) isGuard() bool { return v.project.Program.Agents[0].IsGuard }

func (v *version) inputPath() string {
	if v.isGuard() {
		return journal.CallPath
	}
	if in := v.project.Host.Input; in != nil {
		return in.As
	}
	return ""
}
