package host

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/host/input"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/host/runs"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/runtime/engine"
)

// edition is one version of an agent's files, compiled.
type edition struct {
	digest  string
	project *project.Project
	engine  *engine.Program
	needs   engine.Needs
	layout  input.Layout
	origins map[string]hostfile.Origin // of each observed path
	events  map[string][]string        // by agent, the sources that it handles
	rules   map[string]gate.Rules      // by agent; "" holds the first one's
	signed  bool
	// serial and lessons are those of the signed stack.
	serial  int
	lessons string
	// readsTreasury and remembers spare most programs a read of the store.
	readsTreasury, remembers bool

	mu    sync.Mutex
	older map[string]*edition // by digest, those under which runs have resumed
}

// newEdition compiles a source. With a successor, that one's policy judges every action as well.
func newEdition(source runs.Source, digest string, signed bool, successor *edition) (*edition, error) {
	// Loaded from its bytes, a source names its files alike whatever the current folder.
	loaded, err := project.FromFiles(source.Main, source.Files)
	if err != nil {
		return nil, err
	}
	if err := loaded.Err(); err != nil {
		return nil, fmt.Errorf("the stored source %.12s does not pass this version's checker: %w", digest, err)
	}
	e := &edition{
		digest: digest, project: loaded, signed: signed,
		origins: map[string]hostfile.Origin{}, events: map[string][]string{}, rules: map[string]gate.Rules{}, older: map[string]*edition{},
	}
	var config engine.Config
	if successor != nil {
		config.Today, e.readsTreasury = successor.project.Program, successor.readsTreasury
	}
	e.engine = engine.Compile(loaded.Program, config)
	e.needs = e.engine.Needs()
	e.layout = input.LayoutOf(loaded.Host, loaded.Program)
	for _, path := range e.needs.Sensors {
		e.origins[path] = loaded.Host.OriginOf(path)
	}
	for _, agent := range loaded.Program.Agents {
		name := agent.Name.Text
		e.rules[name] = gate.Rules{Constitution: loaded.Constitution(agent), Signed: signed, Tools: agent.ToolNamed}
		e.readsTreasury = e.readsTreasury || agent.Treasury
		e.remembers = e.remembers || len(agent.Memory.Keys)+len(agent.Memory.Writes) > 0
		for _, handler := range agent.Events {
			e.events[name] = append(e.events[name], handler.Name.Text)
		}
	}
	e.rules[""] = e.rules[loaded.Program.Agents[0].Name.Text]
	return e, nil
}

// rulesOf returns the rules above the named agent. One that this edition no longer has falls under the first agent's.
func (e *edition) rulesOf(agent string) gate.Rules {
	if rules, known := e.rules[agent]; known {
		return rules
	}
	return e.rules[""]
}

func (e *edition) hasAgent(name string) bool {
	_, known := e.rules[name]
	return known
}

// declaration returns an action's tool as this edition declares it, or nil.
func (e *edition) declaration(action *engine.Action) *ast.Tool {
	return e.rulesOf(action.Root).Tools[action.Name]
}

func (e *edition) origin(path string) hostfile.Origin {
	if origin, known := e.origins[path]; known {
		return origin
	}
	return e.project.Host.OriginOf(path)
}

func loadEdition(tx *store.Tx, digest string, signed bool, successor *edition) (*edition, error) {
	source, err := runs.LoadSource(tx, digest)
	if err != nil {
		return nil, err
	}
	return newEdition(source, digest, signed, successor)
}

// predecessor returns the source that a run started with, compiled so that this edition's policy judges its actions too.
func (e *edition) predecessor(tx *store.Tx, digest string) (*edition, error) {
	if digest == e.digest {
		return e, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if known := e.older[digest]; known != nil {
		return known, nil
	}
	older, err := loadEdition(tx, digest, e.signed, e)
	if err == nil {
		e.older[digest] = older
	}
	return older, err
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
	today, err := newEdition(source, digest, stack != nil, nil)
	if err != nil {
		return err
	}
	if before := a.today.Load(); before != nil && !before.connectsLike(today) {
		return fmt.Errorf("`%s` has been signed anew with another host file, other sensors or an oracle; start it again", a.id)
	}
	if stack != nil {
		today.serial, today.lessons = stack.Serial, stack.Lessons()
	}
	a.today.Store(today)
	return nil
}

// freshFor is how long the runs of a busy batch share one look at what is signed.
const freshFor = 100 * time.Millisecond

// refresh takes up layers that were signed since the agent was opened, such as an amendment, unless it has looked within the time given.
func (a *Agent) refresh(ctx context.Context, within time.Duration) error {
	a.looked.Lock()
	defer a.looked.Unlock()
	if time.Since(a.looked.at) < within {
		return nil
	}
	began := time.Now()
	err := a.adoptSigned(context.WithoutCancel(ctx))
	if a.looked.at = began; err != nil {
		a.looked.at = time.Time{}
	}
	return err
}

func (a *Agent) adoptSigned(ctx context.Context) error {
	today := a.today.Load()
	stack, err := store.Read(ctx, a.store, a.id, func(tx *store.Tx) (*layers.Stack, error) {
		if serial, err := layers.Serial(tx); err != nil || serial == today.serial {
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

// connectsLike reports whether the input, bindings and oracle that were opened for one edition will serve another.
func (e *edition) connectsLike(other *edition) bool {
	hostFile := func(of *edition) []byte { return of.project.Files[hostfile.NameFor(of.project.Name)] }
	return bytes.Equal(hostFile(e), hostFile(other)) && slices.Equal(e.needs.Sensors, other.needs.Sensors) && (e.needs.Oracle || !other.needs.Oracle)
}
