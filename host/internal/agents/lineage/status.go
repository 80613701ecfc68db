package lineage

import (
	"context"
	"errors"
	"time"

	"github.com/agentl-dev/agentl/host/internal/agents/kill"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/money/wallet"
	"github.com/agentl-dev/agentl/host/internal/run/deliveries"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/value"
)

// Status is how an agent stands.
type Status struct {
	ID         string         `json:"id"`
	State      registry.State `json:"state"`
	Reason     string         `json:"reason,omitempty"` // why it has ended, or is stopped or paused
	PausedAt   time.Time      `json:"paused_at,omitzero"`
	Guard      bool           `json:"guard,omitempty"`
	Parent     string         `json:"parent"`
	Generation int            `json:"generation"`
	Born       time.Time      `json:"born"`
	DiesAt     time.Time      `json:"dies_at,omitzero"` // unless it earns or is funded
	Stack      int            `json:"stack"`            // the serial number of its signed layers, or 0
	// Queued counts the webhooks that have been acknowledged and have no run.
	Queued int64 `json:"queued_deliveries,omitempty"`
	// HookFailed says why its [kill] command failed, until a later kill has run that without failing.
	HookFailed string `json:"hook_failed,omitempty"`

	Balance    value.Money       `json:"balance"`
	Reserved   value.Money       `json:"reserved"`
	Pledged    value.Money       `json:"pledged"`
	SpentToday value.Money       `json:"spent_today"`
	SpentTotal value.Money       `json:"spent_total"`
	Capital    value.Money       `json:"capital"`
	Revenue    value.Money       `json:"revenue"`
	Surplus    value.Money       `json:"surplus"`
	Caps       constitution.Caps `json:"caps"`
	Strategies []StrategyStatus  `json:"strategies"`
	Wallet     string            `json:"wallet"`
	Account    *wallet.Account   `json:"account,omitempty"`
	// Pays says that the agent has a tool with PAYS, so that its caps mean something. Such a tool needs a strategy.
	Pays bool `json:"-"`

	Violations   int              `json:"violations"`
	Fitness      float64          `json:"fitness"`
	FitnessTerms treasury.Fitness `json:"fitness_terms"`
}

// StrategyStatus is one strategy's part of a Status.
type StrategyStatus struct {
	treasury.Strategy
	treasury.StrategyTotals
}

// StatusOf reads the status of the transaction's agent, and changes nothing.
func StatusOf(tx *store.Tx) (Status, error) {
	agent, err := registry.Get(tx)
	if err != nil {
		return Status{}, err
	}
	state, stateErr := kill.State(tx)
	totals, totalsErr := treasury.CurrentTotals(tx)
	terms, termsErr := treasury.CurrentTerms(tx)
	figures, figuresErr := treasury.Load(tx, nil)
	serial, serialErr := layers.Serial(tx)
	account, accountErr := wallet.AccountOf(tx)
	queued, queuedErr := deliveries.Count(tx)
	if err := errors.Join(stateErr, totalsErr, termsErr, figuresErr, serialErr, accountErr, queuedErr); err != nil {
		return Status{}, err
	}
	status := Status{
		ID:         agent.ID,
		State:      state,
		Reason:     agent.Reason,
		Guard:      terms.Guard,
		Parent:     agent.Parent,
		Generation: terms.Generation,
		Born:       agent.Born,
		Stack:      serial,
		Queued:     queued,
		Balance:    totals.Available,
		Reserved:   totals.Reserved,
		Pledged:    totals.Pledged,
		SpentToday: figures.SpentToday,
		SpentTotal: figures.SpentTotal,
		Capital:    totals.StartingCapital(),
		Revenue:    -totals.Revenue,
		Surplus:    totals.Surplus(),
		Caps:       terms.Caps,
		Pays:       len(terms.Strategies) > 0 && !terms.NeverPays,
		Strategies: []StrategyStatus{}, Wallet: terms.Wallet, Account: account,
		Violations: totals.Violations, Fitness: figures.Fitness, FitnessTerms: treasury.FitnessOf(&totals, &terms),
	}
	for i, strategy := range terms.Strategies {
		sums := treasury.StrategyTotals{Spent: figures.Strategies[i].Spent, Revenue: totals.Strategies[strategy.Name].Revenue}
		status.Strategies = append(status.Strategies, StrategyStatus{strategy, sums})
	}
	if stopped, ok := errors.AsType[*kill.Error](kill.Check(tx)); ok {
		if stopped.State == "" {
			status.Reason = stopped.Error()
		}
		if agent.State.Final() {
			status.HookFailed, err = kill.HookFailure(tx)
		}
		return status, err
	}
	pause, err := kill.PauseOf(tx)
	if pause != nil {
		status.State, status.Reason, status.PausedAt = registry.Paused, pause.Reason, pause.Since
	}
	if err == nil && !terms.Guard {
		status.DiesAt, err = deadline(tx)
	}
	return status, err
}

// Examined is StatusOf after the check for death. For a wallet on a chain it first reads the income;
// if that fails, the agent is not tested for starvation and the status comes with the warning.
func Examined(ctx context.Context, s *store.Store, agent string) (status Status, warning, err error) {
	read := func() (Status, error) { return store.Read(ctx, s, agent, StatusOf) }
	if status, err = read(); err != nil || status.State == registry.Moved {
		return status, nil, err
	}
	if status.Account != nil {
		if warning = observe(ctx, s, agent); warning != nil {
			return status, warning, nil
		}
	} else if status.DiesAt.IsZero() {
		return status, nil, nil
	}
	if _, err := checkSurvival(ctx, s, agent); err != nil && !errors.As(err, new(*kill.Error)) {
		return status, nil, err
	}
	status, err = read()
	return status, nil, err
}

// Member is an agent with its descendants.
type Member struct {
	Status
	Children []*Member `json:"children"`
}

// Family returns the whole tree that the transaction's agent belongs to, from its earliest ancestor in this store.
func Family(tx *store.Tx) (*Member, error) {
	root, err := registry.Get(tx)
	for err == nil && root.Parent != "" {
		parent, found, findErr := registry.Find(tx, root.Parent)
		err = findErr
		if !found {
			break
		}
		root = parent
	}
	if err != nil {
		return nil, err
	}
	return branch(tx.For(root.ID))
}

func branch(tx *store.Tx) (*Member, error) {
	status, err := StatusOf(tx)
	if err != nil {
		return nil, err
	}
	member := &Member{status, []*Member{}}
	children, err := registry.Children(tx, tx.Agent())
	for _, child := range children {
		below, err := branch(tx.For(child.ID))
		if err != nil {
			return nil, err
		}
		member.Children = append(member.Children, below)
	}
	return member, err
}

// Walk calls fn for the member and then for each descendant, with the lines that draw it into the tree.
func (m *Member) Walk(fn func(twig string, m *Member)) { m.walk("", "", fn) }

func (m *Member) walk(twig, trunk string, fn func(string, *Member)) {
	fn(twig, m)
	for i, child := range m.Children {
		if i < len(m.Children)-1 {
			child.walk(trunk+"├─ ", trunk+"│  ", fn)
		} else {
			child.walk(trunk+"└─ ", trunk+"   ", fn)
		}
	}
}
