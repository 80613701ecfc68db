package layers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/program"
)

// Files returns a project's files in the order of a stack.
func Files(p *project.Project) []Layer {
	order := []Kind{Constitution, HostFile, Program, Delegated}
	files := make([]Layer, 0, len(p.Files))
	for name, content := range p.Files {
		files = append(files, Layer{kindOf(p, name), name, content})
	}
	slices.SortFunc(files, func(a, b Layer) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind)), cmp.Compare(a.Name, b.Name))
	})
	return files
}

func kindOf(p *project.Project, name string) Kind {
	switch name {
	case p.Name:
		return Program
	case hostfile.NameFor(p.Name):
		return HostFile
	}
	for _, agent := range p.Program.Agents {
		if path.Clean(agent.Constitution.Text) == name {
			return Constitution
		}
	}
	if strings.HasSuffix(name, ".constitution") {
		return Constitution
	}
	return Delegated
}

// Project checks the very bytes of the stack, with the last amendment in the program's place.
func (s *Stack) Project() (*project.Project, error) {
	main, files := "", map[string][]byte{}
	for _, layer := range s.Layers {
		switch {
		case layer.Kind == Program:
			main, files[layer.Name] = layer.Name, layer.Content
		case layer.Kind == Amendment:
			files[main] = layer.Content
		case layer.isFile():
			files[layer.Name] = layer.Content
		}
	}
	return project.FromFiles(main, files)
}

// MustSign returns what a project does that only a signed agent may, or "".
func MustSign(p *project.Project) string {
	for _, agent := range p.Program.Agents {
		for _, tool := range agent.Tools {
			switch {
			case tool.Pays != nil:
				return fmt.Sprintf("`%s` pays", tool.Name.Text)
			case tool.Earns.Text != "":
				return fmt.Sprintf("`%s` earns", tool.Name.Text)
			}
		}
	}
	for name, binding := range p.Host.Tools {
		if binding.Kind == hostfile.KindBuiltin {
			return fmt.Sprintf("`%s` is the builtin `%s`", name, binding.Builtin)
		}
	}
	return ""
}

// ErrUnsigned says that an agent needs signatures and has none in this store.
var ErrUnsigned = errors.New("must be signed")

// Admit is the check before an agent runs from the files of p. It returns the project to run, which for a signed agent is
// built from the signed bytes and includes its amendments, and the stack, which is nil for an agent that is not signed.
// It also puts an unsigned agent's caps in force. Call it before p.Err, so that a file that is gone is named as a layer.
func Admit(ctx context.Context, s *store.Store, agent string, p *project.Project) (*project.Project, *Stack, error) {
	stack, err := store.Read(ctx, s, agent, Load)
	if err != nil {
		return nil, nil, err
	}
	if stack == nil {
		return p, nil, admitUnsigned(ctx, s, agent, p)
	}
	if faults := stack.Compare(Files(p)); len(faults) > 0 {
		return nil, nil, &Refusal{agent, faults}
	}
	if err := succeed(ctx, s, agent, p, false); err != nil {
		return nil, nil, err
	}
	signed, err := stack.Project()
	if err != nil {
		return nil, nil, err
	}
	signed.Dir = p.Dir
	return signed, stack, signed.Err()
}

func admitUnsigned(ctx context.Context, s *store.Store, agent string, p *project.Project) error {
	if err := p.Err(); err != nil {
		return err
	}
	if why := MustSign(p); why != "" {
		command := "agentl sign " + p.Source.Name
		if agent != p.Program.Agents[0].Name.Text {
			command += " --id " + agent
		}
		return fmt.Errorf("agent `%s` %w, because %s; `%s` signs it", agent, ErrUnsigned, why, command)
	}
	terms, err := termsOf(p)
	if err != nil {
		return err
	}
	if err := succeed(ctx, s, agent, p, true); err != nil {
		return err
	}
	return s.Update(ctx, agent, func(tx *store.Tx) error { return treasury.Adopt(tx, terms) })
}

var errNoAgent = errors.New("the file holds no agent")

// termsOf gives the agents of one file one treasury, under the lowest of their caps.
func termsOf(p *project.Project) (treasury.Terms, error) {
	agents := p.Program.Agents
	if len(agents) == 0 {
		return treasury.Terms{}, errNoAgent
	}
	name, err := wallet.Name(p.Host.Wallet)
	terms := treasury.TermsOf(constitutionOf(p), agents[0].Strategies, name)
	for _, agent := range agents[1:] {
		more := treasury.TermsOf(p.Constitution(agent), agent.Strategies, name)
		terms.Caps = terms.Caps.Lowest(more.Caps)
		for _, strategy := range more.Strategies {
			if i := slices.IndexFunc(terms.Strategies, func(s treasury.Strategy) bool { return s.Name == strategy.Name }); i >= 0 {
				terms.Strategies[i].Budget = min(terms.Strategies[i].Budget, strategy.Budget)
			} else {
				terms.Strategies = append(terms.Strategies, strategy)
			}
		}
	}
	terms.Guard = agents[0].IsGuard
	terms.NeverPays = len(terms.Strategies) > 0 && !slices.ContainsFunc(agents, hasPayingTool)
	return terms, err
}

func hasPayingTool(agent *program.Agent) bool {
	return slices.ContainsFunc(agent.Tools, func(tool *ast.Tool) bool { return tool.Pays != nil })
}

func constitutionOf(p *project.Project) *constitution.Constitution {
	return p.Constitution(p.Program.Agents[0])
}
